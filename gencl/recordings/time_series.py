"""The reader for sheets with one row per time step of a drive, in any column names and units."""

from dataclasses import replace

import polars as pl

from gencl.driving.inputs import KMH_PER_MPS, SPEED_LIMIT
from gencl.driving.lanes.inputs import LANE_FLAGS
from gencl.driving.lights import LIGHTS
from gencl.errors import InputError
from gencl.recordings.cells import Column, set_null_where
from gencl.recordings.column_specs import (
    NEIGHBOUR_COLUMN_BY_QUANTITY,
    POSITION_QUANTITIES,
    SECOND_UNIT,
    TABLE_COLUMN_BY_QUANTITY,
    ColumnSpec,
)
from gencl.recordings.conditions import CONDITION, parse_conditions
from gencl.recordings.fragment import TableFragment
from gencl.recordings.header_row import Header
from gencl.recordings.layout import DRIVE_KEY
from gencl.recordings.lights import parse_light_states
from gencl.recordings.measurements import Measurements, read_measurements
from gencl.recordings.pedals import UnusablePedalsError, compute_pedal
from gencl.recordings.positions import compute_planar_positions_m
from gencl.recordings.settings import ReadingSettings
from gencl.recordings.sheets import LINE_COLUMN
from gencl.recordings.table_file import ESCAPED_FORMULA_PATTERN

NO_LEAD_MARKERS = [0.0, -1.0]  # Loggers write these gaps when there is no lead vehicle.
FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
GAP_QUANTITIES = ("lead_gap", "lead_spacing", "lead_road_position")  # In order of precedence.
COORDINATE_SYSTEMS = ({"x", "y"}, {"longitude", "latitude"}, {"road_position"})
MIN_TIME_GAP_SPEED_KMH = 3
MAX_REVERSING_KMH = 30


def read_time_series(header: Header, settings: ReadingSettings) -> list[TableFragment]:
    """Return one fragment for the sheet or, for a platoon, one for each vehicle with a gap.

    In a platoon, each vehicle follows the one whose columns begin before its own.
    """
    specs = header.resolve_specs(settings)
    vehicles = list(
        dict.fromkeys(spec.vehicle for _, spec in sorted(specs.items()) if spec.vehicle)
    )
    if not vehicles:
        return [_read_fragment(header, specs, settings)]
    fragments = []
    for lead, vehicle in zip([None, *vehicles], vehicles, strict=False):
        vehicle_specs = _select_vehicle_specs(specs, vehicle, lead)
        if any(spec.quantity in GAP_QUANTITIES for spec in vehicle_specs.values()):
            fragment = _read_fragment(header, vehicle_specs, settings)
            fragment.source += f", vehicle {vehicle}"
            fragment.table = fragment.table.with_columns(driver=pl.lit(vehicle))
            fragments.append(fragment)
    if not fragments:
        raise InputError(
            f"{header.sheet.label}: no vehicle has a gap. "
            f"Name its column, as in lead_gap_m of {vehicles[-1]}."
        )
    return fragments


def _select_vehicle_specs(
    specs: dict[int, ColumnSpec], vehicle: str, lead: str | None
) -> dict[int, ColumnSpec]:
    """Return the shared specs, those of `vehicle`, and those of `lead` as lead quantities."""
    selected = {
        index: spec
        for index, spec in specs.items()
        if spec.vehicle in (None, vehicle) and spec.quantity != "driver"
    }
    if lead is None:
        return selected
    quantities = {spec.quantity for spec in selected.values()}
    missing_quantities = {"lead_speed", "lead_length", "lead_road_position"} - quantities
    for index, spec in specs.items():
        lead_quantity = f"lead_{spec.quantity}"
        if spec.vehicle == lead and lead_quantity in missing_quantities:
            selected[index] = replace(spec, quantity=lead_quantity)
    return selected


