"""The constraints on some of a policy's rules."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from gencl.engine.autodiff.loop import build_schedule, get_schedule
from gencl.engine.autodiff.rollout import Schedule
from gencl.evolution.optimization.parameters import get_structure, replace_parameters
from gencl.evolution.optimization.simulator import Simulator, compute_costs
from gencl.evolution.task import Task
from gencl.rules.intervals import divides_near_zero
from gencl.rules.policy import Policy
from gencl.rules.tree import Constant, Tree

# Maps a group, and values for the parameters of a `Variant`, to whether they are feasible.
FeasibilityTest = Callable[[int, np.ndarray], bool]
# Maps such values and a tolerance to the violation, or to a lower bound above the tolerance.
ViolationFunction = Callable[[np.ndarray, float], float]


class Constraints:
    """Trees for `rules` are feasible if each group violates no more than its tolerance.

    The tolerances start as the violations of `policy`.
    """

    def __init__(self, task: Task, policy: Policy, rules: Sequence[str]) -> None:
        self._task = task
        if task.constraints:
            batch = task.constraints.batch
            self._simulator = Simulator(
                task.constraints, get_schedule(batch), task.deploy_policy(policy), rules
            )
            self._get_episode_schedule = cache(lambda i: build_schedule([batch.episodes[i]]))
        # Similar rules fail in the same episode, so the latest one to fail is tried alone first.
        self._suspect: Schedule | None = None
        compute_violation, values = self._prepare_trees([policy.rules[rule] for rule in rules])
        self.tolerances = tuple(compute_violation(row, np.inf) for row in values)

    def build_test(self, trees: Sequence[Tree]) -> FeasibilityTest:
        compute_violation, _ = self._prepare_trees(trees)
        limits = self.tolerances
        return lambda group, values: compute_violation(values, limits[group]) <= limits[group]

    def is_feasible(self, trees: Sequence[Tree]) -> bool:
        """Return whether `trees` are feasible with every group's parameter values."""
        compute_violation, values = self._prepare_trees(trees)
        return all(
            compute_violation(row, tolerance) <= tolerance
            for row, tolerance in zip(values, self.tolerances, strict=True)
        )

    def _prepare_trees(self, trees: Sequence[Tree]) -> tuple[ViolationFunction, np.ndarray]:
        """Return the violation function of `trees`, and each group's values for it.

        A divisor that can approach zero adds 1 to the violation.
        """
        group_count = len(self._task.sample_sizes)
        if not self._task.constraints:
            return lambda values, tolerance: 0, np.zeros(group_count)
        variant = self._simulator.encode_variant(trees)
        loop = self._simulator.build_loop(variant)
        has_division = any("divide" in get_structure(tree) for tree in trees)

        def compute_violation(values: np.ndarray, tolerance: float) -> float:
            if self._suspect and tolerance == 0:
                (cost,) = compute_costs(loop._replace(schedule=self._suspect), values[None])
                if cost:
                    return cost
            costs = compute_costs(loop, values[None])
            if costs.any():
                shortest = np.where(costs > 0, loop.schedule.step_counts, np.inf).argmin()
                self._suspect = self._get_episode_schedule(shortest)
            return float(costs.sum()) + (has_division and self._divides_near_zero(trees, values))

        return compute_violation, variant.get_values(group_count)

    def _divides_near_zero(self, trees: Sequence[Tree], values: np.ndarray) -> bool:
        constants = map(Constant, values.tolist())
        ranges = self._task.domain.ranges
        return any(divides_near_zero(replace_parameters(tree, constants), ranges) for tree in trees)
