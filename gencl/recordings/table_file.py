"""Reading and writing of tables. In CSV, text is escaped against spreadsheet formula injection."""

from pathlib import Path

import polars as pl

from gencl.files import write_atomically

FORMULA_PATTERN = r"^('*[-=+@\t\r])"
ESCAPED_FORMULA_PATTERN = r"^'('*[-=+@\t\r])"


def write_table(table: pl.DataFrame, path: Path) -> None:
    """Write `table` as Parquet if `path` has that suffix, and otherwise as CSV.

    In CSV, text that begins like a formula is prefixed with an apostrophe, which the readers
    remove.
    """
    escaped_text = pl.col(pl.String).str.replace(FORMULA_PATTERN, "'$1")
    rounded_floats = pl.col(pl.Float32, pl.Float64).cast(pl.Float64).round(6)
    with write_atomically(path) as temporary_path:
        if path.suffix == ".parquet":
            table.write_parquet(temporary_path)
        else:
            table.with_columns(escaped_text, rounded_floats).write_csv(temporary_path)


def read_table(path: Path) -> pl.DataFrame:
    """Return a CSV file that `write_table` wrote, with every column as unescaped text."""
    table = pl.read_csv(path, infer_schema=False, glob=False)
    return table.select(pl.all().str.replace(ESCAPED_FORMULA_PATTERN, "$1"))
