"""Generation of random typed trees, encoded in prefix order."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from gencl.engine.compilation import compile_inline, compile_kernel
from gencl.engine.encoding import (
    ARITY,
    CONSTANT,
    NAME,
    OPERAND_TYPES,
    SYMBOLS,
    Genome,
    find_subtree_end,
)
from gencl.engine.simd import Integers
from gencl.evolution.classic.random_numbers import (
    RandomState,
    draw_index,
    draw_uniform,
    seed_random_state,
)
from gencl.evolution.classic.settings import ClassicSettings
from gencl.rules.primitives import PRIMITIVES, ValueType
from gencl.rules.text import Scope

NUMBER, BOOLEAN, DEGREE = map(int, ValueType)
CONSTANT_PROBABILITIES = (0.45, 0.05, 1.0)  # That a leaf is a constant, by value type.
GROW_LEAF_PROBABILITY = 0.4  # That a node is a leaf, in the grow method.
MAX_ATTEMPTS_PER_DEPTH = 20


class Grammar(NamedTuple):
    """The function set, the terminal set and the size limits of a population.

    Each table has one row per value type, which holds the entry count and then the entries.
    """

    function_symbols: Integers
    variable_slots: Integers
    max_nodes: int
    max_depth: int


def build_grammar(scope: Scope, slots: Mapping[str, int], settings: ClassicSettings) -> Grammar:
    """Return the grammar of trees that read the names in `scope` and use no stateful function."""
    function_sets = set(settings.functions) - {"memory"}
    functions = [
        (primitive.result_type, SYMBOLS[primitive.name])
        for primitive in PRIMITIVES.values()
        if primitive.function_set in function_sets
    ]
    variables = [(value_type, slots[name]) for name, value_type in scope.items()]
    return Grammar(
        _build_table(functions), _build_table(variables), settings.max_nodes, settings.max_depth
    )


def _build_table(entries: list[tuple[ValueType, int]]) -> Integers:
    table = np.zeros((len(ValueType), 1 + len(entries)), np.int32)
    for value_type, entry in entries:
        table[value_type, 0] += 1
        table[value_type, table[value_type, 0]] = entry
    return table


@compile_inline
def draw_entry(table: Integers, value_type: int, random_state: RandomState) -> int:
    """Return a random entry from the row of `value_type` in a `Grammar` table."""
    return table[value_type, 1 + draw_index(random_state, table[value_type, 0])]


@compile_inline
def round_constant(value: float) -> float:
    """Return `value` clipped to ±1e6 and rounded to three significant digits."""
    if abs(value) < 1e-6:
        return 0.0
    resolution = 10.0 ** (np.floor(np.log10(min(abs(value), 1e6))) - 2)
    return np.rint(max(-1e6, min(1e6, value)) / resolution) * resolution


@compile_inline
def write_random_leaf(
    tree: Genome, index: int, value_type: int, grammar: Grammar, random_state: RandomState
) -> None:
    has_variables = grammar.variable_slots[value_type, 0] > 0
    if has_variables and draw_uniform(random_state) >= CONSTANT_PROBABILITIES[value_type]:
        tree.symbols[index] = NAME + value_type
        tree.values[index] = draw_entry(grammar.variable_slots, value_type, random_state)
        return
    if value_type == BOOLEAN:
        value = float(draw_index(random_state, 2))
    elif value_type == DEGREE:
        value = draw_uniform(random_state)
    else:
        value = 200 * draw_uniform(random_state) - 100
    tree.symbols[index] = CONSTANT + value_type
    tree.values[index] = round_constant(value)


@compile_kernel
def write_random_subtree(
    tree: Genome,
    index: int,
    value_type: int,
    max_depth: int,
    leaf_probability: float,
    grammar: Grammar,
    random_state: RandomState,
) -> int:
    """Write a subtree of at most `max_depth` levels at `index`, and return its end index."""
    # A stack of (value type, remaining depth) for the operands that are not yet written.
    pending = np.empty((2 * max_depth + 2, 2), np.int64)
    pending[0, 0] = value_type
    pending[0, 1] = max_depth
    pending_count = 1
    max_end = index + grammar.max_nodes
    while pending_count:
        pending_count -= 1
        node_type = pending[pending_count, 0]
        depth = pending[pending_count, 1]
        has_capacity = index + pending_count + 4 <= max_end  # A function has up to three operands.
        can_branch = depth > 1 and grammar.function_symbols[node_type, 0] > 0 and has_capacity
        if can_branch and draw_uniform(random_state) >= leaf_probability:
            symbol = draw_entry(grammar.function_symbols, node_type, random_state)
            tree.symbols[index] = symbol
            tree.values[index] = 0
            for operand_index in range(ARITY[symbol] - 1, -1, -1):
                pending[pending_count, 0] = OPERAND_TYPES[symbol, operand_index]
                pending[pending_count, 1] = depth - 1
                pending_count += 1
        else:
            write_random_leaf(tree, index, node_type, grammar, random_state)
        index += 1
    return index


@compile_inline
def compute_depth(symbols: Integers, node_count: int, stack: Integers) -> int:
    """Return the depth of the tree in `symbols[:node_count]`. `stack` is scratch memory."""
    stack_size = 0
    for index in range(node_count - 1, -1, -1):
        max_operand_depth = 0
        for _ in range(ARITY[symbols[index]]):
            stack_size -= 1
            max_operand_depth = max(max_operand_depth, stack[stack_size])
        stack[stack_size] = max_operand_depth + 1
        stack_size += 1
    return stack[0]


@compile_kernel
def count_tree_nodes(symbols: Integers) -> Integers:
    """Return the node count of the tree in each row of `symbols`, excluding padding."""
    node_counts = np.empty(len(symbols), np.int32)
    for row in range(len(symbols)):
        node_counts[row] = find_subtree_end(symbols[row], 0)
    return node_counts


@compile_kernel
def is_within_limits(tree: Genome, node_count: int, grammar: Grammar, stack: Integers) -> bool:
    return (
        node_count <= grammar.max_nodes
        and compute_depth(tree.symbols, node_count, stack) <= grammar.max_depth
    )


@compile_kernel
def initialize_population(
    population: Genome, value_type: int, max_depth: int, grammar: Grammar, seed: int
) -> None:
    """Fill `population` by ramped half-and-half initialization (5.3.1.1).

    The depths cycle from `max_depth` down to 2, and the full and grow methods alternate.
    """
    random_state = np.empty(1, np.uint64)
    stack = np.empty(grammar.max_nodes + 3, np.int32)
    for index in range(len(population.symbols)):
        seed_random_state(random_state, seed, index)
        tree = Genome(population.symbols[index], population.values[index])
        target_depth = max_depth - index // 2 % max(max_depth - 1, 1)
        leaf_probability = GROW_LEAF_PROBABILITY if index % 2 else 0.0
        attempt_count = 0
        while True:
            # A deep tree may exceed the limits, so repeated failures reduce the depth.
            depth = target_depth - attempt_count // MAX_ATTEMPTS_PER_DEPTH
            node_count = write_random_subtree(
                tree, np.int64(0), value_type, depth, leaf_probability, grammar, random_state
            )
            if is_within_limits(tree, node_count, grammar, stack):
                break
            attempt_count += 1
