"""Consistency checks between a file's columns, which detect a wrong unit or sign."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gencl.driving.inputs import KMH_PER_MPS, LANDMARK_KEYS
from gencl.errors import InputError
from gencl.recordings.layout import MAX_RATE_HZ, MIN_RATE_HZ
from gencl.recordings.ordering import DRIVE_INDEX_COLUMN
from gencl.recordings.positions import FloatArray

TARGET_WINDOW_COUNT = 5000
MIN_WINDOW_COUNT = 4
MIN_WINDOW_DISTANCE_M = 2
MAX_MEDIAN_SPEED_KMH = 400
MIN_BRAKING_RATE_HZ = 1  # At a lower rate, a stop spans only two or three samples.
MAX_DISTANCE_RATIO = 1.3  # Between a change of distance and the integral of the speed.
MAX_INCREASING_FRACTION = 0.02  # Of windows in which a landmark distance increases.


@dataclass(frozen=True)
class _Windows:
    """Intervals of about one second, each within one drive."""

    table: pl.DataFrame
    start_rows: NDArray[np.intp]
    end_rows: NDArray[np.intp]

    def get_endpoints(self, name: str) -> tuple[FloatArray, FloatArray]:
        """Return the values of column `name` at the start and at the end of each window."""
        column = self.table[name]
        return column.gather(self.start_rows).to_numpy(), column.gather(self.end_rows).to_numpy()

    def compute_change(self, name: str) -> FloatArray:
        start, end = self.get_endpoints(name)
        return end - start

    def integrate_speed_m(self, name: str) -> FloatArray:
        start_kmh, end_kmh = self.get_endpoints(name)
        return (start_kmh + end_kmh) / 2 / KMH_PER_MPS * self.compute_change("time_s")

    def select(self, mask: NDArray[np.bool_]) -> "_Windows":
        return _Windows(self.table, self.start_rows[mask], self.end_rows[mask])


def check_plausibility(
    table: pl.DataFrame,
    source: str,
    custom_distances: Sequence[str],
    source_headers: Mapping[str, str],
) -> list[str]:
    """Raise an InputError if the columns of `table` are inconsistent, and return any warnings.

    `custom_distances` names the custom signals that are distances ahead. `source` and
    `source_headers`, the file's header for each column, are used in messages.
    """
    time_s = table["time_s"].to_numpy()
    drive_indices = table[DRIVE_INDEX_COLUMN].to_numpy()
    rows = np.arange(0, len(table) - 1, max(1, len(table) // TARGET_WINDOW_COUNT))
    steps_s = (time_s[rows + 1] - time_s[rows])[drive_indices[rows + 1] == drive_indices[rows]]
    if not len(steps_s):
        return []
    rate_hz = 1 / np.median(steps_s)
    if not 0.99 * MIN_RATE_HZ <= rate_hz <= 1.01 * MAX_RATE_HZ:
        raise InputError(
            f"{source}: the sample rate is {rate_hz:.3g} Hz, outside the supported range of "
            f"{MIN_RATE_HZ} to {MAX_RATE_HZ} Hz. Check the unit of the time column."
        )
    median_speed_kmh = np.median(table["speed_kmh"].gather(rows))
    if not -1 < median_speed_kmh < MAX_MEDIAN_SPEED_KMH:
        raise InputError(
            f"{source}: the median speed is {median_speed_kmh:.0f} km/h. Check its unit and sign."
        )

    end_rows = np.minimum(rows + max(1, round(rate_hz)), len(table) - 1)
    windows = _Windows(table, rows, end_rows).select(drive_indices[end_rows] == drive_indices[rows])
    driven_m = windows.integrate_speed_m("speed_kmh")
    is_moving = driven_m > MIN_WINDOW_DISTANCE_M
    windows = windows.select(is_moving)
    driven_m = driven_m[is_moving]
    for name in (*LANDMARK_KEYS, *custom_distances):
        _check_landmark_distance(windows, driven_m, name, source, source_headers.get(name, name))
    _check_lead_gap(windows, driven_m, source)

    if rate_hz < 0.99 * MIN_BRAKING_RATE_HZ:
        return [
            f"a sample rate of {rate_hz:.2g} Hz is too low to show braking; "
            "only cruising is reliable"
        ]
    return []


def _check_landmark_distance(
    windows: _Windows, driven_m: FloatArray, name: str, source: str, source_header: str
) -> None:
    """Check that column `name` decreases by about `driven_m` in each window."""
    start_m, end_m = windows.get_endpoints(name)
    ratios = (start_m - end_m) / driven_m
    option = f"--set {shlex.quote(f'columns.{source_header}=')}"
    increasing_count = (np.abs(ratios + 1) < MAX_DISTANCE_RATIO - 1).sum()
    is_increasing = increasing_count > max(1, MAX_INCREASING_FRACTION * np.isfinite(ratios).sum())
    if is_increasing and not (windows.table[name] < 0).any():
        raise InputError(
            f"{source}: {name} has no sign: it increases as the car drives on. Make it negative "
            f"past the landmark, or pass {option}ignore."
        )
    ratio = _compute_median(ratios)
    if ratio is None or 1 / MAX_DISTANCE_RATIO < ratio < MAX_DISTANCE_RATIO:
        return
    if ratio < -0.5:
        advice = f"It must decrease towards the landmark: pass {option}-{name}, with its unit"
    else:
        advice = "One of them, or the time, has the wrong unit: set it under `columns`"
    raise InputError(
        f"{source}: {name} and the speed contradict each other: the distance falls by "
        f"{ratio:.2f} m for each metre driven. {advice}."
    )


def _check_lead_gap(windows: _Windows, driven_m: FloatArray, source: str) -> None:
    """Check that the gap changes by about the lead's distance minus `driven_m` in each window."""
    gap_change_m = windows.compute_change("lead_gap_m")
    if not np.any(np.abs(gap_change_m) > 0):  # A constant gap is a placeholder.
        return
    lead_driven_m = windows.integrate_speed_m("lead_speed_kmh")
    relative_error = _compute_median((gap_change_m - lead_driven_m) / driven_m + 1)
    if relative_error is not None and abs(relative_error) > MAX_DISTANCE_RATIO - 1:
        raise InputError(
            f"{source}: lead_gap_m and the two speeds contradict each other. Check that the lead's "
            "speed is absolute, not relative, and is in the stated unit."
        )


def _compute_median(values: FloatArray) -> float | None:
    """Return the median without NaNs, or None if fewer than MIN_WINDOW_COUNT values remain."""
    valid = values[~np.isnan(values)]
    return float(np.median(valid)) if len(valid) >= MIN_WINDOW_COUNT else None
