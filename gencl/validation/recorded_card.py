"""Estimating the measures of the traffic engineer's card from recordings."""

from collections.abc import Sequence

import numpy as np

from gencl.driving.inputs import KMH_PER_MPS, SIGHT_M, SPEED_LIMIT, is_distance
from gencl.heterogeneity.arrivals import Arrivals, select_free_arrivals
from gencl.observer.approaches import find_light_changes
from gencl.observer.envelope import compute_envelope
from gencl.observer.episodes import Episodes
from gencl.traffic.road import CAR_LENGTH_M
from gencl.validation.card import Card, serialize_card
from gencl.validation.card_conditions import URBAN_LIMIT_KMH, CardConditions

MIN_STEP_COUNT = 100
MIN_EVENT_COUNT = 3
RELATIVE_BIN_RADIUS = 0.12  # As a fraction of the bin's speed or density.
YELLOW_BIN_RADIUS_M = 5
# A vehicle that exceeds either limit is not following its lead.
MAX_SPEED_DIFFERENCE_KMH = 3
MAX_TIME_GAP_S = 4


def measure_recorded_card(episodes: Episodes, limit_kmh: int = URBAN_LIMIT_KMH) -> Card:
    """Return the card of `episodes`, without the measures for which there are too few samples.

    `limit_kmh` selects the speeds, distances and densities; it does not filter the episodes.
    """
    conditions = CardConditions(limit_kmh)
    speed_kmh = episodes.get_values("speed_kmh")
    gap_m = episodes.get_values("lead_gap_m")
    lead_speed_kmh = episodes.get_values("lead_speed_kmh")
    limits_kmh = episodes.get_values(SPEED_LIMIT)
    distances_m = [episodes.get_values(name) for name in episodes.columns if is_distance(name)]
    is_free_flow = ~np.any(np.less(distances_m, SIGHT_M), axis=0)

    has_lead_speed = np.abs(speed_kmh - lead_speed_kmh) < MAX_SPEED_DIFFERENCE_KMH
    is_following = has_lead_speed & (gap_m < 10 + MAX_TIME_GAP_S * speed_kmh / KMH_PER_MPS)
    following_kmh = speed_kmh[is_following]
    following_gap_m = gap_m[is_following]
    time_gap_s = KMH_PER_MPS * following_gap_m / following_kmh.clip(1)
    density_veh_km = 1000 / (following_gap_m + CAR_LENGTH_M)
    flow_veh_h = density_veh_km * following_kmh

    card = {
        "free_speed_kmh": _compute_binned_medians(
            speed_kmh[is_free_flow],
            limits_kmh[is_free_flow],
            conditions.free_limits_kmh,
            relative_radius=0,
        ),
        "saturation_flow_veh_h": _estimate_saturation_flow_veh_h(episodes),
        "jam_gap_m": compute_envelope(episodes).queue_gap_m or np.nan,
        "time_gap_s": _compute_binned_medians(
            time_gap_s, following_kmh, conditions.following_speeds_kmh
        ),
        "stopping_percent": _estimate_stopping_percent(episodes, conditions.yellow_distances_m),
        "flow_veh_h": _compute_binned_medians(
            flow_veh_h, density_veh_km, conditions.densities_veh_km
        ),
    }
    return serialize_card(card)


def _estimate_saturation_flow_veh_h(episodes: Episodes) -> float:
    free_arrivals = select_free_arrivals(episodes)
    if not free_arrivals:
        return np.nan
    headways_s = Arrivals(free_arrivals, warm_up_start_kmh=0).observed["queue_headway_s"]
    if len(headways_s) < MIN_EVENT_COUNT:
        return np.nan
    return 3600 / np.median(headways_s)


def _estimate_stopping_percent(
    episodes: Episodes, bin_centers_m: Sequence[int]
) -> dict[int, float]:
    """Return the percentage of straight, free approaches that stop, by distance at yellow."""
    decisions = find_light_changes(episodes).filter("to_red", following=False, turning=False)
    has_stopped = decisions["stopped"].to_numpy()
    distances_m = decisions["distance_m"].to_numpy()
    percentages = {}
    for center_m in bin_centers_m:
        stop_flags = has_stopped[np.abs(distances_m - center_m) <= YELLOW_BIN_RADIUS_M]
        if len(stop_flags) >= MIN_EVENT_COUNT:
            percentages[center_m] = 100 * np.mean(stop_flags)
    return percentages


def _compute_binned_medians(
    values: np.ndarray,
    keys: np.ndarray,
    bin_centers: Sequence[int],
    relative_radius: float = RELATIVE_BIN_RADIUS,
) -> dict[int, float]:
    """Return the median of `values` in each bin of `keys` that has MIN_STEP_COUNT samples."""
    medians = {}
    for center in bin_centers:
        samples = values[np.abs(keys - center) <= relative_radius * center]
        if len(samples) >= MIN_STEP_COUNT:
            medians[center] = np.median(samples)
    return medians
