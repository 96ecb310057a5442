"""Job manifests, which decide what is stale.

File times cannot tell whether a result is current, so each job ends by writing the hashes of its
configuration, code, inputs and outputs.
"""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from gencl.files import hash_path, remove_drafts, write_text
from gencl.pipeline.job import Job

Manifest = dict[str, Any]


def _hash_paths(paths: Iterable[Path]) -> dict[str, str | None]:
    return {path.as_posix(): hash_path(path) for path in paths}


def start_manifest(job: Job) -> Manifest:
    """Hash the inputs before the job runs, so that an edit during the run makes it stale."""
    return job.key | {"inputs": _hash_paths(job.inputs)}


def write_manifest(job: Job, manifest: Manifest) -> None:
    content = manifest | {"outputs": _hash_paths(job.outputs)}
    write_text(job.manifest_path, json.dumps(content, indent=1))


def read_manifest(path: Path) -> Manifest:
    """Return the manifest at `path`, or an empty one if the file is missing or corrupt."""
    empty: Manifest = {"inputs": {}, "outputs": {}}
    try:
        return empty | json.loads(path.read_bytes())
    except (OSError, ValueError, TypeError):
        return empty


def find_stale_jobs(
    jobs: Sequence[Job], explain_forcing: Callable[[Job], str]
) -> list[tuple[Job, str]]:
    """Return the jobs whose manifests do not match, and all their successors, each with a reason.

    The reason is empty for a job that is stale only because a predecessor is.
    """
    hash_once = cache(hash_path)

    def find_change(recorded: Mapping[str, str], paths: Sequence[Path]) -> str | None:
        current = {path.as_posix(): hash_once(path) for path in paths}
        for path in {**current, **recorded}:
            if path not in current or path not in recorded or current[path] != recorded[path]:
                return path
        return None

    def explain_staleness(job: Job) -> str:
        manifest = read_manifest(job.manifest_path)
        if not manifest["outputs"]:
            return "it has not run yet"
        if job.key["settings"] != manifest.get("settings"):
            return "its settings changed"
        if job.key["code"] != manifest.get("code"):
            return "gencl's code changed"
        if path := find_change(manifest["inputs"], job.inputs):
            return f"{path} changed"
        if path := find_change(manifest["outputs"], job.outputs):
            return f"{path} was modified or deleted"
        return explain_forcing(job)

    stale_jobs: list[tuple[Job, str]] = []
    stale_paths: set[Path] = set()
    for job in jobs:
        has_stale_input = not stale_paths.isdisjoint(job.inputs)
        reason = "" if has_stale_input else explain_staleness(job)
        if has_stale_input or reason:
            stale_jobs.append((job, reason))
            stale_paths.update(job.outputs)
    return stale_jobs


def remove_orphaned_files(jobs: Sequence[Job]) -> None:
    """Delete killed jobs' temporary files, and the outputs of contexts and shards that are gone.

    They may hold data of a driver who has since been removed.
    """
    manifest_directory = jobs[0].manifest_path.parent
    work_directory = manifest_directory.parent
    remove_drafts(work_directory, recursive=True)
    remove_drafts(Path("reports", jobs[0].params.study))
    current = {path for job in jobs for path in (job.manifest_path, *job.outputs)}
    for manifest_path in set(manifest_directory.glob("*")) - current:
        for path in {*map(Path, read_manifest(manifest_path)["outputs"]), manifest_path} - current:
            if path.resolve().is_relative_to(work_directory.resolve()) and path.is_file():
                path.unlink()
