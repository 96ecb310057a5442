"""Measure the parameters from which SUMO derives the gaps that it accepts for an agent."""

from typing import NamedTuple

import numpy as np

from gencl.driving.agent import Agent
from gencl.driving.completion import TIME_GAP_RANGE_S, compute_speed_limit_ratio
from gencl.driving.inputs import KMH_PER_MPS
from gencl.driving.noise import MAX_NOISE_STD
from gencl.driving.safeguards.kinematics import get_ordinary_braking_ms2
from gencl.driving.safeguards.parameters import Safeguards
from gencl.rules.primitives import STEP_S
from gencl.traffic.following import AVERAGING_STEPS, SETTLING_STEPS, simulate_following

MIN_GAP_M = 1  # SUMO reports a collision below this gap.
LEAD_SPEED_RATIO = 0.7  # The time gap is measured at this fraction of the free speed.


class DriverParameters(NamedTuple):
    standstill_gap_m: float
    time_gap_s: float  # In addition to the standstill gap.
    acceleration_ms2: float
    braking_ms2: float


def measure_driver_parameters(agent: Agent) -> DriverParameters:
    """Return the agent's gaps, its peak acceleration and its ordinary braking limit."""
    limit_kmh = agent.usual_limit_kmh or 50
    speed_factor = compute_speed_limit_ratio(agent) * (agent.factors.speed if agent.factors else 1)
    lead_kmh = LEAD_SPEED_RATIO * speed_factor * limit_kmh
    steady_lead_kmh = np.full(SETTLING_STEPS, lead_kmh)
    departing_lead_kmh = np.r_[np.zeros(100), np.full(300, 3 * limit_kmh)]
    (_, launch_kmh), (gaps_m, _) = simulate_following(
        agent, [steady_lead_kmh, departing_lead_kmh], limit_kmh
    )
    guards = agent.safeguards or Safeguards()
    steady_gap_m = gaps_m[-AVERAGING_STEPS:].mean()
    time_gap_s = KMH_PER_MPS * (steady_gap_m - guards.standstill_gap_m) / lead_kmh
    noise_factor = 1 + MAX_NOISE_STD * (agent.noise.acceleration_ratio if agent.noise else 0)
    return DriverParameters(
        standstill_gap_m=guards.standstill_gap_m,
        time_gap_s=float(np.clip(time_gap_s, *TIME_GAP_RANGE_S)),
        acceleration_ms2=noise_factor * float(np.diff(launch_kmh).max()) / KMH_PER_MPS / STEP_S,
        braking_ms2=get_ordinary_braking_ms2(guards),
    )
