"""Discovery and decompression of a study's recording files, and the limits on their size."""

import bz2
import gzip
import lzma
import os
import re
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from gencl.errors import InputError

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls")
RECORDING_SUFFIXES = (
    ".csv", ".tsv", ".txt", ".dat", ".tab", ".parquet", *WORKBOOK_SUFFIXES, ".gpx",
)  # fmt: skip
DECOMPRESSORS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
FCD_ROOT_TAG = b"<fcd-export"  # Identifies SUMO's floating car data.
HIDDEN_NAME_PATTERN = re.compile(r"\.|~\$|__MACOSX")
DOCUMENTATION_NAME_PATTERN = re.compile(r"(readme|licen[cs]e)\b.*\.txt", re.IGNORECASE)
MAX_BYTES = 4 * 10**9
MAX_ROWS = 40_000_000


def list_recording_files(paths: Iterable[Path]) -> list[Path]:
    """Return the files in `paths`, and the recording files below the directories in `paths`."""
    files: list[Path] = []
    for path in paths:
        if path.is_dir():
            directory_files = sorted(filter(_is_recording_file, _walk_files(path)))
            if not directory_files:
                raise InputError(
                    f"{path}: this directory contains no {', '.join(RECORDING_SUFFIXES)} file. "
                    "To read a file with another suffix, pass its path."
                )
            files += directory_files
        elif path.is_file():
            files.append(path)
        else:
            raise InputError(f"{path}: there is no such file or directory.")
    files = list({file.resolve(): file for file in files}.values())
    if sum(file.stat().st_size for file in files) > MAX_BYTES:
        raise build_size_error(files[0], f"{MAX_BYTES // 10**9} GB")
    return files


def list_skipped_files(paths: Collection[Path]) -> dict[str, list[str]]:
    """Return the unread files below the directories in `paths`, as a `Recordings.notes` entry."""
    skipped_files = sorted(
        str(file)
        for path in paths
        if path.is_dir()
        for file in _walk_files(path)
        if not _is_recording_file(file) and file not in paths
    )
    if not skipped_files:
        return {}
    note = "not read, because the file name does not indicate a recording; pass the path to read it"
    return {note: skipped_files}


def match_path_pattern(path: Path, pattern: str | None) -> dict[str, str]:
    """Return the values of the placeholders {driver} and {drive} of `pattern` in `path`."""
    if not pattern:
        return {}
    regex = re.sub(r"\\{(driver|drive)\\}", r"(?P<\1>[^/]+?)", re.escape(pattern))
    regex = regex.replace(r"\*", "[^/]*")
    regex = f"(?:^|/){regex}({'|'.join(map(re.escape, DECOMPRESSORS))})?$"
    match = re.search(regex, path.absolute().as_posix(), re.IGNORECASE)
    if not match:
        raise InputError(f"{path}: the path does not match the path_pattern {pattern}.")
    return match.groupdict()


def build_size_error(source: object, limit: str = f"{MAX_ROWS:,} rows") -> InputError:
    return InputError(f"{source}: a study may hold at most {limit}. Pass a sample of the drives.")


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() in DECOMPRESSORS


def is_workbook(path: Path) -> bool:
    return strip_compression_suffix(path).suffix.lower() in WORKBOOK_SUFFIXES


def strip_compression_suffix(path: Path) -> Path:
    return path.with_suffix("") if is_compressed(path) else path


@contextmanager
def open_decompressed(path: Path) -> Iterator[IO[bytes]]:
    """Open the file at `path`, through the decompressor for its suffix if there is one."""
    try:
        with DECOMPRESSORS.get(path.suffix.lower(), open)(path, "rb") as file:
            yield file
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{path}: cannot be read: {error}.") from None


def read_first_bytes(path: Path, byte_count: int = 2**16) -> bytes:
    """Return the start of the decompressed content or, if `byte_count` is -1, all of it."""
    with open_decompressed(path) as file:
        return file.read(byte_count)


def measure_content_size(path: Path) -> int:
    """Return the decompressed size in bytes, without loading the content. Enforce MAX_BYTES."""
    if not is_compressed(path):
        return path.stat().st_size
    with open_decompressed(path) as file:
        if file.seek(MAX_BYTES + 1) > MAX_BYTES:
            raise build_size_error(path, f"{MAX_BYTES // 10**9} GB, uncompressed")
        return file.tell()


def _is_recording_file(path: Path) -> bool:
    suffix = strip_compression_suffix(path).suffix.lower()
    if suffix == ".xml":
        with suppress(InputError):  # An unreadable file is reported as skipped.
            return FCD_ROOT_TAG in read_first_bytes(path)
    return suffix in RECORDING_SUFFIXES and not DOCUMENTATION_NAME_PATTERN.fullmatch(path.name)


def _walk_files(directory: Path) -> Iterator[Path]:
    """Yield every non-hidden file below `directory`, following symlinks but not their cycles."""
    visited: set[Path] = set()
    for root, subdirectories, names in os.walk(directory, followlinks=True, onerror=_raise_error):
        resolved_root = Path(root).resolve()
        if resolved_root in visited:
            subdirectories.clear()
            continue
        visited.add(resolved_root)
        subdirectories[:] = sorted(filter(_is_visible, subdirectories))
        yield from (Path(root, name) for name in names if _is_visible(name))


def _is_visible(name: str) -> bool:
    return not HIDDEN_NAME_PATTERN.match(name)


def _raise_error(error: OSError) -> None:
    raise error
