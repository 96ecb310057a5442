"""A lane-change rule's rate against the gap and the speed difference to one neighbour."""

from typing import NamedTuple

import numpy as np
import polars as pl

from gencl.driving.inputs import KMH_PER_MPS
from gencl.driving.lanes.decisions import LOG_RATE_RANGE, SIDE_BY_CONTEXT
from gencl.driving.lanes.inputs import LANE_FLAGS, NEIGHBOUR_LANE_OFFSETS, NEIGHBOUR_RANGE_M, SIDES
from gencl.evolution.hazard import compute_log_rates
from gencl.observer.episodes import Episodes
from gencl.observer.lane_changes import DECISION
from gencl.rules.tree import Tree
from gencl.training.lane_changes import build_observations

GAP_RANGE_S, MIN_MAX_GAP_M = 4, 40  # The grid ends at the larger of these gaps.
MAX_SPEED_DIFFERENCE_KMH = 30
GRID_SIZE = 31


class RateMaps(NamedTuple):
    speed_kmh: float
    gaps_m: np.ndarray
    speed_differences_kmh: np.ndarray  # The neighbour's speed minus the car's.
    rates_per_s: dict[str, np.ndarray]  # By neighbour, with the shape (speed differences, gaps).


def compute_rate_maps(rule: Tree, context: str, episodes: Episodes) -> RateMaps:
    """Return the rates at a steady speed, with other inputs as at the median recorded change."""
    side = SIDE_BY_CONTEXT[context]
    medians = _compute_median_inputs(episodes, side)
    speed_kmh = medians["speed_kmh"]
    gaps_m = np.linspace(0, max(MIN_MAX_GAP_M, GAP_RANGE_S * speed_kmh / KMH_PER_MPS), GRID_SIZE)
    differences_kmh = np.linspace(
        -min(speed_kmh, MAX_SPEED_DIFFERENCE_KMH), MAX_SPEED_DIFFERENCE_KMH, GRID_SIZE
    )
    gap_grid, difference_grid = np.meshgrid(gaps_m, differences_kmh)

    # Each grid point is a step of one episode. Only signals of the constant speed have memory.
    neighbours = ("lead", f"{side}_lead", f"{side}_follower")
    shape = (len(neighbours), *gap_grid.shape)
    constants = medians | dict.fromkeys(LANE_FLAGS, 1) | {DECISION: 0}
    columns = {name: np.full(shape, value, np.float32) for name, value in constants.items()}
    for index, neighbour in enumerate(neighbours):
        columns[f"{neighbour}_gap_m"][index] = gap_grid
        columns[f"{neighbour}_speed_kmh"][index] = speed_kmh + difference_grid
    grid = Episodes(
        episodes.index.head(1).with_columns(first=0, steps=pl.lit(columns[DECISION].size)),
        {name: values.ravel() for name, values in columns.items()},
    )
    log_rates = compute_log_rates(build_observations(grid)[context], rule)
    rates_per_s = np.exp(log_rates.clip(*LOG_RATE_RANGE)).reshape(shape)
    return RateMaps(
        speed_kmh, gaps_m, differences_kmh, dict(zip(neighbours, rates_per_s, strict=True))
    )


def _compute_median_inputs(episodes: Episodes, side: str) -> dict[str, float]:
    """Return the medians at the changes to `side` or, if there are none, at all steps."""
    is_change = episodes.get_values(DECISION) == SIDES[side]
    rows = episodes.get_row_indices()[is_change if is_change.any() else slice(None)]
    speeds_kmh = episodes.columns["speed_kmh"][rows]
    medians = {"speed_kmh": float(np.median(speeds_kmh))}
    for neighbour in NEIGHBOUR_LANE_OFFSETS:
        gap, speed = f"{neighbour}_gap_m", f"{neighbour}_speed_kmh"
        medians[gap] = float(np.median(np.fmin(episodes.columns[gap][rows], NEIGHBOUR_RANGE_M)))
        differences_kmh = episodes.columns[speed][rows] - speeds_kmh
        difference_kmh = 0 if np.isnan(differences_kmh).all() else np.nanmedian(differences_kmh)
        medians[speed] = medians["speed_kmh"] + float(difference_kmh)
    return medians
