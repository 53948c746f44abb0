PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder

# Intel Macs get no PyTorch, and no wheels of a few other packages' latest versions.
INTEL_MAC_PINS := requirements-intel-mac.txt
PLATFORM := $(shell $(PYTHON) -c 'import platform; print(platform.system(), platform.machine())')
ifeq ($(PLATFORM),Darwin x86_64)
PINS := $(INTEL_MAC_PINS)
EXTRAS := dev
else
PINS := requirements.txt
EXTRAS := dev,lbs
endif

.PHONY: demo check test lint docs pin

demo: export STOA_HOME ?= $(CURDIR)/.stoa
demo: .venv/has-stoa
	$(BIN)/stoa demo --port $(PORT)

# For use while working: the lint, and the first test of each file outside tests/system.
check: lint
	$(PYTEST) --quick

test: .venv/has-tools
	$(PYTEST)

lint: export STOA_HOME = $(CURDIR)/.mypy_cache/home
lint: .venv/has-tools docs
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Builds the manual into site/, and fails on a broken link or anchor.
docs: .venv/has-tools
	$(BIN)/zensical build --clean --strict

# Records the versions now in .venv as the ones that every install gets, less any build tag such as +cpu.
# For Intel Macs, uv keeps each of them that has a wheel there.
pin:
	$(BIN)/pip list --format freeze --exclude-editable --exclude pip --exclude setuptools | sed 's/+.*//' > requirements.txt
	cp requirements.txt $(INTEL_MAC_PINS)
	$(BIN)/uv pip compile pyproject.toml --quiet --no-header --no-annotate --only-binary :all: \
		--python-version 3.11 --python-platform x86_64-apple-darwin --output-file $(INTEL_MAC_PINS)

.venv/has-stoa: pyproject.toml $(PINS)
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint $(PINS) --editable .
	touch $@

.venv/has-tools: pyproject.toml $(PINS)
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint $(PINS) --editable '.[$(EXTRAS)]'
	touch .venv/has-stoa $@
