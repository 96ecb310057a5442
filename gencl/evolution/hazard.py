"""The search for a decision rule: the logarithm of the hazard rate of an event.

A rule is a constant plus weighted terms, so its Poisson likelihood is concave. Terms are added and
exchanged stepwise: a score test ranks them all, and only the best are fitted. The result has the
minimum description length.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from gencl.evolution.task import GenerationStats
from gencl.rules.arrays import evaluate_on_arrays
from gencl.rules.tree import (
    Call,
    Constant,
    Name,
    Tree,
    build_call,
    count_nodes,
    find_names,
    round_significant,
)

KNOT_LEVELS = (0.1, 0.3, 0.5, 0.7, 0.9)  # Quantiles of a signal at the events.
NATS_PER_NODE = 0.75
PRIOR_PRECISION = 0.5  # Of a coefficient, in units of its term's standard deviation.
FITTED_TERM_COUNT = 12
MAX_NEWTON_STEPS = 25
MIN_GAIN_NATS = 0.01
MAX_LOG_RATE = 5  # Keeps a trial step finite.


class Observations(NamedTuple):
    signals: Mapping[str, np.ndarray]
    is_event: np.ndarray
    exposure_s: np.ndarray  # The time that each row stands for.

    def select(self, mask: np.ndarray) -> "Observations":
        signals = {name: values[mask] for name, values in self.signals.items()}
        return Observations(signals, self.is_event[mask], self.exposure_s[mask])


class HazardFit(NamedTuple):
    description_length: float
    negative_log_likelihood: float
    terms: tuple[Tree, ...]
    coefficients: np.ndarray  # The constant comes first.


def search_hazard_rule(
    data: Observations,
    starters: Sequence[Tree],
    max_node_count: int,
    max_step_count: int,
    clipped_names: Collection[str] = (),
) -> tuple[Tree, list[GenerationStats]]:
    """Return the best rule found from a constant and from each of `starters`, and the history.

    The terms of `clipped_names` do not extrapolate beyond their values at the events.
    """
    search = _StepwiseSearch(data, list(_list_terms(data, clipped_names)), max_node_count)
    starts = [(), *(split_terms(tree)[0] for tree in starters)]
    fits = [
        search.fit_terms(terms) for terms in starts if count_rule_nodes(terms) <= max_node_count
    ]
    history = []
    for _ in range(max_step_count):
        improved = [search.improve_fit(fit) for fit in fits]
        has_converged = all(new is old for new, old in zip(improved, fits, strict=True))
        fits = improved
        history.append(search.summarize_fits(fits))
        if has_converged:
            break
    best = min(fits, key=lambda fit: fit.description_length)
    return _build_rule(data, best.terms, best.coefficients), history


def refit_hazard_rule(data: Observations, rule: Tree, prior_std: float) -> Tree:
    """Return `rule` with its coefficients adapted to `data`.

    The prior lets each term's contribution to the log rate change by about `prior_std`, and so the
    mean log rate.
    """
    terms, coefficients = split_terms(rule)
    design = _build_design(data, terms)
    means = np.r_[0, design[:, 1:].mean(axis=0)]
    precisions = np.r_[1, design[:, 1:].var(axis=0) + 1e-6] / prior_std**2
    changes, _ = _maximize_likelihood(
        design - means, data, np.zeros(len(means)), precisions, design @ coefficients
    )
    changes[0] -= means @ changes
    return _build_rule(data, terms, coefficients + changes)


def compute_log_rates(data: Observations, rule: Tree) -> np.ndarray:
    terms, coefficients = split_terms(rule)
    return _build_design(data, terms) @ coefficients


def split_terms(rule: Tree) -> tuple[tuple[Tree, ...], np.ndarray]:
    """Return the terms of the sum `rule`, and its constant followed by their coefficients."""

    def list_summands(tree: Tree, factor: float) -> Iterator[tuple[Tree | None, float]]:
        match tree:
            case Call("add" | "subtract" as primitive, (left, right)):
                yield from list_summands(left, factor)
                yield from list_summands(right, factor if primitive == "add" else -factor)
            case Call("multiply", (Constant(value), term)):
                yield term, factor * value
            case Constant(value):
                yield None, factor * value
            case _:
                yield tree, factor

    summands = list(list_summands(rule, 1))
    constant = sum(value for term, value in summands if term is None)
    terms = {term: value for term, value in summands if term is not None}
    return tuple(terms), np.array([constant, *terms.values()], float)


def count_rule_nodes(terms: Sequence[Tree]) -> int:
    return 1 + sum(3 + count_nodes(term) for term in terms)


class _StepwiseSearch:
    def __init__(self, data: Observations, terms: Sequence[Tree], max_node_count: int) -> None:
        self._data, self._terms, self._max_node_count = data, terms, max_node_count
        self._values = _build_design(data, self._terms)[:, 1:]
        self._precisions = PRIOR_PRECISION * self._values.var(axis=0) + 1e-6
        self._fits: dict[frozenset[Tree], HazardFit] = {}
        self._extensions: dict[frozenset[Tree], HazardFit] = {}

    def fit_terms(self, terms: tuple[Tree, ...], start: np.ndarray | None = None) -> HazardFit:
        if (key := frozenset(terms)) not in self._fits:
            data, design = self._data, _build_design(self._data, terms)
            if start is None:
                mean_rate = data.is_event.sum() / data.exposure_s.sum()
                start = np.r_[np.log(mean_rate), np.zeros(len(terms))]
            precisions = PRIOR_PRECISION * design.var(axis=0) + 1e-6
            coefficients, loss = _maximize_likelihood(design, data, start, precisions)
            length = loss + NATS_PER_NODE * count_rule_nodes(terms)
            self._fits[key] = HazardFit(length, loss, terms, coefficients)
        return self._fits[key]

    def improve_fit(self, fit: HazardFit) -> HazardFit:
        """Return the best addition of a term, else the best removal or exchange, else `fit`."""
        if (extended := self._extend_fit(fit)) is not fit:
            return extended
        reduced = (self.fit_terms(tuple(t for t in fit.terms if t != term)) for term in fit.terms)
        return min([fit, *map(self._extend_fit, reduced)], key=lambda fit: fit.description_length)

    def summarize_fits(self, fits: Sequence[HazardFit]) -> GenerationStats:
        """Return the statistics of `fits`. Fitness is the negative log-likelihood per event."""
        losses = np.array([fit.negative_log_likelihood for fit in fits]) / self._data.is_event.sum()
        sizes = [count_rule_nodes(fit.terms) for fit in fits]
        best = int(np.argmin([fit.description_length for fit in fits]))
        return GenerationStats(
            float(losses[best]),
            float(losses.mean()),
            sizes[best],
            float(np.mean(sizes)),
            len(self._fits),
        )

    def _extend_fit(self, fit: HazardFit) -> HazardFit:
        if (key := frozenset(fit.terms)) not in self._extensions:
            start = np.r_[fit.coefficients, 0]
            fits = [self.fit_terms((*fit.terms, term), start) for term in self._rank_terms(fit)]
            self._extensions[key] = min([fit, *fits], key=lambda fit: fit.description_length)
        return self._extensions[key]

    def _rank_terms(self, fit: HazardFit) -> list[Tree]:
        """Return the terms with the highest score statistics, at most three for each signal."""
        design, values = _build_design(self._data, fit.terms), self._values
        expected = self._data.exposure_s * np.exp(design @ fit.coefficients)
        weighted = design.T * expected
        covariances = weighted @ values
        explained = covariances * np.linalg.lstsq(weighted @ design, covariances, rcond=None)[0]
        variances = np.einsum("i,ij,ij->j", expected, values, values) - explained.sum(axis=0)
        scores = ((self._data.is_event - expected) @ values) ** 2 / (variances + self._precisions)
        ranked: list[Tree] = []
        for term in map(self._terms.__getitem__, np.argsort(-scores, kind="stable")):
            is_small = count_rule_nodes([*fit.terms, term]) <= self._max_node_count
            similar_count = sum(find_names(other) == find_names(term) for other in ranked)
            if is_small and similar_count < 3 and term not in fit.terms:
                ranked.append(term)
                if len(ranked) == FITTED_TERM_COUNT:
                    break
        return ranked


def _list_terms(data: Observations, clipped_names: Collection[str]) -> Iterator[Tree]:
    """Yield each signal that varies: whole, up to each knot, and from each knot on."""
    for name, values in data.signals.items():
        quantiles = np.quantile(values[data.is_event], (0, *KNOT_LEVELS, 1))
        low, *knots, high = map(round_significant, quantiles)
        if name in clipped_names:
            has_variation, knot_range = low < high, (low, high)
        else:
            has_variation, knot_range = np.ptp(values) > 0, (values.min(), values.max())
            low, high = -np.inf, np.inf
        if has_variation:
            yield _clip_signal(name, low, high)
            for knot in sorted(set(knots)):
                if knot_range[0] < knot < knot_range[1]:
                    yield _clip_signal(name, low, knot)
                    yield _clip_signal(name, knot, high)


def _clip_signal(name: str, low: float, high: float) -> Tree:
    term: Tree = Name(name)
    for primitive, bound in (("min", high), ("max", low)):
        if np.isfinite(bound):
            term = build_call(primitive, term, Constant(bound))
    return term


def _build_design(data: Observations, terms: Sequence[Tree]) -> np.ndarray:
    columns = [evaluate_on_arrays(term, data.signals.__getitem__) for term in terms]
    return np.array([np.ones(len(data.is_event)), *columns], float).T


def _maximize_likelihood(
    design: np.ndarray,
    data: Observations,
    start: np.ndarray,
    precisions: np.ndarray,
    offsets: np.ndarray | float = 0,
) -> tuple[np.ndarray, float]:
    """Return the coefficients and their loss, by Newton's method. The prior has a mean of 0."""

    def evaluate(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        log_rates = design @ coefficients + offsets
        expected = data.exposure_s * np.exp(np.minimum(log_rates, MAX_LOG_RATE))
        penalty = precisions @ coefficients**2 / 2
        return expected.sum() - log_rates[data.is_event].clip(
            max=MAX_LOG_RATE
        ).sum() + penalty, expected

    coefficients = start
    loss, expected = evaluate(coefficients)
    for _ in range(MAX_NEWTON_STEPS):
        gradient = design.T @ (data.is_event - expected) - precisions * coefficients
        step = np.linalg.solve(design.T * expected @ design + np.diag(precisions), gradient)
        if gradient @ step / 2 < MIN_GAIN_NATS:
            break
        while not (trial := evaluate(coefficients + step))[0] <= loss:
            step /= 2
        coefficients = coefficients + step
        loss, expected = trial
    return coefficients, float(loss)


def _build_rule(data: Observations, terms: Sequence[Tree], coefficients: np.ndarray) -> Tree:
    """Return the sum of `terms`, rounded. The constant absorbs the coefficients' mean error."""
    design = _build_design(data, terms)
    rounded = np.array(list(map(round_significant, coefficients)))
    errors = design[:, 1:] @ (coefficients - rounded)[1:]
    rule: Tree = Constant(round_significant(coefficients[0] + errors.mean()))
    for term, value in zip(terms, rounded[1:].tolist(), strict=True):
        product = build_call("multiply", Constant(abs(value)), term)
        rule = build_call("add" if value > 0 else "subtract", rule, product)
    return rule
