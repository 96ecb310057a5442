"""Describing which parts of the recordings were held out from the fits that are scored on them."""

from collections.abc import Sequence

import polars as pl

from gencl.observer.episodes import Episodes


def describe_held_out(episodes: Episodes, folds: Sequence[str]) -> dict[str, int]:
    """Return the number of `folds`, and those of the drives that were held out whole or in blocks.

    A drive is held out in blocks if a fit was scored on one part of it and trained on another.
    """
    is_set_aside = pl.col("use") == "validate"
    is_in_fold = (pl.col("use") == "train") & pl.col("fold").is_in(folds).fill_null(False)
    drives = episodes.index.group_by("driver", "drive").agg(
        is_held_out=(is_set_aside | is_in_fold).any(),
        is_split=pl.struct("use", "fold").n_unique() > 1,
    )
    held_out = drives.filter("is_held_out")
    return {
        "folds": len(folds),
        "whole_drives": len(held_out.filter(is_split=False)),
        "drives_in_blocks": len(held_out.filter("is_split")),
    }
