"""Matching a trait distribution to aggregate traffic measures.

A distribution fitted to single drives is too wide and slightly too slow, because the fit
attributes model error to differences between drivers. Matching corrects both biases.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize
from scipy.stats import multivariate_normal, wasserstein_distance

from gencl.driving.agent import Agent
from gencl.driving.population import TraitDistribution
from gencl.engine.threads import map_parallel
from gencl.heterogeneity.arrivals import Arrivals

MIN_ARRIVAL_COUNT = 20
DRAW_COUNT = 240
HISTOGRAM_BIN_COUNT = 200
# Shifting a mean by one standard deviation, or scaling a standard deviation by e, costs this
# weight divided by the number of vehicles.
REGULARIZATION_WEIGHT = 3


def match_distribution(
    agent: Agent, distribution: TraitDistribution, arrivals: Arrivals, seed: int
) -> TraitDistribution:
    """Return `distribution` with each trait's mean and standard deviation matched to `arrivals`.

    Correlations are preserved. The draws are simulated only once: each candidate distribution is
    evaluated by importance sampling.
    """
    draws = distribution.draw_moment_matched(DRAW_COUNT, np.random.default_rng(seed))
    simulated = map_parallel(
        lambda offsets: arrivals.simulate_agent(distribution.apply_offsets(agent, offsets)),
        list(draws),
    )
    vehicle_count = arrivals.episode_count
    distance_functions = [
        _build_distance_function(
            observed, [measures[name] for measures in simulated], vehicle_count
        )
        for name, observed in arrivals.observed.items()
        if len(observed) >= MIN_ARRIVAL_COUNT / 2 and np.ptp(observed) > 0
    ]
    mean = np.array(distribution.mean)
    covariance = np.array(distribution.covariance)
    trait_count = len(mean)
    proposal_log_density = multivariate_normal.logpdf(draws, mean, covariance)

    def adjust_moments(adjustment: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Apply `adjustment`: each trait's shift in standard deviations, then each log scale."""
        shift = adjustment[:trait_count] * np.sqrt(np.diag(covariance))
        scale = np.exp(adjustment[trait_count:])
        return mean + shift, covariance * np.outer(scale, scale)

    def compute_cost(adjustment: np.ndarray) -> float:
        log_density = multivariate_normal.logpdf(draws, *adjust_moments(adjustment))
        log_weights = log_density - proposal_log_density
        weights = np.exp(log_weights - log_weights.max())
        penalty = REGULARIZATION_WEIGHT / vehicle_count * adjustment @ adjustment
        return sum(compute_distance(weights) for compute_distance in distance_functions) + penalty

    initial = np.zeros(2 * trait_count)
    # Importance sampling cannot evaluate a distribution that is wider than that of the draws.
    bounds = [(-1, 1)] * trait_count + [(-1, 0)] * trait_count
    result = minimize(compute_cost, initial, method="L-BFGS-B", bounds=bounds)
    return TraitDistribution.from_moments(*adjust_moments(result.x))


def _build_distance_function(
    observed: np.ndarray, simulated: list[np.ndarray], vehicle_count: int
) -> Callable[[np.ndarray], float]:
    """Return a function from the draws' weights to one measure's Wasserstein distance.

    `simulated` holds the samples of each draw. The distance is in standard deviations of
    `observed`. If only a fraction of the vehicles yield the measure, it is scaled by that fraction.
    """
    edges = np.histogram_bin_edges(np.concatenate([observed, *simulated]), HISTOGRAM_BIN_COUNT)
    observed_counts = np.histogram(observed, edges)[0]
    # The offset keeps the total mass positive when no draw yields the measure.
    simulated_counts = np.array([np.histogram(samples, edges)[0] for samples in simulated]) + 1e-9
    support = edges[1:] / observed.std() * min(1, len(observed) / vehicle_count)
    return lambda weights: wasserstein_distance(
        support, support, weights @ simulated_counts, observed_counts
    )
