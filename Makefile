PYTHON ?= python3
BIN := .venv/bin
NPM := npm install --silent --no-audit --no-fund --no-package-lock --ignore-scripts

# Nothing started from here may find a real key.
unexport $(filter ANTHROPIC_%,$(.VARIABLES))

.PHONY: install run test lint node docs prices bench soak fuzz installs

install: .venv/installed

.venv/runnable: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[gateway]'
	touch $@

.venv/installed: .venv/runnable
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

run: .venv/runnable
	@$(BIN)/python examples/demo.py

test: install
	$(BIN)/pytest --numprocesses 3 --dist worksteal

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python scripts/check_names.py

node:
	$(NPM) --prefix tests/gateway/typescript

docs: install
	$(BIN)/python scripts/write_reference.py

prices: install
	$(BIN)/python scripts/compile_prices.py > src/thinwire/models/prices.toml

.venv-peers/installed: benchmarks/peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --requirement benchmarks/peers.txt
	$(NPM) --prefix .venv-peers @portkey-ai/gateway@1.15.2
	touch $@

bench: install .venv-peers/installed
	unshare --map-root-user --net sh -c 'ip link set lo up && $(BIN)/python -m benchmarks $(ARGS)'

soak: install
	$(BIN)/python -m tests.soak $(ARGS)

fuzz: install
	$(BIN)/pip install --quiet --constraint constraints.txt atheris
	$(BIN)/python -m tests.fuzz -max_total_time=120 -seed=1 -timeout=10 $(ARGS)

installs: install
	scripts/check_installs.sh
