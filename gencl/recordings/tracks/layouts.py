"""The reader for tables of vehicle positions: long, wide, or one per vehicle."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import polars as pl

from gencl.errors import InputError
from gencl.recordings.column_specs import (
    IGNORE,
    POSITION_QUANTITIES,
    SECOND_UNIT,
    ColumnSpec,
    normalize_name,
    parse_header,
)
from gencl.recordings.fcd import TIME_COLUMN
from gencl.recordings.fragment import TableFragment
from gencl.recordings.header_row import Header, read_headers
from gencl.recordings.measurements import Measurements, read_measurements
from gencl.recordings.settings import ReadingSettings
from gencl.recordings.sheets import LINE_COLUMN
from gencl.recordings.sources import match_path_pattern, strip_compression_suffix
from gencl.recordings.time_series import describe_columns, parse_lanes
from gencl.recordings.tracks.site import Site

# These are derived from the positions unless a column gives them, with its unit.
OPTIONAL_QUANTITIES = ("speed_x", "speed_y", "lead_gap", "lead_speed", "lateral")
TRACK_QUANTITIES = (
    "drive", "vehicle", "time", "speed", "length", "lane", "road_position",
    *POSITION_QUANTITIES, *OPTIONAL_QUANTITIES,
)  # fmt: skip
COORDINATE_SYSTEMS = (("longitude", "latitude"), ("x", "y"), ("road_position",))
# Each regex captures the vehicle in a column name of a wide table.
VEHICLE_NAME_PATTERNS = (
    # A number, as in x_m_2, car2.x (m) and Speed 2 (km/h).
    r"[\W_]*((?:(?:car|veh|vehicle)[ _]?)?\d+)[\W_]*?(?=$|[(\[]|[a-z])",
    # A prefix, as in lead_x_m.
    r"^([a-z]+)[\W_]+",
    # A suffix, as in Latitude_follow.
    r"[_. -]+([a-z]+)(?= ?[(\[].*$|$)",
)
# If more of a vehicle's rows are out of order, the table is unsorted and its clock is correct.
MAX_CLOCK_JUMP_FRACTION = 0.4
MAX_POSITION_CONFLICT_FRACTION = 0.4  # Of distinct rows that repeat a vehicle and a time.


def read_track_table(
    names_by_file: Mapping[Path, str],
    settings: ReadingSettings,
    site: Site,
    fragment: TableFragment,
) -> pl.DataFrame:
    """Return the files' rows by scene, vehicle and time, and describe them in `fragment`.

    The columns are scene, person, is_front, and those of TRACK_QUANTITIES that tracks need. The
    vehicles of one scene share a clock, but different scenes do not.
    """
    tables = []
    dropped = fragment.dropped
    for file, file_name in names_by_file.items():
        path_names = match_path_pattern(file, settings.path_pattern)
        scene = path_names.get("drive", "site" if site.vehicles == "file" else file_name)
        is_wide = site.vehicles == "wide"
        headers = read_headers(file, settings, fragment.notes, keep_unrecognized=is_wide)
        for header in headers:
            is_own_scene = len(headers) > 1 and site.vehicles in ("column", "wide")
            sheet_scene = f"{scene} {header.sheet.name}" if is_own_scene else scene
            file_vehicle = path_names.get("driver", strip_compression_suffix(file).stem)
            for vehicle, specs in _group_specs(header, settings, site, file_vehicle).items():
                table = _read_positions(header, specs, settings, site, vehicle, fragment)
                run = (
                    pl.col("drive")
                    if len(names_by_file) == 1
                    else f"{sheet_scene} " + pl.col("drive")
                )
                table = table.with_columns(scene=run.fill_null(sheet_scene)).drop("drive")
                tables.append(_drop_clock_jumps(table, dropped))
    table = pl.concat(tables, how="diagonal")
    if not len(table):
        raise InputError(
            f"{fragment.source}: there is no row with a vehicle, a time and a position."
        )
    vehicles = table["vehicle"].unique(maintain_order=True)
    unknown_people = set(site.people) - set(vehicles)
    if unknown_people:
        raise InputError(
            f'site.people: no vehicle is named "{min(unknown_people)}". '
            f"The vehicle names include {', '.join(vehicles.head(8))}."
        )
    key = ["scene", "vehicle", "time"]
    deduplicated = table.unique(key, keep="first", maintain_order=True).sort(key)
    dropped["repeated rows"] += len(table) - len(deduplicated)
    if len(deduplicated) < (1 - MAX_POSITION_CONFLICT_FRACTION) * len(table.unique()):
        raise InputError(
            f"{fragment.source}: many rows give different positions for the same vehicle and time. "
            "Check the vehicle column and the resolution of the time column."
        )
    return deduplicated


def _drop_clock_jumps(table: pl.DataFrame, dropped: Counter[str]) -> pl.DataFrame:
    """Remove the rows at which a vehicle's clock has temporarily jumped backwards or forwards."""
    time = pl.col("time")
    is_early = time < time.cum_max()
    is_late = time > time.cum_min(reverse=True)
    early_fraction = pl.when(is_early.last()).then(1).otherwise(is_early.mean())
    late_fraction = pl.when(is_late.first()).then(1).otherwise(is_late.mean())
    is_jump = pl.when(early_fraction <= late_fraction).then(is_early).otherwise(is_late)
    is_jump &= pl.min_horizontal(early_fraction, late_fraction) < MAX_CLOCK_JUMP_FRACTION
    filtered = table.filter(~is_jump.over("scene", "vehicle"))
    dropped["rows at which the clock leaps"] += len(table) - len(filtered)
    return filtered


