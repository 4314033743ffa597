.DEFAULT_GOAL := help
# OpenCC and pyclipper have no wheels for a later Python yet.
PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= python$(PYTHON_VERSION)
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --constraint requirements.lock
# Three workers keep two cores busy, since many tests wait for a timer.
# In directory order: sorted by test count, the longest test would start last and run alone.
PYTEST := $(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder --ignore tests/slurm
TORCH := $(shell grep -o '^torch==[0-9.]*' requirements.lock)
PROTOS := $(shell find protos -name '*.proto')
WEB_APP := services/gateway/pkb_gateway/pages/app.html
WEB_SOURCES := $(shell find web -name node_modules -prune -o -type f ! -name schema.d.ts -print)

.PHONY: help install run test lint test-slurm soak bench wheel lock clean

help: ## List these commands
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-11s %s\n", $$1, $$2}' Makefile

install: .venv/installed $(WEB_APP) ## Install the program as .venv/bin/pkb
	@$(BIN)/python -m compileall -q pkb services

run: install ## Start the server; ARGS="--port 9000" passes options
	$(BIN)/pkb serve $(ARGS)

test: install .venv/tools ## Run the tests; ARGS="tests/retrieval" selects a subset
	$(BIN)/pkb fetch
	$(PYTEST) $(ARGS)

lint: install .venv/tools ## Run the linters and type checkers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy
	cd web && npm run --silent types && npm run --silent check && npm run --silent lint

test-slurm: install .venv/tools ## Run the Slurm job on a one-node cluster (slurm-wlm, munge, root)
	$(BIN)/pytest tests/slurm $(ARGS)

soak: install .venv/tools ## Kill the server 100 times under load; ARGS="--rounds 10"
	$(BIN)/python -m tests.durability.soak $(ARGS)

bench: install .venv/tools ## Benchmark every feature; DOCUMENTS=DIR adds your own files
	$(BIN)/python -m benchmarks $(if $(DOCUMENTS),--documents $(DOCUMENTS)) $(ARGS)

wheel: .venv/installed ## Build the wheel into dist/
	$(BIN)/hatchling build --target wheel

lock: ## Update requirements.lock from pyproject.toml (needs uv)
	uv pip compile pyproject.toml --universal --python-version $(PYTHON_VERSION) --all-extras \
		--group build --group dev --no-annotate --custom-compile-command "make lock" --quiet \
		--output-file requirements.lock $(ARGS)

clean: ## Remove the environment and all build outputs
	rm -rf .venv dist web/node_modules pkb/*/v1 $(dir $(WEB_APP)) services/study/pkb_study/wordnet-3.0

# On Linux, the default torch wheel installs gigabytes of CUDA libraries. TORCH_CUDA=1 selects it
# on a host without a GPU, such as a cluster's login node.
$(BIN)/pip:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet 'pip>=25.1'
	@if [ "$$(uname)" = Linux ] && [ -z "$(TORCH_CUDA)" ] && ! command -v nvidia-smi >/dev/null; then \
		echo "Installing PyTorch for the CPU"; \
		$(PIP) '$(TORCH)+cpu' 2>/dev/null || \
		$(PIP) '$(TORCH)+cpu' --extra-index-url https://download.pytorch.org/whl/cpu 2>/dev/null || \
		echo "The CPU build is unavailable, so the larger CUDA build is used."; \
	fi

.venv/installed: pyproject.toml requirements.lock hatch_build.py $(PROTOS) | $(BIN)/pip
	@echo "Installing the libraries. The first time, this takes a few minutes."
	$(PIP) --group build
	$(PIP) --no-build-isolation --editable .
	@touch $@

.venv/tools: .venv/installed
	$(PIP) --group dev
	@touch $@

ifneq ($(shell command -v npm),)
web/node_modules/.package-lock.json: web/package-lock.json
	cd web && npm ci --no-audit --no-fund

$(WEB_APP): web/node_modules/.package-lock.json $(WEB_SOURCES)
	cd web && npm run --silent build
else
$(WEB_APP):
	@echo "Node.js 26 or later was not found. Everything but the web app will work."
endif
