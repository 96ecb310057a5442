"""Runs each job in a separate process.

Loading the libraries and kernels takes longer than most jobs do, so a fork server loads them once.
"""

import logging
import multiprocessing
import os
import resource
import signal
import sqlite3
import sys
import tempfile
import threading
import time
from importlib.machinery import ModuleSpec
from multiprocessing import forkserver
from multiprocessing.connection import wait
from pathlib import Path

from gencl.errors import InputError
from gencl.pipeline.job import Job

LOG = logging.getLogger("gencl")
MAX_TEMPORARY_PATH_BYTES = 70  # the server's socket is below it, and socket paths end at 107 bytes
# Starting a process reaps the ones that have exited, and only one thread can read their status.
_reaping_lock = threading.Lock()


def start_fork_server() -> None:
    """Start the server unless it is running, and return without waiting for its imports."""
    if len(tempfile.gettempdirb()) > MAX_TEMPORARY_PATH_BYTES:
        tempfile.tempdir = "/tmp"
    # Each child would run the `snakemake` script again. It skips a main module of this name.
    sys.modules["__main__"].__spec__ = ModuleSpec("__main__", loader=None)
    forkserver.set_forkserver_preload(["gencl.pipeline.preload"])
    forkserver.ensure_running()


def run_in_subprocess(job: Job, thread_count: int, log_path: Path) -> None:
    start_fork_server()
    server = multiprocessing.get_context("forkserver")
    process = server.Process(target=_run_with_logging, args=(job, thread_count, log_path))
    with _reaping_lock:
        process.start()
    wait([process.sentinel])
    with _reaping_lock:
        process.join()
    if process.exitcode:
        raise ChildProcessError(
            f"{job.name} exited with status {process.exitcode}; see {log_path}."
        )


def _run_with_logging(job: Job, thread_count: int, log_path: Path) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # finished work is saved, so exit at once
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    handlers = logging.StreamHandler(sys.stdout), logging.FileHandler(log_path, "w", "utf-8")
    logging.basicConfig(format="%(message)s", handlers=handlers, force=True)
    logging.captureWarnings(True)
    LOG.setLevel(logging.INFO)
    from gencl.pipeline.execution import execute_job  # preloaded, but not in Snakemake's process

    try:
        execute_job(job, thread_count)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        peak_mb = peak // (2**20 if sys.platform == "darwin" else 2**10)
        LOG.info(f"The job took {time.process_time():.2f} s of processor time and {peak_mb} MB.")
        return
    except InputError as error:
        LOG.error(f"gencl: {error}")
    except (OSError, sqlite3.OperationalError) as error:
        LOG.error(f"gencl: {error}. Fix that, and the same command resumes.")
    except Exception:
        LOG.exception(f"{job.name} failed.")
    sys.exit(1)


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
