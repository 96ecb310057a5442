"""Finding the baselines whose held-out error is lower than the agents'."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from gencl.validation.summary import COMPARED_SCORES, bootstrap_difference

GENCL_MODELS = ("agent", "everyone")
# With fewer episodes, equally good models differ in the same direction on all of them in over
# 2.5 % of cases, and the bootstrap interval then excludes zero.
MIN_DRIVER_EPISODE_COUNT = 6


def find_better_baselines(
    scores_by_model: Mapping[str, pl.DataFrame], drivers: Sequence[str], seed: int
) -> list[dict[str, Any]]:
    """Return an entry for each baseline and metric in which the agents have the higher error.

    An entry's `driver` is None if that holds on average over all episodes, by any margin. For one
    of several `drivers`, it must be significant.
    """
    entries = []
    scopes: list[str | None] = [None, *drivers] if len(drivers) > 1 else [None]
    baselines = [name for name in scores_by_model if name not in GENCL_MODELS]
    for driver in scopes if baselines and "agent" in scores_by_model else []:
        scores = scores_by_model["agent"]
        if driver is not None:
            scores = scores.filter(driver=driver)
        for metric in COMPARED_SCORES:
            if driver is not None and scores[metric].count() < MIN_DRIVER_EPISODE_COUNT:
                continue
            for baseline in baselines:
                interval = bootstrap_difference(scores, scores_by_model[baseline], metric, seed)
                if interval and interval["mean" if driver is None else "low"] > 0:
                    entries.append(
                        {"model": baseline, "metric": metric, "driver": driver}
                        | {name: float(interval[name]) for name in ("mean", "low", "high")}
                    )
    return entries
