"""The reader for delimited text: detection of its encoding and separator, and parsing."""

import csv
import io
import re
from collections import Counter
from functools import partial
from pathlib import Path

import polars as pl
from bs4 import UnicodeDammit

from gencl.errors import InputError
from gencl.recordings.column_specs import parse_header
from gencl.recordings.settings import ReadingSettings
from gencl.recordings.sheets import LINE_COLUMN, PREVIEW_ROW_COUNT, BodyLayout, ColumnTypes, Sheet
from gencl.recordings.sources import MAX_ROWS, build_size_error, is_compressed, read_first_bytes
from gencl.recordings.text_rows import RowValidator

SAMPLE_BYTES = 2**20
DIALECT_LINE_COUNT = 30
COMMON_SEPARATORS = ",;\t| "
SUBSTITUTE_SEPARATOR = "\x1f"  # Replaces a multi-byte separator, which Polars does not support.


def open_text_sheet(path: Path, byte_count: int, settings: ReadingSettings) -> Sheet:
    """Open the delimited text at `path`, which has `byte_count` bytes when decompressed."""
    sample = read_first_bytes(path, SAMPLE_BYTES)
    is_small_file = len(sample) < SAMPLE_BYTES
    if not is_small_file:
        sample = sample[: sample.rfind(b"\n")]
    # Extrapolate the sample's line count, to reject an oversized file before reading it.
    if byte_count * sample.count(b"\n") > 1.1 * MAX_ROWS * len(sample):
        raise build_size_error(path)

    configured_encodings = [settings.encoding] if settings.encoding else []
    decoded = UnicodeDammit(sample, configured_encodings, user_encodings=["utf-8", "windows-1252"])
    lines = re.split(r"\r\n?|\n", decoded.unicode_markup or "", maxsplit=PREVIEW_ROW_COUNT)
    lines = lines[:PREVIEW_ROW_COUNT]
    content_lines = [line.strip(" ") for line in lines if re.search(r"\w", line)]
    if not content_lines:
        raise InputError(f"{path}: the file is empty.")
    file_separator = settings.separator or _detect_separator(content_lines)
    separator = file_separator if file_separator.isascii() else SUBSTITUTE_SEPARATOR

    def normalize_separators(text: str) -> str:
        if file_separator == " ":  # Collapse the padding of aligned columns.
            return re.sub(r"(?m)^ +| +$|(?<= ) +", "", text)
        return text.replace(file_separator, separator)

    can_parse_directly = (
        file_separator == separator != " "
        and decoded.original_encoding == "utf-8"
        and b"\n" in sample
    )
    source: Path | bytes = path
    if is_small_file or is_compressed(path) or not can_parse_directly:
        content = io.BytesIO(read_first_bytes(path, -1))
        text = io.TextIOWrapper(content, decoded.original_encoding).read().removeprefix("\ufeff")
        source = normalize_separators(text).encode()
    lines = normalize_separators("\n".join(lines)).split("\n")
    preview_rows = [
        next(csv.reader([line + "\n"], delimiter=separator, skipinitialspace=True), [])
        for line in lines
    ]
    _insert_row_name_header(preview_rows, lines)
    load_body = partial(_load_body, str(path), source, separator, settings.short_rows)
    return Sheet(str(path), None, preview_rows, load_body)


