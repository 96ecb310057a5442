"""A population's distances from held-out traffic, each beside the distance that chance gives."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from gencl.analysis.estimates import NORMAL_QUANTILE
from gencl.report.labels import DISTRIBUTION_LABELS


class Comparison(NamedTuple):
    label: str
    unit: str
    population: float  # The distance from the observed traffic.
    copies: float  # Likewise, for copies of one agent.
    chance: float  # Sampling error alone stays below this in 95 % of samples.

    @property
    def is_within_chance(self) -> bool:
        return self.population <= self.chance


def list_comparisons(traffic: Mapping[str, Any]) -> list[Comparison]:
    """Return a comparison for each measure in `traffic`, which is that entry of metrics.json."""
    comparisons = [
        Comparison(
            label, unit, chance=traffic[name]["chance_distance"], **traffic[name]["wasserstein"]
        )
        for name, (label, unit) in DISTRIBUTION_LABELS.items()
        if name in traffic
    ]
    shares = traffic.get("share_stopping_at_yellow", {})
    if {"population", "copies"} <= set(shares):
        standard_error = (
            shares["population"] * (1 - shares["population"]) / traffic["yellow_decisions"]
        ) ** 0.5
        comparisons.append(
            Comparison(
                "share who stop at yellow",
                "percentage points",
                population=100 * abs(shares["population"] - shares["observed"]),
                copies=100 * abs(shares["copies"] - shares["observed"]),
                chance=100 * NORMAL_QUANTILE * standard_error,
            )
        )
    return comparisons
