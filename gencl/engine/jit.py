"""JIT compilation of the statements that are the same for every candidate.

During learning, most of a step is spent outside the candidate: in derived inputs, the other rules
and the environment. Compiled, those statements keep their values in registers and give
bit-identical results several times faster. Compilation costs as much as many rollouts, so an engine
compiles only after it has done enough work.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba.core import config

from gencl.engine.encoding import ARITY, CONSTANT, NAME, SYMBOLS
from gencl.engine.functions import OPERATIONS
from gencl.engine.lowering import IMPLICIT_OPERAND_SLOT, STEP_COUNT_SLOT, EncodedProgram
from gencl.engine.simd import CPU_FEATURES, SIMD_WIDTH
from gencl.engine.vectors import Vector
from gencl.rules.primitives import PRIMITIVES

# Compiled code loops over the SIMD lanes in chunks, so that each value fits in one register.
CHUNKS_PER_SLOT = 4
CHUNK_TYPE = ir.VectorType(ir.FloatType(), SIMD_WIDTH // CHUNKS_PER_SLOT)
CHUNK_ALIGNMENT_BYTES = 32
INDEX_TYPE = ir.IntType(64)
MIN_SEGMENT_OPERATIONS = 6  # Fewer operations do not repay the overhead of a call.
OPERATIONS_BY_SYMBOL = {SYMBOLS[name]: operation for name, operation in OPERATIONS.items()}
IMPLICIT_OPERAND_SYMBOLS = {
    SYMBOLS[name] for name, primitive in PRIMITIVES.items() if primitive.has_implicit_operand
}


class JitModule:
    """Machine code for `program`, with one function per segment of consecutive fixed statements.

    The code remains correct for any values of the constants, and for any tree at
    `candidate_statement_index` (-1 for none) that reads only the slots in `candidate_reads`. It
    need not compute more than the first `simd_lane_count` SIMD lanes. `addresses` is the value for
    `EncodedProgram.jit_addresses`, and is valid for the lifetime of this object.
    """

    def __init__(
        self,
        program: EncodedProgram,
        candidate_statement_index: int,
        candidate_reads: frozenset[int],
        simd_lane_count: int,
    ) -> None:
        self.candidate_reads = candidate_reads
        self._program = program
        self._chunk_count = min(CHUNKS_PER_SLOT, math.ceil(simd_lane_count / CHUNK_TYPE.count))
        self._symbols = program.symbols.tolist()
        self._values = program.values.tolist()
        self._targets = program.targets.tolist()
        self._node_ranges = [self._find_node_range(start) for start in program.starts.tolist()]
        self._read_slots = [self._find_read_slots(nodes) for nodes in self._node_ranges]
        if candidate_statement_index >= 0:
            self._read_slots[candidate_statement_index] |= candidate_reads
        self._live_slots = self._find_live_slots()

        module = ir.Module()
        segments = list(self._find_segments(candidate_statement_index))
        for segment in segments:
            self._emit_function(module, segment)
        self._execution_engine = _compile_ir(str(module))
        self.addresses = np.zeros(len(self._targets), np.int64)
        for segment in segments:
            function_name = _format_function_name(segment)
            self.addresses[segment] = -1
            self.addresses[segment[0]] = self._execution_engine.get_function_address(function_name)

    def _find_node_range(self, start: int) -> range:
        """Return the node indices of the tree whose root is at `start`."""
        end = start
        pending_count = 1
        while pending_count:
            pending_count += ARITY[self._symbols[end]] - 1
            end += 1
        return range(start, end)

    def _find_read_slots(self, nodes: range) -> set[int]:
        return {int(self._values[node]) for node in nodes if self._symbols[node] >= NAME}

    def _find_live_slots(self) -> set[int]:
        """Return the outputs, the two reserved slots and all slots that they transitively read."""
        reads_by_target = dict(zip(self._targets, self._read_slots, strict=True))
        live_slots: set[int] = set()
        pending = {IMPLICIT_OPERAND_SLOT, STEP_COUNT_SLOT, *self._program.outputs.tolist()}
        while pending:
            slot = pending.pop()
            live_slots.add(slot)
            pending |= reads_by_target.get(slot, set()) - live_slots
        return live_slots

    def _find_segments(self, candidate_statement_index: int) -> Iterator[list[int]]:
        """Yield the indices of each sequence of consecutive statements that is worth compiling.

        The candidate statement and statements with a stateful primitive remain interpreted.
        """

        def list_live_operations(statement: int) -> list[int]:
            if self._targets[statement] not in self._live_slots:
                return []
            symbols = (self._symbols[node] for node in self._node_ranges[statement])
            return [symbol for symbol in symbols if symbol < CONSTANT]

        def can_compile(statement: int) -> bool:
            return statement != candidate_statement_index and all(
                symbol in OPERATIONS_BY_SYMBOL for symbol in list_live_operations(statement)
            )

        for is_compilable, group in itertools.groupby(range(len(self._targets)), can_compile):
            segment = list(group)
            operation_count = sum(len(list_live_operations(statement)) for statement in segment)
            if is_compilable and operation_count >= MIN_SEGMENT_OPERATIONS:
                yield segment

    def _is_live_out(self, statement: int, segment: Sequence[int]) -> bool:
        """Return whether the result of `statement` is read outside `segment` or a step later."""
        slot = self._targets[statement]
        return (
            slot <= STEP_COUNT_SLOT
            or slot in self._program.outputs
            or any(
                slot in read_slots and self._targets[reader] in self._live_slots
                for reader, read_slots in enumerate(self._read_slots)
                if not statement < reader <= segment[-1]
            )
        )

    def _emit_function(self, module: ir.Module, segment: Sequence[int]) -> None:
        """Add `void function(slots, inputs)` to `module`, to execute `segment` chunk by chunk."""
        function_type = ir.FunctionType(ir.VoidType(), [CHUNK_TYPE.as_pointer()] * 2)
        function = ir.Function(module, function_type, _format_function_name(segment))
        entry_block, loop_block, exit_block = (function.append_basic_block() for _ in range(3))
        ir.IRBuilder(entry_block).branch(loop_block)

        builder = ir.IRBuilder(loop_block)
        chunk_index = builder.phi(INDEX_TYPE)
        slots, inputs = (builder.gep(argument, [chunk_index]) for argument in function.args)
        self._emit_statements(builder, segment, slots, inputs)
        next_index = builder.add(chunk_index, INDEX_TYPE(1))
        chunk_index.add_incoming(INDEX_TYPE(0), entry_block)
        chunk_index.add_incoming(next_index, loop_block)
        has_next_chunk = builder.icmp_signed("<", next_index, INDEX_TYPE(self._chunk_count))
        builder.cbranch(has_next_chunk, loop_block, exit_block)

        ir.IRBuilder(exit_block).ret_void()

    def _emit_statements(
        self, builder: ir.IRBuilder, segment: Sequence[int], slots: Any, inputs: Any
    ) -> None:
        """Emit `segment` for one chunk. `slots` and `inputs` point to that chunk in their row 0."""
        assigned_slots = set(self._targets[: segment[0]])
        channels_by_slot = {
            slot: channel
            for channel, slot in enumerate(self._program.channels.tolist())
            if slot not in assigned_slots
        }
        first_constant_slot = self._program.named_slot_count + self._program.temporary_slot_count
        registers: dict[int, Vector] = {}

        def emit_pointer(base: Any, row: int) -> Any:
            return builder.gep(base, [INDEX_TYPE(CHUNKS_PER_SLOT * row)])

        def load_slot(slot: int) -> Vector:
            if slot not in registers:
                if slot in channels_by_slot:
                    pointer = emit_pointer(inputs, channels_by_slot[slot])
                else:
                    pointer = emit_pointer(slots, slot)
                value = builder.load(pointer, align=CHUNK_ALIGNMENT_BYTES)
                registers[slot] = Vector(builder, value)
            return registers[slot]

        def emit_subtree(nodes: Iterator[int]) -> Vector:
            node = next(nodes)
            symbol = self._symbols[node]
            if symbol >= NAME:
                return load_slot(int(self._values[node]))
            if symbol >= CONSTANT:
                return load_slot(first_constant_slot + node)
            operands = [emit_subtree(nodes) for _ in range(ARITY[symbol])]
            if symbol in IMPLICIT_OPERAND_SYMBOLS:
                operands.append(load_slot(IMPLICIT_OPERAND_SLOT))
            return OPERATIONS_BY_SYMBOL[symbol](*operands)

        for statement in segment:
            target = self._targets[statement]
            if target not in self._live_slots:
                continue
            result = emit_subtree(iter(self._node_ranges[statement]))
            registers[target] = result
            if self._is_live_out(statement, segment):
                builder.store(result.value, emit_pointer(slots, target), CHUNK_ALIGNMENT_BYTES)


def _format_function_name(segment: Sequence[int]) -> str:
    return f"segment_{segment[0]}"


@lru_cache(maxsize=200)  # Separate fits often share their program structure, and hence their IR.
def _compile_ir(ir_text: str) -> Any:
    """Compile the LLVM module `ir_text` for numba's target CPU, and return its execution engine."""
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    cpu_name = binding.get_host_cpu_name() if config.CPU_NAME is None else config.CPU_NAME
    target = binding.Target.from_triple(binding.get_process_triple())
    target_machine = target.create_target_machine(cpu_name, CPU_FEATURES, opt=1, jit=True)
    engine = binding.create_mcjit_compiler(binding.parse_assembly(ir_text), target_machine)
    engine.finalize_object()
    return engine
