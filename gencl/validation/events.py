"""Detecting collisions, red-light violations, stalls and missed turns in a trajectory."""

from collections.abc import Mapping

import numpy as np

from gencl.driving.inputs import AT_TURN_M, KMH_PER_MPS, PAST_LIGHT_M, SIGHT_M
from gencl.driving.lights import GREEN
from gencl.driving.motion import LINE_CROSSING_M, RED_GRACE_S, has_been_red, has_held_for
from gencl.driving.safeguards.parameters import FULL_BRAKING_MS2
from gencl.observer.cleaning import DISTANCE_JUMP_M
from gencl.rules.primitives import STEP_S

STOP_THRESHOLD_KMH = 2
MIN_STALL_S = 8
MAX_QUEUE_GAP_M = 25  # A lead at a larger gap is no reason to stand.
TRAJECTORY_COLUMNS = (
    "speed_kmh",
    "light",
    "light_distance_m",
    "turn_distance_m",
    "lead_gap_m",
    "lead_speed_kmh",
)

# TRAJECTORY_COLUMNS as one car sensed them at each step, with NaN where an input is absent. A row
# of NaN separates two rollouts.
Trajectory = Mapping[str, np.ndarray]


def find_events(
    trajectory: Trajectory, turn_bound_kmh: float | None = None, red_grace_s: float = RED_GRACE_S
) -> dict[str, np.ndarray]:
    """Return the step at which each event occurs, by kind.

    Crossing within `red_grace_s` of the onset of red is no event. Without `turn_bound_kmh`, no turn
    counts as missed.
    """
    distance_m = trajectory["light_distance_m"]
    is_crossing = np.r_[False, distance_m[:-1] > -LINE_CROSSING_M] & (
        distance_m <= -LINE_CROSSING_M
    )
    is_too_fast = trajectory["speed_kmh"] > (turn_bound_kmh or np.inf)
    is_in_turn = np.abs(trajectory["turn_distance_m"]) < AT_TURN_M
    return {
        "collision": _find_collisions(trajectory),
        "red_light": np.flatnonzero(is_crossing & has_been_red(trajectory["light"], red_grace_s)),
        "stall": _find_onsets(has_held_for(is_idle(trajectory), MIN_STALL_S)),
        "missed_turn": _find_onsets(is_in_turn & is_too_fast),
    }


def is_waiting_at_light(trajectory: Trajectory) -> np.ndarray:
    """Return a mask of the steps at which the car stands at a light that is not green."""
    distance_m = trajectory["light_distance_m"]
    is_at_light = (distance_m < SIGHT_M) & (distance_m > -PAST_LIGHT_M)
    is_stopped = trajectory["speed_kmh"] < STOP_THRESHOLD_KMH
    return is_stopped & is_at_light & (trajectory["light"] != GREEN)


def is_idle(trajectory: Trajectory) -> np.ndarray:
    """Return a mask of the steps at which the car stands although no light or lead blocks it."""
    is_blocked = is_waiting_at_light(trajectory) | (trajectory["lead_gap_m"] < MAX_QUEUE_GAP_M)
    return (trajectory["speed_kmh"] < STOP_THRESHOLD_KMH) & ~is_blocked


def _find_onsets(mask: np.ndarray) -> np.ndarray:
    return np.flatnonzero(mask & ~np.r_[False, mask[:-1]])


def _find_collisions(trajectory: Trajectory) -> np.ndarray:
    """Return the steps at which the gap becomes negative.

    A recorded lead appears where it did for the person, wherever the agent is by then. One that
    appears within the distance of full braking is an artefact, and is ignored.
    """
    gap_m = trajectory["lead_gap_m"]
    steps = _find_onsets(gap_m < 0)
    if not len(steps):
        return steps
    speed_mps = trajectory["speed_kmh"] / KMH_PER_MPS
    is_same_lead = np.abs(np.diff(gap_m, prepend=np.nan)) < DISTANCE_JUMP_M + STEP_S * speed_mps
    appearance_steps = np.maximum.accumulate(np.where(is_same_lead, 0, np.arange(len(gap_m))))
    closing_mps = np.fmax(0, speed_mps - trajectory["lead_speed_kmh"] / KMH_PER_MPS)
    is_avoidable = gap_m >= closing_mps**2 / (2 * FULL_BRAKING_MS2)
    return steps[is_avoidable[appearance_steps[steps]]]
