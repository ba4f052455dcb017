PYTHON ?= python3
PORT ?= 8000
FUZZ_SECONDS ?= 180
BIN := .venv/bin
LOWEST := .venv/lowest
# For the benchmarks' peers that bring many dependencies of their own.
PEERS := .venv/peers
# These reach the libraries that only a running site uses: gunicorn, Celery, redis, psycopg2 and boto3.
LOWEST_STACK := tests/stack/test_tls.py tests/stack/test_backups.py tests/stack/faults/test_many_hosts.py

.PHONY: demo test test-stack test-lowest lint bench soak fuzz screenshots requirements

demo: .venv/installed
	$(BIN)/rubric serve --demo --port $(PORT)

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses=auto

test-stack: .venv/installed-dev
	$(BIN)/python -m tests.stack.with_postgres $(BIN)/pytest --numprocesses=auto tests/competitions
	$(BIN)/pytest -m stack

# On the lowest version of each dependency that pyproject.toml admits. The tests' own tools may be of any version.
test-lowest: .venv/installed-dev
	$(BIN)/uv venv --quiet --clear --seed --python=$(BIN)/python $(LOWEST)
	$(BIN)/uv pip compile --quiet --python=$(LOWEST) --resolution=lowest-direct --only-binary=:all: pyproject.toml --output-file=$(LOWEST)/requirements.txt
	$(BIN)/uv pip install --quiet --compile-bytecode --python=$(LOWEST) --requirements=$(LOWEST)/requirements.txt --editable='.[dev]'
	$(LOWEST)/bin/pytest --numprocesses=auto
	$(LOWEST)/bin/pytest -m stack $(LOWEST_STACK)

soak: .venv/installed-dev
	$(BIN)/python -m tests.stack.soak

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	@# The Django plug-in loads the settings, which create a data folder.
	RUBRIC_DATA=.mypy_cache/site $(BIN)/mypy

# For example: make bench ARGS="cli boards --seed=7"
bench: .venv/installed-bench
	@$(BIN)/python -m benchmarks $(ARGS)

fuzz: .venv/installed-dev
	$(BIN)/pip install --quiet --constraint requirements.txt --editable '.[fuzz]'
	$(BIN)/python -m benchmarks.fuzz.readers $(FUZZ_SECONDS)
	$(BIN)/python -m benchmarks.fuzz.api $(FUZZ_SECONDS)

screenshots: .venv/installed-dev
	$(BIN)/python -m docs.screenshots.retake

# Pins for every platform and Python version, and records no package index.
requirements: .venv/installed-dev
	$(BIN)/uv pip compile --quiet --universal --python-version=3.11 --no-header --no-annotate pyproject.toml --output-file=requirements.txt
	$(BIN)/uv pip compile --quiet --universal --python-version=3.11 --no-header --no-annotate pyproject.toml --extra=dev --constraints=requirements.txt --output-file=requirements-dev.txt

.venv/installed: pyproject.toml requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Rubric needs Python 3.11 or later: make PYTHON=python3.12 ...")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	$(BIN)/python -m compileall -q evaluation competitions portal
	touch $@

.venv/installed-dev: .venv/installed requirements-dev.txt
	$(BIN)/pip install --quiet --requirement requirements-dev.txt
	touch $@

# Without docTR's dependencies, which include PyTorch. Its metrics need only anyascii besides Rubric's own.
.venv/installed-bench: .venv/installed-dev
	$(BIN)/pip install --quiet --no-deps python-doctr==1.1.0 anyascii==0.3.3
	$(BIN)/uv venv --quiet --clear --python=$(BIN)/python $(PEERS)
	$(BIN)/uv pip install --quiet --python=$(PEERS) dinglehopper==0.11.0 doxapy==0.9.2 pillow
	touch $@
