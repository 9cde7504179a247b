PYTHON ?= python3
BIN := .venv/bin
# An editable install has no bytecode, and where Python may not write any, each start would compile it all.
COMPILE := $(BIN)/python -m compileall -q payloadlint

.PHONY: demo test lint accuracy bench

demo: .venv/.run
	@PATH="$(CURDIR)/$(BIN):$$PATH" sh examples/demo.sh

test: .venv/.test
	$(BIN)/pytest -n auto

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

accuracy: .venv/.run
	$(BIN)/python -m tests.tools.accuracy

bench: .venv/.test
	@$(COMPILE)
	$(BIN)/python -m tests.tools.benchmark

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	@$(COMPILE)
	@touch $@

.venv/.test .venv/.lint: .venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[$*]'
	@$(COMPILE)
	@touch $@ .venv/.run
