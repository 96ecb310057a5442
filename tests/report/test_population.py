"""A population's verdict, and the distance that chance gives."""

import numpy as np
import pytest

from gencl.report.verdict import assess_population
from gencl.validation.distributions import compute_wasserstein_distance, estimate_chance_distance


def build_traffic(population_m, copies_m, population_share):
    shares = {"observed": 0.2, "population": population_share, "copies": 0.3}
    gap = {
        "wasserstein": {"population": population_m, "copies": copies_m},
        "chance_distance": 1,
        "edges": [0, 10, 20],
        "shares": {source: [0.5, 0.5] for source in shares},
    }
    return {
        "approaches": 90,
        "yellow_decisions": 20,
        "share_stopping_at_yellow": shares,
        "gap_m": gap,
    }


@pytest.mark.parametrize(
    ("traffic", "expected_rating", "expected_subjects"),
    [
        (build_traffic(0.5, 2, 0.25), "good", []),
        (build_traffic(0.5, 0.4, 0.25), "unsure", []),
        (build_traffic(1.5, 2, 0.25), "bad", ["Gap"]),
        (build_traffic(0.5, 2, 0.5), "bad", ["Share who stop at yellow"]),
    ],
)
def test_verdict_names_the_measures_beyond_chance(traffic, expected_rating, expected_subjects):
    verdict = assess_population({"traffic": traffic})
    assert verdict.rating == expected_rating
    assert [detail.subject for detail in verdict.details] == expected_subjects


def test_population_precedes_the_drivers_and_has_its_counts(follower_study):
    page = follower_study.render_page(traffic=build_traffic(0.5, 2, 0.25))
    assert page.index('id="population"') < page.index('id="worst"') < page.index('id="driver-1"')
    assert "4 of 20 drivers" in page and "Copies of one agent" in page


def test_true_distribution_is_within_chance_despite_correlated_samples():
    generator = np.random.default_rng(1)
    truth = generator.normal(size=5000)
    samples = [generator.normal(size=60).repeat(5) for _ in range(20)]
    chance_distances = np.array([estimate_chance_distance(sample) for sample in samples])

    def count_within_chance(model):
        return sum([compute_wasserstein_distance(model, s) for s in samples] <= chance_distances)

    assert count_within_chance(truth) >= 16
    assert count_within_chance(truth + 0.7) <= 2
