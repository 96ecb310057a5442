"""Assignment of episodes to cross-validation folds. Drives recorded together share their folds."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from gencl.observer.episodes import MIN_EPISODE_S, Episodes
from gencl.observer.platoons import DRIVE_ID
from gencl.observer.segmentation import label_scenarios
from gencl.rules.primitives import STEP_S

MIN_SHARED_SPLIT_S = 60  # Shorter drives that were recorded together are held out whole.
IS_TRAINING = pl.col("use") == "train"
END_S = pl.col("start_s") + pl.col("steps") * STEP_S
DURATION_S = END_S.max() - pl.min("start_s")


def assign_folds(episodes: Episodes, links: Sequence[tuple[int, int]], fold_count: int) -> Episodes:
    """Return `episodes` with groups of drives assigned to `fold_count` folds in round-robin order.

    `links` are the pairs of `find_platoon_links`. A group with some driver's only drive is split
    into `fold_count` blocks of time. Folds that the user gave are kept. There are none if a
    validation drive exists or only one fold has data.
    """
    index = episodes.index
    without_folds = replace(episodes, index=index.with_columns(fold=pl.lit(None, pl.String)))
    if (index["use"] == "validate").any():
        return without_folds
    if index["fold"].is_not_null().any() or not (index["use"] == "train").any():
        return episodes

    is_only_drive = pl.col("drive").filter(IS_TRAINING).n_unique().over("driver") == 1
    index = index.with_columns(drive_id=DRIVE_ID, is_only_drive=is_only_drive)
    training = _group_drives(index.filter(IS_TRAINING), links)
    training = _split_time_blocks(training, fold_count)
    fold = (pl.col("group").rank("dense").cast(pl.Int64) - 1 + pl.col("block")) % fold_count
    training = training.with_columns(fold=fold.cast(pl.String))
    if training["fold"].n_unique() < 2:
        return without_folds
    parts = (training, index.filter(~IS_TRAINING))
    index = pl.concat(part.select(episodes.index.columns) for part in parts).sort("first")
    if not index["steps"].equals(episodes.index["steps"]):
        return _relabel_scenarios(replace(episodes, index=index))
    return replace(episodes, index=index)


def _group_drives(index: pl.DataFrame, links: Sequence[tuple[int, int]]) -> pl.DataFrame:
    """Add `group`: the lowest `drive_id` that `links` and shared drive names connect a drive to.

    A driver's only drive is connected by its name only if it may be part of a platoon, since one
    file with a short drive of each driver would otherwise be a single group.
    """
    is_long_following = pl.col("scenario").str.contains("lead").any() & (
        DURATION_S >= MIN_SHARED_SPLIT_S
    )
    named = index.filter(~pl.col("is_only_drive") | is_long_following.over("drive_id"))
    name_links = named.select("drive_id", first_id=pl.min("drive_id").over("drive")).unique().rows()

    parents = {drive_id: drive_id for drive_id in index["drive_id"].unique()}

    def find_root(drive_id: int) -> int:
        while parents[drive_id] != drive_id:
            parents[drive_id] = parents[parents[drive_id]]
            drive_id = parents[drive_id]
        return drive_id

    for link in (*links, *name_links):
        if all(drive_id in parents for drive_id in link):
            low, high = sorted(map(find_root, link))
            parents[high] = low
    groups = {drive_id: find_root(drive_id) for drive_id in parents}
    return index.with_columns(group=pl.col("drive_id").replace_strict(groups))


def _split_time_blocks(index: pl.DataFrame, block_count: int) -> pl.DataFrame:
    """Add `block`, which is 0 in a group that stays whole, and cut episodes between blocks."""
    is_split = pl.col("is_only_drive").any() & (
        (pl.col("drive_id").n_unique() == 1) | (DURATION_S >= MIN_SHARED_SPLIT_S)
    )
    # Each block has an equal share of the group's distinct start times.
    rank = pl.col("start_s").round(3).rank("dense").cast(pl.Int64)
    block = pl.when(is_split).then((rank - 1) * block_count // rank.max()).otherwise(0)
    blocks = (
        index.group_by("group", block.over("group").alias("block"))
        .agg(block_start_s=pl.min("start_s"))
        .sort("group", "block")
        .with_columns(block_end_s=pl.col("block_start_s").shift(-1).over("group").fill_null(np.inf))
    )
    start_step, end_step = (
        ((pl.col(name) - pl.col("start_s")) / STEP_S)
        .clip(0, pl.col("steps"))
        .round()
        .cast(pl.Int64)
        for name in ("block_start_s", "block_end_s")
    )
    pieces = index.join(blocks, on="group").with_columns(
        first=pl.col("first") + start_step,
        start_s=pl.col("start_s") + start_step * STEP_S,
        steps=end_step - start_step,
    )
    return pieces.filter(pl.col("steps") > MIN_EPISODE_S / STEP_S)


def _relabel_scenarios(episodes: Episodes) -> Episodes:
    starts = episodes.index["first"].to_numpy()
    bounds = np.union1d(starts, starts + episodes.index["steps"].to_numpy())
    bounds = bounds[bounds < len(episodes.columns["speed_kmh"])]
    scenarios = label_scenarios(episodes.columns, bounds).gather(np.searchsorted(bounds, starts))
    return replace(episodes, index=episodes.index.with_columns(scenario=scenarios))
