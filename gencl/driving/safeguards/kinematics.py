"""The kinematic rule that all safeguards share: the safe speed of Krauss (1998).

Its parameters move with a situation's coverage, from the driver's extremes at 1 to their
comfortable values at 0. So it is a rarely active limit where a rule was learned, and a calm driver
elsewhere.
"""

from collections.abc import Sequence

from gencl.driving.inputs import ABSENT, KMH_PER_MPS, SIGHT_M, is_distance
from gencl.driving.safeguards.parameters import (
    FULL_BRAKING_MS2,
    MIN_HEADWAY_S,
    Safeguards,
    Situation,
)

FIRM_BRAKING_MS2 = 3.8  # Any driver may brake this hard without an emergency.
# Whatever a driver's peak, only a yellow light is a reason to brake harder than this by choice.
ORDINARY_BRAKING_MS2 = 3.6
PLANNED_FRACTION = 0.93  # Of the driver's limit. The rest is a reserve for corrections.
MAX_RELAXATION_S = 0.5  # The time constant with which the speed follows the safe speed.
LINE_HEADWAY_S = 1
LINE_MARGINS_M = (0.6, 2)
# How far past a stop line an emergency stop may end. At a low speed, a small overshoot is better
# than the jolt that an error in the distance would cause.
LINE_TOLERANCE = "max(-0.2, 0.5 - 0.1 * _speed_mps)"
STOP_MARGIN_M = 1.1


def format_min(expressions: Sequence[str]) -> str:
    first, *others = expressions
    return f"min({first}, {format_min(others)})" if others else first


def format_custom_presence(custom_inputs: Sequence[str]) -> str:
    """Return a condition for a custom input being in effect. Only the rules know what it asks."""
    conditions = [
        f"{name} < {SIGHT_M}" if is_distance(name) else f"{name} != 0 and {name} != {ABSENT}"
        for name in custom_inputs
    ]
    return " or ".join(conditions)


def get_ordinary_braking_ms2(guards: Safeguards) -> float:
    return min(guards.max_braking_ms2, ORDINARY_BRAKING_MS2)


def format_braking_limit(guards: Safeguards) -> str:
    """Return the hardest braking that the rules may choose, which is higher in a stop at yellow."""
    ordinary_ms2 = get_ordinary_braking_ms2(guards)
    if "light" not in guards.situations:
        return f"{ordinary_ms2}"
    # After the reaction time, a stop needs up to this multiple of what it did at the onset.
    return f"max({ordinary_ms2}, min({guards.max_braking_ms2}, 2.5 * _yellow_onset_ms2))"


def interpolate(guards: Safeguards, situation: Situation, covered: float, uncovered: float) -> str:
    """Return an expression that goes from `uncovered` to `covered` with the coverage."""
    if situation not in guards.speed_ranges:
        return f"{uncovered:g}"
    return f"({uncovered:g} + {covered - uncovered:g} * _{situation}_coverage)"


def format_approach(
    guards: Safeguards,
    situation: Situation,
    distance: str,
    margins_m: tuple[float, float] = LINE_MARGINS_M,
    target: str = "0",
) -> dict[str, str]:
    """Return statements for the highest acceleration that reaches the speed `target` in time.

    That is `_<situation>_approach`, and `_<situation>_braking_ms2` is the planned deceleration. The
    plan ends a margin before `distance`: `margins_m` holds those with and without coverage.
    """
    braking, headway = f"_{situation}_braking_ms2", f"_{situation}_headway_s"
    reserve = f"_{situation}_reserve_mps"
    space = f"{distance} - {interpolate(guards, situation, *margins_m)}"
    max_planned_ms2 = PLANNED_FRACTION * get_ordinary_braking_ms2(guards)
    planned = interpolate(guards, situation, max_planned_ms2, guards.comfortable_braking_ms2)
    if situation == "light":
        extra = f"{PLANNED_FRACTION} * _braking_limit_ms2 - {max_planned_ms2:g}"
        planned += f" + {interpolate(guards, situation, 1, 0)} * ({extra})"
    if situation == "lead":
        # A moving lead is assumed to brake as hard, which at a low rate would forbid ordinary gaps.
        extra = interpolate(guards, situation, max(0, FIRM_BRAKING_MS2 - max_planned_ms2), 0)
        planned += f" + {extra} * min(1, {target} / max(1, _speed_mps))"
        squares = f"{target} ** 2 + {reserve} ** 2 + 2 * {braking} * ({space})"
        headway_s = guards.time_gap_s
    else:
        squares = f"({target} + {reserve}) ** 2 + 2 * {braking} * max(0, {space})"
        headway_s = LINE_HEADWAY_S
    return {
        braking: planned,
        headway: interpolate(guards, situation, MIN_HEADWAY_S, headway_s),
        reserve: f"{braking} * {headway}",
        f"_{situation}_approach": f"(sqrt({squares}) - {reserve} - _speed_mps)"
        f" / min({headway}, {MAX_RELAXATION_S})",
    }


def format_stopping(guards: Safeguards, situation: Situation, target: str, distance: str) -> str:
    """Return the approach of `situation`, with the braking that it takes to reach `target` in time.

    That is at most the planned rate, or the driver's limit to keep a margin before `distance`. It
    is more only to stay within `distance`.
    """
    planned = f"_{situation}_braking_ms2"
    firm = f"max(_braking_limit_ms2, {FIRM_BRAKING_MS2 + 0.1:g})"
    with_margin = f"reach({KMH_PER_MPS} * {target}, {distance} - {STOP_MARGIN_M})"
    normal = f"max(0 - {firm}, min(0 - {planned}, {with_margin}))"
    needed = f"0.5 * (_speed_mps ** 2 - {target} ** 2) / max(0.5, {distance})"
    emergency = f"0 - min({FULL_BRAKING_MS2}, {needed}) if {needed} > {planned} else {ABSENT}"
    return f"min(max(_{situation}_approach, {normal}), {emergency})"
