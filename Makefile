PYTHON ?= python$(file < .python-version)
BIN := .venv/bin
PACKAGES := src actors cluster export serve tune

# A strict editable install lets mypy see the mapped folders. It links files one by one,
# so the stamp's name changes with the list of files.
FILES := $(shell find $(PACKAGES) -type f -not -path '*__pycache__*' -not -path '*.egg-info*' | sort | cksum | tr ' ' -)
STAMP := .venv/installed-$(FILES)

# Ray starts hundreds of processes in a run of the tests, and each would compile hedgerow again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo lint test test-fast test-cluster test-long test-paper test-install benchmarks

install: $(STAMP)

# pip compiles on one core. Some packages hold files that are not valid Python, which is no failure.
$(STAMP): pyproject.toml .python-version
	$(PYTHON) -m venv $$(test -x $(BIN)/$(notdir $(PYTHON)) || echo --clear) .venv
	$(BIN)/pip install --quiet --no-compile --editable '.[dev]' --config-settings editable_mode=strict
	$(BIN)/python -m compileall -qq -j0 -x '/(tests|rllib)/' .venv/lib 2>/dev/null || true
	rm -f .venv/installed-*
	touch $@

demo: install
	$(BIN)/python examples/demo.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p hedgerow
	$(BIN)/lint-imports

# Debian's packages, for what pip cannot install. Only root may, and a test that lacks its program is skipped.
system = command -v $(1) >/dev/null || test $$(id -u) != 0 || \
	(apt-get update -qq && apt-get install -y -qq --no-install-recommends $(2) >/dev/null) || true

test: lint
	$(call system,chromium,chromium)
	$(BIN)/pytest --numprocesses 2 --dist loadgroup

test-fast: install
	$(BIN)/pytest -m 'not slow and not cluster and not long and not paper and not install'

test-cluster: install
	$(call system,/usr/sbin/sshd,openssh-server openssh-client)
	$(call system,rsync,rsync)
	$(BIN)/pytest -m cluster

test-long: install
	$(BIN)/pytest -m long

test-paper: install
	$(BIN)/pytest -m paper

test-install: install
	$(BIN)/pytest -m install

benchmarks: install
	$(call system,wrk,wrk)
	$(call system,qemu-x86_64,qemu-user)
	$(BIN)/pip install --quiet openvino scikit-learn
