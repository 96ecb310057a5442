"""The optimization of one choice of trees, with its parameters as arrays for the kernels."""

from collections.abc import Sequence

import numpy as np

from gencl.engine.assembly import to_int32
from gencl.evolution.optimization.fit import Fit
from gencl.evolution.optimization.levenberg_marquardt import Prior, minimize_loss
from gencl.evolution.optimization.likelihood import COST_FLOOR
from gencl.evolution.optimization.objective import Objective
from gencl.evolution.optimization.parameters import (
    Parameter,
    list_parameters,
    list_thresholds,
    replace_parameters,
)
from gencl.evolution.optimization.threshold_scan import scan_threshold
from gencl.evolution.task import Task
from gencl.rules.tree import Tree

MAX_STEPS = 12  # Of Levenberg-Marquardt, per fit.


class FitProblem:
    """Values have the shape (groups, parameters). Only the first `parameter_count` may change."""

    def __init__(
        self, task: Task, objective: Objective, trees: Sequence[Tree], fits_partners: bool = True
    ) -> None:
        variant = objective.simulator.encode_variant(trees)
        self.parameter_count = variant.varying_count
        self.initial_values = variant.get_values(objective.group_count)
        rows = [(p.prior_mean, p.prior_std**-2, *p.bounds) for p in variant.parameters]
        columns = np.array(rows, float).reshape(-1, 1, len(Prior._fields)).T
        self.prior = Prior(*columns.repeat(objective.group_count, axis=1).copy())
        self.prior.precisions[:, self.parameter_count :] = 0
        signals = task.domain.piecewise_constant_signals
        thresholds = [parameter for tree in trees for parameter in list_thresholds(tree, signals)]
        self.is_threshold = [parameter in thresholds for parameter in variant.parameters]
        free_count = self.parameter_count if fits_partners else len(list_parameters(trees[0]))
        self._free_indices = to_int32(
            [index for index in range(free_count) if not self.is_threshold[index]]
        )
        self._trees, self._parameters = trees, variant.parameters
        self._likelihood = objective.likelihood
        probe_nodes = variant.parameter_nodes[self._free_indices]
        self._loop = objective.simulator.build_loop(variant, probe_nodes)

    def scan_thresholds(self, values: np.ndarray) -> None:
        """Optimize the thresholds of piecewise constant signals in `values`, in place."""
        for index in np.flatnonzero(self.is_threshold).tolist():
            parameter = self._parameters[index]
            values[:, index] = scan_threshold(
                self._loop, self._likelihood, values, index, parameter
            )

    def compute_losses(self, values: np.ndarray) -> np.ndarray:
        """Return each group's loss."""
        return minimize_loss(
            self._loop, self._likelihood, self.prior, values, self._free_indices, 0, np.inf
        )[0]

    def minimize_loss(
        self,
        values: np.ndarray,
        prior: Prior,
        max_steps: int = MAX_STEPS,
        loss_cutoff: float = np.inf,
    ) -> Fit:
        """Optimize the other parameters in `values`, in place, and return the trees with them."""
        losses, mean_costs = minimize_loss(
            self._loop, self._likelihood, prior, values, self._free_indices, max_steps, loss_cutoff
        )
        parameters = map(Parameter.replace_values, self._parameters, values.T.copy())
        trees = tuple(replace_parameters(tree, parameters) for tree in self._trees)
        return Fit(trees, losses, mean_costs - COST_FLOOR)
