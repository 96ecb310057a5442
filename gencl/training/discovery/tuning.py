"""Coordinate descent on the thresholds, delays and noise model of a hierarchy."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from itertools import product

from gencl.rules.tree import round_significant
from gencl.training.discovery.hierarchy import Context, Hierarchy, Threshold
from gencl.training.discovery.regression import Regression

MAX_DELAY_S = 1.5
DELAY_STEP_S = 0.1
THRESHOLD_STEPS = (0.08, 0.02)  # in standard deviations of the signal
GRIDS = {
    "delay_s": (0, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.2),
    "lag_s": (0, 0.15, 0.3, 0.6),
    "correlation": (0, 0.4, 0.7, 0.85, 0.95),
}


def tune_hierarchy(regression: Regression, hierarchy: Hierarchy) -> Hierarchy:
    for field, values in GRIDS.items():
        variants = (_set_field(hierarchy, field, value) for value in values)
        hierarchy = regression.select_best([hierarchy, *variants]).hierarchy
    for context in hierarchy.contexts[1:]:
        hierarchy = tune_context(regression, hierarchy, context)
    return hierarchy


def tune_context(regression: Regression, hierarchy: Hierarchy, context: Context) -> Hierarchy:
    """Return `hierarchy` with the threshold and the delay of `context` fitted."""
    value_steps = [0.0]
    if isinstance(context.condition, Threshold):
        spread = regression.compute_spread(hierarchy, context, context.condition.signal)
        value_steps = [step * spread for step in THRESHOLD_STEPS]
    for value_step in value_steps:
        hierarchy = _descend(
            regression, hierarchy, partial(_list_neighbours, context.name, value_step)
        )
    return hierarchy


def _set_field(hierarchy: Hierarchy, field: str, value: float) -> Hierarchy:
    """Return `hierarchy` with `field` set. A longer lag shortens the delays as much."""
    changed = replace(hierarchy, **{field: value})  # type: ignore[arg-type]
    shift_s = hierarchy.lag_s - changed.lag_s
    contexts = (_shift_context(context, 0, shift_s) for context in hierarchy.contexts[1:])
    delay_s = _shift_delay(changed.delay_s, shift_s)
    return replace(changed, contexts=(hierarchy.contexts[0], *contexts), delay_s=delay_s)


def _shift_delay(delay_s: float, step_s: float) -> float:
    return min(MAX_DELAY_S, max(0, round(delay_s + step_s, 1)))


def _list_neighbours(name: str, value_step: float, hierarchy: Hierarchy) -> list[Hierarchy]:
    # The diagonal steps matter, since an earlier threshold can offset a longer delay.
    steps = product((-value_step, 0, value_step), (-DELAY_STEP_S, 0, DELAY_STEP_S))
    return [hierarchy.put_context(_shift_context(hierarchy.get_context(name), *s)) for s in steps]


def _shift_context(context: Context, value_step: float, delay_step_s: float) -> Context:
    condition = context.condition
    if isinstance(condition, Threshold):
        condition = condition._replace(value=round_significant(condition.value + value_step))
    delay_s = _shift_delay(context.delay_s, delay_step_s)
    return replace(context, condition=condition, delay_s=delay_s)


def _descend(
    regression: Regression,
    hierarchy: Hierarchy,
    list_neighbours: Callable[[Hierarchy], Iterable[Hierarchy]],
) -> Hierarchy:
    while True:
        best = regression.select_best([hierarchy, *list_neighbours(hierarchy)]).hierarchy
        if best == hierarchy:
            return hierarchy
        hierarchy = best
