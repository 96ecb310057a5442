"""Replaying recorded episodes with an agent, and scoring each replay against its recording."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from gencl.config.schema import FitnessSettings
from gencl.driving.agent import Agent
from gencl.driving.inputs import KMH_PER_MPS, SIGHT_M
from gencl.driving.noise import build_random_state
from gencl.engine.batch import EpisodeBatch
from gencl.engine.environment import Environment
from gencl.engine.simd import Floats
from gencl.observer.cleaning import DISTANCE_JUMP_M
from gencl.observer.episodes import LABELS, Episodes
from gencl.observer.samples import Columns
from gencl.observer.segmentation import STOPPED_KMH
from gencl.training.loss import build_closed_loop, build_rollout_input

MIN_HEADWAY_SPEED_KMH = 10


@dataclass(frozen=True)
class Replay:
    """An agent's trajectory on one episode. Each array has one element per recorded step."""

    recorded: Columns  # the recorded episode
    speed_kmh: Floats
    lag_m: Floats  # how far the agent is behind the recorded position
    context_indices: Floats  # the active context, as an index into `contexts`
    contexts: list[str]
    ran_red: bool  # whether the agent ran a red light that the recorded driver did not


def replay_episodes(agent: Agent, episodes: Episodes) -> list[Replay]:
    """Return a rollout of `agent` from the first step of each episode."""
    return next(replay_agents([agent], episodes))


def replay_agents(agents: Iterable[Agent], episodes: Episodes) -> Iterator[list[Replay]]:
    """Yield `replay_episodes` for each of `agents`, from one episode batch."""
    environment = build_closed_loop(episodes, FitnessSettings(jitter_s=0))
    recordings = list(episodes)
    for agent in agents:
        yield _replay_agent(agent, environment, recordings)


def replay_with_noise(agent: Agent, episodes: Episodes, seed_count: int) -> list[list[Replay]]:
    """Return `seed_count` replays of `episodes`, with a different random state in each rollout."""
    recordings = list(episodes)
    rollouts = [build_rollout_input(episode, 1) for episode in recordings]
    batch = EpisodeBatch(
        [
            replace(rollout, initial_state={**rollout.initial_state, **build_random_state(seed)})
            for seed, rollout in enumerate(rollouts * seed_count)
        ]
    )
    environment = replace(build_closed_loop(episodes, FitnessSettings(jitter_s=0)), batch=batch)
    replays = _replay_agent(agent, environment, recordings * seed_count)
    return [
        replays[start : start + len(episodes)] for start in range(0, len(replays), len(episodes))
    ]


def _replay_agent(
    agent: Agent, environment: Environment, episodes: Sequence[Columns]
) -> list[Replay]:
    engine = environment.build_engine(agent.build_program())
    traces = engine.trace_variables("speed_kmh", "lag_m", "context", "ran_red").values()
    # A trace holds the state after each step, so speed and lag are shifted by one step.
    return [
        Replay(
            episode,
            np.append(episode["speed_kmh"][0], speed_kmh[:-1]),
            np.append(np.float32(0), lag_m[:-1]),
            context,
            agent.context_names,
            bool(ran_red.any()),
        )
        for episode, speed_kmh, lag_m, context, ran_red in zip(episodes, *traces, strict=True)
    ]


def compute_rms(values: np.ndarray) -> float | None:
    """Return the root mean square of `values`, or None if it is empty."""
    return float(np.sqrt(np.mean(np.square(values, dtype=float)))) if len(values) else None


def score_replay(replay: Replay) -> dict[str, float | bool | None]:
    """Return the metrics of `replay` by name. One that applies at no step is None."""
    recorded_speed_kmh = replay.recorded["speed_kmh"]
    recorded_gap_m = replay.recorded["lead_gap_m"]
    gap_m = recorded_gap_m + replay.lag_m
    is_following = recorded_gap_m < SIGHT_M
    is_moving = np.minimum(recorded_speed_kmh, replay.speed_kmh) > MIN_HEADWAY_SPEED_KMH
    has_headway = is_following & is_moving
    headway_errors_s = KMH_PER_MPS * (
        gap_m[has_headway] / replay.speed_kmh[has_headway]
        - recorded_gap_m[has_headway] / recorded_speed_kmh[has_headway]
    )
    agent_stopped = replay.speed_kmh.min() < STOPPED_KMH
    driver_stopped = recorded_speed_kmh.min() < STOPPED_KMH
    is_same_lead = np.abs(np.diff(recorded_gap_m)) < DISTANCE_JUMP_M
    return {
        "speed_rmse_kmh": compute_rms((replay.speed_kmh - recorded_speed_kmh)[1:]),
        "position_rmse_m": compute_rms(replay.lag_m),
        "gap_rmse_m": compute_rms(replay.lag_m[is_following]),
        "headway_rmse_s": compute_rms(headway_errors_s),
        "stop_or_go_agreement": bool(agent_stopped == driver_stopped),
        "red_lights_run": replay.ran_red,
        "collisions": bool(((gap_m[:-1] >= 0) & (gap_m[1:] < 0) & is_same_lead).any()),
    }


def score_replays(episodes: Episodes, replays: list[Replay]) -> pl.DataFrame:
    """Return one row per episode, with its labels and the metrics of its replay."""
    rows = [score_replay(replay) for replay in replays]
    metrics = pl.DataFrame(rows, dict.fromkeys(rows[0], pl.Float64))
    return episodes.index.select(*LABELS, "first").hstack(metrics)
