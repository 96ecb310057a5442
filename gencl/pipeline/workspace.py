"""Finds the study directory that a temporary DVC workspace belongs to."""

from pathlib import Path

EXPERIMENTS_DIRECTORY = (".dvc", "tmp", "exps")


def find_home_directory() -> Path:
    """Return the user's study directory, which is normally the current one.

    `dvc exp run --temp` and `--queue` run in a copy of the git repository below .dvc/tmp/exps. The
    copy lacks every ignored file, such as the pseudonym key and mlflow.db.
    """
    current = Path.cwd()
    for directory in current.parents:
        if directory.parts[-len(EXPERIMENTS_DIRECTORY) :] == EXPERIMENTS_DIRECTORY:
            dvc_root = directory.parents[len(EXPERIMENTS_DIRECTORY) - 1]
            git_root = next(p for p in (dvc_root, *dvc_root.parents) if (p / ".git").exists())
            parts = current.relative_to(directory).parts
            # The copy is at NAME for a queued experiment, and at standalone/NAME otherwise.
            return git_root.joinpath(*parts[2 if parts[0] == "standalone" else 1 :])
    return current


def is_temporary_workspace() -> bool:
    """Return whether the current directory is DVC's temporary copy of the study directory."""
    return find_home_directory() != Path.cwd()
