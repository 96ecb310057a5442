"""Comparing two drives of one route at equal positions (6.3, Figure 24)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gencl.rules.primitives import STEP_S

EXCLUSION_RADIUS_M = 100


class SpeedProfile(NamedTuple):
    """The position and speed at each step of a drive, at 10 Hz."""

    position_m: np.ndarray
    speed_kmh: np.ndarray


def match_steps(profile: SpeedProfile, reference: SpeedProfile) -> tuple[np.ndarray, np.ndarray]:
    """Return step indices of `profile`, and those of `reference` that are nearest in position."""
    steps = np.flatnonzero(profile.position_m <= reference.position_m[-1])
    midpoints_m = (reference.position_m[1:] + reference.position_m[:-1]) / 2
    nearest_steps = np.searchsorted(midpoints_m, profile.position_m[steps])
    # Both are sampled at 10 Hz, so a slow car matches the same reference step several times.
    # Counting each once keeps standstills from dominating the correlation.
    reference_steps, first_indices = np.unique(nearest_steps, return_index=True)
    return steps[first_indices], reference_steps


def compute_correlation(first: np.ndarray, second: np.ndarray) -> float | None:
    """Return the rounded Pearson correlation, or None where it is undefined."""
    if len(first) < 2 or first.std() == 0 or second.std() == 0:
        return None
    return round(float(np.corrcoef(first, second)[0, 1]), 3)


def correlate_speeds(
    profile: SpeedProfile, reference: SpeedProfile, excluded_positions_m: Sequence[float] = ()
) -> float | None:
    """Return the correlation of the two profiles' speeds at equal positions.

    Steps within EXCLUSION_RADIUS_M of `excluded_positions_m` are ignored (Tables 10 and 12).
    """
    steps, reference_steps = match_steps(profile, reference)
    distances_m = np.abs(profile.position_m[steps, None] - np.array(excluded_positions_m))
    is_included = (distances_m > EXCLUSION_RADIUS_M).all(axis=1)
    return compute_correlation(
        profile.speed_kmh[steps[is_included]], reference.speed_kmh[reference_steps[is_included]]
    )


def compute_deviations(profile: SpeedProfile, reference: SpeedProfile) -> dict[str, float | None]:
    """Return the speed and time errors of `profile` against `reference`, at equal positions."""
    steps, reference_steps = match_steps(profile, reference)
    speed_kmh = profile.speed_kmh[steps]
    reference_kmh = reference.speed_kmh[reference_steps]
    metrics: dict[str, float | None] = {}
    for quantity, unit, errors in (
        ("speed", "kmh", speed_kmh - reference_kmh),
        ("time", "s", (steps - reference_steps) * STEP_S),
    ):
        metrics[f"{quantity}_rms_{unit}"] = round(float(np.sqrt(np.mean(errors**2))), 2)
        metrics[f"{quantity}_sd_{unit}"] = round(float(errors.std()), 2)
    metrics["correlation"] = compute_correlation(speed_kmh, reference_kmh)
    return metrics
