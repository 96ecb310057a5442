"""Searches a study directory for what still holds a forgotten person."""

import mmap
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from gencl.config.params import Params
from gencl.config.stage_config import build_observation_config
from gencl.pipeline.forgetting.recordings import find_forgotten_rows
from gencl.pipeline.forgetting.subjects import Subject, read_agent_driver
from gencl.recordings.sources import RECORDING_SUFFIXES, strip_compression_suffix

MIN_SEARCHED_NAME_LENGTH = 3  # a shorter name occurs by chance in most files


def find_residue(params: Params, subjects: Sequence[Subject], journal: Path) -> list[Path]:
    """Return the files with rows of `subjects`, their agent, or their name as a whole word."""
    reading = build_observation_config(params).reading
    drivers = {name for subject in subjects for name in subject.driver_names}
    names = {s.identity[-1] for s in subjects if len(s.identity[-1]) >= MIN_SEARCHED_NAME_LENGTH}
    alternatives = b"|".join(re.escape(name.encode()) for name in names) or b"(?!)"
    pattern = re.compile(rb"(?<![0-9A-Za-z.])(?:%s)(?![0-9A-Za-z])" % alternatives)

    def holds_subject(file: Path) -> bool:
        if pattern.search(bytes(file)) or _has_match(file, pattern):
            return True
        if file.suffix == ".yaml":
            return read_agent_driver(file) in drivers
        suffix = strip_compression_suffix(file).suffix.lower()
        is_table = suffix in RECORDING_SUFFIXES and not reading.site
        return is_table and bool(find_forgotten_rows([file], reading))

    return sorted(file for file in _walk_files() if file != journal and holds_subject(file))


def _walk_files() -> Iterator[Path]:
    """Yield all regular files, except git's compressed objects and virtual environments."""
    for directory, subdirectories, names in os.walk("."):
        subdirectories[:] = [
            name
            for name in subdirectories
            if name != ".git" and not Path(directory, name, "pyvenv.cfg").exists()
        ]
        yield from filter(Path.is_file, (Path(directory, name) for name in names))


def _has_match(file: Path, pattern: re.Pattern[bytes]) -> bool:
    if not file.stat().st_size or not os.access(file, os.R_OK):
        return False
    with file.open("rb") as stream, mmap.mmap(stream.fileno(), 0, prot=mmap.PROT_READ) as content:
        return pattern.search(content) is not None
