"""Resampling of drives, recorded at any rate, to continuous segments at 10 Hz."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gencl.driving.inputs import KMH_PER_MPS, is_distance, is_piecewise_constant
from gencl.driving.lights import RED, YELLOW
from gencl.observer.cleaning import DISTANCE_JUMP_M
from gencl.observer.samples import Columns, RowIndices, Samples, expand_spans, find_jumps
from gencl.recordings.layout import LANE_COLUMNS
from gencl.recordings.sources import MAX_ROWS, build_size_error
from gencl.rules.primitives import STEP_S

MAX_STANDSTILL_SPEED_KMH = 0.3
MAX_INTERPOLATED_STEP_S = 15  # Caps the tolerance that a low sample rate earns.
MAX_FINE_STEP_S = 0.5  # A longer time step does not resolve a reaction, or the onset of yellow.


@dataclass(frozen=True)
class Segments:
    """Concatenated parts of drives, each without time gaps and with one row per STEP_S."""

    columns: Columns
    starts: RowIndices  # The first row of each segment.
    drive_indices: NDArray[np.int64]
    start_times_s: NDArray[np.float64]  # On the clock of the segment's drive.

    @property
    def ends(self) -> RowIndices:
        return np.r_[self.starts[1:], len(self.columns["speed_kmh"])]


def find_time_gaps(samples: Samples, max_step_s: float) -> RowIndices:
    """Return the rows that follow a gap in the recording.

    A gap is a time step longer than `max_step_s`, and also longer than either three times the
    drive's median step or MAX_INTERPOLATED_STEP_S.
    """
    time_s, drive_starts = samples.time_s, samples.drive_starts
    rows = np.setdiff1d(find_jumps(time_s, max_step_s + 1e-6), drive_starts)
    drive_indices, inverse = np.unique(samples.get_drive_indices(rows), return_inverse=True)
    drive_ends = np.r_[drive_starts[1:], len(time_s)]
    median_steps_s = np.array(
        [np.median(np.diff(time_s[drive_starts[i] : drive_ends[i]])) for i in drive_indices]
    )
    threshold_s = np.minimum(3 * median_steps_s[inverse], MAX_INTERPOLATED_STEP_S)
    return rows[time_s[rows] - time_s[rows - 1] > threshold_s]


def resample_drives(samples: Samples, split_rows: RowIndices) -> Segments:
    """Resample to STEP_S, starting a new segment with each drive and at each of `split_rows`."""
    time_s, columns = samples.time_s, samples.columns
    starts = np.union1d(samples.drive_starts, split_rows)
    starts = starts[starts < len(time_s)]
    row_counts = np.diff(np.r_[starts, len(time_s)])
    last_rows = starts + row_counts - 1
    step_counts = ((time_s[last_rows] - time_s[starts]) / STEP_S + 1e-4).astype(np.int64) + 1
    if step_counts.sum() > MAX_ROWS:
        raise build_size_error(
            "the recordings", f"{MAX_ROWS * STEP_S / 3600:,.0f} hours of driving"
        )
    output_starts = np.cumsum(step_counts) - step_counts
    # If there are as many rows as steps and no time step is too long, none is too short either.
    is_uniform = np.array_equal(row_counts, step_counts) and not len(
        np.setdiff1d(find_jumps(time_s, STEP_S + 1e-6), starts)
    )
    if not is_uniform:
        offsets = np.repeat(output_starts - time_s[starts] / STEP_S, row_counts)
        output_positions = time_s / STEP_S + offsets
        output_ends = output_starts + step_counts
        columns = _interpolate_columns(columns, output_positions, last_rows, output_ends)
    return Segments(columns, output_starts, samples.get_drive_indices(starts), time_s[starts])


def _interpolate_columns(
    columns: Columns,
    output_positions: NDArray[np.float64],
    last_rows: RowIndices,
    output_ends: RowIndices,
) -> Columns:
    """Return `columns` at integer output positions.

    `output_positions` holds the fractional output row of each input row. Per segment, `last_rows`
    is its last input row and `output_ends` its exclusive end in the output. Each input row is
    repeated up to the next one, and output rows between two input rows then get a linear term.
    """
    first_output_rows = np.ceil(output_positions - 1e-3).astype(np.int64)
    first_output_rows[last_rows[:-1] + 1] = output_ends[:-1]
    repeats = np.diff(first_output_rows, append=output_ends[-1])
    resampled = {name: np.repeat(values, repeats) for name, values in columns.items()}

    is_off_grid = first_output_rows - output_positions > 1e-3
    needs_interpolation = (repeats > 1) | ((repeats == 1) & is_off_grid)
    needs_interpolation[last_rows] = False
    rows = np.flatnonzero(needs_interpolation)
    left_rows = np.repeat(rows, repeats[rows])
    output_rows = expand_spans(first_output_rows[rows], repeats[rows])
    interval_steps = output_positions[left_rows + 1] - output_positions[left_rows]
    fractions = (output_rows - output_positions[left_rows]) / interval_steps
    fractions = fractions.clip(0, 1).astype(np.float32)

    deltas = {
        name: values[left_rows + 1] - values[left_rows]
        for name, values in columns.items()
        if not is_piecewise_constant(name) and name not in LANE_COLUMNS
    }
    travelled_m = columns["speed_kmh"][left_rows] / KMH_PER_MPS * STEP_S * interval_steps
    max_delta_m = DISTANCE_JUMP_M + 1.5 * np.maximum(travelled_m, 0.3 * interval_steps)
    # Never interpolate between two different objects. Until it is replaced, a lead keeps its gap
    # and speed, and a landmark approaches by the distance travelled.
    for name in filter(is_distance, columns):
        is_replaced = ~(np.abs(deltas[name]) < max_delta_m)
        if name == "lead_gap_m":
            deltas[name][is_replaced] = 0
            deltas["lead_speed_kmh"][is_replaced] = 0
        else:
            deltas[name][is_replaced] = -travelled_m[is_replaced]
    for name, delta in deltas.items():
        resampled[name][output_rows] += fractions * np.nan_to_num(delta)

    # A change of colour is logged half a step late on average, so it moves to the middle of a long
    # step. The end of yellow does not, since that could turn a pass into a red light violation.
    colour, next_colour = columns["light"][left_rows], columns["light"][left_rows + 1]
    distance_m = columns["light_distance_m"]
    is_advanced = (
        (interval_steps * STEP_S > MAX_FINE_STEP_S + 1e-6)
        & (fractions >= 0.5)
        & (np.abs(distance_m[left_rows + 1] - distance_m[left_rows]) < max_delta_m)
        & ~((colour == YELLOW) & (next_colour == RED))
    )
    resampled["light"][output_rows[is_advanced]] = next_colour[is_advanced]
    return resampled


def fill_lead_speeds_kmh(columns: Columns) -> NDArray[np.float32]:
    """Return `lead_speed_kmh`, with missing values estimated by a central difference of the gap."""
    gap_m, lead_speed_kmh = columns["lead_gap_m"], columns["lead_speed_kmh"]
    rows = np.flatnonzero(np.isnan(lead_speed_kmh) & ~np.isnan(gap_m))
    if not len(rows):
        return lead_speed_kmh
    gap_change_m = gap_m.take(rows + 3, mode="clip") - gap_m.take(rows - 3, mode="clip")
    gap_change_m = np.where(np.abs(gap_change_m) < 3 * DISTANCE_JUMP_M, gap_change_m, 0)
    relative_speed_kmh = gap_change_m * KMH_PER_MPS / (6 * STEP_S)
    lead_speed_kmh = lead_speed_kmh.copy()
    lead_speed_kmh[rows] = np.maximum(columns["speed_kmh"][rows] + relative_speed_kmh, 0)
    return lead_speed_kmh


def smooth_speeds_kmh(segments: Segments, window_s: float) -> NDArray[np.float32]:
    """Return the centred moving average of `speed_kmh` over `window_s`.

    Rows at a standstill, and rows within half a window of a segment boundary, are not averaged.
    """
    speed_kmh = segments.columns["speed_kmh"]
    radius = int(window_s / STEP_S / 2 + 1e-6)
    smoothed_kmh = speed_kmh.copy()
    for offset in range(1, radius + 1):
        smoothed_kmh[offset:] += speed_kmh[:-offset]
        smoothed_kmh[:-offset] += speed_kmh[offset:]
    smoothed_kmh /= 2 * radius + 1
    boundary_rows = (segments.starts[:, None] + np.arange(-radius, radius)).ravel() % len(speed_kmh)
    smoothed_kmh[boundary_rows] = speed_kmh[boundary_rows]
    # Averaging must neither create nor remove a standstill.
    np.maximum(smoothed_kmh, np.float32(1.01 * MAX_STANDSTILL_SPEED_KMH), out=smoothed_kmh)
    is_standstill = speed_kmh <= MAX_STANDSTILL_SPEED_KMH
    smoothed_kmh[is_standstill] = np.maximum(speed_kmh[is_standstill], 0)
    return smoothed_kmh
