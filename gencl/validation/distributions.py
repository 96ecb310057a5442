"""Comparing the distributions of simulated and observed traffic measures."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

HISTOGRAM_BIN_COUNT = 14
BOOTSTRAP_BLOCK_COUNT = 30
BOOTSTRAP_REPLICATE_COUNT = 200
MAX_BOOTSTRAP_SAMPLE_COUNT = 3000  # Longer sequences are thinned.
OBSERVED = "observed"  # The source name of the recordings. All other sources are models.

Measures = Mapping[str, np.ndarray]  # The samples of each traffic measure, by its name.


def concatenate_measures(batches: Sequence[Measures]) -> dict[str, np.ndarray]:
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}


def compare_distributions(measures_by_source: Mapping[str, Measures]) -> dict[str, Any]:
    """Return distances from the OBSERVED source, percentiles and histograms for each measure.

    A measure is omitted unless every source has at least two samples of it.
    """
    comparisons = {}
    for name in measures_by_source[OBSERVED]:
        samples = {source: measures[name] for source, measures in measures_by_source.items()}
        if all(len(values) > 1 for values in samples.values()):
            comparisons[name] = _compare_samples(samples)
    return comparisons


def compute_wasserstein_distance(first: np.ndarray, second: np.ndarray) -> float:
    """Return the area between the empirical distribution functions of two samples.

    scipy.stats has the same function, but takes a second to import.
    """
    support = np.sort(np.r_[first, second]).astype(float)
    first_cdf, second_cdf = (
        np.searchsorted(np.sort(samples), support[:-1], "right") / len(samples)
        for samples in (first, second)
    )
    return float(np.abs(first_cdf - second_cdf) @ np.diff(support))


def estimate_chance_distance(samples: np.ndarray) -> float:
    """Return the 95th percentile of the Wasserstein distance due to sampling error alone.

    Consecutive `samples` may come from one vehicle, so the bootstrap resamples blocks of them.
    """
    samples = samples[:: math.ceil(len(samples) / MAX_BOOTSTRAP_SAMPLE_COUNT)]
    blocks = np.array_split(samples, min(BOOTSTRAP_BLOCK_COUNT, len(samples)))
    draws = np.random.default_rng(0).integers(
        len(blocks), size=(BOOTSTRAP_REPLICATE_COUNT, len(blocks))
    )
    distances = [
        compute_wasserstein_distance(np.concatenate([blocks[index] for index in draw]), samples)
        for draw in draws
    ]
    return round(float(np.percentile(distances, 95)), 3)


def _compare_samples(samples_by_source: Mapping[str, np.ndarray]) -> dict[str, Any]:
    lower_bounds, upper_bounds = np.transpose(
        [np.percentile(samples, [1, 99]) for samples in samples_by_source.values()]
    )
    edges = np.linspace(min(0, *lower_bounds), upper_bounds.max(), HISTOGRAM_BIN_COUNT + 1)
    return {
        "wasserstein": {
            source: round(compute_wasserstein_distance(samples, samples_by_source[OBSERVED]), 3)
            for source, samples in samples_by_source.items()
            if source != OBSERVED
        },
        "percentiles_10_50_90": {
            source: np.percentile(samples.astype(float), [10, 50, 90]).round(2).tolist()
            for source, samples in samples_by_source.items()
        },
        "edges": edges.round(2).tolist(),
        "shares": {
            source: (np.histogram(samples, edges)[0] / len(samples)).round(3).tolist()
            for source, samples in samples_by_source.items()
        },
    }
