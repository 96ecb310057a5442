"""Grid search for thresholds whose loss is piecewise constant and therefore has no gradient."""

from collections.abc import Callable

import numpy as np

from gencl.engine.autodiff.rollout import Loop
from gencl.evolution.optimization.levenberg_marquardt import MIN_GAIN_NATS
from gencl.evolution.optimization.likelihood import COST_FLOOR, Likelihood
from gencl.evolution.optimization.parameters import Parameter
from gencl.evolution.optimization.simulator import compute_costs

GRID = np.geomspace(1 / 3, 3, 257)  # Multiples of the current value. The middle element is 1.
MAX_ROLLOUTS = 24
# An episode's cost is capped at this multiple of its minimum, to limit the influence of outliers.
MAX_COST_RATIO = 2.5
# The estimate as a fraction of the largest optimal value, if the data gives no lower bound.
UPPER_BOUND_FRACTION = 0.92


def scan_threshold(
    loop: Loop, likelihood: Likelihood, values: np.ndarray, index: int, parameter: Parameter
) -> np.ndarray:
    """Return each group's posterior median of `parameter`, which is column `index` of `values`.

    The median is the middle of the optimal interval, shifted towards the prior mean.
    """
    groups = loop.schedule.groups
    grids = np.outer(GRID, values[:, index]).clip(*parameter.bounds)
    # Each episode becomes a group, so that one rollout can try another grid point for each.
    episode_loop = loop._replace(
        schedule=loop.schedule._replace(groups=np.arange(len(groups), dtype=np.int32))
    )
    episode_values = values[groups]

    def compute_episode_costs(grid_indices: np.ndarray) -> np.ndarray:
        episode_values[:, index] = grids[grid_indices, groups]
        return compute_costs(episode_loop, episode_values)

    costs = sample_step_functions(compute_episode_costs, len(groups)) + COST_FLOOR
    powers = np.minimum(costs / costs.min(axis=0), MAX_COST_RATIO) ** likelihood.exponent
    weights = likelihood.weights
    mean_powers = powers @ weights + 1 - weights.sum(axis=0)
    data_losses = likelihood.sample_sizes / likelihood.exponent * np.log(mean_powers)
    losses = data_losses + ((grids - parameter.prior_mean) / parameter.prior_std) ** 2 / 2
    return np.array(list(map(estimate_threshold, grids.T, losses.T, data_losses.T)))


def sample_step_functions(evaluate: Callable[[np.ndarray], np.ndarray], count: int) -> np.ndarray:
    """Return the values of `count` piecewise constant functions on GRID, of shape (GRID, count).

    `evaluate` takes one grid index for each function. Each function's widest interval between
    different values is bisected, until no such interval is left.
    """
    functions, indices = np.arange(count), np.arange(len(GRID))
    known = np.linspace(0, len(GRID) - 1, 3, dtype=int)[:, None].repeat(count, axis=1)
    known_values = np.array(list(map(evaluate, known)))
    while len(known) < MAX_ROLLOUTS:
        widths = np.diff(known, axis=0) * (np.diff(known_values, axis=0) != 0)
        if widths.max() <= 1:
            break
        left = widths.argmax(axis=0)
        midpoints = (known[left, functions] + known[left + 1, functions]) // 2
        known = np.vstack([known, midpoints])
        known_values = np.vstack([known_values, evaluate(midpoints)])
        order = known.argsort(axis=0, kind="stable")
        known, known_values = known[order, functions], known_values[order, functions]
    return np.transpose(
        [np.interp(indices, x, y) for x, y in zip(known.T, known_values.T, strict=True)]
    )


def estimate_threshold(grid: np.ndarray, losses: np.ndarray, data_losses: np.ndarray) -> float:
    """Return the posterior median of a threshold, given its losses at the values in `grid`.

    `losses` includes the prior penalty and `data_losses` does not. If the optimal interval extends
    to an end of the grid, the median is arbitrary. An interval without an upper bound then gives
    its value nearest to the current one, and one without a lower bound gives a value just below
    its upper bound.
    """
    posterior = np.exp(losses.min() - losses)
    median = float(np.interp(posterior.sum() / 2, posterior.cumsum() - posterior / 2, grid))
    median_index = int(np.abs(grid - median).argmin())
    is_optimal = np.abs(data_losses - data_losses[median_index]) < MIN_GAIN_NATS
    if is_optimal[median_index:].all():
        current_index = len(grid) // 2
        return grid[min(np.flatnonzero(is_optimal), key=lambda index: abs(index - current_index))]
    if is_optimal[:median_index].all():
        return UPPER_BOUND_FRACTION * grid[int(is_optimal.argmin()) - 1]
    return median
