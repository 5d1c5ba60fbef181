PYTHON ?= python3
BIN := .venv/bin
# Where bytecode is not kept, each worker spends five seconds on rewriting the same asserts.
PYTEST := env -u PYTHONDONTWRITEBYTECODE $(BIN)/python -m pytest -n auto --maxprocesses 8 --dist worksteal
PYTHON_READY := .venv/.ready
TOOLS_READY := tests/tools/.venv/.ready
COMPILE := $(BIN)/uv pip compile --quiet --universal --generate-hashes --no-header --python-version 3.11
NODE_READY := tests/tools/node_modules/.ready
NEWEST := tests/tools/newest
TOOLCHAINS := tests/tools/toolchains

.PHONY: demo quick test toolchains e2e lint bench pins bytecode

demo: $(PYTHON_READY)
	@$(BIN)/python docs/demo.py

quick: bytecode
	$(PYTEST) -q -m "not slow and not toolchain" --ignore tests/e2e

test: bytecode $(TOOLS_READY) $(NODE_READY) $(NEWEST)/node_modules/.ready
	$(PYTEST) -m "not toolchain" --ignore tests/e2e

toolchains: bytecode $(TOOLS_READY) $(NODE_READY) $(NEWEST)/node_modules/.ready \
		$(TOOLCHAINS)/.ready $(TOOLCHAINS)/node_modules/.ready
	$(PYTEST) -m toolchain --ignore tests/e2e

e2e: bytecode $(TOOLS_READY) $(NODE_READY)
	$(PYTEST) tests/e2e

lint: $(PYTHON_READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(PYTHON_READY)
	@$(BIN)/python -m benchmarks.speed $(PARTS)

pins: $(PYTHON_READY)
	$(COMPILE) --extra dev --extra server pyproject.toml -o requirements-dev.txt
	$(COMPILE) tests/tools/requirements.in -o tests/tools/requirements.txt

# The processes that tests start write no bytecode, so each would compile the tool again.
bytecode: $(PYTHON_READY)
	@$(BIN)/python -m compileall -q plugin/oracle_hook

$(PYTHON_READY): pyproject.toml requirements-dev.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	@echo "Setting up .venv ..."
	@$(PYTHON) -m venv --clear .venv
	@$(BIN)/python -m pip install --quiet --require-hashes -r requirements-dev.txt
	@$(BIN)/python -m pip install --quiet --no-deps --no-build-isolation --editable .
	@touch $@

$(TOOLS_READY): tests/tools/requirements.txt
	@$(PYTHON) -m venv --clear $(@D)
	@$(@D)/bin/python -m pip install --quiet --require-hashes -r $<
	@touch $@

# Without npm the tests that need these programs are skipped, and named.
$(NODE_READY): tests/tools/package.json
	@if command -v npm >/dev/null; then \
		npm install --prefix tests/tools --no-package-lock --no-audit --no-fund && touch $@; \
	else echo "npm was not found, so the tests that drive its packages will be skipped."; fi

# Apart from the others, whose programs have the same names. Vitest needs a newer Node than Debian's.
$(NEWEST)/node_modules/.ready: $(NEWEST)/package.json
	@if command -v micromamba >/dev/null && ! test -x $(NEWEST)/.node/bin/node; then \
		micromamba create --quiet --yes --prefix $(CURDIR)/$(NEWEST)/.node --channel conda-forge nodejs=24; fi
	@if command -v npm >/dev/null; then \
		npm install --prefix $(NEWEST) --no-package-lock --no-audit --no-fund && touch $@; fi

# Each line of the list is a folder's name, and the packages of conda-forge that go into it.
$(TOOLCHAINS)/.ready: $(TOOLCHAINS).txt
	@mkdir -p $(@D)
	@if command -v micromamba >/dev/null; then \
		grep '^[a-z]' $< | while read -r name packages; do test -d $(@D)/$$name/bin || \
			micromamba create --quiet --yes --prefix $(CURDIR)/$(@D)/$$name --channel conda-forge $$packages \
			</dev/null || exit; done && touch $@; \
	else echo "micromamba was not found, so the tests that drive its programs will be skipped."; fi

$(TOOLCHAINS)/node_modules/.ready: $(TOOLCHAINS).json
	@mkdir -p $(TOOLCHAINS) && cp $< $(TOOLCHAINS)/package.json
	@if command -v npm >/dev/null; then \
		npm install --prefix $(TOOLCHAINS) --no-package-lock --no-audit --no-fund && touch $@; fi
