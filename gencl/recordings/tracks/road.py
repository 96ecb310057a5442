"""Road coordinates of tracks that run along one road: the position along it, and the lane."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
from scipy.ndimage import median_filter, uniform_filter1d
from scipy.spatial import KDTree

from gencl.recordings.positions import FloatArray, interpolate_points
from gencl.recordings.tracks.track import Track

AXIS_STEP_M = 10
SMOOTHING_KNOT_COUNT = 21  # Their span is more than twice the length of a lane change.
MAX_AXIS_TRACK_COUNT = 100
ALIGNMENT_COUNT = 3
MIN_ROAD_TRACK_FRACTION = 0.9
POSITION_TOLERANCE_M = 10
LANE_WIDTH_RATIOS = np.geomspace(0.8, 1.35, 16)  # The candidates, relative to `site.lane_m`.
MIN_LANE_VISIT_S = 2  # A shorter visit is tracking noise near a lane line.
MIN_THROUGH_FRACTION = 2 / 3  # Of the road's length. A shorter lane is a ramp.


def find_carriageways(
    samples: pl.DataFrame, tracks: Sequence[Track], lane_width_m: float, step_s: float
) -> Iterator[pl.DataFrame]:
    """Yield the samples of each direction, with road coordinates, if the tracks are on one road.

    The new columns are `position_m`, `lane`, `has_left_lane`, `has_right_lane` and `is_on_road`,
    which is false for a track that leaves the road. A standing vehicle is in both directions.
    """
    advance_m = (pl.col("position_m").last() - pl.col("position_m").first()).over("track")
    driven_m = pl.col("driven_m").max().over("track")
    step_error_m = (pl.col("position_m").diff().abs() - pl.col("driven_m").diff()).abs()
    is_on_road = (advance_m.abs() > 0.9 * driven_m - POSITION_TOLERANCE_M) & (
        step_error_m.fill_null(0).max().over("track") < 2 * POSITION_TOLERANCE_M
    )
    forward = _project_on_road(samples, tracks)
    if forward is None:
        return
    forward = forward.with_columns(is_on_road=is_on_road, advance_m=advance_m)
    if forward.unique("track")["is_on_road"].to_numpy().mean() < MIN_ROAD_TRACK_FRACTION:
        return
    is_oncoming = forward["advance_m"] < -POSITION_TOLERANCE_M
    yield _add_lanes(forward.filter(~is_oncoming), lane_width_m, step_s)
    if is_oncoming.any():
        others = forward.filter(pl.col("advance_m") < POSITION_TOLERANCE_M)
        if (backward := _project_on_road(others, tracks)) is not None:
            yield _add_lanes(backward, lane_width_m, step_s)


def _project_on_road(samples: pl.DataFrame, tracks: Sequence[Track]) -> pl.DataFrame | None:
    """Add `position_m` and `lateral_m`, along the longest track, or return None if none moves."""
    longest = sorted((tracks[i] for i in samples["track"].unique()), key=lambda t: -t.driven_m[-1])
    knots_m = np.arange(0, longest[0].driven_m[-1], AXIS_STEP_M)
    if len(knots_m) < 2:
        return None
    axis = interpolate_points(knots_m, longest[0].driven_m, longest[0].points_m) @ [1, 1j]
    points = samples.select("x", "y").to_numpy() @ [1, 1j]
    if not np.diff(axis).all():
        return None
    # Other tracks may reach further, so the axis continues straight at both ends.
    ends, inner = axis[[0, -1]], axis[[min(5, len(axis) - 1), max(-6, -len(axis))]]
    offsets_m = np.arange(AXIS_STEP_M, np.abs(points - axis[len(axis) // 2]).max(), AXIS_STEP_M)
    before, after = ends[:, None] + np.exp(1j * np.angle(ends - inner))[:, None] * offsets_m
    axis = np.r_[before[::-1], axis, after]
    for _ in range(ALIGNMENT_COUNT):
        axis = _align_axis(axis, longest[:MAX_AXIS_TRACK_COUNT])
    position_m, lateral_m = _project_points(points, axis)
    return samples.with_columns(position_m=position_m, lateral_m=lateral_m)


def _align_axis(axis: np.ndarray, tracks: Sequence[Track]) -> np.ndarray:
    """Return `axis` turned to the median heading of `tracks`, which removes its lane changes."""
    knots_m = np.r_[0, np.abs(np.diff(axis)).cumsum()]
    slopes = np.full((len(tracks) + 1, len(axis) - 1), np.nan)
    for row, track in enumerate(tracks):
        position_m, lateral_m = _project_points(track.points_m @ [1, 1j], axis)
        order = np.argsort(position_m)
        at_knots_m = np.interp(knots_m, position_m[order], lateral_m[order], np.nan, np.nan)
        slopes[row] = np.diff(at_knots_m) / np.diff(knots_m)
    # With an even number of tracks, such as two of which one changes lane, smoothness decides.
    headings = np.unwrap(np.angle(np.diff(axis)))
    smoothing = median_filter(headings, SMOOTHING_KNOT_COUNT, mode="nearest") - headings
    counts = np.isfinite(slopes).sum(axis=0)
    slopes[-1] = np.where(counts % 2, np.nan, smoothing)
    covered = np.flatnonzero(counts >= min(1, counts.max()))
    medians = np.interp(range(len(counts)), covered, np.nanmedian(slopes, axis=0)[covered])
    shifts_m = np.r_[0, np.cumsum(medians * np.diff(knots_m))]
    shifts_m -= shifts_m[len(axis) // 2]  # The middle is on the longest track.
    return axis + 1j * np.exp(1j * np.angle(np.gradient(axis))) * shifts_m


def _project_points(points: np.ndarray, axis: np.ndarray) -> tuple[FloatArray, FloatArray]:
    """Return the distance along `axis` and to its left. Points are complex numbers, x + iy."""
    _, indices = KDTree(np.c_[axis.real, axis.imag]).query(np.c_[points.real, points.imag])
    offsets = (points - axis[indices]) * np.exp(-1j * np.angle(np.gradient(axis)))[indices]
    return np.r_[0, np.abs(np.diff(axis)).cumsum()][indices] + offsets.real, offsets.imag


def _add_lanes(samples: pl.DataFrame, lane_width_m: float, step_s: float) -> pl.DataFrame:
    """Number the lanes so that they rise to the left, and say where a car may change to one."""
    lane, position_m = pl.col("lane"), pl.col("position_m")
    if samples["lane"].count():
        is_reversed = samples.select(pl.cov("lane", "lateral_m")).item() < -0.01
        samples = samples.with_columns(lane * (-1 if is_reversed else 1))
    else:
        samples = samples.with_columns(lane=_infer_lanes(samples, lane_width_m))
    visit = pl.struct("track", "lane").rle_id()
    is_stable = (pl.len().over(visit) * step_s > MIN_LANE_VISIT_S - 1e-6) | (
        pl.col("tick").min().over(visit) == pl.col("tick").min().over("track")
    )
    samples = samples.with_columns(pl.when(is_stable).then(lane).alias("lane"))
    samples = samples.with_columns(lane.forward_fill().backward_fill().over("track"))
    extents = samples.group_by("lane").agg(
        length_m=position_m.quantile(0.99) - position_m.quantile(0.01)
    )
    is_through = pl.col("length_m") >= MIN_THROUGH_FRACTION * pl.col("length_m").max()
    if len(extents) == 1:
        return samples
    through_lanes = extents.filter(is_through)["lane"].implode()
    return samples.with_columns(
        has_left_lane=(lane + 1).is_in(through_lanes),
        has_right_lane=(lane - 1).is_in(through_lanes),
    )


def _infer_lanes(samples: pl.DataFrame, lane_width_m: float) -> np.ndarray:
    """Return the lane of each sample, from the period and phase of the lateral positions."""
    lateral_m = samples["lateral_m"].to_numpy()
    bins = (samples["position_m"] // AXIS_STEP_M).rank("dense").to_numpy() - 1

    def sum_phasors(width_m: float) -> np.ndarray:
        angles = 2 * np.pi * lateral_m / width_m
        sums = np.bincount(bins, np.cos(angles)) + 1j * np.bincount(bins, np.sin(angles))
        return uniform_filter1d(sums, SMOOTHING_KNOT_COUNT)

    width_m = max(lane_width_m * LANE_WIDTH_RATIOS, key=lambda w: np.abs(sum_phasors(w)).sum())
    phases = np.unwrap(np.angle(sum_phasors(width_m))) / (2 * np.pi)
    lanes = np.rint(lateral_m / width_m - phases[bins]).astype(int)
    return lanes - lanes.min() + 1
