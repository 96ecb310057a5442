"""The reader for raw logs of the dissertation's driving simulator (Appendix C).

A log names a light, as a HotSpot, only from the moment at which it changes. Before that, the
distance to the light is measured along the path. Turns are detected from the heading, and the
colours come from a scenario file.
"""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from gencl.driving.inputs import KMH_PER_MPS
from gencl.driving.lights import LightChange, compute_colour
from gencl.errors import InputError
from gencl.recordings.cells import Column, detect_decimal_mark, parse_numbers
from gencl.recordings.column_specs import normalize_name
from gencl.recordings.fragment import TableFragment
from gencl.recordings.header_row import Header, read_named_columns
from gencl.recordings.lights import decode_colours
from gencl.recordings.paths import compute_landmark_distances, find_true_runs, find_turn_positions_m
from gencl.recordings.positions import FloatArray
from gencl.recordings.settings import ReadingSettings
from gencl.recordings.sheets import LINE_COLUMN

HEADER = (
    "Time", "X", "Y", "Z", "Heading", "Pitch", "Roll", "Steering Wheel", "Throttle Pressure",
    "Brake Pressure", "Speed", "HotSpot", "HotSpot Distance",
)  # fmt: skip
SCENARIO_FILE = "scenario.csv"
LIGHT_PREFIX = "TL_"
PASSING_RADIUS_M = 8  # The car passes a light if its path comes within this distance.


@dataclass(frozen=True)
class ScenarioLight:
    change: LightChange
    red_s: float
    position_m: tuple[float, float]  # Required only for a light that never changes.


class LightPassage(NamedTuple):
    """One passage of the car through a light."""

    position_m: float  # Along the driven path.
    light: ScenarioLight | None  # None without a scenario file.
    change_time_s: float


Scenario = dict[str, ScenarioLight]  # By HotSpot name.
Log = dict[str, FloatArray]  # The numeric columns, by their names in HEADER.


def read_scenario(path: Path, settings: ReadingSettings) -> Scenario:
    numeric_names = ("red_s", "x_m", "y_m")
    columns, _ = read_named_columns(path, ("hotspot", "change"), numeric_names, settings)
    change_column = columns["change"]
    changes = change_column.normalize_text()
    decimal_mark = detect_decimal_mark([columns[name] for name in numeric_names if name in columns])

    def parse_optional_column(name: str) -> pl.Series:
        if name not in columns:
            return pl.Series([None] * len(changes))
        return parse_numbers(columns[name], decimal_mark)[0]

    red_s, x_m, y_m = map(parse_optional_column, numeric_names)
    valid_changes = [change.value for change in LightChange]
    change_column.reject_cells(
        ~changes.is_in(valid_changes).fill_null(False), f"is none of {', '.join(valid_changes)}"
    )
    change_column.reject_cells(
        (changes == LightChange.GREEN_TO_RED.value) & red_s.is_null(), "needs a value in red_s"
    )
    change_column.reject_cells(
        (changes == LightChange.ALWAYS_GREEN.value) & (x_m.is_null() | y_m.is_null()),
        "needs x_m and y_m",
    )
    names = columns["hotspot"].values.str.strip_chars()
    return {
        name: ScenarioLight(LightChange(change), duration_s or 0, (x, y))
        for name, change, duration_s, x, y in zip(names, changes, red_s, x_m, y_m, strict=True)
    }


def is_raw_log(header: Header) -> bool:
    """Return whether `header` equals HEADER. Only a full match implies the units and signs."""
    names = [normalize_name(name) for name in header.names if not name.isdecimal()]
    return names == [normalize_name(name) for name in HEADER]


def read_raw_log(header: Header, scenario: Scenario | None) -> TableFragment:
    dropped = Counter[str]()
    hotspots, log = _load_log(header, dropped)
    time_s = log["Time"]
    speed_kmh = log["Speed"]
    advances_m = (speed_kmh[1:] + speed_kmh[:-1]) / 2 / KMH_PER_MPS * np.diff(time_s)
    driven_m = np.r_[0, np.cumsum(advances_m)]
    colours, light_distance_m = _compute_light_signals(hotspots, log, driven_m, scenario)
    turn_positions_m = find_turn_positions_m(log["Heading"], driven_m)
    brake = log["Brake Pressure"]
    table = pl.DataFrame(
        {
            LINE_COLUMN: hotspots.line_numbers,
            "time_s": time_s,
            "speed_kmh": speed_kmh,
            "pedal": 100 * np.where(brake > 0, -brake, log["Throttle Pressure"]),
            "light": colours,
            "light_distance_m": light_distance_m,
            "turn_distance_m": compute_landmark_distances(driven_m, turn_positions_m)[1],
        },
        nan_to_null=True,
    )
    notes = [] if scenario else [f"with no {SCENARIO_FILE}, the colours of the lights are unknown"]
    return TableFragment(
        hotspots.source,
        table.with_columns(decode_colours(pl.col("light"))),
        column_descriptions={"all": "a raw log of the dissertation's simulator, in s, m and km/h"},
        notes=notes,
        dropped=dropped,
    )


