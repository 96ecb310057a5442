"""The fold and use of each drive, from `drives.csv` and the settings `exclude` and `forgotten`."""

import re
import shlex
from collections.abc import Collection
from pathlib import Path

import polars as pl

from gencl.errors import InputError
from gencl.files import hash_json
from gencl.recordings.column_specs import IGNORE
from gencl.recordings.conditions import CONDITION, parse_conditions
from gencl.recordings.header_row import read_named_columns
from gencl.recordings.layout import DRIVE_KEY
from gencl.recordings.settings import ReadingSettings

DRIVES_FILE = "drives.csv"
# Informational columns, which are ignored. The last five occur in the data set fernlund2004.
COMMENT_COLUMN_PATTERN = re.compile(
    r"(?i)(note|comment|remark)s?|printed_as|kind|light_change|step_s|step_from"
)
USES = ("train", "validate", "speed_only", "exclude")


def is_forgotten(drives: pl.DataFrame, forgotten: Collection[str]) -> pl.Series:
    """Return for each of `drives` whether [driver] or [driver, drive] has a hash in `forgotten`."""
    flags = [
        hash_json([driver]) in forgotten or hash_json([driver, drive]) in forgotten
        for driver, drive in drives.select(DRIVE_KEY).rows()
    ]
    return pl.Series(flags, dtype=pl.Boolean)


def add_fold_and_use(
    drives: pl.DataFrame, drives_file: Path | None, settings: ReadingSettings
) -> pl.DataFrame:
    """Return `drives`, which has one row per drive, with fold, use and condition added."""
    if drives_file:
        entries = _read_drives_file(drives_file, drives, settings)
        key = [name for name in DRIVE_KEY if name in entries.columns]
        drives = drives.join(entries, on=key, how="left", maintain_order="left")
    else:
        drives = drives.with_columns(
            pl.lit(None, pl.String).alias(name) for name in ("fold", "use", CONDITION)
        )
    identifiers = [drives["driver"], drives["drive"], drives["driver"] + "/" + drives["drive"]]
    excluded_names = pl.Series(settings.exclude, dtype=pl.String).str.normalize("NFC").to_list()
    unknown_names = set(excluded_names).difference(*identifiers)
    if unknown_names:
        raise InputError(f'exclude: no driver or drive is named "{min(unknown_names)}".')
    is_excluded = pl.any_horizontal(names.is_in(excluded_names) for names in identifiers)
    is_excluded |= is_forgotten(drives, settings.forgotten)
    return drives.with_columns(
        use=pl.when(is_excluded).then(pl.lit("exclude")).otherwise(pl.col("use").fill_null("train"))
    )


def _read_drives_file(path: Path, drives: pl.DataFrame, settings: ReadingSettings) -> pl.DataFrame:
    """Return the validated entries of the file: drive, fold, use, condition and any driver."""
    columns, other_headers = read_named_columns(
        path, ("drive",), ("driver", "fold", "use", CONDITION), settings
    )
    # With a misspelt header `use`, held-out drives would silently become training data.
    for header in other_headers:
        if not COMMENT_COLUMN_PATTERN.fullmatch(header) and settings.columns.get(header) != IGNORE:
            raise InputError(
                f'{path}: column "{header}" is none of driver, drive, fold, use and condition. '
                f"Rename it, or pass --set {shlex.quote(f'columns.{header}={IGNORE}')}."
            )
    key = [name for name in DRIVE_KEY if name in columns]
    entries = pl.DataFrame(
        {name: columns[name].values.str.strip_chars().str.normalize("NFC") for name in key}
    )
    for name in ("fold", "use"):
        values = columns[name].normalize_text() if name in columns else pl.lit(None, pl.String)
        entries = entries.with_columns(values.alias(name))
    conditions = parse_conditions(columns[CONDITION].values) if CONDITION in columns else None
    entries = entries.with_columns(pl.lit(conditions, pl.String).alias(CONDITION))
    if "use" in columns:
        columns["use"].reject_cells(~entries["use"].is_in(USES), f"is none of {', '.join(USES)}")
    entry_keys = entries.select(pl.struct(key)).to_series()
    columns["drive"].reject_cells(~entry_keys.is_first_distinct(), "is listed twice")
    # A held-out drive with a misspelt name would likewise become training data.
    unlisted_drives = drives.join(entries, on=key, how="anti")
    if len(unlisted_drives):
        is_unknown = ~entry_keys.is_in(drives.select(pl.struct(key)).to_series().implode())
        is_held_out = entries["use"].is_in(["validate", "exclude"])
        columns["drive"].reject_cells(is_unknown & is_held_out, "is not among the recordings")
    return entries
