PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: demo test lint bench chaos sequences reports workbench axe install dev

demo: install
	$(BIN)/likewise demo $(ARGS)

test: dev
	$(BIN)/pytest -n 2 --dist worksteal $(or $(PYTEST_ARGS),-m "not slow")

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: dev
	$(BIN)/python -m benchmarks $(ARGS)

chaos: dev
	$(BIN)/python -m tests.chaos $(ARGS)

sequences: dev
	$(BIN)/python -m tests.rollouts.line $(ARGS)

reports workbench: install
	$(BIN)/python examples/play.py $@ $(ARGS)

# The accessibility checker that the console's browser tests run in each page.
axe: $(BIN)/python
	npm install --silent --no-audit --no-fund --prefix $(VENV)/tools/axe axe-core@4.14.1

# Compiled here because the demo and the tests start many processes, which may not be allowed to cache bytecode.
install dev:
	@$(BIN)/python -m compileall -q app graphs
install: $(VENV)/.installed
dev: $(VENV)/.dev

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Likewise needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e .
	@touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e '.[dev]'
	@# The tests' OpenID Connect provider is a process of its own, and needs an older Authlib than Likewise does.
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-deps --upgrade \
		--target $(VENV)/for-oidc-provider authlib==1.6.5
	@touch $@ $(VENV)/.installed
