# `sam build` calls this to lay out the layer: the package, its dependencies and the default model.
# The packages left out serve only the CLI, the local server, model downloads or transports that we do not use.
UNUSED := click filelock fsspec grpcio hf-xet httpcore2 httpx2 huggingface-hub platformdirs pyyaml tqdm truststore uvicorn

build-SharedLayer:
	grep -v $(foreach name,$(UNUSED),-e '^$(name)==') requirements.txt > "$(ARTIFACTS_DIR)/requirements.txt"
	uv pip install --quiet --no-deps --only-binary :all: --python-version 3.13 --python-platform x86_64-manylinux_2_34 \
		--target "$(ARTIFACTS_DIR)/python" -r "$(ARTIFACTS_DIR)/requirements.txt"
	cp -R memline "$(ARTIFACTS_DIR)/python/"
	python -m memline.adapters.embedders.fetch "$(ARTIFACTS_DIR)/model"
