"""Short overlapping rollouts from the recorded state, which do not drift as a replay does."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gencl.driving.agent import Agent
from gencl.driving.environment import MOVING_REFERENCE, build_road_environment
from gencl.driving.noise import RANDOM_STATES, build_random_state
from gencl.engine.batch import EpisodeBatch, RolloutInput
from gencl.engine.simd import Floats
from gencl.observer.samples import Columns, RowIndices
from gencl.training.loss import build_rollout_input

HORIZON_STEPS = 30
STRIDE_STEPS = 5
# Teacher forcing fills the delays, and covers the onset of a yellow or a stop at a sign.
WARM_UP_STEPS = 70
SEED_COUNT = 16
MAX_BATCH_SIZE = 2048  # Bounds the memory on long drives.
STATEMENTS = MOVING_REFERENCE | {
    "next_speed_kmh": f"{MOVING_REFERENCE['next_speed_kmh']} if _is_closed_loop > 0"
    " else recorded_next_speed_kmh"
}


class Rollouts(NamedTuple):
    """Each array has the shape (rollouts, HORIZON_STEPS + 1). Column 0 is the recorded state."""

    speed_kmh: Floats  # Without noise.
    min_speed_kmh: Floats  # Over that rollout and the seeded ones.
    max_speed_kmh: Floats
    context_indices: Floats


def run_short_rollouts(agent: Agent, columns: Columns, rows: RowIndices) -> Rollouts:
    """Drive each row of `rows`, which holds WARM_UP_STEPS + HORIZON_STEPS + 1 indices."""
    batches = np.split(rows, range(MAX_BATCH_SIZE, len(rows), MAX_BATCH_SIZE))
    results = [_run_batch(agent, columns, batch) for batch in batches]
    return Rollouts(*map(np.concatenate, zip(*results, strict=True)))


def _run_batch(agent: Agent, columns: Columns, rows: RowIndices) -> Rollouts:
    environment = build_road_environment(_build_batch(columns, rows), STATEMENTS)
    program = agent.build_program()
    traces = environment.build_engine(program).trace_variables("speed_kmh", "context")
    speeds_kmh = [np.array(traces["speed_kmh"])]
    for seed in range(SEED_COUNT if agent.noise else 0):
        batch = environment.batch
        for name, value in build_random_state(seed).items():
            batch = batch.replace_initial_values(name, np.full(len(rows), value, np.float32))
        engine = replace(environment, batch=batch).build_engine(program)
        speeds_kmh.append(np.array(engine.trace_variables("speed_kmh")["speed_kmh"]))
    # A trace holds the speed after each step.
    ensemble_kmh = np.array(speeds_kmh)[:, :, WARM_UP_STEPS - 1 : -1]
    contexts = np.array(traces["context"])[:, WARM_UP_STEPS:]
    return Rollouts(ensemble_kmh[0].copy(), ensemble_kmh.min(0), ensemble_kmh.max(0), contexts)


def _build_batch(columns: Columns, rows: RowIndices) -> EpisodeBatch:
    joined = build_rollout_input({name: v[rows.ravel()] for name, v in columns.items()}, 1)
    channels = {name: values.reshape(rows.shape) for name, values in joined.channels.items()}
    is_closed_loop = np.arange(rows.shape[1]) >= WARM_UP_STEPS
    channels["_is_closed_loop"] = np.broadcast_to(is_closed_loop.astype(np.float32), rows.shape)
    state = dict.fromkeys(("lag_m", *RANDOM_STATES), 0)
    return EpisodeBatch(
        [
            RolloutInput(
                {name: values[index] for name, values in channels.items()},
                state | {"speed_kmh": speed_kmh},
            )
            for index, speed_kmh in enumerate(columns["speed_kmh"][rows[:, 0]])
        ]
    )
