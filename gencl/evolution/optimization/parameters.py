"""Tree constants that are optimized. One tree holds a value for each group of episodes."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gencl.rules.intervals import Interval
from gencl.rules.primitives import MAX_DELAY_S, STATEFUL_PRIMITIVES, STEP_S
from gencl.rules.tree import (
    Call,
    Constant,
    Name,
    Tree,
    find_names,
    is_numeric_constant,
    list_constants,
    list_nodes,
    transform_tree,
)

COMPARISONS = ("less", "greater")
TreeStructure = tuple[object, ...]


@dataclass(frozen=True, eq=False)
class Parameter(Constant):
    """A constant with one value per group and a Gaussian prior. `value` is the first group's."""

    __eq__ = object.__eq__
    __hash__ = object.__hash__

    values: Any = None
    """An array of shape (groups,)."""
    prior_mean: float = 0
    prior_std: float = math.inf
    bounds: Interval = (-math.inf, math.inf)

    @staticmethod
    def from_values(values: np.ndarray) -> "Parameter":
        return Parameter(float(values[0]), values=values)

    def replace_values(self, values: np.ndarray) -> "Parameter":
        """Return a copy with `values` and the same prior."""
        return Parameter(
            float(values[0]), self.value_type, values, self.prior_mean, self.prior_std, self.bounds
        )


def list_parameters(tree: Tree) -> list[Parameter]:
    return [node for node in list_nodes(tree) if isinstance(node, Parameter)]


def parameterize_tree(
    tree: Tree, group_count: int, relative_prior_std: float, frozen_tree: Tree | None = None
) -> Tree:
    """Return `tree` with each nonzero numeric constant replaced by a Parameter.

    The prior is centred on the current value. Its standard deviation is `relative_prior_std` times
    the value's magnitude, or times `MAX_DELAY_S` for a duration. Calls that also occur in
    `frozen_tree` are left unchanged.
    """
    if isinstance(tree, Call) and not (frozen_tree and tree in list_nodes(frozen_tree)):
        operands = [
            parameterize_tree(operand, group_count, relative_prior_std, frozen_tree)
            for operand in tree.operands
        ]
        if tree.primitive in STATEFUL_PRIMITIVES and isinstance(operands[1], Parameter):
            operands[1] = bound_duration(tree.primitive, operands[1], relative_prior_std)
        return Call(tree.primitive, tuple(operands))
    if isinstance(tree, Constant) and is_numeric_constant(tree) and tree.value != 0:
        if isinstance(tree, Parameter):
            values = tree.values
        else:
            values = np.full(group_count, float(tree.value))
        return replace(
            Parameter.from_values(values),
            prior_mean=float(np.median(values)),
            prior_std=relative_prior_std * float(np.abs(values).mean()),
        )
    return tree


def bound_duration(primitive: str, duration: Parameter, relative_prior_std: float) -> Parameter:
    """Return the `duration` operand of the stateful `primitive` with bounds and a prior."""
    bounds = (0, math.inf if primitive == "smooth" else MAX_DELAY_S - STEP_S)
    return replace(
        duration.replace_values(duration.values.clip(*bounds)),
        prior_std=relative_prior_std * MAX_DELAY_S,
        bounds=bounds,
    )


def merge_group_trees(trees: Sequence[Tree]) -> Tree:
    """Merge `trees` of equal structure, one per group. Differing constants become Parameters."""
    first_tree = trees[0]
    if all(tree == first_tree for tree in trees):
        return first_tree
    if not isinstance(first_tree, Call):
        return Parameter.from_values(np.array([list_constants(tree)[0] for tree in trees]))
    operands = zip(*(tree.operands for tree in trees if isinstance(tree, Call)), strict=True)
    return Call(first_tree.primitive, tuple(map(merge_group_trees, operands)))


def extract_group(tree: Tree, group: int) -> Tree:
    """Return `tree` with each Parameter replaced by its constant value for the index `group`."""
    return transform_tree(
        tree,
        lambda node: Constant(float(node.values[group])) if isinstance(node, Parameter) else node,
    )


def replace_parameters(tree: Tree, parameters: Iterator[Constant]) -> Tree:
    """Return `tree` with its Parameter nodes replaced, in prefix order, by `parameters`."""
    return transform_tree(
        tree, lambda node: next(parameters) if isinstance(node, Parameter) else node
    )


def list_thresholds(tree: Tree, signals: Collection[str]) -> list[Parameter]:
    """Return the parameters inside the comparisons of `tree` that read one of `signals`."""
    return [
        parameter
        for node in list_nodes(tree)
        if isinstance(node, Call)
        and node.primitive in COMPARISONS
        and not find_names(node).isdisjoint(signals)
        for parameter in list_parameters(node)
    ]


def get_structure(tree: Tree) -> TreeStructure:
    """Return a hashable key that is equal for trees that differ only in their constants' values."""
    return tuple(
        node.primitive
        if isinstance(node, Call)
        else node.name
        if isinstance(node, Name)
        else type(node)
        for node in list_nodes(tree)
    )
