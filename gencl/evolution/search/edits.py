"""The edits from which the mutations of an action are built. Each returns a new subtree."""

from random import Random

import numpy as np

from gencl.evolution.optimization.parameters import (
    Parameter,
    bound_duration,
    list_parameters,
    replace_parameters,
)
from gencl.evolution.search.terms import UNIT_TERM
from gencl.rules.primitives import STATEFUL_PRIMITIVES
from gencl.rules.tree import Call, Constant, Tree, build_call

PERTURBATION_LOG_STD = 0.4


def replace_node(tree: Tree, index: int, replacement: Tree) -> Tree:
    """Return `tree` with `replacement` for its node at `index` in prefix order."""
    position = -1

    def visit_node(node: Tree) -> Tree:
        nonlocal position
        position += 1
        if position == index:
            return replacement
        if position > index or not isinstance(node, Call):
            return node
        return Call(node.primitive, tuple(map(visit_node, node.operands)))

    return visit_node(tree)


def scale_tree(tree: Tree, factors: np.ndarray) -> Tree:
    """Return `tree` times each group's value of `factors`, with a new parameter only if needed."""
    return fold_factors(tree, factors) or build_call(
        "multiply", Parameter.from_values(factors), tree
    )


def fold_factors(tree: Tree, factors: np.ndarray) -> Tree | None:
    """Return `tree` with `factors` multiplied into its parameters, if it has such a form."""
    match tree:
        case Parameter(values=values):
            return Parameter.from_values(values * factors)
        case Constant(value):
            return Parameter.from_values(value * factors)
        case Call("if", (condition, Constant() as if_true, Constant(0) as zero)):
            return build_call("if", condition, scale_tree(if_true, factors), zero)
        case Call("multiply" | "divide" as primitive, (left, right)):
            if folded := fold_factors(left, factors):
                return build_call(primitive, folded, right)
            if primitive == "multiply" and (folded := fold_factors(right, factors)):
                return build_call(primitive, left, folded)
        case Call("add" | "subtract" as primitive, (left, right)):
            first, second = fold_factors(left, factors), fold_factors(right, factors)
            if first and second:
                return build_call(primitive, first, second)
    return None


def add_term(tree: Tree, term: Tree, coefficients: np.ndarray) -> Tree:
    return build_call("add", tree, scale_tree(term, coefficients))


def multiply_by_term(tree: Tree, term: Tree, coefficients: np.ndarray) -> Tree:
    """Return `tree * (1 + coefficients * term)`."""
    if term is UNIT_TERM:
        return build_call("multiply", Parameter.from_values(1 + coefficients), tree)
    return build_call("multiply", tree, add_term(UNIT_TERM, term, coefficients))


def add_memory(primitive: str, tree: Tree, durations_s: np.ndarray) -> Tree:
    duration = bound_duration(primitive, Parameter.from_values(durations_s), np.inf)
    return build_call(primitive, tree, duration)


def perturb_parameters(tree: Tree, random: Random) -> Tree:
    """Return `tree` with the values of a random group for each group, times log-normal factors."""
    parameters = list_parameters(tree)
    if not parameters:
        return tree
    group_count = len(parameters[0].values)
    source_groups = random.choices(range(group_count), k=group_count)

    def perturb_parameter(parameter: Parameter) -> Parameter:
        factors = [random.lognormvariate(0, PERTURBATION_LOG_STD) for _ in source_groups]
        values = parameter.values[source_groups] * factors
        return parameter.replace_values(values.clip(*parameter.bounds))

    return replace_parameters(tree, map(perturb_parameter, parameters))


def is_stateful(tree: Tree) -> bool:
    return isinstance(tree, Call) and tree.primitive in STATEFUL_PRIMITIVES
