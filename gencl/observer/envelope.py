"""Estimation of the envelope: the range of inputs and behaviour that the episodes contain."""

from typing import Any

import numpy as np

from gencl.driving.envelope import Envelope
from gencl.driving.inputs import (
    AT_STOP_M,
    AT_TURN_M,
    EVERYONE,
    KMH_PER_MPS,
    LEVEL_PREFIX,
    SIGHT_M,
    SPEED_LIMIT,
    is_distance,
)
from gencl.driving.lights import GREEN, RED, YELLOW, YELLOW_S
from gencl.driving.motion import find_line_crossings, has_been_red
from gencl.driving.safeguards.parameters import HORIZON_OFFSET_MPS, SITUATION_INPUTS, Situation
from gencl.observer.approaches import compute_time_gaps_s
from gencl.observer.episodes import Episodes
from gencl.observer.samples import RowIndices, expand_spans
from gencl.observer.segmentation import STOPPED_KMH
from gencl.rules.primitives import STEP_S
from gencl.rules.tree import round_significant

MIN_CRUISE_S = 10
# With a smaller fraction of steps that have no lead in sight, the data is car following only.
MIN_FREE_DRIVING_FRACTION = 0.05
PEAK_WINDOW_S = 0.3  # Accelerations are averaged over this window before their peak is taken.
# A peak above this multiple of the sustained one is a tracking error.
MAX_PEAK_RATIO, SUSTAINED_WINDOW_S = 2, 2
# The acceleration and deceleration that any car reaches, even if the recordings show less.
MIN_PEAKS_MS2 = (2.0, 3.0)
# Running a smaller fraction of red lights is attributed to driver or recording errors.
MIN_RED_RUNNING_FRACTION = 0.2
RARE_FRACTION = 0.02  # One start from rest in a long drive does not show how to drive in a queue.
LATE_PASS_MARGIN_S = 0.5  # A driver who is seen to pass late sometimes passes later still.
HORIZON_QUANTILE = 0.995
MIN_BRAKING_MS2 = 0.5  # A smaller deceleration is coasting.
MAX_RED_ENTRY_S = 2  # Crossing later into red is not a habit at yellow, but running the light.


def compute_envelope(episodes: Episodes) -> Envelope:
    ranges: dict[str, tuple[Any, Any]] = _compute_motion_ranges(episodes)
    usual_levels = {}
    for name in episodes.columns:
        if name.startswith(LEVEL_PREFIX) and episodes.has_values(name):
            values = episodes.get_values(name)
            low, high = np.nanmin(values), np.nanmax(values)
            ranges[name] = (low, high)
            # The default of a signal such as rain is 0, but that of a speed limit is its median.
            if low <= 0 <= high:
                usual_levels[name] = 0.0
            else:
                usual_levels[name] = round_significant(float(np.nanmedian(values)))
    acceleration_ms2, deceleration_ms2 = compute_peak_accelerations_ms2(episodes, 0.9995)
    return Envelope(
        ranges=ranges,
        cruise_kmh=round(_estimate_cruise_speed_kmh(episodes, usual_levels)),
        limit_kmh=compute_usual_limit_kmh(episodes),
        stop_speed_kmh=_compute_stop_sign_speed_kmh(episodes),
        usual=usual_levels,
        turn_speed_kmh=_compute_max_turn_speed_kmh(episodes),
        launch_ms2=acceleration_ms2,
        hardest_ms2=deceleration_ms2,
        queue_gap_m=_compute_queue_gap_m(episodes),
        comfortable_ms2=_compute_comfortable_braking_ms2(episodes),
        time_gap_s=_compute_time_gap_s(episodes),
        horizons_s=_compute_horizons_s(episodes),
        pass_time_s=_compute_pass_time_s(episodes),
        speed_ranges=_compute_speed_ranges(episodes),
        runs_red=_is_red_light_runner(episodes),
    )


def _compute_motion_ranges(episodes: Episodes) -> dict[str, tuple[float, float]]:
    """Return the ranges, rounded outwards, of the speed and of each distance within SIGHT_M."""
    speed_kmh = episodes.get_values("speed_kmh")
    ranges = {"speed_kmh": (np.floor(speed_kmh.min()), np.ceil(speed_kmh.max()))}
    for name in filter(is_distance, episodes.columns):
        distance_m = episodes.get_values(name)
        visible_m = distance_m[distance_m < SIGHT_M]
        if len(visible_m):
            ranges[name] = (np.floor(visible_m.min()), np.ceil(visible_m.max()))
    return ranges


