# docs/benchmarks.md says where the data comes from.
SETS = $(if $(LOCOMO),--locomo "$(LOCOMO)") $(if $(BEAM),--beam "$(BEAM)")

.PHONY: bench-recall bench-speed bench-scale bench-aws bench-threads fit

bench-recall: model $(if $(filter stack,$(BACKEND)),.tools/ministack/ready) ## Recall@10: LOCOMO=path BEAM=path [BACKEND=stack]
	$(BIN)/python -m benchmarks.recall $(SETS) --backend $(BACKEND) $(ARGS)

bench-threads: .venv/dev .tools/ministack/ready ## What an append and a read cost at 10 and at 10,000 messages
	$(BIN)/python -m benchmarks.threads $(ARGS)

fit: model ## Fit the ranking's weights again: LOCOMO=path BEAM=path
	$(BIN)/python -m benchmarks.recall $(SETS) --no-ablations --write-weights $(ARGS)
