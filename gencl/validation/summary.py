"""Aggregating the scores of single episodes into the metrics of a study."""

from typing import Any

import numpy as np
import polars as pl

AVERAGED_SCORES = (
    "speed_rmse_kmh",
    "position_rmse_m",
    "gap_rmse_m",
    "headway_rmse_s",
    "stop_or_go_agreement",
)
COUNTED_SCORES = ("red_lights_run", "collisions")
COMPARED_SCORES = ("speed_rmse_kmh", "gap_rmse_m")  # Between agents and baselines.
RESAMPLE_COUNT = 2000
MIN_RESAMPLED_DRIVES = 8  # With fewer drives, the bootstrap resamples episodes.


def summarize_scores(scores: pl.DataFrame) -> dict[str, Any]:
    """Return means and counts over `scores`, which has one row for each episode.

    A metric that is null for every episode is omitted.
    """
    scenario = pl.col("scenario")
    is_approach = ~scenario.str.starts_with("road") | scenario.str.contains("turn|sign")
    speed_rmse = pl.col("speed_rmse_kmh")
    summary = scores.select(
        pl.len().alias("episodes"),
        pl.col(AVERAGED_SCORES).mean().round(3),
        speed_rmse.filter(is_approach).mean().round(3).alias("approach_speed_rmse_kmh"),
        speed_rmse.max().round(3).alias("worst_speed_rmse_kmh"),
        pl.col(COUNTED_SCORES).sum().cast(pl.Int64),
    )
    return {name: value for name, value in summary.row(0, named=True).items() if value is not None}


def bootstrap_difference(
    scores: pl.DataFrame, baseline_scores: pl.DataFrame, metric: str, seed: int
) -> dict[str, Any] | None:
    """Return the mean of `metric` in `scores` minus `baseline_scores`, with a 95 % interval.

    Scores are paired by episode. Return None if there are fewer than two pairs.
    """
    pairs = (
        scores.join(baseline_scores, on="first")
        .with_columns(difference=pl.col(metric) - pl.col(f"{metric}_right"))
        .drop_nulls("difference")
        .sort("first")
    )
    if len(pairs) < 2:
        return None
    has_enough_drives = pairs.select("driver", "drive").n_unique() >= MIN_RESAMPLED_DRIVES
    cluster_keys = ["driver", "drive"] if has_enough_drives else ["first"]
    clusters = pairs.group_by(cluster_keys, maintain_order=True).agg(pl.sum("difference"), pl.len())
    sums, sizes = clusters.select("difference", "len").to_numpy().T

    rng = np.random.default_rng(seed)
    resamples = rng.integers(len(sums), size=(RESAMPLE_COUNT, len(sums)))
    means = sums[resamples].sum(axis=1) / sizes[resamples].sum(axis=1)
    low, high = np.percentile(means, [2.5, 97.5])
    return {
        "mean": round(sums.sum() / sizes.sum(), 3),
        "low": round(low, 3),
        "high": round(high, 3),
        "resampled": "drives" if has_enough_drives else "episodes",
    }
