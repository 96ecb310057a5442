PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
export MLFLOW_DISABLE_TELEMETRY := true
export DVC_NO_ANALYTICS := true

.PHONY: run test setup lint bench slurm package params rulegraph lowest

run: setup
	@"$(BIN)/gencl" run

test: setup
	"$(BIN)/pytest" -n auto --dist worksteal

lint: setup
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports" --no-cache

bench: setup
	"$(BIN)/uv" pip install --quiet --python "$(BIN)/python" -c requirements.txt -e ".[bench]"
	"$(BIN)/python" -m benchmarks

# Writes the defaults in the code into params.yaml, and keeps its studies.
params: setup
	"$(BIN)/python" -m gencl.config.params_file

rulegraph: setup
	"$(BIN)/snakemake" --rulegraph | dot -Tsvg | grep -v "^<!DOCTYPE\|svg11.dtd" > docs/rulegraph.svg

lowest: setup
	bash tests/package/lowest.sh

package: setup
	bash tests/package/installed.sh

slurm: setup
	bash tests/cluster/one_node_slurm.sh

setup: .venv/installed

# The .pth file switches MLflow's telemetry off for every program in this environment.
.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	"$(BIN)/python" -m pip install --quiet uv
	"$(BIN)/uv" pip install --quiet --python "$(BIN)/python" --compile-bytecode -r requirements.txt -e .
	echo 'import os; os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")' \
		> "$$("$(BIN)/python" -c 'import site; print(site.getsitepackages()[0])')/no_telemetry.pth"
	touch $@
