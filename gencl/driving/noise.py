"""Within-driver noise: how one driver's behaviour varies over time.

The random number generator is part of the agent's program, so a seed gives the same drive in the
engine and in every export. Without a seed the random state stays at 0, which disables the noise.
"""

from collections.abc import Mapping
from functools import cache
from typing import Any

from pydantic import Field

from gencl.driving.inputs import KMH_PER_MPS, SIGHT_M
from gencl.driving.signals import INPUT_SCOPE
from gencl.rules.primitives import STEP_S, ValueType
from gencl.rules.program import Program, parse_program
from gencl.rules.tree import round_significant
from gencl.settings import Settings

# Random states are integers below this prime, so that their sums are exact even in float32.
MODULUS = 999_983
# (multiplier, offset) of each state, which starts at (seed * multiplier + offset) % MODULUS.
# The multipliers decorrelate consecutive seeds. Among 4,000 random choices of offsets, these make
# the noise of the first 20 seeds the most representative sample.
GENERATOR_STATES = {
    "_random_state_1": (819_159, 989_239),
    "_random_state_2": (671_032, 128_106),
    "_random_state_3": (549_691, 797_775),
}
# These states keep their initial value. The multipliers are MODULUS times the fractional parts of
# the golden ratio and of sqrt(2), so that consecutive seeds cover the range evenly.
DAY_STATES = {"_gap_day_state": (618_023, 337_000), "_speed_day_state": (414_207, 50_000)}
RANDOM_STATES = GENERATOR_STATES | DAY_STATES
NOISE_STATES = {"gap": "_gap_noise", "speed": "_speed_noise", "yellow": "_yellow_noise"}
# If the noise program defines this statement, it is added to the acceleration of the car.
ACCELERATION_NOISE = "_acceleration_noise_ms2"
# The agent's acceleration before that addition. The noise program reads the previous step's value.
NOISELESS_ACCELERATION = "_noiseless_ms2"
MAX_ACCELERATION_NOISE_MS2 = 1.5
MAX_TIME_GAP_S = 4  # The acceleration noise does not grow beyond this time gap.
LANDMARK_DISTANCES = ("light_distance_m", "turn_distance_m", "stop_distance_m")
# The gap's deviation and the acceleration noise fade out below this speed; otherwise a queue would
# never stand still.
FULL_EFFECT_KMH = 30
STANDSTILL_FADE = f"min(1, {1 / FULL_EFFECT_KMH} * speed_kmh)"
MAX_NOISE_STD = 2.5  # A noise state's effect is clipped at this many standard deviations.
MAX_LOG_FACTOR = 1.5  # The bound on the logarithm of the resulting factor.
YELLOW_TIME_CONSTANT_S = 3


def _define_optional_field(default: float, minimum: float, maximum: float) -> Any:
    """Return a field that is not serialised at its `default`, so older files keep their hash."""
    return Field(default=default, ge=minimum, le=maximum, exclude_if=lambda value: value == default)


class Noise(Settings):
    """The parameters of a driver's noise.

    `gap`, `speed` and `yellow` are the standard deviations of the drift in the logarithms of the
    desired gap, the cruise speed and the maximum deceleration that is accepted for a stop at
    yellow. `gap_day` and `speed_day` are those of a term that is drawn once per seed, and
    `gap_mean` is that term's mean for the gap. A `_lasts_s` is a time constant.

    The standard deviation of the acceleration noise is the sum of `acceleration_ratio` times the
    magnitude of the acceleration, `following_ms2` for each second of time gap to a lead in sight,
    and `approach_ms2` within sight of a light, a turn or a stop sign.
    """

    gap: float = Field(default=0.0, ge=0, le=1)
    gap_lasts_s: float = Field(default=20.0, ge=1, le=1000)
    speed: float = Field(default=0.0, ge=0, le=1)
    speed_lasts_s: float = Field(default=20.0, ge=1, le=1000)
    yellow: float = Field(default=0.0, ge=0, le=1)
    gap_mean: float = _define_optional_field(0.0, -1, 1)
    gap_day: float = _define_optional_field(0.0, 0, 0.5)
    speed_day: float = _define_optional_field(0.0, 0, 0.5)
    following_ms2: float = _define_optional_field(0.0, 0, 2)
    approach_ms2: float = _define_optional_field(0.0, 0, 2)
    acceleration_ratio: float = _define_optional_field(0.0, 0, 1)
    acceleration_lasts_s: float = _define_optional_field(3.0, 0.2, 1000)

    def replace_rounded(self, **values: float) -> "Noise":
        return self.model_copy(
            update={name: round_significant(value) for name, value in values.items()}
        )


def build_random_state(seed: int) -> dict[str, int]:
    """Return the initial value of each random state variable for `seed`."""
    return {
        name: (seed * multiplier + offset) % MODULUS
        for name, (multiplier, offset) in RANDOM_STATES.items()
    }


def build_random_state_slots(slots: Mapping[str, int], seed: int | None) -> dict[int, int]:
    """Return the initial random state by slot index, given the `slots` of a program's variables.

    The result is empty if `seed` is None or the program has no noise.
    """
    if seed is None:
        return {}
    return {slots[name]: value for name, value in build_random_state(seed).items() if name in slots}


