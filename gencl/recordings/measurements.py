"""Conversion of a sheet's columns to the recording table's units. No unit is ever guessed."""

import shlex
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from gencl.errors import InputError
from gencl.recordings.cells import (
    MISSING_NUMBERS,
    Column,
    detect_decimal_mark,
    parse_numbers,
    set_null_where,
)
from gencl.recordings.clocks import (
    count_minute_rollovers,
    is_clock_column,
    is_packed_clock,
    parse_clock_times_s,
    unpack_clock_s,
)
from gencl.recordings.column_specs import (
    DEGREE_UNITS,
    FRAME_UNIT,
    PACKED_CLOCK_UNIT,
    PEDAL_UNITS,
    POSITION_QUANTITIES,
    SECOND_UNIT,
    TIME_UNITS,
    ColumnSpec,
    normalize_name,
)
from gencl.recordings.header_row import Header
from gencl.recordings.layout import DRIVE_KEY, MAX_RATE_HZ, MIN_RATE_HZ
from gencl.recordings.settings import ReadingSettings
from gencl.recordings.sheets import LINE_COLUMN

MAX_DEGREES = {"latitude": 90, "longitude": 360}
EPOCH_NAME_PREFIXES = ("unix", "epoch", "utc")  # In place of a unit, these give only the origin.
MIN_UNIX_TIME_S = 6e8  # The year 1989.
MAX_UNIX_TIME_S = 5e9  # The year 2128.


@dataclass
class Measurements:
    """The columns of one sheet, keyed by quantity.

    Attributes:
        line_numbers: The source line of each row.
        columns: The unconverted columns.
        dropped: The number of dropped rows, by cause.
        values: Numbers in the recording table's units. Textual quantities are unchanged.
        source_units: The unit that each quantity has in the file.
    """

    line_numbers: pl.Series
    columns: dict[str, Column]
    dropped: Counter[str]
    values: dict[str, pl.Series] = field(default_factory=dict)
    source_units: dict[str, str | None] = field(default_factory=dict)

    def to_frame(self) -> pl.DataFrame:
        return pl.DataFrame({LINE_COLUMN: self.line_numbers, **self.values})


def read_measurements(
    header: Header, specs: Mapping[int, ColumnSpec], settings: ReadingSettings
) -> Measurements:
    """Load the columns in `specs`, which is keyed by column index, and convert their units."""
    _check_unique_quantities(header, specs)
    dropped = Counter[str]()
    columns = _load_filtered_columns(header, specs, settings, dropped)
    numeric_columns = [
        columns[spec.quantity]
        for spec in specs.values()
        if spec.unit_factors and not is_clock_column(columns[spec.quantity])
    ]
    decimal_mark = settings.decimal_mark or detect_decimal_mark(numeric_columns)
    measurements = Measurements(next(iter(columns.values())).line_numbers, columns, dropped)
    for spec in specs.values():
        column = columns[spec.quantity]
        if not spec.unit_factors:
            values = column.values
            unit = None
        elif spec.quantity == "time" and is_clock_column(column):
            values = parse_clock_times_s(column, settings.missing)
            unit = "clock"
        else:
            values, unit = _convert_column(column, spec, decimal_mark, settings)
        if spec.unit_factors is DEGREE_UNITS:
            option = _format_set_option(column, spec, "e7", settings)
            column.reject_cells(
                values.abs() > MAX_DEGREES[spec.quantity],
                f"is not in degrees. If it is scaled, pass {option}, or e6",
            )
        measurements.values[spec.quantity] = values
        measurements.source_units[spec.quantity] = unit
    return measurements


def _check_unique_quantities(header: Header, specs: Mapping[int, ColumnSpec]) -> None:
    first_indices: dict[str, int] = {}
    for index, spec in specs.items():
        first_index = first_indices.setdefault(spec.quantity, index)
        if first_index != index:
            # A position would also apply to other files, so it is advised only for equal names.
            name = header.names[index]
            key = name if header.find_column(name) == index else str(index + 1)
            raise InputError(
                f'{header.sheet.label}: both "{header.names[first_index]}" and '
                f'"{header.names[index]}" may be the {spec.quantity}. Pass '
                f"{_format_column_option(key, 'ignore')}, or the same for column {first_index + 1}."
            )


def _load_filtered_columns(
    header: Header,
    specs: Mapping[int, ColumnSpec],
    settings: ReadingSettings,
    dropped: Counter[str],
) -> dict[str, Column]:
    """Return the columns in `specs` by quantity, with only the rows that match `settings.keep`."""
    filters = {}
    for name, accepted in settings.keep.items():
        index = header.find_column(name)
        if index is None:
            raise InputError(
                f'{header.sheet.label}: there is no column "{name}", which a row filter names.'
            )
        accepted_values = [accepted] if isinstance(accepted, str) else accepted
        filters[index] = [value.lower() for value in accepted_values]
    column_types = {
        index: pl.Float64() if spec.unit_factors else pl.String() for index, spec in specs.items()
    }
    columns = header.load_columns(column_types | dict.fromkeys(filters, pl.String()), dropped)
    for filter_index, values in filters.items():
        is_kept = columns[filter_index].normalize_text().is_in(values).fill_null(False)
        dropped["rows that `keep` leaves out"] += int((~is_kept).sum())
        columns = {index: column.filter_rows(is_kept) for index, column in columns.items()}
    # SUMO, for one, writes a row with only the time for a step without vehicles.
    for key_index in (index for index, spec in specs.items() if spec.quantity in DRIVE_KEY):
        is_empty = columns[key_index].values.is_null()
        if is_empty.any():
            for index, spec in specs.items():
                if spec.unit_factors and spec.quantity != "time":
                    is_empty &= columns[index].normalize_text(settings.missing).is_null()
            dropped["rows without a vehicle"] += int(is_empty.sum())
            columns = {index: column.filter_rows(~is_empty) for index, column in columns.items()}
    return {spec.quantity: columns[index] for index, spec in specs.items()}


