"""The minimum description length criterion for model selection. All lengths are in nats."""

import math
from difflib import SequenceMatcher
from functools import cache, lru_cache

import numpy as np

from gencl.evolution.optimization.optimizer import ParameterOptimizer
from gencl.evolution.optimization.parameters import (
    Parameter,
    TreeStructure,
)
from gencl.evolution.task import Domain, Task
from gencl.rules.policy import Policy
from gencl.rules.tree import (
    Call,
    Name,
    Tree,
    is_numeric_constant,
    list_nodes,
    strip_outer_delay,
)

GROUP_VALUE_LENGTH = 0.5  # Encodes the deviation of one additional group's parameter value.
REFERENCE_LENGTH = 2  # Identifies a known law, or a position within it.
MAX_KNOWN_LAW_SAVING = 10  # The saving is limited because a long known law is still hard to read.
SLOW_SIGNAL_PENALTY = 12
NONLINEAR_PRIMITIVES = ("divide", "sqrt", "abs", "log", "exp", "sin", "cos", "power2")


def compute_description_length(tree: Tree, task: Task) -> float:
    """Return the description length of the rule `tree`, excluding that of the data.

    The structure is encoded once for all groups, at one nat per node or as edits to a known law.
    Each parameter is encoded to the precision that the effective sample size supports. A delay
    around the whole rule is free, since any observed controller has a latency.
    """
    tree = strip_outer_delay(tree)
    nodes = list_nodes(tree)
    tokens = tuple(map(_tokenize_node, nodes))
    edit_length = min(
        (_compute_edit_length(_tokenize_law(law), tokens) for law in task.known_laws),
        default=np.inf,
    )
    structure_length = min(max(edit_length, len(tokens) - MAX_KNOWN_LAW_SAVING), len(tokens))
    return (
        structure_length
        + sum(list_depths(tree, task.domain))  # Nesting is hard to read.
        + SLOW_SIGNAL_PENALTY * len(set(tokens).intersection(task.domain.slow_signals))
        + compute_parameter_length(task) * sum(isinstance(node, Parameter) for node in nodes)
    )


def compute_parameter_length(task: Task) -> float:
    """Return the length of one parameter's values, for all groups."""
    first_value_length = math.log(max(sum(task.sample_sizes), math.e)) / 2
    return first_value_length + GROUP_VALUE_LENGTH * (len(task.sample_sizes) - 1)


def list_depths(tree: Tree, domain: Domain, depth: int = 0) -> list[int]:
    """Return the number of nonlinear functions around each node, in prefix order."""
    depths = [depth]
    if isinstance(tree, Call):
        if tree.primitive == "multiply":
            depth += not any(map(is_numeric_constant, tree.operands))
        elif tree.primitive in NONLINEAR_PRIMITIVES or tree.primitive in domain.opaque_primitives:
            depth += 1
        for operand in tree.operands:
            depths += list_depths(operand, domain, depth)
    return depths


def _tokenize_node(node: Tree) -> str | int:
    """Return the name of `node`, or the sign of a constant, which is part of a law."""
    if isinstance(node, Call):
        return node.primitive
    if isinstance(node, Name):
        return node.name
    value = sum(node.values.tolist()) if isinstance(node, Parameter) else node.value
    return (value > 0) - (value < 0)


@cache
def _tokenize_law(law: Tree) -> TreeStructure:
    return tuple(map(_tokenize_node, list_nodes(strip_outer_delay(law))))


@lru_cache(maxsize=10_000)
def _compute_edit_length(law_tokens: TreeStructure, tokens: TreeStructure) -> int:
    """Return the length of a reference to a law plus the edits that turn it into `tokens`."""
    edits = SequenceMatcher(None, law_tokens, tokens).get_opcodes()
    return REFERENCE_LENGTH + sum(
        REFERENCE_LENGTH + end - start for tag, _, _, start, end in edits if tag != "equal"
    )


def score_policy(task: Task, policy: Policy) -> tuple[float, float]:
    """Return the total constraint violation and description length of a parameterized `policy`.

    The description length includes all rules and the data.
    """
    optimizer = ParameterOptimizer(task, policy, list(policy.rules))
    fit = optimizer.fit_trees(optimizer.initial_trees, max_steps=0)
    rule_length = sum(compute_description_length(tree, task) for tree in optimizer.initial_trees)
    violation = sum(optimizer.constraints.tolerances)
    return violation, fit.negative_log_likelihood + rule_length
