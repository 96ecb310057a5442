"""Parsing and vectorised evaluation of the rule-language conditions that select episodes."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gencl.driving.inputs import ABSENT
from gencl.driving.signals import SIGNALS, build_custom_signals, build_signal_scope, merge_signals
from gencl.rules.arrays import ARRAY_OPERATIONS, evaluate_on_arrays
from gencl.rules.primitives import ValueType
from gencl.rules.program import find_dependencies, find_state_variables, slice_program
from gencl.rules.text import RuleError, parse_rule
from gencl.rules.tree import Call, Tree, find_names, list_nodes


def parse_condition(text: str, custom_inputs: Iterable[str] = ()) -> Tree:
    """Parse `text` as a Boolean condition on a single recorded sample.

    Raise RuleError if it depends on a state variable or on a primitive outside ARRAY_OPERATIONS.
    """
    condition = parse_rule(text, build_signal_scope(custom_inputs), ValueType.BOOLEAN)
    for name in sorted(find_names(condition)):
        if not _is_vectorizable_signal(name):
            raise RuleError(
                f"the signal {name} cannot select episodes, because it is stateful or has no "
                "array implementation; use another signal"
            )
    if not _is_vectorizable(condition):
        raise RuleError(
            f"a condition that selects episodes may only use {', '.join(ARRAY_OPERATIONS)}"
        )
    return condition


def _is_vectorizable_signal(name: str) -> bool:
    if find_dependencies(SIGNALS, [name]) & set(find_state_variables(SIGNALS)):
        return False
    return all(map(_is_vectorizable, slice_program(SIGNALS, [name]).values()))


def _is_vectorizable(tree: Tree) -> bool:
    calls = (node for node in list_nodes(tree) if isinstance(node, Call))
    return all(call.primitive in ARRAY_OPERATIONS for call in calls)


def evaluate_condition(
    condition: Tree, columns: Mapping[str, NDArray[np.float32]]
) -> NDArray[np.bool_]:
    """Return a read-only mask with the value of `condition` at each row of `columns`."""
    signals = merge_signals(build_custom_signals(columns))

    @cache
    def resolve_name(name: str) -> Any:
        if name in signals:
            return evaluate_on_arrays(signals[name], resolve_name)
        return np.nan_to_num(columns[name], nan=ABSENT)

    mask = np.asarray(evaluate_on_arrays(condition, resolve_name), bool)
    # A constant condition evaluates to a scalar.
    return np.broadcast_to(mask, len(columns["speed_kmh"]))
