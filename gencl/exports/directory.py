"""Find agent files, and export them to an output directory."""

import sys
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

from gencl.driving.agent_file import AgentFile
from gencl.errors import InputError
from gencl.exports.c import generate_c_sources
from gencl.exports.fmu import build_fmu
from gencl.exports.python import generate_python_source
from gencl.files import write_atomically
from gencl.output_registry import protect_outputs

# Each generator takes an agent file and a file stem, and returns file contents by suffix.
LANGUAGES: dict[str, Callable[[AgentFile, str], Mapping[str, str | bytes]]] = {
    "python": lambda file, _: {".py": generate_python_source(file)},
    "c": generate_c_sources,
    "fmu": lambda file, _: {".fmu": build_fmu(file)},
}
C_HEADERS = (
    "alloca assert complex ctype dirent endian errno fcntl features fenv float inttypes iso646 "
    "limits locale malloc math memory pthread sched setjmp signal stdalign stdarg stdatomic "
    "stdbit stdbool stdckdint stddef stdint stdio stdlib stdnoreturn string strings tgmath "
    "threads time uchar unistd wchar wctype"
)
STANDARD_LIBRARY_STEMS = {
    "python": {name.lower() for name in sys.stdlib_module_names},
    "c": set(C_HEADERS.split()),
}


def list_agent_files(source: Path) -> list[Path]:
    """Return the sorted paths of the agent files at `source`.

    `source` is an agent file, a directory of agent files, a study's report directory or a study
    directory.
    """
    if not source.is_dir():
        return [source]
    patterns = ["agents/*.yaml", "reports/*/agents/*.yaml", "*/agents/*.yaml"]
    if not (source / "Snakefile").exists():  # A study directory's own YAML files are not agents.
        patterns.append("*.yaml")
    for pattern in patterns:
        paths = sorted(source.glob(pattern))
        directories = sorted({str(path.parent) for path in paths})
        if len(directories) > 1:
            raise InputError(
                f"{source} contains several studies. Pass one of: {', '.join(directories)}."
            )
        if paths:
            return paths
    raise InputError(f"{source} contains no agent file. Run the study first, or pass another path.")


def load_agents_by_stem(source: Path) -> dict[str, AgentFile]:
    return {path.stem: AgentFile.load(path) for path in list_agent_files(source)}


def export_agents(
    files_by_stem: Mapping[str, AgentFile], language: str, output_directory: Path
) -> list[Path]:
    """Write each agent in `language`, a key of LANGUAGES, and return the written paths."""
    stems = _rename_shadowing_stems(list(files_by_stem), STANDARD_LIBRARY_STEMS.get(language, ()))
    contents = {
        output_directory / (stem + suffix): content
        for file, stem in zip(files_by_stem.values(), stems, strict=True)
        for suffix, content in LANGUAGES[language](file, stem).items()
    }
    with protect_outputs(list(contents)):
        for path, content in contents.items():
            with write_atomically(path) as temporary_path:
                temporary_path.write_bytes(
                    content.encode() if isinstance(content, str) else content
                )
    return list(contents)


def _rename_shadowing_stems(stems: list[str], standard_stems: Collection[str]) -> list[str]:
    """Return `stems`, with "_agent" appended to those in `standard_stems` until they are unique.

    A file such as `math.py` or `math.h` would shadow the standard module or header.
    """
    used_stems = {*standard_stems, *map(str.lower, stems)}

    def find_unused_stem(stem: str) -> str:
        while stem.lower() in used_stems:
            stem += "_agent"
        return stem

    return [find_unused_stem(stem) if stem.lower() in standard_stems else stem for stem in stems]
