"""The input registry: everything an agent senses in one step, and the signals derived from it.

Recording readers, data cleaning, environments, route files and exports all take their list of
inputs from `INPUTS`.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from gencl.driving.lights import LIGHTS
from gencl.rules.primitives import STEP_S, Unit

KMH_PER_MPS = 3.6
EVERYONE = "everyone"  # The driver name of an agent that is shared by all drivers.
MAX_SPEED_KMH = 200
ABSENT = 10_000.0  # The value of a missing input, such as the gap when there is no lead vehicle.
SIGHT_M = 100  # The sensing range, except for lights and stop signs, which use LOOKAHEAD_M.
# Tables that gencl generates contain a landmark from LOOKAHEAD_M before it to LOOKBEHIND_M after.
LOOKAHEAD_M = 150
LOOKBEHIND_M = 30
# At high speed, simulators supply inputs from v² / SIGHT_DIVISOR_MS2 ahead, which is the stopping
# distance at a deceleration of half this value.
SIGHT_DIVISOR_MS2 = 2.5
PAST_LIGHT_M = 4  # Drivers often stop slightly beyond a stop line.
PAST_TURN_M = 30
AT_STOP_M = 7  # A car that stands further than this from a stop sign is only queuing.
STANDSTILL_KMH = 1
AT_TURN_M = 5
# Name prefixes of custom inputs: levels (such as rain), and distances to custom landmarks.
LEVEL_PREFIX = "given_"
DISTANCE_PREFIX = "ahead_"


class Signal(NamedTuple):
    expression: str  # In the rule language.
    unit: Unit | None = Unit.ANY  # None marks an intermediate signal, hidden from evolution.
    value_range: tuple[float, float] = (0, 1)  # Used to prove that a divisor is not near zero.


class Input(NamedTuple):
    unit: Unit | None  # km/h or m, matching the name's suffix; None for a categorical code.
    headers: str  # Space-separated aliases of its column header, each without spaces.
    signals: Mapping[str, Signal]  # Each signal may read those defined before it.
    situation: str = ""  # A context reads only the inputs of the situation that it handles.
    landmark_key: str = ""  # For a distance to landmarks: their key in a route file.
    is_piecewise_constant: bool = False  # True if values must not be interpolated.
    is_recorded: bool = True  # False if the recording table has no column for it.


INPUTS = {
    "speed_kmh": Input(
        Unit.VELOCITY,
        "v velocity vel spd egospeed vehiclespeed",
        {"speed": Signal("speed_kmh", Unit.VELOCITY, (0, MAX_SPEED_KMH))},
    ),
    "light": Input(
        None,
        "trafficlight lightstate signal signalstate trafficlightstate lightcolour",
        {},
        situation="light",
        is_piecewise_constant=True,
    ),
    "light_distance_m": Input(
        Unit.DISTANCE,
        "lightdist distancetolight disttolight distancetostopline",
        {
            "light_ahead": Signal(
                f"light < {len(LIGHTS)} and light_distance_m < {LOOKAHEAD_M}"
                f" and light_distance_m > -{PAST_LIGHT_M}"
            ),
            "light_distance": Signal(
                f"light_distance_m if light_ahead else {LOOKAHEAD_M}",
                Unit.DISTANCE,
                (-PAST_LIGHT_M, LOOKAHEAD_M),
            ),
            "light_seen": Signal("light if light_ahead else -1", None),
            **{colour: Signal(f"light_seen == {code}") for code, colour in enumerate(LIGHTS)},
            "same_light": Signal("light_distance < distance_before + 5", None),
            "unchanged": Signal("same_light and light_seen == light_before", None),
            "light_before": Signal("light_seen", None),
            "distance_before": Signal("light_distance", None),
            "light_age": Signal(
                f"min(light_age + {STEP_S}, 10) if unchanged else 0", Unit.TIME, (0, 10)
            ),
            "needed_braking": Signal("0 - reach(0, light_distance)", Unit.ACCELERATION, (0, 50)),
            "braking_at_yellow": Signal(
                "needed_braking if yellow and not unchanged"
                " else braking_at_yellow if (yellow or red) and same_light else 0",
                Unit.ACCELERATION,
                (0, 50),
            ),
            "time_to_line": Signal(
                f"{KMH_PER_MPS} * light_distance / max(speed, 1)", Unit.TIME, (-15, 540)
            ),
        },
        situation="light",
        landmark_key="lights",
    ),
    "turn_distance_m": Input(
        Unit.DISTANCE,
        "turndist distancetoturn disttoturn",
        {
            "turn_ahead": Signal(
                f"turn_distance_m < {SIGHT_M} and turn_distance_m > -{PAST_TURN_M}"
            ),
            "turn_distance": Signal(
                f"turn_distance_m if turn_ahead else {SIGHT_M}",
                Unit.DISTANCE,
                (-PAST_TURN_M, SIGHT_M),
            ),
        },
        situation="turn",
        landmark_key="turns",
    ),
    "lead_gap_m": Input(
        Unit.DISTANCE,
        "gap leaddistance distancetolead",
        {
            "lead_ahead": Signal(f"lead_gap_m < {SIGHT_M}"),
            "gap": Signal(f"min(lead_gap_m, {SIGHT_M})", Unit.DISTANCE, (0.3, SIGHT_M)),
        },
        situation="lead",
    ),
    "lead_speed_kmh": Input(
        Unit.VELOCITY,
        "leaderspeed leadvelocity vlead",
        {
            "lead_speed": Signal(
                "lead_speed_kmh if lead_ahead and lead_speed_kmh < 1000 else speed",
                Unit.VELOCITY,
                (0, MAX_SPEED_KMH),
            ),
            "closing_speed": Signal(
                "speed - lead_speed", Unit.VELOCITY, (-MAX_SPEED_KMH, MAX_SPEED_KMH)
            ),
        },
        situation="lead",
    ),
    # The limit has no signal: it scales the speed that cruise rules read.
    "speed_limit_kmh": Input(
        Unit.VELOCITY, "postedspeed postedlimit", {}, is_piecewise_constant=True
    ),
    "stop_distance_m": Input(
        Unit.DISTANCE,
        "stopsigndistance distancetostopsign",
        {
            "stop_ahead": Signal(
                f"stop_distance_m < {LOOKAHEAD_M} and stop_distance_m > -{PAST_LIGHT_M}"
            ),
            "stop_distance": Signal(
                f"min({LOOKAHEAD_M}, max(-{PAST_LIGHT_M}, stop_distance_m))",
                Unit.DISTANCE,
                (-PAST_LIGHT_M, LOOKAHEAD_M),
            ),
            "time_stood": Signal(
                "0 if stop_distance_m > last_stop_m + 5 else time_stood"
                f" + ({STEP_S} if stop_distance_m < {AT_STOP_M}"
                f" and speed < {STANDSTILL_KMH} else 0)",
                Unit.TIME,
                (0, 60),
            ),
            "last_stop_m": Signal("stop_distance_m", None),
        },
        situation="stop",
        landmark_key="stops",
    ),
    # The next change of the speed limit. Both are absent unless a new limit is in sight.
    "next_limit_kmh": Input(Unit.VELOCITY, "", {}, is_piecewise_constant=True, is_recorded=False),
    "next_limit_distance_m": Input(Unit.DISTANCE, "", {}, is_recorded=False),
}
# Format 1 had only these inputs, so custom signals and contexts may use the names of later ones.
FORMAT_1_INPUTS = tuple(INPUTS)[:6]
# The exports take these inputs by position. They take all later ones by name.
POSITIONAL_INPUTS = tuple(INPUTS)[:8]
SPEED_LIMIT = "speed_limit_kmh"
RECORDED_INPUTS = {name: entry for name, entry in INPUTS.items() if entry.is_recorded}
DISTANCES = tuple(name for name, entry in RECORDED_INPUTS.items() if entry.unit == Unit.DISTANCE)
LANDMARK_KEYS = {name: entry.landmark_key for name, entry in INPUTS.items() if entry.landmark_key}


def is_custom_input(name: str) -> bool:
    return name.startswith((LEVEL_PREFIX, DISTANCE_PREFIX))


def is_piecewise_constant(name: str) -> bool:
    return name in INPUTS and INPUTS[name].is_piecewise_constant


def is_distance(name: str) -> bool:
    """Return whether the input `name` is a distance that decreases as the car advances."""
    if name in INPUTS:
        return INPUTS[name].unit == Unit.DISTANCE
    return name.startswith(DISTANCE_PREFIX)


def compute_sight_m(speed_kmh: float) -> float:
    """Return the distance from which simulators supply inputs to a car at `speed_kmh`.

    This module must not import numba, so a kernel calls `compile_inline(compute_sight_m)`.
    """
    speed_mps = speed_kmh / KMH_PER_MPS
    return max(LOOKAHEAD_M, speed_mps * speed_mps / SIGHT_DIVISOR_MS2)


def compute_handover_positions(positions_m: Any) -> Any:
    """Return the positions at which a distance input switches from one landmark to the next.

    `positions_m` is a sorted array of n landmark positions; the result has n - 1 elements.
    """
    spacings_m = positions_m[1:] - positions_m[:-1]
    return positions_m[:-1] + (spacings_m / 10).clip(max=LOOKBEHIND_M)
