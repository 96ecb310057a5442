"""The interpreter: it executes the three-address code of `lowering` on all SIMD lanes at once."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from gencl.engine import lowering
from gencl.engine.compilation import compile_inline
from gencl.engine.dispatch import call_specialized
from gencl.engine.encoding import ARITY, SYMBOLS
from gencl.engine.functions import OPERATIONS
from gencl.engine.lowering import OPCODE, OPERAND_A, OPERAND_B, OPERAND_C, RESULT, Code
from gencl.engine.simd import (
    FLOAT_VECTOR_TYPE,
    SIMD_VECTOR_TYPE,
    Floats,
    SimdVector,
    emit_vector_pointer,
    load_vector,
    store_vector,
)
from gencl.engine.stateful import delay, smooth
from gencl.engine.vectors import Vector, less
from gencl.rules.primitives import PRIMITIVES

DELAY = SYMBOLS["delay"]
SMOOTH = SYMBOLS["smooth"]
DELAY_TRUTH = SYMBOLS["delay_truth"]
# Opcodes get specialized code up to `reach`, the last primitive of the default function sets.
# Specializing the others would slow down compilation.
SPECIALIZED_OPCODE_COUNT = (
    SYMBOLS["reach"] + 1 - lowering.FIRST_OPERATION
) * lowering.OPCODES_PER_OPERATION


@intrinsic
def apply_operation(_: Any, operation: Any, a: Any, b: Any, c: Any) -> Any:
    """Apply the entry of OPERATIONS whose symbol is `operation`. Any other value returns `a`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        symbol, *operands = arguments
        entry_block = builder.block
        exit_block = builder.append_basic_block()
        jump_table = builder.switch(symbol, exit_block)
        with builder.goto_block(exit_block):
            result = builder.phi(FLOAT_VECTOR_TYPE)
        result.add_incoming(operands[0], entry_block)
        for name, emit_operation in OPERATIONS.items():
            block = builder.append_basic_block()
            builder.position_at_end(block)
            jump_table.add_case(symbol.type(SYMBOLS[name]), block)
            operand_count = ARITY[SYMBOLS[name]]
            if PRIMITIVES[name].has_implicit_operand:
                operand_count += 1  # Lowering points unused operands at IMPLICIT_OPERAND_SLOT.
            vectors = [Vector(builder, operand) for operand in operands[:operand_count]]
            result.add_incoming(emit_operation(*vectors).value, block)
            builder.branch(exit_block)
        builder.position_at_end(exit_block)
        return result

    return SIMD_VECTOR_TYPE(types.intp, a, b, c), generate_code


@intrinsic
def call_jit_function(_: Any, address: Any, slots: Any, inputs: Any, input_offset: Any) -> Any:
    """Call the JitModule function at `address` with `slots` and `inputs[input_offset:]`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address_value, slots_value, inputs_value, offset_value = arguments
        pointers = [
            emit_vector_pointer(context, builder, slots, slots_value, offset_value.type(0)),
            emit_vector_pointer(context, builder, inputs, inputs_value, offset_value),
        ]
        function_type = ir.FunctionType(ir.VoidType(), [pointer.type for pointer in pointers])
        builder.call(builder.inttoptr(address_value, function_type.as_pointer()), pointers)

    return types.void(types.int64, slots, inputs, types.intp), generate_code


@compile_inline
def execute_instruction(
    opcode: int,
    last: SimdVector,
    held: SimdVector,
    code: Code,
    index: int,
    slots: Floats,
    inputs: Floats,
    input_offset: int,
) -> tuple[SimdVector, SimdVector]:
    """Execute `code[index]`, and return the new values of the registers `last` and `held`."""
    operation = opcode // lowering.OPCODES_PER_OPERATION + lowering.FIRST_OPERATION
    operand_mode = opcode % lowering.OPERAND_MODE_COUNT
    if operation == lowering.CALL_JIT:
        address = code[index, OPERAND_A] * 2**32 + code[index, OPERAND_B]
        call_jit_function(address, slots, inputs, input_offset)
        # Reinitialize the registers as at the start of a step, so none is live across the call.
        initial_value = load_vector(slots, lowering.IMPLICIT_OPERAND_SLOT)
        return initial_value, initial_value
    if operation == lowering.READ_CHANNEL:
        value = load_vector(inputs, input_offset + code[index, OPERAND_A])
    else:
        is_a_last = operand_mode % 2 == lowering.A_IS_LAST  # Also true for A_LAST_B_HELD.
        a = last if is_a_last else load_vector(slots, code[index, OPERAND_A])
        if operand_mode == lowering.A_LAST_B_HELD:
            b = held
        elif operand_mode == lowering.B_IS_LAST:
            b = last
        else:
            b = load_vector(slots, code[index, OPERAND_B])
        if operation == SMOOTH:
            value = smooth(a, b, slots, code[index, OPERAND_C])
        elif operation >= DELAY and operation <= DELAY_TRUTH:
            value = delay(a, b, slots, code[index, OPERAND_C])
            if operation != DELAY:
                value = less(0.5, value)  # Round the interpolated boolean.
        else:
            value = apply_operation(operation, a, b, load_vector(slots, code[index, OPERAND_C]))
    if opcode & lowering.STORE_FLAG:
        store_vector(slots, code[index, RESULT], value)
    return value, (value if opcode & lowering.HOLD_FLAG else held)


@compile_inline
def execute_step(
    code: Code, instruction_count: int, slots: Floats, inputs: Floats, input_offset: int
) -> None:
    """Execute one step of a program whose channel values start at `inputs[input_offset]`."""
    last = held = load_vector(slots, lowering.IMPLICIT_OPERAND_SLOT)
    for index in range(instruction_count):
        arguments = (last, held, code, index, slots, inputs, input_offset)
        last, held = call_specialized(
            execute_instruction, code[index, OPCODE], SPECIALIZED_OPCODE_COUNT, arguments
        )
