"""The reader's result: the recording table and its provenance."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl


@dataclass(frozen=True)
class Recordings:
    """The recording table, with a record of how it was read.

    Attributes:
        table: The samples. The rows of each drive are contiguous and sorted by time.
        drives: One row per drive, in the order of `table`, with the columns driver, drive, fold,
            use, condition, first (its first row in `table`) and after_file (whether its name is
            derived from a file name).
        columns: For each sheet, the source column of each quantity.
        notes: Each message for the user, with the sheets that it applies to.
        dropped: The number of dropped rows, by cause.
        custom_inputs: The column of `table` for each custom input.
        site_map: The `SiteMap` if the recordings are vehicle tracks, otherwise None.
    """

    table: pl.DataFrame
    drives: pl.DataFrame
    columns: Mapping[str, Mapping[str, str]]
    notes: Mapping[str, Sequence[str]]
    dropped: Mapping[str, int]
    custom_inputs: Mapping[str, str]
    site_map: Any = None
