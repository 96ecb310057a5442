#!/usr/bin/env bash
# Runs the tests with the lowest version of each dependency that pyproject.toml allows.
set -euo pipefail
cd "$(dirname "$0")/../.."
home=$(mktemp -d)
trap 'rm -rf "$home"' EXIT

.venv/bin/uv venv --quiet --python .venv/bin/python "$home"
.venv/bin/uv pip install --quiet --compile-bytecode --python "$home" --resolution lowest-direct -e .
.venv/bin/uv pip install --quiet --compile-bytecode --python "$home" -e ".[dev,sumo]"
"$home/bin/pytest" -n auto --dist worksteal "$@"
