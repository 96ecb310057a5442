"""Fitting the distribution of traits between drivers, from one observation of each vehicle."""

import numpy as np

from gencl.config.schema import FitnessSettings
from gencl.driving.agent import Agent
from gencl.driving.population import Trait, TraitDistribution
from gencl.engine.engine import ConstantEvaluator
from gencl.engine.threads import map_parallel
from gencl.observer.episodes import Episodes
from gencl.training.loss import build_closed_loop

# A trait about which the episodes carry no information keeps its initial standard deviation.
INITIAL_STDS = {
    Trait.speed: 0.1,
    Trait.gap: 0.3,
    Trait.reaction: 0.25,
    Trait.launch: 0.2,
    Trait.yellow: 0.15,
}
MIN_STD = 0.02
MAX_STD = 0.5
DRAW_COUNT = 400
ITERATION_COUNT = 6
# An episode's likelihood is (COST_OFFSET + cost) ** -EPISODE_SAMPLE_SIZE, as if the episode held
# that many independent observations.
EPISODE_SAMPLE_SIZE = 5
COST_OFFSET = 0.1


def fit_trait_distribution(
    agent: Agent, episodes: Episodes, fitness: FitnessSettings, seed: int
) -> TraitDistribution:
    """Return the distribution of traits around `agent`, by Monte Carlo expectation maximisation.

    Each iteration draws drivers, weights them by their mean posterior probability over `episodes`,
    and takes the weighted moments as the next distribution.
    """
    rng = np.random.default_rng(seed)
    distribution = TraitDistribution.from_moments(
        np.zeros(len(INITIAL_STDS)), np.diag(list(INITIAL_STDS.values())) ** 2
    )
    base_agent = distribution.apply_offsets(agent, distribution.mean)
    environment = build_closed_loop(episodes, fitness.model_copy(update={"jitter_s": 0}))
    evaluator = ConstantEvaluator(
        environment.build_engine(base_agent.build_program()), list(base_agent.parameter_statements)
    )
    for _ in range(ITERATION_COUNT):
        draws = distribution.draw_moment_matched(DRAW_COUNT, rng)
        constants = [
            np.array(distribution.apply_offsets(base_agent, offsets).constants) for offsets in draws
        ]
        costs = np.array(map_parallel(evaluator.compute_episode_costs, constants), float)
        likelihoods = (COST_OFFSET + costs) ** -EPISODE_SAMPLE_SIZE  # (draws, episodes)
        weights = (likelihoods / likelihoods.sum(axis=0)).mean(axis=1)
        distribution = _estimate_distribution(draws, weights)
    return distribution


def _estimate_distribution(draws: np.ndarray, weights: np.ndarray) -> TraitDistribution:
    """Return the weighted moments of `draws`, (draws, traits), within MIN_STD and MAX_STD."""
    mean = weights @ draws
    centered = draws - mean
    covariance = centered.T * weights @ centered + MIN_STD**2 * np.eye(len(mean))
    scale = np.minimum(1, MAX_STD / np.sqrt(np.diag(covariance)))
    return TraitDistribution.from_moments(mean, covariance * np.outer(scale, scale))
