"""Sensor noise: reproducible measurement errors on an agent's inputs."""

from collections.abc import Mapping

from gencl.driving.inputs import ABSENT, INPUTS, is_distance
from gencl.rules.primitives import ValueType
from gencl.rules.program import Program, parse_program

DISTANCE_STD_M = 0.15
LEAD_SPEED_STD_KMH = 0.3
STD_BY_INPUT = dict.fromkeys(filter(is_distance, INPUTS), DISTANCE_STD_M) | {
    "lead_speed_kmh": LEAD_SPEED_STD_KMH
}
# The error of input i in step n is proportional to sin(i * HASH_MULTIPLIER * sin(n * HASH_ANGLE)).
# That has a variance of 1/2, and is nearly uncorrelated between steps and between inputs.
HASH_MULTIPLIER = 1009
HASH_ANGLE = 2.39996323  # The golden angle, whose multiples are furthest from being periodic.


def build_sensor_noise_program(scale: str, sources: Mapping[str, str] | None = None) -> Program:
    """Return statements that add noise to the present inputs, to run before an agent's program.

    `scale` is a number or a variable's name, and multiplies the values of STD_BY_INPUT. `sources`
    maps each input to perturb to the variable that holds its true value. By default, every input
    of STD_BY_INPUT is reassigned in place, so the caller must write all of them in every step.
    """
    if sources is None:
        sources = {name: name for name in STD_BY_INPUT}
    # An Environment would treat STEP_COUNT as an absent input, so the steps are counted here.
    expressions = {
        "_sensor_step": "_sensor_step + 1",
        "_sensor_hash": f"sin({HASH_ANGLE} * _sensor_step)",
    }
    for number, (name, std) in enumerate(STD_BY_INPUT.items(), start=1):
        if name not in sources:
            continue
        error = f"{scale} * {std * 2**0.5} * sin({number * HASH_MULTIPLIER} * _sensor_hash)"
        true_value = sources[name]
        measured = f"{true_value} + {error}"
        if not is_distance(name):
            measured = f"max(0, {measured})"
        # In an Environment, an absent distance is offset by the car's lag behind its reference.
        expressions[name] = f"{measured} if {true_value} < {ABSENT / 2} else {true_value}"
    return parse_program(expressions, dict.fromkeys((scale, *sources.values()), ValueType.NUMBER))
