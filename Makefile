PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed

.PHONY: demo test lint setup pango lock conformance messages schemas simulations benchmark

demo: setup
	$(BIN)/model-report demo

test: setup
	$(BIN)/pytest --numprocesses auto

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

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

$(READY): requirements.lock pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --require-hashes --no-deps --requirement requirements.lock
	$(BIN)/pip install --quiet --no-deps --no-build-isolation --editable .
	touch $@

# Without HarfBuzz-Subset WeasyPrint only warns, and warnings fail the tests.
pango: $(READY)
	@$(BIN)/python -W error:HarfBuzz -c "import weasyprint" >/dev/null 2>&1 || sh scripts/install-pango.sh

# `uv pip compile` writes no registry address; `uv lock` would.
lock: $(READY)
	$(BIN)/uv pip compile --quiet pyproject.toml --all-extras --group dev --universal --python-version 3.11 \
		--generate-hashes --no-header --no-annotate --output-file requirements.lock
