"""Erases runs with everything that derives from them. Each step can be repeated."""

import re
import shutil
from collections.abc import Collection, Sequence

from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from gencl.config.params import Params
from gencl.errors import InputError
from gencl.pipeline.store import KEY_TAG, URI_VARIABLE, Store, get_configured_store
from gencl.pipeline.tracking.client import (
    fetch_all_pages,
    lock_stores,
    open_client,
    search_all_runs,
)
from gencl.pipeline.tracking.database import list_logged_models, purge_rows
from gencl.pipeline.tracking.naming import save_counters
from gencl.pipeline.tracking.ownership import OWNER_TAG, find_owner_id, read_record
from gencl.pipeline.tracking.rosters import ROSTER_TAG, get_roster_directory, invalidate_rosters
from gencl.training.results import RULE_TAG_PREFIX

ERASED = "erased"  # replaces the name, the driver and the key of a run that cannot be purged
ID_PATTERN = re.compile(r"(?:m-)?[0-9a-f]{32}")  # of a run or a logged model


def build_study_filter(study: str, owner_id: str | None = None) -> str:
    """Return the filter string for the runs that gencl logged for `study`."""
    condition = f"tags.study = '{study}' AND tags.`{ROSTER_TAG}` != ''"
    return f"{condition} AND tags.`{OWNER_TAG}` = '{owner_id}'" if owner_id else condition


def erase_study_runs(params: Params) -> list[str]:
    """Erase the study's runs from all reachable stores. Return what could not be erased."""
    study, remaining = params.study, []
    with lock_stores():
        configured = get_configured_store()
        configured_path = configured.get_record_path(study)
        for path in sorted(configured_path.parent.parent.glob(f"*/{configured_path.name}")):
            invalidate_rosters(path.with_name("rosters"))
            if path != configured_path and (record := read_record(path)):
                remaining.append(
                    f"the MLflow runs in {record.location}: set {URI_VARIABLE} to it and repeat "
                    "this command"
                )
        for store in [Store(), configured] if configured.is_external else [Store()]:
            if store.database and not store.database.exists():
                continue
            try:
                with open_client(store) as client:
                    erase = _erase_external_runs if store.is_external else _erase_local_runs
                    remaining += erase(client, store, study)
            except InputError as error:
                remaining.append(f"the MLflow runs in {error}")
    return remaining


def _erase_local_runs(client: MlflowClient, store: Store, study: str) -> list[str]:
    runs = search_all_runs(client, build_study_filter(study))
    experiments = map(client.get_experiment_by_name, (study, f"{study} (simulated)"))
    experiment_ids = {entity.experiment_id for entity in experiments if entity}
    for experiment_id in experiment_ids | {run.info.experiment_id for run in runs}:
        directory = get_roster_directory(store, study, experiment_id)
        if directory.exists():
            shutil.rmtree(directory)
    erase_runs(client, store, runs)
    return []


def _erase_external_runs(client: MlflowClient, store: Store, study: str) -> list[str]:
    record_path = store.get_record_path(study)
    owner_id = find_owner_id(record_path)
    all_runs = search_all_runs(client, build_study_filter(study))
    runs = [run for run in all_runs if owner_id and run.data.tags.get(OWNER_TAG) == owner_id]
    erase_runs(client, store, runs)
    remaining = []
    if runs and not store.database:
        remaining.append(
            f"the parameters and metrics of {len(runs)} deleted MLflow runs in {store}, until its "
            "administrator runs `mlflow gc`"
        )
    elif record_path.parent.exists():
        shutil.rmtree(record_path.parent)
    if other_count := len(all_runs) - len(runs):
        remaining.append(
            f"{other_count} MLflow runs in {store} that another directory logged for a study "
            f"named {study}"
        )
    return remaining


def erase_runs(client: MlflowClient, store: Store, runs: Sequence[Run]) -> None:
    """Erase `runs`, their artifacts, their logged models, and the versions registered from those.

    Only in an SQLite file can a client purge rows. In other stores the runs are anonymized and
    marked as deleted. The runs go last, since the rest is found through them.
    """
    save_counters(client, runs)
    run_ids = {run.info.run_id for run in runs}
    if store.database:
        model_locations = list_logged_models(store.database, run_ids)
    else:
        model_locations = _search_logged_models(client, runs)
    _delete_model_versions(client, {*run_ids, *model_locations})
    for uri in [*model_locations.values(), *(run.info.artifact_uri for run in runs)]:
        repository = get_artifact_repository(uri, client.tracking_uri)
        for artifact in repository.list_artifacts():  # a file store needs the directory itself
            repository.delete_artifacts(artifact.path)
    if store.database:
        purge_rows(store.database, [*run_ids, *model_locations])
        return
    for model_id in model_locations:
        client.delete_logged_model(model_id)
    for run in runs:
        _anonymize_and_delete_run(client, run)


def _search_logged_models(client: MlflowClient, runs: Sequence[Run]) -> dict[str, str]:
    """Return the artifact location of each model of `runs`, by its ID."""
    run_ids = {run.info.run_id for run in runs}
    return {
        model.model_id: model.artifact_location
        for experiment_id in {run.info.experiment_id for run in runs}
        for model in fetch_all_pages(client.search_logged_models, [experiment_id])
        if model.source_run_id in run_ids
    }


def _delete_model_versions(client: MlflowClient, source_ids: Collection[str]) -> None:
    """Delete the registered versions that come from the runs and models in `source_ids`."""
    for version in fetch_all_pages(client.search_model_versions):
        if any(
            i in source_ids for i in (version.run_id, *ID_PATTERN.findall(version.source or ""))
        ):
            client.delete_model_version(version.name, version.version)


def _anonymize_and_delete_run(client: MlflowClient, run: Run) -> None:
    run_id = run.info.run_id
    if run.info.lifecycle_stage != "active":
        if run.data.tags.get(KEY_TAG) == ERASED:
            return
        client.restore_run(run_id)  # MLflow refuses to change a deleted run
    client.update_run(run_id, name=ERASED)
    for key in run.data.tags:
        if key.startswith(RULE_TAG_PREFIX):
            client.delete_tag(run_id, key)
    for key in ("driver", KEY_TAG):
        client.set_tag(run_id, key, ERASED)
    client.delete_run(run_id)
