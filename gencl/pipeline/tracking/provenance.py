"""The origin of a run: its code, its DVC experiment, and the duration of its jobs."""

import json
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from importlib.metadata import version
from typing import NamedTuple

from dulwich.errors import NotGitRepository
from dulwich.repo import Repo

from gencl.pipeline.job import Job, list_jobs


class TimeSpan(NamedTuple):
    start_s: float
    end_s: float


def build_source_tags() -> dict[str, str]:
    """Return gencl's version and, where they exist, the git commit and the DVC experiment."""
    tags = {
        "gencl.version": version("gencl"),
        # In an experiment, HEAD can be a temporary commit of DVC's.
        "mlflow.source.git.commit": os.environ.get("DVC_EXP_BASELINE_REV") or _find_head_commit(),
        "dvc.experiment": os.environ.get("DVC_EXP_NAME"),
    }
    return {key: value for key, value in tags.items() if value}


def _find_head_commit() -> str | None:
    with suppress(NotGitRepository, KeyError), Repo.discover() as repository:
        return repository.head().decode()
    return None


def read_job_spans(current_job: Job) -> dict[str, TimeSpan]:
    """Return the last execution of each of the study's jobs that ran in this directory, by name."""
    spans = {}
    for job in list_jobs(current_job.params):
        if job.timing_path.exists():
            times_s = json.loads(job.timing_path.read_text())
            end_s = time.time() if job.name == current_job.name else times_s[-1]
            spans[job.name] = TimeSpan(times_s[0], end_s)
    return spans


def merge_spans(spans: Iterable[TimeSpan]) -> TimeSpan:
    """Return the shortest span that covers `spans`, or the current instant if there is none."""
    times_s = [time_s for span in spans for time_s in span] or [time.time()]
    return TimeSpan(min(times_s), max(times_s))
