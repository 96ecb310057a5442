"""Erases the objects of DVC's cache that hold a forgotten person, and no others.

`dvc gc` cannot do that: it deletes every earlier version of everything. Versions that were never
committed to git have no reference either, so the cache is searched by content.
"""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from dulwich.errors import NotGitRepository
from dulwich.object_store import tree_lookup_path
from dulwich.objectspec import parse_commit
from dulwich.repo import Repo as GitRepo
from ruamel.yaml import YAML

from gencl.config.params import Params
from gencl.config.stage_config import build_observation_config
from gencl.files import hash_json, hash_path, write_atomically
from gencl.pipeline.forgetting.recordings import find_forgotten_rows, list_file_sets, list_files
from gencl.pipeline.forgetting.subjects import Subject, read_agent_driver
from gencl.pipeline.manifests import read_manifest
from gencl.pipeline.store import NO_TELEMETRY
from gencl.pipeline.study_layout import ensure_git_history

LOCK_FILE = Path("dvc.lock")
Listing = Mapping[str, Path]  # a directory's version: the cache object of each relative path


class ObjectCache:
    """DVC's content-addressed objects. One whose name ends in .dir lists a directory."""

    def __init__(self, root: Path) -> None:
        self.objects = {path.parent.name + path.name: path for path in root.glob("files/md5/*/*")}
        self.listings: dict[Path, Listing] = {
            path: {
                entry["relpath"]: self.objects[entry["md5"]]
                for entry in json.loads(path.read_bytes())
                if entry.get("md5") in self.objects
            }
            for path in self.objects.values()
            if path.suffix == ".dir"
        }
        self.hash_object = cache(self._hash_object)

    def _hash_object(self, path: Path) -> str | None:
        """Return the hash that a job manifest has for the same file or flat directory."""
        if path not in self.listings:
            return hash_path(path)
        files = sorted(self.listings[path].items())
        return hash_json([(name, self.hash_object(file)) for name, file in files])

    def list_with_children(self, path: Path) -> set[Path]:
        return {path, *self.listings.get(path, {}).values()}


def erase_from_dvc(
    params: Params, subjects: Sequence[Subject], erased_hashes: Collection[str], is_prior: bool
) -> list[str]:
    """Erase the study's versions that hold `subjects`. Return the locations it cannot reach.

    `erased_hashes` are those of files that were entirely theirs. With `is_prior`, every version
    of the results derives from their agent.
    """
    if Path(".dvc").exists():
        ensure_git_history(Path())  # DVC opens no repository without it
    os.environ.update(NO_TELEMETRY)
    from dvc.exceptions import NotDvcRepoError
    from dvc.repo import Repo

    try:
        with Repo() as repo:
            cache_root, site_cache = Path(repo.cache.local_cache_dir), Path(repo.site_cache_dir)
            is_shared = not cache_root.resolve().is_relative_to(Path(repo.root_dir).resolve())
    except NotDvcRepoError:
        return []
    _remove_lock_entry(params.study)
    if site_cache.exists():
        shutil.rmtree(site_cache)  # an index of file names, which DVC rebuilds
    if is_shared:
        return [f"DVC's cache {cache_root}, which other projects may share"]
    objects = ObjectCache(cache_root)
    erased = _find_recording_objects(objects, params, subjects)
    if erased_hashes:
        erased |= {p for p in objects.objects.values() if objects.hash_object(p) in erased_hashes}
    erased |= _find_result_objects(objects, params.study, None if is_prior else subjects)
    _remove_experiments(params.study, {name for name, p in objects.objects.items() if p in erased})
    # The plan is saved, since the objects that it was derived from are among those deleted.
    plan = cache_root / "gencl_erasure.json"
    pending = json.loads(plan.read_text()) if plan.exists() else []
    pending += [path.relative_to(cache_root).as_posix() for path in erased]
    with write_atomically(plan) as draft:
        draft.write_text(json.dumps(pending))
    for name in pending:
        (cache_root / name).unlink(missing_ok=True)
    plan.unlink()
    return []


