PYTHON ?= python3.15
VENV := $(CURDIR)/.venv
# DVC runs each stage as `python ...`, so the environment has to come first on the path.
export PATH := $(VENV)/bin:$(PATH)
# DVC rewrites dvc.lock in place, and cannot read it after a kill at that instant. Without the file,
# it restores the finished stages from its cache.
REPRO := { ! dvc stage list 2>&1 | grep -q dvc.lock || mv dvc.lock dvc.lock.damaged; } && dvc repro
BENCH_ARGUMENTS = $(if $(OURS_ONLY),--no-peers) '$(ONLY)'

.PHONY: setup demo study test test-all lint bench peers ui

setup: .venv/installed

.venv/installed: requirements.txt pyproject.toml
	test -x .venv/bin/python || $(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --requirement requirements.txt
	.venv/bin/python -m pip install --quiet --no-deps --editable .
	.venv/bin/python -m scratchlab.tracking
	touch $@

demo: setup
	test -d demo || .venv/bin/scratchlab init demo --offline
	cd demo && $(REPRO)
	@echo "The report is $(CURDIR)/demo/reports/report.html"

study: setup
	$(REPRO)

test: setup
	.venv/bin/pytest --numprocesses auto -m 'not slow'

# Also the fault, cluster, browser, install and full-dataset tests.
test-all: test
	.venv/bin/pytest --numprocesses auto -m slow

lint: setup
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

bench: setup
	$(if $(findstring pipeline,$(ONLY)),,.venv/bin/python -m benchmarks $(BENCH_ARGUMENTS))
	.venv/bin/python -m benchmarks.pipeline $(BENCH_ARGUMENTS)

# Installs faiss, LightGBM, XGBoost and scikit-learn-intelex, for `make bench` to time as well.
# scikit-learn-intelex has no build for Python 3.15, so it gets an environment of its own.
peers: setup
	.venv/bin/python -m pip install --quiet --constraint requirements.txt --editable '.[peers]'
	test -x .venv-intelex/bin/python || python3.14 -m venv .venv-intelex
	.venv-intelex/bin/python -m pip install --quiet --group intelex

ui: setup
	.venv/bin/scratchlab ui
