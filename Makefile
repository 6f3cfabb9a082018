# Every target sets up what it needs, in $(VENV).
#   make test ALSO="slow cmdstan"   also run the slow tests, and those that build with a real CmdStan
#   make test TESTS=tests/cli       only these; pytest's own options may follow
#   make snapshots                  renew the checked-in copies of emitted code
PYTHON ?= python3
VENV ?= .venv
ALSO ?=
TESTS ?= tests
JOBS ?= auto

BIN := $(VENV)/bin
READY := $(VENV)/.ready
LEFT_OUT := $(filter-out $(ALSO),slow cmdstan) $(if $(SPECC_PUBLISHED_DATA),,published)
MARKERS := $(wordlist 2,99,$(foreach marker,$(LEFT_OUT),and not $(marker)))

.PHONY: demo test snapshots lint install

demo: $(READY)
	$(BIN)/specc fit specs/tallying.cog --seed 1
	$(BIN)/specc verify specs/tallying.cog --seed 1

test: $(READY)
	$(if $(filter cmdstan,$(ALSO)),$(BIN)/specc setup cmdstan)
	$(if $(SPECC_PUBLISHED_DATA),,@echo "SPECC_PUBLISHED_DATA is not set, so the tests on published data are left out.")
	$(BIN)/pytest -n $(JOBS) --dist worksteal -m "$(MARKERS)" $(TESTS)

snapshots: $(READY)
	SPECC_RENEW_SNAPSHOTS=1 $(BIN)/pytest -q tests/snapshots

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

install: $(READY)

$(READY): pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "specc needs Python 3.11 or later: make PYTHON=...")'
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode --editable ".[dev]"
	$(BIN)/python -m compileall -q specc backends
	touch $@
