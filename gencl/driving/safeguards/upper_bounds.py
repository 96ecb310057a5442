"""The highest safe acceleration behind a lead, and before a stop sign, a turn or a lower limit.

Each function returns the statements that end with `_<situation>_bound`.
"""

from gencl.driving.inputs import ABSENT, AT_STOP_M, AT_TURN_M, KMH_PER_MPS, SPEED_LIMIT
from gencl.driving.motion import LINE_CROSSING_M
from gencl.driving.safeguards.kinematics import (
    LINE_TOLERANCE,
    format_approach,
    format_stopping,
    get_ordinary_braking_ms2,
    interpolate,
)
from gencl.driving.safeguards.parameters import Safeguards
from gencl.rules.primitives import STEP_S

MIN_STANDSTILL_GAP_M = 1.5
EMERGENCY_GAP_M = 0.6
GAP_RATE_GAIN = 0.3  # Per step.
MAX_GAP_CHANGE_M = 6  # Per step.
DEFAULT_STOP_DURATION_S = 1.15  # Between two steps, so that rounding cannot change the count.
STOP_ZONE_M = AT_STOP_M - 0.5
ZONE_TIMEOUT_S = 4.05  # A car that creeps towards a sign for longer is brought to its stop.
MAX_LIMIT_EXCESS = 1.3  # The highest speed under a limit, relative to the cruise speed.


def format_lead_bound(guards: Safeguards) -> dict[str, str]:
    # Braking to the lead's speed within this distance avoids the lead, even if that brakes as hard.
    distance = f"lead_gap_m - {EMERGENCY_GAP_M} - {STEP_S / 2} * _speed_mps"
    gap_change = "(lead_gap_m - _last_gap_m)"
    margins_m = (MIN_STANDSTILL_GAP_M, guards.standstill_gap_m)
    return {
        # Without the lead's speed, it is estimated from the gap, unless that jumps to another car.
        "_gap_rate_mps": f"_gap_rate_mps + {GAP_RATE_GAIN}"
        f" * ({1 / STEP_S} * {gap_change} - _gap_rate_mps)"
        f" if abs{gap_change} < {MAX_GAP_CHANGE_M} and _last_gap_m != 0 else 0",
        "_last_gap_m": "lead_gap_m",
        "_lead_mps": f"max(0, {1 / KMH_PER_MPS} * lead_speed_kmh"
        f" if lead_speed_kmh < {ABSENT / 2} else _speed_mps + _gap_rate_mps)",
        **format_approach(guards, "lead", "lead_gap_m", margins_m, "_lead_mps"),
        "_lead_bound": format_stopping(guards, "lead", "_lead_mps", distance),
    }


def format_stop_bound(guards: Safeguards) -> dict[str, str]:
    target = f"{guards.stop_speed_kmh / KMH_PER_MPS:g}"
    # A rolling stop may reach its speed half a second late, since that is no emergency.
    distance = f"stop_distance_m + {LINE_TOLERANCE} + 0.5 * {target}"
    stopping = format_stopping(guards, "stop", target, distance)
    holding = f"max(-1, {1 / STEP_S} * ({target} - _speed_mps))"
    is_in_zone = f"stop_distance_m < {STOP_ZONE_M}"
    has_slowed = f"{is_in_zone} and speed_kmh < {guards.stop_speed_kmh + 1}"
    is_past = f"stop_distance_m < -{LINE_CROSSING_M}"
    duration = interpolate(guards, "stop", 0, DEFAULT_STOP_DURATION_S)
    return {
        "_since_stop_s": "0 if stop_distance_m > _last_stop_m + 5"
        f" else _since_stop_s + {STEP_S} if _since_stop_s > 0 or {has_slowed} or {is_past} else 0",
        "_zone_s": f"_zone_s + {STEP_S} if {is_in_zone} and not _since_stop_s > 0 else 0",
        "_last_stop_m": "stop_distance_m",
        **format_approach(guards, "stop", "stop_distance_m", target=target),
        "_stop_bound": f"{ABSENT} if _since_stop_s > {duration} or {is_past}"
        f" else {holding} if _since_stop_s > 0"
        f" else min({stopping}, {holding} if _zone_s > {ZONE_TIMEOUT_S} else {ABSENT})",
    }


def format_turn_bound(guards: Safeguards) -> dict[str, str]:
    speed_mps = guards.turn_speed_kmh / KMH_PER_MPS
    needed = f"reach({KMH_PER_MPS} * _turn_mps, turn_distance_m - {AT_TURN_M})"
    braking = f"max(-{get_ordinary_braking_ms2(guards)}, min(0 - _turn_braking_ms2, {needed}))"
    return {
        "_turn_mps": interpolate(guards, "turn", 1.2 * speed_mps + 1, speed_mps),
        **format_approach(guards, "turn", "turn_distance_m", (AT_TURN_M, AT_TURN_M), "_turn_mps"),
        "_turn_bound": f"max(_turn_approach, {braking}) if turn_distance_m > -{AT_TURN_M}"
        f" else {ABSENT}",
    }


def format_limit_bound(guards: Safeguards, has_speed_scale: bool) -> dict[str, str]:
    """With `has_speed_scale`, the agent's factors or noise multiply its cruise speed."""

    def format_cruise_speed(limit: str) -> str:
        speed = f"{guards.limit_ratio / KMH_PER_MPS:g} * ({limit} if {limit} > 0 else {ABSENT})"
        return f"{speed} * _speed_scale" if has_speed_scale else speed

    excess = f"{MAX_LIMIT_EXCESS} * {format_cruise_speed(SPEED_LIMIT)} - _speed_mps"
    return {
        "_limit_mps": format_cruise_speed("next_limit_kmh"),
        **format_approach(guards, "limit", "next_limit_distance_m", (0, 0), "_limit_mps"),
        "_limit_bound": f"max(0 - _limit_braking_ms2, min(_limit_approach, {excess}))",
    }
