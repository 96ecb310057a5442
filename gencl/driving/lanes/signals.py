"""The signals that lane-change rules read. All are bounded, so a rule cannot extrapolate far."""

from typing import NamedTuple

from gencl.driving.inputs import ABSENT, KMH_PER_MPS
from gencl.driving.lanes.inputs import (
    DECISION_LEAD_S,
    LANE_INPUTS,
    NEIGHBOUR_LANE_OFFSETS,
    NEIGHBOUR_RANGE_M,
    SIDES,
)
from gencl.driving.signals import INPUT_SCOPE
from gencl.rules.primitives import STEP_S, ValueType
from gencl.rules.program import parse_program
from gencl.rules.text import Scope

DESIRED_SPEED_DECAY_KMH_PER_S = 0.2
MAX_CLOSING_KMH = 40
# The desired gap is that of the Intelligent Driver Model, with these parameters.
STANDSTILL_GAP_M, TIME_GAP_S, BRAKING_MS2 = 2, 1, 2
INFLUENCE_TIME_GAP_S = 3  # A slower lead's influence falls by a factor of e over this time gap.


class LaneSignal(NamedTuple):
    expression: str
    description: str = ""  # Empty for an intermediate signal, which rules cannot read.


def _define_neighbour_signals(name: str) -> dict[str, LaneSignal]:
    label = f"the {name.replace('_', ' ')}"
    gap, speed, desired = f"_{name}_m", f"_{name}_kmh", f"_{name}_desired_m"
    is_lead = name.endswith("lead")
    rear, front = ("speed_kmh", speed) if is_lead else (speed, "speed_kmh")
    closing_mps = f"{1 / KMH_PER_MPS:g} * ({rear} - {front})"
    predicted = f"{gap} - {DECISION_LEAD_S} * {closing_mps}"
    time_gap_s = f"{TIME_GAP_S} + {0.5 / BRAKING_MS2} * {closing_mps}"
    is_seen = f"{name}_gap_m < {NEIGHBOUR_RANGE_M} and {name}_speed_kmh < {ABSENT / 2}"
    signals = {
        gap: LaneSignal(f"min({NEIGHBOUR_RANGE_M}, {name}_gap_m)"),
        speed: LaneSignal(f"{name}_speed_kmh if {is_seen} else speed_kmh"),
        desired: LaneSignal(
            f"{STANDSTILL_GAP_M} + max(0, {1 / KMH_PER_MPS:g} * {rear} * ({time_gap_s}))"
        ),
        f"_{name}_ratio": LaneSignal(f"min(3, {desired} / (10 + max(0, {gap})))"),
        f"_{name}_braking": LaneSignal(f"min(20, ({desired} / max(0.1, {gap})) ** 2)"),
        f"{name}_closing": LaneSignal(
            f"max(-{MAX_CLOSING_KMH}, min({MAX_CLOSING_KMH}, {rear} - {front}))",
            f"the speed at which the gap to {label} closes (km/h)",
        ),
        f"{name}_log_gap": LaneSignal(
            f"log(5 + max(0, min({NEIGHBOUR_RANGE_M}, {predicted})))",
            f"the gap to {label} in {DECISION_LEAD_S} s, as ln(5 + m)",
        ),
    }
    if is_lead:
        influence = (
            f"exp(-{KMH_PER_MPS / INFLUENCE_TIME_GAP_S} * max(0, {gap}) / max(5, speed_kmh))"
        )
        signals[f"{name}_speed_loss"] = LaneSignal(
            f"max(0, min(60, _desired_kmh - {speed})) * {influence}",
            f"the speed that {label} costs, less if it is far (km/h)",
        )
    return signals


def _define_side_signals(side: str) -> dict[str, LaneSignal]:
    difference = f"_{side}_lead_kmh - _lead_kmh"
    return {
        f"{side}_log_gap": LaneSignal(
            f"min({side}_lead_log_gap, {side}_follower_log_gap)",
            f"the smaller gap in the {side} lane in {DECISION_LEAD_S} s, as ln(5 + m)",
        ),
        f"{side}_pressure": LaneSignal(
            f"max(_{side}_lead_ratio, _{side}_follower_ratio)",
            f"how tight the {side} lane is: the desired gap divided by the actual one",
        ),
        f"{side}_speed_advantage": LaneSignal(
            f"max(-{MAX_CLOSING_KMH}, min({MAX_CLOSING_KMH}, {difference}))",
            f"how much faster the {side} lead is than the lead (km/h)",
        ),
        f"{side}_speed_gain": LaneSignal(
            f"lead_speed_loss - {side}_lead_speed_loss",
            f"the speed that the {side} lane would gain (km/h)",
        ),
        f"{side}_incentive": LaneSignal(
            f"max(-2, min(2, _lead_braking - _{side}_lead_braking))",
            f"the acceleration that the {side} lane would gain, as in MOBIL",
        ),
    }


DEFINITIONS = {
    "speed": LaneSignal("speed_kmh", "the speed (km/h)"),
    "_desired_kmh": LaneSignal(
        f"max(speed_kmh, _desired_kmh - {DESIRED_SPEED_DECAY_KMH_PER_S * STEP_S:g})"
    ),
    "speed_deficit": LaneSignal(
        "min(40, _desired_kmh - speed_kmh)", "the recent top speed minus the speed (km/h)"
    ),
    "speed_trend": LaneSignal(
        "max(-15, min(15, speed_kmh - smooth(speed_kmh, 3)))",
        "the speed gained over the last 3 s (km/h)",
    ),
    **{
        name: signal
        for neighbour in NEIGHBOUR_LANE_OFFSETS
        for name, signal in _define_neighbour_signals(neighbour).items()
    },
    "lead_pressure": LaneSignal(
        "_lead_ratio", "how close the lead is: the desired gap divided by the actual one"
    ),
    **{name: signal for side in SIDES for name, signal in _define_side_signals(side).items()},
}
LANE_INPUT_SCOPE = INPUT_SCOPE | dict.fromkeys(LANE_INPUTS, ValueType.NUMBER)
LANE_SIGNALS = parse_program(
    {name: signal.expression for name, signal in DEFINITIONS.items()}, LANE_INPUT_SCOPE
)
LANE_SIGNAL_DESCRIPTIONS = {name: text for name, (_, text) in DEFINITIONS.items() if text}
LANE_SIGNAL_SCOPE: Scope = dict.fromkeys(LANE_SIGNAL_DESCRIPTIONS, ValueType.NUMBER)


def list_side_signals(side: str) -> list[str]:
    """Return the signals of the car's own lane and of that on `side`."""
    (other_side,) = SIDES.keys() - {side}
    return [name for name in LANE_SIGNAL_SCOPE if not name.startswith(other_side)]