def _compute_speed_ranges(episodes: Episodes) -> dict[Situation, tuple[float, float]]:
    """Return the range of the speed in each recorded situation. Lights count only if one is red."""
    speed_kmh = episodes.get_values("speed_kmh")
    ranges = {}
    speeds_by_situation: dict[Situation, np.ndarray] = {
        situation: speed_kmh[episodes.get_values(name) < SIGHT_M]
        for situation, name in SITUATION_INPUTS.items()
    }
    speeds_by_situation["road"] = normalize_speeds_kmh(episodes, episodes.get_row_indices())
    for situation, speeds_kmh in speeds_by_situation.items():
        if len(speeds_kmh):
            ranges[situation] = (
                np.floor(np.quantile(speeds_kmh, RARE_FRACTION)),
                np.ceil(speeds_kmh.max()),
            )
    if not (episodes.get_values("light") == RED).any():
        ranges.pop("light", None)
    return ranges


def _compute_time_gap_s(episodes: Episodes) -> float | None:
    time_gaps_s = compute_time_gaps_s(*map(episodes.get_values, ("lead_gap_m", "speed_kmh")))
    return round_significant(float(np.median(time_gaps_s))) if len(time_gaps_s) else None


def _compute_horizons_s(episodes: Episodes) -> dict[Situation, float]:
    """Return `Safeguards.horizons_s`, without the rarest steps. A green light does not count."""
    speed_mps = episodes.get_values("speed_kmh") / KMH_PER_MPS
    horizons_s = {}
    for situation, name in SITUATION_INPUTS.items():
        distance_m = episodes.get_values(name)
        is_relevant = (distance_m > 0) & (distance_m < SIGHT_M)
        if situation == "light":
            is_relevant &= episodes.get_values("light") > GREEN
        if is_relevant.any():
            times_s = (distance_m / (speed_mps + HORIZON_OFFSET_MPS))[is_relevant]
            horizons_s[situation] = round_significant(float(np.quantile(times_s, HORIZON_QUANTILE)))
    return horizons_s


def _compute_comfortable_braking_ms2(episodes: Episodes) -> float | None:
    deceleration_ms2 = -_compute_accelerations_ms2(episodes)
    braking_ms2 = deceleration_ms2[deceleration_ms2 > MIN_BRAKING_MS2]
    return round(float(np.quantile(braking_ms2, 0.9)), 1) if len(braking_ms2) else None


def _compute_pass_time_s(episodes: Episodes) -> float | None:
    """Return the longest time from the onset of yellow to crossing the line, outliers apart."""
    # Entering on red may be one person's habit, but a few drivers in a crowd do not make it one.
    is_one_person = len(episodes.drivers) == 1 and episodes.drivers != [EVERYONE]
    max_entry_s = MAX_RED_ENTRY_S if is_one_person else 0
    step_counts: list[int] = []
    for episode in episodes:
        light = episode["light"]
        is_passing = (light == YELLOW) | (light == RED) & ~has_been_red(light, max_entry_s)
        for step in np.flatnonzero(find_line_crossings(episode["light_distance_m"], is_passing)):
            step_counts.extend(np.flatnonzero(light[step::-1] == GREEN)[:1])
    if not step_counts:
        return None
    time_s = round(STEP_S * float(max(step_counts)), 1)
    return time_s + LATE_PASS_MARGIN_S if time_s > YELLOW_S + STEP_S and is_one_person else time_s


def compute_usual_limit_kmh(episodes: Episodes) -> float | None:
    """Return the median speed limit, or None if no limit was recorded."""
    if not episodes.has_values(SPEED_LIMIT):
        return None
    median_kmh = np.nanquantile(episodes.get_values(SPEED_LIMIT), 0.5, method="lower")
    return max(1, float(median_kmh.round()))


def normalize_speeds_kmh(episodes: Episodes, rows: RowIndices) -> np.ndarray:
    """Return the speeds at `rows`, scaled by the median speed limit over the local one, if any."""
    limit_ratio = (compute_usual_limit_kmh(episodes) or 1) / episodes.columns[SPEED_LIMIT][rows]
    return episodes.columns["speed_kmh"][rows] * np.nan_to_num(limit_ratio, nan=1)


def _estimate_cruise_speed_kmh(episodes: Episodes, usual_levels: dict[str, float]) -> float:
    """Return the median speed on the open road with the custom signals near `usual_levels`."""
    speed_kmh = normalize_speeds_kmh(episodes, episodes.get_row_indices())
    if not has_free_driving(episodes):
        # Car following gives only a lower bound of the desired speed.
        limit_kmh = compute_usual_limit_kmh(episodes)
        if limit_kmh:
            return max(limit_kmh, float(np.quantile(speed_kmh, 0.95)))
        return 1.1 * float(speed_kmh.max()) + 3
    distance_inputs = filter(is_distance, episodes.columns)
    is_cruising = ~np.any([episodes.get_values(name) < SIGHT_M for name in distance_inputs], axis=0)
    is_cruising &= speed_kmh > STOPPED_KMH
    for name, usual_level in usual_levels.items():
        deviation = np.nan_to_num(np.abs(episodes.get_values(name) - usual_level))
        is_cruising &= deviation <= np.quantile(deviation, 0.1)
    if is_cruising.sum() > MIN_CRUISE_S / STEP_S:
        return float(np.median(speed_kmh[is_cruising]))
    # Short recordings of approaches may have no open road: use the upper quartile while moving.
    return float(np.quantile(speed_kmh[speed_kmh >= min(STOPPED_KMH, speed_kmh.max())], 0.75))


