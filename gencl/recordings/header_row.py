"""Detection of a sheet's header row, and the mapping from its columns to quantities."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from gencl.errors import InputError
from gencl.recordings.cells import MISSING_MARKERS, Column
from gencl.recordings.column_specs import (
    FALLBACK_TIME_SPECS,
    IGNORE,
    ColumnSpec,
    is_unit,
    normalize_name,
    parse_custom_header,
    parse_header,
    split_column_setting,
)
from gencl.recordings.fcd import get_fcd_columns
from gencl.recordings.formats import open_sheets
from gencl.recordings.settings import ReadingSettings
from gencl.recordings.sheets import LINE_COLUMN, BodyLayout, ColumnTypes, Sheet, build_read_error
from gencl.recordings.sources import is_workbook

NUMBER_START_PATTERN = re.compile(r"\s*[-+]?[.,]?\d")
VALUE_PATTERN = re.compile(r"\W{0,2}\d(?!\d*: )|.*\d:\d")  # Not a label such as "1: gps".
COMMENT_PATTERN = re.compile(r"[*#%]|//")
TABLE_PREFIX_PATTERN = re.compile(r"^\$\w+:")  # As in Vissim's "$VEHICLE:SIMSEC".
SUMMARY_LABEL_PATTERN = r"(?i)^\W*(grand |sub)?(totals?|sum|summe|gesamt|mean|average)\W*$"
MAX_SUMMARY_ROWS = 3  # At the end of a sheet.


@dataclass(frozen=True)
class Header:
    """A sheet with its column names, its row of units and the layout of its data rows."""

    sheet: Sheet
    names: list[str]  # An unnamed column is named by its 1-based position.
    units: list[str]
    body: BodyLayout

    def find_column(self, key: str) -> int | None:
        """Return the index of the column whose name or 1-based position is `key`, or None."""
        if key in self.names:
            return self.names.index(key)
        normalized_names = [normalize_name(name) for name in self.names]
        if normalize_name(key) in normalized_names:
            return normalized_names.index(normalize_name(key))
        if key.isdecimal() and 0 < int(key) <= len(self.names):
            return int(key) - 1
        return None

    def resolve_specs(self, settings: ReadingSettings) -> dict[int, ColumnSpec]:
        """Return the spec of each recognised column, by column index.

        For each quantity, `settings.columns` takes precedence over the header names, and those
        over the first column in FALLBACK_TIME_SPECS.
        """
        columns = get_fcd_columns(self.names, bool(settings.site)) | settings.columns
        overrides = {self.find_column(key): text for key, text in columns.items()}
        specs: dict[int, ColumnSpec] = {}
        inferred: dict[int, ColumnSpec] = {}
        fallback: dict[int, ColumnSpec] = {}
        for index, name in enumerate(self.names):
            override = overrides.get(index)
            if override == IGNORE:
                continue
            spec = self._parse_spec(index, override, settings)
            if override is not None:
                if spec:
                    specs[index] = spec
            elif spec:
                inferred[index] = spec
            elif not fallback and normalize_name(name) in FALLBACK_TIME_SPECS:
                fallback[index] = FALLBACK_TIME_SPECS[normalize_name(name)]
        for candidates in (inferred, fallback):
            resolved = {spec.quantity for spec in specs.values()}
            specs |= {i: spec for i, spec in candidates.items() if spec.quantity not in resolved}
        return specs

    def _parse_spec(
        self, index: int, override: str | None, settings: ReadingSettings
    ) -> ColumnSpec | None:
        """Return the spec of column `index` from `override`, or from its name if that is None."""
        name = self.names[index]
        sign, text, vehicle = (
            (1, name, None) if override is None else split_column_setting(override)
        )
        spec = parse_custom_header(text, settings.custom_inputs) or parse_header(text)
        if spec is None:
            return None
        if not spec.unit and spec.unit_factors:
            name_spec = parse_header(name)
            unit = (name_spec and name_spec.unit) or normalize_name(self.units[index]) or None
            spec = replace(spec, unit=unit)
        return replace(spec, sign=sign, vehicle=vehicle)

    def skip_annotations(self, settings: ReadingSettings) -> "Header":
        """Return the header with its body after any comments, section titles and rows of labels."""
        indices = [i for i, spec in self.resolve_specs(settings).items() if spec.unit_factors]
        missing_markers = {*MISSING_MARKERS, *map(str.lower, settings.missing)}
        first_row, width = self.body
        header = self
        for index, raw_row in enumerate(self.sheet.preview_rows[first_row:], first_row):
            row = [cell.strip() for cell in raw_row]
            if not any(row):
                continue
            cells = {row[i].lower() for i in indices if i < len(row)} - missing_markers
            is_label = bool(cells or len(row) == 1) and not any(map(VALUE_PATTERN.match, cells))
            is_comment = COMMENT_PATTERN.match(row[0]) and len(row) != width
            is_data = raw_row[-1].endswith("\n")  # A quoted cell continues on the next line.
            is_data |= not is_label and (not is_comment or _is_numeric_row(row))
            if is_data or not indices:
                return header
            if len(row) >= width and _is_unit_row(row) and not (is_comment or any(header.units)):
                header = replace(header, units=row)
            header = replace(header, body=BodyLayout(index + 1, width))
        return self

    def load_columns(
        self, column_types: ColumnTypes, dropped: Counter[str] | None = None
    ) -> dict[int, Column]:
        """Return the columns in `column_types`, by index.

        Rows in which all of them are empty, and summary rows at the end, are removed and counted
        in `dropped`.
        """
        try:
            # The first column is always loaded, because it holds the labels of summary rows.
            frame, drop_counts = self.sheet.load_body(self.body, {0: pl.String(), **column_types})
        except pl.exceptions.PolarsError as error:
            raise build_read_error(self.sheet.label, error) from None
        names = [str(index) for index in column_types]
        if sum(not frame[name].has_nulls() for name in names) <= 1:
            row_count = len(frame)
            is_filled = pl.col(names).cast(pl.String).str.strip_chars().str.len_bytes() > 0
            frame = frame.filter(pl.any_horizontal(is_filled))
            drop_counts["empty rows"] = row_count - len(frame)
        last_labels = frame["0"].tail(MAX_SUMMARY_ROWS + 1).cast(pl.String)
        is_summary = last_labels.str.contains(SUMMARY_LABEL_PATTERN)
        if len(frame) > MAX_SUMMARY_ROWS and not is_summary[0]:
            summary_count = int(is_summary.fill_null(False).reverse().cum_min().sum())
            drop_counts["rows of totals"] = summary_count
            frame = frame.head(len(frame) - summary_count)
        if dropped is not None:
            dropped.update(drop_counts)
        return {
            index: Column(
                self.sheet.label, self.names[index], frame[str(index)], frame[LINE_COLUMN]
            )
            for index in column_types
        }


def detect_header(
    sheet: Sheet, is_known_name: Callable[[str], object], has_positional_keys: bool = False
) -> Header:
    """Return the header of `sheet`, as found in its preview rows.

    `has_positional_keys` is true if the settings address columns by position. A header row whose
    width differs from that of the data rows is then discarded.
    """
    rows = [[cell.strip() for cell in row] for row in sheet.preview_rows]
    rows = [row and [TABLE_PREFIX_PATTERN.sub("", row[0]), *row[1:]] for row in rows]
    header_index = _find_header_index(rows, is_known_name)
    names = _get_row(rows, header_index)
    next_row = _get_row(rows, header_index + 1)
    has_unit_row = _is_unit_row(next_row)
    first_row = header_index + (2 if has_unit_row else 1)
    data_rows = [row for row in rows[first_row:] if any(row[1:]) or _is_numeric_row(row)]
    data_rows = data_rows or [names]
    modal_width = Counter(map(len, data_rows)).most_common(1)[0][0]
    if not any(names[modal_width:]):  # The header row may end in a separator.
        names = names[:modal_width]
    has_wrong_width = modal_width < len(names) or any(data_rows[0][len(names) :])
    if not names or (has_positional_keys and has_wrong_width):
        names = [""] * modal_width
        has_unit_row = False
        first_row += next(
            (offset for offset, row in enumerate(rows[first_row:]) if len(row) == modal_width), 0
        )
    units = next_row[: len(names)] if has_unit_row else []
    units += [""] * (len(names) - len(units))
    names = [name or str(position) for position, name in enumerate(names, 1)]
    return Header(sheet, names, units, BodyLayout(first_row, len(names)))


def _find_header_index(rows: list[list[str]], is_known_name: Callable[[str], object]) -> int:
    """Return the index of the first non-numeric row with the most known names.

    In a tie, a comment loses. If no name is known, return the index of the last row before the
    first numeric one that is not blank or a title, or -1.
    """
    is_numeric = [_is_numeric_row(row) for row in rows]
    known_counts = [
        0 if is_numeric[index] else sum(bool(is_known_name(cell)) for cell in row)
        for index, row in enumerate(rows)
    ]
    if any(known_counts):
        is_comment = [bool(COMMENT_PATTERN.match("".join(row))) for row in rows]
        return max(range(len(rows)), key=lambda index: (known_counts[index], not is_comment[index]))
    if not any(is_numeric):
        return 0
    data_index = is_numeric.index(True)
    min_width = min(2, len(rows[data_index]))
    return max((i for i in range(data_index) if len(rows[i]) >= min_width), default=-1)


def _get_row(rows: list[list[str]], index: int) -> list[str]:
    return rows[index] if 0 <= index < len(rows) else []


def _is_numeric_row(row: list[str]) -> bool:
    """Return whether most of the non-empty cells of `row` begin with a number."""
    numeric_count = sum(bool(NUMBER_START_PATTERN.match(cell)) for cell in row)
    return 2 * numeric_count > sum(bool(cell) for cell in row)


def _is_unit_row(row: list[str]) -> bool:
    """Return whether `row` has a non-numeric unit, and no number except units such as "0-100"."""
    has_text_unit = any(is_unit(cell) and not NUMBER_START_PATTERN.match(cell) for cell in row)
    has_data = any(NUMBER_START_PATTERN.match(cell) and not is_unit(cell) for cell in row)
    return has_text_unit and not has_data


def open_auxiliary_sheet(path: Path, settings: ReadingSettings) -> Sheet:
    """Return the first sheet of a file that accompanies the recordings.

    Another program may have written the file, so `settings.separator` does not apply to it.
    """
    return open_sheets(path, settings.model_copy(update={"separator": None}))[0]


def read_named_columns(
    path: Path, required: tuple[str, ...], optional: tuple[str, ...], settings: ReadingSettings
) -> tuple[dict[str, Column], list[str]]:
    """Return an auxiliary file's `required` and `optional` columns as text, and its other names."""
    expected_names = (*required, *optional)
    normalized_names = {normalize_name(name) for name in expected_names}
    header = detect_header(
        open_auxiliary_sheet(path, settings), lambda cell: normalize_name(cell) in normalized_names
    )
    indices = {}
    for name in expected_names:
        index = header.find_column(name)
        if index is not None:
            indices[name] = index
        elif name in required:
            raise InputError(f'{path}: there is no column "{name}". Add it to the header.')
    columns = header.load_columns(dict.fromkeys(indices.values(), pl.String()))
    other_names = [
        name
        for index, name in enumerate(header.names)
        if index not in columns and not name.isdecimal()
    ]
    return {name: columns[index] for name, index in indices.items()}, other_names


