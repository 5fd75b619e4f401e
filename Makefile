PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint bench trials sweep validate

demo: $(VENV)/.has-package  ## Write the report on the Boston data into out/.
	$(BIN)/condcov-report demo --out-dir out

test: $(VENV)/.has-test  ## Run the tests. They need no R.
	$(BIN)/pytest -q -n auto --dist loadfile

lint: $(VENV)/.has-dev  ## Check style, types and layers.
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.has-dev  ## Time the package beside its peers: with the R of `make validate`, or any on PATH.
	PATH="$(CURDIR)/.renv/bin:$$PATH" $(BIN)/python -m validation.benchmarks $(ONLY)

trials: $(VENV)/.has-dev  ## Run the trials on real tables, with R's peers as for `make bench`.
	PATH="$(CURDIR)/.renv/bin:$$PATH" $(BIN)/python -m validation.trials $(ONLY) --half test --jobs -1

sweep: $(VENV)/.has-test  ## Run the default analysis on 300 real tables, without and with an index.
	$(BIN)/python -m validation.sweep
	$(BIN)/python -m validation.sweep --index

validate:  ## Compare with live R, in a conda-forge environment of its own.
	bash validation/validate.sh

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-package: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

$(VENV)/.has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e '.[$*]'
	touch $@ $(VENV)/.has-package
