"""Evaluating an agent's rules on arrays of constant inputs, at which delays have no effect."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from gencl.driving.agent import Agent
from gencl.driving.inputs import ABSENT, INPUTS, is_custom_input
from gencl.rules.arrays import ARRAY_OPERATIONS
from gencl.rules.primitives import (
    MAX_COMMAND,
    MAX_MAGNITUDE,
    MIN_MAGNITUDE,
    STATEFUL_PRIMITIVES,
    compute_reach_divisor,
)
from gencl.rules.tree import Constant, Name, Tree


def _saturate(value: Any) -> Any:
    return np.clip(value, -MAX_MAGNITUDE, MAX_MAGNITUDE)


def _divide(dividend: Any, divisor: Any) -> Any:
    return np.where(np.abs(divisor) < MIN_MAGNITUDE, 1, _saturate(np.divide(dividend, divisor)))


def _raise_to_power(exponent: int, base: Any) -> Any:
    return _saturate(np.power(base, exponent))


OPERATIONS: dict[str, Callable[..., Any]] = {
    **ARRAY_OPERATIONS,
    **dict.fromkeys(STATEFUL_PRIMITIVES, lambda value, _: value),
    **{f"power{exponent}": partial(_raise_to_power, exponent) for exponent in range(2, 6)},
    "limit": lambda value: np.clip(value, -MAX_COMMAND, MAX_COMMAND),
    "divide": _divide,
    "if_truth": np.where,
    "sqrt": lambda value: np.sqrt(np.maximum(0, value)),
    "sin": np.sin,
    "cos": np.cos,
    "exp": lambda value: np.clip(np.exp(value), MIN_MAGNITUDE, MAX_MAGNITUDE),
    "log": lambda value: np.log(np.clip(np.abs(value), MIN_MAGNITUDE, MAX_MAGNITUDE)),
    "degree": lambda value, start, end: np.clip(_divide(value - start, end - start), 0, 1),
    "both": np.minimum,
    "either": np.maximum,
    "blend": lambda weight, first, second: weight * first + (1 - weight) * second,
}


def evaluate_rules(agent: Agent, inputs: Mapping[str, Any]) -> dict[str, Any]:
    """Return the value of each signal and rule. Inputs that are not in `inputs` are absent."""
    values = dict(inputs)

    def evaluate_tree(tree: Tree) -> Any:
        if isinstance(tree, Constant):
            return tree.value
        if isinstance(tree, Name):
            is_input = tree.name in INPUTS or is_custom_input(tree.name)
            return values.get(tree.name, ABSENT if is_input else 0)  # State variables start at 0.
        operands = list(map(evaluate_tree, tree.operands))
        if tree.primitive == "reach":
            target_kmh, distance_m = operands
            change = np.maximum(0, target_kmh) ** 2 - inputs["speed_kmh"] ** 2
            return change / compute_reach_divisor(distance_m, np.maximum)
        return OPERATIONS[tree.primitive](*operands)

    # An action may read those of its children, so these come first.
    actions = {
        name: agent.rules[name] for name in reversed(list(agent.parents)) if name in agent.rules
    }
    with np.errstate(all="ignore"):
        for name, tree in {**agent.signals, **actions, **agent.rules}.items():
            values[name] = evaluate_tree(tree)
    return values
