"""Detection of drives that were recorded together: one driver's speed is another's lead speed."""

import numpy as np
import polars as pl

from gencl.observer.episodes import Episodes
from gencl.observer.samples import expand_spans
from gencl.rules.primitives import STEP_S

# A fingerprint is a clock time and the speeds, in whole km/h, at these offsets from it.
FINGERPRINT_OFFSETS_S = (0, 2, 4)
FINGERPRINT_STRIDE_S = 2
MIN_MATCH_COUNT = 6
MIN_MATCH_FRACTION = 0.3  # Of the follower's fingerprints. Sensor noise changes many of them.
DRIVE_ID = pl.struct("driver", "drive").rle_id().cast(pl.Int64)


def find_platoon_links(episodes: Episodes) -> list[tuple[int, int]]:
    """Return the (follower, leader) pairs of drives by different drivers, each as its DRIVE_ID."""
    if len(episodes.drivers) < 2 or not episodes.index["scenario"].str.contains("lead").any():
        return []
    followers = _compute_fingerprints(episodes, "lead_speed_kmh")
    followers = followers.with_columns(fingerprint_count=pl.len().over("drive_id"))
    matches = followers.join(_compute_fingerprints(episodes, "speed_kmh"), on=("time", "speeds"))
    min_count = pl.max_horizontal(MIN_MATCH_COUNT, MIN_MATCH_FRACTION * pl.col("fingerprint_count"))
    pairs = (
        matches.filter(pl.col("driver") != pl.col("driver_right"))
        .group_by("drive_id", "drive_id_right", "fingerprint_count")
        .len()
        .filter(pl.col("len") >= min_count)
    )
    return sorted(pairs.select("drive_id", "drive_id_right").rows())


def _compute_fingerprints(episodes: Episodes, name: str) -> pl.DataFrame:
    """Return the fingerprints of the speed `name` in which it rises or falls throughout."""
    index = episodes.index.with_columns(drive_id=DRIVE_ID)
    start_s = index["start_s"].to_numpy()
    last_s = start_s + (index["steps"].to_numpy() - 1) * STEP_S - FINGERPRINT_OFFSETS_S[-1]
    first_times = np.ceil(start_s / FINGERPRINT_STRIDE_S).astype(np.int64)
    counts = np.maximum(
        np.floor(last_s / FINGERPRINT_STRIDE_S).astype(np.int64) + 1 - first_times, 0
    )
    times = expand_spans(first_times, counts)
    episode_indices = np.repeat(np.arange(len(index)), counts)
    offsets_s = times * FINGERPRINT_STRIDE_S - start_s[episode_indices]
    steps = np.rint(np.add.outer(offsets_s, FINGERPRINT_OFFSETS_S) / STEP_S).astype(np.int64)
    rows = index["first"].to_numpy()[episode_indices, None] + steps
    speeds_kmh = episodes.columns[name][rows].round()
    # Steady speeds of unrelated drives match by chance.
    is_changing = np.diff(speeds_kmh).prod(axis=1) > 0
    return index.select("driver", "drive_id")[episode_indices[is_changing]].with_columns(
        time=pl.Series(times[is_changing]),
        speeds=pl.Series(speeds_kmh[is_changing].astype(np.int64) @ [1, 2**10, 2**20]),
    )
