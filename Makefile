# Every target does its own set-up. See docs/install.md.
BIN := .venv/bin
SUPPORTED := import sys; sys.exit(sys.version_info[:2] not in [(3, 11), (3, 12)])
PYTHON ?= $(or $(shell for python in $(BIN)/python python3 python3.12 python3.11; do \
	$$python -c '$(SUPPORTED)' 2>/dev/null && echo $$python && break; done), \
	$(error Python 3.11 or 3.12 is needed; install one, or name it with PYTHON=/path/to/python))

# A sourced workspace may hold an older copy of these packages.
export PYTHONPATH := $(CURDIR)/src$(if $(PYTHONPATH),:$(PYTHONPATH))

.PHONY: setup demo lint test

setup:
	@$(PYTHON) scripts/setup_venv.py $(EXTRAS)
	@$(BIN)/python -m perception.environment
	@$(BIN)/python -m perception_core.arm.warm
	@$(BIN)/python -m perception_core.articulation.joints.fit

demo: setup
	$(BIN)/perception demo

lint test: override EXTRAS += dev train

lint: setup
	$(BIN)/python -m ruff check .
	$(BIN)/python -m ruff format --check .
	$(BIN)/python -m mypy
	$(BIN)/lint-imports --no-logo

test: lint
	$(BIN)/python -m pytest
