"""Selecting the single drives and episodes that the report plots and replays.

Every `traces` parameter takes rows of the `validate` stage's trace table, one for each step.
"""

from typing import Any

import polars as pl

from gencl.report.labels import describe_scenario
from gencl.report.plots import plot_drive
from gencl.rules.primitives import STEP_S

WIDE_PLOT_THRESHOLD_S = 90
MAX_PLOTTED_S = 360
MAX_REPLAYS = 6
WORST_EPISODE_COUNT = 4
REPLAY_COLUMNS = (  # The numeric columns that replay.js reads.
    "speed_kmh",
    "agent_speed_kmh",
    "lag_m",
    "light",
    "light_distance_m",
    "turn_distance_m",
    "stop_distance_m",
    "lead_gap_m",
)


def build_drive_views(traces: pl.DataFrame, stride: int) -> list[dict[str, Any]]:
    """Return the labels and the plot of one in every `stride` drives in `traces`.

    The training and held-out episodes of one drive are plotted separately.
    """
    views = []
    for drive in traces.partition_by("drive", "split", maintain_order=True)[::stride]:
        plotted = drive.head(round(MAX_PLOTTED_S / STEP_S))
        is_wide = len(drive) > WIDE_PLOT_THRESHOLD_S / STEP_S
        view = {
            "is_truncated": len(plotted) < len(drive),
            "is_wide": is_wide,
            "plot": plot_drive(plotted.partition_by("episode"), is_wide),
        }
        views.append(_build_labels(drive) | view)
    return views


def build_worst_episode_views(traces: pl.DataFrame) -> list[dict[str, Any]]:
    """Return the labels, plot and replay of the episodes with the highest speed RMSE.

    If `traces` has held-out episodes, only those are considered.
    """
    speed_error = pl.col("agent_speed_kmh") - pl.col("speed_kmh")
    rmse = speed_error.slice(1).pow(2).mean().sqrt()
    candidates = traces.filter(pl.col("split") == pl.min("split"))  # "held_out" < "training"
    errors = candidates.group_by("episode").agg(rmse_kmh=rmse)
    worst = errors.sort("rmse_kmh", "episode", descending=True).head(WORST_EPISODE_COUNT)

    return [
        build_episode_view(traces.filter(episode=episode_id)) | {"rmse_kmh": rmse_kmh}
        for episode_id, rmse_kmh in worst.rows()
    ]


def build_episode_view(trace: pl.DataFrame) -> dict[str, Any]:
    """Return the labels, plot and replay of the single episode in `trace`."""
    columns = trace.select(pl.col(REPLAY_COLUMNS).cast(pl.Float64).round(1), "context")
    labels = _build_labels(trace)
    return labels | {
        "plot": plot_drive([trace], is_wide=False),
        "replay": labels | columns.to_dict(as_series=False),
    }


def build_replays(traces: pl.DataFrame) -> list[dict[str, Any]]:
    """Return a view of the first episode of each scenario, up to MAX_REPLAYS.

    Held-out episodes take priority, and then scenarios with longer labels, which have more events.
    """
    episodes = (
        traces.unique("episode", keep="first")
        .sort("split", "episode")
        .unique("scenario", keep="first", maintain_order=True)
        .sort("split", -pl.col("scenario").str.len_chars().cast(int), "scenario")
    )
    episode_ids = episodes["episode"][:MAX_REPLAYS]
    return [build_episode_view(traces.filter(episode=episode_id)) for episode_id in episode_ids]


def _build_labels(trace: pl.DataFrame) -> dict[str, Any]:
    first_row = trace.row(0, named=True)
    return {
        "driver": first_row["driver"],
        "drive": first_row["drive"],
        "start_s": round(first_row["time_s"], 1),
        "scenario": describe_scenario(first_row["scenario"]),
        "split": first_row["split"].replace("_", " "),
    }
