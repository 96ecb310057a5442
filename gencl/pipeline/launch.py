"""Launches Snakemake and DVC with gencl's Python interpreter."""

import json
import os
import re
import signal
import subprocess
import sys
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from gencl.errors import InputError
from gencl.pipeline.backups import BACKUP_PREFIX
from gencl.pipeline.job import COSTS_PREFIX, LAUNCHER_VARIABLE, PENDING_PREFIX
from gencl.pipeline.store import NO_TELEMETRY
from gencl.progress import show_progress

JOB_LINE = re.compile(r"([\w-]+(?: \(simulated\))?: [\w.]+)(?:: (\d+) of (\d+) done)?$")


def run_workflow(
    directory: Path, lock: IO[str], cores: int | None, overrides: Mapping[str, Any]
) -> None:
    """Run Snakemake under the directory's `lock`. `overrides` are parameters for this run only."""
    command = [sys.executable, "-P", "-m", "gencl.pipeline.snakemake_command"]
    command += ["--cores", str(cores or "all")]
    tail, error_message = deque[str](maxlen=60), ""
    process = subprocess.Popen(
        command,
        cwd=directory,
        env=os.environ | {LAUNCHER_VARIABLE: json.dumps(overrides)},
        pass_fds=[lock.fileno()],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    with process, _kill_on_interrupt(process), show_progress({}) as progress:
        for line in process.stdout or ():
            if line.startswith(COSTS_PREFIX):
                progress.set_costs(json.loads(line.removeprefix(COSTS_PREFIX)))
                continue
            tail.append(line)
            if line.startswith("gencl: "):
                error_message = error_message or line.removeprefix("gencl: ").strip()
            elif line.startswith(BACKUP_PREFIX):
                print(f"In {directory}: {line}", end="")
            elif line.startswith(PENDING_PREFIX):
                print(line, end="", flush=True)
            elif job := JOB_LINE.match(line):
                progress.update(job[1], int(job[2] or 0), int(job[3] or 1))
    if process.returncode:
        raise InputError(
            error_message
            or f"The workflow failed; its logs are in {directory / 'logs'}.\n{''.join(tail)}"
        )


@contextmanager
def _kill_on_interrupt(process: subprocess.Popen[str]) -> Iterator[None]:
    """On Ctrl-C or SIGTERM, kill the workflow and wait for it. Its jobs exit with it."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except BaseException:
        process.kill()
        process.wait()
        raise


def run_dvc(directory: Path, *arguments: str) -> str:
    """Run a DVC command, and return its error message or an empty string."""
    command = [sys.executable, "-P", "-m", "gencl.pipeline.dvc_command", *arguments]
    result = subprocess.run(
        command, cwd=directory, env=os.environ | NO_TELEMETRY, capture_output=True, text=True
    )
    return (
        f"`dvc {' '.join(arguments)}` failed: {result.stderr.strip()}" if result.returncode else ""
    )
