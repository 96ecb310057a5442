"""Closed-loop parameter optimization: a grid scan of thresholds, then Levenberg-Marquardt."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from gencl.evolution.optimization.constrained_fit import fit_within_constraints, list_nearby_points
from gencl.evolution.optimization.constraints import Constraints
from gencl.evolution.optimization.fit import Fit
from gencl.evolution.optimization.objective import Objective
from gencl.evolution.optimization.parameters import list_thresholds
from gencl.evolution.optimization.problem import MAX_STEPS, FitProblem
from gencl.evolution.task import Task
from gencl.rules.policy import AnyPolicy, Policy
from gencl.rules.tree import Tree

MAX_CONSTRAINT_LOSS_NATS = 5  # A constrained fit that loses more is tried from another start.
FINAL_STEPS = 2  # Of Levenberg-Marquardt, after the second scan of the thresholds.


class ParameterOptimizer:
    """Fits the Parameter nodes of any trees for `rules`. The other rules of `policy` stay fixed."""

    def __init__(self, task: Task, policy: Policy, rules: Sequence[str]) -> None:
        self._task, self._policy, self._rules = task, policy, rules
        self.initial_trees = tuple(policy.rules[rule] for rule in rules)
        self.objective = Objective(task, policy, rules)

    @cached_property
    def constraints(self) -> Constraints:
        return Constraints(self._task, self._policy, self._rules)

    def fit_trees(
        self,
        trees: Sequence[Tree],
        loss_cutoff: float = np.inf,
        *,
        scans_thresholds: bool = False,
        fits_partners: bool = True,
        max_steps: int = MAX_STEPS,
    ) -> Fit:
        """Optimize the parameters of `trees`, one per rule, from their current values.

        Optimization stops once the loss cannot fall below `loss_cutoff`. The thresholds of
        piecewise constant signals change only if `scans_thresholds`, and the trees after the first
        only if `fits_partners`.
        """
        problem = FitProblem(self._task, self.objective, trees, fits_partners)
        values = problem.initial_values.copy()
        if scans_thresholds:
            problem.scan_thresholds(values)
        return problem.minimize_loss(values, problem.prior, max_steps, loss_cutoff)

    def fit_feasible_trees(self, trees: Sequence[Tree], optimum: Fit) -> Fit | None:
        """Return a feasible fit of `trees`, whose unconstrained `optimum` is infeasible.

        It starts from the values of `trees`. If they are infeasible too, or lead to a much higher
        loss, it also starts from the best feasible change of one parameter of the optimum.
        """
        is_feasible = self.constraints.build_test(trees)
        problem = FitProblem(self._task, self.objective, optimum.trees)
        initial_values = FitProblem(self._task, self.objective, trees).initial_values
        fit = fit_within_constraints(problem, is_feasible, initial_values[:, None])
        if (
            fit
            and fit.negative_log_likelihood
            < optimum.negative_log_likelihood + MAX_CONSTRAINT_LOSS_NATS
        ):
            return fit
        other_fit = fit_within_constraints(problem, is_feasible, list_nearby_points(problem))
        return fit.merge_groups(other_fit) if fit and other_fit else fit or other_fit


def optimize_parameters(task: Task, policy: AnyPolicy, rules: Sequence[str]) -> AnyPolicy:
    """Return `policy` with the parameters of `rules` jointly optimized, subject to constraints."""
    if not rules:
        return policy
    optimizer = ParameterOptimizer(task, policy, rules)
    fit = optimizer.fit_trees(optimizer.initial_trees, scans_thresholds=True)
    signals = task.domain.piecewise_constant_signals
    if any(list_thresholds(tree, signals) for tree in fit.trees):
        # Thresholds and smooth parameters depend on each other, so they are fitted alternately.
        fit = optimizer.fit_trees(fit.trees, scans_thresholds=True, max_steps=FINAL_STEPS)
    # The violations that `policy` already has are tolerated only if they cannot be removed.
    constraints = optimizer.constraints
    for tolerances in dict.fromkeys([(0.0,) * len(task.sample_sizes), constraints.tolerances]):
        constraints.tolerances = tolerances
        if constraints.is_feasible(fit.trees):
            break
        if constrained_fit := optimizer.fit_feasible_trees(optimizer.initial_trees, fit):
            fit = constrained_fit
            break
    return policy.replace_rules(dict(zip(rules, fit.trees, strict=True)))
