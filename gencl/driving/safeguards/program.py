"""Assembling the safeguards into the statements that run before and after an agent's rules."""

from collections.abc import Sequence
from functools import lru_cache

from gencl.driving.inputs import KMH_PER_MPS
from gencl.driving.safeguards.coverage import CRUISE_CHANGE, CRUISE_SPEED, format_coverage
from gencl.driving.safeguards.kinematics import format_braking_limit, format_min
from gencl.driving.safeguards.lights import INTENDS_STOP, format_light_bound, format_light_choice
from gencl.driving.safeguards.parameters import CRUISING_NAME, Safeguards
from gencl.driving.safeguards.progress import format_progress_bound
from gencl.driving.safeguards.upper_bounds import (
    format_lead_bound,
    format_limit_bound,
    format_stop_bound,
    format_turn_bound,
)
from gencl.driving.signals import INPUT_SCOPE
from gencl.rules.primitives import STEP_S, ValueType
from gencl.rules.program import Program, parse_program

# The outputs of the agent's rules and car, from which the safeguards compute the final ones.
RULE_ACCELERATION, RULE_CONTEXT = "_rule_ms2", "_rule_context"
MIN_INTERVENTION_MS2 = 0.1  # A safeguard that changes less is not reported as being in control.


@lru_cache(maxsize=100)
def build_safeguard_programs(
    guards: Safeguards, first_index: int, has_speed_scale: bool, custom_inputs: tuple[str, ...]
) -> tuple[Program, Program]:
    """Return the statements that precede an agent's rules, and those that follow its car model.

    `first_index` is the `context` of the first of `guards.context_names`.
    """
    before = {
        "_speed_mps": f"{1 / KMH_PER_MPS} * speed_kmh",
        **format_coverage(guards, custom_inputs),
    }
    if "light" in guards.situations:
        before |= format_light_choice(guards)
    before["_braking_limit_ms2"] = format_braking_limit(guards)
    after = _format_outputs(guards, first_index, has_speed_scale, custom_inputs)
    numbers = (
        RULE_ACCELERATION,
        RULE_CONTEXT,
        "_speed_scale",
        CRUISE_SPEED,
        CRUISE_CHANGE,
        *custom_inputs,
    )
    scope = INPUT_SCOPE | dict.fromkeys(numbers, ValueType.NUMBER)
    program = parse_program(before | after, scope | {INTENDS_STOP: ValueType.BOOLEAN})
    return {name: program[name] for name in before}, {name: program[name] for name in after}


def _format_outputs(
    guards: Safeguards, first_index: int, has_speed_scale: bool, custom_inputs: Sequence[str]
) -> dict[str, str]:
    """Return the statements that bound the acceleration. An upper bound overrules a lower one."""
    sections = {
        "lead": format_lead_bound(guards),
        "light": format_light_bound(guards),
        "stop": format_stop_bound(guards),
        "turn": format_turn_bound(guards),
        "limit": format_limit_bound(guards, has_speed_scale),
    }
    situations = [situation for situation in sections if situation in guards.situations]
    statements = {name: text for key in situations for name, text in sections[key].items()}
    upper_bounds = [f"_{situation}_bound" for situation in situations]
    lower_bounds = []
    acceleration = RULE_ACCELERATION
    if "road" in guards.situations:
        statements |= format_progress_bound(guards, custom_inputs)
        lower_bounds = ["0 - _braking_limit_ms2", "_progress_bound"]
        acceleration = f"max({acceleration}, max({', '.join(lower_bounds)}))"

    context = RULE_CONTEXT
    if "road" in guards.speed_ranges:
        is_default = f"{RULE_CONTEXT} == 0 and abs({CRUISE_CHANGE}) > {MIN_INTERVENTION_MS2}"
        index = first_index + guards.context_names.index(CRUISING_NAME)
        context = f"({index} if {is_default} else {RULE_CONTEXT})"

    # Braking at standstill has no effect, so it is no intervention.
    change = f"max(acceleration, _halting_ms2) - max({RULE_ACCELERATION}, _halting_ms2)"
    cases = [
        f"{index} if acceleration == {bound} else"
        for index, bound in enumerate((*upper_bounds, *lower_bounds), first_index)
    ]
    return statements | {
        "acceleration": format_min([acceleration, *upper_bounds]),
        "_halting_ms2": f"-{1 / STEP_S} * _speed_mps",
        "context": f"{context} if abs({change}) < {MIN_INTERVENTION_MS2}"
        f" else {' '.join(cases)} {RULE_CONTEXT}",
        "_last_ms2": "acceleration",
    }
