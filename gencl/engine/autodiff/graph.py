"""One step of a program in static single assignment form: every value has a row of its own."""

from typing import NamedTuple

import numpy as np

from gencl.engine.autodiff.instructions import DELAY, INSTRUCTION_SIZE, OPCODE, OPCODES, RESULT
from gencl.engine.compilation import compile_inline, compile_kernel
from gencl.engine.encoding import ARITY, CONSTANT, NAME, SYMBOLS, find_subtree_end
from gencl.engine.lowering import (
    DEAD,
    IMPLICIT_OPERAND_SLOT,
    STEP_COUNT_SLOT,
    EncodedProgram,
    mark_live_slots,
)
from gencl.engine.simd import Floats, Integers

OPCODES_BY_SYMBOL = np.array([OPCODES.get(name, DELAY) for name in SYMBOLS], np.int32)
COPY, IF, LESS, SMOOTH, DELAY_STEPS = (
    OPCODES[name] for name in ("copy", "if", "less", "smooth", "delay_steps")
)
DELAY_TRUTH_SYMBOL = SYMBOLS["delay_truth"]
MAX_ROWS_PER_NODE = 6  # A delayed Boolean needs that many.
NO_ROW = -1


class Graph(NamedTuple):
    """The first rows are the program's slots, with their values at the start of a step.

    Every other row comes after the rows from which it is computed.
    """

    code: Integers  # (instructions, INSTRUCTION_SIZE)
    constants: Floats  # (rows,): the initial value of each row.
    state_sources: Integers  # (rows,): the row whose value it has in the next step, or NO_ROW.
    node_rows: Integers  # (nodes,): the row of each node's value, or NO_ROW if it is never needed.
    slot_rows: Integers  # (slots,): the row of each variable's value at the end of a step.
    channel_rows: Integers  # (channels,): the row that each channel fills, or NO_ROW.


class GraphBuilder(NamedTuple):
    code: Integers
    constants: Floats
    counts: Integers  # The instructions and the rows in use.


@compile_inline
def add_row(builder: GraphBuilder, value: float) -> int:
    builder.constants[builder.counts[1]] = value
    builder.counts[1] += 1
    return builder.counts[1] - 1


@compile_inline
def add_instruction(builder: GraphBuilder, fields: tuple[int, ...]) -> int:
    """Append an instruction with `fields`: its opcode, then its operands. Return its result row."""
    instruction = builder.code[builder.counts[0]]
    builder.counts[0] += 1
    instruction[OPCODE] = fields[0]
    instruction[RESULT] = add_row(builder, 0.0)
    for index in range(1, len(fields)):
        instruction[index + 1] = fields[index]
    return instruction[RESULT] + 0  # As int64, like the other fields that callers pass.


@compile_kernel
def build_graph(program: EncodedProgram, probe_nodes: Integers) -> Graph:
    """Return the graph of `program.outputs`. Each of `probe_nodes` gets a row that no other has."""
    slot_count = program.named_slot_count
    node_count = len(program.symbols)
    max_row_count = slot_count + MAX_ROWS_PER_NODE * node_count
    builder = GraphBuilder(
        np.zeros((max_row_count, INSTRUCTION_SIZE), np.int32),
        np.zeros(max_row_count, np.float32),
        np.zeros(2, np.int32),
    )
    builder.counts[1] = slot_count
    state_sources = np.full(max_row_count, NO_ROW, np.int32)
    node_rows = np.full(node_count, NO_ROW, np.int32)
    needs_copy = np.zeros(node_count, np.int32)
    for node in probe_nodes:
        needs_copy[node] = True
    liveness = np.zeros(slot_count, np.int32)
    mark_live_slots(program, liveness)
    slot_rows = np.zeros(slot_count, np.int32)
    for slot in range(slot_count):
        slot_rows[slot] = slot
    is_read = np.zeros(slot_count, np.int32)  # Before its assignment, which makes it a state.
    is_read[STEP_COUNT_SLOT] = True
    stack = np.zeros(node_count + 3, np.int64)

    for statement, target in enumerate(program.targets):
        if liveness[target] == DEAD:
            continue
        start = program.starts[statement]
        is_exposed = is_read[target] != 0
        for slot in program.outputs:
            is_exposed |= slot == target
        top = 2
        for node in range(find_subtree_end(program.symbols, start) - 1, start - 1, -1):
            symbol = program.symbols[node]
            if symbol >= NAME:
                slot = int(program.values[node])
                is_read[slot] = True
                row = np.intp(slot_rows[slot])
                # The end of a step overwrites the slots, so no state or output may alias one.
                if needs_copy[node] or (node == start and row < slot_count and is_exposed):
                    row = add_instruction(builder, (COPY, row, 0, 0))
            elif symbol >= CONSTANT:
                row = add_row(builder, program.values[node])
            else:
                opcode = np.intp(OPCODES_BY_SYMBOL[symbol])
                a, b, c = stack[top], stack[top - 1], stack[top - 2]
                if ARITY[symbol] < 3:
                    c = np.intp(slot_rows[IMPLICIT_OPERAND_SLOT])
                if opcode == SMOOTH:
                    state = add_row(builder, 0.0)
                    c = add_instruction(builder, (IF, STEP_COUNT_SLOT, state, a))
                    state_sources[state] = c + 1
                elif opcode == DELAY:
                    a = add_instruction(builder, (COPY, a, 0, 0)) if a < slot_count else a
                    b = add_instruction(builder, (DELAY_STEPS, b, STEP_COUNT_SLOT, 0))
                    c = add_row(builder, 0.0)
                row = add_instruction(builder, (opcode, a, b, c))
                if symbol == DELAY_TRUTH_SYMBOL:  # Round the interpolated Boolean.
                    row = add_instruction(builder, (LESS, add_row(builder, 0.5), row, 0))
                top -= ARITY[symbol]
            top += 1
            stack[top] = node_rows[node] = row
        slot_rows[target] = stack[top]
        if is_read[target]:
            state_sources[target] = stack[top]

    channel_rows = np.full(len(program.channels), NO_ROW, np.int32)
    for channel, slot in enumerate(program.channels):
        if liveness[slot] != DEAD:
            channel_rows[channel] = slot
    instruction_count, row_count = builder.counts[0], builder.counts[1]
    return Graph(
        builder.code[:instruction_count],
        builder.constants[:row_count],
        state_sources[:row_count],
        node_rows,
        slot_rows,
        channel_rows,
    )
