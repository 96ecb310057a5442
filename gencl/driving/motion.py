"""Vehicle kinematics and violation detection, shared by the engine and by recorded arrays."""

from collections.abc import Iterable

import numpy as np

from gencl.driving.inputs import ABSENT, KMH_PER_MPS, is_distance
from gencl.driving.lights import RED
from gencl.driving.signals import INPUT_SCOPE
from gencl.rules.arrays import evaluate_on_arrays
from gencl.rules.primitives import STEP_S, ValueType
from gencl.rules.program import Program, get_scope, parse_program

LINE_CROSSING_M = 2  # A stop line counts as crossed once the car is this far past it.
COLLISION_GAP_M = 0.3
RED_GRACE_S = 0.3  # A car that reaches the line on yellow can take this long to count as crossing.
MOTION_STATEMENTS = {
    "next_speed_kmh": f"max(0, speed_kmh + {KMH_PER_MPS * STEP_S:.2f} * acceleration)",
    "advance_m": f"{STEP_S / KMH_PER_MPS / 2} * (speed_kmh + next_speed_kmh)",
    "speed_kmh": "next_speed_kmh",
}
VIOLATION_STATEMENTS = {
    "before_line": f"1 if light_distance_m > -{LINE_CROSSING_M} else 0",
    "ran_red": "must_stop * (was_before_line - before_line) if was_before_line > 0 else 0",
    "was_before_line": "before_line",
    "collided": f"1 if lead_gap_m < {COLLISION_GAP_M} else 0",
}
MOTION_PROGRAM = parse_program(MOTION_STATEMENTS, {"acceleration": ValueType.NUMBER})
_VIOLATION_PROGRAM = parse_program(
    VIOLATION_STATEMENTS, INPUT_SCOPE | {"must_stop": ValueType.NUMBER}
)

TIME_STEP_RANGE_S = (0.01, 1)  # The time steps that a caller of an agent may use.
TIME_TOLERANCE_S = 1e-6
EXTRAPOLATION_INPUTS = ("_step_s", "_span_s", "_acceleration")
MAX_LEAD_DECELERATION_MS2 = 9.5
MAX_LEAD_ACCELERATION_MS2 = 3
# An agent decides every STEP_S, whatever the caller's time step `_step_s` is. For a decision inside
# a caller's step, the inputs are extrapolated by `_span_s` at the agent's `_acceleration`. The lead
# keeps its acceleration of the previous step, unless that is outside the bounds above, which
# indicates that a different vehicle became the lead.
_SPEED_EXTRAPOLATION = parse_program(
    {
        "_predicted_kmh": f"max(0, speed_kmh + {KMH_PER_MPS} * _span_s * _acceleration)",
        "_ego_advance_m": f"{1 / KMH_PER_MPS / 2} * _span_s * (speed_kmh + _predicted_kmh)",
        "_lead_estimate_ms2": "_lead_ms2 + (lead_speed_kmh - _predicted_lead_kmh)"
        f" / ({KMH_PER_MPS} * _step_s)",
        "_lead_ms2": "_has_prediction * _lead_estimate_ms2"
        f" if _lead_estimate_ms2 > -{MAX_LEAD_DECELERATION_MS2}"
        f" and _lead_estimate_ms2 < {MAX_LEAD_ACCELERATION_MS2}"
        " and lead_speed_kmh > 0 and lead_speed_kmh < 1000 else 0",
        "_predicted_lead_kmh": f"max(0, lead_speed_kmh + {KMH_PER_MPS} * _span_s * _lead_ms2)",
        "_has_prediction": "1",
        "_lead_advance_m": f"{1 / KMH_PER_MPS / 2} * _span_s"
        " * (lead_speed_kmh + _predicted_lead_kmh) if lead_speed_kmh < 1000 else _ego_advance_m",
        "speed_kmh": "_predicted_kmh",
        "lead_speed_kmh": "_predicted_lead_kmh",
    },
    INPUT_SCOPE | dict.fromkeys(EXTRAPOLATION_INPUTS, ValueType.NUMBER),
)


def build_extrapolation_program(inputs: Iterable[str]) -> Program:
    """Return a program that advances the speeds, and the distances in `inputs`, by `_span_s`."""
    expressions = {}
    for name in filter(is_distance, inputs):
        extrapolated = f"{name} - _ego_advance_m"
        if name == "lead_gap_m":
            extrapolated += " + _lead_advance_m"
        expressions[name] = f"{extrapolated} if {name} != {ABSENT} else {ABSENT}"
    return {**_SPEED_EXTRAPOLATION, **parse_program(expressions, get_scope(_SPEED_EXTRAPOLATION))}


def compute_advances_m(speed_kmh: np.ndarray) -> np.ndarray:
    """Return the distance travelled in each step of `speed_kmh`, integrated as the engine does."""
    variables = {"speed_kmh": speed_kmh, "next_speed_kmh": np.append(speed_kmh[1:], speed_kmh[-1])}
    return evaluate_on_arrays(MOTION_PROGRAM["advance_m"], variables.get)


def is_before_line(distance_m: np.ndarray) -> np.ndarray:
    """Return a mask of the steps before the stop line is crossed. NaN means there is no line."""
    filled_m = np.where(np.isnan(distance_m), ABSENT, distance_m)
    return evaluate_on_arrays(_VIOLATION_PROGRAM["before_line"], lambda _: filled_m) > 0


def find_line_crossings(distance_m: np.ndarray, must_stop: np.ndarray | bool = True) -> np.ndarray:
    """Return a mask of the steps in which the car crosses a stop line while `must_stop` holds."""
    before_line = is_before_line(distance_m).astype(int)
    variables = {
        "must_stop": must_stop,
        "before_line": before_line,
        "was_before_line": np.append(0, before_line[:-1]),
    }
    return evaluate_on_arrays(_VIOLATION_PROGRAM["ran_red"], variables.get) > 0


def has_held_for(condition: np.ndarray, duration_s: float) -> np.ndarray:
    """Return a mask of the steps at which `condition` has been true for more than `duration_s`."""
    steps = np.arange(len(condition))
    last_false_steps = np.maximum.accumulate(np.where(condition, -1, steps))
    return steps - last_false_steps > duration_s / STEP_S


def has_been_red(light: np.ndarray, duration_s: float) -> np.ndarray:
    return has_held_for(light == RED, duration_s)
