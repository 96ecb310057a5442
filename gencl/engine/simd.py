"""A numba type that holds one float32 per SIMD lane.

It is backed by an LLVM vector, which LLVM splits across the registers of the target CPU.
"""

import itertools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import config
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

from gencl.engine import vectors

CPU_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
# A vector spans four hardware registers, so that the interpreter can keep two vectors in registers.
# Results do not depend on the width.
SIMD_WIDTH = 64 if "+avx512f" in CPU_FEATURES else 32
# A packed rollout divides a vector into chunks, each of which belongs to one candidate.
CHUNK_WIDTH = 4
CHUNKS_PER_VECTOR = SIMD_WIDTH // CHUNK_WIDTH
ALIGNMENT_BYTES = 64
FLOAT_BYTES = 4
FLOAT_VECTOR_TYPE = ir.VectorType(ir.FloatType(), SIMD_WIDTH)
INTEGER_VECTOR_TYPE = ir.VectorType(ir.IntType(32), SIMD_WIDTH)

SimdVector = Any  # Annotates a kernel value of type SIMD_VECTOR_TYPE.
Floats = NDArray[np.float32]
Integers = NDArray[np.int32]


class SimdVectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="SimdVector")


@register_model(SimdVectorType)
class SimdVectorModel(models.PrimitiveModel):
    def __init__(self, model_manager: Any, numba_type: Any) -> None:
        super().__init__(model_manager, numba_type, FLOAT_VECTOR_TYPE)


SIMD_VECTOR_TYPE = SimdVectorType()


def allocate_aligned(count: int) -> Floats:
    """Return `count` zeros, aligned for `load_vector` at every multiple of SIMD_WIDTH."""
    padded = np.zeros(count + ALIGNMENT_BYTES // FLOAT_BYTES, np.float32)
    start = -padded.ctypes.data % ALIGNMENT_BYTES // FLOAT_BYTES
    return padded[start : start + count]


def _emit_broadcast(context: Any, builder: Any, value: Any, numba_type: Any) -> Any:
    """Return `value` as an LLVM vector, repeating a scalar in every SIMD lane."""
    if numba_type == SIMD_VECTOR_TYPE:
        return value
    scalar = context.cast(builder, value, numba_type, types.float32)
    vector = builder.insert_element(FLOAT_VECTOR_TYPE(None), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(vector, vector, INTEGER_VECTOR_TYPE(None))


def emit_vector_pointer(
    context: Any, builder: Any, array_type: Any, array: Any, offset: Any
) -> Any:
    """Return an LLVM pointer to the vector that starts at `array[offset]`."""
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), FLOAT_VECTOR_TYPE.as_pointer())


@intrinsic
def load_vector(_: Any, array: Any, offset: Any) -> Any:
    """Load SIMD_WIDTH floats from `array[offset]`, which must be aligned to ALIGNMENT_BYTES."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = emit_vector_pointer(context, builder, array, *arguments[:2])
        return builder.load(pointer, align=ALIGNMENT_BYTES, typ=FLOAT_VECTOR_TYPE)

    return SIMD_VECTOR_TYPE(array, types.intp), generate_code


@intrinsic
def store_vector(_: Any, array: Any, offset: Any, value: Any) -> Any:
    """Store `value`, a vector or a scalar to broadcast, at `array[offset]`, aligned or not."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = _emit_broadcast(context, builder, arguments[2], signature.args[2])
        pointer = emit_vector_pointer(context, builder, array, *arguments[:2])
        builder.store(vector, pointer, align=FLOAT_BYTES)

    return types.void(array, types.intp, value), generate_code


@intrinsic
def gather_chunks(_: Any, array: Any, offsets: Any, start: Any) -> Any:
    """Concatenate the chunks of `array` at CHUNKS_PER_VECTOR offsets from `offsets.flat[start]`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        chunk_type = ir.VectorType(ir.FloatType(), CHUNK_WIDTH)
        data = context.make_array(array)(context, builder, arguments[0]).data
        offset_data = context.make_array(offsets)(context, builder, arguments[1]).data
        first_offset = builder.gep(offset_data, [arguments[2]])
        parts = []
        for index in map(arguments[2].type, range(CHUNKS_PER_VECTOR)):
            offset = builder.zext(builder.load(builder.gep(first_offset, [index])), index.type)
            pointer = builder.bitcast(builder.gep(data, [offset]), chunk_type.as_pointer())
            parts.append(builder.load(pointer, align=FLOAT_BYTES, typ=chunk_type))
        while len(parts) > 1:
            width = 2 * parts[0].type.count
            mask = ir.VectorType(ir.IntType(32), width)(list(range(width)))
            parts = [
                builder.shuffle_vector(*pair, mask)
                for pair in zip(parts[::2], parts[1::2], strict=True)
            ]
        return parts[0]

    return SIMD_VECTOR_TYPE(array, offsets, types.intp), generate_code


@intrinsic
def compute_integer_bounds(_: Any, vector: Any) -> Any:
    """Return the minimum and the maximum over all SIMD lanes of `vector`, truncated to int32."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        integers = builder.fptosi(arguments[0], INTEGER_VECTOR_TYPE)
        bounds = []
        for reduction in ("smin", "smax"):
            name = f"llvm.vector.reduce.{reduction}.v{SIMD_WIDTH}i32"
            bounds.append(
                vectors.emit_intrinsic_call(builder, name, INTEGER_VECTOR_TYPE.element, integers)
            )
        return context.make_tuple(builder, signature.return_type, bounds)

    return types.UniTuple(types.int32, 2)(SIMD_VECTOR_TYPE), generate_code


def register_operation(operation: Callable[..., Any], arity: int) -> None:
    """Make `operation`, a function of `vectors.Vector`, callable in kernels.

    Its `arity` operands may mix SIMD vectors and scalars, but at least one must be a vector.
    """

    def infer_result_type(*operand_types: Any) -> Any:
        is_numeric = all(
            isinstance(operand_type, SimdVectorType | types.Number)
            for operand_type in operand_types
        )
        return SIMD_VECTOR_TYPE if is_numeric and SIMD_VECTOR_TYPE in operand_types else None

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        operands = [
            vectors.Vector(builder, _emit_broadcast(context, builder, value, numba_type))
            for value, numba_type in zip(arguments, signature.args, strict=True)
        ]
        return operation(*operands).value

    # numba binds the operands to the typer's signature, so that must have a fixed arity.
    typers_by_arity = {
        1: lambda a: infer_result_type(a),
        2: lambda a, b: infer_result_type(a, b),
        3: lambda a, b, c: infer_result_type(a, b, c),
    }
    type_callable(operation)(lambda _: typers_by_arity[arity])
    for type_classes in itertools.product((SimdVectorType, types.Number), repeat=arity):
        if SimdVectorType in type_classes:
            lower_builtin(operation, *type_classes)(generate_code)


for _operation in (operator.add, operator.sub, operator.mul, operator.truediv):
    register_operation(_operation, 2)
for _operation in (vectors.less, vectors.select_min, vectors.select_max):
    register_operation(_operation, 2)
register_operation(vectors.floor, 1)
register_operation(vectors.select, 3)
