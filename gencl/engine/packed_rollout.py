"""The kernel that rolls out many stateless candidates at once, on a batch of few episodes.

`run_rollouts` would leave most SIMD lanes idle there. This kernel runs the episodes end to end in
CHUNK_WIDTH SIMD lanes, and fills the others with other candidates. The losses are bit-identical.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gencl.engine.batch import EVENT_EPISODE, EVENT_IS_START, EVENT_SIMD_LANE, EVENT_STEP
from gencl.engine.compilation import compile_inline, compile_kernel
from gencl.engine.dataflow import (
    CHUNK,
    MAX_OPERAND_COUNT,
    SYMBOL_COUNT,
    Graph,
    Schedule,
    add_candidate,
    allocate_graph,
    clear_graph,
    get_variable_chunk,
    schedule_graph,
)
from gencl.engine.dispatch import call_specialized
from gencl.engine.interpreter import apply_operation
from gencl.engine.rollout import (
    CandidateBatch,
    RolloutSetup,
    compute_episode_cost,
    compute_power_mean,
    fetch_and_increment,
    reset_state,
    substitute_candidate,
)
from gencl.engine.simd import (
    CHUNK_WIDTH,
    CHUNKS_PER_VECTOR,
    SIMD_WIDTH,
    Floats,
    Integers,
    SimdVector,
    allocate_aligned,
    gather_chunks,
    store_vector,
)

# The number of candidates that run together. More fill instructions better, but need more cache.
PACK_SIZE = 64


class PackWorkspace(NamedTuple):
    """The mutable buffers of one thread."""

    graph: Graph
    schedule: Schedule
    values: Floats  # (chunks * CHUNK_WIDTH,)
    carried_slots: Integers  # The variables whose values outlast a step.
    carried_offsets: NDArray[
        np.uint32
    ]  # (carried slots, PACK_SIZE): their final nodes in `values`.
    episode_costs: Floats  # (PACK_SIZE, episodes)


def allocate_pack_workspace(setup: RolloutSetup) -> PackWorkspace:
    graph, schedule = allocate_graph(setup.program, PACK_SIZE)
    carried_slots = np.unique(
        [*setup.state_slots, *setup.initialized_slots, *setup.program.outputs]
    )
    return PackWorkspace(
        graph,
        schedule,
        allocate_aligned(graph.leaf_count * CHUNK_WIDTH + len(schedule.symbols) * SIMD_WIDTH),
        carried_slots,
        np.zeros((len(carried_slots), PACK_SIZE), np.uint32),
        np.zeros((PACK_SIZE, len(setup.batch.weights)), np.float32),
    )


@compile_inline
def execute_instruction(
    symbol: int, values: Floats, operand_offsets: NDArray[np.uint32], index: int
) -> SimdVector:
    """Return the result of instruction `index`. LLVM removes the loads of unused operands."""
    start = index * MAX_OPERAND_COUNT * CHUNKS_PER_VECTOR
    a = gather_chunks(values, operand_offsets, start)
    b = gather_chunks(values, operand_offsets, start + CHUNKS_PER_VECTOR)
    c = gather_chunks(values, operand_offsets, start + 2 * CHUNKS_PER_VECTOR)
    return apply_operation(symbol, a, b, c)


@compile_inline
def execute_step(workspace: PackWorkspace, start: int, end: int) -> None:
    """Execute the instructions from `start` to `end`, and then assign the carried variables."""
    graph, schedule, values, carried_slots, carried_offsets, _ = workspace
    for index in range(start, end):
        arguments = (values, schedule.operand_offsets, index)
        symbol = schedule.symbols[np.uint64(index)]
        result = call_specialized(execute_instruction, symbol, SYMBOL_COUNT, arguments)
        store_vector(values, graph.leaf_count * CHUNK_WIDTH + index * SIMD_WIDTH, result)
    for index, slot in enumerate(carried_slots):
        for candidate in range(0, PACK_SIZE, CHUNKS_PER_VECTOR):
            result = gather_chunks(values, carried_offsets, index * PACK_SIZE + candidate)
            store_vector(values, get_variable_chunk(graph, candidate, slot) * CHUNK_WIDTH, result)


@compile_kernel
def run_packed_rollouts(
    setup: RolloutSetup,
    workspace: PackWorkspace,
    candidates: CandidateBatch,
    losses: NDArray[np.float64],
) -> None:
    """Claim and evaluate PACK_SIZE candidates at a time, and write their losses to `losses`.

    `setup.batch` must have CHUNK_WIDTH SIMD lanes. As in `run_rollouts`, each thread needs its own
    `workspace` and `setup.program`.
    """
    batch = setup.batch
    graph, schedule, values, carried_slots, carried_offsets, costs = workspace
    inputs_per_step = len(setup.program.channels) * CHUNK_WIDTH
    channel_offset = graph.bindings.size * CHUNK_WIDTH
    while True:
        first = fetch_and_increment(candidates.claimed_count) * PACK_SIZE
        rows = candidates.rows[first : first + PACK_SIZE]
        if len(rows) == 0:
            return
        clear_graph(graph)
        for candidate, row in enumerate(rows):
            substitute_candidate(setup.program, candidates, row)
            add_candidate(graph, setup.program, candidate)
        start, end = schedule_graph(graph, schedule, values)
        for index, slot in enumerate(carried_slots):
            for candidate in range(len(rows)):
                node = graph.bindings[candidate, slot]
                carried_offsets[index, candidate] = graph.nodes[node, CHUNK] * CHUNK_WIDTH

        step = 0
        for event in range(len(batch.events)):
            while step < batch.events[event, EVENT_STEP]:
                for index in range(inputs_per_step):
                    values[channel_offset + index] = batch.inputs[step * inputs_per_step + index]
                execute_step(workspace, start, end)
                step += 1
            episode = batch.events[event, EVENT_EPISODE]
            for candidate in range(len(rows)):
                offset = get_variable_chunk(graph, candidate, 0) * CHUNK_WIDTH
                offset += batch.events[event, EVENT_SIMD_LANE]
                if batch.events[event, EVENT_IS_START]:
                    reset_state(setup, values, offset, episode)
                else:
                    costs[candidate, episode] = compute_episode_cost(setup, values, offset, episode)
        for candidate, row in enumerate(rows):
            losses[row] = compute_power_mean(costs[candidate], batch.weights, batch.exponent)
