"""The variables that a reward may read, and the record of an optimization for a reward."""

from collections.abc import Iterable

from gencl.driving.inputs import KMH_PER_MPS
from gencl.driving.signals import build_signal_scope
from gencl.rules.primitives import STEP_S, ValueType
from gencl.rules.program import parse_program
from gencl.rules.text import parse_rule
from gencl.rules.tree import Tree
from gencl.settings import Settings

# A mid-size car with no recuperation.
MASS_KG, ROLLING_RESISTANCE_N, DRAG_KG_M = 1500, 150, 0.4
MAX_TIME_GAP_S = 10
_SPEED_MPS = f"({1 / KMH_PER_MPS} * speed_kmh)"
# These run after the agent's step, and before the car moves.
REWARD_SIGNALS = parse_program(
    {
        # A car at rest does not decelerate.
        "_net_ms2": f"max(acceleration, -{1 / STEP_S} * {_SPEED_MPS})",
        "_resistance_n": f"{ROLLING_RESISTANCE_N} + {DRAG_KG_M} * {_SPEED_MPS} ** 2",
        # Over a trip, the losses equal the engine's work. Unlike that work, they cannot be lowered
        # by ending an episode at a lower speed.
        "power": f"0.001 * {_SPEED_MPS} * max(_resistance_n, -{MASS_KG} * _net_ms2)",
        "jerk": f"{1 / STEP_S} * (_net_ms2 - delay(_net_ms2, {STEP_S}))",
        "time_gap": f"min({MAX_TIME_GAP_S}, lead_gap_m / max(0.1, {_SPEED_MPS}))",
    },
    dict.fromkeys(("acceleration", "speed_kmh", "lead_gap_m"), ValueType.NUMBER),
)


class Outcome(Settings):
    """Means over random routes that the optimization did not use."""

    reward: float
    speed_kmh: float
    energy_kwh_per_100_km: float
    speed_rmse_kmh: float  # From the driver, on training episodes.


class Optimization(Settings):
    reward: str
    imitation_weight: float
    before: Outcome  # Of the agent that imitates the driver.
    after: Outcome


def parse_reward(text: str, custom_inputs: Iterable[str]) -> Tree:
    names = ("acceleration", *(name for name in REWARD_SIGNALS if not name.startswith("_")))
    scope = {**build_signal_scope(custom_inputs), **dict.fromkeys(names, ValueType.NUMBER)}
    return parse_rule(text, scope, ValueType.NUMBER)