def read_headers(
    path: Path,
    settings: ReadingSettings,
    notes: list[str] | None = None,
    keep_unrecognized: bool = False,
) -> list[Header]:
    """Return the headers of the sheets of `path` that hold recordings.

    The candidates are `settings.sheet` or else the visible sheets. One with fewer than two
    recognised columns is skipped, unless `keep_unrecognized` is true; if all would be, the first
    is kept. The reasons for skipping sheets are appended to `notes`.
    """
    all_sheets = open_sheets(path, settings)
    configured_names = {normalize_name(key) for key in settings.columns if not key.isdecimal()}
    has_positional_keys = any(key.isdecimal() for key in settings.columns)

    def is_known_name(cell: str) -> bool:
        return normalize_name(cell) in configured_names or parse_header(cell) is not None

    candidates = [
        detect_header(sheet, is_known_name, has_positional_keys).skip_annotations(settings)
        for sheet in _select_sheets(path, all_sheets, settings.sheet)
    ]
    headers = [
        header
        for header in candidates
        if keep_unrecognized or len(header.resolve_specs(settings)) > 1
    ] or candidates[:1]
    if notes is not None and not settings.sheet:
        selected_names = {header.sheet.name for header in headers}
        reasons = dict.fromkeys(
            "is hidden" if sheet.is_hidden else "holds no recording"
            for sheet in all_sheets
            if sheet.name not in selected_names
        )
        notes.extend(f"a sheet is not read, because it {reason}" for reason in reasons)
    return headers


def check_column_keys(setting: str, keys: Collection[str], headers: Iterable[Header]) -> None:
    """Raise an InputError for a key of `setting` that matches no column in any of `headers`."""
    unmatched_keys = list(keys)
    names: dict[str, None] = {}
    remaining_headers = iter(headers)  # Opening a file is slow, so stop once all keys match.
    while unmatched_keys and (header := next(remaining_headers, None)):
        unmatched_keys = [key for key in unmatched_keys if header.find_column(key) is None]
        names |= dict.fromkeys(header.names)
    if unmatched_keys:
        raise InputError(
            f'{setting}: no file has a column "{unmatched_keys[0]}". Correct or remove this key. '
            f"The columns are: {', '.join(names)[:300] or 'none'}."
        )


def _select_sheets(path: Path, sheets: list[Sheet], sheet_name: str | None) -> list[Sheet]:
    if not (sheet_name and is_workbook(path)):
        return [sheet for sheet in sheets if not sheet.is_hidden] or sheets
    matches = [sheet for sheet in sheets if sheet.name == sheet_name]
    if not matches:
        available = ", ".join(str(sheet.name) for sheet in sheets)
        raise InputError(f"{path}: there is no sheet {sheet_name}, only {available}.")
    return matches
