"""Cooperative co-evolution (4.6.2): each population is evaluated with the others' best rules."""

from collections.abc import Sequence

from gencl.evolution.classic.population import Population
from gencl.rules.policy import AnyPolicy

GENERATIONS_PER_ROUND = 10


def coevolve_populations(
    policy: AnyPolicy, populations: Sequence[Population[AnyPolicy]]
) -> AnyPolicy:
    """Evolve `populations` in round-robin order and return `policy` with their best rules.

    Each population runs for its `settings.generations`. One with zero generations still
    contributes the best of its initial individuals.
    """
    max_generations = max(
        (population.settings.generations for population in populations), default=0
    )
    for generation in range(0, max(max_generations, 1), GENERATIONS_PER_ROUND):
        for population in populations:
            remaining_count = population.settings.generations - generation
            if remaining_count > 0 or generation == 0:
                # The populations share one count, which orders their histories.
                population.evaluation_count = max(other.evaluation_count for other in populations)
                population.set_policy(policy)
                policy = population.run_generations(min(remaining_count, GENERATIONS_PER_ROUND))
    return policy
