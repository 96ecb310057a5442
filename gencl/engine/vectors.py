"""Element-wise vector arithmetic that emits LLVM IR: each operation appends instructions."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir

# The layout of an IEEE 754 float32.
MANTISSA_BITS = 23
EXPONENT_BIAS = 127
# Takes an IRBuilder and LLVM values, and returns the LLVM value of the result.
Emitter = Callable[..., Any]


def _wrap_emitter(emit: Emitter) -> Callable[..., "Vector"]:
    """Return `emit` as a function of Vector operands. Scalar operands are broadcast."""

    def apply_emitter(*operands: "Vector | float") -> "Vector":
        vector = next(operand for operand in operands if isinstance(operand, Vector))
        values = (
            operand.value if isinstance(operand, Vector) else vector.value.type(float(operand))
            for operand in operands
        )
        return Vector(vector.builder, emit(vector.builder, *values))

    return apply_emitter


def _wrap_reflected_emitter(emit: Emitter) -> Callable[..., "Vector"]:
    return _wrap_emitter(lambda builder, a, b: emit(builder, b, a))


class Vector:
    """An LLVM float32 vector `value` of any width, and the `builder` that emits code for it."""

    def __init__(self, builder: ir.IRBuilder, value: Any) -> None:
        self.builder = builder
        self.value = value

    __add__ = _wrap_emitter(ir.IRBuilder.fadd)
    __sub__ = _wrap_emitter(ir.IRBuilder.fsub)
    __mul__ = _wrap_emitter(ir.IRBuilder.fmul)
    __truediv__ = _wrap_emitter(ir.IRBuilder.fdiv)
    __radd__ = _wrap_reflected_emitter(ir.IRBuilder.fadd)
    __rsub__ = _wrap_reflected_emitter(ir.IRBuilder.fsub)
    __rmul__ = _wrap_reflected_emitter(ir.IRBuilder.fmul)
    __rtruediv__ = _wrap_reflected_emitter(ir.IRBuilder.fdiv)


def emit_intrinsic_call(builder: Any, name: str, result_type: Any, *arguments: Any) -> Any:
    """Emit a call to the LLVM intrinsic `name`, declaring it in the module on first use."""
    module = builder.module
    function_type = ir.FunctionType(result_type, [argument.type for argument in arguments])
    function = module.globals.get(name) or ir.Function(module, function_type, name)
    return builder.call(function, arguments)


def _get_integer_type(float_vector: Any) -> ir.VectorType:
    return ir.VectorType(ir.IntType(32), float_vector.type.count)


def _build_intrinsic_emitter(name: str) -> Emitter:
    return lambda builder, x: emit_intrinsic_call(
        builder, f"llvm.{name}.v{x.type.count}f32", x.type, x
    )


def _build_extremum_emitter(relation: str) -> Emitter:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(relation, b, a), b, a)


def _build_comparison_emitter(relation: str) -> Emitter:
    return lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(relation, a, b), a.type)


def _emit_select(builder: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    is_nonzero = builder.fcmp_unordered("!=", condition, condition.type(None))
    return builder.select(is_nonzero, if_true, if_false)


def _emit_power_of_two(builder: Any, exponent: Any) -> Any:
    """Emit 2**exponent for an integer-valued `exponent`, by constructing the float's bits."""
    integer_type = _get_integer_type(exponent)
    biased = builder.add(builder.fptosi(exponent, integer_type), integer_type(EXPONENT_BIAS))
    return builder.bitcast(builder.shl(biased, integer_type(MANTISSA_BITS)), exponent.type)


def _emit_exponent(builder: Any, x: Any) -> Any:
    """Emit floor(log2(x)) for a positive `x`, by reading the float's exponent bits."""
    integer_type = _get_integer_type(x)
    biased = builder.lshr(builder.bitcast(x, integer_type), integer_type(MANTISSA_BITS))
    return builder.sitofp(builder.sub(biased, integer_type(EXPONENT_BIAS)), x.type)


# Comparisons return 1.0 or 0.0, and `select` treats any nonzero condition as true.
less = _wrap_emitter(_build_comparison_emitter("<"))
equal = _wrap_emitter(_build_comparison_emitter("=="))
select = _wrap_emitter(_emit_select)
# Like Python's min and max, these return the first operand if either operand is NaN.
select_min = _wrap_emitter(_build_extremum_emitter("<"))
select_max = _wrap_emitter(_build_extremum_emitter(">"))
fabs = _wrap_emitter(_build_intrinsic_emitter("fabs"))
sqrt = _wrap_emitter(_build_intrinsic_emitter("sqrt"))
floor = _wrap_emitter(_build_intrinsic_emitter("floor"))
round_to_integer = _wrap_emitter(_build_intrinsic_emitter("rint"))
compute_power_of_two = _wrap_emitter(_emit_power_of_two)
extract_exponent = _wrap_emitter(_emit_exponent)
