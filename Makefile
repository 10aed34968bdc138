PYTHON ?= python3
BIN := .venv/bin
PACKAGES := src actors cluster export serve tune

# A strict editable install lets mypy see the mapped folders. It links files one by one,
# so the stamp's name changes with the list of files.
FILES := $(shell find $(PACKAGES) -type f -not -path '*__pycache__*' -not -path '*.egg-info*' | sort | cksum | tr ' ' -)
STAMP := .venv/installed-$(FILES)

.PHONY: install demo test lint

install: $(STAMP)

$(STAMP): pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement constraints.txt
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]' --config-settings editable_mode=strict
	rm -f .venv/installed-*
	touch $@

demo: install
	$(BIN)/python examples/demo.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p hedgerow
	$(BIN)/lint-imports

test: lint
	$(BIN)/pytest
