"""Runs the `sh` and `python` blocks of each page in turn, at a tiny size, in a built checkout.

The `shell` blocks start servers, install or take long. Other tests and make targets cover those.
"""

import json
import re
import shlex
import shutil
import sys
import tomllib
from pathlib import Path

import pytest
from builders import ROOT
from studies import CONTEXTS, NO_SEARCH_OPTIONS, TINY_OPTIONS, run_command, set_params

import gencl
from gencl.config.params import Params
from gencl.config.params_file import format_params
from gencl.settings import read_yaml

BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [page for page in sorted((ROOT / "docs").glob("*.md")) if BLOCK.search(page.read_text())]
GENCL = shlex.quote(str(Path(sys.executable).with_name("gencl")))
NO_VALIDATION_OPTIONS = ["--set", "validation.enabled=false", "--set", "report.traces=false"]
QUICK = shlex.join([*TINY_OPTIONS, *NO_SEARCH_OPTIONS, *NO_VALIDATION_OPTIONS])
TINY_SHELL = f"""set -euo pipefail
gencl() {{
  case "$*" in
    learn*contexts=* | learn*--from* | discover*) {GENCL} "$@" {QUICK};;
    learn*) {GENCL} "$@" {QUICK} --set {shlex.quote(f"contexts={CONTEXTS}")};;
    sumo*--end*) {GENCL} "$@";;
    sumo*" -- "*) {GENCL} "$@" --end 200;;
    sumo*) {GENCL} "$@" -- --end 200;;
    *) {GENCL} "$@";;
  esac
}}
"""
# With -P, Python imports the installed gencl, whose kernels are compiled, and not the copy.
TINY_PYTHON = """import functools, sys, gencl
sys.path.append(".")
tiny = {"learning": {"effort": 0, "sample_minutes": 4, "starters": None}}
gencl.learn = functools.partial(gencl.learn, **tiny)
"""


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_example_runs(page, built_checkout, tmp_path):
    checkout = shutil.copytree(built_checkout, tmp_path / "checkout")
    for language, code in BLOCK.findall(page.read_text()):
        command = (
            ("bash", "-c", TINY_SHELL + code)
            if language == "sh"
            else ("python", "-P", "-c", TINY_PYTHON + code)
        )
        run_command(*command, cwd=checkout)


def test_link_targets_exist():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for target in re.findall(r"\]\(([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def test_the_checkouts_params_are_the_defaults_as_make_params_writes_them():
    studies = read_yaml(ROOT / "params.yaml")["studies"]
    assert (ROOT / "params.yaml").read_text() == format_params(Params(studies=studies))
    assert set(studies) == {"fernlund2004", "city"}


def test_the_city_is_called_simulated_wherever_it_shows_and_drives_whole_routes(built_checkout):
    results = built_checkout / "reports/city"
    metrics = json.loads((results / "metrics.json").read_bytes())
    assert metrics["simulated"] and "new_route" in metrics["drivers"]["sim_a"]
    assert "simulated people" in (results / "index.html").read_text()
    assert "simulated" in run_command("gencl", "show", results / "agents/sim_a.yaml").stdout


def test_a_run_makes_nothing_in_the_checkout_that_git_would_list(built_checkout):
    untracked = run_command(
        "git", "ls-files", "--others", "--exclude-standard", cwd=built_checkout
    ).stdout
    assert {Path(name).parts[0] for name in untracked.splitlines()} == {
        "data", "examples", "profiles", "workflow", "gencl", "Snakefile", "dvc.yaml", "params.yaml",
        ".gitignore",
    }  # fmt: skip


def test_no_string_names_a_module_of_a_higher_layer():
    """import-linter sees only import statements."""
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]
    layers = [layer.split(" | ") for layer in contracts["contracts"][0]["layers"]]
    depth = {name: index for index, names in enumerate(layers) for name in names}
    references = [
        (path.relative_to(ROOT / "gencl").with_suffix("").parts[0], package)
        for path in (ROOT / "gencl").rglob("*.py")
        for package in re.findall(r"[\"']gencl\.(\w+)", path.read_text())
        if package in depth and path != ROOT / "gencl/__init__.py"
    ]
    assert ("pipeline", "training") in references
    assert [pair for pair in references if depth[pair[0]] > depth[pair[1]]] == []


def test_importing_gencl_loads_no_library():
    loaded = run_command("python", "-c", "import sys, gencl; print(*sys.modules)").stdout.split()
    assert not {"numpy", "polars", "numba", "mlflow"} & set(loaded)


def test_a_notebook_shows_rules_lists_the_api_and_can_sample_and_export(tmp_path):
    assert {"learn", "sample", "export"} < set(dir(gencl))
    file = gencl.load(ROOT / "gencl/driving/common_sense.yaml")
    assert "when: lead_ahead" in repr({"one": file})
    written = gencl.export(gencl.sample([file], n=2), "python", tmp_path)
    assert [path.name for path in written] == ["common sense 1.py", "common sense 2.py"]


def test_run_prints_its_reason_the_verdict_and_the_report_path(small_study):
    set_params(small_study, "report.traces=false")
    output = run_command("gencl", "run", cwd=small_study).stdout
    assert "To do in tiny, from report on: its settings changed." in output
    assert "calibrated driver model" in output and "Report: reports/tiny/index.html" in output
    assert len(output.splitlines()) < 20
