"""The result of a parameter optimization."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gencl.evolution.optimization.parameters import list_parameters, replace_parameters
from gencl.rules.tree import Tree, count_nodes


@dataclass(frozen=True)
class Fit:
    trees: tuple[Tree, ...]
    group_losses: np.ndarray
    """Each group's negative log-likelihood plus its Gaussian prior penalty, in nats."""
    group_errors: np.ndarray
    """Each group's mean episode cost."""

    @cached_property
    def negative_log_likelihood(self) -> float:
        """The sum over all groups, including the prior penalties."""
        return float(self.group_losses.sum())

    @cached_property
    def size(self) -> int:
        """The node count of the first tree."""
        return count_nodes(self.trees[0])

    @property
    def error(self) -> float:
        return float(self.group_errors.mean())

    def merge_groups(self, other: "Fit") -> "Fit":
        """Return a fit in which each group has the better of its values in `self` and `other`.

        The trees of both fits must have the same structure.
        """
        is_other_better = other.group_losses < self.group_losses
        if is_other_better.all():
            return other
        if not is_other_better.any():
            return self
        parameters, other_parameters = (
            [parameter for tree in fit.trees for parameter in list_parameters(tree)]
            for fit in (self, other)
        )
        merged_parameters = (
            first.replace_values(np.where(is_other_better, second.values, first.values))
            for first, second in zip(parameters, other_parameters, strict=True)
        )
        return Fit(
            tuple(replace_parameters(tree, merged_parameters) for tree in self.trees),
            np.minimum(self.group_losses, other.group_losses),
            np.where(is_other_better, other.group_errors, self.group_errors),
        )