def build_noise_program(noise: Noise, signals: Program) -> Program:
    """Return the statements that update the noise states and random states in each step.

    A positive noise state means a larger gap, a lower speed, or more stops at yellow. The day terms
    and the acceleration noise have statements only if their parameters are not 0.
    """
    time_constants_s = (noise.gap_lasts_s, noise.speed_lasts_s, YELLOW_TIME_CONSTANT_S)
    drift = _build_drift_program(time_constants_s, "braking_at_yellow" in signals)
    expressions = _format_day_terms(noise) | _format_acceleration_noise(noise)
    scope = INPUT_SCOPE | dict.fromkeys(
        (*drift, *GENERATOR_UPDATE, NOISELESS_ACCELERATION), ValueType.NUMBER
    )
    return {**drift, **parse_program(expressions, scope), **GENERATOR_UPDATE}


def format_noise_exponent(noise: Noise, trait: str) -> str:
    """Return an expression for the logarithm of the noise factor on `trait`."""
    std = getattr(noise, trait)
    bound = round_significant(min(MAX_NOISE_STD * std, MAX_LOG_FACTOR))
    drift = f"max(-{bound}, min({bound}, -{std} * {NOISE_STATES[trait]}))"
    day_term = f"_{trait}_day_term"
    return f"{drift} - {day_term}" if day_term in _format_day_terms(noise) else drift


def _format_modular_sum(first_state: str, second_state: str) -> str:
    total = f"{first_state} + {second_state}"
    return f"{total} - (0 if {total} < {MODULUS} else {MODULUS})"


def _format_variate(random_state: str) -> str:
    """Return an expression for a uniform variate with mean 0 and variance 1, or 0 if unseeded."""
    return f"_innovation_scale * ({random_state} * {1 / MODULUS} - 0.5)"


def _format_process(
    noise_state: str, random_state: str, time_constant_s: float, hold_condition: str = ""
) -> str:
    """Return the update of an Ornstein-Uhlenbeck process that has variance 1 from step 0."""
    decay = 1 - STEP_S / time_constant_s
    innovation = _format_variate(random_state)
    update = f"{decay} * {noise_state} + {(1 - decay**2) ** 0.5} * {innovation}"
    if hold_condition:
        update = f"({noise_state} if {hold_condition} else {update})"
    return f"{update} if _is_noise_initialized > 0 else {innovation}"


@cache
def _build_drift_program(time_constants_s: tuple[float, ...], has_yellow: bool) -> Program:
    """Return one Ornstein-Uhlenbeck process for each of NOISE_STATES."""
    # A uniform variate on [-0.5, 0.5) times sqrt(12) has variance 1.
    expressions = {"_innovation_scale": f"{12**0.5} if {' + '.join(GENERATOR_STATES)} > 0 else 0"}
    for (trait, noise_state), random_state, time_constant_s in zip(
        NOISE_STATES.items(), GENERATOR_STATES, time_constants_s, strict=True
    ):
        # Hold the state from the onset of yellow, so that the stop-or-go decision is final.
        hold_condition = "braking_at_yellow > 0" if trait == "yellow" and has_yellow else ""
        expressions[noise_state] = _format_process(
            noise_state, random_state, time_constant_s, hold_condition
        )
    scope = dict.fromkeys(("braking_at_yellow", *GENERATOR_UPDATE), ValueType.NUMBER)
    return parse_program(expressions, scope)


def _format_day_terms(noise: Noise) -> dict[str, str]:
    """Return the expressions of the terms that are constant for a seed."""
    expressions = {}
    for trait, mean, std in (("gap", noise.gap_mean, noise.gap_day), ("speed", 0, noise.speed_day)):
        if mean or std:
            state = f"_{trait}_day_state"
            term = f"{mean} + {std} * {_format_variate(state)}"
            expressions[f"_{trait}_day_term"] = f"{term} if _innovation_scale > 0 else 0"
            expressions[state] = state  # The assignment makes it a state variable.
    return expressions


def _format_acceleration_noise(noise: Noise) -> dict[str, str]:
    """Return the expressions that define ACCELERATION_NOISE."""
    if not (noise.following_ms2 or noise.approach_ms2 or noise.acceleration_ratio):
        return {}
    state = "_acceleration_noise"
    # The error in a perceived closing speed grows with the distance, so small gaps vary the least.
    time_gap_s = f"min({MAX_TIME_GAP_S}, {KMH_PER_MPS} * lead_gap_m / max(1, speed_kmh))"
    is_approaching = " or ".join(f"abs({name}) < {SIGHT_M}" for name in LANDMARK_DISTANCES)
    std = (
        f"{noise.acceleration_ratio} * abs({NOISELESS_ACCELERATION})"
        f" + ({noise.following_ms2} * {time_gap_s} if lead_gap_m < {SIGHT_M} else 0)"
        f" + ({noise.approach_ms2} if {is_approaching} else 0)"
    )
    bound = MAX_ACCELERATION_NOISE_MS2
    # The noise may take 40 % from a launch, but must not cancel it.
    max_loss = f"max(0.4 * {NOISELESS_ACCELERATION}, {bound} * (1 - {NOISELESS_ACCELERATION}))"
    return {
        # Unlike the other sums of two states, this one is no state's value in a nearby step.
        "_random_sum": _format_modular_sum("_random_state_1", "_random_state_3"),
        state: _format_process(state, "_random_sum", noise.acceleration_lasts_s),
        ACCELERATION_NOISE: f"{STANDSTILL_FADE} * max(0 - min({bound}, {max_loss}),"
        f" min({bound}, ({std}) * {state}))",
    }


GENERATOR_UPDATE = parse_program(
    {
        "_random_state_1": _format_modular_sum("_random_state_1", "_random_state_2"),
        "_random_state_2": _format_modular_sum("_random_state_2", "_random_state_3"),
        "_random_state_3": _format_modular_sum("_random_state_3", "_random_state_1"),
        "_is_noise_initialized": "1",
    },
    {},
)