def _group_specs(
    header: Header, settings: ReadingSettings, site: Site, file_vehicle: str
) -> Mapping[str | None, dict[int, ColumnSpec]]:
    """Return the sheet's column specs by vehicle. The key is None if a column names the vehicle."""
    specs = header.resolve_specs(settings)
    if site.vehicles == "wide":
        return _group_wide_specs(header, specs, settings)
    if site.vehicles == "file":
        return {file_vehicle: specs}
    if site.vehicles == "sheet":
        return {header.sheet.name: specs}
    return {None: specs}


def _group_wide_specs(
    header: Header, specs: dict[int, ColumnSpec], settings: ReadingSettings
) -> dict[str | None, dict[int, ColumnSpec]]:
    overrides = {header.find_column(key): text for key, text in settings.columns.items()}
    shared_specs = {i: spec for i, spec in specs.items() if spec.quantity in ("time", "drive")}
    named = {
        vehicle for name in header.names for vehicle, _ in _list_vehicle_candidates(name, None)
    }
    groups: dict[str, dict[int, ColumnSpec]] = {}
    for index, name in enumerate(header.names):
        if overrides.get(index) == IGNORE or index in shared_specs:
            continue
        configured_spec = specs.get(index) if index in overrides else None
        candidates = _list_vehicle_candidates(name, configured_spec)
        if configured_spec and not configured_spec.vehicle:  # Any word of its name is a candidate.
            candidates.sort(key=lambda candidate: candidate[0] not in named)
        for vehicle, spec in candidates:
            # The suffix of x_m is a unit, not a vehicle.
            if spec.quantity in TRACK_QUANTITIES and vehicle not in spec.unit_factors:
                unit = spec.unit or normalize_name(header.units[index]) or None
                groups.setdefault(vehicle, {})[index] = replace(spec, unit=unit)
                break
    if not groups:
        raise InputError(
            f"{header.sheet.label}: no column name includes a vehicle, as x_m_1 and y_m_1 do. "
            "Assign the columns to vehicles, as in --set 'columns.NAME=x_m of car1'."
        )
    return {vehicle: shared_specs | group for vehicle, group in groups.items()}


def _list_vehicle_candidates(
    column_name: str, configured_spec: ColumnSpec | None
) -> list[tuple[str, ColumnSpec]]:
    """Return the possible (vehicle, spec) pairs for a wide table's column, by precedence."""
    candidates = []
    if configured_spec and configured_spec.vehicle:
        candidates.append((configured_spec.vehicle, configured_spec))
    for pattern in VEHICLE_NAME_PATTERNS:
        if match := re.search(pattern, column_name, re.IGNORECASE):
            remainder = f"{column_name[: match.start()]} {column_name[match.end() :]}".strip()
            if spec := configured_spec or parse_header(remainder):
                candidates.append((match[1], spec))
    return candidates


