"""Removal of the rows of forgotten drivers and drives from the content of users' files."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from gencl.driving.inputs import EVERYONE
from gencl.recordings.column_specs import split_column_setting
from gencl.recordings.conditions import CONDITION, parse_conditions, split_drives_by_condition
from gencl.recordings.drives import is_forgotten
from gencl.recordings.header_row import Header, read_headers
from gencl.recordings.layout import DRIVE_KEY
from gencl.recordings.read import classify_files, find_site, iterate_sheets
from gencl.recordings.settings import ReadingSettings
from gencl.recordings.sheets import LINE_COLUMN
from gencl.recordings.sources import is_compressed
from gencl.recordings.table_file import ESCAPED_FORMULA_PATTERN


def remove_forgotten_rows(
    files: Sequence[Path], settings: ReadingSettings
) -> dict[Path, bytes | None]:
    """Return the remaining content of each of `files` that has rows in `settings.forgotten`.

    The content is b"" if no row remains, and None if the rows cannot be removed from the file.
    No file is modified.
    """
    if not settings.forgotten:
        return {}
    files, drives_file, _ = classify_files(files, settings)
    if not files:
        return {}
    is_platoon = any(split_column_setting(text)[2] for text in settings.columns.values())
    if is_platoon or find_site(files, settings):
        # A forgotten driver's vehicle is also traffic in the drives of others.
        return dict.fromkeys(files)

    sheet_keys: dict[Path, list[pl.DataFrame]] = {}
    for file, header, default_names in iterate_sheets(files, settings):
        keys = _read_row_keys(header, {"driver": EVERYONE} | default_names, settings)
        sheet_keys.setdefault(file, []).append(keys)
    row_keys = {file: pl.concat(tables) for file, tables in sheet_keys.items()}
    drives = pl.concat(row_keys.values()).select(DRIVE_KEY).unique()
    drives = drives.with_columns(is_forgotten=is_forgotten(drives, settings.forgotten))
    if drives_file:
        default_settings = ReadingSettings()
        header = read_headers(drives_file, default_settings)[0]
        row_keys[drives_file] = _read_row_keys(header, {}, default_settings)

    contents: dict[Path, bytes | None] = {}
    for file, keys in row_keys.items():
        key_columns = [name for name in DRIVE_KEY if name in keys.columns]
        forgotten_keys = (
            drives.group_by(key_columns).agg(pl.col("is_forgotten").all()).filter("is_forgotten")
        )
        line_numbers = keys.join(forgotten_keys, on=key_columns)[LINE_COLUMN]
        if line_numbers.is_empty():
            continue
        if len(line_numbers) == len(keys):
            contents[file] = b""
        else:
            contents[file] = _remove_lines(file, set(line_numbers))
    return contents


def _read_row_keys(
    header: Header, default_names: Mapping[str, str], settings: ReadingSettings
) -> pl.DataFrame:
    """Return the line number, driver and drive of every row of the sheet."""
    indices = {
        spec.quantity: index
        for index, spec in header.resolve_specs(settings).items()
        if spec.quantity in (*DRIVE_KEY, CONDITION)
    }
    columns = header.load_columns(dict.fromkeys(indices.values() or [0], pl.String()))
    names = {key: columns[index].values.cast(pl.String) for key, index in indices.items()}
    table = pl.DataFrame({LINE_COLUMN: next(iter(columns.values())).line_numbers, **names})
    table = table.with_columns(
        pl.lit(name).alias(key) for key, name in default_names.items() if key not in names
    )
    if CONDITION in names and set(DRIVE_KEY) <= set(table.columns):
        table = split_drives_by_condition(table.with_columns(parse_conditions(table[CONDITION])))
    key_columns = sorted(set(table.columns) - {LINE_COLUMN, CONDITION})
    unescaped = pl.col(pl.String).fill_null("").str.replace(ESCAPED_FORMULA_PATTERN, "$1")
    return table.select(LINE_COLUMN, pl.col(key_columns)).with_columns(
        unescaped.str.strip_chars().str.normalize("NFC")
    )


def _remove_lines(file: Path, line_numbers: set[int]) -> bytes | None:
    """Return the content of `file` without the 1-based `line_numbers`, or None if unsupported."""
    if is_compressed(file):
        return None
    if file.suffix.lower() == ".parquet":
        table = pl.read_parquet(file, glob=False)
        buffer = io.BytesIO()
        # The header counts as line 1.
        table.filter(~pl.int_range(2, len(table) + 2).is_in(line_numbers)).write_parquet(buffer)
        return buffer.getvalue()
    lines = file.read_bytes().splitlines(keepends=True)
    # Lines do not correspond to rows in XML, workbooks, UTF-16, or text with multi-line cells.
    is_xml = lines[0].lstrip(b"\xef\xbb\xbf").startswith(b"<")
    if is_xml or any(b"\0" in line or line.count(b'"') % 2 for line in lines):
        return None
    return b"".join(line for number, line in enumerate(lines, 1) if number not in line_numbers)
