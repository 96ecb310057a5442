"""Grouping of rows by drive, with checks of their time order and removal of duplicates."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gencl.errors import InputError
from gencl.recordings.layout import DRIVE_KEY
from gencl.recordings.sheets import LINE_COLUMN

SOURCE_COLUMN = "source"  # The index of the sheet that a row came from.
DRIVE_INDEX_COLUMN = "track"
MAX_CONFLICT_FRACTION = 0.05  # Of rows that repeat the previous time with different values.


def order_rows(table: pl.DataFrame, sources: Sequence[str], dropped: Counter[str]) -> pl.DataFrame:
    """Return `table` grouped by drive, with strictly increasing times and DRIVE_INDEX_COLUMN.

    Rows that repeat a time are removed and counted in `dropped`. `sources` has the label for each
    value of SOURCE_COLUMN.
    """
    table = _group_by_drive(table)

    def format_location(row: int) -> str:
        return f"{sources[table[SOURCE_COLUMN][row]]}, line {table[LINE_COLUMN][row]}"

    time_s = table["time_s"].to_numpy()
    drive_indices = table[DRIVE_INDEX_COLUMN].to_numpy()
    non_increasing = 1 + np.flatnonzero(time_s[1:] <= time_s[:-1])
    is_same_drive = drive_indices[non_increasing] == drive_indices[non_increasing - 1]
    non_increasing = non_increasing[is_same_drive]
    if not len(non_increasing):
        return table
    decreasing = non_increasing[time_s[non_increasing] < time_s[non_increasing - 1]]
    if len(decreasing):
        row = int(decreasing[0])
        raise InputError(
            f"{format_location(row)}: time runs backwards, from {time_s[row - 1]:g} s to "
            f"{time_s[row]:g} s. If a new drive begins here, name it in a `drive` column."
        )
    is_repeated = pl.repeat(False, len(table), eager=True).scatter(non_increasing, True)
    values = pl.exclude(LINE_COLUMN, SOURCE_COLUMN)
    differs = table.select(pl.any_horizontal(values.ne_missing(values.shift()))).to_series()
    is_conflict = is_repeated & differs
    if is_conflict.sum() > max(1, MAX_CONFLICT_FRACTION * len(table)):
        raise InputError(
            f"{format_location(is_conflict.arg_true()[0])}: many rows share a time but have "
            "different values. If they belong to several vehicles, name the `drive` column. "
            "If the time resolution is too low, ignore the time column and set rate_hz."
        )
    dropped["repeated rows"] += int(is_repeated.sum())
    return table.filter(~is_repeated)


def _group_by_drive(table: pl.DataFrame) -> pl.DataFrame:
    """Normalise the names, index the drives in order of appearance, and sort stably by drive."""
    run_starts = _find_run_starts(table)
    run_lengths = np.diff(np.r_[run_starts, len(table)])
    raw_names = table.select(DRIVE_KEY)[run_starts]
    names = raw_names.select(pl.all().str.strip_chars().str.normalize("NFC"))
    drive_indices = (
        names.with_row_index()
        .select(pl.col("index").min().over(DRIVE_KEY).rank("dense") - 1)
        .to_series()
    )
    table = table.with_columns(
        table["time_s"].rechunk(),
        pl.Series(DRIVE_INDEX_COLUMN, np.repeat(drive_indices.to_numpy(), run_lengths)),
    )
    if not names.equals(raw_names):
        table = table.with_columns(*names[np.repeat(np.arange(len(run_starts)), run_lengths)])
    if not drive_indices.is_sorted():
        table = table.sort(DRIVE_INDEX_COLUMN, maintain_order=True)
    return table


def _find_run_starts(table: pl.DataFrame) -> NDArray[np.int64]:
    """Return the first row index of each run of rows with the same driver and drive."""
    run_lengths = pl.col(DRIVE_KEY).rle().struct.field("len").implode().name.keep()
    starts = [
        np.cumsum([0, *lengths[:-1]], dtype=np.int64)
        for lengths in table.select(run_lengths).row(0)
    ]
    return np.unique(np.concatenate(starts))
