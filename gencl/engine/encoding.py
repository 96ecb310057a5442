"""The array encoding of trees that kernels read: a symbol and a value per node, in prefix order."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from gencl.engine.compilation import compile_inline
from gencl.engine.simd import Floats, Integers
from gencl.rules.primitives import PRIMITIVES, ValueType
from gencl.rules.tree import Call, Constant, Name, Tree, list_nodes

# The primitives have the lowest symbols. A constant has the symbol CONSTANT + value_type, and a
# variable has NAME + value_type. The value of a variable's node is the variable's slot index.
SYMBOLS = {name: symbol for symbol, name in enumerate(PRIMITIVES)}
CONSTANT = len(PRIMITIVES)
NAME = CONSTANT + len(ValueType)
_LEAF_TYPES = [*ValueType, *ValueType]

# Lookup tables, indexed by symbol.
ARITY = np.array(
    [len(primitive.operand_types) for primitive in PRIMITIVES.values()] + [0] * len(_LEAF_TYPES),
    np.int32,
)
RESULT_TYPES = np.array(
    [primitive.result_type for primitive in PRIMITIVES.values()] + _LEAF_TYPES, np.int32
)
# (primitives, 3), padded with -1.
OPERAND_TYPES = np.array(
    [(*primitive.operand_types, -1, -1)[:3] for primitive in PRIMITIVES.values()], np.int32
)


class Genome(NamedTuple):
    """One encoded tree, of shape (nodes,), or several, of shape (individuals, nodes)."""

    symbols: Integers
    values: Floats


def encode_constants(values: np.ndarray) -> Genome:
    """Return one numeric constant node for each element of `values`, in the same shape."""
    return Genome(np.full(values.shape, CONSTANT, np.int32), values.astype(np.float32, "C"))


def encode_tree(tree: Tree, slots: Mapping[str, int]) -> list[tuple[int, float]]:
    """Return the (symbol, value) of each node of `tree`. `slots` maps variables to slot indices."""
    return encode_nodes(list_nodes(tree), slots)


def encode_nodes(nodes: Sequence[Tree], slots: Mapping[str, int]) -> list[tuple[int, float]]:
    def encode_node(node: Tree) -> tuple[int, float]:
        if isinstance(node, Call):
            return SYMBOLS[node.primitive], 0
        if isinstance(node, Name):
            return NAME + node.value_type, slots[node.name]
        return CONSTANT + node.value_type, node.value

    return [encode_node(node) for node in nodes]


def encode_trees(trees: Sequence[Tree], slots: Mapping[str, int], max_node_count: int) -> Genome:
    """Return `trees` as zero-padded arrays of shape (len(trees), max_node_count)."""
    encoded = np.zeros((2, len(trees), max_node_count), np.float32)
    for row, tree in enumerate(trees):
        nodes = encode_tree(tree, slots)
        encoded[:, row, : len(nodes)] = np.transpose(nodes)
    return Genome(encoded[0].astype(np.int32), encoded[1])


def decode_tree(symbols: Integers, values: Floats, slot_names: Sequence[str]) -> Tree:
    """Return the tree that starts at index 0. `slot_names` holds the variable of each slot."""
    primitive_names = list(PRIMITIVES)
    nodes = zip(symbols.tolist(), values, strict=True)

    def decode_subtree() -> Tree:
        symbol, value = next(nodes)
        if symbol >= NAME:
            return Name(slot_names[int(value)], ValueType(symbol - NAME))
        if symbol >= CONSTANT:
            # str() gives the shortest decimal that identifies the float32: 0.1, not 0.100000001.
            return Constant(float(str(value)), ValueType(symbol - CONSTANT))
        return Call(primitive_names[symbol], tuple(decode_subtree() for _ in range(ARITY[symbol])))

    return decode_subtree()


@compile_inline
def find_subtree_end(symbols: Integers, start: int) -> int:
    """Return the index after the last node of the subtree whose root is at `start`."""
    end = start
    pending_count = 1
    while pending_count:
        pending_count += ARITY[symbols[end]] - 1
        end += 1
    return end
