"""Standard experiments on an agent. They define each trait, whatever the form of the rules."""

import numpy as np

from gencl.driving.agent import Agent
from gencl.driving.environment import STANDING_REFERENCE, build_road_environment
from gencl.driving.inputs import ABSENT, KMH_PER_MPS
from gencl.driving.lights import GREEN, RED
from gencl.engine.batch import EpisodeBatch, RolloutInput
from gencl.rules.primitives import STEP_S
from gencl.traffic.following import build_following_input

SETTLING_STEPS = 1500
RESPONSE_STEPS = 40
LEAD_SPEED_DROP_KMH = 3
# A delay and a lag reach this level after the sum of their times. Data hardly tell the two apart.
RESPONSE_LEVEL = 0.632
RED_LIGHT_DISTANCE_M = 600
BRAKING_SPEED_RATIOS = (0.8, 0.2)  # Of the free speed: the part of a stop that is averaged.


class Experiments:
    """Three runs: behind a lead that suddenly slows, on an empty road, and to a red light."""

    def __init__(self, lead_speed_kmh: float) -> None:
        self._lead_speed_kmh = lead_speed_kmh
        is_after = np.arange(SETTLING_STEPS + RESPONSE_STEPS) >= SETTLING_STEPS
        following = build_following_input(lead_speed_kmh - LEAD_SPEED_DROP_KMH * is_after, ABSENT)
        light = {
            "light": np.where(is_after, GREEN, RED),
            "recorded_light_distance_m": np.full(len(is_after), RED_LIGHT_DISTANCE_M),
        }
        absent = dict.fromkeys((*following.channels, *light), np.full(len(is_after), ABSENT))
        rollouts = [
            RolloutInput(absent | dict(following.channels), following.initial_state),
            RolloutInput(absent, {"speed_kmh": 0}),
            RolloutInput(absent | light, {"speed_kmh": 0}),
        ]
        self._environment = build_road_environment(EpisodeBatch(rollouts), STANDING_REFERENCE)

    @np.errstate(divide="ignore", invalid="ignore")
    def measure_agent(self, agent: Agent) -> dict[str, float]:
        """Return each measure. One that is undefined for `agent` is not finite."""
        engine = self._environment.build_engine(agent.build_program())
        speeds_kmh, gaps_m = engine.trace_variables("speed_kmh", "lead_gap_m").values()
        following_kmh, free_kmh, light_kmh = np.array(speeds_kmh, float)
        keeps_up = abs(following_kmh[SETTLING_STEPS - 1] - self._lead_speed_kmh) < 1
        time_gap_s = KMH_PER_MPS * float(gaps_m[0][SETTLING_STEPS - 1]) / self._lead_speed_kmh
        free_speed_kmh = free_kmh[-RESPONSE_STEPS:].mean()
        launch_s = STEP_S * _find_crossing(np.r_[0, free_kmh], free_speed_kmh / 2)
        return {
            "lead_reaction_s": _measure_reaction_s(-following_kmh) if keeps_up else np.nan,
            "green_reaction_s": _measure_reaction_s(light_kmh),
            "time_gap_s": time_gap_s if keeps_up else np.nan,
            "free_speed_kmh": free_speed_kmh,
            "launch_ms2": free_speed_kmh / 2 / KMH_PER_MPS / launch_s,
            "comfortable_braking_ms2": _measure_braking_ms2(light_kmh[:SETTLING_STEPS]),
        }


def _find_crossing(values: np.ndarray, level: float) -> float:
    """Return the fractional index at which `values` first rise above `level`, or NaN."""
    index = int(np.argmax(values > level))
    if not index:
        return np.nan
    return index - (values[index] - level) / (values[index] - values[index - 1])


def _measure_reaction_s(speeds_kmh: np.ndarray) -> float:
    """Return the time until the acceleration has made RESPONSE_LEVEL of its rise."""
    accelerations = np.diff(speeds_kmh[SETTLING_STEPS - 2 :])
    rises = accelerations - accelerations[0]
    # An immediate response crosses at the index RESPONSE_LEVEL.
    return STEP_S * (_find_crossing(rises, RESPONSE_LEVEL * rises.max()) - RESPONSE_LEVEL)


def _measure_braking_ms2(speeds_kmh: np.ndarray) -> float:
    """Return the mean deceleration over the distance between the BRAKING_SPEED_RATIOS."""
    speeds_mps = speeds_kmh[np.argmax(speeds_kmh) :] / KMH_PER_MPS
    high_mps, low_mps = speeds_mps[0] * np.array(BRAKING_SPEED_RATIOS)
    crossings = [_find_crossing(-speeds_mps, -level) for level in (high_mps, low_mps)]
    positions_m = STEP_S * (np.cumsum(speeds_mps) - speeds_mps / 2)
    start_m, end_m = np.interp(crossings, np.arange(len(speeds_mps)), positions_m)
    return float((high_mps**2 - low_mps**2) / (2 * (end_m - start_m)))