def _read_fragment(
    header: Header, specs: dict[int, ColumnSpec], settings: ReadingSettings
) -> TableFragment:
    quantities = {spec.quantity for spec in specs.values()}
    _check_required_quantities(header, quantities, settings)
    unused_quantities = {"vehicle", "lateral", "speed_x", "speed_y"}
    if quantities.isdisjoint(NEIGHBOUR_COLUMN_BY_QUANTITY):
        unused_quantities.add("length")
    if "speed" in quantities:
        unused_quantities.update(POSITION_QUANTITIES)
    specs = {i: spec for i, spec in specs.items() if spec.quantity not in unused_quantities}
    measurements = read_measurements(header, specs, settings)

    columns = _build_table_columns(measurements, settings)
    notes = []
    try:
        pedal = compute_pedal(measurements)
    except UnusablePedalsError as error:
        notes.append(f"the pedals are ignored: {error}")
    else:
        if pedal is not None:
            columns["pedal"] = pedal
    table = _remove_direction(pl.DataFrame(columns | _build_lane_columns(measurements)))

    dropped = measurements.dropped
    gap_quantity = _get_gap_quantity(measurements)
    if gap_quantity and measurements.source_units[gap_quantity] == SECOND_UNIT:
        is_too_slow = (measurements.values["speed"] < MIN_TIME_GAP_SPEED_KMH).fill_null(False)
        table = table.filter(~is_too_slow)
        dropped["rows at rest, where a time gap says nothing"] = int(is_too_slow.sum())

    table_names = TABLE_COLUMN_BY_QUANTITY | settings.custom_inputs
    return TableFragment(
        header.sheet.label,
        table,
        column_descriptions=describe_columns(header, specs, measurements, settings),
        notes=notes,
        dropped=dropped,
        source_headers={
            table_names.get(quantity, quantity): column.header
            for quantity, column in measurements.columns.items()
        },
    )


def _check_required_quantities(
    header: Header, quantities: set[str], settings: ReadingSettings
) -> None:
    def build_error(quantity: str, example: str) -> InputError:
        return InputError(
            f"{header.sheet.label}: none of the columns ({', '.join(header.names)[:300]}) is known "
            f"to be the {quantity}. Name it, as in --set columns.NAME={example}."
        )

    has_positions = any(quantities >= axes for axes in COORDINATE_SYSTEMS)
    if "speed" not in quantities and not has_positions:
        raise build_error("speed", "speed_kmh")
    if "time" not in quantities and not settings.rate_hz:
        raise build_error("time", "time_s, or set rate_hz")


def describe_columns(
    header: Header,
    specs: dict[int, ColumnSpec],
    measurements: Measurements,
    settings: ReadingSettings,
) -> dict[str, str]:
    """Return the source header and unit of each quantity, and the unused headers."""
    descriptions = {}
    for quantity, column in measurements.columns.items():
        description = f'"{column.header}"'
        if unit := measurements.source_units[quantity]:
            description += f" in {unit}"
        descriptions[settings.custom_inputs.get(quantity, quantity)] = description
    unused_names = [
        name
        for index, name in enumerate(header.names)
        if index not in specs and not name.isdecimal()
    ]
    if unused_names:
        descriptions["not used"] = ", ".join(unused_names)
    return descriptions


def _build_table_columns(
    measurements: Measurements, settings: ReadingSettings
) -> dict[str, pl.Series]:
    """Return the columns of `TableFragment.table`, except the pedal."""
    values = measurements.values
    columns = {LINE_COLUMN: measurements.line_numbers}
    for quantity, name in (TABLE_COLUMN_BY_QUANTITY | settings.custom_inputs).items():
        if quantity in values:
            columns[name] = values[quantity]
    for name in DRIVE_KEY:
        if name in values:
            columns[name] = _parse_names(measurements.columns[name])
    if CONDITION in values:
        columns[CONDITION] = parse_conditions(values[CONDITION])
    if "time" in values:
        columns["time_s"] = values["time"]
    if "speed" not in values and (positions_m := compute_planar_positions_m(values)):
        columns["x"] = pl.Series(positions_m[0])
        columns["y"] = pl.Series(positions_m[1])
    if gap_quantity := _get_gap_quantity(measurements):
        columns["lead_gap_m"] = _compute_gap_m(measurements, gap_quantity, settings)
        if "lead_speed" in values:  # Without a lead, a logger's marker is no speed.
            is_marker = values[gap_quantity].is_in(NO_LEAD_MARKERS) & (values["lead_speed"] <= 0)
            columns["lead_speed_kmh"] = set_null_where(values["lead_speed"], is_marker)
    if "speed_limit" in values:  # Loggers write 0 or -1 where there is no limit.
        columns[SPEED_LIMIT] = set_null_where(values["speed_limit"], values["speed_limit"] <= 0)
    if "light" in values:
        states = parse_light_states(measurements.columns["light"], settings.light_codes)
        columns["light"] = states.cast(pl.Enum(LIGHTS), strict=False)
        # A distance without a colour denotes an unknown colour, so a light that is off has none.
        if "light_distance" in values:
            columns["light_distance_m"] = set_null_where(values["light_distance"], states == "off")
    return columns


