"""Lowering of encoded trees to three-address code.

An instruction is (opcode, result, a, b, c). The result and the operands are offsets into the slot
array, which already holds the variables and constants, so the leaves of a tree need no
instructions. Storing a result costs more than computing it, so the interpreter keeps two results in
registers: `last`, that of the previous instruction, and `held`, the latest one with HOLD_FLAG. The
opcode says which operands come from these registers.

A slot is one SIMD vector. The slot array holds, in this order: the variables, the temporaries, one
slot per node for the constants, and the state buffers of the stateful primitives.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gencl.engine.compilation import compile_inline, compile_kernel
from gencl.engine.encoding import ARITY, CONSTANT, NAME, SYMBOLS, find_subtree_end
from gencl.engine.simd import SIMD_WIDTH, Floats, Integers, allocate_aligned, store_vector
from gencl.rules.primitives import STATEFUL_PRIMITIVES

Code = NDArray[np.uint32]  # (instructions, INSTRUCTION_SIZE)
INSTRUCTION_SIZE = 5
OPCODE, RESULT, OPERAND_A, OPERAND_B, OPERAND_C = range(INSTRUCTION_SIZE)

# An operation is a primitive's symbol or one of these negative values.
CALL_JIT, READ_CHANNEL, COPY = -3, -2, -1
FIRST_OPERATION = CALL_JIT
# opcode = (operation - FIRST_OPERATION) * OPCODES_PER_OPERATION + operand mode + result flags
OPCODES_PER_OPERATION = 16
OPERAND_MODE_COUNT = 4
FROM_SLOTS, A_IS_LAST, B_IS_LAST, A_LAST_B_HELD = range(OPERAND_MODE_COUNT)
STORE_FLAG = 4  # Write the result to its slot.
HOLD_FLAG = 8  # Copy the result to the register `held`.

# Every unused operand refers to this slot, so a primitive finds its implicit operand there.
IMPLICIT_OPERAND_SLOT = 0
STEP_COUNT_SLOT = 1

# A state buffer is a ring buffer, a slot for its write index and one for the episode's first value.
RING_SIZE = 32  # A power of two, so that indices wrap with a bit mask.
STATE_BUFFER_SLOT_COUNT = RING_SIZE + 2
SPARE_STATE_BUFFERS = 3  # Reserved for the stateful primitives of a candidate.
STATEFUL_SYMBOLS = [SYMBOLS[name] for name in STATEFUL_PRIMITIVES]
FIRST_STATEFUL_SYMBOL = min(STATEFUL_SYMBOLS)

# The values of `Workspace.liveness`. A slot is LIVE_VISITED once the slots that its statement reads
# are marked live, and LIVE_OUT if its value must outlast the step.
DEAD, LIVE, LIVE_VISITED, LIVE_OUT = range(4)
# The special values of `Workspace.writers`. A slot whose channel has not been read yet has the
# writer UNREAD_CHANNEL - channel.
NO_WRITER = -2
UNREAD_CHANNEL = -3


class EncodedProgram(NamedTuple):
    """A program in the array form that kernels read."""

    symbols: Integers  # (nodes,): the trees of all statements, concatenated.
    values: Floats  # (nodes,)
    starts: Integers  # (statements,): the index of each statement's root node.
    targets: Integers  # (statements,): the slot that each statement assigns.
    channels: Integers  # (channels,): the slot that each channel of the episode batch fills.
    outputs: Integers  # The slots that the caller reads. Statements they do not need are skipped.
    named_slot_count: int
    temporary_slot_count: int
    # (statements,): 0 for an interpreted statement, the function address for the first statement of
    # a JIT-compiled segment, and -1 for the segment's other statements.
    jit_addresses: NDArray[np.int64]


class Workspace(NamedTuple):
    """The mutable buffers of one thread."""

    slots: Floats  # (slots * SIMD_WIDTH,), aligned.
    code: Code
    liveness: Integers  # (slots,)
    writers: Integers  # (slots,): the latest emitted instruction that assigns each slot.
    operand_stack: Integers


class EmitterState(NamedTuple):
    instruction_count: int
    next_state_slot: int  # The first slot of the next free state buffer.
    held_until: int  # The index of the last instruction that reads the register `held`.


def has_stateful_primitive(symbols: Integers) -> bool:
    return bool(np.any((symbols >= FIRST_STATEFUL_SYMBOL) & (symbols < CONSTANT)))


def allocate_workspace(*programs: EncodedProgram) -> Workspace:
    """Return a workspace that is large enough for any one of `programs`."""
    state_buffer_count = max(
        np.isin(program.symbols, STATEFUL_SYMBOLS).sum() for program in programs
    )
    slot_count = max(
        program.named_slot_count + program.temporary_slot_count + len(program.symbols)
        for program in programs
    )
    slot_count += (state_buffer_count + SPARE_STATE_BUFFERS) * STATE_BUFFER_SLOT_COUNT
    slots = allocate_aligned(slot_count * SIMD_WIDTH)
    code = np.empty((slot_count, INSTRUCTION_SIZE), np.uint32)
    liveness, writers, operand_stack = np.zeros((3, slot_count), np.int32)
    return Workspace(slots, code, liveness, writers, operand_stack)


@compile_inline
def mark_live_slots(program: EncodedProgram, liveness: Integers) -> None:
    """Mark the outputs, the two reserved slots and all slots that they transitively read."""
    for slot in range(program.named_slot_count):
        liveness[slot] = LIVE if slot <= STEP_COUNT_SLOT else DEAD
    for slot in program.outputs:
        liveness[slot] = LIVE
    # One backward pass is not enough, because state variables are read before they are assigned.
    has_changed = True
    while has_changed:
        has_changed = False
        for statement in range(len(program.starts) - 1, -1, -1):
            if liveness[program.targets[statement]] == LIVE:
                liveness[program.targets[statement]] = LIVE_VISITED
                has_changed = True
                start = program.starts[statement]
                for node in range(start, find_subtree_end(program.symbols, start)):
                    if program.symbols[node] >= NAME:
                        slot = int(program.values[node])
                        liveness[slot] = max(liveness[slot], LIVE)


@compile_inline
def require_store(workspace: Workspace, slot: int) -> None:
    """Make the instruction that last assigned `slot` store its result.

    If none has been emitted, the value comes from the previous step, so mark `slot` as LIVE_OUT.
    """
    if workspace.writers[slot] >= 0:
        workspace.code[workspace.writers[slot], OPCODE] |= STORE_FLAG
    else:
        workspace.liveness[slot] = LIVE_OUT


@compile_inline
def emit_instruction(
    workspace: Workspace, state: EmitterState, operation: int, result: int, a: int, b: int, c: int
) -> EmitterState:
    """Append an instruction that assigns the slot `result` from the slots `a`, `b` and `c`.

    `a` and `b` come from registers where possible. Every other operand is stored by its writer.
    """
    index = state.instruction_count
    previous = index - 1
    held_until = state.held_until
    writers = workspace.writers
    if writers[a] == previous and b != IMPLICIT_OPERAND_SLOT and writers[b] >= held_until:
        operand_mode = A_LAST_B_HELD
        held_until = index
        workspace.code[writers[b], OPCODE] |= HOLD_FLAG
    elif writers[a] == previous:
        operand_mode = A_IS_LAST
        require_store(workspace, b)
    elif writers[b] == previous:
        operand_mode = B_IS_LAST
        require_store(workspace, a)
    else:
        operand_mode = FROM_SLOTS
        require_store(workspace, a)
        require_store(workspace, b)
    require_store(workspace, c)
    code = workspace.code
    code[index, OPCODE] = (operation - FIRST_OPERATION) * OPCODES_PER_OPERATION + operand_mode
    code[index, RESULT] = result * SIMD_WIDTH
    code[index, OPERAND_A] = a * SIMD_WIDTH
    code[index, OPERAND_B] = b * SIMD_WIDTH
    code[index, OPERAND_C] = c * SIMD_WIDTH
    writers[result] = index
    return EmitterState(index + 1, state.next_state_slot, held_until)


@compile_inline
def emit_pending_read(workspace: Workspace, state: EmitterState, slot: int) -> EmitterState:
    """Emit READ_CHANNEL if `slot` belongs to a channel that has not been read in this step.

    Reading a channel immediately before its first use means that most are never stored.
    """
    channel = UNREAD_CHANNEL - workspace.writers[slot]
    if channel < 0:
        return state
    unused = IMPLICIT_OPERAND_SLOT
    next_state = emit_instruction(workspace, state, READ_CHANNEL, slot, unused, unused, unused)
    workspace.code[state.instruction_count, OPERAND_A] = channel * SIMD_WIDTH
    return next_state


@compile_inline
def store_constant(program: EncodedProgram, node: int, workspace: Workspace) -> int:
    """Broadcast the constant at index `node` to its slot, and return that slot."""
    slot = program.named_slot_count + program.temporary_slot_count + node
    store_vector(workspace.slots, slot * SIMD_WIDTH, program.values[node])
    workspace.writers[slot] = NO_WRITER
    return slot


@compile_inline
def lower_jit_statement(
    program: EncodedProgram, statement: int, workspace: Workspace, state: EmitterState
) -> EmitterState:
    """Prepare the operands of a JIT-compiled `statement`, and emit the call if it starts a segment.

    Compiled code reads only from the slots and the channels, and leaves no result in a register.
    """
    address = program.jit_addresses[statement]
    if address > 0:
        index = state.instruction_count
        workspace.code[index, OPCODE] = (CALL_JIT - FIRST_OPERATION) * OPCODES_PER_OPERATION
        workspace.code[index, OPERAND_A] = address >> 32
        workspace.code[index, OPERAND_B] = address & 0xFFFFFFFF
        state = EmitterState(index + 1, state.next_state_slot, index + 1)
    start = program.starts[statement]
    for node in range(start, find_subtree_end(program.symbols, start)):
        if program.symbols[node] >= NAME:
            if workspace.liveness[program.targets[statement]] != DEAD:
                require_store(workspace, int(program.values[node]))
        elif program.symbols[node] >= CONSTANT:
            store_constant(program, node, workspace)
    workspace.writers[program.targets[statement]] = NO_WRITER
    return state


@compile_inline
def lower_statement(
    program: EncodedProgram, statement: int, workspace: Workspace, state: EmitterState
) -> EmitterState:
    """Emit the instructions of `statement`, visiting its nodes in reverse prefix order."""
    start = program.starts[statement]
    target = program.targets[statement]
    stack = workspace.operand_stack
    stack_size = 0
    unused = IMPLICIT_OPERAND_SLOT
    for node in range(find_subtree_end(program.symbols, start) - 1, start - 1, -1):
        symbol = program.symbols[node]
        if symbol >= NAME:
            slot = int(program.values[node])
            state = emit_pending_read(workspace, state, slot)
        elif symbol >= CONSTANT:
            slot = store_constant(program, node, workspace)
        else:
            a = stack[stack_size - 1]
            b = stack[stack_size - 2] if ARITY[symbol] > 1 else unused
            c = stack[stack_size - 3] if ARITY[symbol] > 2 else unused
            if symbol >= FIRST_STATEFUL_SYMBOL:
                # Allocate a state buffer as operand c, and reset its write index.
                c = state.next_state_slot
                state = EmitterState(
                    state.instruction_count,
                    state.next_state_slot + STATE_BUFFER_SLOT_COUNT,
                    state.held_until,
                )
                store_vector(workspace.slots, (c + RING_SIZE) * SIMD_WIDTH, 0.0)
                workspace.writers[c] = NO_WRITER
            stack_size -= ARITY[symbol]
            slot = target if node == start else program.named_slot_count + stack_size
            state = emit_instruction(workspace, state, symbol, slot, a, b, c)
        stack[stack_size] = slot
        stack_size += 1
    if program.symbols[start] >= CONSTANT:  # The tree is a single leaf.
        state = emit_instruction(workspace, state, COPY, target, stack[0], unused, unused)
    return state


@compile_inline
def lower_program(program: EncodedProgram, workspace: Workspace) -> int:
    """Write the code and constants for `program.outputs`, and return the instruction count."""
    mark_live_slots(program, workspace.liveness)
    for slot in range(program.named_slot_count):
        workspace.writers[slot] = NO_WRITER
    for channel, slot in enumerate(program.channels):
        workspace.writers[slot] = UNREAD_CHANNEL - channel

    first_constant_slot = program.named_slot_count + program.temporary_slot_count
    state = EmitterState(0, first_constant_slot + len(program.symbols), 0)
    state = emit_pending_read(workspace, state, IMPLICIT_OPERAND_SLOT)
    for statement, slot in enumerate(program.targets):
        if program.jit_addresses[statement]:
            state = lower_jit_statement(program, statement, workspace, state)
        elif workspace.liveness[slot] != DEAD:
            state = lower_statement(program, statement, workspace, state)

    for slot in program.outputs:
        state = emit_pending_read(workspace, state, slot)
        workspace.liveness[slot] = LIVE_OUT
    for slot in range(program.named_slot_count):
        if workspace.liveness[slot] == LIVE_OUT or slot <= STEP_COUNT_SLOT:
            require_store(workspace, slot)
    return state.instruction_count


@compile_kernel
def prepare_workspace(program: EncodedProgram, workspace: Workspace) -> int:
    """Lower `program` into `workspace` from Python, and return the instruction count."""
    return lower_program(program, workspace)
