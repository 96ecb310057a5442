"""The share of replayed steps in which a default rule, not a learned one, is in control."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import polars as pl

from gencl.driving.agent import Agent
from gencl.driving.inputs import SIGHT_M, is_distance
from gencl.observer.episodes import Episodes
from gencl.training.replay import Replay
from gencl.validation.situations import SITUATION_INPUTS, find_recorded_situations


def count_controlled_steps(
    agent: Agent, training: Episodes, episodes: Episodes, replays: Sequence[Replay]
) -> pl.DataFrame:
    """Return the `step_count` of the `replays` of `episodes` by `driver`, `rule` and `is_recorded`.

    `rule` is the default rule in control, or null for a learned one. `is_recorded` says whether the
    step's situation occurs at that speed in `training`, the episodes that `agent` was fitted to.
    """
    default_names = set(agent.default_context_names)
    rules = pl.Series(
        [n if n in default_names else None for n in agent.context_names], dtype=pl.String
    )
    context_indices = np.concatenate([replay.context_indices for replay in replays]).astype(int)
    episode_indices = np.repeat(np.arange(len(episodes)), episodes.index["steps"])
    lag_m = np.concatenate([replay.lag_m for replay in replays])
    steps = pl.DataFrame(
        {
            "driver": episodes.index["driver"].gather(episode_indices),
            "rule": rules.gather(context_indices),
            "is_recorded": _is_recorded(episodes, lag_m, find_recorded_situations(training))
            & _is_covered(agent, episodes, lag_m),
        }
    )
    return steps.group_by(pl.all()).len("step_count")


def _is_recorded(episodes: Episodes, lag_m: np.ndarray, situations: Collection[str]) -> np.ndarray:
    """Return a mask of the steps of `episodes` at which the agent is only in `situations`."""
    is_in_sight = {
        name: episodes.get_values(name) + lag_m < SIGHT_M
        for name in filter(is_distance, episodes.columns)
    }
    is_recorded = np.any(list(is_in_sight.values()), axis=0) | ("road" in situations)
    for situation, name in SITUATION_INPUTS.items():
        if situation not in situations:
            is_recorded &= ~is_in_sight[name]
    return is_recorded


def _is_covered(agent: Agent, episodes: Episodes, lag_m: np.ndarray) -> np.ndarray:
    """Return a mask of the steps whose speed is in the range of each situation in sight."""
    speed_kmh = episodes.get_values("speed_kmh")
    is_covered = np.ones(len(speed_kmh), bool)
    ranges = agent.safeguards.speed_ranges if agent.safeguards else {}
    for situation in ranges.keys() & SITUATION_INPUTS.keys():
        low_kmh, high_kmh = ranges[situation]
        is_in_sight = episodes.get_values(SITUATION_INPUTS[situation]) + lag_m < SIGHT_M
        is_covered &= ~is_in_sight | (speed_kmh >= low_kmh) & (speed_kmh <= high_kmh)
    return is_covered


def summarize_default_rules(counts: pl.DataFrame) -> dict[str, Any]:
    """Return the shares in `counts`, which holds rows of `count_controlled_steps`.

    "share" and "by_rule" are over the steps in recorded situations, and are omitted without any.
    """
    recorded = counts.filter("is_recorded")

    def compute_share(part: pl.DataFrame, whole: pl.DataFrame) -> float:
        return round(float(part["step_count"].sum()) / float(whole["step_count"].sum()), 4)

    summary: dict[str, Any] = {
        "share_of_all_steps": compute_share(counts.drop_nulls("rule"), counts),
        "unrecorded_share": compute_share(counts.filter(is_recorded=False), counts),
    }
    if len(recorded):
        summary["share"] = compute_share(recorded.drop_nulls("rule"), recorded)
        summary["by_rule"] = {
            rule: compute_share(recorded.filter(rule=rule), recorded)
            for rule in recorded["rule"].drop_nulls().unique().sort()
        }
    return summary
