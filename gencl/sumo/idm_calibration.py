"""Calibration of SUMO's IDM to an agent: first its steady-state gaps, then its dynamics.

A single fit to trajectories would trade the time gap against the acceleration, and so distort the
capacity, which depends on the steady-state gaps.
"""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from gencl.driving.agent import Agent
from gencl.driving.car import CAR_SCOPE
from gencl.driving.completion import compute_speed_limit_ratio
from gencl.driving.environment import MOVING_REFERENCE, build_road_environment
from gencl.driving.inputs import ABSENT, KMH_PER_MPS, SPEED_LIMIT
from gencl.driving.motion import compute_advances_m
from gencl.driving.safeguards.parameters import FULL_BRAKING_MS2
from gencl.driving.signals import INPUT_SCOPE
from gencl.engine.batch import EpisodeBatch, RolloutInput
from gencl.engine.engine import ConstantEvaluator
from gencl.rules.primitives import STEP_S
from gencl.rules.program import parse_program
from gencl.rules.tree import Name
from gencl.traffic.following import AVERAGING_STEPS, SETTLING_STEPS, simulate_following
from gencl.traffic.road import CAR_LENGTH_M
from gencl.training.replay import compute_rms
from gencl.validation.card_conditions import URBAN_LIMIT_KMH

# The IDM in terms of SUMO's vType attributes. Unlike the baseline IDM, it has a free exponent.
IDM_STATEMENTS = {
    "v": f"speed_kmh / {KMH_PER_MPS}",
    "closing": f"v - lead_speed_kmh / {KMH_PER_MPS}",
    "desired_gap": "minGap + max(0, v * tau + v * closing / (2 * sqrt(accel * decel)))",
    "gap_ratio": f"desired_gap / max(lead_gap_m, 0.1) if lead_gap_m < {ABSENT} else 0",
    "speed_ratio": f"max(0.001, speed_kmh / (speedFactor * {SPEED_LIMIT}))",
    "response": "accel * (1 - exp(delta * log(speed_ratio)) - gap_ratio ** 2)",
}
# These stay within the ranges in which SUMO's junction and lane-change models work.
STEADY_STATE_BOUNDS = {"tau": (0.3, 4), "minGap": (1, 15), "delta": (1, 10)}
DYNAMICS_GRID = {"accel": np.geomspace(0.5, 4, 32), "decel": np.array([2, 3, 4.5, 6])}
STEADY_SPEED_RATIOS = np.linspace(0.1, 0.9, 9)  # Relative to the agent's free speed.
# Lead speeds at equal intervals, relative to the agent's free speed. Above 1, the lead pulls away.
CALIBRATION_PROFILES = (
    (0, 0, 0.8, 0.8, 0.8, 0.4, 0.4, 0, 0),
    (0, 0.5, 0.5, 0.5, 0.9, 0.6, 0.3, 0.7, 0.7),
    (0, 1.6, 1.6, 1.2, 0, 0, 0, 0, 0),
)
VALIDATION_PROFILE = (0, 0.7, 0.7, 0.2, 0.6, 0.6, 0, 0, 1.4, 1.4, 0.5, 0.5, 0.5)
URBAN_INTERVAL_S = 10  # Of a profile. It grows with the speed, to keep accelerations realistic.
GAP_WEIGHT_KMH_PER_M = 0.3  # Converts a gap error to an equivalent speed error.


class VehicleType(NamedTuple):
    """SUMO's vType attributes, and their errors against the agent on VALIDATION_PROFILE."""

    attributes: dict[str, float]
    speed_rmse_kmh: float
    gap_rmse_m: float


class Trajectory(NamedTuple):
    """An agent's response to a lead, with one value per step."""

    lead_speeds_kmh: np.ndarray
    speeds_kmh: np.ndarray
    gaps_m: np.ndarray


def build_idm_agent(attributes: Mapping[str, float]) -> Agent:
    """Return an agent that follows like SUMO's IDM with the vType `attributes`."""
    constants = {name: f"{value:g}" for name, value in attributes.items()}
    signals = parse_program(constants | IDM_STATEMENTS, INPUT_SCOPE)
    car = parse_program({"acceleration": f"max(-{FULL_BRAKING_MS2}, command)"}, CAR_SCOPE)
    return Agent({"idm": Name("response")}, {"idm": None}, car, signals=signals)


