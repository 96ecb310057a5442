"""Simulating an agent's decision to stop or proceed at a yellow light (Figures 26 and 27)."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from gencl.driving.agent import Agent
from gencl.driving.envelope import Envelope
from gencl.driving.environment import STANDING_REFERENCE, build_road_environment
from gencl.driving.inputs import ABSENT, SIGHT_M, SPEED_LIMIT
from gencl.driving.lights import LightChange, compute_colour
from gencl.driving.motion import is_before_line
from gencl.engine.batch import EpisodeBatch, RolloutInput
from gencl.rules.primitives import STEP_S
from gencl.traffic.route import Light, Route, Turn
from gencl.traffic.simulator import Trip, Vehicle, simulate_trips
from gencl.validation.incidents import NO_LOG, IncidentLog

TRIGGER_DISTANCES_M = (10, 20, 30, 40, 50, 100)
APPROACH_LENGTH_M = 600  # Long enough for an agent to reach its cruise speed.
GRID_DISTANCES_M = np.arange(4, SIGHT_M, 3.0)
GRID_SPEED_COUNT = 16


def simulate_approach(
    agent: Agent, log: IncidentLog, light: Light | None = None, is_turning: bool = False
) -> Trip:
    """Return the trip of `agent` to an intersection at APPROACH_LENGTH_M, and 30 m beyond it."""
    route = Route(
        length_m=APPROACH_LENGTH_M + 30,
        minutes=5,
        lights=(light,) if light else (),
        turns=(Turn(at_m=APPROACH_LENGTH_M),) if is_turning else (),
    )
    (trip,) = simulate_trips(route, [Vehicle(agent)])
    log.add_trip(trip)
    return trip


def simulate_yellow_approaches(
    agent: Agent, is_turning: bool, log: IncidentLog = NO_LOG
) -> list[dict[str, Any]]:
    """Return a curve of speed and context over distance for each of TRIGGER_DISTANCES_M.

    The light turns yellow when `agent` is at that distance from it.
    """
    curves = []
    for trigger_m in TRIGGER_DISTANCES_M:
        light = Light(at_m=APPROACH_LENGTH_M, trigger_m=trigger_m)
        trip = simulate_approach(agent, log, light, is_turning)
        distance_m = APPROACH_LENGTH_M - trip.position_m
        is_plotted = distance_m < SIGHT_M + 10
        columns: dict[str, np.ndarray] = {
            "distance_m": distance_m,
            "speed_kmh": trip.columns["speed_kmh"],
            "context": trip.columns["context"],
        }
        curve: dict[str, Any] = {"change_m": trigger_m}
        for name, values in columns.items():
            curve[name] = values[is_plotted].astype(float).round(1).tolist()
        curves.append(curve)
    return curves


def simulate_yellow_decisions(
    agent: Agent,
    speeds_kmh: np.ndarray,
    is_turning: bool,
    distances_m: Sequence[float] | np.ndarray = GRID_DISTANCES_M,
    limit_kmh: float = ABSENT,
    log: IncidentLog = NO_LOG,
) -> np.ndarray:
    """Return whether `agent` stops before the line, as an array of shape (speeds, distances).

    `speeds_kmh` and `distances_m` give its state at the moment when the light turns yellow.
    """
    time_s = np.arange(0, 15, STEP_S)
    shared_channels = {
        "light": compute_colour(LightChange.GREEN_TO_RED, 60, time_s),
        SPEED_LIMIT: np.full(len(time_s), limit_kmh),
    }
    distance_channels = ["recorded_light_distance_m"]
    if is_turning:
        distance_channels.append("recorded_turn_distance_m")
    rollouts = [
        RolloutInput(
            shared_channels | dict.fromkeys(distance_channels, np.full(len(time_s), distance_m)),
            {"speed_kmh": speed_kmh},
        )
        for speed_kmh in speeds_kmh
        for distance_m in distances_m
    ]
    environment = build_road_environment(EpisodeBatch(rollouts), STANDING_REFERENCE)
    engine = environment.build_engine(agent.build_program())
    traces = engine.trace_variables("speed_kmh", "light_distance_m")
    log.add_rollouts(light=[shared_channels["light"]] * len(rollouts), **traces)
    final_distances_m = np.reshape(
        [trace[-1] for trace in traces["light_distance_m"]], (len(speeds_kmh), -1)
    )
    return is_before_line(final_distances_m)


def measure_yellow_response(
    agent: Agent, envelope: Envelope, situations: Collection[str], log: IncidentLog
) -> dict[str, Any]:
    """Return the approach curves and the decision grid of `agent`, for each movement.

    The movements are "straight" and, if `situations` includes turns, "turning". The result is empty
    if `situations` does not include yellow.
    """
    if "yellow" not in situations:
        return {}
    movements = ["straight", "turning"] if "turn" in situations else ["straight"]
    speeds_kmh = np.linspace(0, envelope.top_speed_kmh, GRID_SPEED_COUNT + 1)[1:]
    responses = {}
    for movement in movements:
        is_turning = movement == "turning"
        responses[movement] = {
            "approaches": simulate_yellow_approaches(agent, is_turning, log),
            "speeds_kmh": speeds_kmh.tolist(),
            "distances_m": GRID_DISTANCES_M.tolist(),
            "stops": simulate_yellow_decisions(agent, speeds_kmh, is_turning, log=log).tolist(),
        }
    return responses
