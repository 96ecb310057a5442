"""Derivation of speed from positions. The positions are never part of the recording table."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gencl.driving.inputs import KMH_PER_MPS

FloatArray = NDArray[np.float64]
SPEED_WINDOW_S = 0.5  # Over a shorter window, position noise would dominate the speed.
STANDSTILL_PERIODS = 2.5  # A fix that is held for more update periods indicates a standstill.


def project_to_metres(
    longitude: FloatArray, latitude: FloatArray, centre: tuple[float, float]
) -> tuple[FloatArray, FloatArray]:
    """Return the east and north coordinates in metres from `centre`, a (longitude, latitude)."""
    import pyproj  # It is slow to import, and rarely needed.

    projection = pyproj.Proj(proj="aeqd", lon_0=centre[0], lat_0=centre[1], ellps="WGS84")
    return projection(longitude, latitude)


def compute_planar_positions_m(
    values: Mapping[str, pl.Series],
) -> tuple[FloatArray, FloatArray] | None:
    """Return x and y from `values`, which is keyed by quantity, or None if it has no positions."""
    if "road_position" in values:
        return values["road_position"].to_numpy(), np.zeros(len(values["road_position"]))
    if "x" in values and "y" in values:
        return values["x"].to_numpy(), values["y"].to_numpy()
    if "longitude" in values and "latitude" in values:
        longitude = values["longitude"].to_numpy()
        latitude = values["latitude"].to_numpy()
        centre = (np.nanmedian(longitude), np.nanmedian(latitude))
        return project_to_metres(longitude, latitude, centre)
    return None


def interpolate_held_fixes(
    time_s: FloatArray, points_m: FloatArray, track_indices: NDArray[np.integer]
) -> FloatArray:
    """Return `points_m`, of shape (rows, 2), interpolated if the logger repeats each fix.

    The rows of each track must be contiguous and sorted by time.
    """
    is_track_start = np.diff(track_indices, prepend=-1) != 0
    has_moved = np.diff(points_m, axis=0, prepend=points_m[:1]).any(axis=1)
    fix_rows = np.flatnonzero(is_track_start | has_moved)
    is_same_track = ~is_track_start[fix_rows[1:]]
    if is_same_track.sum() < 2 or np.median(np.diff(fix_rows)[is_same_track]) < 2:
        return points_m
    period_s = float(np.median(np.diff(time_s[fix_rows])[is_same_track]))
    interpolated_m = points_m.copy()
    for rows in np.split(np.arange(len(track_indices)), np.flatnonzero(is_track_start)[1:]):
        start, end = np.searchsorted(fix_rows, (rows[0], rows[-1] + 1))
        track_fix_rows = fix_rows[start:end]
        if len(track_fix_rows) >= 2:
            interpolated_m[rows] = _interpolate_track(
                time_s[rows], time_s[track_fix_rows], points_m[track_fix_rows], period_s
            )
    return interpolated_m


def _interpolate_track(
    time_s: FloatArray, fix_times_s: FloatArray, fixes_m: FloatArray, period_s: float
) -> FloatArray:
    """Return one track's positions at `time_s`, from fixes that are updated every `period_s`."""
    # A log may begin and end between two fixes.
    fix_times_s = np.r_[min(fix_times_s[0], fix_times_s[1] - period_s), fix_times_s[1:]]
    horizon_s = fix_times_s[-1] + STANDSTILL_PERIODS * period_s
    if time_s[-1] < horizon_s:
        last_step_s = fix_times_s[-1] - fix_times_s[-2]
        offset_m = (fixes_m[-1] - fixes_m[-2]) * STANDSTILL_PERIODS * period_s / last_step_s
        fix_times_s = np.r_[fix_times_s, horizon_s]
        fixes_m = np.r_[fixes_m, [fixes_m[-1] + offset_m]]
    # After a standstill, the vehicle starts to move one period before the next fix.
    stops = np.flatnonzero(np.diff(fix_times_s) > (STANDSTILL_PERIODS + 1e-3) * period_s)
    fix_times_s = np.insert(fix_times_s, stops + 1, fix_times_s[stops + 1] - period_s)
    fixes_m = np.insert(fixes_m, stops + 1, fixes_m[stops], axis=0)
    return interpolate_points(time_s, fix_times_s, fixes_m)


def interpolate_points(queries: FloatArray, knots: FloatArray, points: FloatArray) -> FloatArray:
    """Interpolate `points`, of shape (len(knots), 2), linearly at `queries`."""
    return np.column_stack([np.interp(queries, knots, axis) for axis in points.T])


def compute_speed_kmh(
    time_s: FloatArray, points_m: FloatArray, track_indices: NDArray[np.integer]
) -> FloatArray:
    """Return the speed at each row, as a central difference over about SPEED_WINDOW_S.

    The rows of each track must be contiguous and sorted by time.
    """
    track_starts = np.flatnonzero(np.diff(track_indices, prepend=-1))
    track_lengths = np.diff(np.r_[track_starts, len(track_indices)])
    first_rows = np.repeat(track_starts, track_lengths)
    last_rows = first_rows + np.repeat(track_lengths, track_lengths) - 1
    steps_s = np.diff(time_s)
    steps_s = steps_s[steps_s > 0]
    half_width = max(1, round(SPEED_WINDOW_S / 2 / np.median(steps_s))) if len(steps_s) else 1
    rows = np.arange(len(track_indices))
    before = np.maximum(rows - half_width, first_rows)
    after = np.minimum(rows + half_width, last_rows)
    distance_m = np.hypot(*(points_m[after] - points_m[before]).T)
    with np.errstate(divide="ignore", invalid="ignore"):
        return KMH_PER_MPS * distance_m / (time_s[after] - time_s[before])
