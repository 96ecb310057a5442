"""`gencl ui`: serves MLflow's user interface on the loopback interface."""

import os
import sys
from pathlib import Path

from gencl.errors import InputError
from gencl.pipeline.store import NO_TELEMETRY, URI_VARIABLE, get_configured_store
from gencl.pipeline.tracking.client import lock_stores, open_client, search_all_runs

HOST = "127.0.0.1"


def serve_ui(directory: Path, port: int) -> None:
    """Replace this process by MLflow's server, unless the runs are on a server already."""
    if not directory.is_dir():
        raise InputError(f"{directory}: no such directory. Name a study directory.")
    os.chdir(directory)
    store = get_configured_store()
    if store.uri.startswith(("http://", "https://")):
        print(f"{URI_VARIABLE} names a server. Open {store} to see the runs.")
        return
    if store.database and not store.database.exists():
        raise InputError(
            f"{directory / store.database}: no such file. Name a study directory that has been run."
        )
    with lock_stores(), open_client(store) as client:
        parents = search_all_runs(client, "tags.on_disk = 'true'")
    latest = max(parents, key=lambda run: run.info.end_time or 0, default=None)
    # Any other address opens MLflow's pages for language models, which are empty.
    experiment_id = latest.info.experiment_id if latest else 0
    page = f"#/experiments/{experiment_id}/runs?workflowType=machine_learning"
    print(f"MLflow is starting at http://{HOST}:{port}/{page} and Ctrl-C stops it.", flush=True)
    options = ["--host", HOST, "--port", str(port), "--workers", "1"]
    os.execve(
        sys.executable,
        [sys.executable, "-P", "-m", "mlflow", "ui", *options],
        os.environ | NO_TELEMETRY | {"MLFLOW_BACKEND_STORE_URI": store.uri},
    )
