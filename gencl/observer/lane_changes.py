"""The lane columns of episodes, and the steps at which drivers decided to change lane."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from gencl.driving.lanes.inputs import (
    DECISION_LEAD_S,
    LANE_FLAGS,
    MANOEUVRE_S,
    NEIGHBOUR_INPUTS,
    SIDES,
)
from gencl.observer.resample import Segments
from gencl.observer.samples import expand_spans
from gencl.rules.primitives import STEP_S

DECISION = "lane_decision"  # 1 for the left, -1 for the right, 0 for none, and NaN if unknown.
MAX_RAMP_DRIVE_S = 300


def iterate_lane_columns(table: pl.DataFrame) -> Iterator[pl.Series]:
    """Yield the lane columns if `table` has lanes and vehicles in them, deriving missing ones."""
    if "lane" not in table.columns or not set(NEIGHBOUR_INPUTS[2:]) & set(table.columns):
        return
    lane = pl.col("lane")
    defaults = dict(zip(LANE_FLAGS, (lane < lane.max(), lane > lane.min()), strict=True))
    for name in ("lane", *LANE_FLAGS, *NEIGHBOUR_INPUTS, "length_m"):
        column = pl.col(name) if name in table.columns else defaults.get(name, pl.lit(None))
        yield table.with_columns(column.cast(pl.Float32).alias(name))[name]


def label_decisions(segments: Segments) -> np.ndarray:
    """Return DECISION for each step.

    It is unknown during a manoeuvre, before a segment ends, and on a ramp or in a short drive that
    uses one, where the route determines the changes.
    """
    columns, segment_ends = segments.columns, segments.ends
    lead_steps, step_count = round(DECISION_LEAD_S / STEP_S), len(columns["lane"])
    changes = np.sign(np.diff(columns["lane"], prepend=np.nan))
    changes[segment_ends[:-1]] = np.nan
    decisions = np.append(changes[lead_steps:], np.full(lead_steps, np.nan))[:step_count]
    rows = np.flatnonzero(np.abs(decisions) == 1)
    ends = segment_ends[np.searchsorted(segment_ends, rows + lead_steps, "right")]
    lengths = np.minimum(round(MANOEUVRE_S / STEP_S), ends - rows) - 1
    decisions[expand_spans(rows + 1, lengths)] = np.nan
    decisions[(segment_ends[:, None] - 1 - np.arange(lead_steps)).clip(0)] = np.nan
    lanes = columns["lane"]
    reachable = [lanes[columns[f"has_{side}_lane"] == 1] + offset for side, offset in SIDES.items()]
    is_on_ramp = ~np.isin(lanes, np.unique(np.concatenate(reachable))) & ~np.isnan(lanes)
    drive_indices = np.repeat(segments.drive_indices, segment_ends - segments.starts)
    is_brief = np.bincount(drive_indices) < MAX_RAMP_DRIVE_S / STEP_S
    decisions[is_on_ramp] = np.nan
    decisions[np.isin(drive_indices, drive_indices[is_on_ramp]) & is_brief[drive_indices]] = np.nan
    return decisions.astype(np.float32)
