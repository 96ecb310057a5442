"""The instruction set: each function of a row, and each of its derivatives."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from gencl.engine import functions
from gencl.engine.autodiff.rows import CHUNK_WIDTH, emit_load, emit_store
from gencl.engine.compilation import compile_kernel
from gencl.engine.functions import Function
from gencl.engine.simd import Integers
from gencl.rules.primitives import PRIMITIVES, ValueType

# The columns of an instruction. All but OPCODE are row indices.
OPCODE, RESULT, OPERAND_A, OPERAND_B, OPERAND_C, ADJOINT, ADDEND = range(7)
INSTRUCTION_SIZE = 7
MAX_OPERAND_COUNT = 3
MAX_CHUNK_COUNT = 8  # Wider rows no longer fit in the processor's cache.

# Each function with the flags of the operands by which it has a derivative. Those after the
# primitives are the parts into which `graph` splits the stateful ones.
_FUNCTIONS = {
    name: (
        function,
        [operand_type != ValueType.BOOLEAN for operand_type in PRIMITIVES[name].operand_types]
        + [True] * PRIMITIVES[name].has_implicit_operand,
    )
    for name, function in functions.FUNCTIONS.items()
} | {
    "copy": (Function(lambda x: x, lambda x: (1.0,)), [True]),
    "smooth": (
        Function(functions.smooth_step, functions.differentiate_smooth_step),
        [True, True, True],
    ),
    "delay_steps": (
        Function(functions.count_delay_steps, functions.differentiate_delay_steps),
        [True, False],
    ),
}
OPCODES = {name: opcode for opcode, name in enumerate((*_FUNCTIONS, "delay"))}
# `delay` reads a history of rows, so `rollout` executes it. Its operands are the signal, the delay
# in steps, and a row that receives the derivative by that delay.
DELAY = OPCODES["delay"]
# The instruction with the opcode FIRST_DERIVATIVE + MAX_OPERAND_COUNT * opcode + operand index
# computes ADDEND + ADJOINT * the derivative by that operand.
FIRST_DERIVATIVE = len(OPCODES)
HAS_DERIVATIVE = np.array(
    [
        [bool(function.differentiate) and flag for flag in (*flags, False, False)[:3]]
        for function, flags in _FUNCTIONS.values()
    ]
    + [[True, True, False]]
)


@compile_kernel
def link_code(forward_code: Integers, backward_code: Integers, width: int) -> Integers:
    """Return both codes as `execute_code` reads them for rows of `width` SIMD lanes.

    Row indices become element offsets, and each opcode becomes its entry in the jump table.
    """
    linked = np.zeros((len(forward_code) + len(backward_code) + 1, INSTRUCTION_SIZE), np.int32)
    position = 0
    for code in (forward_code, backward_code):
        for instruction in code:
            if instruction[OPCODE] != DELAY:
                linked[position, OPCODE] = (
                    instruction[OPCODE] * MAX_CHUNK_COUNT + width // CHUNK_WIDTH
                )
            for column in range(RESULT, INSTRUCTION_SIZE):
                linked[position, column] = instruction[column] * width
            position += 1
    return linked


@intrinsic
def execute_code(_: Any, rows: Any, code: Any, start: Any) -> Any:
    """Execute linked `code` from the index `start`, and return the index of its next DELAY or end.

    An instruction is unrolled over MAX_CHUNK_COUNT chunks, and entered at the last one in use.
    """

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(rows)(context, builder, arguments[0]).data
        fields = context.make_array(code)(context, builder, arguments[1]).data
        index_type = arguments[2].type
        entry_block = builder.block
        dispatch_block, next_block, exit_block = (builder.append_basic_block() for _ in range(3))
        builder.branch(dispatch_block)
        builder.position_at_end(dispatch_block)
        position = builder.phi(index_type)
        position.add_incoming(arguments[2], entry_block)
        instruction = builder.gep(fields, [builder.mul(position, index_type(INSTRUCTION_SIZE))])
        opcode, *offsets = (
            builder.zext(builder.load(builder.gep(instruction, [index_type(column)])), index_type)
            for column in range(INSTRUCTION_SIZE)
        )
        jump_table = builder.switch(opcode, exit_block)

        def emit_case(opcode: int, columns: list[int], compute_result: Any) -> None:
            successor = next_block
            for chunk in range(MAX_CHUNK_COUNT):
                block = builder.append_basic_block()
                jump_table.add_case(index_type(opcode * MAX_CHUNK_COUNT + chunk + 1), block)
                builder.position_at_end(block)
                chunk_data = builder.gep(data, [index_type(chunk * CHUNK_WIDTH)])
                vectors = [
                    emit_load(builder, chunk_data, offsets[column - 1]) for column in columns
                ]
                emit_store(builder, chunk_data, offsets[RESULT - 1], compute_result(*vectors))
                builder.branch(successor)
                successor = block

        for opcode, (function, flags) in enumerate(_FUNCTIONS.values()):
            columns = [OPERAND_A + index for index in range(len(flags))]
            emit_case(opcode, columns, function.evaluate)
            for index in np.flatnonzero(HAS_DERIVATIVE[opcode]).tolist():
                emit_case(
                    FIRST_DERIVATIVE + MAX_OPERAND_COUNT * opcode + index,
                    [ADDEND, ADJOINT, *columns],
                    _build_chain_rule(function, index),
                )
        builder.position_at_end(next_block)
        position.add_incoming(builder.add(position, index_type(1)), next_block)
        builder.branch(dispatch_block)
        builder.position_at_end(exit_block)
        return position

    return types.intp(rows, code, types.intp), generate_code


def _build_chain_rule(function: Any, index: int) -> Any:
    return lambda addend, adjoint, *operands: (
        addend + adjoint * function.differentiate(*operands)[index]
    )
