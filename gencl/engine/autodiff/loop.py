"""Assembly of the arrays that `run_rollout` reads."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from gencl.engine.autodiff.graph import build_graph
from gencl.engine.autodiff.instructions import MAX_CHUNK_COUNT
from gencl.engine.autodiff.linearization import linearize_graph
from gencl.engine.autodiff.rollout import SAMPLE_PHASE, Loop, Schedule
from gencl.engine.autodiff.rows import CHUNK_WIDTH
from gencl.engine.batch import SAMPLE_INTERVAL_STEPS, EpisodeBatch, RolloutInput, schedule_episodes
from gencl.engine.lowering import EncodedProgram
from gencl.engine.rollout import COST_OUTPUT_COUNT
from gencl.engine.simd import Integers

MAX_WIDTH = MAX_CHUNK_COUNT * CHUNK_WIDTH
DISPATCH_COST_LANES = 24  # Dispatching an instruction costs as much as this many SIMD lanes.
_schedules = WeakKeyDictionary[EpisodeBatch, Schedule]()


def get_schedule(batch: EpisodeBatch) -> Schedule:
    """Return the schedule of all episodes of `batch`, which is built on first use."""
    if batch not in _schedules:
        _schedules[batch] = build_schedule(batch.episodes)
    return _schedules[batch]


def build_schedule(episodes: Sequence[RolloutInput]) -> Schedule:
    """Return `episodes` packed into the number of SIMD lanes that runs them fastest."""
    step_counts = np.array([episode.step_count for episode in episodes], np.int32)

    def estimate_cost(width: int) -> int:
        starts = [start for start, _ in schedule_episodes(step_counts, width)]
        return (step_counts + starts).max() * (width + DISPATCH_COST_LANES)

    width = min(range(CHUNK_WIDTH, MAX_WIDTH + 1, CHUNK_WIDTH), key=estimate_cost)
    batch = EpisodeBatch(episodes, simd_width=width)
    step_episodes = np.full((batch.step_count + SAMPLE_INTERVAL_STEPS, width), -1, np.int32)
    for episode, steps in enumerate(batch.unpack_episodes(step_episodes)):
        steps[:] = episode
    sample_steps = np.arange(0, batch.step_count, SAMPLE_INTERVAL_STEPS) + SAMPLE_PHASE
    arrays = batch.arrays
    return Schedule(
        arrays.inputs.reshape(batch.step_count, -1, width),
        arrays.events,
        arrays.step_counts,
        arrays.groups,
        arrays.initial_values,
        step_episodes[sample_steps],
    )


def build_loop(
    program: EncodedProgram,
    schedule: Schedule,
    initialized_slots: Integers,
    parameter_nodes: Integers,
    probe_nodes: Integers,
    residual_count: int,
) -> Loop:
    """Return `program` on `schedule`, linearized from `probe_nodes` to its residuals.

    The outputs of `program` are the cost accumulators, `residual_count` residuals, and any other
    variables to sample.
    """
    graph = build_graph(program, probe_nodes)
    output_rows = graph.slot_rows[program.outputs]
    sampled_rows = output_rows[COST_OUTPUT_COUNT:]
    return Loop(
        graph,
        linearize_graph(graph, graph.node_rows[probe_nodes], sampled_rows[:residual_count]),
        schedule,
        initialized_slots,
        graph.node_rows[parameter_nodes],
        output_rows[:COST_OUTPUT_COUNT],
        sampled_rows,
    )
