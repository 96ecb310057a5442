"""The recording table as NumPy arrays, and operations on row indices."""

import itertools
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gencl.recordings.layout import VALUE_COLUMNS
from gencl.recordings.recordings import Recordings

# Input values by input name. NaN means absent, and a light's colour is stored as its code.
Columns = dict[str, NDArray[np.float32]]
RowIndices = NDArray[np.int64]

BLOCK_ROW_COUNT = 2**14


@dataclass(frozen=True)
class Samples:
    """The rows of all drives, concatenated, at their recorded sample rates."""

    time_s: NDArray[np.float64]
    columns: Columns
    drive_starts: RowIndices  # The first row of each drive.

    @staticmethod
    def from_recordings(
        recordings: Recordings, extra_columns: Iterable[pl.Series] = ()
    ) -> "Samples":
        table = recordings.table
        headers_by_input = {name: name for name in VALUE_COLUMNS} | dict(recordings.custom_inputs)
        with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
            arrays = pool.map(_to_float32, map(table.get_column, headers_by_input.values()))
            columns = dict(zip(headers_by_input, arrays, strict=True))
        columns |= {column.name: _to_float32(column) for column in extra_columns}
        return Samples(table["time_s"].to_numpy(), columns, recordings.drives["first"].to_numpy())

    def get_drive_indices(self, rows: RowIndices) -> NDArray[np.int64]:
        return np.searchsorted(self.drive_starts, rows, "right") - 1

    def list_drive_slices(self) -> list[slice]:
        return list(
            itertools.starmap(slice, itertools.pairwise([*self.drive_starts, len(self.time_s)]))
        )

    def is_same_drive(self, rows: RowIndices, other_rows: RowIndices) -> NDArray[np.bool_]:
        """Return, element by element, whether `rows` and `other_rows` belong to one drive."""
        return self.get_drive_indices(rows) == self.get_drive_indices(other_rows)

    def drop_rows(self, rows: RowIndices) -> "Samples":
        """Return the samples without `rows`, which must be sorted.

        A drive that loses all its rows keeps its index and starts where the next drive starts.
        """
        if not len(rows):
            return self
        is_kept = np.ones(len(self.time_s), bool)
        is_kept[rows] = False
        columns = {name: values[is_kept] for name, values in self.columns.items()}
        drive_starts = self.drive_starts - np.searchsorted(rows, self.drive_starts)
        return Samples(self.time_s[is_kept], columns, drive_starts)


def _to_float32(column: pl.Series) -> NDArray[np.float32]:
    """Convert `column` to an array with NaN for null. An all-null column allocates no memory."""
    if not column.count():
        return np.broadcast_to(np.float32(np.nan), len(column))
    values = np.empty(len(column), np.float32)
    start = 0
    # Casting chunk by chunk keeps the temporary arrays in the CPU cache.
    for chunk in column.to_physical().get_chunks():
        end = start + len(chunk)
        values[start:end] = chunk.cast(pl.Float32).to_numpy()
        start = end
    return values


def is_unrecorded(values: NDArray[np.float32]) -> bool:
    """Return whether `values` is the array that `_to_float32` gives for an all-null column."""
    return values.strides == (0,)


def find_jumps(values: np.ndarray, threshold: float) -> RowIndices:
    """Return the rows at which `values` differs from the previous row by more than `threshold`."""
    jump_rows = []
    # Work in blocks: temporary arrays as long as the table cost more to allocate than to compute.
    for start in range(0, len(values), BLOCK_ROW_COUNT):
        block = values[start : start + BLOCK_ROW_COUNT + 1]
        jump_rows.append(start + 1 + np.flatnonzero(np.abs(np.diff(block)) > threshold))
    return np.concatenate(jump_rows)


def expand_spans(starts: RowIndices, lengths: NDArray[np.int64]) -> RowIndices:
    """Return the concatenation of `range(start, start + length)` over `starts` and `lengths`."""
    output_starts = np.cumsum(lengths) - lengths
    return np.repeat(starts - output_starts, lengths) + np.arange(lengths.sum())
