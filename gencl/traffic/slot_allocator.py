"""SIMD execution of one program per vehicle.

A block is an array of slots with SIMD_WIDTH values per slot, and each vehicle occupies one SIMD
lane of one block. Its vehicle id is `block * SIMD_WIDTH + simd_lane`. Programs that differ only in
their constants, such as those sampled from one population, share blocks.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numba.core.compiler_lock import global_compiler_lock
from numpy.typing import NDArray

from gencl.driving.noise import build_random_state_slots
from gencl.engine.assembly import assign_slots, encode_program, to_int32
from gencl.engine.compilation import compile_inline, compile_kernel
from gencl.engine.engine import JIT_THRESHOLD_NODE_STEPS
from gencl.engine.interpreter import execute_step
from gencl.engine.jit import JitModule
from gencl.engine.lowering import Code, EncodedProgram, allocate_workspace, prepare_workspace
from gencl.engine.simd import SIMD_WIDTH, Floats, Integers, allocate_aligned
from gencl.rules.program import Program, list_program_constants, replace_constants_with_inputs
from gencl.rules.tree import Call, is_numeric_constant, list_nodes


class ProgramGroup(NamedTuple):
    """The code and the blocks that programs with the same structure share."""

    encoded_program: EncodedProgram
    slot_indices: Mapping[str, int]
    free_vehicle_ids: list[int]


class ProgramEntry(NamedTuple):
    group: ProgramGroup
    constants_by_slot: dict[int, float]  # Only the constants that vary within the group.


class SlotAllocator:
    """Allocates SIMD lanes to vehicles and executes their programs.

    The names in `inputs` and `outputs` have the same slot indices in every program.
    """

    def __init__(
        self, programs: Sequence[Program], inputs: Sequence[str], outputs: Sequence[str]
    ) -> None:
        shared_slots = assign_slots(*inputs, *outputs)
        self._input_slots = to_int32([shared_slots[name] for name in inputs])
        self._output_slots = to_int32([shared_slots[name] for name in outputs])
        self._entries: dict[int, ProgramEntry] = {}  # By index in `programs`.
        groups = []
        for indices in _group_by_structure(programs):
            entries = _encode_group([programs[i] for i in indices], shared_slots, outputs)
            self._entries.update(zip(indices, entries, strict=True))
            groups.append(entries[0].group)
        self._workspace = allocate_workspace(*(group.encoded_program for group in groups))
        # The first axis of these three arrays, like the list below, is indexed by block.
        self.slots = np.empty((0, len(self._workspace.slots)), np.float32)
        self.code = np.empty((0, *self._workspace.code.shape), np.uint32)
        self.code_lengths = to_int32([])
        self._block_groups: list[ProgramGroup] = []
        self._jit_modules: list[JitModule] = []  # They own the machine code that `code` calls.

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Align the slots of a deep or pickled copy. A misaligned vector load crashes."""
        vars(self).update(state)
        self.slots = allocate_aligned(state["slots"].size).reshape(state["slots"].shape)
        self.slots[:] = state["slots"]

    def allocate_vehicle(self, program_index: int, seed: int | None = None) -> int:
        """Initialise a free SIMD lane for `programs[program_index]` and return its vehicle id."""
        group = self._entries[program_index].group
        if not group.free_vehicle_ids:
            self._add_block(group)
        vehicle_id = min(group.free_vehicle_ids)  # The lowest id keeps few blocks active.
        group.free_vehicle_ids.remove(vehicle_id)
        self.initialize_vehicle(vehicle_id, program_index, seed)
        return vehicle_id

    def initialize_vehicle(
        self, vehicle_id: int, program_index: int, seed: int | None = None
    ) -> None:
        """Set the initial state of a vehicle that is allocated for `programs[program_index]`."""
        group, constants_by_slot = self._entries[program_index]
        block, simd_lane = divmod(vehicle_id, SIMD_WIDTH)
        vehicle_slots = self.slots[block, simd_lane::SIMD_WIDTH]
        vehicle_slots[: group.encoded_program.named_slot_count] = 0
        initial_values = constants_by_slot | build_random_state_slots(group.slot_indices, seed)
        for slot, value in initial_values.items():
            vehicle_slots[slot] = value

    def release_vehicle(self, vehicle_id: int) -> None:
        self._block_groups[vehicle_id // SIMD_WIDTH].free_vehicle_ids.append(vehicle_id)

    def set_slot(self, vehicle_id: int, slot: int, value: float) -> None:
        block, simd_lane = divmod(vehicle_id, SIMD_WIDTH)
        self.slots[block, slot * SIMD_WIDTH + simd_lane] = value

    def compile_blocks(self, step_count: int) -> None:
        """JIT-compile each block for which `step_count` steps repay it.

        Call it after all vehicles are allocated: the code skips the SIMD lanes that are free.
        """
        for block, group in enumerate(self._block_groups):
            program = group.encoded_program
            if step_count * len(program.symbols) > JIT_THRESHOLD_NODE_STEPS:
                vehicle_ids = range(block * SIMD_WIDTH, (block + 1) * SIMD_WIDTH)
                last_vehicle_id = max(set(vehicle_ids).difference(group.free_vehicle_ids))
                with global_compiler_lock:
                    module = JitModule(program, -1, frozenset(), last_vehicle_id % SIMD_WIDTH + 1)
                self._jit_modules.append(module)
                self._lower_block(block, program._replace(jit_addresses=module.addresses))

    def run_step(self, vehicle_ids: Integers, inputs: Floats) -> Floats:
        """Execute one step on `inputs` (vehicles, inputs) and return (vehicles, outputs)."""
        return _run_step(
            self.slots,
            self.code,
            self.code_lengths,
            vehicle_ids,
            self._input_slots,
            inputs,
            self._output_slots,
        )

    def get_last_outputs(self, vehicle_ids: Integers) -> Floats:
        """Return the outputs of the latest step, with shape (vehicles, outputs)."""
        blocks = vehicle_ids[:, None] // SIMD_WIDTH
        simd_lanes = vehicle_ids[:, None] % SIMD_WIDTH
        return self.slots[blocks, self._output_slots * SIMD_WIDTH + simd_lanes]

    def _add_block(self, group: ProgramGroup) -> None:
        block = len(self._block_groups)
        if block == len(self.slots):
            capacity = 2 * block + 1
            slots = allocate_aligned(capacity * self.slots.shape[1]).reshape(capacity, -1)
            slots[:block] = self.slots
            self.slots = slots
            self.code = np.resize(self.code, (capacity, *self.code.shape[1:]))
            self.code_lengths = np.resize(self.code_lengths, capacity)
        self._lower_block(block, group.encoded_program)
        self._block_groups.append(group)
        group.free_vehicle_ids.extend(range(block * SIMD_WIDTH, (block + 1) * SIMD_WIDTH))

    def _lower_block(self, block: int, program: EncodedProgram) -> None:
        workspace = self._workspace._replace(slots=self.slots[block], code=self.code[block])
        self.code_lengths[block] = prepare_workspace(program, workspace)


def _group_by_structure(programs: Sequence[Program]) -> list[list[int]]:
    """Partition the indices of `programs` into groups that differ only in numeric constants."""
    if len(programs) == 1:
        return [[0]]
    indices_by_key: dict[object, list[int]] = {}
    for index, program in enumerate(programs):
        indices_by_key.setdefault(_build_structure_key(program), []).append(index)
    return list(indices_by_key.values())


def _build_structure_key(program: Program) -> tuple[object, ...]:
    """Return the statement names and all nodes of `program`, with None for numeric constants."""
    key: list[object] = list(program)
    for tree in program.values():
        for node in list_nodes(tree):
            if isinstance(node, Call):
                key.append(node.primitive)
            elif is_numeric_constant(node):
                key.append(None)
            else:
                key.append(node)
    return tuple(key)


def _encode_group(
    programs: Sequence[Program], shared_slots: Mapping[str, int], outputs: Sequence[str]
) -> list[ProgramEntry]:
    """Encode `programs`, which have one structure, once. Constants that differ become inputs."""
    constants = np.array([list_program_constants(program) for program in programs])
    is_varying = np.ptp(constants, axis=0) > 0
    input_names = [f"_varying{i}" if varies else None for i, varies in enumerate(is_varying)]
    varying_names = [name for name in input_names if name]
    program = programs[0]
    if varying_names:
        program = replace_constants_with_inputs(program, input_names)
    slot_indices = assign_slots(*shared_slots, *program, *varying_names)
    group = ProgramGroup(encode_program(program, slot_indices, (), outputs, {}), slot_indices, [])
    varying_slots = [slot_indices[name] for name in varying_names]
    return [
        ProgramEntry(group, dict(zip(varying_slots, values, strict=True)))
        for values in constants[:, is_varying]
    ]


@compile_inline
def locate_slot(vehicle_id: int, slot: int) -> tuple[int, int]:
    """Return the index of a vehicle's `slot` in `SlotAllocator.slots`."""
    return vehicle_id // SIMD_WIDTH, slot * SIMD_WIDTH + vehicle_id % SIMD_WIDTH


@compile_inline
def run_blocks(
    slots: Floats, code: Code, code_lengths: Integers, is_block_active: NDArray[np.bool_]
) -> None:
    """Execute one step of every active block."""
    for block in range(len(slots)):
        if is_block_active[block]:
            execute_step(code[block], code_lengths[block], slots[block], slots[block], 0)


@compile_kernel
def _run_step(
    slots: Floats,
    code: Code,
    code_lengths: Integers,
    vehicle_ids: Integers,
    input_slots: Integers,
    inputs: Floats,
    output_slots: Integers,
) -> Floats:
    is_block_active = np.zeros(len(slots), np.bool_)
    for row, vehicle_id in enumerate(vehicle_ids):
        is_block_active[vehicle_id // SIMD_WIDTH] = True
        for column, slot in enumerate(input_slots):
            slots[locate_slot(vehicle_id, slot)] = inputs[row, column]
    run_blocks(slots, code, code_lengths, is_block_active)
    outputs = np.empty((len(vehicle_ids), len(output_slots)), np.float32)
    for row, vehicle_id in enumerate(vehicle_ids):
        for column, slot in enumerate(output_slots):
            outputs[row, column] = slots[locate_slot(vehicle_id, slot)]
    return outputs
