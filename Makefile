PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := PYTHONWARNINGS=ignore $(BIN)/pip install --quiet --editable

.PHONY: demo notebook test lint bench clean

demo: $(VENV)/.package  ## Run the main job on three examples
	$(BIN)/svmqp compare

notebook: $(VENV)/.notebooks  ## Open the notebooks in JupyterLab
	PATH="$(abspath $(BIN)):$$PATH" jupyter lab notebooks

test: $(VENV)/.tools  ## Run the tests
	$(BIN)/pytest -n auto

lint: $(VENV)/.tools  ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.tools  ## Time svmqp beside its peers; DATA=folder, PARTS="linear rbf ..."
	-$(BIN)/pip install --quiet --only-binary :all: scikit-learn-intelex
	$(BIN)/python benchmarks/run.py $(PARTS) $(if $(DATA),--data $(DATA))

clean:  ## Remove the environment and the build files
	rm -rf $(VENV) build dist *.egg-info

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "svmqp needs Python 3.11 or later; run make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.package: pyproject.toml | $(BIN)/pip
	$(INSTALL) .
	@touch $@

$(VENV)/.tools: pyproject.toml | $(BIN)/pip
	$(INSTALL) '.[dev]'
	@touch $@ $(VENV)/.package

$(VENV)/.notebooks: pyproject.toml | $(BIN)/pip
	$(INSTALL) '.[notebooks]'
	@touch $@ $(VENV)/.package
