"""The kernel that rolls out candidates on an episode batch."""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray

from gencl.engine.batch import (
    EVENT_EPISODE,
    EVENT_IS_START,
    EVENT_SIMD_LANE,
    EVENT_STEP,
    BatchArrays,
)
from gencl.engine.compilation import compile_inline, compile_kernel
from gencl.engine.interpreter import execute_step
from gencl.engine.lowering import EncodedProgram, Workspace, lower_program
from gencl.engine.simd import SIMD_WIDTH, Floats, Integers, load_vector, store_vector

COST_OUTPUT_COUNT = 2
MAX_COST = 1e6  # Also the cost of a candidate that overflowed.


class RolloutSetup(NamedTuple):
    """A program and the episode batch to run it on.

    The first two outputs of `program` accumulate an episode's squared and absolute errors. Its cost
    is sqrt(mean squared error) + mean absolute error. Any further outputs are traced.
    """

    program: EncodedProgram
    batch: BatchArrays
    state_slots: Integers  # Cleared when an episode starts.
    initialized_slots: Integers  # Then set to the episode's initial values.


class CandidateBatch(NamedTuple):
    """Candidates to evaluate. Each overwrites the program's nodes at `positions`."""

    positions: Integers
    symbols: Integers  # (candidates, positions)
    values: Floats  # The same shape as `symbols`.
    rows: Integers  # The indices of the candidates to evaluate.
    claimed_count: Integers  # (1,): an atomic counter of the `rows`, or packs of them, claimed.


class RolloutResults(NamedTuple):
    """The arrays that `run_rollouts` fills in."""

    losses: NDArray[np.float64]  # (candidates,)
    episode_costs: Floats  # (episodes,): those of the last candidate.
    traces: Floats  # (steps, traced outputs, SIMD_WIDTH), flattened: those of the last candidate.


@intrinsic
def fetch_and_increment(_: Any, counter: Any) -> Any:
    """Atomically increment `counter[0]`, and return its previous value."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(counter)(context, builder, arguments[0])
        return builder.atomic_rmw("add", array.data, array.data.type.pointee(1), "monotonic")

    return counter.dtype(counter), generate_code


@compile_inline
def substitute_candidate(program: EncodedProgram, candidates: CandidateBatch, row: int) -> None:
    for column, position in enumerate(candidates.positions):
        program.symbols[position] = candidates.symbols[row, column]
        program.values[position] = candidates.values[row, column]


@compile_inline
def reset_state(setup: RolloutSetup, slots: Floats, simd_lane: int, episode: int) -> None:
    for slot in setup.state_slots:
        slots[slot * SIMD_WIDTH + simd_lane] = 0
    for column, slot in enumerate(setup.initialized_slots):
        slots[slot * SIMD_WIDTH + simd_lane] = setup.batch.initial_values[episode, column]


@compile_inline
def combine_errors(squared_sum: float, absolute_sum: float, step_count: int) -> float:
    """Return the cost of an episode of `step_count` steps, given its accumulated errors."""
    # The first step is not counted, because its state is the given initial state.
    scored_step_count = max(step_count - 1, 1)
    return np.sqrt(squared_sum / scored_step_count) + absolute_sum / scored_step_count


@compile_inline
def compute_episode_cost(setup: RolloutSetup, slots: Floats, simd_lane: int, episode: int) -> float:
    squared_sum = slots[setup.program.outputs[0] * SIMD_WIDTH + simd_lane]
    absolute_sum = slots[setup.program.outputs[1] * SIMD_WIDTH + simd_lane]
    return combine_errors(squared_sum, absolute_sum, setup.batch.step_counts[episode])


@compile_inline
def compute_power_mean(costs: Floats, weights: Floats, exponent: float) -> float:
    """Return sum(weights * costs**exponent) ** (1 / exponent)."""
    total = 0.0
    for episode in range(len(costs)):
        cost = np.float64(costs[episode])
        # A general power costs as much as several vector instructions, so avoid it if possible.
        if exponent == 1:
            power = cost
        elif exponent == 0.5:
            power = np.sqrt(cost)
        else:
            power = cost**exponent
        total += weights[episode] * power
    return total ** (1 / exponent)


@compile_kernel
def run_rollouts(
    setup: RolloutSetup, workspace: Workspace, candidates: CandidateBatch, results: RolloutResults
) -> None:
    """Claim and evaluate candidates until none is left, and write their scores to `results`.

    Threads may share `candidates` and `results.losses`. Each needs its own `workspace` and
    `setup.program`, because both are overwritten.
    """
    program = setup.program
    batch = setup.batch
    slots = workspace.slots
    code = workspace.code
    costs = results.episode_costs
    inputs_per_step = len(program.channels) * SIMD_WIDTH
    traced_count = len(program.outputs) - COST_OUTPUT_COUNT

    claimed_index = fetch_and_increment(candidates.claimed_count)
    while claimed_index < len(candidates.rows):
        row = candidates.rows[claimed_index]
        substitute_candidate(program, candidates, row)
        instruction_count = lower_program(program, workspace)

        step = 0
        for event in range(len(batch.events)):
            while step < batch.events[event, EVENT_STEP]:
                execute_step(code, instruction_count, slots, batch.inputs, step * inputs_per_step)
                for traced in range(traced_count):
                    slot = program.outputs[traced + COST_OUTPUT_COUNT]
                    offset = (step * traced_count + traced) * SIMD_WIDTH
                    store_vector(results.traces, offset, load_vector(slots, slot * SIMD_WIDTH))
                step += 1
            simd_lane = batch.events[event, EVENT_SIMD_LANE]
            episode = batch.events[event, EVENT_EPISODE]
            if batch.events[event, EVENT_IS_START]:
                reset_state(setup, slots, simd_lane, episode)
            else:
                costs[episode] = compute_episode_cost(setup, slots, simd_lane, episode)

        results.losses[row] = compute_power_mean(costs, batch.weights, batch.exponent)
        claimed_index = fetch_and_increment(candidates.claimed_count)
