#!/usr/bin/env bash
# Installs gencl from each of INSTALL_SOURCES into a clean environment, which is read-only and never
# activated, and learns from outside the checkout.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
uv=$root/.venv/bin/uv
home=$(mktemp -d)
trap 'chmod -R u+w "$home"; rm -rf "$home"' EXIT
cd "$home"

"$uv" build --quiet --wheel --out-dir dist "$root"
"$uv" venv --quiet --python "$root/.venv/bin/python" env
declare -A locations=([wheel]=$(echo dist/*.whl) [git]="git+file://$root")
for source in ${INSTALL_SOURCES:-wheel git}; do
    chmod -R u+w env
    "$uv" pip install --quiet --python env --link-mode copy --compile-bytecode \
        --reinstall-package gencl -c "$root/requirements.txt" "${locations[$source]}"
    chmod -R a-w env
    rm -rf study
    touch before
    env -u PYTHONPATH PATH=/usr/bin:/bin env/bin/gencl learn "$root/tests/recordings/formats/clean.csv" \
        --out study --set learning.effort=0 --no-validation \
        --set 'contexts={road: {episodes: "True"}}' > learn.log
    test -s study/reports/study/agents/B.yaml
    test -z "$(find env -newer before -type f)"
    echo "gencl learn ran after an installation from $source, and wrote nothing into it."
done
