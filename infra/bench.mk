# docs/benchmarks.md says where the data comes from.
SETS = $(if $(LOCOMO),--locomo "$(LOCOMO)") $(if $(BEAM),--beam "$(BEAM)")
SETS += $(if $(PREFEVAL),--prefeval "$(PREFEVAL)") $(if $(LIFEBENCH),--lifebench "$(LIFEBENCH)")

.PHONY: bench-context bench-erase bench-recall bench-speed bench-scale bench-knn bench-threads bench-transfer bench-prompt fit fit-recall

bench-recall: model $(if $(filter stack serverless,$(BACKEND)),.tools/ministack/ready) ## Recall@10: LOCOMO=path BEAM=path PREFEVAL=path LIFEBENCH=path [BACKEND=stack|serverless]
	$(BIN)/python -m benchmarks.recall $(SETS) --backend $(BACKEND) $(ARGS)

bench-prompt: model ## What reaches a model's prompt: [LOCOMO=path] [BEAM=path] [PREFEVAL=path], or [CHAT_MODEL=setting]
	$(BIN)/python -m benchmarks.prompt $(SETS) $(if $(CHAT_MODEL),--chat-model "$(CHAT_MODEL)") $(ARGS)

fit-recall: model ## Fit recall's classifiers again, on the model-labelled sentences
	$(BIN)/python -m benchmarks.fit_recall

bench-context: model ## What a context costs at 100 and at 10,000 messages
	$(BIN)/python -m benchmarks.context $(ARGS)

bench-erase: .venv/dev ## How long other writes wait during an erase in a folder of 400 MB
	$(BIN)/python -m benchmarks.erase $(ARGS)

bench-threads: .venv/dev .tools/ministack/ready ## What an append and a read cost at 10 and at 10,000 messages
	$(BIN)/python -m benchmarks.threads $(ARGS)

bench-transfer: .venv/dev ## Import and export of 10,000 and of 100,000 memories
	$(BIN)/python -m benchmarks.transfer $(ARGS)

fit: model reranker ## Fit the ranking's weights again: LOCOMO=path BEAM=path PREFEVAL=path LIFEBENCH=path
	$(BIN)/python -m benchmarks.recall $(SETS) --no-ablations --rerank --write-weights $(ARGS)

bench-speed: model .tools/peers/spacy ## Speed beside mem0 and Chroma: LOCOMO=path
	PYTHONPATH=layers/shared:.tools/peers/english .tools/peers/bin/python -m benchmarks.speed --locomo "$(LOCOMO)" $(ARGS)

bench-scale: model ## Queries at 100,000 memories, and among 1,000 spaces: LOCOMO=path
	$(BIN)/python -m benchmarks.scale --locomo "$(LOCOMO)" $(ARGS)

bench-knn: model ## OpenSearch's filtered k-NN against exact search: LOCOMO=path
	$(BIN)/python -m benchmarks.knn --locomo "$(LOCOMO)" $(ARGS)

# mem0 needs spaCy's English model, which is not on PyPI.
.tools/peers/spacy: .tools/peers/ready
	@if command -v micromamba >/dev/null; \
	then micromamba create -qy --no-deps -p "$(CURDIR)/.tools/peers/english" -c conda-forge spacy-model-en_core_web_sm=3.8.0; \
	else $(UV) pip install --quiet --python .tools/peers pip && .tools/peers/bin/python -m spacy download en_core_web_sm; \
	fi && touch $@
