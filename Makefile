PYTHON ?= python3
BIN := .venv/bin

# Nothing started from here may find a real key.
unexport $(filter ANTHROPIC_%,$(.VARIABLES))

.PHONY: install run test lint

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

run: install
	@$(BIN)/python examples/demo.py

test: install
	$(BIN)/pytest --numprocesses 3 --dist worksteal

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
