PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
REBALANCER := .venv-rebalancer
REBALANCER_PYTHON ?= python3.12

.PHONY: demo install test lint release-check bench lock

demo: $(INSTALLED)
	$(BIN)/berth demo

install: $(INSTALLED)

test: $(INSTALLED)
	$(BIN)/pytest

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Python 3.13 gets PuLP 4, whose interface differs. PYENV_VERSION matters only where pyenv provides python3.13.
release-check: lint
	BERTH_PROPERTY_SEEDS=10 NUMBA_BOUNDSCHECK=1 $(MAKE) test
	PYENV_VERSION=3.13 $(MAKE) test PYTHON=python3.13 VENV=.venv-3.13

bench: $(INSTALLED)
	$(BIN)/python -m pip install --quiet --constraint requirements.lock --editable '.[bench]'
	@$(MAKE) --no-print-directory $(REBALANCER)/.installed || echo "Rebalancer could not be installed, so it is skipped."
	$(BIN)/python -m benchmarks $(ARGS)

# Rebalancer needs Python 3.12 or later and 420 MB, so it has an environment of its own.
$(REBALANCER)/.installed:
	PYENV_VERSION=3.12 $(REBALANCER_PYTHON) -m venv $(REBALANCER)
	$(REBALANCER)/bin/python -m pip install --quiet rebalancer==1.0.4 || { rm -r $(REBALANCER); false; }
	touch $@

# One lock for every platform and Python version. It keeps the versions already pinned where it can.
lock: | $(BIN)/pip
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-annotate --custom-compile-command "make lock" --quiet --output-file requirements.lock

$(INSTALLED): requirements.lock pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --requirement requirements.lock
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	$(BIN)/python -m compileall -q instances formulations solvers optimizer dispatcher api
	touch $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Berth needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
