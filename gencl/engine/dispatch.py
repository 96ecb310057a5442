"""A jump table for numba, which has no switch statement."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


@intrinsic(prefer_literal=True)
def call_specialized(
    typing_context: Any, function: Any, selector: Any, case_count: Any, arguments: Any
) -> Any:
    """Return `function(selector, *arguments)`, dispatched through a jump table.

    Each `selector` below the compile-time constant `case_count` gets an inlined copy of `function`
    in which it is a constant, so all of the function's branches on it reduce to one jump. Larger
    values share a generic copy.
    """
    callee_signature = function.get_call_type(typing_context, (types.intp, *arguments), {})

    def generate_code(context: Any, builder: Any, _: Any, values: Any) -> Any:
        emit_call = context.get_function(function, callee_signature)
        selector_value = values[1]
        argument_values = cgutils.unpack_tuple(builder, values[3])
        default_block = builder.append_basic_block()
        exit_block = builder.append_basic_block()
        jump_table = builder.switch(selector_value, default_block)
        cases = [(selector_value, default_block)]
        for case_value in map(selector_value.type, range(case_count.literal_value)):
            block = builder.append_basic_block()
            jump_table.add_case(case_value, block)
            cases.append((case_value, block))
        with builder.goto_block(exit_block):
            result = builder.phi(context.get_value_type(callee_signature.return_type))
        for case_value, block in cases:
            builder.position_at_end(block)
            first_argument = context.cast(builder, case_value, selector, types.intp)
            case_result = emit_call(builder, [first_argument, *argument_values])
            result.add_incoming(_emit_merge_barrier(builder, case_result), builder.block)
            builder.branch(exit_block)
        builder.position_at_end(exit_block)
        return result

    return callee_signature.return_type(function, selector, case_count, arguments), generate_code


def _emit_merge_barrier(builder: Any, value: Any) -> Any:
    """Return `value` passed through a new, uniquely named identity function.

    numba returns results through memory. Without the barrier, LLVM would merge the loads of all
    cases before inlining could promote them to registers.
    """
    function_type = ir.FunctionType(value.type, [value.type])
    identity = ir.Function(
        builder.module, function_type, builder.module.get_unique_name("identity")
    )
    identity.linkage = "internal"
    identity.attributes.add("alwaysinline")
    ir.IRBuilder(identity.append_basic_block()).ret(identity.args[0])
    return builder.call(identity, [value])
