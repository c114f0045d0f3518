PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready

.PHONY: demo test lint test-slicer bench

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

# BASELINE names a script that times the pipeline to compare with. With SLICER, the panel is timed too.
# On a GPU machine this also runs the CUDA tests.
bench: $(READY)
	$(BIN)/pytest --quiet -k cuda
	$(BIN)/python benchmarks/speed.py $(BASELINE)
	$(BIN)/python benchmarks/networks.py
	$(if $(SLICER),"$(SLICER)" --no-splash --testing --additional-module-paths $(CURDIR)/CSliceGen --python-script benchmarks/panel.py)
	$(BIN)/python benchmarks/large.py

# torch is held at the release that the figures in the docs were measured with.
$(READY): pyproject.toml Resources/requirements.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet torch==2.13.0 --editable ".[dev,train]"
	touch $@
