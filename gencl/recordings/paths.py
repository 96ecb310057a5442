"""Turns and other landmarks along a driven path."""

import numpy as np
from numpy.typing import NDArray

from gencl.driving.inputs import LOOKAHEAD_M, LOOKBEHIND_M, compute_handover_positions
from gencl.recordings.positions import FloatArray

# A turn is a change of heading of more than MIN_TURN_DEG within TURN_WINDOW_M of road.
MIN_TURN_DEG = 45
TURN_WINDOW_M = 40


def find_turn_positions_m(heading_deg: FloatArray, driven_m: FloatArray) -> FloatArray:
    """Return the midpoint of each turn, as a distance along the path like `driven_m`."""
    grid_m = np.arange(0, driven_m[-1] + 1)
    grid_heading_deg = np.interp(grid_m, driven_m, np.unwrap(heading_deg, period=360))
    before_deg = np.interp(grid_m - TURN_WINDOW_M / 2, grid_m, grid_heading_deg)
    after_deg = np.interp(grid_m + TURN_WINDOW_M / 2, grid_m, grid_heading_deg)
    is_turning = np.abs(after_deg - before_deg) > MIN_TURN_DEG
    return np.array([grid_m[indices].mean() for indices in find_true_runs(is_turning)])


def find_true_runs(mask: NDArray[np.bool_]) -> list[NDArray[np.intp]]:
    """Return the indices of each run of consecutive true values in `mask`."""
    indices = np.flatnonzero(mask)
    if not len(indices):
        return []
    return np.split(indices, np.flatnonzero(np.diff(indices) > 1) + 1)


def compute_landmark_distances(
    driven_m: FloatArray, landmark_positions_m: FloatArray
) -> tuple[NDArray[np.intp], FloatArray]:
    """Return, for each of `driven_m`, the index of the current landmark and the distance to it.

    `landmark_positions_m` must be sorted. The distance is in metres, and negative past the
    landmark. Where no landmark is in range, the index is -1 and the distance is NaN.
    """
    if not len(landmark_positions_m):
        return np.full(len(driven_m), -1), np.full(len(driven_m), np.nan)
    indices = np.searchsorted(compute_handover_positions(landmark_positions_m), driven_m)
    distance_m = landmark_positions_m[indices] - driven_m
    in_range = (distance_m <= LOOKAHEAD_M) & (distance_m >= -LOOKBEHIND_M)
    return np.where(in_range, indices, -1), np.where(in_range, distance_m, np.nan)
