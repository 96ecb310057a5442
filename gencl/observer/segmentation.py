"""Splitting of continuous segments into episodes, and the scenario label of each episode."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gencl.driving.inputs import SIGHT_M, is_distance
from gencl.driving.lights import RED, YELLOW
from gencl.observer.resample import Segments
from gencl.observer.samples import Columns, RowIndices, expand_spans
from gencl.rules.primitives import STEP_S

PAST_LANDMARK_M = 30  # An approach extends this far past its landmark, to include the departure.
NEXT_LIGHT_JUMP_M = (
    20  # A larger increase of `light_distance_m` means that it refers to the next light.
)
MIN_SECTION_S = 4  # A shorter section is merged with its neighbour.
MAX_APPROACH_S = 120
STOPPED_KMH = 5


def is_near_landmark(distance_m: NDArray[np.float32]) -> NDArray[np.bool_]:
    return (distance_m < SIGHT_M) & (distance_m >= -PAST_LANDMARK_M)


def find_episode_starts(segments: Segments, episode_s: float) -> RowIndices:
    """Return the first row of every episode.

    Each approach to a landmark is one section, and so is the open road between two approaches.
    Sections are divided evenly into episodes of at most MAX_APPROACH_S or `episode_s` respectively.
    """
    columns = segments.columns
    landmark_inputs = [name for name in columns if is_distance(name) and name != "lead_gap_m"]
    is_approach = np.logical_or.reduce([is_near_landmark(columns[n]) for n in landmark_inputs])
    section_starts = _find_section_starts(segments, is_approach, episode_s)
    section_lengths = np.diff(np.r_[section_starts, len(is_approach)])
    has_approach = np.logical_or.reduceat(is_approach, section_starts)
    max_duration_s = np.where(has_approach, MAX_APPROACH_S, episode_s)
    counts = np.ceil(section_lengths * STEP_S / max_duration_s - 1e-9).astype(np.int64)
    index_in_section = expand_spans(np.zeros_like(counts), counts)
    offsets = index_in_section * np.repeat(section_lengths, counts) // np.repeat(counts, counts)
    return np.repeat(section_starts, counts) + offsets


def _find_section_starts(
    segments: Segments, is_approach: NDArray[np.bool_], episode_s: float
) -> RowIndices:
    """Return the rows where a segment starts, or an approach starts or ends.

    A segment no longer than `episode_s` stays one section.
    """
    starts, ends = segments.starts, segments.ends
    is_next_light = np.diff(segments.columns["light_distance_m"]) > NEXT_LIGHT_JUMP_M
    boundaries = 1 + np.flatnonzero((is_approach[1:] != is_approach[:-1]) | is_next_light)
    segment_indices = np.searchsorted(starts, boundaries, "right") - 1
    next_boundaries = np.minimum(np.r_[boundaries[1:], len(is_approach)], ends[segment_indices])
    margin_steps = np.minimum(boundaries - starts[segment_indices], next_boundaries - boundaries)
    has_margin = margin_steps >= MIN_SECTION_S / STEP_S
    is_short_segment = (ends - starts)[segment_indices] <= episode_s / STEP_S
    return np.union1d(starts, boundaries[has_margin & ~is_short_segment])


def label_scenarios(columns: Columns, episode_starts: RowIndices) -> pl.Series:
    """Return each episode's scenario as space-separated tags, such as `to_red stop turn`."""

    def is_ever_true(mask: NDArray[np.bool_]) -> pl.Expr:
        return pl.lit(pl.Series(np.logical_or.reduceat(mask, episode_starts)))

    light, light_distance_m = columns["light"], columns["light_distance_m"]
    is_before_line = (light_distance_m > 0) & (light_distance_m < SIGHT_M)
    tags = [
        pl.when(is_ever_true(is_before_line & (light == YELLOW)))
        .then(pl.lit("to_red"))
        .when(is_ever_true(is_before_line & (light >= RED)))
        .then(pl.lit("from_red"))
        .when(is_ever_true(is_before_line))
        .then(pl.lit("green"))
        .otherwise(pl.lit("road")),
        pl.when(is_ever_true(columns["speed_kmh"] < STOPPED_KMH)).then(pl.lit("stop")),
        pl.when(is_ever_true(is_near_landmark(columns["turn_distance_m"]))).then(pl.lit("turn")),
        pl.when(is_ever_true(is_near_landmark(columns["stop_distance_m"]))).then(pl.lit("sign")),
        pl.when(is_ever_true(columns["lead_gap_m"] < SIGHT_M)).then(pl.lit("lead")),
    ]
    return pl.select(pl.concat_str(tags, separator=" ", ignore_nulls=True)).to_series()
