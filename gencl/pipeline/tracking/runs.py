"""Logs a tree of runs. A run whose content is already in the store is not logged again."""

import json
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, Run

from gencl.files import hash_json, write_files
from gencl.pipeline.job import Job
from gencl.pipeline.store import KEY_TAG, ON_DISK_TAG, Store, get_configured_store
from gencl.pipeline.tracking import naming
from gencl.pipeline.tracking.client import lock_stores, open_client, search_runs
from gencl.pipeline.tracking.erasure import ERASED, build_study_filter, erase_runs
from gencl.pipeline.tracking.models import log_agent_model
from gencl.pipeline.tracking.ownership import OWNER_TAG, write_record
from gencl.pipeline.tracking.provenance import (
    TimeSpan,
    build_source_tags,
    merge_spans,
    read_job_spans,
)
from gencl.pipeline.tracking.rosters import (
    ROSTER_TAG,
    find_outdated_rosters,
    get_roster_directory,
    write_roster,
)
from gencl.pipeline.workspace import is_temporary_workspace
from gencl.training.results import AGENT_ARTIFACT, RunRecord, RunTree

PARENT_ID_TAG = "mlflow.parentRunId"
# Without this, the UI opens the experiment on its pages for language models.
EXPERIMENT_TAGS = {"mlflow.experimentKind": "custom_model_development"}
MAX_NAME_LENGTH = 250
MAX_DRIVER_LENGTH = 200
MAX_TAG_LENGTH = 5000


def log_runs(job: Job, tree: RunTree) -> str:
    """Log `tree` to the configured store, and return its runs' keys, the parent's first."""
    study, is_simulated = job.params.study, job.params.is_simulated
    is_temporary = is_temporary_workspace()  # before `lock_stores` changes the directory
    spans = read_job_spans(job)
    # Results are deterministic, so records with the same content are the same run.
    child_hashes = [hash_json(asdict(record)) for record in tree.children]
    parent_key = hash_json([is_simulated, tree.data_summary, asdict(tree.parent), child_hashes])
    child_keys = [hash_json([parent_key, child_hash]) for child_hash in child_hashes]
    store = get_configured_store()
    with lock_stores(), open_client(store) as client:
        name = f"{study} (simulated)" if is_simulated else study
        experiment_id = _ensure_experiment(client, store, name)
        tags = build_source_tags() | {"study": study, "simulated": str(is_simulated).lower()}
        if store.is_external:
            tags[OWNER_TAG] = write_record(store, study)
        roster = write_roster(get_roster_directory(store, study, experiment_id), tree.drivers)
        tags |= {ROSTER_TAG: roster.name, naming.DATA_TAG: tree.data_summary["hash"]}
        logger = TreeLogger(client, experiment_id, tree, tags, spans)

        # An experiment that excludes a driver does not remove them from the study.
        outdated_rosters = [] if is_temporary else find_outdated_rosters(roster)
        logger.erase_obsolete_runs(store, outdated_rosters)
        parent = logger.log_tree(parent_key, child_keys)
        if not is_temporary:
            logger.mark_on_disk(parent)
            if store.is_external and job.stage == "track":
                write_record(store, study, parent_key)
    return "\n".join([parent_key, *child_keys])


def _ensure_experiment(client: MlflowClient, store: Store, name: str) -> str:
    experiment = client.get_experiment_by_name(name)
    if experiment is None:
        location = None
        if store.is_external and store.database:  # the default would be in this study's mlruns/
            location = (store.database.absolute().parent / "mlartifacts" / name).as_uri()
        return client.create_experiment(name, location, EXPERIMENT_TAGS)
    if experiment.lifecycle_stage != "active":
        client.restore_experiment(experiment.experiment_id)
    return experiment.experiment_id


