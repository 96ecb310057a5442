"""Runs the command line and the workflow on tiny studies."""

import contextlib
import io
import os
import re
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import polars as pl
import yaml
from builders import ROOT

from gencl import cli
from gencl.config.params import parse_assignment, read_studies
from gencl.config.params_file import edit_params_text
from gencl.pipeline.job import list_jobs
from gencl.pipeline.manifests import find_stale_jobs
from gencl.pipeline.stages import SWEEP
from gencl.settings import read_yaml

# Names that would do harm if anything took them for a path, a command, markup or a formula.
HOSTILE_NAMES = {"A": "007", "B": "Åsa <b>$(touch x)", "C": "../=Cee"}
# The effort is 1/64, so the searches get two generations.
TINY_SETTINGS = [
    "evolution.population=8", "evolution.generations=128", "learning.effort=0.015625",
    "sentinels={population: 4, generations: 1}", "joint={population: 4, generations: 128}",
    "car.generations=3", "observer.folds=2",
    "learning.sample_minutes=4", "validation.sample_minutes=10", "validation.endurance_hours=1",
    "personal={population: 4, generations: 1}",
]  # fmt: skip
TINY_OPTIONS = [argument for setting in TINY_SETTINGS for argument in ("--set", setting)]
CONTEXTS = "{road: {episodes: not light_ahead}, halt: {parent: road, episodes: red or yellow}}"
SMALL_DRIVE_COUNT = 4  # for each driver
# For tests of the pipeline and not of the agents: a third fewer jobs, and no search.
NO_SEARCH_SETTINGS = ["learning.effort=0", "learning.starters=null", "learning.soundness=false"]
NO_SEARCH_OPTIONS = [word for setting in NO_SEARCH_SETTINGS for word in ("--set", setting)]
MINIMAL_OPTIONS = [*TINY_OPTIONS, *NO_SEARCH_OPTIONS, "--set", f"contexts={CONTEXTS}"]


def run_command(*command, cwd=None, check=True, **environment):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    result = subprocess.run(
        [str(argument) for argument in command],
        cwd=cwd,
        env=os.environ | {"PATH": path} | environment,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    assert result.returncode == 0 or not check, result.stdout
    return result


def run_cli(*arguments, cwd="."):
    """Run a gencl command in this process. Return its error message (or None) and its output."""
    output = io.StringIO()
    with (
        contextlib.chdir(cwd),
        contextlib.redirect_stdout(output),
        patch("sys.argv", ["gencl", *map(str, arguments)]),
    ):
        try:
            cli.main()
        except SystemExit as exit:
            return exit.code or None, output.getvalue()
    raise AssertionError("the command did not exit")


def read_first_drives(drives_per_driver):
    table = pl.read_csv(ROOT / "data/fernlund2004/recordings.csv", infer_schema=False)
    return table.filter(pl.col("drive").rle_id().over("driver") < drives_per_driver)


def write_tiny_recordings(path, drives_per_driver=100):
    table = read_first_drives(drives_per_driver).filter(pl.col("driver").is_in(HOSTILE_NAMES))
    table.with_columns(pl.col("driver").replace(HOSTILE_NAMES)).write_csv(path)
    return path


def learn_tiny_study(directory, options=TINY_OPTIONS, drives_per_driver=100):
    recordings = write_tiny_recordings(
        directory.with_name("drives of three.csv"), drives_per_driver
    )
    run_command("gencl", "learn", recordings, "--out", directory, *options)


def build_checkout(directory):
    """Do what `make run` does, with two simulated people, short drives and no real folds."""
    for name in ("data", "examples", "profiles", "workflow", "gencl"):
        shutil.copytree(ROOT / name, directory / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("Snakefile", "dvc.yaml", "params.yaml", ".gitignore", ".dvcignore"):
        shutil.copy(ROOT / name, directory)
    plan = read_yaml(directory / "data/city/city.yaml")
    plan["people"] = dict(list(plan["people"].items())[:2])
    plan["drives"] = {name: drive | {"minutes": 4} for name, drive in plan["drives"].items()}
    (directory / "data/city/city.yaml").write_text(yaml.dump(plan))
    recordings = directory / "data/fernlund2004/recordings.csv"
    read_first_drives(SMALL_DRIVE_COUNT).write_csv(recordings)
    set_params(
        directory,
        *TINY_SETTINGS,
        f"contexts={CONTEXTS}",
        "learning.effort=0",
        "learning.starters=null",
        "report.traces=false",
        "studies.fernlund2004.settings={validation: {enabled: false}}",
    )
    run_command("git", "init", cwd=directory)
    run_command("dvc", "init", cwd=directory)
    run_snakemake(directory)


def set_params(directory, *assignments):
    params = directory / "params.yaml"
    params.write_text(
        edit_params_text(params.read_text(), dict(map(parse_assignment, assignments)))
    )


def parse_job_names(output):
    return set(re.findall(r"output: .*receipts/([\w.]+)\.json", output))


def list_pending_jobs(directory, **environment):
    """Return the names of the jobs that a dry run of Snakemake lists."""
    return parse_job_names(
        run_command("snakemake", "--dry-run", cwd=directory, **environment).stdout
    )


def list_stale_jobs(directory):
    """Return the names of the jobs whose manifests do not match, without starting Snakemake."""
    with contextlib.chdir(directory):
        (params,) = read_studies().values()
        jobs = find_stale_jobs(list_jobs(params), explain_forcing=lambda job: "")
    return {job.name for job, _ in jobs if job.stage != SWEEP}


def run_snakemake(directory, *targets, cores="all"):
    """Return the names of the jobs that ran."""
    result = run_command("snakemake", *targets, "--cores", cores, cwd=directory)
    return parse_job_names(result.stdout)


def build_agents(directory):
    """Run the jobs up to the agent files, which skips the slow validation, report and MLflow."""
    return run_snakemake(directory, "reports/tiny/agents")


def read_results(directory):
    files = (directory / "reports").rglob("[!.]*")
    return {path.relative_to(directory): path.read_bytes() for path in files if path.is_file()}


def query_mlflow(study, sql):
    with sqlite3.connect(study / "mlflow.db") as database:
        return database.execute(sql).fetchall()


def read_all_bytes(*directories):
    """Return the paths and contents of all files, with Parquet tables also as text."""
    files = [
        path
        for directory in directories
        for path in (directory, *directory.rglob("*"))
        if path.is_file()
    ]
    contents = [bytes(path) + path.read_bytes() for path in files]
    tables = [pl.read_parquet(p.read_bytes()) for p in files if p.read_bytes()[:4] == b"PAR1"]
    return b"".join([*contents, *(table.write_csv().encode() for table in tables)])


def read_derived_bytes(study):
    return read_all_bytes(*(study / n for n in ("work", "reports", "mlruns", "logs", "mlflow.db")))


def commit_all(study):
    run_command("git", "add", "-A", cwd=study)
    run_command(
        "git", "-c", "user.name=tests", "-c", "user.email=tests", "commit", "-m", "all", cwd=study
    )
