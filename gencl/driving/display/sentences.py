"""A context's condition and response in words."""

import numpy as np

from gencl.driving.display.responses import Response
from gencl.driving.lights import LIGHTS
from gencl.rules.primitives import ValueType
from gencl.rules.text import format_rule
from gencl.rules.tree import Call, Constant, Name, Tree

LIGHT_IS = "the light is "
LIGHT_NAMES = dict(enumerate(name.replace("_", "-") for name in LIGHTS))
FLAG_PHRASES = {
    "light_ahead": "a traffic light is ahead",
    "turn_ahead": "a turn is ahead",
    "lead_ahead": "a vehicle is ahead",
    "stop_ahead": "a stop sign is ahead",
    **{name: LIGHT_IS + LIGHT_NAMES[code] for code, name in enumerate(LIGHTS)},
}
QUANTITIES = {  # Each signal's noun phrase and unit.
    "speed": ("the speed", "km/h"),
    "gap": ("the gap", "m"),
    "lead_speed": ("the lead's speed", "km/h"),
    "closing_speed": ("the closing speed", "km/h"),
    "light_distance": ("the distance to the light", "m"),
    "turn_distance": ("the distance to the turn", "m"),
    "stop_distance": ("the distance to the sign", "m"),
    "needed_braking": ("the braking needed to stop", "m/s²"),
    "braking_at_yellow": ("the braking needed at the onset of yellow", "m/s²"),
    "light_age": ("the time since the light changed", "s"),
    "time_to_line": ("the time to the light", "s"),
    "time_stood": ("the time stood at the sign", "s"),
}
RELATIONS = {"less": "is below", "greater": "is above", "equal": "is", "unequal": "is not"}
NEGATED_RELATIONS = {
    "less": "is at least",
    "greater": "is at most",
    "equal": "is not",
    "unequal": "is",
}


def describe_condition(condition: Tree) -> str:
    """Return a clause for `condition`. A part that has no wording stays a formula."""
    match condition:
        case Call("delay_truth", (operand, Constant(delay_s))):
            return f"{describe_condition(operand)}, with a delay of {delay_s:.2g} s"
        case Call("and" | "or" as connective, _):
            return _describe_chain(condition, connective)
        case Call("not", (Name(name),)) if name in FLAG_PHRASES:
            if name in LIGHTS:
                return FLAG_PHRASES[name].replace(" is ", " is not ")
            return "no" + FLAG_PHRASES[name].removeprefix("a")
        case Call("not", (Call(relation, (left, right)),)) if relation in RELATIONS:
            return _describe_comparison(left, NEGATED_RELATIONS[relation], right)
        case Call("not", (operand,)):
            return f"not ({describe_condition(operand)})"
        case Call("less", (Constant() as left, right)):
            return _describe_comparison(right, RELATIONS["greater"], left)
        case Call("greater", (Constant() as left, right)):
            return _describe_comparison(right, RELATIONS["less"], left)
        case Call(relation, (left, right)) if relation in RELATIONS:
            return _describe_comparison(left, RELATIONS[relation], right)
        case Name(name, ValueType.BOOLEAN) if name in FLAG_PHRASES:
            return FLAG_PHRASES[name]
    return format_rule(condition)


def _describe_chain(condition: Tree, connective: str) -> str:
    clauses = []
    for operand in _list_chain_operands(condition, connective):
        clause = describe_condition(operand)
        is_compound = isinstance(operand, Call) and operand.primitive in (
            "and",
            "or",
            "delay_truth",
        )
        clauses.append(f"({clause})" if is_compound and not _is_colour_list(operand) else clause)
    if _is_colour_list(condition):
        *others, last = (clause.removeprefix(LIGHT_IS) for clause in clauses)
        return f"{LIGHT_IS}{', '.join(others)} or {last}"
    return f" {connective} ".join(clauses)


def _list_chain_operands(tree: Tree, connective: str) -> list[Tree]:
    if isinstance(tree, Call) and tree.primitive == connective:
        return [leaf for child in tree.operands for leaf in _list_chain_operands(child, connective)]
    return [tree]


def _is_colour_list(tree: Tree) -> bool:
    return all(
        isinstance(operand, Name) and operand.name in LIGHTS
        for operand in _list_chain_operands(tree, "or")
    )


def _describe_comparison(left: Tree, relation: str, right: Tree) -> str:
    match left, right:
        case Name("light"), Constant(code) if code in LIGHT_NAMES and relation in ("is", "is not"):
            return f"the light {relation} {LIGHT_NAMES[int(code)]}"
        case Name("turn_distance"), Constant(value) if value < 0 and relation == "is above":
            return f"the car is less than {-value:g} m past the middle of the turn"
        case Name(name), Constant(value) if name in QUANTITIES:
            noun, unit = QUANTITIES[name]
            return f"{noun} {relation} {value:g} {unit}"
    return f"{format_rule(left)} {relation} {format_rule(right)}"


def describe_response(response: Response) -> str:
    """Return a sentence on the sign of the command, at the highest speed of `response`."""
    speed_kmh, commands = list(response.commands.items())[-1]
    is_active = np.isfinite(commands)
    inputs, is_slowing = response.inputs[is_active], commands[is_active] < 0
    changes = np.flatnonzero(np.diff(is_slowing))
    verb = "slows down" if is_slowing[0] else "does not slow down"
    if speed_kmh is None:
        if len(changes) == 1 and not is_slowing[0]:
            return f"It speeds up below {inputs[changes[0] + 1]:.0f} km/h, and slows down above."
        if len(changes):
            return f"It {verb} below {inputs[changes[0] + 1]:.0f} km/h."
        return f"It {verb} at any speed up to {inputs[-1]:.0f} km/h."
    quantity = response.axis_label.removesuffix(" (m)")
    if not len(changes):
        return f"At {speed_kmh} km/h it {verb} at any {quantity} up to {inputs[-1]:.0f} m."
    threshold_m = inputs[changes[0] + 1]
    return f"At {speed_kmh} km/h it {verb} while the {quantity} is below {threshold_m:.0f} m."
