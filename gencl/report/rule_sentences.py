"""A lane-change rule as one sentence."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, pairwise

from gencl.driving.lanes.signals import LANE_SIGNAL_DESCRIPTIONS
from gencl.evolution.hazard import split_terms
from gencl.report.labels import join_phrases
from gencl.rules.tree import Call, Constant, Name, Tree, find_names

FLAT_SLOPE_RATIO = 0.1  # A slope below this share of the signal's steepest one counts as zero.
VERBS = ("rises with", "falls with", "peaks with", "is lowest with", "depends on")
RISES, FALLS, PEAKS, IS_LOWEST, DEPENDS = VERBS

Ramp = tuple[float, float, float]  # A slope, and the signal's values between which it applies.


def describe_lane_rule(rule: Tree, side: str) -> str:
    """Return how the rate varies with each signal of `rule`, whose terms are merged by signal."""
    phrases: dict[str, list[str]] = {verb: [] for verb in VERBS}
    for signal, ramps in _group_ramps(rule).items():
        for verb, bounds in _describe_shape(signal, ramps) if ramps else [(DEPENDS, "")]:
            label = re.split(r"[:,]| \(", LANE_SIGNAL_DESCRIPTIONS[signal])[0]
            phrases[verb].append(f"{label} ({bounds})" if bounds else label)
    clauses = [f"{verb} {join_phrases(items)}" for verb, items in phrases.items() if items]
    return f"The rate of changes to the {side} {'; it '.join(clauses) or 'is constant'}."


def _group_ramps(rule: Tree) -> Mapping[str, Sequence[Ramp]]:
    """Return the ramps of each signal. A signal that is in any other kind of term has none."""
    terms, coefficients = split_terms(rule)
    ramps: dict[str, list[Ramp]] = {}
    other_signals: set[str] = set()
    for term, slope in zip(terms, coefficients[1:].tolist(), strict=True):
        match term:
            case Name(name):
                ramps.setdefault(name, []).append((slope, -math.inf, math.inf))
            case Call("min", (Name(name), Constant(knot))):
                ramps.setdefault(name, []).append((slope, -math.inf, knot))
            case Call("max", (Name(name), Constant(knot))):
                ramps.setdefault(name, []).append((slope, knot, math.inf))
            case Call("max", (Call("min", (Name(name), Constant(high))), Constant(low))):
                ramps.setdefault(name, []).append((slope, low, high))
            case _:
                other_signals.update(find_names(term))
    return ramps | {name: [] for name in sorted(other_signals)}


def _describe_shape(signal: str, ramps: Sequence[Ramp]) -> Iterator[tuple[str, str]]:
    """Yield each verb that applies to the sum of `ramps`, with the values at which it does."""
    knots = sorted({bound for _, *bounds in ramps for bound in bounds})
    slopes = {
        (low, high): sum(slope for slope, start, end in ramps if start <= low and high <= end)
        for low, high in pairwise(knots)
    }
    flat_slope = FLAT_SLOPE_RATIO * max(map(abs, slopes.values()))
    runs = []
    for sign, group in groupby(
        slopes, lambda span: (slopes[span] > flat_slope) - (slopes[span] < -flat_slope)
    ):
        spans = list(group)
        if sign:
            runs.append((sign, spans[0][0], spans[-1][1]))
    match runs:
        case [(sign, _, end), (_, start, _)] if end == start:
            yield PEAKS if sign > 0 else IS_LOWEST, f"at {_format_value(signal, end)}"
        case _:
            for sign, low, high in runs:
                yield RISES if sign > 0 else FALLS, _format_span(signal, low, high)


def _format_span(signal: str, low: float, high: float) -> str:
    if math.isinf(low):
        return "" if math.isinf(high) else f"up to {_format_value(signal, high)}"
    if math.isinf(high):
        return f"above {_format_value(signal, low)}"
    return f"from {_format_value(signal, low)} to {_format_value(signal, high)}"


def _format_value(signal: str, value: float) -> str:
    description = LANE_SIGNAL_DESCRIPTIONS[signal]
    if description.endswith("ln(5 + m)"):
        return f"{math.exp(value) - 5:.0f} m"
    return f"{round(value)} km/h" if description.endswith("(km/h)") else f"{value:.2g}"
