"""A slow, simple double-precision interpreter of the rule language, written from the docs.

It shares no arithmetic or numeric constants with the engine, so it can serve as a test oracle.
"""

import math

from gencl.rules.primitives import VELOCITY
from gencl.rules.tree import Constant, Name


def clip(x, bound):
    return max(-bound, min(bound, x))


# The semantics of each stateless primitive except `reach`, which also reads VELOCITY.
MEANINGS = {
    "add": lambda a, b: a + b,
    "subtract": lambda a, b: a - b,
    "multiply": lambda a, b: a * b,
    "divide": lambda a, b: 1 if abs(b) < 1e-6 else clip(a / b, 1e6),
    "less": lambda a, b: a < b,
    "greater": lambda a, b: a > b,
    "equal": lambda a, b: a == b,
    "unequal": lambda a, b: a != b,
    "if": lambda condition, a, b: a if condition else b,
    "if_truth": lambda condition, a, b: a if condition else b,
    "and": lambda a, b: bool(a and b),
    "or": lambda a, b: bool(a or b),
    "not": lambda a: not a,
    "min": min,
    "max": max,
    "sqrt": lambda a: max(a, 0) ** 0.5,
    "abs": abs,
    **{f"power{n}": lambda a, n=n: clip(a**n, 1e6) for n in range(2, 6)},
    "sin": math.sin,
    "cos": math.cos,
    "exp": lambda a: math.exp(clip(a, math.log(1e6))),
    "log": lambda a: math.log(min(1e6, max(1e-6, abs(a)))),
    "degree": lambda x, a, b: 1 if abs(b - a) < 1e-6 else max(0, min(1, (x - a) / (b - a))),
    "both": min,
    "either": max,
    "blend": lambda weight, a, b: b + weight * (a - b),
    "limit": lambda a: clip(a, 100),
}
UNPERTURBED_PRIMITIVES = ("equal", "unequal", "if", "min", "max", "limit")


def evaluate_tree(tree, variables, draw_noise_factor=lambda: 1):
    """Return the value of `tree`. A variable that is missing from `variables` is 0.

    Each operand is multiplied by `draw_noise_factor()`, except in UNPERTURBED_PRIMITIVES. Factors
    near 1 reveal whether the result is sensitive to rounding errors.
    """
    if isinstance(tree, Constant):
        return tree.value
    if isinstance(tree, Name):
        return variables.get(tree.name, 0)
    operands = [evaluate_tree(operand, variables, draw_noise_factor) for operand in tree.operands]
    if tree.primitive not in UNPERTURBED_PRIMITIVES:
        operands = [operand * draw_noise_factor() for operand in operands]
    if tree.primitive == "reach":
        target_kmh, distance_m = operands
        target_mps = max(target_kmh, 0) / 3.6
        velocity_mps = variables[VELOCITY] / 3.6
        return (target_mps**2 - velocity_mps**2) / (2 * max(distance_m, 0.5))
    return MEANINGS[tree.primitive](*operands)


def run_step(program, variables, draw_noise_factor=lambda: 1):
    """Return a copy of `variables` updated by one step of `program`."""
    variables = dict(variables)
    for name, tree in program.items():
        variables[name] = evaluate_tree(tree, variables, draw_noise_factor)
    return variables
