"""The sheet: a table of cells with the same interface for every file format."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from gencl.errors import InputError
from gencl.recordings.sources import MAX_ROWS, build_size_error

LINE_COLUMN = "line"
PREVIEW_ROW_COUNT = 500
ColumnTypes = Mapping[int, pl.DataType]  # By column index.


class BodyLayout(NamedTuple):
    """The position and width of a sheet's data rows."""

    first_row: int  # An index into `Sheet.preview_rows`.
    column_count: int


@dataclass(frozen=True)
class Sheet:
    """A table whose data rows are loaded on demand.

    Attributes:
        label: The description of the sheet in messages.
        name: The sheet's name in a workbook, or None for other formats.
        preview_rows: The first rows as text, in which the header is searched for.
        load_body: A function that returns the requested columns, and the number of dropped rows
            by cause. Each column is named by its index, and has the requested type if possible
            and is text otherwise. LINE_COLUMN numbers the rows as an editor does.
        is_hidden: Whether the sheet is hidden in its workbook.
    """

    label: str
    name: str | None
    preview_rows: list[list[str]]
    load_body: Callable[[BodyLayout, ColumnTypes], tuple[pl.DataFrame, dict[str, int]]]
    is_hidden: bool = False


def build_read_error(source: object, error: Exception) -> InputError:
    """Return an InputError that reports a parser's `error` on `source`."""
    advice = "Check that the file is complete"
    if "utf" in str(error).lower():
        advice = "Give its encoding, as in --set encoding=cp1252"
    cause = (str(error).splitlines() or [type(error).__name__])[0][:200]
    return InputError(f"{source}: cannot be read: {cause}. {advice}.")


def build_frame_sheet(
    label: str, frame: pl.LazyFrame, name: str | None = None, has_column_names: bool = True
) -> Sheet:
    """Wrap `frame` as a sheet. If `has_column_names` is false, the header is one of its rows."""
    if frame.select(pl.len()).collect().item() > MAX_ROWS:
        raise build_size_error(label)
    preview = frame.head(PREVIEW_ROW_COUNT).collect()
    name_rows = [preview.columns] if has_column_names else []

    def load_body(
        body: BodyLayout, column_types: ColumnTypes
    ) -> tuple[pl.DataFrame, dict[str, int]]:
        for index in column_types:
            column = preview.to_series(index)
            if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object):
                raise InputError(
                    f'{label}: column "{column.name}" holds {column.dtype}, but each cell must be '
                    "one number or string."
                )
        columns = [pl.nth(index).alias(str(index)) for index in column_types]
        selected = frame.slice(max(0, body.first_row - len(name_rows))).select(columns)
        return selected.with_row_index(LINE_COLUMN, body.first_row + 1).collect(), {}

    text_rows = [["" if cell is None else str(cell) for cell in row] for row in preview.rows()]
    return Sheet(label, name, name_rows + text_rows, load_body)
