PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
REBALANCER := .venv-rebalancer
REBALANCER_PYTHON ?= python3.12
KUBERNETES := .kubernetes
KUBERNETES_PACKAGES := kubernetes-server=1.34.3 kubernetes-client=1.34.3 kubernetes-helm=4.2.0 etcd=3.4.16

.PHONY: demo cluster kubernetes install test lint install-check release-check bench schemas lock

demo: $(INSTALLED)
	$(BIN)/berth demo

cluster: $(INSTALLED) kubernetes
	@exec $(BIN)/python -m deploy.local

# KUBE_BIN names a folder that has these programs already.
kubernetes: $(if $(KUBE_BIN),,$(KUBERNETES)/.installed)

install: $(INSTALLED)

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# PYENV_VERSION matters only where pyenv provides these Pythons.
install-check:
	for version in 3.11 3.13; do for source in wheel git; do \
		PYENV_VERSION=$$version python$$version -m deploy.installs $$source || exit; \
	done; done

# Python 3.13 gets PuLP 4, whose interface differs.
release-check: lint install-check kubernetes
	BERTH_REQUIRE_KUBERNETES=1 BERTH_REQUIRE_POSTGRES=1 BERTH_HUGE=1 BERTH_FUZZ_EXAMPLES=100 BERTH_SOAK_ROUNDS=20 BERTH_PROPERTY_SEEDS=10 NUMBA_BOUNDSCHECK=1 $(MAKE) test
	PYENV_VERSION=3.13 $(MAKE) test PYTHON=python3.13 VENV=.venv-3.13

bench: $(INSTALLED)
	$(BIN)/python -m pip install --quiet --constraint requirements.lock --editable '.[bench]'
	@$(MAKE) --no-print-directory $(REBALANCER)/.installed || echo "Rebalancer could not be installed, so it is skipped."
	@$(MAKE) --no-print-directory kubernetes || echo "Kubernetes could not be installed, so its rows are skipped."
	$(BIN)/python -m benchmarks $(ARGS)

schemas: $(INSTALLED)
	for kind in instance policy scenario plan front; do $(BIN)/berth schema $$kind --output docs/schemas/$$kind.schema.json; done

$(KUBERNETES)/.installed:
	@command -v micromamba >/dev/null || { echo "Install micromamba, or set KUBE_BIN to a folder with etcd, helm, kubectl and Kubernetes' servers."; false; }
	micromamba create --yes --quiet --prefix $(CURDIR)/$(KUBERNETES) --override-channels --channel conda-forge $(KUBERNETES_PACKAGES)
	touch $@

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
