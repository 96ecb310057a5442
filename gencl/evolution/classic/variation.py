"""Crossover and mutation (3.3.5.2) that keep trees well typed and within the size limits.

Each operator writes a replacement for the subtree of `tree` at `index` into `buffer`, at the same
index. It returns the end index of the replacement, or `NO_SUBTREE` if it fails.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gencl.engine.compilation import compile_inline, compile_kernel
from gencl.engine.encoding import (
    ARITY,
    CONSTANT,
    OPERAND_TYPES,
    RESULT_TYPES,
    Genome,
    find_subtree_end,
)
from gencl.engine.simd import Integers
from gencl.evolution.classic.initialization import (
    GROW_LEAF_PROBABILITY,
    Grammar,
    draw_entry,
    is_within_limits,
    write_random_leaf,
    write_random_subtree,
)
from gencl.evolution.classic.random_numbers import (
    RandomState,
    draw_index,
    draw_uniform,
    seed_random_state,
)

MAX_ATTEMPTS = 8  # To draw a compatible node or function, or a variation within the limits.
MAX_NEW_SUBTREE_DEPTH = 3
NO_SUBTREE = 0


class VariationRates(NamedTuple):
    crossover: float
    mutation: float
    node_mutation_share: float


@compile_inline
def copy_nodes(source: Genome, start: int, end: int, target: Genome, target_index: int) -> int:
    """Copy `source[start:end]` to `target` at `target_index`, and return the copy's end index."""
    for source_index in range(start, end):
        target.symbols[target_index] = source.symbols[source_index]
        target.values[target_index] = source.values[source_index]
        target_index += 1
    return target_index


@compile_inline
def copy_donor_subtree(
    tree: Genome, index: int, donor: Genome, buffer: Genome, random_state: RandomState
) -> int:
    """Apply subtree crossover: the replacement is a random subtree of `donor` of the same type."""
    donor_node_count = find_subtree_end(donor.symbols, 0)
    for _ in range(MAX_ATTEMPTS):
        start = draw_index(random_state, donor_node_count)
        if RESULT_TYPES[donor.symbols[start]] == RESULT_TYPES[tree.symbols[index]]:
            return copy_nodes(donor, start, find_subtree_end(donor.symbols, start), buffer, index)
    return NO_SUBTREE


@compile_inline
def mutate_node(
    tree: Genome, index: int, buffer: Genome, grammar: Grammar, random_state: RandomState
) -> int:
    """Apply point mutation: redraw a leaf, or replace a function by one of the same signature."""
    old_symbol = tree.symbols[index]
    value_type = RESULT_TYPES[old_symbol]
    end = copy_nodes(tree, index, find_subtree_end(tree.symbols, index), buffer, index)
    if old_symbol >= CONSTANT:
        write_random_leaf(buffer, index, value_type, grammar, random_state)
        return end
    if grammar.function_symbols[value_type, 0] == 0:
        return NO_SUBTREE
    for _ in range(MAX_ATTEMPTS):
        new_symbol = draw_entry(grammar.function_symbols, value_type, random_state)
        if (
            new_symbol != old_symbol
            and ARITY[new_symbol] == ARITY[old_symbol]
            and OPERAND_TYPES[new_symbol, 0] == OPERAND_TYPES[old_symbol, 0]
        ):
            buffer.symbols[index] = new_symbol
            return end
    return NO_SUBTREE


@compile_inline
def mutate_subtree(
    tree: Genome,
    index: int,
    buffer: Genome,
    grammar: Grammar,
    rates: VariationRates,
    random_state: RandomState,
) -> int:
    """Apply point mutation, or replace the subtree by a random one."""
    if draw_uniform(random_state) < rates.node_mutation_share:
        return mutate_node(tree, index, buffer, grammar, random_state)
    value_type = np.int64(RESULT_TYPES[tree.symbols[index]])
    max_depth = np.int64(MAX_NEW_SUBTREE_DEPTH)
    return write_random_subtree(
        buffer, index, value_type, max_depth, GROW_LEAF_PROBABILITY, grammar, random_state
    )


@compile_inline
def splice_subtree(
    tree: Genome, index: int, buffer: Genome, end: int, grammar: Grammar, stack: Integers
) -> bool:
    """Replace the subtree of `tree` at `index` by `buffer[index:end]`, and return True.

    Return False, leaving `tree` unchanged, if there is no replacement or it exceeds the limits.
    """
    if end == NO_SUBTREE:
        return False
    copy_nodes(tree, 0, index, buffer, 0)
    suffix_start = find_subtree_end(tree.symbols, index)
    node_count = copy_nodes(tree, suffix_start, find_subtree_end(tree.symbols, 0), buffer, end)
    if not is_within_limits(buffer, node_count, grammar, stack):
        return False
    copy_nodes(buffer, 0, node_count, tree, 0)
    return True


@compile_inline
def has_equal_nodes(first: Genome, second: Genome, node_count: int) -> bool:
    index = 0
    while (
        index < node_count
        and first.symbols[index] == second.symbols[index]
        and first.values[index] == second.values[index]
    ):
        index += 1
    return index == node_count


@compile_inline
def select_parent(selection_cdf: NDArray[np.float64], random_state: RandomState) -> int:
    """Return an index drawn from `selection_cdf`, by binary search."""
    probability = draw_uniform(random_state)
    low, high = 0, len(selection_cdf) - 1
    while low < high:
        middle = (low + high) // 2
        if selection_cdf[middle] <= probability:
            low = middle + 1
        else:
            high = middle
    return low


@compile_kernel
def breed_offspring(
    parents: Genome,
    selection_cdf: NDArray[np.float64],
    offspring: Genome,
    clone_sources: Integers,
    grammar: Grammar,
    rates: VariationRates,
    seed: int,
) -> None:
    """Fill `offspring` by selection, crossover and mutation of `parents`.

    `clone_sources[i]` receives the index of the parent of offspring `i` if the two are
    identical, and -1 otherwise.
    """
    random_state = np.empty(1, np.uint64)
    capacity = 4 * parents.symbols.shape[1]
    buffer = Genome(np.empty(capacity, np.int32), np.empty(capacity, np.float32))
    stack = np.empty(capacity, np.int32)
    for child_index in range(len(clone_sources)):
        seed_random_state(random_state, seed, child_index)
        parent_index = select_parent(selection_cdf, random_state)
        parent = Genome(parents.symbols[parent_index], parents.values[parent_index])
        child = Genome(offspring.symbols[child_index], offspring.values[child_index])
        parent_node_count = copy_nodes(parent, 0, find_subtree_end(parent.symbols, 0), child, 0)
        if draw_uniform(random_state) < rates.crossover:
            for _ in range(MAX_ATTEMPTS):
                donor_index = select_parent(selection_cdf, random_state)
                donor = Genome(parents.symbols[donor_index], parents.values[donor_index])
                index = draw_index(random_state, parent_node_count)
                end = copy_donor_subtree(child, index, donor, buffer, random_state)
                if splice_subtree(child, index, buffer, end, grammar, stack):
                    break
        if draw_uniform(random_state) < rates.mutation:
            for _ in range(MAX_ATTEMPTS):
                index = draw_index(random_state, find_subtree_end(child.symbols, 0))
                end = mutate_subtree(child, index, buffer, grammar, rates, random_state)
                if splice_subtree(child, index, buffer, end, grammar, stack):
                    break
        is_clone = has_equal_nodes(child, parent, parent_node_count)
        clone_sources[child_index] = parent_index if is_clone else -1
