"""Removes forgotten drivers' rows from the recordings in a study directory."""

import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from gencl.config.params import Params, read_studies
from gencl.config.params_file import edit_params
from gencl.config.stage_config import build_observation_config
from gencl.errors import InputError
from gencl.files import hash_path, write_atomically
from gencl.output_registry import OutputHashRegistry
from gencl.pipeline.backups import OUTPUT_REGISTRY_PATH
from gencl.recordings.drives import DRIVES_FILE
from gencl.recordings.removal import remove_forgotten_rows
from gencl.recordings.settings import ReadingSettings
from gencl.recordings.sources import list_recording_files

DATA_DIRECTORY = Path("data")


def list_files(paths: Sequence[str | Path]) -> list[Path]:
    """Return the recording files at `paths`, skipping a path that has none."""
    files = []
    for path in paths:
        with suppress(InputError):
            files += list_recording_files([Path(path)])
    return files


def list_file_sets(params: Params) -> list[list[Path]]:
    """Return the study's recordings as one set, then singly each file of data/ in no study."""
    listed = [path for other in read_studies().values() for path in other.source.recordings]
    listed_files = {file.resolve() for file in list_files(listed)}
    unlisted = [f for f in list_files([DATA_DIRECTORY]) if f.resolve() not in listed_files]
    file_sets = [list_files(params.source.recordings), *([file] for file in unlisted)]
    return [files for files in file_sets if files]


def find_forgotten_rows(
    files: Sequence[Path], reading: ReadingSettings
) -> dict[Path, bytes | None]:
    """Like `remove_forgotten_rows`, but a file that cannot be read is skipped."""
    try:
        return remove_forgotten_rows(files, reading) if files else {}
    except InputError:
        if len(files) == 1:
            return {}
    return {
        file: content
        for candidate in files
        for file, content in find_forgotten_rows([candidate], reading).items()
    }


def find_remaining_contents(params: Params) -> dict[Path, bytes | None]:
    """Return what remains of each file that has rows in `params.forgotten`."""
    reading = build_observation_config(params).reading
    return {
        file: content
        for files in list_file_sets(params)
        for file, content in find_forgotten_rows(files, reading).items()
    }


def cut_recordings(params: Params, erased_hashes: Collection[str]) -> list[str]:
    """Cut the forgotten rows, and delete the files with `erased_hashes`. Return what remains."""
    contents = find_remaining_contents(params)
    for files in list_file_sets(params):
        contents |= {file: b"" for file in files if hash_path(file) in erased_hashes}
    unreached = []
    # The rows of DRIVES_FILE are found through the recordings, so it is cut before them.
    for file in sorted(contents, key=lambda file: file.name.lower() != DRIVES_FILE):
        content = contents[file]
        if content is None or not file.resolve().is_relative_to(Path.cwd()):
            unreached.append(f"{file}, though their rows in it are never learned from")
        elif content:
            with write_atomically(file) as draft:
                draft.write_bytes(content)
                OutputHashRegistry(OUTPUT_REGISTRY_PATH).add([hash_path(draft)])
        else:
            file.unlink()
    _remove_empty_directories()
    existing = [path for path in params.source.recordings if Path(path).exists()]
    if 0 < len(existing) < len(params.source.recordings):
        edit_params({("studies", params.study, "recordings"): existing})
    return unreached


def _remove_empty_directories() -> None:
    """A directory below data/ may be named after the person."""
    for directory, _, _ in os.walk(DATA_DIRECTORY, topdown=False):
        if Path(directory) != DATA_DIRECTORY and not any(Path(directory).iterdir()):
            Path(directory).rmdir()
