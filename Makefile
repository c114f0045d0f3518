PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready

.PHONY: demo test lint test-slicer

demo: $(READY)
	$(BIN)/cslicegen demo -o out

test: $(READY)
	$(BIN)/pytest

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# SLICER names the application. Screenshots go to out/slicer.
test-slicer:
	$(PYTHON) Testing/Slicer/launch.py "$(SLICER)" out/slicer

# torch is held at the release that the figures in the docs were measured with.
$(READY): pyproject.toml Resources/requirements.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet torch==2.13.0 --editable ".[dev,train]"
	touch $@
