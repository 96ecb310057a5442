"""No command overwrites or deletes the user's files."""

import shutil
from pathlib import Path

import polars as pl
import pytest
from builders import ROOT
from studies import (
    HOSTILE_NAMES,
    build_agents,
    query_mlflow,
    read_all_bytes,
    read_results,
    run_cli,
    run_command,
    run_snakemake,
    set_params,
)

from gencl.files import write_files

ROUTE, GRID = ROOT / "examples/route/ring.yaml", ROOT / "examples/sumo/grid.sumocfg"
AGENT = ROOT / "gencl/driving/common_sense.yaml"
CLEAN = ROOT / "tests/recordings/formats/clean.csv"


def test_copied_study_changes_neither_the_original_nor_deleted_experiments(small_study, tmp_path):
    query_mlflow(
        small_study,
        "INSERT INTO experiments (experiment_id, name, lifecycle_stage, artifact_location)"
        " VALUES (9, 'binned', 'deleted', 'x')",
    )
    before, copied = read_all_bytes(small_study), shutil.copytree(small_study, tmp_path / "copy")
    set_params(copied, f"exclude=['{HOSTILE_NAMES['C']}']", "validation.enabled=false")
    run_snakemake(copied)
    assert read_all_bytes(small_study) == before
    assert query_mlflow(copied, "SELECT name FROM experiments WHERE experiment_id = 9") == [
        ("binned",)
    ]
    shutil.rmtree(small_study)
    moved = copied.rename(tmp_path / "moved")
    assert run_snakemake(moved) == {"track"} and not copied.exists()
    uris = query_mlflow(moved, "SELECT artifact_uri FROM runs WHERE name = '007: evaluations'")
    assert [(Path(uri) / "agent.yaml").exists() for (uri,) in uris] == [True]


def test_rerun_backs_up_edited_results_and_added_files(small_study):
    agents, before = small_study / "reports/tiny/agents", read_results(small_study)
    user_files = {
        "007.yaml": "# tuned\n" + (agents / "007.yaml").read_text(),
        "notes/.todo": "mine",
    }
    write_files(agents, user_files)
    output = run_command("gencl", "learn", "data", "--out", ".", cwd=small_study).stdout
    kept = small_study / "reports/tiny/kept"
    assert {
        str(p.relative_to(kept / "agents")): p.read_text() for p in kept.rglob("*") if p.is_file()
    } == user_files
    assert "reports/tiny/kept/agents/007.yaml" in output
    (agents / "007.yaml").write_text("again")
    build_agents(small_study)
    assert (kept / "agents/007.2.yaml").read_text() == "again"
    shutil.rmtree(kept)
    assert read_results(small_study) == before


@pytest.mark.parametrize(
    ("command", "output"),
    [
        (["export", AGENT, "--to", "c", "--out", "."], "common_sense.c"),
        (["simulate", AGENT, "--route", ROUTE], "trip.csv"),
        (["inspect", CLEAN, "--table", "table.csv"], "table.csv"),
        (
            ["inspect", ROOT / "tests/pipeline/tracks.csv", "--set", "site={length_m: 4}"],
            "site.png",
        ),
        (["sumo", GRID, "--agents", AGENT, "--", "--end", "2"], "vehicles.csv"),
        (["sumo", GRID, "--record", "trips.csv", "--", "--end", "9"], "trips.csv"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_command_overwrites_its_earlier_output_but_no_user_file(tmp_path, command, output):
    (tmp_path / output).write_text("mine")
    error, _ = run_cli(*command, cwd=tmp_path)
    assert f"{output} exists" in error
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(output, "mine")]
    (tmp_path / output).unlink()
    for _ in range(2):
        assert run_cli(*command, cwd=tmp_path)[0] is None and (tmp_path / output).exists()


def test_inspect_does_not_overwrite_its_inputs(tmp_path):
    run_cli("inspect", CLEAN, "--table", "own.csv", cwd=tmp_path)
    pl.read_csv(CLEAN).with_columns(drive=pl.lit("other")).write_excel(tmp_path / "book.xlsx")
    (tmp_path / "drives.csv").write_text("drive,use\nother,train\n")
    before = read_all_bytes(tmp_path)
    for name in ("own.csv", "book.xlsx", "drives.csv"):
        error, _ = run_cli("inspect", ".", "--table", name, cwd=tmp_path)
        assert "an input or output of this command" in error
    assert read_all_bytes(tmp_path) == before
