"""The location and state of the MLflow stores, without importing MLflow, which is slow."""

import json
import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gencl.errors import InputError
from gencl.files import hash_json
from gencl.pipeline.job import Job
from gencl.pipeline.workspace import is_temporary_workspace

DATABASE, ARTIFACTS = Path("mlflow.db"), Path("mlruns")
URI_VARIABLE, SQLITE_PREFIX = "MLFLOW_TRACKING_URI", "sqlite:///"
KEY_TAG, ON_DISK_TAG = "gencl.key", "on_disk"
LOCK_TIMEOUT_S = 60
NO_TELEMETRY = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "DO_NOT_TRACK": "true",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    "DVC_NO_ANALYTICS": "true",
}
# The columns with absolute paths of artifacts. `experiments` is last, since it detects a move.
PATH_COLUMNS = (
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
    ("experiments", "artifact_location"),
)


@dataclass(frozen=True, repr=False)
class Store:
    """An MLflow tracking store. The default is the study directory's own database."""

    uri: str = f"{SQLITE_PREFIX}{DATABASE}"  # may contain credentials

    def __str__(self) -> str:
        """Return the URI without credentials, for messages and files."""
        if self.database:
            return str(self.database)
        return re.sub(r"(?<=://)(?!/).*@", "", self.uri).partition("?")[0].rstrip("/")

    @property
    def database(self) -> Path | None:
        """The file of an SQLite store."""
        if not self.uri.startswith(SQLITE_PREFIX):
            return None
        return Path(self.uri.removeprefix(SQLITE_PREFIX).partition("?")[0])

    @property
    def is_external(self) -> bool:
        return self.database is None or self.database.resolve() != DATABASE.resolve()

    def get_record_path(self, study: str) -> Path:
        """Return the path of the file that records the use of this external store by `study`."""
        return ARTIFACTS / "external" / study / hash_json(str(self))[:16] / "record.json"


def get_configured_store() -> Store:
    uri = os.environ.get(URI_VARIABLE)
    return Store(uri) if uri else Store()


@contextmanager
def open_transaction(database: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(database, timeout=LOCK_TIMEOUT_S)) as connection, connection:
            yield connection
    except sqlite3.DatabaseError as error:
        raise InputError(f"{database}: {error}. Fix that, and the same command resumes.") from None


def run_query(sql: str, *values: object) -> list[Any]:
    """Run `sql` on the study's database. Return no rows if the file or the table is missing."""
    if not DATABASE.exists():
        return []
    with open_transaction(DATABASE) as connection:
        try:
            return connection.execute(sql, values).fetchall()
        except sqlite3.OperationalError as error:
            if str(error).startswith("no such"):
                return []
            raise


def is_tracked(job: Job) -> bool:
    """Return whether the configured store has the job's runs, marked as those on disk.

    Planning uses no network, so an external store is judged by the record of the last upload.
    """
    if not job.outputs[-1].exists() or is_temporary_workspace():
        return False
    parent_key, *child_keys = job.outputs[-1].read_text().split() or [""]
    store = get_configured_store()
    if store.is_external:
        path = store.get_record_path(job.params.study)
        record = json.loads(path.read_bytes()) if path.exists() else {}
        return record.get("on_disk_key") == parent_key and record["directory"] == str(Path.cwd())
    rows = run_query(
        "SELECT k.value, d.value FROM runs JOIN tags k USING (run_uuid) LEFT JOIN tags d"
        " ON d.run_uuid = k.run_uuid AND d.key = ? WHERE k.key = ? AND lifecycle_stage = 'active'",
        ON_DISK_TAG,
        KEY_TAG,
    )
    is_complete = (parent_key, "true") in rows and set(child_keys) <= {key for key, _ in rows}
    return is_complete and not _find_moved_locations()


def format_artifact_location(directory: Path) -> str:
    """Return the absolute path, or its URI if MLflow would decode it or misquote it in SQL."""
    path = directory.resolve()
    return path.as_uri() if set(str(path)) & set("%?#:'\"\\") else str(path)


def _find_moved_locations() -> dict[str, str]:
    """Return the current artifact directory of each moved experiment, by its stored location."""
    locations = {}
    # A copy without mlruns/ must not write to, or erase from, the original's.
    sql = "SELECT DISTINCT experiment_id FROM runs JOIN tags USING (run_uuid) WHERE key = ?"
    logged_ids = {experiment_id for (experiment_id,) in run_query(sql, KEY_TAG)}
    for experiment_id, old in run_query("SELECT experiment_id, artifact_location FROM experiments"):
        directory = ARTIFACTS / str(experiment_id)
        is_default = str(old).startswith(("/", "file:")) and old.endswith(f"/{directory}")
        has_moved = is_default and old != format_artifact_location(directory)
        if has_moved and (directory.is_dir() or experiment_id in logged_ids):
            locations[old] = format_artifact_location(directory)
    return locations


def relocate_artifacts() -> None:
    """Update MLflow's absolute paths, which are wrong after the directory is copied or moved."""
    for old, new in _find_moved_locations().items():
        for table, column in PATH_COLUMNS:
            run_query(
                f"UPDATE {table} SET {column} = ? || substr({column}, ?)"
                f" WHERE instr({column} || '/', ?) = 1",
                new,
                len(old) + 1,
                f"{old}/",
            )


def hash_roster_entry(name: str, real_name: str | None = None) -> str:
    """Return the roster entry of a driver. In format 1, it also covered `real_name`."""
    return hash_json([name, real_name or name])
