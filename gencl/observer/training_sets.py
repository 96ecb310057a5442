"""The training set of a context (5.1.1): the parts of episodes in which its condition holds."""

from dataclasses import replace

import numpy as np
import polars as pl

from gencl.observer.conditions import evaluate_condition
from gencl.observer.episodes import Episodes
from gencl.rules.primitives import STEP_S
from gencl.rules.tree import Tree

MIN_SPAN_S = 1


def build_training_set(episodes: Episodes, condition: Tree, margin_s: float) -> Episodes:
    """Return one episode for each span longer than MIN_SPAN_S in which `condition` holds.

    Spans are extended by `margin_s` at both ends, within their episode, and merged if they overlap.
    """
    episode_starts = episodes.index["first"].to_numpy()
    episode_ends = episode_starts + episodes.index["steps"].to_numpy()
    mask = evaluate_condition(condition, episodes.columns)
    mask_edges = 1 + np.flatnonzero(mask[1:] != mask[:-1])
    edges = np.union1d(mask_edges, np.r_[episode_starts, episode_ends])
    starts, ends = edges[:-1], edges[1:]
    episode_indices = np.searchsorted(episode_starts, starts, "right") - 1
    is_in_episode = (episode_indices >= 0) & (ends <= episode_ends[episode_indices])
    is_selected = is_in_episode & mask[starts] & (ends - starts > MIN_SPAN_S / STEP_S)

    margin_steps = round(margin_s / STEP_S)
    spans = episodes.index[episode_indices[is_selected]].with_columns(
        start=pl.max_horizontal("first", pl.Series(starts[is_selected] - margin_steps)),
        end=pl.min_horizontal(
            pl.col("first") + pl.col("steps"), pl.Series(ends[is_selected] + margin_steps)
        ),
    )
    is_disjoint = (pl.col("start") >= pl.col("end").shift()).fill_null(True)
    merged_spans = spans.group_by(is_disjoint.cum_sum().alias("group_id"), maintain_order=True).agg(
        pl.exclude("end").first(), pl.max("end")
    )
    index = merged_spans.with_columns(
        start_s=pl.col("start_s") + (pl.col("start") - pl.col("first")) * STEP_S,
        first=pl.col("start"),
        steps=pl.col("end") - pl.col("start"),
    )
    return replace(episodes, index=index.select(episodes.index.columns))