def calibrate_vehicle_type(agent: Agent, limit_kmh: float) -> VehicleType:
    """Fit the IDM to the agent's car following, and validate it behind a different lead."""
    speed_factor = compute_speed_limit_ratio(agent) * (agent.factors.speed if agent.factors else 1)
    free_speed_kmh = speed_factor * limit_kmh
    profiles = (VALIDATION_PROFILE, *CALIBRATION_PROFILES)
    leads_kmh = [interpolate_lead_speeds_kmh(profile, free_speed_kmh) for profile in profiles]
    leads_kmh += [np.full(SETTLING_STEPS, ratio * free_speed_kmh) for ratio in STEADY_SPEED_RATIOS]
    trajectories = list(
        map(Trajectory, leads_kmh, *simulate_following(agent, leads_kmh, limit_kmh))
    )

    attributes = {"speedFactor": round(speed_factor, 3)}
    attributes |= _fit_steady_state(trajectories[len(profiles) :], free_speed_kmh)
    attributes |= _fit_dynamics(trajectories[1 : len(profiles)], attributes, limit_kmh)

    held_out = trajectories[0]
    (speeds_kmh,), (gaps_m,) = simulate_following(
        build_idm_agent(attributes), [held_out.lead_speeds_kmh], limit_kmh
    )
    return VehicleType(
        attributes,
        speed_rmse_kmh=round(compute_rms(held_out.speeds_kmh - speeds_kmh) or 0, 1),
        gap_rmse_m=round(compute_rms(held_out.gaps_m - gaps_m) or 0, 1),
    )


def interpolate_lead_speeds_kmh(profile: Sequence[float], free_speed_kmh: float) -> np.ndarray:
    """Return the lead's speed in each step, given its relative speeds at equal intervals."""
    interval_s = URBAN_INTERVAL_S * max(1, free_speed_kmh / URBAN_LIMIT_KMH)
    positions = np.arange(0, len(profile) - 1, STEP_S / interval_s)
    return free_speed_kmh * np.interp(positions, range(len(profile)), profile)


def _fit_steady_state(
    trajectories: Sequence[Trajectory], free_speed_kmh: float
) -> dict[str, float]:
    """Return the parameters that minimise the relative error of the flow at each steady speed."""
    gaps_m = np.array([trajectory.gaps_m[-AVERAGING_STEPS:].mean() for trajectory in trajectories])
    speeds_mps = STEADY_SPEED_RATIOS * free_speed_kmh / KMH_PER_MPS

    def compute_residuals(parameters: np.ndarray) -> np.ndarray:
        tau_s, min_gap_m, delta = parameters
        idm_gaps_m = (min_gap_m + tau_s * speeds_mps) / np.sqrt(1 - STEADY_SPEED_RATIOS**delta)
        return np.log((idm_gaps_m + CAR_LENGTH_M) / (gaps_m.clip(0) + CAR_LENGTH_M))

    lower, upper = np.transpose(list(STEADY_STATE_BOUNDS.values()))
    result = least_squares(compute_residuals, (lower + upper) / 2, bounds=(lower, upper))
    return dict(zip(STEADY_STATE_BOUNDS, result.x.round(2).tolist(), strict=True))


def _fit_dynamics(
    trajectories: Sequence[Trajectory], attributes: Mapping[str, float], limit_kmh: float
) -> dict[str, float]:
    """Return the point of DYNAMICS_GRID that best reproduces `trajectories`, given `attributes`."""
    episodes = [
        RolloutInput(
            {
                "recorded_lead_gap_m": gaps_m,
                "lead_speed_kmh": lead_speeds_kmh,
                "recorded_next_speed_kmh": speeds_kmh,
                "recorded_advance_m": compute_advances_m(np.r_[0, speeds_kmh])[:-1],
                SPEED_LIMIT: np.full(len(lead_speeds_kmh), limit_kmh),
            },
            {"speed_kmh": 0},
        )
        for lead_speeds_kmh, speeds_kmh, gaps_m in trajectories
    ]
    error = f"(speed_kmh - recorded_next_speed_kmh) ** 2 + ({GAP_WEIGHT_KMH_PER_M} * lag_m) ** 2"
    environment = build_road_environment(
        EpisodeBatch(episodes), MOVING_REFERENCE | {"_squared_error": f"_squared_error + {error}"}
    )
    program = build_idm_agent({**attributes, **dict.fromkeys(DYNAMICS_GRID, 1)}).build_program()
    candidates = np.array(list(product(*DYNAMICS_GRID.values()))).round(2)
    evaluator = ConstantEvaluator(environment.build_engine(program), list(DYNAMICS_GRID))
    best = candidates[evaluator.compute_losses(candidates).argmin()]
    return dict(zip(DYNAMICS_GRID, best.tolist(), strict=True))
