"""The neighbourhood of a condition, in which every tree is a restriction of a base condition."""

from collections.abc import Collection, Iterator
from functools import partial, reduce

from gencl.evolution.optimization.parameters import COMPARISONS
from gencl.evolution.search.edits import add_memory
from gencl.evolution.search.signal_samples import SignalSamples
from gencl.rules.primitives import ValueType
from gencl.rules.tree import (
    Call,
    Name,
    Tree,
    build_call,
    find_names,
    list_nodes,
    replace_subtree,
    strip_outer_delay,
)


def list_neighbours(
    parent: Tree, base_condition: Tree, samples: SignalSamples, function_sets: Collection[str]
) -> list[Tree]:
    """Return all trees one edit away from `parent` that use only `function_sets`.

    Each is true only if `base_condition` is true, or was true one delay earlier.
    """
    domain = samples.task.domain
    body = strip_outer_delay(parent)
    base_nodes = list_nodes(base_condition)
    added_calls = [
        node for node in list_nodes(parent) if isinstance(node, Call) and node not in base_nodes
    ]
    # Each edit is a pair of a subtree and its replacement. These remove a conjunct or a delay.
    edits: list[tuple[Tree, Tree]] = [
        (call, call.operands[0]) for call in added_calls if call.primitive in ("and", "delay_truth")
    ]
    undelayed_trees = [parent] if body is parent else []

    # Remove one disjunct of the base condition, or restore one.
    disjunction = next(
        node for node in list_nodes(body) if node not in added_calls or node.primitive != "and"
    )
    base_disjuncts = _list_disjuncts(base_condition)
    current_disjuncts = _list_disjuncts(disjunction)
    for toggled in base_disjuncts:
        disjuncts = [
            disjunct
            for disjunct in base_disjuncts
            if (disjunct in current_disjuncts) != (disjunct == toggled)
        ]
        if disjuncts:
            new_disjunction = reduce(partial(build_call, "or"), disjuncts)
            edits.append((disjunction, new_disjunction))
            undelayed_trees.append(replace_subtree(body, disjunction, new_disjunction))

    if "memory" in function_sets:
        delays_s = samples.build_parameter(domain.initial_condition_delay_s).values
        edits += [
            (parent, add_memory("delay_truth", tree, delays_s))
            for tree in undelayed_trees
            if samples.is_delayable(tree)
        ]
    if "logic" in function_sets:
        conjuncts: list[Tree] = [
            build_call("not", Name(name, ValueType.BOOLEAN))
            for name in samples.boolean_signals
            if name not in find_names(base_condition)
        ]
        if "comparison" in function_sets:
            conjuncts += _generate_bounds(samples)
        edits += [(body, build_call("and", body, conjunct)) for conjunct in conjuncts]

    required_signals = find_names(parent).intersection(domain.required_signals)
    neighbours = (replace_subtree(parent, old, new) for old, new in edits)
    return [tree for tree in neighbours if required_signals <= find_names(tree)]


def _generate_bounds(samples: SignalSamples) -> Iterator[Tree]:
    """Yield the comparisons of a signal with a new parameter that the domain allows."""
    domain = samples.task.domain
    for name in samples.numeric_signals:
        if name in domain.unbounded_signals:
            continue
        allows_any_bound = name not in domain.no_positive_lower_bound_signals
        for comparison in COMPARISONS:
            for bound in filter(None, samples.list_knots(name)):  # A scan multiplies the value.
                if allows_any_bound or comparison == "less" or bound < 0:
                    yield build_call(comparison, Name(name), samples.build_parameter(bound))


def _list_disjuncts(tree: Tree) -> list[Tree]:
    if isinstance(tree, Call) and tree.primitive == "or":
        return [disjunct for operand in tree.operands for disjunct in _list_disjuncts(operand)]
    return [tree]
