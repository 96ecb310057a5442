"""Checking that people who drove together are held out together."""

from collections.abc import Sequence

import polars as pl

from gencl.observer.episodes import Episodes
from gencl.observer.platoons import DRIVE_ID


def describe_platoon_holdout(episodes: Episodes, links: Sequence[tuple[int, int]]) -> str:
    """Return a sentence on whether the user's split separates the drives of `links`, or "".

    `episodes` are those that `find_platoon_links` was given, before folds are assigned.
    """
    if not links:
        return ""
    fold = pl.lit(None) if (episodes.index["use"] == "validate").any() else pl.col("fold")
    splits = episodes.index.select(
        drive_id=DRIVE_ID, is_held_out=pl.col("use") == "validate", fold=fold
    )
    split_by_drive = {drive_id: split for drive_id, *split in splits.unique().rows()}
    if all(split_by_drive[follower] == split_by_drive[leader] for follower, leader in links):
        return "People who drove together are held out together."
    return (
        "The given split separates people who drove together, so a held-out stretch is also in "
        "the training data. Give their drives the same `use` and `fold`."
    )
