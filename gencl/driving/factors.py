"""A driver's deviations from the rules: constant factors, combined with time-varying noise.

Both scale the signals that rules read, so they apply to rules of any structure.
"""

import math
from collections.abc import Mapping

from pydantic import Field

from gencl.driving.noise import (
    NOISE_STATES,
    STANDSTILL_FADE,
    Noise,
    build_noise_program,
    format_noise_exponent,
)
from gencl.driving.signals import INPUT_SCOPE
from gencl.rules.primitives import ValueType
from gencl.rules.program import Program, parse_program
from gencl.rules.tree import Constant, Tree
from gencl.settings import Settings

PERCEIVED_SIGNALS = {"gap": "gap", "yellow": "braking_at_yellow"}  # Trait: the signal it scales.
MIN_FACTOR = 0.2
MAX_FACTOR = 5
LAUNCH_FACTOR = "_launch_factor"


class Factors(Settings):
    """Multipliers of an agent's behaviour.

    They apply to the cruise speed (`speed`), the gap to the lead (`gap`), every positive command
    (`launch`), and the maximum deceleration that is accepted for a stop at yellow (`yellow`).
    """

    speed: float = Field(default=1.0, ge=MIN_FACTOR, le=MAX_FACTOR)
    gap: float = Field(default=1.0, ge=MIN_FACTOR, le=MAX_FACTOR)
    launch: float = Field(default=1.0, ge=MIN_FACTOR, le=MAX_FACTOR)
    yellow: float = Field(default=1.0, ge=MIN_FACTOR, le=MAX_FACTOR)

    def build_statements(self) -> Mapping[str, Constant]:
        """Return the launch factor, and the others as logarithms signed like noise exponents."""
        scales = {"speed": self.speed, "gap": 1 / self.gap, "yellow": 1 / self.yellow}
        log_factors = {
            f"_{trait}_log_factor": Constant(round(math.log(scale), 6))
            for trait, scale in scales.items()
        }
        return log_factors | {LAUNCH_FACTOR: Constant(self.launch)}


def build_perception_program(
    noise: Noise | None, factors: Factors | None, signals: Program
) -> Program:
    """Return the statements that apply `noise` and `factors`, at least one of which must be set.

    They define `_speed_scale`, the multiplier of the cruise speed, and `_perceived_<signal>` for
    each of PERCEIVED_SIGNALS that is in `signals`.
    """
    statements: dict[str, Tree] = {}
    if noise:
        statements |= build_noise_program(noise, signals)
    if factors:
        statements |= factors.build_statements()

    def format_scale(trait: str) -> str:
        exponents = []
        if noise:
            exponents.append(format_noise_exponent(noise, trait))
        if factors:
            exponents.append(f"_{trait}_log_factor")
        weight = STANDSTILL_FADE if trait == "gap" else "1"
        return f"exp({weight} * ({' + '.join(exponents)}))"

    expressions = {
        f"_perceived_{signal}": f"{signal} * {format_scale(trait)}"
        for trait, signal in PERCEIVED_SIGNALS.items()
        if signal in signals
    }
    expressions["_speed_scale"] = format_scale("speed")
    scope = INPUT_SCOPE | dict.fromkeys(
        (*PERCEIVED_SIGNALS.values(), *NOISE_STATES.values(), *statements), ValueType.NUMBER
    )
    return {**statements, **parse_program(expressions, scope)}
