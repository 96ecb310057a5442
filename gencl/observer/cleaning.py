"""Detection of invalid rows: sensor spikes, dropouts, incomplete lights and reversing.

Invalid rows are dropped, not repaired. Resampling interpolates across a short time step that this
leaves, and splits the drive at a long one.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gencl.driving.inputs import DISTANCES, KMH_PER_MPS, PAST_LIGHT_M, RECORDED_INPUTS, SIGHT_M
from gencl.driving.lights import GREEN
from gencl.observer.samples import RowIndices, Samples, expand_spans, find_jumps
from gencl.rules.primitives import Unit

# A distance that changes by this much more than the vehicles move refers to another object.
DISTANCE_JUMP_M = 3.0
SPEED_NOISE_KMH = 5
MAX_ACCELERATION_MS2 = 15
REVERSING_SPEED_KMH = -2
MAX_SPIKE_S = 1.0
MAX_FLICKER_S = 0.35
MAX_DROPOUT_S = 60
MIN_LANE_VISIT_S = 2  # On a road with lanes, a longer absence of the lead may be real.
# A lead that reappears is the same vehicle if its gap has drifted no faster than this.
MAX_LEAD_DRIFT_MPS = 0.5


class ChangeLimit(NamedTuple):
    """The largest plausible change of a signal in one time step dt: noise + rate_per_s * dt."""

    noise: float
    rate_per_s: float

    def get_max_change(self, step_s: Any) -> Any:
        """Return the limit for `step_s`, which is a number or an array."""
        return self.noise + self.rate_per_s * step_s


SPEED_CHANGE_LIMIT = ChangeLimit(SPEED_NOISE_KMH, MAX_ACCELERATION_MS2 * KMH_PER_MPS)
GAP_CHANGE_LIMIT = ChangeLimit(DISTANCE_JUMP_M, 25)
LANDMARK_CHANGE_LIMIT = ChangeLimit(DISTANCE_JUMP_M, 70)
# The largest deviation of one object's distance from the change that its motion predicts.
CONTINUITY_LIMIT = ChangeLimit(DISTANCE_JUMP_M, 3)


class Spans(NamedTuple):
    """Half-open row ranges [start, end)."""

    starts: RowIndices
    ends: RowIndices

    def select(self, mask: NDArray[np.bool_]) -> "Spans":
        return Spans(self.starts[mask], self.ends[mask])


@dataclass(frozen=True)
class Anomalies:
    invalid_rows_by_cause: dict[str, RowIndices]
    speed_discontinuities: RowIndices  # A drive cannot be replayed across these rows.
    lead_change_count: int


def find_anomalies(samples: Samples) -> Anomalies:
    speed_kmh = samples.columns["speed_kmh"]
    speed_jumps = _find_implausible_jumps(samples, speed_kmh, SPEED_CHANGE_LIMIT)
    speed_spikes = _find_spikes(samples, speed_kmh, speed_jumps, MAX_DROPOUT_S / 2)
    gap_m = samples.columns["lead_gap_m"]
    gap_jumps = _find_implausible_jumps(samples, gap_m, GAP_CHANGE_LIMIT)
    gap_spikes = _find_spikes(samples, gap_m, gap_jumps, MAX_SPIKE_S)
    spikes = [speed_spikes, gap_spikes, _find_light_flickers(samples), *_find_other_spikes(samples)]
    return Anomalies(
        invalid_rows_by_cause={
            "sensor spikes": _merge_span_rows(spikes),
            "signals that dropped out": _merge_span_rows(list(_find_dropouts(samples))),
            "lights of unknown colour or distance": _find_incomplete_lights(samples),
            "reversing": np.flatnonzero(speed_kmh < REVERSING_SPEED_KMH),
        },
        # A jump that is not the edge of a spike is permanent.
        speed_discontinuities=np.setdiff1d(speed_jumps, np.concatenate(speed_spikes)),
        lead_change_count=len(np.setdiff1d(gap_jumps, np.concatenate(gap_spikes))),
    )


def _merge_span_rows(span_sets: list[Spans]) -> RowIndices:
    """Return the sorted, unique rows that any of `span_sets` covers."""
    rows = [expand_spans(starts, ends - starts) for starts, ends in span_sets]
    return np.unique(np.concatenate(rows))


def _find_implausible_jumps(
    samples: Samples, values: NDArray[np.float32], limit: ChangeLimit
) -> RowIndices:
    """Return the rows at which `values` changes by more than `limit` within one drive."""
    rows = find_jumps(values, limit.noise)
    max_change = limit.get_max_change(samples.time_s[rows] - samples.time_s[rows - 1])
    exceeds_limit = np.abs(values[rows] - values[rows - 1]) > max_change
    return rows[exceeds_limit & samples.is_same_drive(rows - 1, rows)]


def find_short_spans(samples: Samples, edges: RowIndices, max_duration_s: float) -> Spans:
    """Return the spans between consecutive `edges` that last at most `max_duration_s`.

    The rows before and after a span must belong to the same drive.
    """
    starts, ends = edges[:-1], edges[1:]
    is_short = samples.time_s[ends] - samples.time_s[starts] <= max_duration_s + 1e-6
    return Spans(starts, ends).select(is_short & samples.is_same_drive(starts - 1, ends))


def _find_spikes(
    samples: Samples, values: NDArray[np.float32], jumps: RowIndices, max_duration_s: float
) -> Spans:
    """Return the spans between two `jumps` of `values` of which the second reverses the first."""
    spans = find_short_spans(samples, jumps, max_duration_s)
    first_jump = values[spans.starts] - values[spans.starts - 1]
    second_jump = values[spans.ends] - values[spans.ends - 1]
    jump_size = np.maximum(np.abs(first_jump), np.abs(second_jump))
    spans = spans.select(np.abs(first_jump + second_jump) < 0.5 * jump_size)
    # The valid rows between two spikes also lie between opposite jumps, so skip a span that starts
    # where a spike ends.
    is_spike = np.zeros(len(spans.starts), bool)
    previous_end = -1
    for i, (start, end) in enumerate(zip(spans.starts.tolist(), spans.ends.tolist(), strict=True)):
        if start != previous_end:
            is_spike[i] = True
            previous_end = end
    return spans.select(is_spike)


def _find_other_spikes(samples: Samples) -> Iterator[Spans]:
    """Yield the spikes of each landmark distance and of each speed other than `speed_kmh`."""
    for name, definition in RECORDED_INPUTS.items():
        if definition.landmark_key:
            limit = LANDMARK_CHANGE_LIMIT
        elif definition.unit == Unit.VELOCITY and name != "speed_kmh":
            limit = SPEED_CHANGE_LIMIT
        else:
            continue
        values = samples.columns[name]
        jumps = _find_implausible_jumps(samples, values, limit)
        yield _find_spikes(samples, values, jumps, MAX_SPIKE_S)


def _find_light_flickers(samples: Samples) -> Spans:
    """Return the spans in which a light changes colour and reverts within MAX_FLICKER_S."""
    light = samples.columns["light"]
    spans = find_short_spans(samples, find_jumps(light, 0), MAX_FLICKER_S)
    return spans.select(light[spans.starts - 1] == light[spans.ends])


def _find_incomplete_lights(samples: Samples) -> RowIndices:
    """Return the rows where a visible light has no colour, or a non-green one has no distance."""
    light = samples.columns["light"]
    distance_m = samples.columns["light_distance_m"]
    lacks_colour = np.isnan(light) & (distance_m < SIGHT_M) & (distance_m > -PAST_LIGHT_M)
    lacks_distance = (light > GREEN) & np.isnan(distance_m)
    return np.flatnonzero(lacks_colour | lacks_distance)


def _find_dropouts(samples: Samples) -> Iterator[Spans]:
    """Yield, per input, the spans where it is missing and then resumes for the same object."""
    for name in (*DISTANCES, "lead_speed_kmh"):
        is_missing = np.isnan(samples.columns[name])
        edges = 1 + np.flatnonzero(is_missing[1:] != is_missing[:-1])
        may_change_lane = name == "lead_gap_m" and "lane" in samples.columns
        max_span_s = MIN_LANE_VISIT_S if may_change_lane else MAX_DROPOUT_S
        spans = find_short_spans(samples, edges, max_span_s)
        spans = spans.select(is_missing[spans.starts])
        yield spans.select(_is_same_object(samples, name, spans))


def _is_same_object(samples: Samples, input_name: str, spans: Spans) -> NDArray[np.bool_]:
    """Return whether `input_name` measures one lead or landmark before and after each span."""
    starts, ends = spans
    if input_name == "lead_speed_kmh":
        return ~np.isnan(samples.columns["lead_gap_m"][(starts + ends) // 2])
    distance_m = samples.columns[input_name]
    change_m = distance_m[ends] - distance_m[starts - 1]
    duration_s = samples.time_s[ends] - samples.time_s[starts - 1]
    if input_name == "lead_gap_m":
        return np.abs(change_m) < DISTANCE_JUMP_M + MAX_LEAD_DRIFT_MPS * duration_s
    speed_sums = np.add.reduceat(samples.columns["speed_kmh"], np.c_[starts, ends].ravel())[::2]
    mean_speed_kmh = speed_sums / (ends - starts)
    travelled_m = mean_speed_kmh / KMH_PER_MPS * duration_s
    return np.abs(change_m + travelled_m) < DISTANCE_JUMP_M + 0.15 * travelled_m
