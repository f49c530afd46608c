# Needs Python 3.11 and make. `make run PYTHON=/path/to/python` picks the interpreter for .venv.
PYTHON ?= $(shell for p in python3.11 python3 python; do \
	$$p -V 2>/dev/null | grep -q '^Python 3\.11\.' && echo $$p && break; done)
UV ?= uv

BIN := .venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check
LOCKED := .venv/.locked
INSTALLED := .venv/.installed

.PHONY: reference bench run install test test-slow lint types layers assets gallery lock

run: $(INSTALLED)
	$(BIN)/cosim compare gyrobot/circle

install: $(INSTALLED)

test: $(INSTALLED)
	$(BIN)/pytest -n 2 --dist worksteal -m "not slow"

test-slow: $(INSTALLED)
	$(BIN)/pytest -n 2 --dist worksteal -m slow

lint: $(LOCKED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@$(MAKE) --no-print-directory layers types

# Neither tool can follow the remapping of models/, controllers/ and assets/ into cosim, so each
# reads a copy in the installed layout. Each run has its own copy, so runs can overlap.
AS_INSTALLED = root=$$PWD && tree=$$(mktemp -d) && trap 'rm -rf "$$tree"' EXIT && \
	cp -pR cosim benchmarks examples "$$tree" && cp -pR models controllers assets "$$tree"/cosim && \
	cd "$$tree"

types: $(LOCKED)
	@$(AS_INSTALLED) && \
	"$$root"/$(BIN)/mypy --config-file "$$root"/pyproject.toml --cache-dir "$$root"/.mypy_cache \
		cosim $$(find benchmarks examples -name '*.py')

layers: $(LOCKED)
	@$(AS_INSTALLED) && \
	"$$root"/$(BIN)/lint-imports --config "$$root"/pyproject.toml --no-cache --no-logo

reference: $(INSTALLED)
	$(BIN)/python docs/make_reference.py

bench: $(INSTALLED)
	$(PIP) install --quiet --no-deps rotorpy
	$(BIN)/python benchmarks/run_all.py

assets: $(INSTALLED)
	$(BIN)/python -m cosim.models.build_assets

gallery: $(INSTALLED)
	$(BIN)/python docs/make_gallery.py

# Needs uv. Versions already in the lock are kept where they still fit.
lock:
	$(UV) pip compile pyproject.toml --group dev --all-extras --python-version 3.11 --universal \
		--no-header --no-annotate --quiet --output-file requirements.lock

$(LOCKED): requirements.lock
	@$(PIP) --version >/dev/null 2>&1 || { \
		"$(PYTHON)" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || { \
			echo "cosim needs Python 3.11 and found none$(if $(PYTHON), at $(PYTHON))." \
				"Install it, or name it: make run PYTHON=/path/to/python3.11" >&2; exit 1; }; \
		"$(PYTHON)" -m venv .venv; }
	@echo "Installing the dependencies into .venv; the first time takes a minute or two."
	$(PIP) install --quiet --no-deps --requirement requirements.lock
	@touch $@

$(INSTALLED): $(LOCKED) pyproject.toml
	$(PIP) install --quiet --no-deps --no-build-isolation --editable .
	@$(BIN)/python -m compileall -q cosim models controllers
	@touch $@
