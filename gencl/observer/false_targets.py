"""Removal of false targets: short-lived leads that are implausible, or that caused no reaction."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from gencl.driving.inputs import KMH_PER_MPS
from gencl.observer.cleaning import (
    CONTINUITY_LIMIT,
    DISTANCE_JUMP_M,
    GAP_CHANGE_LIMIT,
    MAX_SPIKE_S,
    Spans,
    find_short_spans,
)
from gencl.observer.samples import RowIndices, Samples, find_jumps, is_unrecorded

MAX_TARGET_S = 3.0  # A lead that stays for longer is always taken as real.
# A reaction is a deceleration of this size, both absolutely and relative to that before the lead.
MIN_REACTION_MS2 = 1.0
REACTION_TIME_S = 0.5
REACTION_WINDOW_S = 1.5


def find_false_targets(samples: Samples) -> Spans:
    """Return the spans of false targets, in time order."""
    gap_m = samples.columns["lead_gap_m"]
    if is_unrecorded(gap_m):
        return Spans(np.empty(0, np.int64), np.empty(0, np.int64))
    spans = find_short_spans(samples, _find_track_edges(samples), MAX_TARGET_S)
    before_m, after_m = gap_m[spans.starts - 1], gap_m[spans.ends]
    first_m, last_m = gap_m[spans.starts], gap_m[spans.ends - 1]
    is_nearest = ~np.isnan(first_m) & ~(before_m < first_m) & ~(after_m < last_m)
    # A target beyond a lead that then returns would be hidden by it. A shorter one is a spike.
    is_false = (
        (before_m < first_m)
        & (after_m < last_m)
        & (samples.time_s[spans.ends] - samples.time_s[spans.starts] > MAX_SPIKE_S + 1e-6)
        & ~np.isin(spans.starts, spans.ends[is_nearest])
        & ~np.isin(spans.ends, spans.starts[is_nearest])
    )
    is_false[is_nearest] = _is_clutter(samples, spans.select(is_nearest))
    return spans.select(is_false)


def _is_clutter(samples: Samples, spans: Spans) -> NDArray[np.bool_]:
    """Return whether each short track in `spans` is false, given that no lead is nearer."""
    drive_slices = samples.list_drive_slices()
    drive_indices = samples.get_drive_indices(spans.starts)
    is_false = [
        _is_implausible(samples, slice(start, end))
        or not _has_reaction(samples, drive_slices[drive_index], start)
        for start, end, drive_index in zip(*spans, drive_indices, strict=True)
    ]
    # Clutter recurs at one range, and some of it coincides with braking for another reason.
    ranges = np.c_[drive_indices, samples.columns["lead_gap_m"][spans.starts].round()]
    _, range_indices = np.unique(ranges, axis=0, return_inverse=True)
    false_fractions = np.bincount(range_indices, is_false) / np.bincount(range_indices)
    return np.array(is_false, bool) | (false_fractions[range_indices] > 0.5)


def remove_targets(samples: Samples, targets: Spans) -> Samples:
    """Return `samples` with each of `targets` replaced by the lead that it hid, or by no lead."""
    if not len(targets.starts):
        return samples
    lead_columns = {name: samples.columns[name].copy() for name in ("lead_gap_m", "lead_speed_kmh")}
    gap_m, time_s = lead_columns["lead_gap_m"], samples.time_s
    for start, end in zip(*targets, strict=True):
        duration_s = time_s[end] - time_s[start - 1]
        fractions = (time_s[start:end] - time_s[start - 1]) / duration_s
        if abs(gap_m[end] - gap_m[start - 1]) > GAP_CHANGE_LIMIT.get_max_change(duration_s):
            fractions[:] = 0  # The leads before and after are different vehicles.
        for values in lead_columns.values():
            values[start:end] = values[start - 1] + fractions * (values[end] - values[start - 1])
    return replace(samples, columns=samples.columns | lead_columns)


def _find_track_edges(samples: Samples) -> RowIndices:
    """Return the rows at which a lead appears, disappears or is replaced by another."""
    gap_m, time_s = samples.columns["lead_gap_m"], samples.time_s

    def compute_rates_mps(rows: RowIndices) -> NDArray[np.float64]:
        rows = rows.clip(1, len(gap_m) - 1)
        steps_s = np.maximum(time_s[rows] - time_s[rows - 1], 1e-6)
        return np.nan_to_num((gap_m[rows] - gap_m[rows - 1]) / steps_s)

    rows = find_jumps(gap_m, DISTANCE_JUMP_M)
    steps_s = time_s[rows] - time_s[rows - 1]
    median_mps = np.median([compute_rates_mps(rows + offset) for offset in (-1, 0, 1)], axis=0)
    deviation_m = np.abs(gap_m[rows] - gap_m[rows - 1] - median_mps * steps_s)
    replacements = rows[deviation_m > CONTINUITY_LIMIT.get_max_change(steps_s)]

    # A lead that drops out briefly and resumes at about the same gap is one track.
    is_absent = np.isnan(gap_m)
    edges = 1 + np.flatnonzero(is_absent[1:] != is_absent[:-1])
    starts, ends = find_short_spans(samples, edges, MAX_TARGET_S)
    max_change_m = CONTINUITY_LIMIT.get_max_change(time_s[ends] - time_s[starts - 1])
    is_dropout = np.abs(gap_m[ends] - gap_m[starts - 1]) < max_change_m
    edges = np.setdiff1d(edges, np.r_[starts[is_dropout], ends[is_dropout]])
    return np.union1d(edges, replacements)


def _is_implausible(samples: Samples, rows: slice) -> bool:
    """Return whether the change of the gap over `rows` contradicts the recorded relative speed."""
    columns, time_s = samples.columns, samples.time_s[rows]
    relative_speed_kmh = columns["lead_speed_kmh"][rows] - columns["speed_kmh"][rows]
    expected_change_m = np.trapezoid(relative_speed_kmh / KMH_PER_MPS, time_s)
    gap_m = columns["lead_gap_m"][rows]
    error_m = abs(gap_m[-1] - gap_m[0] - expected_change_m)
    return bool(error_m > CONTINUITY_LIMIT.get_max_change(time_s[-1] - time_s[0]))


def _has_reaction(samples: Samples, drive_rows: slice, start_row: int) -> bool:
    """Return whether the driver begins to brake after a lead appears at `start_row`."""
    offsets_s = np.array([[-REACTION_WINDOW_S, 0], [0, REACTION_WINDOW_S]]) + REACTION_TIME_S
    time_s = samples.time_s[drive_rows]
    rows = np.searchsorted(time_s, samples.time_s[start_row] + offsets_s - 1e-6)
    rows = rows.clip(max=len(time_s) - 1)
    changes_kmh = np.diff(samples.columns["speed_kmh"][drive_rows][rows])
    before_ms2, after_ms2 = changes_kmh / KMH_PER_MPS / np.maximum(np.diff(time_s[rows]), 1e-6)
    return bool(after_ms2 < min(before_ms2.item(), 0) - MIN_REACTION_MS2)
