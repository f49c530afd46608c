# For developers. `make run PYTHON=/path/to/python` picks the interpreter for .venv.
# 3.11 comes first, since PyBullet has a wheel for it.
PYTHON ?= $(shell for p in python3.11 python3.12 python3.13 python3 python; do \
	$$p -V >/dev/null 2>&1 && echo $$p && break; done)
UV ?= uv

BIN := .venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check

.PHONY: reference bench run install libraries test test-slow lint types layers assets gallery lock

run install libraries test test-slow:
	"$(PYTHON)" tasks.py $@

lint: libraries
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@$(MAKE) --no-print-directory layers types

# Neither tool can follow the remapping of models/, controllers/ and assets/ into cosim, so each
# reads a copy in the installed layout. Each run has its own copy, so runs can overlap.
AS_INSTALLED = root=$$PWD && tree=$$(mktemp -d) && trap 'rm -rf "$$tree"' EXIT && \
	cp -pR cosim benchmarks examples tasks.py "$$tree" && cp -pR models controllers assets "$$tree"/cosim && \
	cd "$$tree"

types: libraries
	@$(AS_INSTALLED) && \
	"$$root"/$(BIN)/mypy --config-file "$$root"/pyproject.toml --cache-dir "$$root"/.mypy_cache \
		cosim tasks.py $$(find benchmarks examples -name '*.py')

layers: libraries
	@$(AS_INSTALLED) && \
	"$$root"/$(BIN)/lint-imports --config "$$root"/pyproject.toml --no-cache --no-logo

reference: install
	$(BIN)/python docs/make_reference.py

bench: install
	$(PIP) install --quiet --no-deps exudyn rotorpy
	$(BIN)/python benchmarks/run_all.py

assets: install
	$(BIN)/python -m cosim.models.build_assets

gallery: install
	$(BIN)/python docs/make_gallery.py

# Needs uv. Versions already in the lock are kept where they still fit.
lock:
	$(UV) pip compile pyproject.toml --group dev --all-extras --python-version 3.11 --universal \
		--no-header --no-annotate --quiet --output-file requirements.lock
