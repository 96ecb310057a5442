"""Samples of the signals where a rule is active, used to initialize and scale new parameters."""

from collections.abc import Collection

import numpy as np

from gencl.evolution.optimization.parameters import Parameter
from gencl.evolution.task import Task
from gencl.rules.policy import Policy
from gencl.rules.primitives import ValueType
from gencl.rules.tree import Tree, find_names

TARGET_SAMPLE_COUNT = 1000
QUANTILE_LEVELS = np.linspace(0.02, 0.98, 25)
KNOT_INDICES = [1, 5, 12, 19, 23]  # Into QUANTILE_LEVELS.


class SignalSamples:
    """Signal values at evenly spaced time steps of the rollouts of `policy`.

    Only steps at which `rule` is active are used, or all steps if it never is. Constant signals
    are omitted, and so are those outside `allowed_signals` if that is given.
    """

    def __init__(
        self, task: Task, policy: Policy, rule: str, allowed_signals: Collection[str] | None
    ) -> None:
        self.task = task
        self.group_count = len(task.sample_sizes)
        names = [name for name in task.signals if name in (allowed_signals or task.signals)]
        implicit_names = task.domain.implicit_signals
        condition_rules = policy.get_condition_rules(rule)
        engine = task.environment.build_engine(policy.build_program())
        traces = engine.trace_variables(*names, *implicit_names, *condition_rules)
        values = {name: np.concatenate(episodes) for name, episodes in traces.items()}

        step_count = sum(episode.step_count for episode in task.environment.batch.episodes)
        is_active = np.ones(step_count, bool)
        for condition_rule in condition_rules:
            is_active &= values[condition_rule] != 0
        steps = np.flatnonzero(is_active) if is_active.any() else np.arange(step_count)
        steps = steps[:: max(1, len(steps) // TARGET_SAMPLE_COUNT)]

        varying_names = [name for name in names if np.ptp(values[name])]
        self.quantiles = {
            name: np.quantile(np.unique(values[name][steps]), QUANTILE_LEVELS)
            for name in (*varying_names, *implicit_names)
        }
        # From the 18th to the 82nd percentile.
        self.typical_ranges = {
            name: (float(quantiles[4]), float(quantiles[-5]))
            for name, quantiles in self.quantiles.items()
        }
        self.numeric_signals = [
            name for name in varying_names if task.signals[name] == ValueType.NUMBER
        ]
        self.boolean_signals = [name for name in varying_names if name not in self.numeric_signals]

    def list_knots(self, name: str) -> list[float]:
        """Return a few quantiles of the signal `name`, at which a new threshold may start."""
        return self.quantiles[name][KNOT_INDICES].tolist()

    def is_delayable(self, tree: Tree) -> bool:
        """Return whether `tree` reads a signal that the domain allows to be delayed."""
        return not find_names(tree).isdisjoint(self.task.domain.delayable_signals)

    def build_parameter(self, value: float) -> Parameter:
        """Return a Parameter without a prior that has `value` for every group."""
        return Parameter.from_values(np.full(self.group_count, float(value)))
