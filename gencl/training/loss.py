"""The loss (5.3.1.4): an agent drives recorded episodes in a closed loop, against the recording."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gencl.config.schema import FitnessSettings
from gencl.driving.agent import Agent
from gencl.driving.environment import MOVING_REFERENCE, build_road_environment
from gencl.driving.inputs import ABSENT, KMH_PER_MPS, LOOKAHEAD_M, is_distance
from gencl.driving.lights import RED
from gencl.driving.motion import VIOLATION_STATEMENTS, compute_advances_m, find_line_crossings
from gencl.engine.batch import EpisodeBatch, RolloutInput
from gencl.engine.environment import Environment
from gencl.observer.episodes import Episodes
from gencl.observer.lane_changes import DECISION
from gencl.observer.samples import Columns
from gencl.recordings.layout import LANE_COLUMNS
from gencl.rules.primitives import STEP_S

MIN_EPISODES_WITHOUT_JITTER = 100
MAX_STORED_FITNESS_MINUTES = 600
RED_LIGHT_PENALTY_STEPS = 100  # Running a red light costs as much as a collision of this duration.


def build_rollout_input(episode: Columns, weight: float) -> RolloutInput:
    """Return the input channels and the initial state for one rollout of `episode`."""
    speed_kmh = episode["speed_kmh"]
    is_red = episode["light"] == RED
    driver_ran_red = find_line_crossings(episode["light_distance_m"], is_red).any()
    channels = {}
    for name, values in episode.items():
        if name in (*LANE_COLUMNS, DECISION):
            continue
        # The environment computes the agent's version of these under the unprefixed name.
        is_reference = is_distance(name) or name in ("speed_kmh", "pedal")
        filled = np.where(np.isnan(values), ABSENT, values)
        channels[f"recorded_{name}" if is_reference else name] = filled
    channels["recorded_advance_m"] = compute_advances_m(speed_kmh)
    channels["recorded_next_speed_kmh"] = np.append(speed_kmh[1:], speed_kmh[-1])
    channels["must_stop"] = is_red & ~driver_ran_red
    return RolloutInput(channels, {"speed_kmh": speed_kmh[0], "lag_m": 0}, weight)


def build_episode_batch(
    episodes: Episodes,
    jitter_s: float = 0,
    exponent: float = 1,
    group_drivers: Sequence[str] = (),
) -> EpisodeBatch:
    """Return a batch with one rollout for each episode and light timing.

    In a small sample, an episode in which the light changes is repeated with the changes `jitter_s`
    earlier and later. `exponent` is that of the power mean over rollouts. If there are
    `group_drivers`, a rollout's group is its driver's index in them.
    """
    jitter_steps = round(jitter_s / STEP_S) if len(episodes) < MIN_EPISODES_WITHOUT_JITTER else 0
    jitter_shifts = sorted({-jitter_steps, 0, jitter_steps})
    weights = episodes.index["weight"] / episodes.index["weight"].sum()
    rollout_inputs = []
    for episode, weight, driver in zip(episodes, weights, episodes.index["driver"], strict=True):
        light = episode["light"]
        step_indices = np.arange(len(light))
        shifts = jitter_shifts if jitter_steps and len(np.unique(light)) > 1 else [0]
        group = group_drivers.index(driver) if group_drivers else 0
        for shift in shifts:
            variant = episode | {"light": light.take(step_indices + shift, mode="clip")}
            rollout_input = build_rollout_input(variant, weight / len(shifts))
            rollout_inputs.append(replace(rollout_input, group=group))
    return EpisodeBatch(rollout_inputs, exponent)


def build_closed_loop(
    episodes: Episodes,
    fitness: FitnessSettings,
    group_drivers: Sequence[str] = (),
) -> Environment:
    """Return the environment that computes the loss defined by `fitness` on `episodes`."""
    after = VIOLATION_STATEMENTS | _build_cost_statements(episodes, fitness) | MOVING_REFERENCE
    batch = build_episode_batch(episodes, fitness.jitter_s, fitness.exponent, group_drivers)
    return build_road_environment(batch, after)


def build_open_loop(episodes: Episodes) -> Environment:
    """Return the loss of input-output mapping (7.1.2): each step starts from the recorded state."""
    state_names = (*filter(is_distance, episodes.columns), "speed_kmh")
    before = {name: f"recorded_{name}" for name in state_names}
    recorded_acceleration = f"(recorded_next_speed_kmh - speed_kmh) / {KMH_PER_MPS * STEP_S:.2f}"
    after = {
        "error": f"acceleration - {recorded_acceleration}",
        "_squared_error": "_squared_error + error * error",
    }
    return build_road_environment(build_episode_batch(episodes), after, before)


def compute_training_error(agent: Agent, episodes: Episodes, fitness: FitnessSettings) -> float:
    """Return the fitness stored in agent files: on a fixed sample, with no jitter or size term."""
    sample = episodes.sample(MAX_STORED_FITNESS_MINUTES, seed=0)
    environment = build_closed_loop(sample, fitness.model_copy(update={"jitter_s": 0}))
    return environment.build_engine(agent.build_program()).compute_loss()


def _build_cost_statements(episodes: Episodes, fitness: FitnessSettings) -> dict[str, str]:
    """Return the statements that add one step's errors and penalties to the cost accumulators."""
    statements = {"error": "speed_kmh - recorded_speed_kmh"}
    absolute_terms = ["_absolute_error"]
    if fitness.speed_error == "rms":
        statements["_squared_error"] = "_squared_error + error * error"
    else:
        absolute_terms.append("abs(error)")

    if fitness.gap_weight and episodes.has_values("lead_gap_m"):
        following_weight = fitness.distance_weight + fitness.gap_weight
        statements["_drift"] = (
            f"lag_m * ({following_weight} if recorded_lead_gap_m < {LOOKAHEAD_M}"
            f" else {fitness.distance_weight})"
        )
    elif fitness.distance_weight:
        statements["_drift"] = f"lag_m * {fitness.distance_weight}"
    if "_drift" in statements:
        absolute_terms.append("abs(_drift)")

    if fitness.pedal_weight:
        pedal_error = f"abs(command - recorded_pedal) * {fitness.pedal_weight}"
        absolute_terms.append(f"({pedal_error} if recorded_pedal < {ABSENT} else 0)")
    if fitness.fault_weight and episodes.has_values("light"):
        absolute_terms.append(f"ran_red * {RED_LIGHT_PENALTY_STEPS * fitness.fault_weight}")
    if fitness.fault_weight and episodes.has_values("lead_gap_m"):
        absolute_terms.append(f"collided * {fitness.fault_weight}")
    return statements | {"_absolute_error": " + ".join(absolute_terms)}
