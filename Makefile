# TensorFlow has no wheel for Python 3.15 yet, and none for Intel Macs.
CHECK_PYTHON = import platform, sys; sys.exit( \
	"tabfit needs a Mac with Apple silicon and an arm64 Python: TensorFlow has no wheel for Intel Macs" \
	if (sys.platform, platform.machine()) == ("darwin", "x86_64") else \
	0 if sys.version_info[:2] == (3, 14) else \
	"tabfit needs Python 3.14, the latest that TensorFlow supports; install it or uv, or run: make PYTHON=/path/to/python")

# uv installs faster than pip, and can download Python 3.14. `make UV=` uses pip regardless.
UV ?= $(shell command -v uv)
ifeq ($(UV),)
PYTHON ?= $(shell command -v python3.14 || echo python3)
CREATE_VENV = $(PYTHON) -c '$(CHECK_PYTHON)' && $(PYTHON) -m venv --clear .venv
INSTALL = .venv/bin/python -m pip install --quiet --disable-pip-version-check --no-deps
else
PYTHON ?= 3.14
CREATE_VENV = $(UV) venv --quiet --clear --seed --no-project --python $(PYTHON) .venv && \
	.venv/bin/python -c '$(CHECK_PYTHON)'
INSTALL = $(UV) pip install --quiet --python .venv/bin/python --compile-bytecode --no-deps
endif
TABFIT = --force-reinstall --require-hashes --requirement requirements-tabfit.lock
MISSING_TABLES = $(foreach file,$(wildcard data/sources/*.dvc),$(if $(wildcard $(basename $(file))),,$(file)))
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: all setup extras

# Creates .venv, fetches the table in a clone, runs the pipeline and shows the metrics.
# DVC needs Git, which a zip download lacks.
all: setup
	@test -e .git || { git rev-parse --git-dir >/dev/null 2>&1 && ! git check-ignore --quiet "$(CURDIR)"; } || \
		git init --quiet
	@test -z "$(strip $(MISSING_TABLES))" || .venv/bin/dvc pull $(MISSING_TABLES) || { \
		echo "The table is not in Git. Set up the DVC remote, or run: .venv/bin/tabfit load FILE" >&2; exit 1; }
	.venv/bin/dvc repro
	@.venv/bin/tabfit metrics

setup: .venv/requirements.done

# Adds Optuna, Dask, TensorBoard, ONNX and the SPSS reader.
extras: .venv/requirements-extras.done

.venv/requirements.done: requirements.lock $(wildcard requirements-tabfit.lock pyproject.toml)
	@.venv/bin/python -c '$(CHECK_PYTHON)' >/dev/null 2>&1 && test -x .venv/bin/pip || { $(CREATE_VENV); }
	$(INSTALL) --requirement requirements.lock
	$(INSTALL) $(TABFIT)
	@touch $@

.venv/requirements-%.done: requirements-%.lock .venv/requirements.done
	$(INSTALL) --requirement $<
	@touch $@

# What follows concerns tabfit's own repository, and is left out of a study.

TABFIT = --editable .

.PHONY: test test-unit lint lock peers

test: .venv/requirements-extras.done .venv/requirements-dev.done
	.venv/bin/python -m pytest --numprocesses 2 --dist loadfile

test-unit: .venv/requirements-extras.done .venv/requirements-dev.done
	.venv/bin/python -m pytest --numprocesses 2 --dist loadfile tests/unit

lint: .venv/requirements-extras.done .venv/requirements-dev.done
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

# What the benchmarks compare with. AutoGluon does not run on Python 3.14 yet.
PEERS_PYTHON ?= python3.13
peers: extras
	$(PEERS_PYTHON) -m venv .venv/peers
	.venv/peers/bin/python -m pip install --quiet --requirement benchmarks/requirements.txt

# Needs uv. Each lock keeps the versions of the one before it.
COMPILE = uv pip compile --quiet --universal --python-version 3.14 --no-header --no-annotate
lock:
	$(COMPILE) pyproject.toml -o requirements.lock
	$(COMPILE) pyproject.toml --all-extras -c requirements.lock | grep -vxFf requirements.lock > requirements-extras.lock
	$(COMPILE) --group dev -c requirements.lock -c requirements-extras.lock -o requirements-dev.lock
