"""Validation of the rows of delimited text. A row with the wrong cell count is an error."""

import os
from pathlib import Path

import polars as pl

from gencl.errors import InputError
from gencl.recordings.sheets import LINE_COLUMN, BodyLayout

TEXT = pl.col("text")
TEXT_WITHOUT_QUOTED_CELLS = TEXT.str.replace_all('"[^"]*"', "-")
HAS_UNPAIRED_QUOTE = TEXT.str.count_matches('"', literal=True) % 2 == 1


class RowValidator:
    """Checks the data rows of `source`, a UTF-8 file or its content, against the header's width."""

    def __init__(self, label: str, source: Path | bytes, separator: str, body: BodyLayout) -> None:
        self._label = label
        self._separator = separator
        self._column_count = body.column_count
        lines = pl.scan_lines(source, name="text", glob=False)
        self._lines = lines.with_row_index(LINE_COLUMN, 1).slice(body.first_row)
        self._has_final_newline = _has_final_newline(source)

    def validate_rows(self, allow_short_rows: bool) -> tuple[pl.DataFrame | None, dict[str, int]]:
        """Return the valid rows, and the number of dropped rows by cause.

        The rows have the columns `text` and LINE_COLUMN. Multi-line rows are joined, and blank rows
        and a truncated last row are removed. The rows are None if the source can be parsed as is.
        """
        is_truncated = not self._has_final_newline and _has_truncated_number(
            self._lines.tail(20).collect()["text"]
        )
        if not is_truncated and not self._has_irregular_line():
            return None, {}
        padding = self._separator + " \t\x1a\x00"
        rows = self._join_multiline_rows(self._lines.collect())
        rows = rows.filter(TEXT.str.strip_chars(padding + '"') != "").with_columns(
            cell_count=self._count_cells(TEXT_WITHOUT_QUOTED_CELLS),
            trimmed_count=self._count_cells(TEXT_WITHOUT_QUOTED_CELLS.str.strip_chars_end(padding)),
        )
        modal_count = rows["cell_count"].mode().min() or 0
        if len(rows) > 2 and not self._has_final_newline and rows["cell_count"][-1] < modal_count:
            is_truncated = True
        if is_truncated:
            rows = rows.head(len(rows) - 1)
        is_invalid = pl.col("trimmed_count") > self._column_count
        if not allow_short_rows or self._separator == " ":
            # If rows end in a separator, then a row without one has lost a cell.
            is_invalid |= pl.col("cell_count") < pl.max_horizontal(self._column_count, modal_count)
        invalid_rows = rows.filter(is_invalid)
        if len(invalid_rows):
            line_number, cell_count = invalid_rows.select(LINE_COLUMN, "cell_count").row(0)
            raise self._build_cell_count_error(line_number, cell_count)
        return rows, {"rows that were cut short": int(is_truncated)}

    def _count_cells(self, text: pl.Expr) -> pl.Expr:
        return text.str.count_matches(self._separator, literal=True) + 1

    def _has_irregular_line(self) -> bool:
        """Return whether a non-empty line has the wrong cell count or an unpaired quote."""
        # The first filter is cheap, and spares most lines the regex of the second.
        candidates = self._lines.filter(
            (self._count_cells(TEXT) != self._column_count) | TEXT.str.contains('"', literal=True)
        )
        has_wrong_count = self._count_cells(TEXT_WITHOUT_QUOTED_CELLS) != self._column_count
        irregular_lines = candidates.filter(TEXT != "", has_wrong_count | HAS_UNPAIRED_QUOTE)
        return not irregular_lines.head(1).collect().is_empty()

    def _build_cell_count_error(self, line_number: int, cell_count: int) -> InputError:
        if cell_count < self._column_count and self._separator != " ":
            advice = "If rows omit their trailing empty cells, set short_rows=true"
        else:
            advice = "Correct the row or, if the header is wrong, name all columns by position"
        return InputError(
            f"{self._label}, line {line_number}: it has {cell_count} cells, where the header has "
            f"{self._column_count}, so its values cannot be assigned to columns. {advice}."
        )

    def _join_multiline_rows(self, lines: pl.DataFrame) -> pl.DataFrame:
        """Join the lines of each row. A quoted cell may span lines, but not complete rows."""
        if not lines.select(HAS_UNPAIRED_QUOTE.any()).item():
            return lines
        is_complete_row = self._count_cells(TEXT) >= self._column_count
        ends_inside_quotes = HAS_UNPAIRED_QUOTE.cum_sum() % 2 == 1
        has_literal_quote = (
            HAS_UNPAIRED_QUOTE
            & is_complete_row
            & is_complete_row.shift(-1).fill_null(True)
            & ends_inside_quotes
        )
        if lines.select(has_literal_quote.any()).item():
            without_last_quote = TEXT.str.replace(r'"([^"]*)$', "$1")
            lines = lines.with_columns(
                pl.when(HAS_UNPAIRED_QUOTE & is_complete_row)
                .then(without_last_quote)
                .otherwise(TEXT)
            )
        row_number = (~ends_inside_quotes.shift().fill_null(False)).cum_sum()
        rows = lines.group_by(row_number.alias("row"), maintain_order=True).agg(
            pl.first(LINE_COLUMN), TEXT.str.join(" "), complete_row_count=is_complete_row.sum()
        )
        unclosed_rows = rows.filter((pl.col("complete_row_count") > 1) | HAS_UNPAIRED_QUOTE)
        if len(unclosed_rows):
            line_number = unclosed_rows[LINE_COLUMN][0]
            raise InputError(f"{self._label}, line {line_number}: a quotation mark is not closed.")
        return rows


def _has_final_newline(source: Path | bytes) -> bool:
    if isinstance(source, bytes):
        return source.endswith(b"\n")
    with source.open("rb") as file:
        file.seek(-1, os.SEEK_END)
        return file.read() == b"\n"


def _has_truncated_number(last_lines: pl.Series) -> bool:
    """Return whether all lines end in equally many decimals, except the last, which has fewer."""
    decimal_lengths = last_lines.str.extract(r'\d((?:\.\d*)?)"?$').str.len_bytes().to_list()
    has_fixed_precision = (
        len(decimal_lengths) > 9
        and len(set(decimal_lengths[:-1])) == 1
        and None not in decimal_lengths
    )
    return has_fixed_precision and decimal_lengths[-1] < decimal_lengths[0]
