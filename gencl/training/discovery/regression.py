"""The description length of a hierarchy, from a regression of the recorded acceleration.

Each context adds a smooth function of its signals to its parent's. The residuals are whitened, so
a jump at a context's boundary counts far more than a slow misfit.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.signal import lfilter

from gencl.rules.primitives import STEP_S
from gencl.training.discovery.hierarchy import Context, Hierarchy, Threshold
from gencl.training.discovery.samples import Array, Samples

FOLD_COUNT = 4
MAX_SAMPLES_PER_BLOCK = 30
MAX_SAMPLE_SIZE = 2400  # 20 minutes. More data does not justify a context with a smaller effect.
MIN_CONTEXT_SAMPLES = 10
CONTEXT_NATS = 20
TOPIC_NATS = 8
THRESHOLD_NATS = 10
OVERLAP_NATS = 25  # for a threshold that applies both inside and outside a sibling
UNWHITENED_WEIGHT = 0.4
MIN_RESIDUAL_MS2 = 0.04  # Added to the residuals in quadrature, so that exact data is not refined.
DEGREES_OF_FREEDOM = 5  # of the residuals' t distribution
RIDGE_PENALTY = 0.1
UNWHITENED_RIDGE_PENALTY = 2
LINEAR_GAIN = 3  # Scales the linear features, which weakens their ridge penalty.
TANH_FEATURES_PER_SIGNAL = 7
KNOTS = np.linspace(-2, 2, 9)[1:-1]  # of a linear spline in each scaled signal
DISTANCE_SCALE_M = 20  # Beyond this, a distance is scaled logarithmically.


class Fit(NamedTuple):
    hierarchy: Hierarchy
    length: float  # in nats
    residuals_ms2: Array  # whitened, and each from a fit without its block


class Regression:
    def __init__(self, samples: Samples, seed: int) -> None:
        self.samples = samples
        self._seed = seed
        row_count = len(samples.rows)
        block_size = min(MAX_SAMPLES_PER_BLOCK, row_count // FOLD_COUNT)
        folds = np.arange(row_count) // block_size % FOLD_COUNT
        self._fold_rows = [np.flatnonzero(folds == fold) for fold in range(FOLD_COUNT)]
        self.fit_hierarchy = lru_cache(500)(self._fit_hierarchy)
        self._get_basis = lru_cache(32)(self._build_basis)
        self._get_features = lru_cache(200)(self._build_features)
        self._get_membership = lru_cache(200)(self._compute_membership)
        self._get_condition_topics = lru_cache(None)(samples.find_condition_topics)

    def compute_total_length(self, hierarchy: Hierarchy) -> float:
        """Return a weighted sum of the lengths with and without whitening.

        Whitening hides slow errors, but those are the ones that accumulate in a closed loop.
        """
        unwhitened = self.fit_hierarchy(replace(hierarchy, correlation=0))
        return self.fit_hierarchy(hierarchy).length + UNWHITENED_WEIGHT * unwhitened.length

    def select_best(self, hierarchies: Iterable[Hierarchy]) -> Fit:
        return min(map(self.fit_hierarchy, hierarchies), key=lambda fit: fit.length)

    def compute_spread(self, hierarchy: Hierarchy, child: Context, signal: str) -> float:
        """Return the standard deviation of `signal` within the parent of `child`."""
        gate = self.compute_gate(hierarchy, hierarchy.list_lineage(child)[-2])
        values = self.samples.gather_steps(self.samples.signals[signal], 0)[0]
        return float(np.sqrt(np.cov(values, aweights=gate + 1e-9, ddof=0)))

    def find_topics(self, hierarchy: Hierarchy, context: Context) -> frozenset[str]:
        """Return the topics whose signals the action of `context` reads."""
        root, *lineage = hierarchy.list_lineage(context)
        return root.extra_topics.union(
            *(self._get_condition_topics(str(c.condition)) - self.samples.levels for c in lineage),
            *(c.extra_topics for c in lineage),
        )

    def compute_gate(self, hierarchy: Hierarchy, context: Context) -> Array:
        """Return the share of each sample in which `context` and its ancestors apply."""
        memberships = (
            self._get_membership(c, hierarchy.lag_s) for c in hierarchy.list_lineage(context)
        )
        return reduce(np.multiply, memberships).mean(axis=0)

    def build_linear_features(self, hierarchy: Hierarchy, topics: frozenset[str]) -> Array:
        """Return a constant and the scaled signals of `topics`, as (features, samples)."""
        features = self._get_features(topics, hierarchy.delay_s, hierarchy.lag_s)
        return features[: 1 + len(self.samples.list_numeric_signals(topics))]

    def _compute_membership(self, context: Context, lag_s: float) -> Array:
        condition = context.condition
        if context.parent is None:
            values = self.samples.evaluate_condition("True")
        elif isinstance(condition, Threshold):
            excess = self.samples.signals[condition.signal] - np.float32(condition.value)
            excess = excess if condition.operator == ">" else -excess
            values = excess > 0
            if context.ramp_width:
                values = np.clip(0.5 + excess / context.ramp_width, 0, 1)
        else:
            values = self.samples.evaluate_condition(condition)
        return self.samples.gather_steps(_apply_lag(values, lag_s), context.delay_s)

    def _build_features(self, topics: frozenset[str], delay_s: float, lag_s: float) -> Array:
        features = self.samples.average_steps(self._get_basis(topics, lag_s), delay_s)
        return np.ascontiguousarray(features.T)

    def _build_basis(self, topics: frozenset[str], lag_s: float) -> Array:
        """Return continuous functions of the signals of `topics`, as (steps, features)."""
        samples = self.samples
        names = samples.list_numeric_signals(topics)
        signals = np.zeros((len(samples.signals["speed"]), len(names)), np.float32)
        for index, name in enumerate(names):
            values = samples.signals[name]
            if name in samples.distances:
                values = np.arcsinh(values / DISTANCE_SCALE_M)
            signals[:, index] = 4 * (values - values.min()) / np.ptp(values) - 2
        rng = np.random.default_rng(self._seed)
        feature_count = TANH_FEATURES_PER_SIGNAL * len(names)
        weights = rng.normal(0, 1.2 / np.sqrt(len(names)), (len(names), feature_count))
        centres = signals[rng.integers(len(signals), size=feature_count)]
        nonlinear = np.tanh(signals @ weights - (centres * weights.T).sum(axis=1))
        hinges = np.abs(signals[..., None] - KNOTS).reshape(len(signals), -1) / 2
        linear = LINEAR_GAIN * np.c_[np.ones(len(signals)), signals]
        return _apply_lag(np.hstack([linear, nonlinear, hinges]), lag_s)

    def _fit_hierarchy(self, hierarchy: Hierarchy) -> Fit:
        gates = {c: self.compute_gate(hierarchy, c) for c in hierarchy.contexts}
        topics = {c: self.find_topics(hierarchy, c) for c in hierarchy.contexts}
        timing = (hierarchy.delay_s, hierarchy.lag_s)
        rows = [gates[c] * self._get_features(topics[c], *timing) for c in hierarchy.contexts]
        length = sum(map(_compute_context_length, hierarchy.contexts))
        for first, second in hierarchy.list_sibling_pairs():
            # Where siblings overlap, the lower command wins, which is not their sum.
            overlap = gates[first] * gates[second]
            if overlap.sum() >= MIN_CONTEXT_SAMPLES:
                rows.append(
                    overlap * self.build_linear_features(hierarchy, topics[first] | topics[second])
                )
                if any(isinstance(c.condition, Threshold) for c in (first, second)):
                    length += OVERLAP_NATS
        table = np.vstack([*rows, self.samples.accelerations_ms2], dtype=np.float32)
        residuals = self._cross_validate(table, hierarchy.correlation)
        return Fit(hierarchy, length + _compute_data_length(residuals), residuals)

    def _cross_validate(self, table: Array, correlation: float) -> Array:
        """Return the held-out residuals of a ridge regression of the last row on the others."""
        whitened = self.samples.whiten(table, correlation)
        folds = [whitened.take(rows, axis=1).astype(float) for rows in self._fold_rows]
        grams = [fold @ fold.T for fold in folds]
        # Residuals that are not whitened are autocorrelated, and so carry less information.
        penalty = RIDGE_PENALTY if correlation else UNWHITENED_RIDGE_PENALTY
        total = sum(grams) + penalty * np.eye(len(table))
        residuals = np.empty(whitened.shape[1])
        for rows, fold, gram in zip(self._fold_rows, folds, grams, strict=True):
            training = total - gram
            coefficients = cho_solve(
                cho_factor(training[:-1, :-1], check_finite=False), training[:-1, -1]
            )
            residuals[rows] = fold[-1] - coefficients @ fold[:-1]
        return residuals


def _apply_lag(values: Array, lag_s: float) -> Array:
    """Return `values` after a first-order lag along the first axis."""
    values = values.astype(np.float32)
    if not lag_s:
        return values
    decay = lag_s / (lag_s + STEP_S)
    lagged = lfilter([1 - decay], [1, -decay], values - values[0], axis=0) + values[0]
    return lagged.round(4).astype(np.float32)  # Rounded, since subnormal numbers are slow.


def _compute_context_length(context: Context) -> float:
    length = CONTEXT_NATS + TOPIC_NATS * len(context.extra_topics)
    return length + THRESHOLD_NATS if isinstance(context.condition, Threshold) else length


def _compute_data_length(residuals: Array) -> float:
    """Return the negative log-likelihood under a t distribution with a fitted scale."""
    squares = residuals**2 + MIN_RESIDUAL_MS2**2
    variance = np.median(squares)
    for _ in range(10):
        weights = (DEGREES_OF_FREEDOM + 1) / (DEGREES_OF_FREEDOM + squares / variance)
        variance = np.average(squares, weights=weights)
    tail = (DEGREES_OF_FREEDOM + 1) * np.log1p(squares / variance / DEGREES_OF_FREEDOM).mean()
    return float(min(len(squares), MAX_SAMPLE_SIZE) * (np.log(variance) + tail) / 2)
