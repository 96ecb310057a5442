"""The files and the git repository that make a directory a study directory.

Each step checks its own result, and all run on every `gencl learn`, so a run that was interrupted
at any point is completed by the next.
"""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gencl.code_hash import WORKFLOW_ROOT
from gencl.config.params import PARAMS_FILE
from gencl.config.params_file import edit_params
from gencl.files import hash_path, write_atomically, write_text
from gencl.pipeline.launch import run_dvc
from gencl.pipeline.upgrade import DVC_IGNORED, GIT_IGNORED

PROFILES = ("profiles/default/config.yaml", "profiles/slurm/config.yaml")
AUTHOR = b"gencl <gencl@localhost>"
DVC_CONFIG = "[core]\n    analytics = false\n    check_update = false\n"
DATA_POINTER = "data.dvc"
PLOT_TEMPLATE, PLOT_TEMPLATE_COPY = "workflow/fitness_plot.json", ".dvc/plots/fitness.json"


def build_layout_files() -> dict[str, str]:
    """Return the text of each file that all study directories have, by its path."""
    # A study directory has no code for DVC to depend on.
    stages = re.sub(r" +- (workflow|gencl)\n", "", (WORKFLOW_ROOT / "dvc.yaml").read_text())
    # Its metrics go to git. The checkout's do not, or a run on another processor would change them.
    stages = stages.replace(".json: {persist: true}", ".json: {persist: true, cache: false}")
    return {
        "Snakefile": (WORKFLOW_ROOT / "Snakefile").read_text(),
        "dvc.yaml": stages.replace(PLOT_TEMPLATE, PLOT_TEMPLATE_COPY),
        PLOT_TEMPLATE_COPY: (WORKFLOW_ROOT / PLOT_TEMPLATE).read_text(),
        **{name: (WORKFLOW_ROOT / name).read_text() for name in PROFILES},
        ".dvc/config": DVC_CONFIG,
        ".dvc/.gitignore": "/config.local\n/tmp\n/cache\n",
        ".gitignore": GIT_IGNORED,
        ".dvcignore": DVC_IGNORED,
    }


def write_missing_files(directory: Path) -> None:
    """Write the layout files. Call it before params.yaml is written, which marks a study."""
    files = build_layout_files()
    if not (directory / PARAMS_FILE).exists():  # an existing study may keep its data in git
        files[DATA_POINTER] = "outs:\n- path: data\n  hash: md5\n"
    for name, text in files.items():
        if not (directory / name).exists():
            write_text(directory / name, text)
    (directory / "reports").mkdir(exist_ok=True)


def has_foreign_files(directory: Path) -> bool:
    """Return whether `directory` has files that an interrupted layout does not explain."""
    names = {path.name for path in directory.iterdir() if not path.name.startswith(".")}
    if hash_path(directory / "Snakefile") == hash_path(WORKFLOW_ROOT / "Snakefile"):
        names -= {"Snakefile", "dvc.yaml", DATA_POINTER, "profiles", "reports"}
    return bool(names)


def ensure_git_history(directory: Path) -> None:
    """Create a repository with one commit, which DVC's experiments and diffs start from.

    The recordings stay out of it. A repository of the user's, here or above, is left alone.
    """
    directory = directory.resolve()
    if any((parent / ".git").exists() for parent in (directory, *directory.parents)):
        return
    from dulwich import porcelain  # slow to import
    from dulwich.repo import Repo

    names = [*build_layout_files(), DATA_POINTER, str(PARAMS_FILE)]
    # It is built in a temporary directory and renamed, so that .git is complete or absent.
    with write_atomically(directory / ".git") as draft, Repo.init(str(draft.parent)) as repository:
        for name in filter(lambda name: (directory / name).exists(), names):
            (draft.parent / name).parent.mkdir(parents=True, exist_ok=True)
            (draft.parent / name).write_bytes((directory / name).read_bytes())
            porcelain.add(repository, [str(draft.parent / name)])
        porcelain.commit(
            repository, "Create the study", author=AUTHOR, committer=AUTHOR, sign=False
        )


def record_in_dvc(directory: Path, study: str, overrides: Mapping[str, Any]) -> str:
    """Record the recordings and results as `dvc repro` would. Return an error message, or ""."""
    if not (directory / DATA_POINTER).exists():
        return ""
    stage = f"study@{study}"
    error = run_dvc(directory, "commit", "--force", DATA_POINTER, stage)
    if overrides and not error:
        section = ("stages", stage, "params", str(PARAMS_FILE))
        changes = {(*section, *key.split(".")): value for key, value in overrides.items()}
        edit_params(changes, directory / "dvc.lock")
    return error
