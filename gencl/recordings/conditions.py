"""The optional `condition` of a drive: its day, group or treatment."""

import polars as pl

from gencl.errors import InputError
from gencl.recordings.layout import DRIVE_KEY
from gencl.recordings.table_file import ESCAPED_FORMULA_PATTERN

CONDITION = "condition"


def has_conditions(table: pl.DataFrame) -> bool:
    """Return whether `table` has the column as text. A custom signal of that name is numeric."""
    return table.schema.get(CONDITION) == pl.String


def parse_conditions(values: pl.Series) -> pl.Series:
    names = values.cast(pl.String).str.replace(ESCAPED_FORMULA_PATTERN, "$1")
    return names.str.strip_chars().str.normalize("NFC").replace("", None)


def split_drives_by_condition(table: pl.DataFrame) -> pl.DataFrame:
    """Return `table` with the condition appended to the name of each drive that has several."""
    if not has_conditions(table):
        return table
    table = table.with_columns(pl.col(DRIVE_KEY).str.strip_chars().str.normalize("NFC"))
    condition = pl.col(CONDITION).forward_fill().backward_fill().over(DRIVE_KEY)
    is_mixed = pl.col(CONDITION).n_unique().over(DRIVE_KEY) > 1
    drive = pl.when(is_mixed).then(pl.format("{} {}", "drive", CONDITION)).otherwise("drive")
    return table.with_columns(condition).with_columns(drive=drive)


def merge_conditions(
    table: pl.DataFrame, drives: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return both with each drive's condition, which either may give.

    `drives` has the column in any case, and `table` only if a drive has a condition.
    """
    entries = drives.select(*DRIVE_KEY, CONDITION)
    if has_conditions(table):
        entries = pl.concat([entries, table.select(entries.columns).unique(maintain_order=True)])
        table = table.drop(CONDITION)
    entries = entries.drop_nulls().unique(maintain_order=True)
    conflicts = entries.filter(pl.struct(DRIVE_KEY).is_duplicated())
    if len(conflicts):
        driver, drive, _ = conflicts.row(0)
        first, second, *_ = conflicts.filter(driver=driver, drive=drive)[CONDITION]
        raise InputError(
            f'Drive "{drive}" of "{driver}" has the conditions "{first}" and "{second}". '
            "Give it one condition, or give the drives different names."
        )
    if len(entries) and CONDITION not in table.columns:
        table = table.join(entries, DRIVE_KEY, "left", maintain_order="left")
    return table, drives.drop(CONDITION).join(entries, DRIVE_KEY, "left", maintain_order="left")
