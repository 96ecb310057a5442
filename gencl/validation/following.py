"""Simulating an agent behind a scripted lead, with its incidents logged."""

from collections.abc import Sequence

import numpy as np

from gencl.driving.agent import Agent
from gencl.driving.inputs import ABSENT
from gencl.engine.simd import Floats
from gencl.traffic.following import AVERAGING_STEPS, SETTLING_STEPS, simulate_following
from gencl.validation.incidents import IncidentLog


def follow_leads(
    agent: Agent,
    lead_profiles_kmh: Sequence[np.ndarray],
    log: IncidentLog,
    limit_kmh: float = ABSENT,
) -> tuple[list[Floats], list[Floats]]:
    """Return the speeds (km/h) and gaps (m) of `agent` behind each of `lead_profiles_kmh`."""
    speeds_kmh, gaps_m = simulate_following(agent, lead_profiles_kmh, limit_kmh)
    log.add_rollouts(speed_kmh=speeds_kmh, lead_gap_m=gaps_m)
    return speeds_kmh, gaps_m


def measure_steady_gaps_m(
    agent: Agent, speeds_kmh: Sequence[float], log: IncidentLog, limit_kmh: float = ABSENT
) -> np.ndarray:
    """Return the equilibrium gap of `agent` behind a lead at each of the constant `speeds_kmh`."""
    lead_profiles_kmh = [np.full(SETTLING_STEPS, float(speed_kmh)) for speed_kmh in speeds_kmh]
    _, gap_traces_m = follow_leads(agent, lead_profiles_kmh, log, limit_kmh)
    return np.array([gap_m[-AVERAGING_STEPS:].mean() for gap_m in gap_traces_m])
