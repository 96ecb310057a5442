"""Lowering of lane-change rules: from logarithms of hazard rates to safe decisions."""

from functools import cache

from gencl.driving.inputs import ABSENT, KMH_PER_MPS
from gencl.driving.lanes.inputs import LANE_INPUTS, MANOEUVRE_S, SIDES
from gencl.driving.lanes.signals import LANE_INPUT_SCOPE, LANE_SIGNALS
from gencl.driving.noise import GENERATOR_STATES, GENERATOR_UPDATE, MODULUS
from gencl.rules.primitives import STEP_S, ValueType
from gencl.rules.program import Program, parse_program, slice_program
from gencl.rules.tree import Constant, Name, Tree, build_call, find_names, transform_tree

SIDE_BY_CONTEXT = {f"changing_{side}": side for side in SIDES}
# The variable of each lane input. An agent's contexts and custom signals may have the input's name.
LANE_INPUT_VARIABLES = {name: f"_input_{name}" for name in LANE_INPUTS}
LOG_RATE_RANGE = (-9, 0)  # From one change in two hours to one per second.
# An accumulated rate of 1 gives the mean wait of a seeded agent. The maximum rate sums to 1,
# where float32 and double would round to different sides.
UNSEEDED_THRESHOLD = 0.999
INTENTION_TIMEOUT_S = 2.95  # An intention waits this long for a safe gap.
MIN_RETURN_S = 7.95  # Between a change and its reversal.
# A safe gap is the sum of these two, and of the distance in which the rear vehicle adapts its speed
# comfortably, or in an emergency stop of both.
MIN_GAP_M, MIN_TIME_GAP_S = 2, 0.55
COMFORTABLE_BRAKING_MS2, EMERGENCY_BRAKING_MS2 = 2, 7


def lower_decisions(rules: Program, has_generator: bool) -> Program:
    """Return the statements that compute the outputs from `rules`, by context.

    They follow the agent's other statements, and read LANE_INPUT_VARIABLES. `has_generator` says
    whether the other statements advance the random state.
    """
    variables = LANE_INPUT_VARIABLES | {name: f"_lane_{name}" for name in LANE_SIGNALS}

    def rename_variable(node: Tree) -> Tree:
        if isinstance(node, Name) and node.name in variables:
            return Name(variables[node.name], node.value_type)
        return node

    signals = slice_program(LANE_SIGNALS, set().union(*map(find_names, rules.values())))
    log_rates = {
        f"_{side}_log_rate": build_call("limit", rules.get(context, Constant(0)))
        for context, side in SIDE_BY_CONTEXT.items()
    }
    statements = {
        **signals,
        **log_rates,
        **_build_decision_program(frozenset(rules)),
        **({} if has_generator else GENERATOR_UPDATE),
    }
    return {
        variables.get(name, name): transform_tree(tree, rename_variable)
        for name, tree in statements.items()
    }


@cache
def _build_decision_program(contexts: frozenset[str]) -> Program:
    low, high = LOG_RATE_RANGE
    expressions = {
        "_is_seeded": f"{' + '.join(GENERATOR_STATES)} > 0",
        "_lane_variate": f"{1 / MODULUS} * _random_state_2",
    }
    for context, side in SIDE_BY_CONTEXT.items():
        rate, hazard, wait = f"_{side}_rate_per_s", f"_{side}_hazard", f"_{side}_intention_s"
        has_lane = f"has_{side}_lane == 1" if context in contexts else "False"
        # The two sides use opposite ends of one uniform variate.
        variate = "_lane_variate" if side == "left" else "1 - _lane_variate"
        is_drawn = (
            f"{variate} < {STEP_S} * {rate} if _is_seeded else {hazard} > {UNSEEDED_THRESHOLD}"
        )
        expressions |= {
            rate: f"exp(max({low}, min({high}, _{side}_log_rate))) if {has_lane} else 0",
            f"_is_{side}_open": f"{has_lane} and not _{side}_lock_s > 0",
            hazard: f"0 if _{side}_lock_s > 0 or {hazard} > {UNSEEDED_THRESHOLD}"
            f" else {hazard} + {STEP_S} * {rate}",
            wait: f"0 if not _is_{side}_open else {INTENTION_TIMEOUT_S} if ({is_drawn})"
            f" else max(0, {wait} - {STEP_S})",
            f"_changes_{side}": f"{wait} > 0 and {_format_safe_gap(f'{side}_lead')}"
            f" and {_format_safe_gap(f'{side}_follower')}",
        }
    expressions["_lane_change"] = "1 if _changes_left else -1 if _changes_right else 0"
    for side, direction in SIDES.items():
        expressions[f"_{side}_lock_s"] = (
            f"max(0, _{side}_lock_s - {STEP_S}) if _lane_change == 0"
            f" else {MANOEUVRE_S - STEP_S / 2} if _lane_change == {direction} else {MIN_RETURN_S}"
        )
    numbers = (*GENERATOR_STATES, *(f"_{side}_log_rate" for side in SIDES))
    return parse_program(expressions, LANE_INPUT_SCOPE | dict.fromkeys(numbers, ValueType.NUMBER))


def _format_safe_gap(neighbour: str) -> str:
    """Return a condition that holds without `neighbour`, and fails if its speed is unknown."""
    speeds = ("speed_kmh", f"{neighbour}_speed_kmh")
    rear, front = speeds if neighbour.endswith("lead") else speeds[::-1]
    comfortable = f"{0.5 / KMH_PER_MPS**2 / COMFORTABLE_BRAKING_MS2:g} * ({rear} - {front})"
    emergency = f"{0.5 / KMH_PER_MPS**2 / EMERGENCY_BRAKING_MS2:g} * ({rear} + {front})"
    safe_gap = (
        f"{MIN_GAP_M} + {MIN_TIME_GAP_S / KMH_PER_MPS:g} * {rear}"
        f" + max(0, {rear} - {front}) * max({comfortable}, {emergency})"
    )
    is_safe = f"{neighbour}_speed_kmh < {ABSENT / 2} and {neighbour}_gap_m > {safe_gap}"
    return f"({neighbour}_gap_m > {ABSENT / 2} or {is_safe})"
