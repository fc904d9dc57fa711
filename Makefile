PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo test lint kafka old-kafka redis valkey geckodriver faults bench

demo: .venv/product
	$(BIN)/duelrank demo

# Many tests wait for a server, so there are more processes than a small machine has cores.
test: .venv/test
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 3 --dist loadfile

# The page's checks need Node.js 20.19 or later.
lint: .venv/test node_modules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	npm run --silent lint

# Apache Kafka for the tests and benchmarks. Needs Java 17 and Maven.
kafka:
	mvn --batch-mode --quiet --file tests/servers/pom.xml dependency:copy-dependencies

# The last Kafka whose topics have no id, and the first whose topics do.
old-kafka:
	for version in 2.7.2 2.8.2; do \
	  mvn --batch-mode --quiet --file tests/servers/pom.xml dependency:copy-dependencies \
	    -Dkafka.version=$$version -DoutputDirectory=target/kafka-$$version || exit; \
	done

# The newest of each, apart from the system's Redis. Needs micromamba.
redis valkey:
	micromamba create --yes --quiet --prefix "$(CURDIR)/tests/servers/target/$@" \
	  --override-channels --channel conda-forge $@-server

# For the page's test in Firefox. Needs micromamba.
geckodriver:
	micromamba create --yes --quiet --prefix "$(CURDIR)/tests/servers/target/$@" \
	  --override-channels --channel conda-forge $@

# What is too slow for `make test`.
faults: .venv/test kafka old-kafka redis valkey
	$(BIN)/pytest tests/faults/slow_kafka.py
	for build in redis valkey; do \
	  TEST_REDIS=$$build $(BIN)/pytest tests/engine/storage && \
	  TEST_REDIS=$$build $(BIN)/python -m tests.faults --brokers 3 || exit; \
	done

bench: .venv/bench
	$(BIN)/python -m benchmarks

node_modules: package.json package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund
	@touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/product: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	@touch $@

.venv/test .venv/bench: .venv/%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[$*]'
	@touch $@
