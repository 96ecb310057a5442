"""Opens an MLflow client for a store, and converts its errors to one-line messages."""

import logging
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir, contextmanager
from typing import Any
from unittest.mock import patch

from mlflow import MlflowClient
from mlflow.entities import Run, ViewType
from mlflow.exceptions import MlflowException
from sqlalchemy import Engine, event
from sqlalchemy.exc import SQLAlchemyError

from gencl.errors import InputError
from gencl.pipeline.job import STATE_DIRECTORY
from gencl.pipeline.locks import acquire_lock
from gencl.pipeline.store import (
    ARTIFACTS,
    URI_VARIABLE,
    Store,
    format_artifact_location,
    relocate_artifacts,
)
from gencl.pipeline.tracking.database import build_sqlite_uri, ensure_current_schema
from gencl.pipeline.workspace import find_home_directory

# With MLflow's defaults, a request to an unreachable server fails only after four minutes.
REQUEST_DEFAULTS = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1", "MLFLOW_HTTP_REQUEST_TIMEOUT": "20"}
ROOT_VARIABLE = "_MLFLOW_SERVER_ARTIFACT_ROOT"  # the parent of new experiments' artifacts
MAX_EXPERIMENTS_PER_SEARCH = 100
MAX_REASON_LENGTH = 600


@contextmanager
def lock_stores() -> Iterator[None]:
    """Change to the home directory, and exclude its other processes from its stores."""
    with chdir(find_home_directory()), acquire_lock(STATE_DIRECTORY / "mlflow.lock"):
        yield


@contextmanager
def open_client(store: Store) -> Iterator[MlflowClient]:
    """Yield a client. The study's own database is first created or migrated, if necessary."""
    os.environ.update(REQUEST_DEFAULTS | dict(os.environ))
    logging.getLogger("mlflow").setLevel(logging.WARNING)
    logging.getLogger("urllib3").setLevel(logging.ERROR)  # it warns of each retry
    try:
        with _close_connections_on_exit():
            if not store.is_external:
                ensure_current_schema()
                relocate_artifacts()
            uri = store.uri
            if store.database and "?" not in uri:
                uri = build_sqlite_uri(store.database)
            with patch.dict(os.environ, {ROOT_VARIABLE: format_artifact_location(ARTIFACTS)}):
                client = MlflowClient(uri)
            yield client
    except (MlflowException, SQLAlchemyError, OSError, ImportError) as error:
        source = f"{store} ({URI_VARIABLE})" if store.is_external else store
        reason = _format_reason(error, store)
        raise InputError(f"{source}: {reason}. Fix that, and the same command resumes.") from None


@contextmanager
def _close_connections_on_exit() -> Iterator[None]:
    """MLflow pools its connections until the process exits, even if their file is replaced."""
    engines = set()

    def add_engine(connection: Any) -> None:
        engines.add(connection.engine)

    event.listen(Engine, "engine_connect", add_engine)
    try:
        yield
    finally:
        event.remove(Engine, "engine_connect", add_engine)
        for engine in engines:
            engine.dispose()


def _format_reason(error: Exception, store: Store) -> str:
    text = " ".join(str(error).replace(store.uri, str(store)).split())
    if re.search(r"NewConnectionError|NameResolutionError|timed out", text):
        return "the MLflow server does not respond"
    if credentials := re.search(r"://(.*@)", store.uri):
        text = text.replace(credentials[1], "")
    return re.sub(r"(?<=://)[^/ ]*@", "", text)[:MAX_REASON_LENGTH].rstrip(".")


def fetch_all_pages(search: Callable[..., Any], *arguments: Any, **options: Any) -> list[Any]:
    """Return the results of one of the client's `search_` methods, from all pages."""
    page = search(*arguments, **options)
    results = list(page)
    while page.token:
        page = search(*arguments, **options, page_token=page.token)
        results += page
    return results


def search_runs(client: MlflowClient, experiment_ids: Sequence[str], condition: str) -> list[Run]:
    """Return the runs that match the filter string `condition`, including deleted ones."""
    return fetch_all_pages(client.search_runs, list(experiment_ids), condition, ViewType.ALL)


def search_all_runs(client: MlflowClient, condition: str) -> list[Run]:
    """Like `search_runs`, in every experiment."""
    ids = [e.experiment_id for e in fetch_all_pages(client.search_experiments, ViewType.ALL)]
    return [
        run
        for start in range(0, len(ids), MAX_EXPERIMENTS_PER_SEARCH)
        for run in search_runs(client, ids[start : start + MAX_EXPERIMENTS_PER_SEARCH], condition)
    ]
