"""Evaluation of a stateless subset of the rule language on numpy arrays, without the engine."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from gencl.rules.tree import Call, Constant, Tree

ARRAY_OPERATIONS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "less": operator.lt,
    "greater": operator.gt,
    "equal": operator.eq,
    "unequal": operator.ne,
    "and": np.logical_and,
    "or": np.logical_or,
    "not": np.logical_not,
    "min": np.minimum,
    "max": np.maximum,
    "abs": np.abs,
    "if": np.where,
}


def evaluate_on_arrays(tree: Tree, get_array: Callable[[str], Any]) -> Any:
    """Evaluate `tree` element-wise, calling `get_array(name)` for each variable that it reads.

    `tree` may use only the primitives in ARRAY_OPERATIONS.
    """
    if isinstance(tree, Call):
        operands = [evaluate_on_arrays(operand, get_array) for operand in tree.operands]
        return ARRAY_OPERATIONS[tree.primitive](*operands)
    if isinstance(tree, Constant):
        return np.float32(tree.value)
    return get_array(tree.name)
