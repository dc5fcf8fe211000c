PYTHON ?= python3
BIN := .venv/bin

.PHONY: verify test lint wheel docs

verify: .venv/run.stamp
	$(BIN)/sgld-verify run

# One process a core, each with one thread: most tests are too small to gain from more.
test: .venv/test.stamp
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto --dist worksteal

lint: .venv/test.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Installs the wheel outside the checkout and runs the main job there.
wheel: .venv/test.stamp
	bash .ci/wheel

docs: .venv/run.stamp
	$(BIN)/python docs/generate.py
	$(BIN)/python docs/figure.py

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15) and "Python 3.15 or later is needed: set PYTHON")'
	$(PYTHON) -m venv .venv

.venv/run.stamp: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/test.stamp: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[test,lint]'
	@touch .venv/run.stamp $@
