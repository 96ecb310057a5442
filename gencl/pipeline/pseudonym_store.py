"""The files that keep a study's pseudonyms stable in every workspace.

The key has the real names, and is never shared. The history has hashes instead, and exists twice:
under work/, where DVC carries it to clones, and in the local state, which no checkout rolls back.
"""

from pathlib import Path

import polars as pl

from gencl.pipeline.job import STATE_DIRECTORY
from gencl.pipeline.stages import NAMES, STAGES
from gencl.pipeline.workspace import find_home_directory, is_temporary_workspace
from gencl.recordings.pseudonyms import NO_PSEUDONYMS, PseudonymTables
from gencl.recordings.table_file import read_table, write_table


def get_key_path(study: str) -> Path:
    return find_home_directory() / STAGES["observe"].outputs[NAMES].path.format(study=study)


def list_history_paths(study: str) -> list[Path]:
    return [
        find_home_directory() / STATE_DIRECTORY / "pseudonyms" / f"{study}.csv",
        Path.cwd() / "work" / study / "pseudonyms.csv",
    ]


def read_pseudonyms(study: str) -> PseudonymTables:
    key_path = get_key_path(study)
    histories = [read_table(path) for path in list_history_paths(study) if path.exists()]
    return PseudonymTables(
        read_table(key_path) if key_path.exists() else NO_PSEUDONYMS.key,
        pl.concat([NO_PSEUDONYMS.history, *histories]).unique(maintain_order=True),
    )


def write_pseudonyms(study: str, tables: PseudonymTables) -> None:
    key = tables.key
    if is_temporary_workspace():
        # An experiment only adds entries, since the study's results still use the others.
        key = pl.concat([read_pseudonyms(study).key, key]).unique(maintain_order=True)
    for path in list_history_paths(study):
        write_table(tables.history, path)
    write_table(key, get_key_path(study))
