# `sam build` calls this for each layer and function, by way of `make build`.
build-%:
	python -m infra.build.artefacts $* "$(ARTIFACTS_DIR)"
