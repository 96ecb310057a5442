"""Interval arithmetic: bounds on a rule's value, given the ranges of the variables it reads."""

import itertools
import math
import operator
from collections.abc import Callable, Mapping, Sequence

from gencl.rules.primitives import (
    MAX_MAGNITUDE,
    MIN_MAGNITUDE,
    STATEFUL_PRIMITIVES,
    VELOCITY,
    compute_reach_divisor,
)
from gencl.rules.tree import Call, Constant, Name, Tree, build_call, list_nodes

Interval = tuple[float, float]
FULL_RANGE = (-MAX_MAGNITUDE, MAX_MAGNITUDE)
# A divisor is near zero if its minimum magnitude is below this fraction of its maximum magnitude.
NEAR_ZERO_RATIO = 0.002
# These are monotonic in each operand, so their extremes lie at the operands' endpoints.
MONOTONIC_OPERATIONS: dict[str, Callable[..., float]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "min": min,
    "max": max,
    "sqrt": lambda x: max(x, 0) ** 0.5,
    "log": lambda x: math.log(max(MIN_MAGNITUDE, x)),
    "reach": lambda target_kmh, distance_m, velocity_kmh: (
        (max(0, target_kmh) ** 2 - velocity_kmh**2) / compute_reach_divisor(distance_m, max)
    ),
    "exp": lambda x: math.exp(max(-math.log(MAX_MAGNITUDE), min(x, math.log(MAX_MAGNITUDE)))),
}


def compute_interval(tree: Tree, ranges: Mapping[str, Interval]) -> Interval:
    """Return (low, high) bounds on the value of `tree` while its variables stay in `ranges`.

    The bounds are conservative: the true range may be narrower.
    """
    if isinstance(tree, Constant):
        return tree.value, tree.value
    if isinstance(tree, Name):
        return ranges.get(tree.name, FULL_RANGE)

    primitive = tree.primitive
    intervals = [compute_interval(operand, ranges) for operand in tree.operands]
    if primitive == "reach":
        intervals.append(ranges.get(VELOCITY, (0, MAX_MAGNITUDE)))
    if primitive == "log":
        intervals = [compute_interval(build_call("abs", *tree.operands), ranges)]
    if primitive == "if":
        outcome = _decide_comparison(tree.operands[0], ranges)
        if outcome is not None:
            return intervals[1] if outcome else intervals[2]

    if primitive in MONOTONIC_OPERATIONS:
        extremes = _evaluate_at_endpoints(MONOTONIC_OPERATIONS[primitive], intervals)
    elif primitive == "divide" and not _is_near_zero(intervals[1]):
        extremes = _evaluate_at_endpoints(operator.truediv, intervals)
    elif primitive == "abs":
        extremes = [abs(x) for x in _list_critical_points(intervals[0])]
    elif primitive.startswith("power"):
        exponent = int(primitive[-1])
        extremes = [x**exponent for x in _list_critical_points(intervals[0])]
    elif primitive in ("if", "blend"):
        extremes = [*intervals[1], *intervals[2]]
    elif primitive in STATEFUL_PRIMITIVES:
        return intervals[0]
    else:
        return FULL_RANGE

    low = max(min(extremes), -MAX_MAGNITUDE)
    high = min(max(extremes), MAX_MAGNITUDE)
    # The bounds cross if every value is beyond MAX_MAGNITUDE, where the result may saturate.
    return (low, high) if low <= high else FULL_RANGE


def divides_near_zero(tree: Tree, ranges: Mapping[str, Interval]) -> bool:
    """Return whether any divisor in `tree` can come near zero within `ranges`."""
    return any(
        _is_near_zero(compute_interval(node.operands[1], ranges))
        for node in list_nodes(tree)
        if isinstance(node, Call) and node.primitive == "divide"
    )


def _evaluate_at_endpoints(
    operation: Callable[..., float], intervals: Sequence[Interval]
) -> list[float]:
    return [operation(*endpoints) for endpoints in itertools.product(*intervals)]


def _list_critical_points(interval: Interval) -> list[float]:
    """Return the points of `interval` at which abs or a power can have an extreme."""
    low, high = interval
    return [low, high, 0.0] if low < 0 < high else [low, high]


def _decide_comparison(condition: Tree, ranges: Mapping[str, Interval]) -> bool | None:
    """Return the value of `condition` if it is a comparison constant on `ranges`, else None."""
    if not (isinstance(condition, Call) and condition.primitive in ("less", "greater")):
        return None
    left, right = (compute_interval(operand, ranges) for operand in condition.operands)
    if condition.primitive == "greater":
        left, right = right, left
    if left[1] < right[0]:
        return True
    if left[0] >= right[1]:
        return False
    return None


def _is_near_zero(interval: Interval) -> bool:
    low, high = interval
    magnitudes = abs(low), abs(high)
    return low * high <= 0 or min(magnitudes) < NEAR_ZERO_RATIO * max(magnitudes)
