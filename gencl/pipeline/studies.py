"""The interface between the workflow's rules and gencl's jobs.

It imports no numerical library, so that a run with nothing to do is quick.
"""

import json
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from snakemake.exceptions import WorkflowError
from snakemake.io import ancient
from snakemake.utils import available_cpu_count

from gencl.code_hash import WORKFLOW_ROOT
from gencl.config.params import PARAMS_FILE, read_studies
from gencl.config.stage_config import flatten_config
from gencl.errors import InputError, escape_control_characters
from gencl.pipeline import manifests
from gencl.pipeline.backups import back_up_edits
from gencl.pipeline.costs import estimate_duration_s
from gencl.pipeline.job import (
    COSTS_PREFIX,
    LAUNCHER_VARIABLE,
    PENDING_PREFIX,
    STATE_DIRECTORY,
    Job,
    list_jobs,
)
from gencl.pipeline.locks import lock_study_directory
from gencl.pipeline.processes import run_in_subprocess
from gencl.pipeline.stages import SWEEP
from gencl.pipeline.store import is_tracked
from gencl.pipeline.summary import format_summary
from gencl.pipeline.upgrade import SLURM_PROFILE, upgrade_study_directory

WORKFLOW = WORKFLOW_ROOT / "workflow"
TRIGGER = str(STATE_DIRECTORY / "stale")
MAX_THREADS = 16
FINAL_STAGES = ("report", "track")
PYTHON_VARIABLE = "GENCL_PYTHON"  # the interpreter for a profile's commands
Wildcards = Any


def scale_by_attempt(minutes: int) -> Callable[[Wildcards, int], int]:
    """Return a function for a job's `runtime`, which doubles each time that it is resubmitted."""
    return lambda wildcards, attempt: minutes * 2 ** (attempt - 1)


def _truncate_at_braces(path: Path) -> str:
    """Return `path` or its nearest parent without braces, which Snakemake takes for wildcards.

    They cannot be escaped. The job's manifest still has the hash of the file itself.
    """
    return next(name for name in map(str, (path, *path.parents)) if not {"{", "}"} & set(name))


@contextmanager
def _exit_on_input_error() -> Iterator[None]:
    """Print an InputError as one line, where Snakemake would print a traceback."""
    try:
        yield
    except InputError as error:
        print(f"gencl: {escape_control_characters(error)}", file=sys.stderr)
        raise SystemExit(1) from None