def _load_body(
    label: str,
    source: Path | bytes,
    separator: str,
    allow_short_rows: bool,
    body: BodyLayout,
    column_types: ColumnTypes,
) -> tuple[pl.DataFrame, dict[str, int]]:
    """Implement `Sheet.load_body` for `source`, which is a UTF-8 file or its content."""
    rows, dropped = RowValidator(label, source, separator, body).validate_rows(allow_short_rows)
    content = source if rows is None else rows["text"].str.join("\n").item().encode()
    column_count = max(body.column_count, max(column_types) + 1)

    def parse_csv(dtypes: ColumnTypes) -> pl.DataFrame:
        return pl.read_csv(
            content,
            has_header=False,
            skip_lines=body.first_row if rows is None else 0,
            separator=separator,
            schema={str(index): dtypes.get(index, pl.String()) for index in range(column_count)},
            columns=sorted(dtypes),
            missing_columns="insert",
            extra_columns="ignore",
            truncate_ragged_lines=True,
            raise_if_empty=False,
            glob=False,
        )

    try:
        frame = parse_csv(column_types)
    except pl.exceptions.ComputeError:  # Some cell needs `parse_numbers`.
        frame = parse_csv(dict.fromkeys(column_types, pl.String()))
    if rows is None:
        return frame.with_row_index(LINE_COLUMN, body.first_row + 1), dropped
    if len(frame) != len(rows):
        raise InputError(f"{label}: its quotation marks do not enclose whole cells.")
    return frame.with_columns(rows[LINE_COLUMN]), dropped


def _detect_separator(lines: list[str]) -> str:
    """Return the character that splits some line into the most known column names.

    Without such a character, or in a tie, return the one that splits `lines` most consistently.
    """
    data_lines = ([line for line in lines if re.search(r"\d", line)] or lines)[-DIALECT_LINE_COUNT:]
    line_counts = Counter(
        character for line in data_lines for character in set(re.findall(r"[^\w.\"'+()-]", line))
    )
    candidates = sorted(
        character for character, count in line_counts.items() if 2 * count > len(data_lines)
    )
    text_lines = [line for line in lines if len(re.findall(r"[^\W\d]", line)) > len(line) / 2]
    # Names and dates contain spaces, so prefer a separator that splits a header like the data.
    for separator in set(candidates).intersection(",;\t|"):
        data_count = data_lines[len(data_lines) // 2].count(separator)
        if data_count and any(line.count(separator) == data_count for line in text_lines[-1:]):
            candidates = [candidate for candidate in candidates if candidate != " "]
    name_counts = {candidate: _count_known_names(text_lines, candidate) for candidate in candidates}
    best_count = max([2, *name_counts.values()])
    best = [candidate for candidate in candidates if name_counts[candidate] == best_count]
    # Spaces also pad cells between other separators, so a space has the lowest priority.
    best_without_space = [candidate for candidate in best if candidate != " "]
    if best_without_space:
        candidates = best_without_space
    elif best and set(candidates).isdisjoint(";\t|"):
        candidates = best
    common_candidates = [candidate for candidate in candidates if candidate in COMMON_SEPARATORS]
    candidates = common_candidates or candidates
    if len(candidates) > 1:
        import clevercsv  # slow to import

        try:
            dialect = clevercsv.Detector().detect("\n".join(data_lines), delimiters=candidates)
        except clevercsv.Error as error:
            raise csv.Error(error) from error
        if dialect and dialect.delimiter:
            return dialect.delimiter
    return candidates[0] if candidates else ","


def _count_known_names(lines: list[str], separator: str) -> int:
    """Return the highest number of known column names in any one of `lines`."""
    counts = (sum(bool(parse_header(cell)) for cell in line.split(separator)) for line in lines)
    return max(counts, default=0)


def _insert_row_name_header(rows: list[list[str]], lines: list[str]) -> None:
    """Prepend an empty cell to the header in `rows` if the data rows begin with R's row names.

    R writes a name for each row, quoted or counted from 1, in a column that has no header cell.
    """
    for index, (header, first, second) in enumerate(zip(rows, rows[1:], rows[2:], strict=False)):
        if len(header) + 1 == len(first) == len(second) > 2 and first[0] != second[0]:
            is_counted = (first[0], second[0]) == ("1", "2")
            is_only_name_quoted = re.match(r'"[^"]*".(.*\W)?(?<!")\d', lines[index + 1])
            if (is_counted or is_only_name_quoted) and first[-1]:
                header.insert(0, "")
            return
