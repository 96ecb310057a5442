"""Atomic writes, content hashes, and safe file names."""

import hashlib
import json
import re
import shutil
import tempfile
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

DRAFT_SUFFIX = ".draft"
MAX_NAME_BYTES = 100
UNSAFE_NAME = re.compile(r"[^\w .+-]|^[ .-]|[ .]$|^(con|prn|aux|nul|com\d|lpt\d)$", re.IGNORECASE)


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which is renamed to `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(DRAFT_SUFFIX, ".", path.parent) as directory:
        yield (draft := Path(directory, path.name))
        draft.replace(path)


def remove_drafts(directory: Path, *, recursive: bool = False) -> None:
    """Delete the temporary directories that a killed `write_atomically` left in `directory`."""
    find_paths = directory.rglob if recursive else directory.glob
    for draft in list(find_paths(f".*{DRAFT_SUFFIX}")):
        with suppress(FileNotFoundError):  # it was inside another draft
            shutil.rmtree(draft)


def write_text(path: Path, text: str) -> None:
    with write_atomically(path) as draft:
        draft.write_text(text, encoding="utf-8")


def write_files(directory: Path, texts: Mapping[str, str]) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        write_text(directory / name, text)


def hash_json(content: object) -> str:
    """Return the SHA-256 of a JSON-serializable value."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def hash_path(path: Path) -> str | None:
    """Return the SHA-256 of a file, or of a directory's visible files; None if it is missing."""
    if path.is_file():
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    if not path.is_dir():
        return None
    visible = sorted(p for p in path.iterdir() if not p.name.startswith("."))
    return hash_json([(child.name, hash_path(child)) for child in visible])


def build_file_stems(names: Iterable[str]) -> dict[str, str]:
    """Return a file stem for each name: the name itself if every file system accepts it.

    Other names end in `~` and a hash, so two names never share a file, even on a
    case-insensitive file system.
    """
    folded = {name: unicodedata.normalize("NFKC", name).casefold() for name in names}
    counts = Counter(folded.values())

    def build_stem(name: str) -> str:
        is_short = len(name.encode()) <= MAX_NAME_BYTES
        if is_short and name and not UNSAFE_NAME.search(name) and counts[folded[name]] == 1:
            return name
        readable = re.sub(r"%..|\W", "_", quote(name, safe=""))[:40]
        return f"{readable}~{hashlib.sha256(name.encode()).hexdigest()[:10]}"

    return {name: build_stem(name) for name in folded}