def _load_log(header: Header, dropped: Counter[str]) -> tuple[Column, Log]:
    """Return the HotSpot column and the numeric columns."""
    column_types = {
        index: pl.String() if name == "HotSpot" else pl.Float64()
        for index, name in enumerate(HEADER)
    }
    columns = dict(zip(HEADER, header.load_columns(column_types, dropped).values(), strict=True))
    hotspots = columns.pop("HotSpot")
    decimal_mark = detect_decimal_mark(list(columns.values()))
    log = {
        name: parse_numbers(column, decimal_mark)[0].to_numpy() for name, column in columns.items()
    }
    for name in ("Time", "Speed", "Heading"):
        columns[name].reject_cells(pl.Series(np.isnan(log[name])), "is empty")
    if not len(hotspots.values):
        raise InputError(f"{hotspots.source}: the log has no rows.")
    return hotspots, log


def _compute_light_signals(
    hotspots: Column, log: Log, driven_m: FloatArray, scenario: Scenario | None
) -> tuple[FloatArray, FloatArray]:
    """Return the colour code of the current light at each row, and the distance to it in metres."""
    passages = _find_hotspot_passages(hotspots, log, driven_m, scenario)
    passages += _find_always_green_passages(log, driven_m, scenario)
    passages.sort(key=lambda passage: passage.position_m)
    passage_indices, path_distance_m = compute_landmark_distances(
        driven_m, np.array([passage.position_m for passage in passages])
    )
    # The path distance is needed only until the light's HotSpot logs the distance directly.
    logged_distance_m = -log["HotSpot Distance"]
    is_light = hotspots.values.cast(pl.String).str.contains(LIGHT_PREFIX).fill_null(False)
    is_logged = (
        is_light.to_numpy()
        & (logged_distance_m > 0)
        & (np.abs(logged_distance_m - path_distance_m) < 1)
    )
    colours = np.full(len(driven_m), np.nan)
    for index, (_, light, change_time_s) in enumerate(passages):
        if light:
            is_current = passage_indices == index
            elapsed_s = log["Time"][is_current] - change_time_s
            colours[is_current] = compute_colour(light.change, light.red_s, elapsed_s)
    return colours, np.where(is_logged, logged_distance_m, path_distance_m)


def _find_hotspot_passages(
    hotspots: Column, log: Log, driven_m: FloatArray, scenario: Scenario | None
) -> list[LightPassage]:
    """Return the passages through lights that change, which appear in the log as HotSpots."""
    name_column = hotspots.values.cast(pl.String).fill_null("").str.strip_chars()
    names = name_column.to_numpy()
    offset_m = log["HotSpot Distance"]  # Negative before the HotSpot.
    is_ahead_again = (offset_m[1:] < -PASSING_RADIUS_M) & (offset_m[:-1] > PASSING_RADIUS_M)
    starts = np.flatnonzero(np.r_[True, (names[1:] != names[:-1]) | is_ahead_again])
    passages = []
    for start, end in zip(starts, [*starts[1:], len(names)], strict=True):
        name = names[start]
        if not name.startswith(LIGHT_PREFIX) or not offset_m[start] < 0:
            continue
        if scenario is not None and name not in scenario:
            hotspots.reject_cells(name_column == name, f"is not in {SCENARIO_FILE}")
        # The logged distance is Euclidean, so it agrees best with the path where it is shortest.
        nearest_row = start + np.nanargmin(np.abs(offset_m[start:end]))
        position_m = driven_m[nearest_row] - offset_m[nearest_row]
        light = scenario[name] if scenario else None
        passages.append(LightPassage(position_m, light, log["Time"][start]))
    return passages


def _find_always_green_passages(
    log: Log, driven_m: FloatArray, scenario: Scenario | None
) -> list[LightPassage]:
    """Return the passages through lights that never change, located by their positions."""
    passages = []
    for light in (scenario or {}).values():
        if light.change == LightChange.ALWAYS_GREEN:
            distance_m = np.hypot(log["X"] - light.position_m[0], log["Y"] - light.position_m[1])
            for rows in find_true_runs(distance_m < PASSING_RADIUS_M):
                nearest_row = rows[distance_m[rows].argmin()]
                passages.append(LightPassage(driven_m[nearest_row], light, 0))
    return passages
