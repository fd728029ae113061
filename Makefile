PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := PYTHONWARNINGS=ignore $(BIN)/pip install --quiet --editable

LOWEST := $(VENV)-lowest
# A few tests that, between them, call every dependency.
LOWEST_TESTS := tests/promises tests/linalg tests/backends/test_conformance.py \
	tests/proofs/test_certify.py tests/files/test_read_binary.py tests/files/test_read_delimited.py \
	tests/estimators/test_estimator_traps.py tests/report \
	tests/sweeps/test_sweep_processes.py::test_a_dask_client_closed_in_mid_sweep_leaves_nothing_behind

.PHONY: demo notebook test test-lowest test-sklearn lint bench clean

demo: $(VENV)/.package  ## Run the main job on three examples
	$(BIN)/svmqp compare

notebook: $(VENV)/.notebooks  ## Open the notebooks in JupyterLab
	PATH="$(abspath $(BIN)):$$PATH" jupyter lab notebooks

test: $(VENV)/.tools  ## Run the tests
	$(BIN)/pytest -n auto

test-lowest: $(LOWEST)/.tools  ## Run a few tests on the lowest versions that pyproject.toml allows
	NUMBA_CACHE_DIR=$(abspath $(LOWEST))/numba $(LOWEST)/bin/pytest -n auto $(LOWEST_TESTS)

test-sklearn: $(VENV)/.tools  ## Run scikit-learn's own SVM tests on the estimators
	$(BIN)/python benchmarks/sklearn_tests.py

lint: $(VENV)/.tools  ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.tools  ## Time svmqp beside its peers; DATA=folder, PARTS="linear rbf ..."
	-$(BIN)/pip install --quiet --only-binary :all: scikit-learn-intelex
	-$(BIN)/pip install --quiet --only-binary :all: rehline
	$(BIN)/python benchmarks/run.py $(PARTS) $(if $(DATA),--data $(DATA))

clean:  ## Remove the environments and the build files
	rm -rf $(VENV) $(LOWEST) build dist *.egg-info

$(BIN)/pip $(LOWEST)/bin/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "svmqp needs Python 3.11 or later; run make PYTHON=python3.11")'
	$(PYTHON) -m venv $(@:/bin/pip=)

$(VENV)/.package: pyproject.toml | $(BIN)/pip
	$(INSTALL) .
	@touch $@

$(VENV)/.tools: pyproject.toml | $(BIN)/pip
	$(INSTALL) '.[dev]'
	@touch $@ $(VENV)/.package

$(VENV)/.notebooks: pyproject.toml | $(BIN)/pip
	$(INSTALL) '.[notebooks]'
	@touch $@ $(VENV)/.package

# pip cannot choose the lowest versions, and uv can.
$(LOWEST)/.tools: pyproject.toml | $(LOWEST)/bin/pip
	$(LOWEST)/bin/pip install --quiet uv
	$(LOWEST)/bin/uv pip install --quiet --python $(LOWEST)/bin/python \
		--resolution lowest-direct --reinstall --editable '.[dask,files,piqp]'
	$(LOWEST)/bin/uv pip install --quiet --python $(LOWEST)/bin/python hypothesis pytest pytest-xdist
	@touch $@
