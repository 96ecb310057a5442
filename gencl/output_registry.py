"""Distinguishes generated files from the user's, so that only generated ones are overwritten."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from gencl.errors import InputError
from gencl.files import hash_path


class OutputHashRegistry:
    """The content hashes of generated files. It stores no names, and recognizes moved files."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._hashes = set(path.read_text().split() if path.is_file() else ())

    def __contains__(self, file: Path) -> bool:
        return file.is_file() and hash_path(file) in self._hashes

    def add(self, hashes: Iterable[str | None]) -> None:
        if new_hashes := set(filter(None, hashes)) - self._hashes:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("a") as file:
                file.write("".join(f"\n{line}" for line in new_hashes))
            self._hashes |= new_hashes


@contextmanager
def protect_outputs(paths: Sequence[Path], inputs: Iterable[Path] = ()) -> Iterator[None]:
    """Check all `paths` before the block writes any, and register their hashes afterwards."""
    registry = OutputHashRegistry(platformdirs.user_cache_path("gencl") / "written")
    used_paths = {path.resolve() for path in inputs}
    for path in paths:
        if path.resolve() in used_paths:
            raise InputError(
                f"{path} is already an input or output of this command. Choose another name."
            )
        if os.path.lexists(path) and path not in registry:
            raise InputError(
                f"{path} exists, and gencl did not write it. Delete it, or choose another name."
            )
        used_paths.add(path.resolve())
    try:
        yield
    finally:
        with suppress(OSError):  # unregistered files are treated as the user's
            registry.add(map(hash_path, paths))