def _convert_column(
    column: Column, spec: ColumnSpec, decimal_mark: str, settings: ReadingSettings
) -> tuple[pl.Series, str | None]:
    """Return the numbers of `column` in the recording table's unit, and their source unit."""
    values, cell_units = parse_numbers(column, decimal_mark, settings.missing)
    if spec.quantity not in ("time", *POSITION_QUANTITIES):
        values = set_null_where(values, values.is_in(list(map(float, MISSING_NUMBERS))))
    unit = spec.unit if cell_units is None else _resolve_cell_unit(column, spec, cell_units)
    if spec.quantity == "time":
        if not unit or unit.startswith(EPOCH_NAME_PREFIXES):
            unit = PACKED_CLOCK_UNIT if count_minute_rollovers(values) else _infer_time_unit(values)
        # One rollover may be a dropout, so it does not override a stated unit.
        is_packed = unit == SECOND_UNIT and count_minute_rollovers(values) > 1
        if is_packed or (unit or "").startswith(PACKED_CLOCK_UNIT):
            column.reject_cells(~is_packed_clock(values), "is not a time in the format hhmmss")
            return unpack_clock_s(values), PACKED_CLOCK_UNIT
    if unit == FRAME_UNIT and not settings.rate_hz:
        column.raise_error("counts frames. Give the frame rate, as in --set rate_hz=25")
    if unit in spec.unit_factors:
        factor = spec.sign * spec.unit_factors[unit]
        if unit == FRAME_UNIT and settings.rate_hz:
            factor /= settings.rate_hz
        return (values if factor == 1 else values * factor), unit
    # `compute_pedal` determines the scale of throttle and brake together.
    is_pedal = spec.unit_factors is PEDAL_UNITS
    is_in_degrees = spec.unit_factors is DEGREE_UNITS and not unit
    if is_pedal or is_in_degrees or not values.count():
        return values, unit
    table_unit = next(iter(spec.unit_factors))
    if spec.quantity == "time" and (is_packed_clock(values) & (values >= 10_000)).all():
        table_unit = PACKED_CLOCK_UNIT
    problem = f"has the unit {unit}, which is not known" if unit else "has no unit"
    name = settings.custom_inputs.get(spec.quantity, spec.quantity)
    example = f"{name} ({'km/h' if table_unit == 'kmh' else table_unit})"
    column.raise_error(
        f'{problem}. Add one to the header, as in "{example}", '
        f"or pass {_format_set_option(column, spec, table_unit, settings)} with the correct unit"
    )


def _resolve_cell_unit(column: Column, spec: ColumnSpec, cell_units: pl.Series) -> str | None:
    """Return the column's unit, after checking that all `cell_units` are equivalent to it."""
    unit = spec.unit
    for spelling in cell_units.drop_nulls().unique(maintain_order=True):
        cell_unit = normalize_name(spelling)
        if cell_unit not in spec.unit_factors:
            column.reject_cells(cell_units == spelling, "is not a number with a known unit")
        unit = unit or cell_unit
        if spec.unit_factors.get(unit) != spec.unit_factors[cell_unit]:
            column.reject_cells(
                cell_units == spelling, f"is not in {unit}, the unit of the rest of the column"
            )
    return unit


def _format_set_option(
    column: Column, spec: ColumnSpec, unit: str, settings: ReadingSettings
) -> str:
    """Return the command-line option that declares `column` to be in `unit`."""
    value = settings.custom_inputs.get(spec.quantity, f"{spec.quantity}_{unit}")
    if spec.sign < 0:
        value = f"-{value}"
    if spec.vehicle:
        value += f" of {spec.vehicle}"
    return _format_column_option(column.header, value)


def _format_column_option(key: str, value: str) -> str:
    # An equals sign would end the key, and names are matched without punctuation.
    return "--set " + shlex.quote(f"columns.{key.replace('=', '')}={value}")


def _infer_time_unit(values: pl.Series) -> str | None:
    """Return the unit of times that state none, or None if it is ambiguous.

    The candidates are the units that give a supported sample rate. If some of them also give a
    plausible Unix time, only those remain.
    """
    times = values.drop_nulls().head(10_000).to_numpy()
    steps = np.diff(times)
    steps = steps[steps > 0]
    if not len(steps):
        return None
    median_step = np.median(steps)
    rate_units = [
        unit
        for unit in ("s", "ms", "us", "ns")
        if 0.99 / MAX_RATE_HZ <= median_step * TIME_UNITS[unit] <= 1.01 / MIN_RATE_HZ
    ]
    unix_units = [
        unit
        for unit in rate_units
        if MIN_UNIX_TIME_S < times[0] * TIME_UNITS[unit] < MAX_UNIX_TIME_S
    ]
    candidates = unix_units or rate_units
    return candidates[0] if len(candidates) == 1 else None
