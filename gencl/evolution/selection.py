"""The four parent selection methods (3.3.5.1)."""

import numpy as np
from numpy.typing import NDArray

from gencl.evolution.settings import EvolutionSettings


def compute_selection_cdf(
    fitness: NDArray[np.float32], settings: EvolutionSettings
) -> NDArray[np.float64]:
    """Return the cumulative selection probability of each individual.

    `fitness` must be sorted in ascending order, which puts the best individual first.
    """
    population_size = len(fitness)
    values = fitness.astype(np.float64)
    match settings.selection:
        case "tournament":
            # The winner is worse than an individual only if every independent draw is worse.
            return 1 - np.linspace(1, 0, population_size + 1)[1:] ** settings.tournament_size
        case "ranked":
            weights = np.arange(population_size, 0, -1.0)
        case "proportionate":
            weights = values[-1] - values
        case "uniform":
            # An individual's weight is the length of the fitness interval that is nearest to it.
            midpoints = (values[1:] + values[:-1]) / 2
            weights = np.diff(np.r_[values[0], midpoints, values[-1]])
    cumulative_weights = np.cumsum(weights if weights.sum() > 0 else np.ones(population_size))
    return cumulative_weights / cumulative_weights[-1]
