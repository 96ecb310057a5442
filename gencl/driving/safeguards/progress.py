"""Progress: the least acceleration of a car that has no reason to wait.

It is that of the slowest acceptable driver, who starts late, creeps, and brakes very early.
"""

from collections.abc import Sequence

from gencl.driving.inputs import ABSENT, KMH_PER_MPS, SPEED_LIMIT
from gencl.driving.lights import GREEN, LIGHTS
from gencl.driving.safeguards.kinematics import format_custom_presence, format_min
from gencl.driving.safeguards.lights import LIGHT_CHOICE, PASS, format_clearing
from gencl.driving.safeguards.parameters import Safeguards
from gencl.driving.safeguards.upper_bounds import STOP_ZONE_M
from gencl.rules.primitives import STEP_S

START_TIMEOUT_S = 3
STOP_SIGN_TIMEOUT_S = 2.05  # START_TIMEOUT_S begins this long after a stop.
CREEP_MPS = 4
CREEP_ACCELERATION_MS2 = 1
CREEP_BRAKING_MS2 = 0.3
MAX_QUEUE_GAP_M = 8
MAX_LINE_DISTANCE_M = 12


def format_progress_bound(guards: Safeguards, custom_inputs: Sequence[str]) -> dict[str, str]:
    """Return the statements that end with `_progress_bound`."""
    half_limit = f"{0.5 / KMH_PER_MPS:g} * {SPEED_LIMIT} if {SPEED_LIMIT} > 0 else {ABSENT}"
    ramp = f"{CREEP_ACCELERATION_MS2} * (_slow_s - {START_TIMEOUT_S})"
    bound = f"min({CREEP_ACCELERATION_MS2}, 2 * (min(_creep_mps, {ramp}) - _speed_mps))"
    if "light" in guards.situations:
        bound = f"max({bound}, {format_clearing()})"
    return {
        "_space_m": format_min(_list_spaces(guards, custom_inputs)),
        "_creep_mps": format_min(
            [f"{CREEP_MPS}", half_limit, f"sqrt({2 * CREEP_BRAKING_MS2} * _space_m)"]
        ),
        "_slow_s": f"_slow_s + {STEP_S} if _space_m > 0 and _speed_mps < _creep_mps + 1 else 0",
        "_progress_bound": bound,
    }


def _list_spaces(guards: Safeguards, custom_inputs: Sequence[str]) -> list[str]:
    """Return, for each reason to wait, an expression for how far the car should still advance."""
    queue_gap_m = max(MAX_QUEUE_GAP_M, 1.5 * guards.standstill_gap_m)
    is_stopping = f"light < {len(LIGHTS)} and light != {GREEN}"
    if "light" in guards.situations:
        is_stopping += f" and {LIGHT_CHOICE} != {PASS}"
    spaces = [
        f"lead_gap_m - {queue_gap_m:g}",
        f"light_distance_m - {MAX_LINE_DISTANCE_M} if {is_stopping} else {ABSENT}",
        "8 + 0.2 * abs(turn_distance_m)",  # This is never 0: a turn only lowers the least speed.
    ]
    if "stop" in guards.situations:
        spaces.append(
            f"{ABSENT} if _since_stop_s > {STOP_SIGN_TIMEOUT_S}"
            f" else stop_distance_m - {STOP_ZONE_M - 1} if stop_distance_m > {STOP_ZONE_M} else 0"
        )
    if custom_inputs:
        spaces.append(f"0 if {format_custom_presence(custom_inputs)} else {ABSENT}")
    return spaces
