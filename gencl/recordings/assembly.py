"""Assembly of table fragments into one validated recording table."""

from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import polars as pl

from gencl.driving.inputs import EVERYONE, SPEED_LIMIT
from gencl.driving.lights import LIGHTS
from gencl.errors import InputError
from gencl.recordings.conditions import CONDITION, merge_conditions, split_drives_by_condition
from gencl.recordings.drives import add_fold_and_use
from gencl.recordings.fragment import TableFragment
from gencl.recordings.layout import DRIVE_KEY, LANE_COLUMNS, VALUE_COLUMNS
from gencl.recordings.ordering import DRIVE_INDEX_COLUMN, SOURCE_COLUMN, order_rows
from gencl.recordings.plausibility import check_plausibility
from gencl.recordings.positions import compute_speed_kmh, interpolate_held_fixes
from gencl.recordings.recordings import Recordings
from gencl.recordings.settings import ReadingSettings
from gencl.recordings.sheets import LINE_COLUMN
from gencl.recordings.sources import MAX_ROWS, build_size_error

SCHEMA = {
    **dict.fromkeys(DRIVE_KEY, pl.String()),
    **dict.fromkeys(("time_s", *VALUE_COLUMNS), pl.Float64()),
    "light": pl.Enum(LIGHTS),
}
MAX_RELATIVE_START_S = 3600 * 6  # A later start is a wall-clock time, not an elapsed time.


def assemble_recordings(
    fragments: Iterable[tuple[TableFragment, dict[str, str]]],
    drives_file: Path | None,
    settings: ReadingSettings,
) -> Recordings:
    """Validate and concatenate `fragments`.

    Each fragment is paired with default names for the driver and the drive, which apply if it has
    no such column.
    """
    tables: list[pl.DataFrame] = []
    descriptions: dict[str, Mapping[str, str]] = {}
    notes: dict[str, list[str]] = {}
    is_named_after_file = []
    dropped = Counter[str]()
    row_count = 0
    for source_index, (fragment, default_names) in enumerate(fragments):
        row_count += len(fragment.table)
        if row_count > MAX_ROWS:
            raise build_size_error(fragment.source)
        table = _complete_fragment(fragment, default_names, settings, dropped)
        tables.append(table.with_columns(pl.lit(source_index).alias(SOURCE_COLUMN)))
        descriptions[fragment.source] = fragment.column_descriptions
        is_named_after_file.append(fragment.is_named_after_file)
        for note in fragment.notes:
            notes.setdefault(note, []).append(fragment.source)
    sources = list(descriptions)
    table = (
        tables[0]
        if len(tables) == 1
        else order_rows(pl.concat(tables, how="diagonal"), sources, dropped)
    )
    for name in settings.custom_inputs.values():
        if not table[name].count():
            raise InputError(
                f'{sources[0]}: no column "{name}" has values, though `signals` names it.'
            )

    drive_indices = table[DRIVE_INDEX_COLUMN].to_numpy()
    drive_count = drive_indices[-1] + 1
    first_rows = np.searchsorted(drive_indices, np.arange(drive_count, dtype=drive_indices.dtype))
    start_times_s = table["time_s"].gather(first_rows)
    # The date and time of a drive could identify its driver.
    if (start_times_s > MAX_RELATIVE_START_S).any():
        elapsed_s = table["time_s"] - start_times_s.gather(table[DRIVE_INDEX_COLUMN])
        table = table.with_columns(elapsed_s.round(6))
    drives = table.select(DRIVE_KEY)[first_rows].with_columns(
        first=first_rows,
        after_file=pl.Series(is_named_after_file).gather(table[SOURCE_COLUMN].gather(first_rows)),
    )
    table, drives = merge_conditions(table, add_fold_and_use(drives, drives_file, settings))
    return Recordings(
        table=table.drop(LINE_COLUMN, SOURCE_COLUMN, DRIVE_INDEX_COLUMN),
        drives=drives,
        columns=descriptions,
        notes=notes,
        dropped={cause: count for cause, count in dropped.items() if count > 0},
        custom_inputs=settings.custom_inputs,
    )


def _complete_fragment(
    fragment: TableFragment,
    default_names: dict[str, str],
    settings: ReadingSettings,
    dropped: Counter[str],
) -> pl.DataFrame:
    """Return the fragment's table with all columns, ordered and validated.

    This also updates `dropped`, `fragment.notes` and `fragment.is_named_after_file`.
    """
    table = fragment.table
    present = set(table.columns)
    dropped.update(fragment.dropped)
    if "driver" not in present and "driver" not in default_names:
        fragment.notes.append(f"no column or path_pattern names the driver, so it is `{EVERYONE}`")
    if "drive" not in present and "{drive}" not in (settings.path_pattern or ""):
        fragment.is_named_after_file = True
        fragment.notes.append(
            "no column or path_pattern names the drive, so results identify it by a number"
        )
    defaults = {"driver": EVERYONE, SPEED_LIMIT: settings.speed_limit_kmh, **default_names}
    schema = SCHEMA | dict.fromkeys(settings.custom_inputs.values(), pl.Float64())
    default_columns = [
        pl.lit(defaults.get(name), dtype).alias(name)
        for name, dtype in schema.items()
        if name not in present
    ]
    table = table.with_columns(pl.lit(0).alias(SOURCE_COLUMN), *default_columns)
    table = split_drives_by_condition(table)
    if "time_s" not in present:
        table = table.with_columns(
            time_s=pl.int_range(pl.len()).over(DRIVE_KEY) / (settings.rate_hz or 1)
        )

    has_speed = "speed_kmh" in present
    required = ["time_s", "speed_kmh"] if has_speed else ["time_s", "x", "y"]
    # A missing position is NaN, which `has_nulls` does not detect.
    if not has_speed or any(table[name].has_nulls() for name in required):
        row_count = len(table)
        table = table.filter(pl.all_horizontal(pl.col(required).is_finite()))
        dropped["rows without a time or a speed"] += row_count - len(table)
    if not len(table):
        raise InputError(f"{fragment.source}: there is no row with both a time and a speed.")
    table = order_rows(table, [fragment.source], dropped)
    if not has_speed:
        table = table.with_columns(speed_kmh=_derive_speed_kmh(table))
        fragment.notes.append("the speed comes from the positions")
    fragment.notes += check_plausibility(
        table, fragment.source, settings.signals_ahead, fragment.source_headers
    )
    optional_columns = [
        name
        for name in (*LANE_COLUMNS, CONDITION)
        if name in present - schema.keys() and table[name].count()
    ]
    return table.select(LINE_COLUMN, *schema, *optional_columns, DRIVE_INDEX_COLUMN)


def _derive_speed_kmh(table: pl.DataFrame) -> pl.Series:
    time_s = table["time_s"].to_numpy()
    drive_indices = table[DRIVE_INDEX_COLUMN].to_numpy()
    points_m = interpolate_held_fixes(time_s, table.select("x", "y").to_numpy(), drive_indices)
    return pl.Series(compute_speed_kmh(time_s, points_m, drive_indices)).fill_nan(0)
