"""Hashes of source code, as keys of the caches that an edit must invalidate."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from gencl.files import hash_json, hash_path

PACKAGE = Path(__file__).parent
# The directory that holds the Snakefile: inside an installed package, or the top of a checkout.
WORKFLOW_ROOT = PACKAGE / "study" if (PACKAGE / "study").is_dir() else PACKAGE.parent
_hash_file_once = cache(hash_path)


@cache
def hash_modules(*modules: str) -> str:
    """Hash these gencl modules, their transitive imports, and the data files that they name."""
    visited: set[Path] = set()
    pending = set(_find_source_files(modules))
    while pending:
        visited.add(path := pending.pop())
        if path.suffix == ".py":
            pending |= _find_dependencies(path) - visited
    return hash_json([_hash_file_once(path) for path in sorted(visited)])


def _find_source_files(modules: Iterable[str]) -> Iterator[Path]:
    return (path for module in modules if (path := _index_modules().get(module)))


@cache
def _index_modules() -> dict[str, Path]:
    paths = PACKAGE.rglob("*.py")
    return {".".join(p.relative_to(PACKAGE.parent).with_suffix("").parts): p for p in paths}


@cache
def _find_dependencies(module: Path) -> set[Path]:
    """Return the source and data files that `module` names.

    A pattern finds them ten times as fast as a parser, and a false match only adds a dependency.
    """
    text = module.read_text("utf-8")
    imported = re.findall(r"\bimport (gencl[\w.]*)", text)
    for package, names in re.findall(r"from (gencl[\w.]*) import (\([^)]*|.*)", text):
        imported += [package, *(f"{package}.{name}" for name in re.findall(r"\w+", names))]
    data_files = map(module.with_name, re.findall(r'\.with_name\("([^"]+)"', text))
    return {*data_files, *_find_source_files(imported)}
