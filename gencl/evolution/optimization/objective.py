"""The loss of some of a policy's rules, on only those episodes that they can affect."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import compress

import numpy as np

from gencl.engine.autodiff.loop import build_schedule, get_schedule
from gencl.engine.environment import Environment
from gencl.engine.simd import Floats
from gencl.evolution.optimization.likelihood import COST_FLOOR, RESIDUAL_NAMES, Likelihood
from gencl.evolution.optimization.simulator import Simulator, compute_costs
from gencl.evolution.task import Task
from gencl.rules.policy import Policy
from gencl.rules.tree import Constant, Name, Tree, build_call


class Objective:
    """The likelihood of `task` as a function of `rules`, with the rest of `policy` fixed."""

    def __init__(self, task: Task, policy: Policy, rules: Sequence[str]) -> None:
        self._environment, self._policy, self._rules = task.environment, policy, rules
        batch = task.environment.batch
        self.group_count = len(task.sample_sizes)
        is_in_group = batch.arrays.groups[:, None] == np.arange(self.group_count)
        weights = batch.arrays.weights[:, None] * is_in_group
        weights = weights / weights.sum(axis=0, dtype=float)
        is_affected = _flag_affected_episodes(task, policy, rules)
        if is_affected.all() or not is_affected.any():
            self._schedule = get_schedule(batch)
            fixed_sums = np.zeros(self.group_count)
        else:
            self._schedule = build_schedule(list(compress(batch.episodes, is_affected)))
            costs = _run_policy(task.environment, policy, self.group_count) + COST_FLOOR
            fixed_sums = costs[~is_affected] ** batch.arrays.exponent @ weights[~is_affected]
            weights = weights[is_affected]
        sample_sizes = np.array(task.sample_sizes, float)
        self.likelihood = Likelihood(sample_sizes, weights, fixed_sums, batch.arrays.exponent)
        self.simulator = self.build_simulator()

    def build_simulator(self, sampled_trees: Sequence[Tree] = ()) -> Simulator:
        residual_names = [name for name in RESIDUAL_NAMES if name in self._environment.after]
        return Simulator(
            self._environment,
            self._schedule,
            self._policy,
            self._rules,
            residual_names,
            sampled_trees,
        )


def _flag_affected_episodes(task: Task, policy: Policy, rules: Sequence[str]) -> np.ndarray:
    """Return, for each episode, whether `rules` can affect it.

    The search can only restrict a base condition, so an episode in which none holds is unaffected.
    """
    condition_rules = [next(iter(policy.get_condition_rules(rule)), rule) for rule in rules]
    if not set(condition_rules) <= set(task.base_conditions):
        return np.ones(len(task.environment.batch.episodes), bool)
    any_condition = reduce(
        partial(build_call, "or"), (task.base_conditions[rule] for rule in condition_rules)
    )
    # These statements make an episode's cost nonzero exactly if a condition ever holds in it.
    # They run first, so they see the same state as the policy's rules.
    indicators: dict[str, Tree] = {
        "_squared_error": Constant(0),
        "_absolute_error": build_call("if", any_condition, Constant(1), Name("_absolute_error")),
    }
    after = indicators | {
        name: tree for name, tree in task.environment.after.items() if name not in indicators
    }
    return _run_policy(replace(task.environment, after=after), policy, len(task.sample_sizes)) > 0


def _run_policy(environment: Environment, policy: Policy, group_count: int) -> Floats:
    """Return the cost of each episode at its group's current parameter values."""
    simulator = Simulator(environment, get_schedule(environment.batch), policy, list(policy.rules))
    variant = simulator.encode_variant(list(policy.rules.values()))
    return compute_costs(simulator.build_loop(variant), variant.get_values(group_count))
