"""The neighbours of each vehicle: the lead and the follower, in its lane and in those beside it.

On one road, all vehicles share its coordinates. Elsewhere, as at a junction, each vehicle's own
path is the axis. Either way the neighbours are found by joins on the sorted positions.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from gencl.driving.inputs import KMH_PER_MPS, LOOKAHEAD_M
from gencl.driving.lanes.inputs import NEIGHBOUR_LANE_OFFSETS, NEIGHBOUR_RANGE_M
from gencl.recordings.tracks.road import find_carriageways
from gencl.recordings.tracks.site import Site
from gencl.recordings.tracks.track import Track, concatenate_columns

MIN_HEADING_COSINE = 0.7  # Of the angle between a neighbour's heading and the vehicle's path.
SAME_VEHICLE_TOLERANCE_M = 4  # A tracker may continue a vehicle under a new ID.
VIEW_MARGIN_M = 10
MAX_TIME_GAP_S = 4  # A lead that is pulling away has no influence beyond this.


def find_neighbours(tracks: Sequence[Track], site: Site) -> pl.DataFrame:
    """Return the neighbours' columns and `is_lead_unknown` for the rows of the people's tracks."""
    step_s = float(np.median(np.concatenate([np.diff(track.time_s) for track in tracks])))
    start_s = min(track.time_s[0] for track in tracks)
    samples = concatenate_columns([track.resample(start_s, step_s) for track in tracks])
    samples = samples.with_columns(pl.col("lane").cast(int))
    remaining = {index for index, track in enumerate(tracks) if track.is_person}
    rows = concatenate_columns([{"time_s": track.time_s} for track in tracks])
    rows = rows.filter(pl.col("track").is_in(remaining))
    tables = []
    for road in [] if site.stop_lines else find_carriageways(samples, tracks, site.lane_m, step_s):
        is_selected = road["is_on_road"] & road["track"].is_in(remaining)
        tables.append(_join_neighbours(road, is_selected, road["tick"]))
        remaining -= set(tables[-1]["track"].unique())
    if remaining:
        paths = pl.concat(_project_on_paths(samples, tracks, remaining, site.lane_m))
        tables.append(_join_neighbours(paths, paths["is_own"], paths["group"]))
    table = pl.concat(tables, how="diagonal").sort("track", "tick")
    table = table.with_columns(
        is_lead_unknown=_mark_unknown_leads(table, step_s, has_loggers=site.vehicles != "column")
    )
    rows = rows.with_columns(tick=((pl.col("time_s") - start_s) / step_s).round().cast(int))
    table = rows.join(table, ["track", "tick"], "left", maintain_order="left")
    # A row's time may lie between two ticks.
    delay_s = pl.col("time_s") - start_s - step_s * pl.col("tick")
    for name in NEIGHBOUR_LANE_OFFSETS:
        opening_m = delay_s * (pl.col(f"{name}_speed_kmh") - pl.col("speed_kmh")) / KMH_PER_MPS
        sign = 1 if name.endswith("lead") else -1
        table = table.with_columns(pl.col(f"{name}_gap_m") + sign * opening_m)
    if "has_left_lane" in table.columns:
        table = table.with_columns(lane=pl.when(pl.col("has_left_lane").is_not_null()).then("lane"))
    else:  # The road has one lane, or there is no road.
        table = table.drop("lane", "length_m")
    return table.select("^(lane|length_m|has_.*_lane|.*_gap_m|.*_speed_kmh|is_lead_unknown)$")


def _project_on_paths(
    samples: pl.DataFrame, tracks: Sequence[Track], indices: set[int], lane_width_m: float
) -> Iterator[pl.DataFrame]:
    """Yield, for each of `indices`, the samples near that track in the coordinates of its path."""
    headings = [
        tracks[index].compute_directions(rows["driven_m"].to_numpy())
        for index, rows in enumerate(samples.select("track", "driven_m").partition_by("track"))
    ]
    heading_x, heading_y = np.vstack(headings).T
    samples = samples.with_columns(heading_x=heading_x, heading_y=heading_y).sort("tick", "track")
    ticks, owners = samples["tick"].to_numpy(), samples["track"].to_numpy()
    geometry = samples.select("x", "y", "heading_x", "heading_y", "driven_m").to_numpy(order="c")
    for index in indices:
        own_rows = np.flatnonzero(owners == index)
        rows = np.arange(*np.searchsorted(ticks, ticks[own_rows[[0, -1]]] + [0, 1]))
        groups = own_rows[np.searchsorted(ticks[own_rows], ticks[rows])]
        own = geometry[groups]
        offsets_m = geometry[rows, :2] - own[:, :2]
        distance_m = np.hypot(*offsets_m.T)
        is_near = (distance_m < LOOKAHEAD_M) & (ticks[groups] == ticks[rows])
        is_behind = (offsets_m * own[:, 2:4]).sum(axis=1) < 0
        expected_m = (own[:, 4] + np.where(is_behind, -distance_m, distance_m))[is_near]
        rows = rows[is_near]
        position_m, lateral_m = tracks[index].project_points(geometry[rows, :2], expected_m)
        directions = geometry[rows, 2:4]
        cosines = (directions * tracks[index].compute_directions(position_m)).sum(axis=1)
        is_aligned = (cosines > MIN_HEADING_COSINE) | (np.hypot(*directions.T) < 1 - 1e-6)
        is_own = owners[rows] == index
        lanes = np.where(is_own, 0, np.rint(lateral_m / lane_width_m)).astype(int)
        position_m = np.where(is_own, geometry[rows, 4], position_m)
        yield (
            samples[rows]
            .with_columns(
                group=groups[is_near],
                position_m=position_m,
                lane=lanes,
                is_own=is_own,
                is_on_road=False,
            )
            .filter(is_own | is_aligned & (np.abs(lanes) <= 1))
        )


def _join_neighbours(
    samples: pl.DataFrame, is_selected: pl.Series, groups: pl.Series
) -> pl.DataFrame:
    """Return the selected `samples` with the nearest ones that have the same value of `groups`."""
    centre_m = (samples["position_m"] + samples["centre_offset_m"]).to_numpy()
    # Complex numbers are ordered by their real part first, which here is a lane of a group.
    lanes = samples["lane"].to_numpy()
    keys = groups.to_numpy() * (np.ptp(lanes) + 2) + lanes + 1j * centre_m
    order = np.argsort(keys)
    keys, is_own = keys[order], is_selected.to_numpy()[order]
    others = samples.select("length_m", "speed_kmh", "next_tick", "previous_tick")[order]
    table = samples.drop("x", "y", "next_tick", "previous_tick")[order[is_own]]
    for name, lane_offset in NEIGHBOUR_LANE_OFFSETS.items():
        queries = keys[is_own] + lane_offset
        sign = 1 if name.endswith("lead") else -1
        indices = np.searchsorted(keys, queries, "right" if sign > 0 else "left") - (sign < 0)
        indices = indices.clip(0, len(keys) - 1)
        spacing_m = sign * (keys[indices] - queries).imag
        is_found = (keys[indices].real == queries.real) & (spacing_m > 0)
        is_found &= spacing_m <= NEIGHBOUR_RANGE_M
        rows = pl.Series(indices).scatter(np.flatnonzero(~is_found), None)
        found = others.select(pl.all().gather(rows))
        gap_m = pl.Series(spacing_m) - (table["length_m"] + found["length_m"]) / 2
        copied = found if name == "lead" else found.select("speed_kmh")
        table = table.hstack(copied.with_columns(gap_m=gap_m).rename(f"{name}_{{}}".format))
    return table


def _mark_unknown_leads(table: pl.DataFrame, step_s: float, has_loggers: bool) -> np.ndarray:
    """Return a mask of the rows of `table`, sorted by track and tick, whose lead is unknown."""
    gap_m, driven_m = pl.col("lead_gap_m"), pl.col("driven_m")
    # Beyond the end of a vehicle's own path, its lead cannot be detected.
    is_beyond_path = (driven_m + gap_m > driven_m.max().over("track")) & gap_m.shift(-1).is_null()
    next_tick = (
        pl.when(is_beyond_path & ~pl.col("is_on_road")).then(np.inf).otherwise("lead_next_tick")
    )
    table = table.with_columns(lead_next_tick=next_tick)
    is_unknown = _find_lost_leads(table, None if has_loggers else step_s)
    if has_loggers:  # A vehicle that carries a logger is on the road before its log begins.
        reversed_table = table.reverse().with_columns(
            -pl.col("track", "tick"), lead_next_tick=-pl.col("lead_previous_tick")
        )
        is_unknown |= _find_lost_leads(reversed_table)[::-1]
    return is_unknown


def _find_lost_leads(table: pl.DataFrame, step_s: float | None = None) -> np.ndarray:
    """Return a mask of the rows in which an earlier lead may still lead, but was not recorded.

    With `step_s`, a lead that has no later record has left the view.
    """
    names = ("track", "tick", "lead_next_tick", "lead_gap_m", "driven_m", "speed_kmh")
    tracks, ticks, next_ticks, gap_m, driven_m, speed_kmh = (table[n].to_numpy() for n in names)
    is_unknown = np.zeros(len(ticks), bool)
    for row in np.flatnonzero(next_ticks[:-1] > ticks[1:]).tolist():
        rows = slice(row + 1, np.searchsorted(tracks, tracks[row], "right"))
        is_missing = ticks[rows] < next_ticks[row]
        if step_s and np.isinf(next_ticks[row]):
            advance_m = driven_m[rows] - driven_m[row]
            lead_mps = table["lead_speed_kmh"][row] / KMH_PER_MPS
            opening_m = lead_mps * step_s * (ticks[rows] - ticks[row]) - advance_m
            range_m = VIEW_MARGIN_M + MAX_TIME_GAP_S * speed_kmh[rows] / KMH_PER_MPS
            has_left = (opening_m > VIEW_MARGIN_M) & (gap_m[row] + opening_m > range_m)
            is_passed = advance_m > gap_m[row] + table["lead_length_m"][row] + VIEW_MARGIN_M
            is_replaced = gap_m[rows] < gap_m[row] + SAME_VEHICLE_TOLERANCE_M
            is_missing &= ~np.maximum.accumulate(has_left | is_passed | is_replaced)
        is_unknown[rows] |= is_missing
    return is_unknown
