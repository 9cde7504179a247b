PYTHON ?= python3
BIN := .venv/bin
# An editable install has no bytecode, and where Python may not write any, each start would compile it all.
COMPILE := $(BIN)/python -m compileall -q payloadlint

.PHONY: demo test test-bash conformance lint accuracy bench

demo: .venv/.run
	@PATH="$(CURDIR)/$(BIN):$$PATH" sh examples/demo.sh

test: .venv/.test
	$(BIN)/pytest -n auto

# The query tests on another bash, such as macOS's 3.2: make test-bash WITH=/bin/bash
test-bash: .venv/.test
	@test -x "$(WITH)" || { echo 'usage: make test-bash WITH=/path/to/bash' >&2; exit 2; }
	@mkdir -p .venv/other-bash && ln -sf "$(abspath $(WITH))" .venv/other-bash/bash
	@.venv/other-bash/bash --version | sed 1q
	PATH="$(CURDIR)/.venv/other-bash:$$PATH" $(BIN)/pytest -n auto tests/queries

# Real agent clients and real gh, against mocks. To run only some: make conformance ONLY="claude gh"
conformance: export CONFORMANCE_ONLY = $(ONLY)
conformance: .venv/.conformance
	$(BIN)/python -m tests.conformance.install
	$(BIN)/pytest tests/conformance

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

.venv/.test .venv/.lint .venv/.conformance: .venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[$*]'
	@$(COMPILE)
	@touch $@ .venv/.run
