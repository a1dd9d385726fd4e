# The console, and a Chromium for its tests.
.PHONY: console browser bench-console

console: .venv/runtime ## Open the console on sample data
	@$(BIN)/memline demo --serve $(ARGS)

test: browser

# A failure here leaves the other tests to run. The console's are then skipped with the reason, or with CI=true fail.
browser: .venv/dev
	-@$(BIN)/python -m infra.browser

bench-console: browser ## Time the console's pages on 100,000 memories
	$(BIN)/python -m benchmarks.console $(ARGS)
