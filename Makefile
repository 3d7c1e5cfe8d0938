PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed
LOWEST_READY := .venv-lowest/.installed

.PHONY: docs manual demo test test-lowest lint setup pango lock conformance messages schemas simulations benchmark

demo: setup
	$(BIN)/model-report demo

test: setup
	$(BIN)/pytest --numprocesses auto

# The oldest versions have no wheels for Python 3.13 or later, so PYTHON must be 3.11 or 3.12.
test-lowest: $(LOWEST_READY) pango
	.venv-lowest/bin/pytest --numprocesses auto

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: $(READY)
	$(BIN)/mkdocs build --strict

manual: schemas pango
	$(BIN)/python -m scripts.manual $(PAGES)

conformance: setup
	sh scripts/conformance.sh

messages: $(READY)
	$(BIN)/python scripts/messages.py

schemas: $(READY)
	$(BIN)/python scripts/schemas.py

simulations: $(READY)
	OMP_NUM_THREADS=1 $(BIN)/python -m tests.benchmarks.simulations $(OPTIONS)

benchmark: setup
	$(BIN)/python -m tests.benchmarks.speed $(OPTIONS)

setup: $(READY) pango

$(READY): requirements.lock
$(LOWEST_READY): requirements-lowest.lock
$(READY) $(LOWEST_READY): pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --require-hashes --no-deps --requirement $(filter %.lock,$^)
	$(@D)/bin/pip install --quiet --no-deps --no-build-isolation --editable .
	touch $@

# Without HarfBuzz-Subset WeasyPrint only warns, and warnings fail the tests.
pango: $(READY)
	@$(BIN)/python -W error:HarfBuzz -c "import weasyprint" >/dev/null 2>&1 || sh scripts/install-pango.sh

# `uv pip compile` writes no registry address; `uv lock` would.
COMPILE := $(BIN)/uv pip compile --quiet pyproject.toml --all-extras --python-version 3.11 --no-header --no-annotate
LOCK := $(COMPILE) --group dev --universal --generate-hashes

# The lowest versions are found without the development tools, which have no bounds and stay recent.
lock: $(READY)
	$(LOCK) --group docs --output-file requirements.lock
	$(COMPILE) --resolution lowest-direct --no-deps > .venv/lowest-versions.txt
	$(LOCK) --constraints .venv/lowest-versions.txt --output-file requirements-lowest.lock
