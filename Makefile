PYTHON ?= python3
BIN := .venv/bin

.PHONY: install run lab test

install: .venv/installed

.venv/installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --constraint requirements.lock --editable ".[test]"
	touch $@

run: install
	$(BIN)/nli run

lab: install
	$(BIN)/jupyter lab notebooks

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest
