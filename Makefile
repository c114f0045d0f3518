PYTHON ?= python$(shell cat .python-version)
# Slicer has its own Python, and slicer-core is built for that one alone. The variable lets pyenv find it.
SLICER_PYTHON ?= PYENV_VERSION=3.12 python3.12
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready
SLICER_VENV := $(VENV)/slicer
# uv links one copy of torch's CUDA libraries into both environments.
# torch is held at the release that the figures in the docs were measured with.
INSTALL := $(BIN)/uv pip install --quiet --system-certs torch==2.16.0
PYTEST := pytest --numprocesses 2 --dist loadfile
# uv leaves compiling to the first import, so Python must keep what it compiles.
unexport PYTHONDONTWRITEBYTECODE
# Hugging Face's client overflows on a timeout of more than 24 days, which some environments set.
export HF_HUB_ETAG_TIMEOUT := 600

.PHONY: demo test lint test-slicer bench

demo: $(READY)
	$(BIN)/cslicegen demo -o out

test: export OMP_NUM_THREADS := 1
test: $(READY) $(SLICER_VENV)/.ready
	$(BIN)/$(PYTEST)
	$(SLICER_VENV)/bin/$(PYTEST) Testing/scene Testing/worker Testing/export Testing/scan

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

$(READY): pyproject.toml Resources/requirements.txt .python-version
	$(PYTHON) -m venv --clear $(VENV)
	$(BIN)/pip install --quiet uv
	$(INSTALL) --python $(VENV) --editable ".[dev,train]"
	touch $@

$(SLICER_VENV)/.ready: $(READY) Testing/slicer-packages.txt
	$(SLICER_PYTHON) -m venv --without-pip $(SLICER_VENV)
	$(INSTALL) --python $(SLICER_VENV) --editable ".[dev]" --constraints Testing/slicer-packages.txt
	touch $@
