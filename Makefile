PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo test lint kafka bench

demo: .venv/product
	$(BIN)/duelrank demo

test: .venv/test
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Apache Kafka for the tests and benchmarks. Needs Java 17 and Maven.
kafka:
	mvn --batch-mode --quiet --file tests/servers/pom.xml dependency:copy-dependencies

bench: .venv/bench
	$(BIN)/python -m benchmarks

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/product: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	@touch $@

.venv/test .venv/bench: .venv/%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[$*]'
	@touch $@
