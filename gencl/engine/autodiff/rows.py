"""Element-wise operations on rows: float32 arrays with one element per SIMD lane.

The number of SIMD lanes is any multiple of CHUNK_WIDTH, so that it can fit the episode batch.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from gencl.engine.simd import FLOAT_BYTES
from gencl.engine.vectors import Vector

CHUNK_WIDTH = 8
CHUNK_TYPE = ir.VectorType(ir.FloatType(), CHUNK_WIDTH)


@contextmanager
def emit_loop(builder: Any, stop: Any, step: Any) -> Iterator[Any]:
    """Emit a loop over `range(0, stop, step)`, which must not be empty, and yield its index."""
    entry_block, loop_block = builder.block, builder.append_basic_block()
    builder.branch(loop_block)
    builder.position_at_end(loop_block)
    index = builder.phi(stop.type)
    index.add_incoming(stop.type(0), entry_block)
    yield index
    next_index = builder.add(index, step)
    index.add_incoming(next_index, builder.block)
    exit_block = builder.append_basic_block()
    branch = builder.cbranch(builder.icmp_signed("<", next_index, stop), loop_block, exit_block)
    # The loops are short, so unrolling them only adds prologues and compilation time.
    option = builder.module.add_metadata(
        [ir.MetaDataString(builder.module, "llvm.loop.unroll.disable")]
    )
    loop_id = ir.MDValue(builder.module, [], name=str(len(builder.module.metadata)))
    loop_id.operands = (loop_id, option)
    branch.set_metadata("llvm.loop", loop_id)
    builder.position_at_end(exit_block)


def _emit_chunk_pointer(builder: Any, data: Any, offset: Any) -> Any:
    return builder.bitcast(builder.gep(data, [offset]), CHUNK_TYPE.as_pointer())


def emit_load(builder: Any, data: Any, offset: Any) -> Vector:
    pointer = _emit_chunk_pointer(builder, data, offset)
    return Vector(builder, builder.load(pointer, align=FLOAT_BYTES, typ=CHUNK_TYPE))


def emit_store(builder: Any, data: Any, offset: Any, vector: Vector) -> None:
    builder.store(vector.value, _emit_chunk_pointer(builder, data, offset), align=FLOAT_BYTES)


def vectorize(function: Callable[..., Vector]) -> Any:
    """Return a kernel function `(result, *operands)` that stores `function(*operands)`.

    `result` is a row or a contiguous, non-empty block of rows. An operand is a scalar, a row or a
    block, and is broadcast as in numpy.
    """

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        result_type, operand_types = signature.args
        result = context.make_array(result_type)(context, builder, arguments[0])
        width = cgutils.unpack_tuple(builder, result.shape)[-1]
        operands = list(
            zip(operand_types, cgutils.unpack_tuple(builder, arguments[1]), strict=True)
        )

        def load_operand(operand_type: Any, value: Any, offset: Any) -> Vector:
            if isinstance(operand_type, types.Array):
                data = context.make_array(operand_type)(context, builder, value).data
                return emit_load(builder, data, offset)
            scalar = context.cast(builder, value, operand_type, types.float32)
            vector = builder.insert_element(CHUNK_TYPE(None), scalar, cgutils.int32_t(0))
            zeros = ir.VectorType(cgutils.int32_t, CHUNK_WIDTH)(None)
            return Vector(builder, builder.shuffle_vector(vector, vector, zeros))

        with emit_loop(builder, width, width.type(CHUNK_WIDTH)) as simd_lane:
            vectors = [load_operand(*operand, simd_lane) for operand in operands]
            if result_type.ndim == 1:
                emit_store(builder, result.data, simd_lane, function(*vectors))
            else:
                with emit_loop(builder, result.nitems, width) as row_offset:
                    offset = builder.add(row_offset, simd_lane)
                    for index, operand in enumerate(operands):
                        if getattr(operand[0], "ndim", 0) == 2:
                            vectors[index] = load_operand(*operand, offset)
                    emit_store(builder, result.data, offset, function(*vectors))

    @intrinsic
    def assign_rows(_: Any, result: Any, *operands: Any) -> Any:
        return types.void(result, types.StarArgTuple.from_types(operands)), generate_code

    return assign_rows


assign = vectorize(lambda x: x)
multiply_add = vectorize(lambda addend, x, y: addend + x * y)