def _compute_stop_sign_speed_kmh(episodes: Episodes) -> float | None:
    """Return the 90th percentile, over episodes, of the minimum speed at a stop sign."""
    if not episodes.has_values("stop_distance_m"):
        return None
    min_speeds_kmh = []
    for episode in episodes:
        is_at_sign = np.abs(episode["stop_distance_m"]) < AT_STOP_M
        if is_at_sign.any():
            min_speeds_kmh.append(episode["speed_kmh"][is_at_sign].min())
    return round(float(np.quantile(min_speeds_kmh, 0.9)), 1) if min_speeds_kmh else None


def _compute_max_turn_speed_kmh(episodes: Episodes) -> float | None:
    is_at_turn = np.abs(episodes.get_values("turn_distance_m")) < AT_TURN_M
    speed_kmh = episodes.get_values("speed_kmh")[is_at_turn]
    return np.ceil(speed_kmh.max()) if len(speed_kmh) else None


def _compute_queue_gap_m(episodes: Episodes) -> float | None:
    """Return the median gap while the vehicle and a nearby lead are both at rest."""
    gap_m = episodes.get_values("lead_gap_m")
    is_queued = (
        (episodes.get_values("speed_kmh") < 1)
        & (episodes.get_values("lead_speed_kmh") < 1)
        & (gap_m < SIGHT_M / 4)
    )
    return round(float(np.median(gap_m[is_queued])), 1) if is_queued.any() else None


def has_free_driving(episodes: Episodes) -> bool:
    """Return whether more than MIN_FREE_DRIVING_FRACTION of the steps have no lead in sight."""
    has_lead = episodes.get_values("lead_gap_m") < SIGHT_M
    return bool(np.mean(~has_lead) > MIN_FREE_DRIVING_FRACTION)


def _is_red_light_runner(episodes: Episodes) -> bool:
    """Return whether red lights are run repeatedly, in over MIN_RED_RUNNING_FRACTION of cases."""
    encounter_count = 0
    violation_count = 0
    for episode in episodes:
        is_red = has_been_red(episode["light"], MAX_RED_ENTRY_S)
        distance_m = episode["light_distance_m"]
        if (is_red & (distance_m > 0) & (distance_m < SIGHT_M / 4)).any():
            encounter_count += 1
        if find_line_crossings(distance_m, is_red).any():
            violation_count += 1
    return violation_count > 1 and violation_count > MIN_RED_RUNNING_FRACTION * encounter_count


def compute_peak_accelerations_ms2(episodes: Episodes, quantile: float = 1) -> tuple[float, float]:
    """Return the `quantile` of the acceleration and of the deceleration, both as positive numbers.

    They are at least MIN_PEAKS_MS2, and are rounded up to 0.1 m/s².
    """
    brief_ms2, sustained_ms2 = (
        np.quantile(_compute_accelerations_ms2(episodes, window_s), [quantile, 1 - quantile])
        * [1, -1]
        for window_s in (PEAK_WINDOW_S, SUSTAINED_WINDOW_S)
    )
    peaks_ms2 = np.minimum(brief_ms2, MAX_PEAK_RATIO * sustained_ms2)
    acceleration_ms2, deceleration_ms2 = np.ceil(np.maximum(peaks_ms2, MIN_PEAKS_MS2) * 10) / 10
    return float(acceleration_ms2), float(deceleration_ms2)


def _compute_accelerations_ms2(episodes: Episodes, window_s: float = PEAK_WINDOW_S) -> np.ndarray:
    """Return the mean acceleration in each window of `window_s`, after an initial 0."""
    window_steps = round(window_s / STEP_S)
    window_counts = np.maximum(episodes.index["steps"].to_numpy() - window_steps, 0)
    rows = expand_spans(episodes.index["first"].to_numpy(), window_counts)
    speed_kmh = episodes.columns["speed_kmh"]
    speed_change_kmh = speed_kmh[rows + window_steps] - speed_kmh[rows]
    return np.r_[0, speed_change_kmh / (KMH_PER_MPS * window_s)]
