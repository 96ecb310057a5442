"""Running the safety monitors: on scenarios in the engine, and on simulated trips."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gencl.driving.envelope import Envelope
from gencl.driving.inputs import ABSENT, INPUTS, KMH_PER_MPS, RECORDED_INPUTS
from gencl.driving.motion import MOTION_STATEMENTS
from gencl.driving.noise import RANDOM_STATES, build_random_state
from gencl.driving.sensor_noise import build_sensor_noise_program
from gencl.driving.signals import get_custom_name
from gencl.engine.batch import EpisodeBatch, RolloutInput
from gencl.engine.environment import Environment
from gencl.rules.primitives import STEP_S
from gencl.rules.program import Program
from gencl.safety.monitors import RULE_MONITORS, TRUE_PREFIX, VIOLATION_MESSAGES, format_monitors
from gencl.safety.scenarios import DURATION_S, Scenarios, format_road
from gencl.traffic.simulator import Trip


def build_safety_environment(
    scenarios: Scenarios, envelope: Envelope, is_constraint: bool = False
) -> Environment:
    """Return the environment of `scenarios`. An agent's cost is 0 unless it violates.

    As a constraint on a search, it counts only what the rules decide.
    """
    channels = {"_time_s": STEP_S * np.arange(round(DURATION_S / STEP_S), dtype=np.float32)}
    no_noise = dict.fromkeys(RANDOM_STATES, 0)
    batch = EpisodeBatch(
        [
            RolloutInput(
                channels,
                row | (no_noise if row["_seed"] < 0 else build_random_state(int(row["_seed"]))),
            )
            for row in scenarios.iter_rows(named=True)
        ]
    )
    road = format_road(envelope)
    # Assigning a parameter to itself makes it a state variable, which keeps its initial value.
    parameters = {name: name for name in scenarios.columns if name.startswith("_")}
    true_names = {
        name.removeprefix(TRUE_PREFIX): name for name in road if name.startswith(TRUE_PREFIX)
    }
    peak_severity = "0"
    for name in RULE_MONITORS if is_constraint else VIOLATION_MESSAGES:
        peak_severity = f"max({name}, {peak_severity})"
    after = (
        format_monitors(envelope, is_constraint)
        | MOTION_STATEMENTS
        | {
            "_position_m": "_position_m + advance_m",
            "_squared_error": f"_squared_error + (1 if {peak_severity} > 1 else 0)",
        }
    )
    environment = Environment.from_text(
        batch, parameters | road, after, (*INPUTS, "acceleration"), ABSENT
    )
    sensors = build_sensor_noise_program("_sensor_noise", true_names)
    return replace(environment, before={**environment.before, **sensors})


def compute_severities(environment: Environment, program: Program) -> np.ndarray:
    """Return the peak severity of `program`, of shape (episodes, VIOLATION_MESSAGES)."""
    traces = environment.build_engine(program).trace_variables(*VIOLATION_MESSAGES)
    return np.array([[trace[-1] for trace in episodes] for episodes in traces.values()]).T


def compute_trip_severities(trips: Sequence[Trip], envelope: Envelope) -> np.ndarray:
    """Return the peak severity of each of `trips`, of shape (trips, VIOLATION_MESSAGES)."""
    rollouts = []
    for trip in trips:
        channels = {name: np.nan_to_num(trip.columns[name], nan=ABSENT) for name in RECORDED_INPUTS}
        speed_kmh = channels["speed_kmh"]
        for name, usual_level in envelope.usual.items():
            levels = trip.columns.get(get_custom_name(name), np.full(len(speed_kmh), np.nan))
            channels[name] = np.nan_to_num(levels, nan=usual_level)
        acceleration = np.diff(speed_kmh, append=speed_kmh[-1]) / KMH_PER_MPS / STEP_S
        true_inputs = {TRUE_PREFIX + name: values for name, values in channels.items()}
        rollouts.append(RolloutInput(channels | true_inputs | {"acceleration": acceleration}))
    environment = Environment.from_text(EpisodeBatch(rollouts), {}, format_monitors(envelope), ())
    return compute_severities(environment, {})