class TreeLogger:
    """Logs `tree` to one experiment. Every run gets `tags`."""

    def __init__(
        self,
        client: MlflowClient,
        experiment_id: str,
        tree: RunTree,
        tags: Mapping[str, str],
        job_spans: Mapping[str, TimeSpan],
    ) -> None:
        self._client = client
        self._experiment_id = experiment_id
        self._tree = tree
        self._tags = tags
        self._job_spans = job_spans

    def erase_obsolete_runs(self, store: Store, outdated_rosters: Sequence[Path]) -> None:
        """Erase the runs of `outdated_rosters`, and those that a crash left unfinished."""
        conditions = [f"tags.`{ROSTER_TAG}` = '{path.name}'" for path in outdated_rosters]
        conditions.append("attributes.status != 'FINISHED'")
        runs = {run.info.run_id: run for c in conditions for run in self._search_runs(c)}
        if runs or outdated_rosters:
            erase_runs(self._client, store, list(runs.values()))
        for path in outdated_rosters:
            path.unlink()

    def log_tree(self, parent_key: str, child_keys: Sequence[str]) -> Run:
        """Log or restore each run that the store lacks, and return the parent."""
        parents = self._search_parents()
        parent = next((run for run in parents if run.data.tags[KEY_TAG] == parent_key), None)
        parent = parent or self._log_parent(parent_key, parents)
        existing = [parent, *self._search_runs(f"tags.`{PARENT_ID_TAG}` = '{parent.info.run_id}'")]
        for run in existing:
            if run.info.lifecycle_stage != "active":
                self._client.restore_run(run.info.run_id)
        existing_keys = {run.data.tags[KEY_TAG] for run in existing}
        tags = {
            PARENT_ID_TAG: parent.info.run_id,
            naming.PARENT_LABEL_TAG: naming.get_label(parent),
        }
        for key, record in zip(child_keys, self._tree.children, strict=True):
            if key not in existing_keys:
                name = f"{record.driver[:MAX_DRIVER_LENGTH]}: {record.stage}"
                if record.sweep_label or any(run is not parent for run in parents):
                    name += f" ({record.sweep_label or parent.info.run_name})"
                spans = (
                    span
                    for job, span in self._job_spans.items()
                    if f"{job}.".startswith(f"{record.job}.")
                )
                self._log_run(record, name, tags | {KEY_TAG: key}, merge_spans(spans))
        return parent

    def mark_on_disk(self, parent: Run) -> None:
        for run in self._search_parents():
            is_active = run.info.lifecycle_stage == "active"  # a deleted run cannot be changed
            if is_active and run.data.tags.get(ON_DISK_TAG) == "true":
                self._client.set_tag(run.info.run_id, ON_DISK_TAG, "false")
        self._client.set_tag(parent.info.run_id, ON_DISK_TAG, "true")

    def _search_runs(self, condition: str) -> list[Run]:
        """Return this directory's runs that match `condition`, the latest first."""
        study_filter = build_study_filter(self._tags["study"], self._tags.get(OWNER_TAG))
        condition = f"{study_filter} AND tags.`{KEY_TAG}` != '{ERASED}' AND {condition}"
        runs = search_runs(self._client, [self._experiment_id], condition)
        return sorted(runs, key=lambda run: run.info.end_time or 0, reverse=True)

    def _search_parents(self) -> list[Run]:
        return self._search_runs(f"tags.stage = '{self._tree.parent.stage}'")

    def _log_parent(self, key: str, earlier_parents: Sequence[Run]) -> Run:
        kind = "sweep" if self._tree.parent.job else "run"
        name = label = naming.reserve_label(
            self._client, self._experiment_id, kind, earlier_parents
        )
        if earlier_parents and kind == "run":
            previous = max(earlier_parents, key=lambda r: r.data.tags.get(ON_DISK_TAG) == "true")
            name += f": {naming.describe_changes(previous, self._tree)}"
        previous_end_s = earlier_parents[0].info.end_time / 1000 if earlier_parents else 0
        span = merge_spans(s for s in self._job_spans.values() if s.start_s > previous_end_s)
        tags = {KEY_TAG: key, naming.PARENT_LABEL_TAG: label, ON_DISK_TAG: "false"}
        return self._log_run(self._tree.parent, name, tags, span)

    def _log_run(
        self, record: RunRecord, name: str, tags: Mapping[str, str], span: TimeSpan
    ) -> Run:
        client, summary = self._client, self._tree.data_summary
        start_ms, end_ms = (int(1000 * time_s) for time_s in span)
        tags = {**self._tags, **tags, **record.tags, "driver": record.driver, "stage": record.stage}
        tags = {key: value[:MAX_TAG_LENGTH] for key, value in tags.items()}
        run = client.create_run(self._experiment_id, start_ms, tags, name[:MAX_NAME_LENGTH])
        run_id = run.info.run_id
        metrics = [
            Metric(key, value, end_ms, step)
            for key, series in record.metrics.items()
            for step, value in series
        ]
        client.log_batch(run_id, metrics, [Param(k, str(v)) for k, v in record.params.items()])
        dataset = Dataset(
            "episodes", summary["hash"], "code", '{"tags": {}}', None, json.dumps(summary)
        )
        context = InputTag("mlflow.data.context", "training")
        client.log_inputs(run_id, [DatasetInput(dataset, [context])])
        if record.artifacts:
            with tempfile.TemporaryDirectory() as directory:
                write_files(Path(directory), record.artifacts)
                client.log_artifacts(run_id, directory)
        if agent_yaml := record.artifacts.get(AGENT_ARTIFACT):
            log_agent_model(client, run.info, agent_yaml)
        client.set_terminated(run_id, end_time=end_ms)
        return run
