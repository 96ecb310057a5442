"""The best individual of each tree size."""

from typing import NamedTuple

import numpy as np

from gencl.evolution.optimization.fit import Fit
from gencl.rules.tree import Tree

MIN_IMPROVEMENT_NATS = 1


class Individual(NamedTuple):
    fit: Fit
    rule_description_length: float

    @property
    def tree(self) -> Tree:
        return self.fit.trees[0]

    @property
    def description_length(self) -> float:
        """The description length of the rule plus that of the data given the rule, in nats."""
        return self.fit.negative_log_likelihood + self.rule_description_length

    def dominates(self, other: "Individual") -> bool:
        """Return whether `other` is neither shorter nor fits noticeably better."""
        gain = self.fit.negative_log_likelihood - other.fit.negative_log_likelihood
        is_shorter = other.rule_description_length < self.rule_description_length
        return not (is_shorter or gain > MIN_IMPROVEMENT_NATS)


class ParetoFront(dict[int, Individual]):
    """Maps a node count to the individual of that size with the minimum description length."""

    @property
    def best(self) -> Individual | None:
        return min(
            self.values(), key=lambda individual: individual.description_length, default=None
        )

    @property
    def min_description_length(self) -> float:
        return min((individual.description_length for individual in self.values()), default=np.inf)

    def get_min_loss(self, max_node_count: int) -> float:
        """Return the lowest negative log-likelihood among trees of up to `max_node_count` nodes."""
        return min(
            (
                individual.fit.negative_log_likelihood
                for node_count, individual in self.items()
                if node_count <= max_node_count
            ),
            default=np.inf,
        )

    def list_nondominated(self) -> list[Individual]:
        """Return the individuals that fit better than all smaller ones, by increasing size."""
        return [
            individual
            for node_count, individual in sorted(self.items())
            if individual.fit.negative_log_likelihood < self.get_min_loss(node_count - 1)
        ]

    def add_individual(self, individual: Individual) -> None:
        incumbent = self.get(individual.fit.size)
        if not incumbent or individual.description_length < incumbent.description_length:
            self[individual.fit.size] = individual

    def would_admit(self, individual: Individual) -> bool:
        """Return whether `individual` would be the best, or else smaller and not dominated."""
        best, fit = self.best, individual.fit
        if not best or individual.description_length < best.description_length:
            return True
        return fit.size < best.fit.size and fit.negative_log_likelihood < self.get_min_loss(
            fit.size
        )