def _build_lane_columns(measurements: Measurements) -> dict[str, pl.Series]:
    values = measurements.values
    columns = {
        name: values[key] for key, name in NEIGHBOUR_COLUMN_BY_QUANTITY.items() if key in values
    }
    if "length" in values:
        columns["length_m"] = values["length"]
    if "lane" in values:
        columns["lane"] = parse_lanes(measurements.columns["lane"])
    for name in values.keys() & LANE_FLAGS:
        flags = measurements.columns[name].normalize_text().str.replace(r"\.0$", "")
        measurements.columns[name].reject_cells(~flags.is_in(FLAGS), "is neither true nor false")
        columns[name] = flags.replace_strict(FLAGS, return_dtype=pl.Boolean)
    return columns


def parse_lanes(column: Column) -> pl.Series:
    """Return the lane numbers. They are all null if a cell is another label, such as "ramp_0"."""
    text = column.normalize_text().str.replace(r"[.,]0+$", "")
    lanes = text.cast(pl.Int64, strict=False)
    has_labels = (lanes.is_null() & ~text.is_in(["", "na", "nan"])).any()
    return lanes.clear(len(lanes)) if has_labels else lanes


def _remove_direction(table: pl.DataFrame) -> pl.DataFrame:
    """Negate the speeds of each drive that runs against the axis of a signed velocity."""
    speed_kmh = pl.col("speed_kmh")
    if "speed_kmh" not in table.columns or table.filter(speed_kmh < -MAX_REVERSING_KMH).is_empty():
        return table
    is_opposite = (speed_kmh.min() < -MAX_REVERSING_KMH) & (speed_kmh.max() < 1)
    is_opposite = is_opposite.over([name for name in DRIVE_KEY if name in table.columns] or True)
    speeds_kmh = pl.col("^(.*_)?speed_kmh$")
    return table.with_columns(pl.when(is_opposite).then(speeds_kmh.abs()).otherwise(speeds_kmh))


def _parse_names(column: Column) -> pl.Series:
    """Return the names of drivers or drives, without the escaping that `write_table` adds."""
    names = column.values.cast(pl.String)
    column.reject_cells(names.is_null(), "is empty")
    if names.str.starts_with("'").any():
        return names.str.replace(ESCAPED_FORMULA_PATTERN, "$1")
    return names


def _get_gap_quantity(measurements: Measurements) -> str | None:
    return next((quantity for quantity in GAP_QUANTITIES if quantity in measurements.values), None)


def _compute_gap_m(
    measurements: Measurements, quantity: str, settings: ReadingSettings
) -> pl.Series:
    """Return the bumper-to-bumper gap, derived from `quantity`, one of GAP_QUANTITIES."""
    values = measurements.values
    column = measurements.columns[quantity]
    if quantity == "lead_road_position":
        if "road_position" not in values:
            column.raise_error(
                "needs the follower's position. Name its column: columns.NAME=road_position_m"
            )
        distance_m = values[quantity] - values["road_position"]
    else:
        distance_m = set_null_where(values[quantity], values[quantity].is_in(NO_LEAD_MARKERS))
        if measurements.source_units[quantity] == SECOND_UNIT:
            if "speed" not in values:
                column.raise_error("is a time gap, and needs a speed column")
            distance_m = distance_m * values["speed"] / KMH_PER_MPS
    if quantity == "lead_gap":
        return distance_m
    lead_length_m = values.get("lead_length", distance_m.clear(len(distance_m)))
    if settings.lead_length_m:
        lead_length_m = lead_length_m.fill_null(settings.lead_length_m)
    column.reject_cells(
        distance_m.is_not_null() & lead_length_m.is_null(),
        "includes the lead's length. Set lead_length_m, or name its column: "
        "columns.NAME=lead_length_m",
    )
    return distance_m - lead_length_m
