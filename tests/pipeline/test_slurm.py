"""Jobs that Slurm kills are resubmitted. Scripts stand in for Slurm's commands."""

import json
import os
import sys
import tarfile

import pytest
from builders import ROOT
from studies import run_command

from gencl.pipeline.slurm_status import get_job_status
from gencl.pipeline.upgrade import SLURM_PROFILE, upgrade_study_directory

# Runs the job at once. It kills the first one at its first checkpoint, and marks that checkpoint.
SBATCH = """\
import json, os, signal, subprocess, sys, time
from pathlib import Path
from gencl.files import hash_json

job_id = len(list(Path().glob("job.*"))) + 1
process = subprocess.Popen(sys.argv[-1], stdout=sys.stderr, start_new_session=True)
state = None
while process.poll() is None:
    paths = list(Path().glob(".snakemake/gencl/checkpoints/*/*/*.json"))
    if job_id == 1 and paths and not state:
        os.killpg(process.pid, signal.SIGKILL)
        result = json.loads(paths[0].read_text())["result"] | {"notes": ["first attempt"]}
        paths[0].write_text(json.dumps({"hash": hash_json(result), "result": result}))
        state = "TIMEOUT"
    time.sleep(0.005)
Path(f"job.{job_id}").write_text(state or ("FAILED" if process.returncode else "COMPLETED"))
Path(f"options.{job_id}").write_text(json.dumps(sys.argv))
print(job_id)
"""
UNKNOWN_JOB = "echo 'slurm_load_jobs error: Invalid job id specified' >&2; exit 1"


def write_command(directory, name, body, interpreter="/bin/sh"):
    directory.mkdir(exist_ok=True)
    (directory / name).write_text(f"#!{interpreter}\n{body}\n")
    (directory / name).chmod(0o755)


def test_job_killed_at_its_time_limit_is_resubmitted_and_resumes(small_study, tmp_path):
    pytest.importorskip("snakemake_executor_plugin_cluster_generic")
    commands = tmp_path / "bin"
    write_command(commands, "sbatch", SBATCH, sys.executable)
    write_command(commands, "squeue", 'cat "job.${2#--jobs=}"')
    write_command(commands, "scancel", "")
    output = small_study / "work/tiny/starter.json"
    output.unlink()

    run_command(
        *(sys.executable, "-m", "snakemake", "work/tiny/starter.json", "--cores", "1"),
        *("--profile", "profiles/slurm", "--seconds-between-status-checks", "1"),
        cwd=small_study,
        PATH=f"{commands}{os.pathsep}{os.defpath}",
    )

    assert [path.read_text() for path in sorted(small_study.glob("job.*"))] == [
        "TIMEOUT",
        "COMPLETED",
    ]
    first, second = (json.loads((small_study / f"options.{i}").read_text()) for i in (1, 2))
    assert {"--time=240", "--mem=2000"} < set(first) and {"--time=480", "--mem=4000"} < set(second)
    assert output.read_text().count("first attempt") == 1


@pytest.mark.parametrize(
    ("squeue", "sacct", "expected"),
    [
        ("echo PENDING", None, "running"),
        ("echo COMPLETING", None, "running"),
        ("echo COMPLETED", None, "success"),
        ("echo OUT_OF_MEMORY", None, "failed"),
        ("echo 'Unable to contact slurm controller' >&2; exit 1", None, "running"),
        (UNKNOWN_JOB, "echo COMPLETED", "success"),
        (UNKNOWN_JOB, "echo CANCELLED by 1000", "failed"),
        (UNKNOWN_JOB, "echo 'Slurm accounting storage is disabled' >&2; exit 1", "failed"),
        (UNKNOWN_JOB, None, "failed"),
        ('[ "$3" = --clusters=other ] && echo CLUSTER: other RUNNING', None, "running"),
    ],
)
def test_status_follows_squeue_and_then_sacct(tmp_path, monkeypatch, squeue, sacct, expected):
    monkeypatch.setenv("PATH", str(tmp_path))
    write_command(tmp_path, "squeue", squeue)
    if sacct:
        write_command(tmp_path, "sacct", sacct)
    assert get_job_status("7;other") == expected


@pytest.mark.parametrize("user_edit", ["", "keep-going: true\n"])
def test_released_profile_is_replaced_unless_it_was_edited(tmp_path, user_edit):
    with tarfile.open(ROOT / "tests/pipeline/format_2/study.tar.xz") as archive:
        member = next(name for name in archive.getnames() if name.endswith(SLURM_PROFILE))
        text = archive.extractfile(member).read().decode() + user_edit
    profile = tmp_path / SLURM_PROFILE
    profile.parent.mkdir(parents=True)
    profile.write_text(text)
    upgrade_study_directory(tmp_path)
    assert profile.read_text() == (text if user_edit else (ROOT / SLURM_PROFILE).read_text())
