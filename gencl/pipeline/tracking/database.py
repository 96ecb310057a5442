"""The operations on an SQLite store that MLflow's API lacks: atomic migration and purging."""

import json
import os
import shutil
import sqlite3
from collections.abc import Collection
from contextlib import closing, suppress
from pathlib import Path

import platformdirs
from alembic.script import ScriptDirectory
from mlflow.db import upgrade
from mlflow.store import db_migrations

from gencl.errors import InputError
from gencl.files import hash_path, write_atomically
from gencl.pipeline.store import DATABASE, SQLITE_PREFIX, open_transaction, run_query

IN_IDS = "IN (SELECT value FROM json_each(?1))"


def build_sqlite_uri(path: Path) -> str:
    """Return an absolute URI if `path` allows it, because MLflow caches its stores by URI."""
    is_literal = not {"?", "%"} & set(str(path.absolute()))
    return f"{SQLITE_PREFIX}{path.absolute() if is_literal else os.path.relpath(path)}"


def ensure_current_schema() -> None:
    """Create the study's database, or migrate it to the schema of the installed MLflow.

    MLflow's migrations are not transactional, so they run on a copy that then replaces the file.
    """
    scripts = ScriptDirectory(Path(db_migrations.__file__).parent)
    revisions = [script.revision for script in scripts.walk_revisions()]  # the latest first
    revision = next((row[0] for row in run_query("SELECT version_num FROM alembic_version")), None)
    if revision == revisions[0]:
        return
    if revision and revision not in revisions:
        raise InputError(f"{DATABASE} was written by a newer MLflow. Upgrade MLflow to open it.")
    with write_atomically(DATABASE) as draft:
        if revision or run_query("SELECT 1 FROM runs LIMIT 1"):
            with open_transaction(DATABASE) as source, closing(sqlite3.connect(draft)) as target:
                source.backup(target)
            _migrate_database(draft)
        else:
            _create_database(draft, revisions[0])


def _migrate_database(path: Path) -> None:
    assert upgrade.callback  # the function of `mlflow db upgrade`
    upgrade.callback(build_sqlite_uri(path))


def _create_database(path: Path, revision: str) -> None:
    """Write an empty database with the schema `revision` to `path`.

    That takes a second of migrations, so the result is cached. A cached file is named by its hash,
    which detects corruption.
    """
    cache_directory = platformdirs.user_cache_path("gencl") / f"mlflow-{revision}"
    with suppress(OSError):
        for template in cache_directory.glob("*.db"):
            if hash_path(template) == template.stem:
                shutil.copyfile(template, path)
                return
    path.unlink(missing_ok=True)  # a failed copy may have left a part
    _migrate_database(path)
    with suppress(OSError), write_atomically(cache_directory / f"{hash_path(path)}.db") as draft:
        shutil.copyfile(path, draft)


def list_logged_models(database: Path, run_ids: Collection[str]) -> dict[str, str]:
    """Return the artifact location of the runs' models by ID. The API omits deleted models."""
    sql = f"SELECT model_id, artifact_location FROM logged_models WHERE source_run_id {IN_IDS}"
    with open_transaction(database) as connection:
        return dict(connection.execute(sql, [json.dumps(list(run_ids))]))


def purge_rows(database: Path, entity_ids: Collection[str]) -> None:
    """Delete the rows of runs and logged models in one transaction, and release their bytes.

    The API only marks them as deleted. `mlflow gc` would also purge the user's deleted experiments,
    and leave the datasets.
    """
    ids = [json.dumps(list(entity_ids))]
    links = f"FROM inputs WHERE source_id {IN_IDS} OR destination_id {IN_IDS}"
    with open_transaction(database) as connection:
        connection.execute("PRAGMA secure_delete = ON")
        columns = connection.execute(
            "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c"
            " WHERE t.type = 'table' AND c.name IN ('run_uuid', 'model_id')"
        ).fetchall()
        for table, column in [*columns, ("logged_model_metrics", "run_id")]:
            connection.execute(f"DELETE FROM {table} WHERE {column} {IN_IDS}", ids)
        for statement in (
            f"DELETE FROM datasets WHERE dataset_uuid IN (SELECT source_id {links})"
            " AND dataset_uuid NOT IN"
            f" (SELECT source_id FROM inputs WHERE NOT destination_id {IN_IDS})",
            f"DELETE FROM input_tags WHERE input_uuid IN (SELECT input_uuid {links})",
            f"DELETE {links}",
        ):
            connection.execute(statement, ids)
        connection.commit()
        connection.execute("VACUUM")  # earlier updates left copies of rows in free pages
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