def _read_positions(
    header: Header,
    specs: dict[int, ColumnSpec],
    settings: ReadingSettings,
    site: Site,
    vehicle: str | None,
    fragment: TableFragment,
) -> pl.DataFrame:
    """Return the complete rows for `vehicle` or, if it is None, for all vehicles in the sheet."""
    specs = {
        index: spec
        for index, spec in specs.items()
        if spec.quantity in TRACK_QUANTITIES
        and (spec.quantity not in OPTIONAL_QUANTITIES or spec.unit not in (None, SECOND_UNIT))
    }
    quantities = {spec.quantity for spec in specs.values()}
    axes = next((axes for axes in COORDINATE_SYSTEMS if axes[0] in quantities), ("x", "y"))
    unused = {name for names in COORDINATE_SYSTEMS for name in names} - set(axes)
    specs = {index: spec for index, spec in specs.items() if spec.quantity not in unused}
    required = set(axes)
    if not vehicle:
        required.add("vehicle")
    if not (vehicle and settings.rate_hz):
        required.add("time")
    if not required <= quantities:
        missing = min(required - quantities)
        alternative = ", or set site.vehicles" if missing == "vehicle" else ""
        raise InputError(
            f"{header.sheet.label}: no column is known to be the {missing}. "
            f"Name it under `columns`{alternative}."
        )
    if "length" not in quantities and site.length_m is None:
        raise InputError(
            f"{header.sheet.label}: no column gives the length of a vehicle. Set site.length_m."
        )

    measurements = read_measurements(header, specs, settings)
    is_person = pl.lit(True)
    if site.people_where:
        filter_settings = settings.model_copy(update={"keep": site.people_where})
        selected_lines = read_measurements(header, specs, filter_settings).line_numbers
        is_person = pl.col(LINE_COLUMN).is_in(selected_lines.implode())
    if site.people:
        is_person = pl.col("vehicle").is_in(site.people)
    positions = "front" if TIME_COLUMN in header.names else site.positions  # As SUMO defines them.
    if not fragment.column_descriptions:
        fragment.column_descriptions = describe_columns(header, specs, measurements, settings)
        fragment.column_descriptions["positions"] = (
            f"of each vehicle's {positions} (site.positions)"
        )
    table = _complete_quantities(measurements, specs, site, vehicle)
    if "time" not in quantities:
        table = table.with_columns(time=pl.int_range(pl.len()) / settings.rate_hz)
    if positions == "corner":
        table = table.with_columns(pl.col(axes[0]) + pl.col("length") / 2)
    table = table.with_columns(person=is_person, is_front=positions == "front")
    complete = table.drop_nulls(["vehicle", "time", "length", *axes]).drop(LINE_COLUMN)
    fragment.dropped.update(measurements.dropped)
    missing_count = len(table) - len(complete)
    fragment.dropped["rows without a vehicle, a time, a position or a length"] += missing_count
    if "road_position" in axes:
        lateral_m = 0.0 if complete["lane"].count() else pl.col("lateral").fill_null(0)
        return complete.with_columns(x="road_position", y=lateral_m)
    return complete


def _complete_quantities(
    measurements: Measurements, specs: dict[int, ColumnSpec], site: Site, vehicle: str | None
) -> pl.DataFrame:
    """Return the measurements, with null columns for the quantities that may be derived."""
    table = measurements.to_frame()
    missing = {"drive", "speed", "length", "lane", *OPTIONAL_QUANTITIES} - set(table.columns)
    table = table.with_columns(pl.lit(None, pl.Float64).alias(name) for name in sorted(missing))
    lane = pl.col("lane")
    for spec in specs.values():
        if spec.quantity == "lane":
            lane = spec.sign * pl.lit(parse_lanes(measurements.columns["lane"]))
    name = pl.lit(vehicle) if vehicle else pl.col("vehicle").cast(pl.String).str.strip_chars()
    drive = pl.col("drive").cast(pl.String).str.strip_chars()
    has_lead = pl.col("lead_gap") > 0  # Files mark the lack of a lead with 0 or -1.
    return table.with_columns(
        vehicle=name,
        drive=pl.when((drive != name).any()).then(drive),
        length=pl.col("length").fill_null(pl.lit(site.length_m, pl.Float64)),
        lane=lane.cast(pl.Int64),
        speed=pl.coalesce(
            pl.col("speed").abs(), (pl.col("speed_x") ** 2 + pl.col("speed_y") ** 2).sqrt()
        ),
        lead_gap=pl.when(has_lead).then("lead_gap"),
        lead_speed=pl.when(has_lead).then(pl.col("lead_speed").abs()),
    ).drop("speed_x", "speed_y")
