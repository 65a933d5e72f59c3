PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint test-peers benchmark

demo: .venv/has-sklearn
	$(BIN)/python examples/demo.py

test: .venv/has-test
	$(BIN)/pytest -n auto

lint: .venv/has-test .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-peers: .venv/has-test .venv/has-peers
	$(BIN)/pytest -m peers

benchmark: .venv/has-test .venv/has-peers
	$(BIN)/python -m benchmarks

$(BIN)/python:
	$(PYTHON) -m venv .venv

# Installs netc with one of its extras, and again whenever pyproject.toml changes.
.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
