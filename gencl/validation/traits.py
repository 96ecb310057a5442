"""Measuring an agent's traits, such as its cruise speed and time gap, by simulation."""

from collections.abc import Collection, Sequence

import numpy as np

from gencl.driving.agent import Agent
from gencl.driving.envelope import Envelope
from gencl.driving.environment import STANDING_REFERENCE, build_road_environment
from gencl.driving.inputs import KMH_PER_MPS, SIGHT_M
from gencl.driving.lights import GREEN, RED, LightChange
from gencl.engine.batch import EpisodeBatch, RolloutInput
from gencl.rules.primitives import STEP_S
from gencl.traffic.following import SETTLING_STEPS
from gencl.traffic.route import Light
from gencl.validation.following import follow_leads, measure_steady_gaps_m
from gencl.validation.incidents import NO_LOG, IncidentLog
from gencl.validation.situations import ALL_SITUATIONS, SITUATION_INPUTS
from gencl.validation.yellow import (
    APPROACH_LENGTH_M,
    GRID_DISTANCES_M,
    simulate_approach,
    simulate_yellow_decisions,
)

BRAKING_THRESHOLD_MS2 = 0.5
LEAD_SPEED_FRACTION = 0.7  # Following is measured at this fraction of the cruise speed.
LEAD_SPEED_DROP_KMH = 3.0
RESPONSE_WINDOW_STEPS = 40
BOLDNESS_SIGNS = {"cruise_kmh": 1, "launch_ms2": 1, "time_gap_s": -1, "hardest_stop_ms2": -1}


def measure_traits(
    agent: Agent,
    envelope: Envelope,
    situations: Collection[str] = ALL_SITUATIONS,
    log: IncidentLog = NO_LOG,
) -> dict[str, float]:
    """Return the traits of `agent` in those of `situations` that `envelope` contains."""
    absent = {key for key, name in SITUATION_INPUTS.items() if name not in envelope.ranges}
    situations = set(situations) - absent
    has_light = {"light", "red"} <= situations
    has_lead = "lead" in situations

    free_speeds_kmh = simulate_approach(agent, log).columns["speed_kmh"]
    cruise_kmh = float(free_speeds_kmh[-1])
    lead_kmh = LEAD_SPEED_FRACTION * cruise_kmh
    traits: dict[str, float] = {}
    if "road" in situations:
        traits |= _measure_free_driving_traits(agent, envelope, free_speeds_kmh)
    if has_light or has_lead:
        traits["reaction_s"] = _measure_reaction_time_s(agent, lead_kmh, has_light, log)
    if has_lead and cruise_kmh:
        (gap_m,) = measure_steady_gaps_m(agent, [lead_kmh], log)
        traits["time_gap_s"] = KMH_PER_MPS * gap_m / lead_kmh
    if "turn" in situations:
        trip = simulate_approach(agent, log, is_turning=True)
        turn_kmh = np.interp(APPROACH_LENGTH_M, trip.position_m, trip.columns["speed_kmh"])
        traits["turn_kmh"] = float(turn_kmh)
    if has_light:
        traits |= _measure_braking_traits(agent, cruise_kmh, log)
    if "yellow" not in situations:
        traits.pop("hardest_stop_ms2", None)
    return {name: round(float(value), 1) for name, value in traits.items()}


def _measure_free_driving_traits(
    agent: Agent, envelope: Envelope, free_speeds_kmh: np.ndarray
) -> dict[str, float]:
    """Return the traits in `free_speeds_kmh`, the speeds of `agent` from rest on an empty road."""
    cruise_kmh = float(free_speeds_kmh[-1])
    half_speed_step = np.argmax(free_speeds_kmh >= cruise_kmh / 2)
    half_speed_mps = free_speeds_kmh[half_speed_step] / KMH_PER_MPS
    traits = {
        "cruise_kmh": cruise_kmh,
        "launch_ms2": half_speed_mps / STEP_S / max(1, half_speed_step),
    }
    if envelope.limit_kmh:
        limit_kmh = agent.usual_limit_kmh or envelope.limit_kmh
        traits["of_limit_percent"] = 100 * cruise_kmh / limit_kmh
    return traits


def _measure_braking_traits(agent: Agent, cruise_kmh: float, log: IncidentLog) -> dict[str, float]:
    """Return the distance at which `agent` brakes for red, and its hardest stop at yellow."""
    traits = {}
    red_light = Light(at_m=APPROACH_LENGTH_M, change=LightChange.RED_TO_GREEN, trigger_m=0)
    trip = simulate_approach(agent, log, red_light)
    is_braking = np.diff(trip.columns["speed_kmh"]) < -BRAKING_THRESHOLD_MS2 * KMH_PER_MPS * STEP_S
    is_near_light = trip.position_m[:-1] > APPROACH_LENGTH_M - SIGHT_M - 5
    braking_steps = np.flatnonzero(is_braking & is_near_light)
    if len(braking_steps):
        traits["braking_starts_m"] = APPROACH_LENGTH_M - trip.position_m[braking_steps[0]]

    (has_stopped,) = simulate_yellow_decisions(
        agent, np.array([cruise_kmh]), is_turning=False, log=log
    )
    if has_stopped.any():
        min_stop_distance_m = GRID_DISTANCES_M[has_stopped].min()
        traits["hardest_stop_ms2"] = (cruise_kmh / KMH_PER_MPS) ** 2 / (2 * min_stop_distance_m)
    return traits


def _measure_reaction_time_s(
    agent: Agent, lead_kmh: float, has_light: bool, log: IncidentLog
) -> float:
    """Return the time from a stimulus until the acceleration of `agent` reaches half its peak.

    With `has_light`, the stimulus is a red light that turns green while the agent waits at it.
    Otherwise it is a lead at `lead_kmh` that suddenly slows.
    """
    step_count = SETTLING_STEPS + RESPONSE_WINDOW_STEPS
    is_after_stimulus = np.arange(step_count) >= SETTLING_STEPS
    if has_light:
        channels = {
            "light": np.where(is_after_stimulus, GREEN, RED),
            "recorded_light_distance_m": np.full(step_count, 10.0),
        }
        batch = EpisodeBatch([RolloutInput(channels, {"speed_kmh": 0})])
        environment = build_road_environment(batch, STANDING_REFERENCE)
        engine = environment.build_engine(agent.build_program())
        traces = engine.trace_variables("speed_kmh", "light_distance_m")
        log.add_rollouts(light=[channels["light"]], **traces)
        (speeds_kmh,) = traces["speed_kmh"]
    else:
        lead_speeds_kmh = np.where(is_after_stimulus, lead_kmh - LEAD_SPEED_DROP_KMH, lead_kmh)
        (speeds_kmh,), _ = follow_leads(agent, [lead_speeds_kmh], log)
    speed_changes_kmh = np.abs(np.diff(speeds_kmh)[is_after_stimulus[1:]])
    return STEP_S * float(np.argmax(speed_changes_kmh >= speed_changes_kmh.max() / 2))


def compute_boldness(driver_traits: Sequence[dict[str, float]]) -> np.ndarray:
    """Return each driver's boldness as a z-score, from the traits that all of them have."""
    signed_scores = [
        sign * _standardize_values(np.array([traits[name] for traits in driver_traits]))
        for name, sign in BOLDNESS_SIGNS.items()
        if all(name in traits for traits in driver_traits)
    ]
    return _standardize_values(sum(signed_scores, np.zeros(len(driver_traits))))


def _standardize_values(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / (values.std() or 1)
