"""Slot assignment, and the encoding of a whole program as arrays for the kernels."""

from collections.abc import Mapping, Sequence

import numpy as np

from gencl.engine.encoding import encode_tree
from gencl.engine.lowering import EncodedProgram
from gencl.engine.simd import Integers
from gencl.rules.primitives import IMPLICIT_OPERAND, STEP_COUNT
from gencl.rules.program import Program
from gencl.rules.tree import Constant, Name, build_call

PADDING_NODE = (0, 0)


def to_int32(values: object) -> Integers:
    return np.array(values, np.int32)


def assign_slots(*names: str) -> dict[str, int]:
    """Return a slot index for each distinct name, in order of first occurrence.

    The first two slots are always IMPLICIT_OPERAND_SLOT and STEP_COUNT_SLOT.
    """
    distinct_names = dict.fromkeys((IMPLICIT_OPERAND, STEP_COUNT, *names))
    return {name: slot for slot, name in enumerate(distinct_names)}


def encode_program(
    program: Program,
    slots: Mapping[str, int],
    channels: Sequence[str],
    outputs: Sequence[str],
    padding_node_counts: Mapping[str, int],
) -> EncodedProgram:
    """Encode `program`, followed by a statement that increments STEP_COUNT.

    `channels` are the variables that the episode batch supplies, and `outputs` those that the
    caller reads. `padding_node_counts` maps a statement to the number of unused nodes to reserve
    after it, so that a larger tree can overwrite it.
    """
    program = {**program, STEP_COUNT: build_call("add", Name(STEP_COUNT), Constant(1))}
    starts = []
    nodes: list[tuple[int, float]] = []
    for name, tree in program.items():
        starts.append(len(nodes))
        nodes += encode_tree(tree, slots)
        nodes += [PADDING_NODE] * padding_node_counts.get(name, 0)
    return EncodedProgram(
        symbols=to_int32([symbol for symbol, _ in nodes]),
        values=np.array([value for _, value in nodes], np.float32),
        starts=to_int32(starts),
        targets=to_int32([slots[name] for name in program]),
        channels=to_int32([slots[name] for name in channels]),
        outputs=to_int32([slots[name] for name in outputs]),
        named_slot_count=len(slots),
        temporary_slot_count=int(np.diff([*starts, len(nodes)]).max()),
        jit_addresses=np.zeros(len(starts), np.int64),
    )
