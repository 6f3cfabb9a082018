# Every target sets up what it needs, in $(VENV).
#   make test ALSO="slow cmdstan"   also run the slow tests, and those that build with a real CmdStan
#   make test TESTS=tests/cli       only these; pytest's own options may follow
#   make test-lowest                a few tests of each library, at the lowest version that pyproject.toml allows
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

LOWEST := $(VENV)-lowest
# Between them, these use every library.
FOR_LOWEST := \
  tests/data/test_encodings.py tests/data/test_files.py tests/data/test_labelled_files.py \
  tests/editor/test_highlighting.py tests/editor/test_server.py::test_session \
  tests/cli/test_showing.py::test_users_text_is_never_markup tests/results/test_storage.py \
  tests/comparison/test_compare.py::test_the_power_law_beats_the_exponential \
  tests/batch/test_executor.py::test_a_worker_that_dies_loses_only_unfinished_fits \
  $(foreach case,native-sample numpyro-log_density pymc-log_density stan-emit,\
    "tests/backends/test_conformance.py::test_default_engine[$(case)]") \
  $(if $(filter cmdstan,$(ALSO)),tests/backends/test_conformance.py::test_cmdstan_samples)

.PHONY: demo test test-lowest snapshots lint install install-lowest

demo: $(READY)
	$(BIN)/specc fit specs/tallying.cog --seed 1
	$(BIN)/specc verify specs/tallying.cog --seed 1

test: $(READY)
	$(if $(filter cmdstan,$(ALSO)),$(BIN)/specc setup cmdstan)
	$(if $(SPECC_PUBLISHED_DATA),,@echo "SPECC_PUBLISHED_DATA is not set, so the tests on published data are left out.")
	$(BIN)/pytest -n $(JOBS) --dist worksteal -m "$(MARKERS)" $(TESTS)

test-lowest: $(LOWEST)/.ready
	$(LOWEST)/bin/pytest -m "not published" $(FOR_LOWEST)

snapshots: $(READY)
	SPECC_RENEW_SNAPSHOTS=1 $(BIN)/pytest -q tests/snapshots

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

install: $(READY)

install-lowest: $(LOWEST)/.ready

$(READY): pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "specc needs Python 3.11 or later: make PYTHON=...")'
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode --editable ".[dev]"
	$(BIN)/python -m compileall -q specc backends
	touch $@

# The tests' own tools come second, and may raise nothing.
$(LOWEST)/.ready: $(READY)
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip install --quiet --python $(LOWEST)/bin/python --resolution lowest-direct --editable .
	$(BIN)/uv pip freeze --quiet --python $(LOWEST)/bin/python --exclude-editable > $(LOWEST)/lowest.txt
	$(BIN)/uv pip install --quiet --python $(LOWEST)/bin/python --constraints $(LOWEST)/lowest.txt --editable ".[test]"
	touch $@
