"""The rewriting of a steep ramp inside `min` or `max` as the `if` that it imitates."""

from collections.abc import Callable, Iterator
from functools import partial, reduce
from typing import Any

import numpy as np

from gencl.evolution.optimization.parameters import Parameter
from gencl.rules.tree import Call, Tree, build_call

# An operand is steep if it varies this many times as much as the operand that it replaces.
MIN_STEEPNESS = 4


def generate_switches(node: Tree, get_values: Callable[[Tree], list[np.ndarray]]) -> Iterator[Tree]:
    """Yield an `if` for each steep operand of `node`. `get_values` gives each group's samples.

    So max(a, min(b, ramp)) becomes `b if ramp > t else a`, and max(a, ramp) the same with a new
    parameter for b. The forms with min and max exchanged have `ramp < t`.
    """
    if not (isinstance(node, Call) and node.primitive in ("min", "max")):
        return

    def compute_statistic(statistic: Callable[[np.ndarray], Any], operand: Tree) -> np.ndarray:
        return np.array(list(map(statistic, get_values(operand))), float)

    inner, sign = ("min", 1) if node.primitive == "max" else ("max", -1)
    for base, other in (node.operands, node.operands[::-1]):
        base_means = compute_statistic(np.mean, base)
        scales = compute_statistic(np.std, base) + np.abs(base_means)
        operands = _flatten_calls(other, inner)
        for ramp in operands:
            if compute_statistic(np.std, ramp).mean() > MIN_STEEPNESS * scales.mean():
                rest = [operand for operand in operands if operand is not ramp]
                tops = compute_statistic(np.mean, rest[0]) if rest else base_means + sign * scales
                branch = reduce(partial(build_call, inner), rest or [Parameter.from_values(tops)])
                condition = _build_comparison(ramp, (base_means + tops) / 2, sign)
                yield build_call("if", condition, branch, base)


def _flatten_calls(tree: Tree, primitive: str) -> list[Tree]:
    if isinstance(tree, Call) and tree.primitive == primitive:
        return [leaf for operand in tree.operands for leaf in _flatten_calls(operand, primitive)]
    return [tree]


def _build_comparison(tree: Tree, thresholds: np.ndarray, sign: float) -> Tree:
    """Return `sign * tree > sign * thresholds`, with outer parameters moved into the threshold."""
    match tree:
        case Call("multiply", (Parameter(values=factors), rest)) if (
            abs(np.sign(factors).mean()) == 1
        ):
            return _build_comparison(rest, thresholds / factors, sign * np.sign(factors[0]))
        case Call("add", (Parameter(values=offsets), rest) | (rest, Parameter(values=offsets))):
            return _build_comparison(rest, thresholds - offsets, sign)
        case Call("subtract", (rest, Parameter(values=offsets))):
            return _build_comparison(rest, thresholds + offsets, sign)
        case Call("subtract", (Parameter(values=offsets), rest)):
            return _build_comparison(rest, offsets - thresholds, -sign)
    return build_call("greater" if sign > 0 else "less", tree, Parameter.from_values(thresholds))