class Studies:
    """The jobs of each study in params.yaml.

    Users' Snakefiles use `WORKFLOW`, `Studies(workflow)`, `jobs` and `receipts`. The `get_` methods
    return functions of a job's wildcards, for the rules' directives.
    """

    @_exit_on_input_error()
    def __init__(self, workflow: Any) -> None:
        if workflow.config:
            raise InputError(f"--config is not supported: set parameters in {PARAMS_FILE}.")
        self._workflow = workflow
        self._stale_names: dict[str, set[str]] = {}
        self._reported_studies: list[str] = []
        self._scheduled_jobs: list[Job] = []
        self._lock: object = None
        self.jobs: dict[str, list[Job]] = {}
        overrides = json.loads(os.environ.get(LAUNCHER_VARIABLE, "{}"))
        for study, params in read_studies().items():
            for path in filter(None, (*params.source.recordings, params.source.simulation)):
                if not Path(path).exists():
                    raise InputError(f"{PARAMS_FILE}: study {study}: {path} does not exist.")
            if overrides:
                params = params.override_values(overrides, LAUNCHER_VARIABLE)
            self.jobs[study] = list_jobs(params)
            for job in self.jobs[study]:
                if job.stage != SWEEP:
                    _ = job.key  # hashed before the code loads, so a later edit makes jobs stale

    def receipts(self, study: str) -> list[str]:
        """Return the manifests of the study's final jobs, which depend on all the others."""
        jobs = (job for job in self.jobs[study] if job.stage in FINAL_STAGES)
        return [str(job.manifest_path) for job in jobs]

    def list_agent_file_targets(self) -> list[str]:
        """Return the command line's targets that are files in a study's `agents` directory."""
        directories = {jobs[0].get_path("agents") for jobs in self.jobs.values()}
        # Snakemake sets `dag_settings.targets` only after it has read the rules.
        return [word for word in dict.fromkeys(sys.argv) if Path(word).parent in directories]

    def get_sources(self, stage: str) -> Callable[[Wildcards], list[str]]:
        """Return an input function for the user's files that `stage` reads."""
        return lambda wildcards: [
            ancient(_truncate_at_braces(path)) for path in self._find_job(stage, wildcards).inputs
        ]

    def get_trigger(self, stage: str) -> Callable[[Wildcards], list[str]]:
        """Return an input function that gives TRIGGER for a stale job, and otherwise nothing."""

        @_exit_on_input_error()
        def list_triggers(wildcards: Wildcards) -> list[str]:
            job = self._find_job(stage, wildcards)
            if job.name not in self._find_stale_names(wildcards.study):
                return []
            self._workflow.dag.forcefiles.update((TRIGGER, str(job.manifest_path)))
            return [TRIGGER] if self._workflow.executor_plugin else []  # omitted from graphs

        return list_triggers

    def get_inputs(self, stage: str, name: str) -> Callable[[Wildcards], list[str]]:
        """Return an input function for the partitions of output `name` that `stage` reads."""
        return lambda wildcards: [
            ancient(str(path)) for path in self._find_job(stage, wildcards).list_input_paths(name)
        ]

    def get_params(self, stage: str) -> Callable[[Wildcards], dict[str, Any]]:
        return lambda wildcards: flatten_config(self._find_job(stage, wildcards).config)

    def get_threads(self, stage: str) -> Callable[[Wildcards], int]:
        """Return a function for the number of cores that a job reserves."""
        return lambda wildcards: max(
            1, self._count_threads(stage, wildcards.study) // self._oversubscription
        )

    @_exit_on_input_error()
    def prepare_run(self) -> None:
        """Make the changes that precede the first job. Snakemake skips this in a dry run."""
        if not self._workflow.is_main_process:
            return
        upgrade_study_directory()
        os.environ[PYTHON_VARIABLE] = sys.executable
        self._warn_of_missing_status_command()
        outputs = {Path(path) for job in self._workflow.dag.needrun_jobs() for path in job.output}
        for jobs in self.jobs.values():
            scheduled = [job for job in jobs if job.manifest_path in outputs]
            self._scheduled_jobs += scheduled
            if self._workflow.touch:
                for job in scheduled:
                    if all(path.exists() for path in job.outputs):
                        manifests.write_manifest(job, manifests.start_manifest(job))
            else:
                manifests.remove_orphaned_files(jobs)
                for job in scheduled:
                    back_up_edits(job)
        self._notify_launcher(self._format_costs())

    def run_job(self, stage: str, wildcards: Wildcards, threads: int, log: Sequence[str]) -> None:
        job, study = self._find_job(stage, wildcards), wildcards.study
        limit = max(threads, self._count_threads(stage, study))
        run_in_subprocess(job, min(threads * self._oversubscription, limit), Path(log[0]))
        self._notify_launcher(f"{job.title}: 1 of 1 done")
        if stage == "observe":  # the drivers are now known
            self._notify_launcher(self._format_costs())
        if stage == "report":
            self._reported_studies.append(study)
        for successor in self.jobs[study]:  # the user may have edited its outputs during this job
            if successor.stage != SWEEP and set(job.outputs) & set(successor.inputs):
                back_up_edits(successor)

    def check_agent_file(self, target: str) -> None:
        if not Path(target).exists():
            raise WorkflowError(f"gencl: {target}: the study has no driver with this agent file.")

    def print_summaries(self) -> None:
        if LAUNCHER_VARIABLE not in os.environ:  # a launching command prints them itself
            for study in self._reported_studies:
                print(format_summary(Path(), study))

    def _warn_of_missing_status_command(self) -> None:
        settings = self._workflow.executor_settings
        if "sbatch" in (getattr(settings, "submit_cmd", None) or "") and not settings.status_cmd:
            print(
                "Warning: this run has no cluster-generic-status-cmd, so it will not notice a job "
                f"that Slurm kills. Compare your profile with {WORKFLOW_ROOT / SLURM_PROFILE}, "
                "and start again.",
                file=sys.stderr,
            )

    def _notify_launcher(self, line: str) -> None:
        if LAUNCHER_VARIABLE in os.environ:
            print(f"{line}\n", end="", flush=True)  # one write, since jobs share the stream

    def _format_costs(self) -> str:
        driver_counts = dict.fromkeys(self.jobs, 1)
        for study, jobs in self.jobs.items():
            with suppress(OSError, ValueError, LookupError, TypeError):
                findings = json.loads(jobs[0].get_path("findings").read_bytes())
                driver_counts[study] = len(findings["people"])
        costs = {
            job.title: estimate_duration_s(job, driver_counts[job.params.study])
            for job in self._scheduled_jobs
        }
        return COSTS_PREFIX + json.dumps(costs)

    def _find_job(self, stage: str, wildcards: Wildcards) -> Job:
        key = stage, wildcards.get("part", "")
        return next(job for job in self.jobs[wildcards.study] if (job.stage, job.partition) == key)

    def _find_stale_names(self, study: str) -> set[str]:
        """Return the names of the study's stale jobs. The first call prints the reasons."""
        workflow = self._workflow
        if not workflow.is_main_process or study in self._stale_names:
            return self._stale_names.get(study, set())
        self._stale_names[study] = set()
        is_executing = workflow.executor_plugin is not None and not workflow.dryrun
        if is_executing and not self._lock and LAUNCHER_VARIABLE not in os.environ:
            self._lock = lock_study_directory()
        names_by_reason: dict[str, list[str]] = {}
        for job, reason in manifests.find_stale_jobs(self.jobs[study], self._explain_forcing):
            self._stale_names[study].add(job.name)
            if reason and job.stage != SWEEP:
                names_by_reason.setdefault(reason, []).append(job.name)
        if workflow.executor_plugin is not None:
            for reason, names in names_by_reason.items():
                message = f"{PENDING_PREFIX}{study}, from {', '.join(names)} on: {reason}."
                print(escape_control_characters(message), file=sys.stderr)
        return self._stale_names[study]

    def _explain_forcing(self, job: Job) -> str:
        """Return why `job` must run although its manifest matches, or an empty string."""
        settings = self._workflow.dag_settings
        forced = {*settings.forcerun, *(settings.targets if settings.forcetargets else ())}
        names = {job.stage, *map(str, (*job.outputs, job.manifest_path))}
        if settings.forceall or names & set(map(os.path.normpath, forced)):
            return "it was forced"
        if job.stage == "track" and not is_tracked(job):
            return "MLflow's runs do not match the results on disk"
        return ""

    def _count_threads(self, stage: str, study: str) -> int:
        """Divide the cores among a stage's jobs, since jobs scale better than threads."""
        jobs = [job for job in self.jobs[study] if job.stage == stage]
        limit = MAX_THREADS if jobs[0].definition.is_threaded else 1
        return max(1, min(limit, (self._workflow.cores or 1) // len(jobs)))

    @property
    def _oversubscription(self) -> int:
        """Threads per reserved core: 2 for a run that has the whole machine, as they often wait."""
        workflow = self._workflow
        is_local = workflow.is_main_process and workflow.local_exec
        return 2 if is_local and (workflow.cores or 1) >= available_cpu_count() else 1
