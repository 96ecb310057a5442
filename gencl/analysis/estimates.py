"""An estimate with a confidence interval, and the table in which estimates are returned."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import polars as pl

NORMAL_QUANTILE = 1.96  # For a 95 % interval.
ESTIMATE_SCHEMA = pl.Schema(
    dict.fromkeys(("driver", "condition", "trait"), pl.String)
    | dict.fromkeys(("estimate", "lower", "upper", "at_speed_kmh"), pl.Float64)
    | {"note": pl.String}
)


class Estimate(NamedTuple):
    value: float
    variance: float
    degrees_of_freedom: float
    bounds: tuple[float, float] | None = None  # For an interval that is not symmetric.

    def compute_interval(self) -> tuple[float, float]:
        """Return the 95 % interval."""
        from scipy.special import stdtrit  # Slow to import, and most commands do not need it.

        radius = float(stdtrit(self.degrees_of_freedom, 0.975)) * self.variance**0.5
        return self.bounds or (self.value - radius, self.value + radius)

    def subtract(self, other: "Estimate") -> "Estimate":
        """Return the difference from an independent estimate, by Welch's approximation."""
        variance = self.variance + other.variance
        spread = sum(part.variance**2 / part.degrees_of_freedom for part in (self, other))
        return Estimate(self.value - other.value, variance, variance**2 / spread if spread else 1)


class TraitEstimate(NamedTuple):
    driver: str
    condition: str | None
    trait: str
    result: Estimate | str  # The text says why the trait is not identified.
    at_speed_kmh: float | None = None


def build_estimate_rows(estimates: Iterable[TraitEstimate]) -> list[dict[str, Any]]:
    """Return rows with the keys of ESTIMATE_SCHEMA."""
    rows = []
    for driver, condition, trait, result, speed_kmh in estimates:
        values: tuple[Any, ...] = (None, None, None, speed_kmh, result)
        if isinstance(result, Estimate):
            numbers = (round(float(x), 3) for x in (result.value, *result.compute_interval()))
            values = (*numbers, speed_kmh, None)
        rows.append(dict(zip(ESTIMATE_SCHEMA, (driver, condition, trait, *values), strict=True)))
    return rows
