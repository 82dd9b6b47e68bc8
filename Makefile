PYTHON ?= python3
PLAN ?= quick
HOSTS ?=
BIN := .venv/bin

.PHONY: bench test lint benchmarks torch

bench: .venv/.installed $(if $(HOSTS),,torch)
	@$(BIN)/edgebench run "$(PLAN)" $(foreach host,$(HOSTS),-H "$(host)") $(ARGS)

test: lint .services/.ready
	$(BIN)/pytest
	$(BIN)/python scripts/test_on_oldest.py

lint: .venv/.dev torch
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: .venv/.installed torch
	$(BIN)/python -m pip install --quiet 'deepxde>=1.15,<2'
	$(BIN)/python -m benchmarks

# A torch that already imports is kept: on a Jetson it is NVIDIA's build, which pip cannot replace.
torch: .venv/.installed
	@$(BIN)/python scripts/ensure_torch.py "$(PYTHON)"

.venv/.installed: pyproject.toml hatch_build.py
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 10) else "The controller needs Python 3.10 or later. Name one: make PYTHON=python3.10")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	$(BIN)/python -m compileall -q agent controller
	@touch $@

.venv/.dev: .venv/.installed
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	@touch $@

.services/.ready: scripts/fetch_services.py | .venv/.dev
	$(BIN)/python scripts/fetch_services.py
	@touch $@
