"""File locks, which the operating system releases when their holders exit or are killed."""

import fcntl
from pathlib import Path
from typing import IO

from gencl.errors import InputError
from gencl.pipeline.job import STATE_DIRECTORY


def acquire_lock(path: Path, blocking: bool = True) -> IO[str]:
    """Return an open file that holds the lock until it is closed, in child processes too."""
    path.parent.mkdir(parents=True, exist_ok=True)
    file = path.open("a")
    fcntl.flock(file, fcntl.LOCK_EX if blocking else fcntl.LOCK_EX | fcntl.LOCK_NB)
    return file


def lock_study_directory(directory: Path = Path()) -> IO[str]:
    lock_path = directory / STATE_DIRECTORY / "directory.lock"
    try:
        return acquire_lock(lock_path, blocking=False)
    except BlockingIOError:
        raise InputError(
            f"Cannot acquire {lock_path}: another process is running in {directory.absolute()}. "
            "Wait for it, or stop it."
        ) from None
