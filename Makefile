PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test lint pin

demo: export STOA_HOME ?= $(CURDIR)/.stoa
demo: $(INSTALLED)
	$(BIN)/stoa demo --port $(PORT)

test: $(INSTALLED)
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder

lint: export STOA_HOME = $(CURDIR)/.mypy_cache/home
lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Records the versions now in .venv as the ones that every install gets, less any build tag such as +cpu.
pin:
	$(BIN)/pip list --format freeze --exclude-editable --exclude pip --exclude setuptools | sed 's/+.*//' > requirements.txt

$(INSTALLED): pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.txt --editable '.[dev,lbs]'
	touch $@
