"""Reconstruction of signals that a logger repeats between sensor updates (sample-and-hold)."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gencl.driving.inputs import is_distance
from gencl.observer.cleaning import CONTINUITY_LIMIT, DISTANCE_JUMP_M, SPEED_CHANGE_LIMIT
from gencl.observer.samples import RowIndices, Samples, is_unrecorded

MIN_UPDATE_COUNT = 5
MIN_VALUE_RANGE = 1  # In km/h or m. A signal that varies less repeats because it is rounded.
# A shorter period is not resolved at 10 Hz, and a longer one is a signal that is really constant.
PERIOD_RANGE_S = (0.15, 5.0)
# The period is this quantile of the intervals between changes, since an update may repeat a value.
PERIOD_QUANTILE = 0.1
MAX_PERIOD_RATIO = 1.5  # An interval within this multiple of the period is one update, with jitter.


class HeldSignal(NamedTuple):
    """One signal of one drive that changes only at `update_rows`, every `period_s`."""

    name: str
    drive_index: int
    update_rows: RowIndices
    period_s: float


def find_held_signals(samples: Samples) -> list[HeldSignal]:
    """Return the speeds and distances that are updated less often than they are logged."""
    names = [*filter(is_distance, samples.columns), "speed_kmh", "lead_speed_kmh"]
    return [signal for name in names for signal in _find_held_drives(samples, name)]


def _find_held_drives(samples: Samples, name: str) -> list[HeldSignal]:
    values = samples.columns[name]
    if is_unrecorded(values):
        return []
    # In a held signal, nearly no change directly follows another.
    has_changed = np.r_[False, (values[1:] > values[:-1]) | (values[1:] < values[:-1])]
    has_changed[samples.drive_starts] = False
    has_changed_twice = np.r_[False, has_changed[1:] & has_changed[:-1]]
    signals = []
    for drive_index, rows in enumerate(samples.list_drive_slices()):
        change_count = np.count_nonzero(has_changed[rows])
        if (
            change_count < MIN_UPDATE_COUNT
            or np.count_nonzero(has_changed_twice[rows]) > PERIOD_QUANTILE * change_count
            or np.nanmax(values[rows]) - np.nanmin(values[rows]) < MIN_VALUE_RANGE
        ):
            continue
        intervals_s = np.diff(samples.time_s[rows][has_changed[rows]])
        shortest_s = np.quantile(intervals_s, PERIOD_QUANTILE)
        period_s = float(np.median(intervals_s[intervals_s <= MAX_PERIOD_RATIO * shortest_s]))
        if PERIOD_RANGE_S[0] <= period_s <= PERIOD_RANGE_S[1]:
            is_update = has_changed[rows] | np.diff(np.isnan(values[rows]), prepend=False)
            is_update[0] = True
            update_rows = rows.start + np.flatnonzero(is_update)
            signals.append(HeldSignal(name, drive_index, update_rows, period_s))
    return signals


def interpolate_held_signals(samples: Samples, signals: list[HeldSignal]) -> Samples:
    """Return `samples` with each of `signals` interpolated linearly between its updates."""
    columns = samples.columns | {
        name: samples.columns[name].copy() for name in {signal.name for signal in signals}
    }
    interpolated = replace(samples, columns=columns)
    drive_slices = samples.list_drive_slices()
    for signal in signals:
        _interpolate_signal(interpolated, signal, drive_slices[signal.drive_index].stop)
    return interpolated


def _interpolate_signal(samples: Samples, signal: HeldSignal, end_row: int) -> None:
    """Add to each held value, in place, the elapsed fraction of the change to the next update."""
    values, updates = samples.columns[signal.name], signal.update_rows
    # The drive may end between two updates, so a last update is extrapolated.
    update_times_s = np.r_[samples.time_s[updates], samples.time_s[end_row - 1]]
    update_times_s[-1] = max(update_times_s[-1], update_times_s[-2] + signal.period_s)
    changes = _estimate_continuous_changes(samples, signal)
    intervals_s = np.diff(update_times_s)
    # After a longer interval, the value was confirmed until one period before its change.
    is_single_period = intervals_s <= MAX_PERIOD_RATIO * signal.period_s
    ramps_s = np.where(is_single_period, intervals_s, signal.period_s)
    last_change = changes[-1] if is_single_period[-1] and is_distance(signal.name) else 0

    rows = slice(updates[0], end_row)
    indices = np.repeat(np.arange(len(updates)), np.diff(updates, append=end_row))
    fractions = 1 - (update_times_s[indices + 1] - samples.time_s[rows]) / ramps_s[indices]
    values[rows] += fractions.clip(0, 1) * np.r_[changes, last_change][indices]


def _estimate_continuous_changes(samples: Samples, signal: HeldSignal) -> NDArray[np.float32]:
    """Return the change from each update to the next, without jumps to another object.

    A jump is replaced by the median of three consecutive changes, so that it stays a jump.
    """
    updates = signal.update_rows
    changes = np.nan_to_num(np.diff(samples.columns[signal.name][updates]))
    padded = np.pad(changes, 1, mode="reflect")
    medians = np.median([padded[:-2], changes, padded[2:]], axis=0)
    limit = CONTINUITY_LIMIT if is_distance(signal.name) else SPEED_CHANGE_LIMIT
    is_jump = np.abs(changes - medians) > limit.get_max_change(signal.period_s)
    if signal.name == "lead_speed_kmh":  # The gap has been interpolated before.
        gap_m = samples.columns["lead_gap_m"]
        is_jump |= np.abs(gap_m[updates[1:]] - gap_m[updates[1:] - 1]) > DISTANCE_JUMP_M
        return np.where(is_jump, np.float32(0), changes)
    return np.where(is_jump, medians, changes)
