"""Classical car-following models, calibrated in closed loop by scipy's differential evolution."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
from scipy.optimize import differential_evolution

from benchmarks.following import FollowingDataset, History, Model

TOLERANCES = (0.1, 0.01)  # The second is scipy's default.
IDM_BOUNDS = [(5, 60), (0.2, 4), (0.5, 12), (0, 4), (0, 30)]
LINEAR_BOUNDS = [(0, 1.5), (0, 0.3), (0, 4), (0, 30)]


def _compute_idm_acceleration(parameters: np.ndarray, history: History) -> np.ndarray:
    free_speed, max_acceleration, comfortable_deceleration, headway, jam_gap = parameters
    speed, gap, lead_speed = history[-1]
    braking_scale = 2 * np.sqrt(max_acceleration * comfortable_deceleration)
    dynamic_gap = speed * headway + speed * (speed - lead_speed) / braking_scale
    desired_gap = jam_gap + dynamic_gap.clip(0)
    return max_acceleration * (1 - (speed / free_speed) ** 4 - (desired_gap / gap.clip(0.1)) ** 2)


def _compute_linear_acceleration(parameters: np.ndarray, history: History) -> np.ndarray:
    speed_gain, gap_gain, headway, jam_gap = parameters
    speed, gap, lead_speed = history[-1]
    return speed_gain * (lead_speed - speed) + gap_gain * (gap - jam_gap - headway * speed)


def _calibrate_models(
    law: Callable[[np.ndarray, History], np.ndarray],
    bounds: Sequence[tuple[float, float]],
    dataset: FollowingDataset,
    seed: int,
) -> Iterator[tuple[float, Model]]:
    """Yield (CPU seconds, calibrated model) for each of TOLERANCES."""
    for tolerance in TOLERANCES:
        start_s = time.process_time()
        result = differential_evolution(
            lambda parameters: dataset.compute_errors_kmh(partial(law, parameters[..., None])),
            bounds,
            rng=seed,
            tol=tolerance,
            polish=False,
            vectorized=True,
            updating="deferred",
        )
        yield time.process_time() - start_s, partial(law, result.x)


fit_idm_models = partial(_calibrate_models, _compute_idm_acceleration, IDM_BOUNDS)
fit_linear_models = partial(_calibrate_models, _compute_linear_acceleration, LINEAR_BOUNDS)
