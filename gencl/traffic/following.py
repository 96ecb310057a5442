"""Simulation of a single agent behind a lead vehicle with a prescribed speed profile."""

from collections.abc import Sequence

import numpy as np

from gencl.driving.agent import Agent
from gencl.driving.environment import STANDING_REFERENCE, build_road_environment
from gencl.driving.inputs import ABSENT, KMH_PER_MPS, SPEED_LIMIT
from gencl.driving.motion import compute_advances_m
from gencl.engine.batch import EpisodeBatch, RolloutInput
from gencl.engine.simd import Floats

INITIAL_STANDSTILL_GAP_M = 4
INITIAL_TIME_GAP_S = 1.3
SETTLING_STEPS = 1800
AVERAGING_STEPS = 100  # The steady gap is the mean over the last of the SETTLING_STEPS.


def simulate_following(
    agent: Agent, lead_profiles_kmh: Sequence[np.ndarray], limit_kmh: float = ABSENT
) -> tuple[list[Floats], list[Floats]]:
    """Return the speeds (km/h) and gaps (m) of `agent` behind each of `lead_profiles_kmh`.

    A profile has one speed per step. The agent starts at the lead's speed and at a typical gap.
    """
    batch = EpisodeBatch([build_following_input(p, limit_kmh) for p in lead_profiles_kmh])
    engine = build_road_environment(batch, STANDING_REFERENCE).build_engine(agent.build_program())
    speeds_kmh, gaps_m = engine.trace_variables("speed_kmh", "lead_gap_m").values()
    return speeds_kmh, gaps_m


def build_following_input(lead_speed_kmh: np.ndarray, limit_kmh: float) -> RolloutInput:
    initial_speed_kmh = lead_speed_kmh[0]
    initial_gap_m = INITIAL_STANDSTILL_GAP_M + INITIAL_TIME_GAP_S * initial_speed_kmh / KMH_PER_MPS
    lead_travel_m = np.r_[0, np.cumsum(compute_advances_m(lead_speed_kmh)[:-1])]
    channels = {
        "recorded_lead_gap_m": initial_gap_m + lead_travel_m,
        "lead_speed_kmh": lead_speed_kmh,
        SPEED_LIMIT: np.full(len(lead_speed_kmh), limit_kmh),
    }
    return RolloutInput(channels, {"speed_kmh": initial_speed_kmh})
