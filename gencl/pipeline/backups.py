"""Backups of results that the user edited, and of files that they added among the results."""

import itertools
import shutil
from pathlib import Path

from gencl.errors import escape_control_characters
from gencl.files import hash_path, write_atomically
from gencl.output_registry import OutputHashRegistry
from gencl.pipeline.job import STATE_DIRECTORY, Job
from gencl.pipeline.manifests import read_manifest

OUTPUT_REGISTRY_PATH = STATE_DIRECTORY / "written"
BACKUP_PREFIX = "Kept "


def back_up_edits(job: Job) -> None:
    """Copy the user's files among the job's outputs to reports/STUDY/kept/.

    Call it before the job starts, since Snakemake then deletes the outputs.
    """
    results = Path("reports", job.params.study)
    registry = OutputHashRegistry(OUTPUT_REGISTRY_PATH)
    recorded_hashes = read_manifest(job.manifest_path)["outputs"]
    for output in (path for path in job.outputs if path.is_relative_to(results)):
        is_unchanged = recorded_hashes.get(output.as_posix()) == hash_path(output)
        for file in (path for path in (output, *output.rglob("*")) if path.is_file()):
            is_generated = file in registry or (is_unchanged and not file.name.startswith("."))
            if not is_generated and file.name != ".snakemake_timestamp":
                _back_up_file(file, results / "kept" / file.relative_to(results))


def _back_up_file(file: Path, target: Path) -> None:
    """Copy `file` to `target` or the next free numbered name, unless such a copy exists."""
    numbered = (target.with_stem(f"{target.stem}.{number}") for number in itertools.count(2))
    for backup in itertools.chain([target], numbered):
        if not backup.exists():
            with write_atomically(backup) as draft:
                shutil.copyfile(file, draft)
            message = f"{BACKUP_PREFIX}{file} as {backup}: it differs from what gencl wrote."
            print(escape_control_characters(message), flush=True)
        if hash_path(backup) == hash_path(file):
            return
