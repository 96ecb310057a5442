"""Stop lines, and their crossings by vehicle tracks."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl
import shapely

from gencl.errors import InputError
from gencl.recordings.cells import Column, detect_decimal_mark, parse_numbers
from gencl.recordings.column_specs import normalize_name, parse_header
from gencl.recordings.header_row import detect_header, open_auxiliary_sheet
from gencl.recordings.positions import FloatArray
from gencl.recordings.settings import ReadingSettings
from gencl.recordings.tracks.signal_states import parse_signal_names
from gencl.recordings.tracks.track import PATH_STEP_M, Track

MOVEMENTS = ("left", "straight", "right")
STOP_SIGN = "stop_sign"
AXIS_BY_QUANTITY = {"x": 0, "longitude": 0, "y": 1, "latitude": 1}
JUNCTION_LENGTH_M = 45  # A turning movement is complete this far past the line.
MIN_MOVEMENT_DISTANCE_M = 10  # It can hardly be detected nearer to the line.
MIN_MOVEMENT_TURN_DEG = 35
MIN_LINE_LENGTH_M = 0.5
MAX_LINE_LENGTH_M = 200
SAME_LANE_TOLERANCE_M = 1.5

# Converts the files' coordinates to x and y in metres.
Projection = Callable[[FloatArray, FloatArray], tuple[FloatArray, FloatArray]]


@dataclass(frozen=True)
class StopLine:
    name: str
    ends_m: FloatArray  # Shape (2, 2): the left and the right end, for an approaching driver.
    signals: Mapping[str, str]  # The signal name, or STOP_SIGN, for each movement.


@dataclass(frozen=True)
class Crossing:
    line: StopLine
    position_m: float  # Along the track.
    lateral_offset_m: float  # From the left end of the line.
    movement: str | None  # None if the track ends too early to show it.

    @property
    def signal(self) -> str | None:
        return self.line.signals.get(self.movement or "")


def read_stop_lines(path: Path, project: Projection, settings: ReadingSettings) -> list[StopLine]:
    """Return the stop lines in the file at `path`, whose first column holds their names."""
    header = detect_header(
        open_auxiliary_sheet(path, settings),
        lambda cell: normalize_name(cell).startswith(("left", "right", "signal")),
    )
    column_types = dict.fromkeys(range(len(header.names)), pl.String())
    columns = list(header.load_columns(column_types).values())
    coordinates = _parse_end_coordinates(columns)
    columns_by_name = {normalize_name(column.header): column for column in columns}
    signal_names = {}
    for movement in MOVEMENTS:
        column = columns_by_name.get(f"signal{movement}", columns_by_name.get("signal"))
        if column is not None:
            signal_names[movement] = parse_signal_names(column)
    if len(coordinates) != 4 or not len(columns[0].values) or len(signal_names) < len(MOVEMENTS):
        raise InputError(
            f"{path}: the file needs rows with left_x, left_y, right_x and right_y (or _longitude "
            "and _latitude), and with signal, or signal_left, signal_straight and signal_right."
        )
    # The axes are (side, coordinate, line).
    ends_m = np.array(
        [project(coordinates[side, 0], coordinates[side, 1]) for side in ("left", "right")]
    )
    lengths_m = pl.Series(np.hypot(*(ends_m[0] - ends_m[1])))
    columns[0].reject_cells(
        ~lengths_m.is_between(MIN_LINE_LENGTH_M, MAX_LINE_LENGTH_M),
        f"is not a line of {MIN_LINE_LENGTH_M} to {MAX_LINE_LENGTH_M} m",
    )
    return [
        StopLine(
            str(name),
            ends_m[:, :, row],
            {movement: names[row] for movement, names in signal_names.items() if names[row]},
        )
        for row, name in enumerate(columns[0].values)
    ]


def _parse_end_coordinates(columns: Sequence[Column]) -> dict[tuple[str, int | None], FloatArray]:
    """Return the values of columns such as `left_x`, keyed by side and axis index."""
    coordinates = {}
    for column in columns:
        side, _, coordinate_name = column.header.lower().replace(" ", "_").partition("_")
        if side in ("left", "right") and (spec := parse_header(coordinate_name)):
            values, _ = parse_numbers(column, detect_decimal_mark([column]))
            column.reject_cells(values.is_null(), "is empty")
            factor = spec.unit_factors.get(spec.unit or "", 1)
            coordinates[side, AXIS_BY_QUANTITY.get(spec.quantity)] = values.to_numpy() * factor
    return coordinates


def find_crossings(track: Track, lines: Sequence[StopLine]) -> Iterator[Crossing]:
    """Yield the crossings of `lines` in their direction of travel by `track.extended_path`.

    The extended path also crosses a line that the vehicle was about to reach when its track ended.
    """
    path = shapely.LineString(track.extended_path)
    max_position_m = track.driven_m[-1] - 3
    for line in lines:
        left_end, right_end = line.ends_m
        for point in shapely.get_coordinates(path.intersection(shapely.LineString(line.ends_m))):
            position_m = float(np.hypot(*(track.extended_path - point).T).argmin()) * PATH_STEP_M
            directions = track.compute_directions(
                np.minimum([position_m - 3, position_m + JUNCTION_LENGTH_M], max_position_m)
            )
            # The argument of a quotient of complex numbers is the angle between two directions.
            entry_direction = complex(*directions[0])
            exit_direction = complex(*directions[1])
            if not entry_direction:
                continue
            is_left_end_on_left = (complex(*(left_end - right_end)) / entry_direction).imag > 0
            if not is_left_end_on_left:
                continue
            movement = None
            if max_position_m > position_m + MIN_MOVEMENT_DISTANCE_M:
                turn_deg = np.degrees(np.angle(exit_direction / entry_direction))
                movement = _classify_movement(turn_deg)
            yield Crossing(line, position_m, float(np.hypot(*(point - left_end))), movement)


def _classify_movement(turn_deg: float) -> str:
    """Return the movement for `turn_deg`, a change of heading that is positive to the left."""
    if turn_deg < -MIN_MOVEMENT_TURN_DEG:
        return "right"
    return "straight" if turn_deg < MIN_MOVEMENT_TURN_DEG else "left"


def impute_movement(crossing: Crossing, all_crossings: Sequence[Crossing]) -> Crossing:
    """Return `crossing` with an unknown movement replaced by the most common one in its lane."""
    if crossing.movement:
        return crossing
    movement_counts = Counter(
        other.movement
        for other in all_crossings
        if other.movement
        and other.line is crossing.line
        and abs(other.lateral_offset_m - crossing.lateral_offset_m) < SAME_LANE_TOLERANCE_M
    )
    movement = movement_counts.most_common(1)[0][0] if movement_counts else "straight"
    return replace(crossing, movement=movement)
