"""A run that is killed, interrupted or out of disk space resumes with the same results."""

import contextlib
import itertools
import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import pytest
from studies import (
    list_pending_jobs,
    list_stale_jobs,
    read_results,
    run_cli,
    run_command,
    run_snakemake,
    set_params,
)

from gencl.pipeline.locks import acquire_lock, lock_study_directory

SNAKEMAKE = [sys.executable, "-m", "snakemake", "--cores", "all"]
KILLS = [
    (os.killpg, signal.SIGKILL),
    (os.killpg, signal.SIGINT),
    (os.kill, signal.SIGKILL),  # only Snakemake, so that its jobs are orphaned
]


def start_process(study, command=SNAKEMAKE):
    return subprocess.Popen(
        command,
        cwd=study,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def wait_until_job_starts(process, log):
    while not (log.exists() and log.read_text()):
        assert process.poll() is None
        time.sleep(0.01)


def test_run_killed_during_jobs_ends_with_the_bytes_of_an_uninterrupted_one(small_study):
    expected, rng = read_results(small_study), random.Random(0)
    (small_study / "work/tiny/receipts/observe.json").unlink()
    jobs = ("observe", "context.halt", "agents", "report")
    for job, (kill, signal_number) in zip(jobs, itertools.cycle(KILLS)):
        log = small_study / f"logs/tiny/{job}.log"
        log.unlink()
        process = start_process(small_study)
        wait_until_job_starts(process, log)
        time.sleep(rng.uniform(0, 0.05))
        kill(process.pid, signal_number)
        process.wait()
        assert job in list_stale_jobs(small_study)
    run_snakemake(small_study)
    assert read_results(small_study) == expected


def test_second_run_is_refused_before_it_changes_anything(small_study):
    before = (small_study / "params.yaml").read_bytes()
    with lock_study_directory(small_study):
        snakemake = run_command(*SNAKEMAKE, cwd=small_study, check=False)
        error, _ = run_cli("learn", "data", "--out", ".", "--seed", "2", cwd=small_study)
    assert snakemake.returncode and "another process is running" in snakemake.stdout
    assert "another process is running" in error
    assert (small_study / "params.yaml").read_bytes() == before


@pytest.mark.parametrize(
    "command", [["gencl", "learn", "data", "--out", "."], SNAKEMAKE], ids=["learn", "snakemake"]
)
def test_ctrl_c_stops_the_jobs_and_releases_the_locks(study, command):
    set_params(study, "joint={generations: 1000000, population: 100}")
    log = study / "logs/tiny/joint.log"
    log.unlink()
    executable = shutil.which(command[0], path=Path(sys.executable).parent)
    process = start_process(study, [executable, *command[1:]])
    try:
        wait_until_job_starts(process, log)
        os.killpg(process.pid, signal.SIGINT)
        process.wait(60)
        lock_study_directory(study).close()
        acquire_lock(study / ".snakemake/gencl/tiny.joint.lock", blocking=False).close()
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def test_full_disk_while_the_mlflow_database_is_created_breaks_no_later_run(small_study):
    database = small_study / "mlflow.db"
    database.unlink()
    command = "ulimit -f 150; snakemake --cores 1"
    failed = run_command("bash", "-c", command, cwd=small_study, check=False)
    assert "the same command resumes" in failed.stdout and not database.exists()
    with sqlite3.connect(database) as partial_database:
        partial_database.execute("CREATE TABLE experiments (experiment_id, artifact_location)")
    assert run_snakemake(small_study) == {"track"} and not list_pending_jobs(small_study)


def test_failed_write_leaves_no_partial_output_and_keeps_the_checkpoints(small_study):
    target = "work/tiny/baselines.1.json"
    output = small_study / target
    expected = output.read_bytes()
    output.unlink()
    # No file may grow as large as this output, as if the disk were full.
    command = f"ulimit -f {len(expected) // 1024 - 1}; snakemake --cores all {target}"
    failed = run_command("bash", "-c", command, cwd=small_study, check=False)
    assert failed.returncode and "the same command resumes" in failed.stdout
    assert not output.exists()
    checkpoints = small_study / ".snakemake/gencl/checkpoints/tiny/baselines.1"
    corrupt, *intact = sorted(checkpoints.iterdir())
    corrupt.write_text(corrupt.read_text().replace("1", "2"))
    assert intact
    run_snakemake(small_study, target)
    assert output.read_bytes() == expected
