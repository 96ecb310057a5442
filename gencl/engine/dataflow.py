"""The dataflow graph of one step of many candidates, and its schedule as SIMD instructions.

Each value is a chunk of CHUNK_WIDTH SIMD lanes. An instruction applies one primitive to
CHUNKS_PER_VECTOR independent nodes, which may belong to different candidates. Nodes are
hash-consed, so a repeated subtree is computed once, and one that reads no state is shared by all
candidates.

The first nodes are the leaves, each with the index of its own chunk: the candidates' variables, and
then the channels. The chunks of all other nodes follow, one SIMD vector per instruction.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gencl.engine.compilation import compile_inline
from gencl.engine.encoding import ARITY, CONSTANT, NAME, find_subtree_end
from gencl.engine.lowering import DEAD, IMPLICIT_OPERAND_SLOT, EncodedProgram, mark_live_slots
from gencl.engine.simd import CHUNK_WIDTH, CHUNKS_PER_VECTOR, Floats, Integers
from gencl.rules.primitives import PRIMITIVES

COPY = CONSTANT + 1  # The symbol of a node that returns its first operand.
SYMBOL_COUNT = COPY + 1
MAX_OPERAND_COUNT = 3
HAS_IMPLICIT_OPERAND = np.array([entry.has_implicit_operand for entry in PRIMITIVES.values()])
# The columns of `Graph.nodes`. The first operand of a constant is the bit pattern of its value.
# A node's level exceeds those of its operands, and is 0 for leaves and constants.
OPERAND_A, OPERAND_B, OPERAND_C, SYMBOL, LEVEL, CHUNK = range(6)
NO_NODE = 0
HASH_MULTIPLIER = 0x2545F4914F6CDD1D


class Graph(NamedTuple):
    nodes: Integers  # (nodes, 6)
    node_count: Integers  # (1,)
    leaf_count: int
    hash_table: Integers  # Node indices, with linear probing. The length is a power of two.
    # (statements + 1,): the lowest level of each statement's nodes. It is the same for all
    # candidates, so that their common statements share instructions.
    min_levels: Integers
    bindings: Integers  # (candidates, slots): the node that holds each variable's latest value.
    liveness: Integers  # (slots,)
    operand_stack: Integers


class Schedule(NamedTuple):
    symbols: Integers  # (instructions,)
    operand_offsets: NDArray[np.uint32]  # (instructions, MAX_OPERAND_COUNT, CHUNKS_PER_VECTOR)
    buckets: Integers  # (levels * SYMBOL_COUNT,): scratch memory for a counting sort.


def allocate_graph(program: EncodedProgram, candidate_count: int) -> tuple[Graph, Schedule]:
    """Return buffers for `candidate_count` candidates, a multiple of CHUNKS_PER_VECTOR."""
    slot_count = program.named_slot_count
    leaf_count = candidate_count * slot_count + len(program.channels)
    leaf_count += -leaf_count % CHUNKS_PER_VECTOR
    max_node_count = candidate_count * len(program.symbols)
    nodes = np.zeros((leaf_count + max_node_count, CHUNK + 1), np.int32)
    nodes[:leaf_count, CHUNK] = np.arange(leaf_count)
    graph = Graph(
        nodes=nodes,
        node_count=np.zeros(1, np.int32),
        leaf_count=leaf_count,
        hash_table=np.zeros(1 << max_node_count.bit_length(), np.int32),
        min_levels=np.ones(len(program.starts) + 1, np.int32),
        bindings=np.zeros((candidate_count, slot_count), np.int32),
        liveness=np.zeros(slot_count, np.int32),
        operand_stack=np.zeros(len(program.symbols), np.int32),
    )
    schedule = Schedule(
        symbols=np.zeros(max_node_count, np.int32),
        operand_offsets=np.zeros((max_node_count, MAX_OPERAND_COUNT, CHUNKS_PER_VECTOR), np.uint32),
        buckets=np.zeros((len(program.symbols) + 2) * SYMBOL_COUNT, np.int32),
    )
    return graph, schedule


@compile_inline
def clear_graph(graph: Graph) -> None:
    graph.node_count[0] = graph.leaf_count
    for index in range(len(graph.hash_table)):
        graph.hash_table[index] = NO_NODE


@compile_inline
def get_variable_chunk(graph: Graph, candidate: int, slot: int) -> int:
    """Return the leaf of a variable. Each CHUNKS_PER_VECTOR candidates share a slot array."""
    vector = candidate // CHUNKS_PER_VECTOR * graph.bindings.shape[1] + slot
    return vector * CHUNKS_PER_VECTOR + candidate % CHUNKS_PER_VECTOR


@compile_inline
def add_node(graph: Graph, symbol: int, a: int, b: int, c: int, level: int) -> int:
    """Return the index of the node with these fields, appending it if it is new.

    `level` is part of the identity. Otherwise a statement could reuse a node of a later statement,
    which would raise `min_levels` without bound.
    """
    nodes = graph.nodes
    key = ((a * HASH_MULTIPLIER + b) * HASH_MULTIPLIER + c) * HASH_MULTIPLIER + symbol
    index = key * HASH_MULTIPLIER >> 32
    while True:
        index = (index + 1) & (len(graph.hash_table) - 1)
        node = graph.hash_table[index]
        if node == NO_NODE:
            break
        if (
            nodes[node, OPERAND_A] == a
            and nodes[node, OPERAND_B] == b
            and nodes[node, OPERAND_C] == c
            and nodes[node, SYMBOL] == symbol
            and nodes[node, LEVEL] == level
        ):
            return node
    node = graph.hash_table[index] = graph.node_count[0]
    graph.node_count[0] += 1
    nodes[node, OPERAND_A] = a
    nodes[node, OPERAND_B] = b
    nodes[node, OPERAND_C] = c
    nodes[node, SYMBOL] = symbol
    nodes[node, LEVEL] = level
    return node


@compile_inline
def add_statement(graph: Graph, program: EncodedProgram, statement: int, candidate: int) -> int:
    """Add the nodes of `statement` in reverse prefix order, and return its root."""
    start = program.starts[statement]
    min_level = graph.min_levels[statement]
    nodes = graph.nodes
    stack = graph.operand_stack
    stack_size = 0
    for index in range(find_subtree_end(program.symbols, start) - 1, start - 1, -1):
        symbol = program.symbols[index]
        if symbol >= NAME:
            node = graph.bindings[candidate, int(program.values[index])]
        elif symbol >= CONSTANT:
            bits = np.float32(program.values[index]).view(np.int32)
            node = add_node(graph, CONSTANT, bits, NO_NODE, NO_NODE, 0)
        else:
            unused = NO_NODE
            if HAS_IMPLICIT_OPERAND[symbol]:
                unused = graph.bindings[candidate, IMPLICIT_OPERAND_SLOT]
            a = stack[stack_size - 1]
            b = stack[stack_size - 2] if ARITY[symbol] > 1 else unused
            c = stack[stack_size - 3] if ARITY[symbol] > 2 else unused
            stack_size -= ARITY[symbol]
            level = 1 + max(nodes[a, LEVEL], nodes[b, LEVEL], nodes[c, LEVEL])
            node = add_node(graph, symbol, a, b, c, max(level, min_level))
        stack[stack_size] = node
        stack_size += 1
    # A step ends by copying roots to leaves one by one, so a root must not be a leaf itself.
    if stack[0] < graph.leaf_count:
        return add_node(graph, COPY, stack[0], NO_NODE, NO_NODE, min_level)
    return stack[0]


@compile_inline
def add_candidate(graph: Graph, program: EncodedProgram, candidate: int) -> None:
    """Add the live statements of `program`, with the variables of `candidate`."""
    for slot in range(program.named_slot_count):
        graph.bindings[candidate, slot] = get_variable_chunk(graph, candidate, slot)
    for channel, slot in enumerate(program.channels):
        graph.bindings[candidate, slot] = graph.bindings.size + channel
    mark_live_slots(program, graph.liveness)
    for statement, slot in enumerate(program.targets):
        next_level = graph.min_levels[statement]
        if graph.liveness[slot] != DEAD:
            root = add_statement(graph, program, statement, candidate)
            graph.bindings[candidate, slot] = root
            next_level = max(next_level, graph.nodes[root, LEVEL] + 1)
        graph.min_levels[statement + 1] = max(graph.min_levels[statement + 1], next_level)


@compile_inline
def schedule_graph(graph: Graph, schedule: Schedule, values: Floats) -> tuple[int, int]:
    """Sort the nodes into instructions by level and symbol, and write the constants to `values`.

    Return the start and the end of the instructions to execute, which follow the constants.
    """
    nodes = graph.nodes
    buckets = schedule.buckets
    bucket_count = (graph.min_levels[-1] + 1) * SYMBOL_COUNT
    for bucket in range(bucket_count):
        buckets[bucket] = 0
    for node in range(graph.leaf_count, graph.node_count[0]):
        buckets[nodes[node, LEVEL] * SYMBOL_COUNT + nodes[node, SYMBOL]] += 1
    end = 0
    for bucket in range(bucket_count):
        instruction_count = (buckets[bucket] + CHUNKS_PER_VECTOR - 1) // CHUNKS_PER_VECTOR
        buckets[bucket] = end * CHUNKS_PER_VECTOR
        end += instruction_count
    start = buckets[SYMBOL_COUNT] // CHUNKS_PER_VECTOR

    for node in range(graph.leaf_count, graph.node_count[0]):
        bucket = nodes[node, LEVEL] * SYMBOL_COUNT + nodes[node, SYMBOL]
        position = buckets[bucket]
        buckets[bucket] += 1
        chunk = nodes[node, CHUNK] = graph.leaf_count + position
        if nodes[node, SYMBOL] == CONSTANT:
            value = np.int32(nodes[node, OPERAND_A]).view(np.float32)
            for simd_lane in range(CHUNK_WIDTH):
                values[chunk * CHUNK_WIDTH + simd_lane] = value
        else:
            instruction, column = divmod(position, CHUNKS_PER_VECTOR)
            schedule.symbols[instruction] = nodes[node, SYMBOL]
            for operand in range(MAX_OPERAND_COUNT):
                operand_chunk = nodes[nodes[node, operand], CHUNK]
                schedule.operand_offsets[instruction, operand, column] = operand_chunk * CHUNK_WIDTH
    return start, end
