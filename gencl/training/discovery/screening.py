"""Candidate splits of a context: each Boolean signal, and each other signal's best threshold."""

from collections.abc import Iterator

import numpy as np

from gencl.config.schema import DEFAULT_CONTEXTS
from gencl.rules.tree import round_significant
from gencl.training.discovery.hierarchy import Context, Hierarchy, Threshold
from gencl.training.discovery.regression import (
    MIN_CONTEXT_SAMPLES,
    RIDGE_PENALTY,
    Fit,
    Regression,
)
from gencl.training.discovery.samples import STEPS_PER_SAMPLE, Array, Samples

DELAYS_S = (0, 0.3, 0.6, 0.9, 1.2)
THRESHOLD_COUNT = 40


def generate_splits(
    regression: Regression, hierarchy: Hierarchy, parent: Context
) -> Iterator[Context]:
    """Yield candidate children of `parent`."""
    samples, fit = regression.samples, regression.fit_hierarchy(hierarchy)
    gate = regression.compute_gate(hierarchy, parent)
    if gate.sum() < MIN_CONTEXT_SAMPLES:
        return
    conditions: list[tuple[str | Threshold, float]] = []
    if "green" in samples.signals:  # Its complement at a light, which no one signal gives.
        conditions.append((DEFAULT_CONTEXTS["red_light"].episodes, hierarchy.delay_s))
    for name, values in samples.signals.items():
        if values.dtype == bool:
            conditions.append((name, hierarchy.delay_s))
        else:
            conditions += _scan_thresholds(regression, fit, parent, name)
    for condition, delay_s in conditions:
        yield Context(hierarchy.choose_name(condition), parent.name, condition, delay_s)


def _scan_thresholds(
    regression: Regression, fit: Fit, parent: Context, signal: str
) -> list[tuple[Threshold, float]]:
    """Return the threshold and delay at which a linear law explains most residuals, if any."""
    samples, hierarchy = regression.samples, fit.hierarchy
    gate = regression.compute_gate(hierarchy, parent)
    values = samples.signals[signal]
    thresholds = _list_thresholds(samples.gather_steps(values, 0)[:, gate > 0.9].ravel())
    if not len(thresholds):
        return []
    topics = regression.find_topics(hierarchy, parent) | samples.topics[signal] - samples.levels
    features = gate * regression.build_linear_features(hierarchy, topics)
    penalty = RIDGE_PENALTY * np.eye(len(features))
    best_gain, best = 0.0, []
    for delay_s in DELAYS_S:
        is_below = samples.gather_steps(values, delay_s) < thresholds[:, None, None]
        below = is_below.mean(axis=1, dtype=np.float32)
        shares = below @ gate / gate.sum()
        # Centring removes most of what the parent's law already explains.
        columns = samples.whiten(
            (below - shares[:, None])[:, None] * features, hierarchy.correlation
        )
        moments = columns @ fit.residuals_ms2.astype(np.float32)
        solutions = np.linalg.solve(columns @ columns.mT + penalty, moments[..., None])[..., 0]
        gains = (moments * solutions).sum(axis=1)
        index = gains.argmax()
        if gains[index] > best_gain:
            best_gain = gains[index]
            operator = _choose_operator(samples, signal, gate * below[index], gate)
            best = [(Threshold(signal, operator, round_significant(thresholds[index])), delay_s)]
    return best


def _list_thresholds(values: Array) -> Array:
    """Return midpoints between distinct `values`, with MIN_CONTEXT_SAMPLES on each side."""
    ordered = np.sort(values)
    margin = MIN_CONTEXT_SAMPLES * STEPS_PER_SAMPLE
    distinct = np.unique(ordered[margin:-margin])
    midpoints = (distinct[1:] + distinct[:-1]) / 2
    if len(midpoints) <= THRESHOLD_COUNT:
        return midpoints
    # Quantiles resolve the dense part of the distribution, and an even grid its tails.
    fractions = np.linspace(0, 1, THRESHOLD_COUNT // 2 + 2)[1:-1]
    return np.r_[np.quantile(midpoints, fractions), midpoints[0] + fractions * np.ptp(midpoints)]


def _choose_operator(samples: Samples, signal: str, below: Array, gate: Array) -> str:
    """Return the comparison that selects the nearer side, or else that of the lower command.

    A child of the root context acts only where its command is the lower one.
    """
    if signal in samples.distances:
        return "<"
    crossings = samples.whiten(below, 1) * (gate[samples.rows] * gate[samples.rows - 1] > 0.9)
    return "<" if crossings @ samples.whiten(samples.accelerations_ms2, 1) < 0 else ">"
