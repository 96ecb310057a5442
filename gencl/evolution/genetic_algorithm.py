"""A real-coded genetic algorithm for a small number of bounded parameters (5.3.1.3)."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from gencl.evolution.task import GenerationStats

Vector = NDArray[np.float64]
ELITE_COUNT = 2
TOURNAMENT_SIZE = 3
MUTATION_RATE = 0.1


def minimize_cost(
    cost_function: Callable[[Vector], Vector],
    lower_bounds: Vector,
    upper_bounds: Vector,
    population_size: int,
    generation_count: int,
    seed: int,
) -> tuple[Vector, list[GenerationStats]]:
    """Return the best parameter vector within the bounds, and the statistics of each generation.

    `cost_function` maps an array of shape (individuals, parameters) to one of shape (individuals,).
    """
    random = np.random.default_rng(seed)
    gene_count = len(lower_bounds)
    genes = random.uniform(lower_bounds, upper_bounds, (population_size, gene_count))
    history = []
    for generation in range(generation_count + 1):
        fitness = cost_function(genes)
        genes = genes[np.argsort(fitness, kind="stable")]
        history.append(
            GenerationStats(
                best_fitness=float(fitness.min()),
                mean_fitness=float(fitness.mean()),
                best_size=gene_count,
                mean_size=gene_count,
                evaluation_count=(generation + 1) * population_size,
            )
        )
        # The population is sorted, so the lowest index wins a tournament.
        tournaments = random.integers(population_size, size=(2, population_size, TOURNAMENT_SIZE))
        first_parents, second_parents = genes[tournaments.min(axis=2)]
        # Recombining along the line between two parents follows valleys of correlated parameters.
        line_positions = random.uniform(-0.7, 1.7, (population_size, 1))
        blend_factors = line_positions + random.normal(0, 0.2, genes.shape)
        decay = (1 - generation / (generation_count + 1)) ** 2
        perturbations = random.normal(0, 0.2 * (upper_bounds - lower_bounds) * decay, genes.shape)
        is_mutated = random.random(genes.shape) < MUTATION_RATE
        offspring = first_parents + blend_factors * (second_parents - first_parents)
        offspring += perturbations * is_mutated
        genes[ELITE_COUNT:] = np.clip(offspring, lower_bounds, upper_bounds)[ELITE_COUNT:]
    return genes[0], history
