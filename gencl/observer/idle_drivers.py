"""Detection of drivers whose recordings show too little driving to learn from."""

from dataclasses import replace

import numpy as np
import polars as pl

from gencl.observer.episodes import IDLE, Episodes
from gencl.rules.primitives import STEP_S

MIN_DRIVING_SPEED_KMH = 15
MIN_DRIVING_S = 10
# Where every driver is seen only briefly, as at a junction, the minimum is instead this fraction
# of the longest driving time.
MIN_DRIVING_FRACTION = 0.1
IDLE_REASON = f"too little driving at {MIN_DRIVING_SPEED_KMH} km/h or more"


def mark_idle_drivers(episodes: Episodes) -> Episodes:
    """Return `episodes` with `use` set to IDLE for each driver with too little driving time.

    A validation drive is IDLE only if its driver has too little in all drives together.
    """
    if not len(episodes):
        return episodes
    starts = episodes.index["first"].to_numpy()
    bounds = np.c_[starts, starts + episodes.index["steps"].to_numpy()].ravel()
    is_driving = np.r_[episodes.columns["speed_kmh"] >= MIN_DRIVING_SPEED_KMH, False]
    step_counts = np.add.reduceat(is_driving, bounds, dtype=np.int32)[::2]
    index = episodes.index.with_columns(driving_s=pl.Series(step_counts * STEP_S))

    is_validation = pl.col("use") == "validate"
    training_s = pl.col("driving_s").filter(~is_validation).sum().over("driver")
    driving_s = (
        pl.when(is_validation).then(pl.sum("driving_s").over("driver")).otherwise(training_s)
    )
    min_driving_s = pl.min_horizontal(MIN_DRIVING_S, MIN_DRIVING_FRACTION * training_s.max())
    use = pl.when(driving_s < min_driving_s).then(pl.lit(IDLE)).otherwise("use")
    return replace(episodes, index=index.with_columns(use=use).drop("driving_s"))
