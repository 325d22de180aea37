PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup demo serve test bounds chaos soak bench fit lint lock

setup: .venv/installed

.venv/installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements.lock
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@

.venv/installed-dev: .venv/installed requirements-dev.lock
	$(BIN)/pip install --quiet --requirement requirements-dev.lock
	touch $@

demo: setup
	$(BIN)/burstwatch demo

serve: setup
	$(BIN)/burstwatch demo --serve

# Each process starts servers of its own.
PYTEST := $(BIN)/pytest --numprocesses 2 --dist loadfile
test: .venv/installed-dev
	$(PYTEST)

# Compiled code does not check its indexes, so a wrong one would silently read or spoil other data.
bounds: .venv/installed-dev
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=build/bounds $(PYTEST) tests/detection

# Over 30 minutes and 8 GB of memory. `make chaos SEED=2` plays other faults, and `FAULTS=25` fewer.
# REDIS may also be single, valkey or valkey-cluster. It needs valkey-server and helm.
SEED ?= 1
REDIS ?= cluster
chaos: .venv/installed-dev
	$(BIN)/pytest -m chaos --full-size --no-skips
	$(BIN)/pytest tests/chaos/test_chaos.py --full-size --seed $(SEED) --redis $(REDIS) \
		$(if $(FAULTS),--faults $(FAULTS)) $(if $(PLAN),--plan $(PLAN)) --capture=no --show-capture=no

soak: .venv/installed-dev
	$(BIN)/pytest tests/chaos/test_soak.py --full-size --capture=no

# FILES="a.jsonl b.csv" measures on your own posts. For BENCH, see `python -m benchmarks --help`.
bench: setup benchmarks/peers/.venv/installed
	@$(BIN)/python -m benchmarks $(BENCH) $(FILES)

# Fits the shipped models, in about ten minutes. docs/fitting.md says what the folder BOARDS holds.
WORK ?= build/fit
TOGETHER := en-greenlight,en-fi,en-fampay en-calm,en-replika en-kucoin,pt-binance *-firefox id-* ja-* ko-* \
	slicer* monday* lean*
fit: .venv/installed-dev
	$(BIN)/python -m training.plant $(WORK)/drills $(BOARDS)/corpora/slicer.jsonl.gz \
		$(BOARDS)/yardstick/forums/monday.jsonl.gz $(BOARDS)/yardstick/forums/lean.jsonl.gz
	$(BIN)/burstwatch fit $(addprefix $(BOARDS)/yardstick/,reviews forums support .) training/stories \
		$(WORK)/drills --labels training/labels --examples training/examples \
		$(foreach sets,$(TOGETHER),--together '$(sets)') --left-out $(WORK)/left-out --output detection/fitted
	$(BIN)/python -m training.event_types $(WORK)/left-out $(BOARDS)/yardstick/series.jsonl \
		$(addprefix $(BOARDS)/yardstick/,. support)

benchmarks/peers/.venv/installed: benchmarks/peers/requirements.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --requirement $<
	touch $@

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs uv.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml --output-file requirements.lock
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml --extra dev --constraint requirements.lock --output-file requirements-dev.lock