def _find_recording_objects(
    objects: ObjectCache, params: Params, subjects: Sequence[Subject]
) -> set[Path]:
    """Return the recordings with rows of `subjects`, their agents, and listings that name them."""
    reading = build_observation_config(params).reading
    current_names = {file.name for files in list_file_sets(params) for file in files}
    agent_names = {s.identity[0] for s in subjects if len(s.identity) == 1}
    path_names = {Path(s.identity[-1]).name for s in subjects}
    erased: set[Path] = set()
    for listing_path, listing in objects.listings.items():
        if _is_work_directory(listing):
            continue
        with tempfile.TemporaryDirectory() as directory:
            links = {Path(directory, name): path for name, path in listing.items()}
            for link, path in links.items():
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(path.resolve())
            contents = find_forgotten_rows(list_files([directory]), reading)
            # None can also mean that the rows cannot be told apart, as in any file of tracks.
            files = [f for f in contents if contents[f] is not None or f.name in current_names]
            files += [
                f for f in links if f.suffix == ".yaml" and read_agent_driver(f) in agent_names
            ]
            erased |= {links[file] for file in files}
            if any(name in str(f.relative_to(directory)) for f in files for name in path_names):
                erased.add(listing_path)
    return erased


def _find_result_objects(
    objects: ObjectCache, study: str, subjects: Sequence[Subject] | None
) -> set[Path]:
    """Return the objects of the study's result versions that were learned from `subjects`.

    A version of work/STUDY has the manifests, which identify the rest by their hashes. An object
    that another version shares, such as an empty population, cannot hold the person.
    """
    by_hash: dict[str | None, Path] = {objects.hash_object(p): p for p in objects.objects.values()}
    erased: set[Path] = set()
    retained: set[Path] = set()
    for listing_path, listing in objects.listings.items():
        if not _is_work_directory(listing):
            continue
        outputs = dict(_iterate_outputs(listing))
        version = objects.list_with_children(listing_path).union(
            *(objects.list_with_children(by_hash[h]) for h in outputs.values() if h in by_hash)
        )
        is_of_study = any(Path(path).parts[1:2] == (study,) for path in outputs)
        if is_of_study and (subjects is None or _may_include(listing, subjects)):
            erased |= version
        else:
            retained |= version
    return erased - retained


def _is_work_directory(listing: Listing) -> bool:
    return any(re.fullmatch(r"receipts/[\w.]+\.json", name) for name in listing)


def _iterate_outputs(listing: Listing) -> Iterator[tuple[str, str]]:
    for name, path in listing.items():
        if name.startswith("receipts/"):
            yield from read_manifest(path)["outputs"].items()


def _may_include(listing: Listing, subjects: Sequence[Subject]) -> bool:
    """Return False only if the version lists its drivers by real names, and none is a subject's."""
    if "findings.json" not in listing:
        return True
    drivers = json.loads(listing["findings.json"].read_bytes()).get("people")
    real_names = {subject.identity[0] for subject in subjects}
    return not drivers or any(d in real_names or re.fullmatch(r"person_\d+", d) for d in drivers)


def _remove_lock_entry(study: str) -> None:
    """The study's entry in dvc.lock refers to erased objects, and may name the person."""
    editor = YAML()
    content = editor.load(LOCK_FILE) if LOCK_FILE.exists() else None
    if content and content.get("stages", {}).pop(f"study@{study}", None):
        with write_atomically(LOCK_FILE) as draft:
            editor.dump(content, draft)


def _remove_experiments(study: str, erased_names: Collection[str]) -> None:
    """Remove the DVC experiments that consist only of erased results of `study`."""
    with suppress(NotGitRepository), GitRepo.discover(".") as git:
        lock_path = LOCK_FILE.resolve().relative_to(Path(git.path).resolve()).as_posix().encode()
        for ref, commit in git.get_refs().items():
            if ref.startswith(b"refs/exps/"):
                with suppress(KeyError):  # it has no dvc.lock
                    tree = parse_commit(git, commit).tree
                    _, blob = tree_lookup_path(git.__getitem__, tree, lock_path)
                    stages = YAML().load(git[blob].as_raw_string())["stages"]
                    hashes = {out.get("md5") for out in stages[f"study@{study}"]["outs"]}
                    if len(stages) == 1 and not hashes.isdisjoint(erased_names):
                        del git.refs[ref]
