"""Parsing of cell text as numbers: decimal marks, thousands separators, units, missing values."""

import json
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NoReturn

import polars as pl

from gencl.errors import InputError

MISSING_MARKERS = (
    "", ".", "-", "--", "?", "na", "n/a", "#n/a", "nan", "null", "none", "inf", "infinity",
)  # fmt: skip
MISSING_NUMBERS = (-999, -9999, 9999, 99999, -99999)
NUMBER_WITH_UNIT_PATTERN = (
    r"^(?<number>[-+]?[\d.,]*\d[.,]?(?:e[-+]?\d+)?)\s*(?<unit>[a-zμ%°][^\d]*(?:-1)?)?$"
)
OTHER_MARK = {".": ",", ",": "."}


@dataclass(frozen=True)
class Column:
    """A column of a sheet, with the source, header and line numbers that error messages cite."""

    source: str
    header: str
    values: pl.Series
    line_numbers: pl.Series

    def reject_cells(self, is_invalid: pl.Series, problem: str) -> None:
        """Raise an InputError for the first cell at which `is_invalid` is true, if there is one."""
        if is_invalid.any():
            row = is_invalid.arg_true()[0]
            cell = "" if self.values[row] is None else str(self.values[row])
            raise InputError(
                f"{self.source}, line {self.line_numbers[row]}: {cell!r:.60} "
                f'in column "{self.header}" {problem}.'
            )

    def reject_unparsed_cells(
        self, is_invalid: pl.Series, problem: str, missing_markers: Sequence[str]
    ) -> None:
        """Like `reject_cells`, with the setting that adds the cell to `missing_markers`."""
        if is_invalid.any():
            cell = self.filter_rows(is_invalid).normalize_text()[0][:60]
            option = shlex.quote(f"missing={json.dumps([*missing_markers, cell])}")
            self.reject_cells(is_invalid, f"{problem}. If it means no value, pass --set {option}")

    def raise_error(self, problem: str) -> NoReturn:
        raise InputError(f'{self.source}: column "{self.header}" {problem}.')

    def filter_rows(self, mask: pl.Series) -> "Column":
        return replace(
            self, values=self.values.filter(mask), line_numbers=self.line_numbers.filter(mask)
        )

    def normalize_text(self, missing_markers: Sequence[str] = ()) -> pl.Series:
        """Return the cells as stripped lower-case text.

        A cell that is in MISSING_MARKERS or in `missing_markers` becomes null.
        """
        text = (
            self.values.cast(pl.String)
            .str.normalize("NFKC")
            .str.strip_chars(' \t\r"')
            .str.to_lowercase()
        )
        markers = dict.fromkeys([*MISSING_MARKERS, *map(str.lower, missing_markers)])
        return text.replace(list(markers), None)


def detect_decimal_mark(columns: Sequence[Column]) -> str:
    """Return the decimal mark of the numbers in `columns`: "." or ",".

    Raise an InputError if a comma may be either a decimal mark or a thousands separator.
    """
    text_columns = [column for column in columns if column.values.dtype == pl.String]
    texts = [column.normalize_text() for column in text_columns]
    if not any(text.str.contains(",", literal=True).any() for text in texts):
        return "."
    marks = [mark for mark in ".," if any(_has_decimal_mark(text, mark) for text in texts)]
    if len(marks) == 1:
        return marks[0]
    for column, text in zip(text_columns, texts, strict=True):
        column.reject_cells(
            text.str.contains(r"\d,\d"),
            "may have a decimal comma or a thousands separator. Pass "
            "--set 'decimal_mark=,' or --set 'decimal_mark=.'",
        )
    return "."


def _has_decimal_mark(text: pl.Series, mark: str) -> bool:
    """Return whether some number's last mark is `mark` and cannot be a thousands separator."""
    is_last_mark = text.str.contains(rf"^[-+]?[\d.,]*\{mark}\d+($|[^\d.,])")
    return (is_last_mark & ~text.str.contains(_build_thousands_pattern(mark))).any()


def _build_thousands_pattern(mark: str) -> str:
    """Return a regex for numbers in which every `mark` can be a thousands separator."""
    return rf"^[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+(\{OTHER_MARK[mark]}\d+)?($|[^\d.,])"


def parse_numbers(
    column: Column, decimal_mark: str = ".", missing_markers: Sequence[str] = ()
) -> tuple[pl.Series, pl.Series | None]:
    """Return the numbers in `column`, and the unit in each cell (None if no cell has a unit)."""
    if column.values.dtype.is_numeric():
        values = column.values.cast(pl.Float64)
        markers = pl.Series(missing_markers, dtype=pl.String)
        missing_numbers = markers.cast(pl.Float64, strict=False).drop_nulls().to_list()
        is_missing = ~values.is_finite()
        if missing_numbers:
            is_missing |= values.is_in(missing_numbers)
        return set_null_where(values, is_missing), None

    text = column.normalize_text(missing_markers).str.replace("\N{MINUS SIGN}", "-")
    text = text.str.replace_all(r"[ '](\d{3})\b", "$1")  # These, too, can separate thousands.
    groups = text.str.extract_groups(NUMBER_WITH_UNIT_PATTERN).struct
    digits = groups["number"]
    thousands_separator = OTHER_MARK[decimal_mark]
    is_grouped = digits.str.contains(_build_thousands_pattern(thousands_separator))
    digits = digits.str.replace_all(thousands_separator, "", literal=True).zip_with(
        is_grouped, digits
    )
    has_misplaced_separator = digits.str.contains(thousands_separator, literal=True)
    values = digits.str.replace(decimal_mark, ".", literal=True).cast(pl.Float64, strict=False)
    is_invalid = has_misplaced_separator | ~values.is_finite().fill_null(False)
    column.reject_unparsed_cells(
        text.is_not_null() & is_invalid, "is not a number", missing_markers
    )
    cell_units = groups["unit"] if groups["unit"].count() else None
    return values, cell_units


def set_null_where(values: pl.Series, mask: pl.Series) -> pl.Series:
    return values.set(mask.fill_null(False), None) if mask.any() else values
