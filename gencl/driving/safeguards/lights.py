"""The safeguard at traffic lights: the choice between stopping and passing, and its bounds."""

from gencl.driving.inputs import ABSENT, KMH_PER_MPS, PAST_LIGHT_M
from gencl.driving.lights import GREEN, LIGHTS, RED_YELLOW, YELLOW, YELLOW_S
from gencl.driving.motion import LINE_CROSSING_M
from gencl.driving.safeguards.kinematics import (
    FIRM_BRAKING_MS2,
    LINE_TOLERANCE,
    PLANNED_FRACTION,
    format_approach,
    format_min,
    format_stopping,
    interpolate,
)
from gencl.driving.safeguards.parameters import Safeguards
from gencl.rules.primitives import STEP_S

INTENDS_STOP = "_intends_stop"  # Whether the agent's rules would stop, after their reaction time.
LIGHT_CHOICE = "_light_choice"
# The values of LIGHT_CHOICE, which is 0 before a choice. A forced stop overrules the sentinels.
PASS, STOP, FORCED_STOP = -1, 1, 2
FORCING_BRAKING_MS2 = 1.5  # Rules may ignore a light until a stop needs this much.
MAX_BRAKING_AT_RED_MS2 = 7.5  # If a stop needs more, the car would end up inside the junction.
RED_YELLOW_REACTION_S = 0.65
# Up to this speed, a car can always either stop at FIRM_BRAKING_MS2 or pass within YELLOW_S.
NO_DILEMMA_KMH = 70


def format_light_choice(guards: Safeguards) -> dict[str, str]:
    """Return the statements that decide between stopping and passing at a light that is not green.

    The rules decide whenever both are possible, and the safeguard otherwise. A stop is final, and
    so is a pass unless something else delays the car.
    """
    coverage = interpolate(guards, "light", 1, 0)
    firm_ms2 = max(PLANNED_FRACTION * guards.max_braking_ms2, FIRM_BRAKING_MS2)
    # The car may have to slow down for something else while it passes.
    expected_accelerations = (
        "_last_ms2",
        f"-0.5 * max(0, _speed_mps - {1 / KMH_PER_MPS} * lead_speed_kmh) ** 2 / max(1, lead_gap_m)",
        "reach(0, max(light_distance_m, stop_distance_m))",
        f"{interpolate(guards, 'turn', 0, 1)}"
        f" * reach({guards.turn_speed_kmh}, max(light_distance_m, turn_distance_m))",
    )
    return {
        "_has_light": f"light < {len(LIGHTS)} and light_distance_m < {ABSENT / 2}",
        # Drivers anticipate green, so learned rules may move off during red-yellow.
        "_red_yellow_s": f"_red_yellow_s + {STEP_S} * {coverage} if light == {RED_YELLOW} else 0",
        "_is_not_green": f"_has_light and light != {GREEN}"
        f" and _red_yellow_s < {RED_YELLOW_REACTION_S}",
        "_is_same_light": "_saw_light > 0 and light_distance_m < _last_light_m + 5",
        "_saw_light": "1 if _has_light else 0",
        "_last_light_m": "light_distance_m",
        "_stop_line_ms2": "reach(0, light_distance_m - 0.2)",
        "_can_stop": f"_stop_line_ms2 > -{guards.max_braking_ms2}",
        # A yellow whose onset was not seen may be about to end, and is taken to be half over.
        "_yellow_age_s": f"0 if not _is_not_green else max(_yellow_age_s + {STEP_S},"
        f" 0 if light == {YELLOW} else {YELLOW_S}) if _is_same_light"
        f" else {YELLOW_S / 2} if light == {YELLOW} and not _can_stop"
        f" else {guards.pass_time_s}",
        "_time_left_s": f"max({STEP_S}, {guards.pass_time_s} - _yellow_age_s)",
        # The distance beyond the line that the car reaches in that time, at a constant speed.
        "_pass_margin_m": f"_speed_mps * _time_left_s - light_distance_m - {LINE_CROSSING_M}",
        "_expected_ms2": format_min(expected_accelerations),
        "_is_late": "_pass_margin_m + 0.5 * _expected_ms2 * _time_left_s ** 2 < 0",
        "_held_choice": f"{LIGHT_CHOICE} if _is_same_light else 0",
        # A car that has stopped slightly beyond the line waits there, as drivers do.
        "_is_past_line": f"light_distance_m < -{PAST_LIGHT_M}"
        f" or light_distance_m < -{LINE_CROSSING_M}"
        " and (_is_same_light and not _held_choice > 0 or speed_kmh > 5)",
        "_chooses_stop": f"_held_choice == 0 and _can_stop and ({INTENDS_STOP} if {coverage} > 0.5"
        f" else _stop_line_ms2 > -{guards.comfortable_braking_ms2})",
        "_must_stop": f"_is_late and _stop_line_ms2 > -{firm_ms2:g} or _held_choice == 0"
        f" and _pass_margin_m < 0 and _stop_line_ms2 > -{MAX_BRAKING_AT_RED_MS2}",
        "_is_forced": f"_held_choice == {FORCED_STOP}"
        f" or not {INTENDS_STOP} and _stop_line_ms2 < -{FORCING_BRAKING_MS2}",
        LIGHT_CHOICE: f"0 if not _is_not_green else {PASS} if _is_past_line"
        f" else ({FORCED_STOP} if _is_forced else {STOP})"
        " if _held_choice > 0 or _chooses_stop or _must_stop"
        f" else _held_choice if _can_stop else {PASS}",
        # The deceleration that a stop at yellow needed when it was chosen, or else 0.
        "_yellow_onset_ms2": f"0 if not {LIGHT_CHOICE} > 0"
        " else _yellow_onset_ms2 if _held_choice > 0"
        f" else 0 - _stop_line_ms2 if light == {YELLOW} else 0",
    }


def format_light_bound(guards: Safeguards) -> dict[str, str]:
    """Return the statements for `_light_bound`: a stop, or the approach to a possible yellow."""
    _, top_kmh = guards.speed_ranges.get("light", (0, 0))
    max_mps = max(NO_DILEMMA_KMH, top_kmh) / KMH_PER_MPS
    # The car reaches that speed a second before the last point at which it could stop at yellow.
    braking_ms2 = guards.comfortable_braking_ms2
    space = f"max(0, light_distance_m - {(YELLOW_S + 1) * max_mps:g})"
    max_speed = f"sqrt({max_mps**2:g} + {1.5 * braking_ms2:g} * {space})"
    slowing = f"max(-{braking_ms2}, 2 * ({max_speed} - _speed_mps))"
    is_approaching = f"_has_light and light_distance_m > 0 and {LIGHT_CHOICE} != {PASS}"
    stopping = format_stopping(guards, "light", "0", f"light_distance_m + {LINE_TOLERANCE}")
    return {
        **format_approach(guards, "light", "light_distance_m"),
        "_light_bound": f"min({stopping} if {LIGHT_CHOICE} > 0 else {ABSENT},"
        f" {slowing} if {is_approaching} else {ABSENT})",
    }


def format_clearing() -> str:
    """Return the least acceleration with which a passing car clears the line in time."""
    is_passing = f"{LIGHT_CHOICE} == {PASS} and light_distance_m > -{LINE_CROSSING_M}"
    return f"min(0.5, -2 * _pass_margin_m / _time_left_s ** 2) if {is_passing} else -{ABSENT}"
