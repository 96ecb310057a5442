"""The negative log-likelihood of episode costs, and its weighted least-squares approximation."""

from typing import NamedTuple

import numpy as np

from gencl.engine.autodiff.rollout import Schedule
from gencl.engine.autodiff.rows import multiply_add
from gencl.engine.batch import SAMPLE_INTERVAL_STEPS
from gencl.engine.compilation import compile_inline, compile_kernel
from gencl.engine.simd import Floats

# Added to each episode's cost. Without it the likelihood of noise-free data would be unbounded.
COST_FLOOR = 0.05
# The variables in which an environment may provide residuals. The cost contains the RMS of the
# first and the mean absolute value of the second.
RESIDUAL_NAMES = ("error", "_drift")
# The typical ratio of each residual's contribution to the cost to its RMS.
COST_PER_RMS = np.array([1, 0.85])
MAX_SENSITIVITY_RATIO = 1e3  # Of an episode's squared derivatives to their geometric mean.


class Likelihood(NamedTuple):
    """A group's negative log-likelihood is its effective sample size times its log mean cost.

    The mean is a weighted power mean with `exponent`.
    """

    sample_sizes: np.ndarray  # (groups,)
    weights: np.ndarray  # (simulated episodes, groups), and 0 outside an episode's group.
    fixed_sums: np.ndarray  # (groups,): the weighted powers of the episodes that are not simulated.
    exponent: float


@compile_kernel
def compute_mean_costs(likelihood: Likelihood, costs: Floats) -> np.ndarray:
    """Return each group's mean of `costs` plus COST_FLOOR, given one cost per episode."""
    means = np.zeros(len(likelihood.fixed_sums))
    for episode, cost in enumerate(costs):
        power = (cost + COST_FLOOR) ** likelihood.exponent
        for group in range(len(means)):
            means[group] += likelihood.weights[episode, group] * power
    for group in range(len(means)):
        means[group] = (means[group] + likelihood.fixed_sums[group]) ** (1 / likelihood.exponent)
    return means


@compile_inline
def accumulate_grams(schedule: Schedule, columns: Floats, sums: Floats, grams: np.ndarray) -> None:
    """Write the lower triangle of each episode's and residual's Gram matrix into `grams`.

    `sums`, of shape (residuals * columns, columns, SIMD lanes), must be zero.
    """
    sample_count, residual_count, size, _ = columns.shape
    for sample in range(sample_count):
        for residual in range(residual_count):
            block = columns[sample, residual]
            for i in range(size):
                total = sums[residual * size + i, : i + 1]
                multiply_add(total, total, block[i], block)
        next_episodes = schedule.sample_episodes[min(sample + 1, sample_count - 1)]
        for simd_lane, episode in enumerate(schedule.sample_episodes[sample]):
            if sample + 1 < sample_count and next_episodes[simd_lane] == episode:
                continue
            for row in range(len(sums)):
                for j in range(row % size + 1):
                    if episode >= 0:
                        grams[episode, row // size, row % size, j] = sums[row, j, simd_lane]
                    sums[row, j, simd_lane] = 0


@compile_inline
def compute_stability_weight(grams: np.ndarray, episode: int, mean_logs: np.ndarray) -> float:
    """Return 1, or much less if `episode` is far more sensitive to the parameters than is usual.

    That happens where a closed loop chatters, and its derivatives then hold for no useful step.
    """
    total, count = 0.0, 0
    for i, mean_log in enumerate(mean_logs):
        if grams[episode, 0, i, i] != 0:
            total += np.log(grams[episode, 0, i, i]) - mean_log
            count += 1
    excess = total / max(count, 1) - np.log(MAX_SENSITIVITY_RATIO)
    return 1.0 if excess < 0 else np.exp(-2 * excess) if excess < np.inf else 0.0


@compile_kernel
def compute_normal_equations(
    likelihood: Likelihood, schedule: Schedule, costs: Floats, columns: Floats
) -> tuple[np.ndarray, np.ndarray]:
    """Return each group's weighted Gram matrix of `columns`, and the weights.

    `columns` has the shape (samples, residuals, columns, SIMD lanes), and the last one holds the
    residuals. The matrices are lower triangles. With the weights, of shape (episodes, residuals),
    half the sum of squared residuals has the gradient of the negative log-likelihood at `costs`.
    """
    _, residual_count, size, width = columns.shape
    grams = np.zeros((len(costs), residual_count, size, size))
    sums = np.zeros((residual_count * size, size, width), np.float32)
    accumulate_grams(schedule, columns, sums, grams)
    mean_logs = np.zeros(size - 1)
    for i in range(size - 1):
        count = 0
        for square in grams[:, 0, i, i]:
            if 0 < square < np.inf:
                count += 1
                mean_logs[i] += (np.log(square) - mean_logs[i]) / count

    mean_costs = compute_mean_costs(likelihood, costs)
    group_grams = np.zeros((len(mean_costs), size, size))
    weights = np.zeros((len(costs), residual_count))
    for episode, group in enumerate(schedule.groups):
        cost = costs[episode] + COST_FLOOR
        gradient = (cost / mean_costs[group]) ** likelihood.exponent / cost
        gradient *= likelihood.weights[episode, group] * likelihood.sample_sizes[group]
        gradient *= compute_stability_weight(grams, episode, mean_logs)
        sample_count = max(1, round(schedule.step_counts[episode] / SAMPLE_INTERVAL_STEPS))
        for residual in range(residual_count if gradient else 0):
            gram = grams[episode, residual]
            rms = np.sqrt(gram[-1, -1] / sample_count) + COST_FLOOR / 2
            weights[episode, residual] = gradient * COST_PER_RMS[residual] / (sample_count * rms)
            for i in range(size):
                for j in range(i + 1):
                    group_grams[group, i, j] += weights[episode, residual] * gram[i, j]
    return group_grams, weights
