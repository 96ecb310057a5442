"""Compute the speed and the speed mode that the bridge requests from SUMO for each vehicle."""

import numpy as np

from gencl.driving.inputs import KMH_PER_MPS
from gencl.driving.lights import RED, YELLOW
from gencl.driving.safeguards.parameters import FULL_BRAKING_MS2
from gencl.driving.safeguards.progress import MAX_QUEUE_GAP_M
from gencl.engine.compilation import compile_inline, compile_kernel
from gencl.engine.simd import Floats
from gencl.sumo.driver_parameters import MIN_GAP_M
from gencl.sumo.sensors import (
    LEAD_GAP_COLUMN,
    LEAD_SPEED_COLUMN,
    LIGHT_COLUMN,
    LIGHT_DISTANCE_COLUMN,
    SPEED_COLUMN,
)

# Bits of SUMO's speed mode.
REGARD_SAFE_SPEED = 1
REGARD_RIGHT_OF_WAY = 8
REGARD_LIGHT = 16
IGNORE_SPEED_LIMIT = 64
SUMO_MODE = 31  # The default, in which SUMO regards everything.
DRIVING_MODE = REGARD_SAFE_SPEED | REGARD_RIGHT_OF_WAY | IGNORE_SPEED_LIMIT
# Foes do not wait for a vehicle that SUMO expects to stop.
STOPPING_MODE = DRIVING_MODE | REGARD_LIGHT
# A vehicle that is too late to stop at red must not halt for the traffic that now has priority.
CLEARING_MODE = DRIVING_MODE & ~REGARD_RIGHT_OF_WAY
MAX_STOP_BRAKING_MS2 = 4.5
HALTING_MPS = 0.1
MAX_CREEP_MPS = 0.3
MAX_CREEP_MS2 = 0.3


@compile_inline
def _limit_speed(inputs: Floats, speed_mps: float, next_mps: float, step_s: float) -> float:
    """Return `next_mps`, or less where that risks a collision or only creeps up to a queue."""
    lead_mps = inputs[LEAD_SPEED_COLUMN] / KMH_PER_MPS
    gap_m = inputs[LEAD_GAP_COLUMN]
    # At any speed above 0, SUMO expects the vehicle at the junction, and its foes would wait.
    is_creeping = next_mps < min(MAX_CREEP_MPS, speed_mps + MAX_CREEP_MS2 * step_s)
    if is_creeping and lead_mps < HALTING_MPS and gap_m < MAX_QUEUE_GAP_M:
        return 0
    # After this step the vehicle can still stop behind a lead that brakes fully from now on.
    space_m = gap_m - MIN_GAP_M - 0.5 * step_s * speed_mps
    safe_mps = np.sqrt(max(0, lead_mps**2 + 2 * FULL_BRAKING_MS2 * space_m))
    return max(0, min(next_mps, safe_mps - 0.5 * FULL_BRAKING_MS2 * step_s))


@compile_kernel
def compute_requests(
    all_inputs: Floats, requested_speeds_kmh: Floats, step_s: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return each vehicle's next speed in m/s and its speed mode, given (vehicles, INPUTS)."""
    next_speeds_mps = np.empty(len(all_inputs))
    modes = np.full(len(all_inputs), DRIVING_MODE)
    for row, inputs in enumerate(all_inputs):
        speed_mps = inputs[SPEED_COLUMN] / KMH_PER_MPS
        next_mps = _limit_speed(inputs, speed_mps, requested_speeds_kmh[row] / KMH_PER_MPS, step_s)
        next_speeds_mps[row] = next_mps
        needed_ms2 = 0.5 * speed_mps**2 / max(inputs[LIGHT_DISTANCE_COLUMN], 0.01)
        if inputs[LIGHT_COLUMN] == RED:
            modes[row] = STOPPING_MODE if needed_ms2 < MAX_STOP_BRAKING_MS2 else CLEARING_MODE
        elif inputs[LIGHT_COLUMN] == YELLOW and speed_mps - next_mps > 0.5 * needed_ms2 * step_s:
            modes[row] = STOPPING_MODE
    return next_speeds_mps, modes
