"""The after-action review (7.1): the moments at which a driver departed from their agent."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from gencl.driving.agent_file import AgentFile
from gencl.driving.lights import LIGHTS
from gencl.driving.signals import get_custom_name
from gencl.engine.simd import Floats
from gencl.errors import InputError
from gencl.observer.episodes import Episodes
from gencl.observer.samples import RowIndices, expand_spans
from gencl.observer.segmentation import STOPPED_KMH
from gencl.rules.primitives import STEP_S
from gencl.validation.review_rollouts import (
    HORIZON_STEPS,
    STRIDE_STEPS,
    WARM_UP_STEPS,
    Rollouts,
    run_short_rollouts,
)

BAND_SCORE = 2  # The standardised deviation at the edge of the band.
MOMENT_SCORE = 3  # A larger standardised deviation makes a moment.
# The band's allowance for model error: a constant, and a fraction of the agent's speed change.
MODEL_ERROR_KMH = 2.0
MODEL_ERROR_FRACTION = 0.2
# The band is widened until it holds this fraction of the steps in motion within one std.
CALIBRATION_QUANTILE = 0.68
MAX_BAND_FACTOR = 3
MIN_CALIBRATION_STEPS = 300  # In a shorter drive, one lapse would widen the band.
RECOVERY_STEPS = 40  # A deviation this soon after a moment is its aftermath.
MAX_SPEED_STEP_KMH = 7  # About 2 g: a larger change in one step is a break in the recording.
RECORDED_COLUMNS = ("speed_kmh", "lead_gap_m", "lead_speed_kmh", "light", "light_distance_m")


class Band(NamedTuple):
    speed_kmh: Floats
    lower_kmh: Floats
    upper_kmh: Floats

    def select(self, index: Any) -> "Band":
        return Band(*(values[index] for values in self))

    def widen(self, factor: float) -> "Band":
        return Band(*(self.speed_kmh + factor * (values - self.speed_kmh) for values in self))

    def standardize(self, speed_kmh: Floats) -> np.ndarray:
        deviation_kmh = speed_kmh - self.speed_kmh
        edge_kmh = np.where(deviation_kmh > 0, self.upper_kmh, self.lower_kmh)
        return BAND_SCORE * deviation_kmh / np.abs(edge_kmh - self.speed_kmh)


@dataclass(frozen=True)
class Moment:
    """A departure from the agent. Its rows are those of `Review.steps`."""

    rows: range
    score: float  # The largest absolute standardised deviation.
    rollout_row: int  # The start of the rollout that shows the departure best.
    rollout: Band
    context: str  # In that rollout, where the driver leaves its band.


class Review(NamedTuple):
    steps: pl.DataFrame
    moments: list[Moment]  # By rank.
    band_factors: dict[str, float]  # By driver.


def review_episodes(agents: Mapping[str, AgentFile], episodes: Episodes) -> Review:
    """Compare each driver's drives with their agent in `agents`, and rank all moments together."""
    episodes = episodes.filter(pl.col("use") != "speed_only")
    if not len(episodes):
        raise InputError("There is no drive to review: each is excluded, untimed or too short.")
    tables, moments, offset = [], [], 0
    factors: dict[str, float] = {}
    for driver in episodes.drivers:
        review = _review_driver(agents[driver], episodes.filter(driver=driver))
        for moment in review.moments:
            rows = range(moment.rows.start + offset, moment.rows.stop + offset)
            moments.append(replace(moment, rows=rows, rollout_row=moment.rollout_row + offset))
        tables.append(review.steps)
        factors |= review.band_factors
        offset += len(review.steps)
    moments.sort(key=lambda moment: -moment.score)
    ranks = np.zeros(offset, np.int32)
    for rank, moment in enumerate(moments, 1):
        ranks[moment.rows] = rank
    steps = pl.concat(tables).with_columns(moment_rank=pl.Series(ranks).replace(0, None))
    return Review(steps, moments, factors)


def _review_driver(file: AgentFile, episodes: Episodes) -> Review:
    for name in file.own_inputs:
        if name not in episodes.columns:
            raise InputError(
                f"The agent reads the custom signal {get_custom_name(name)!r}, which is not "
                "declared. Set `signals` or `signals_ahead` as when the agent was learned."
            )
    steps = _build_recorded_steps(episodes)
    speed_kmh = steps["speed_kmh"].to_numpy()
    segments = _find_segments(steps)
    starts = np.concatenate([segment[::STRIDE_STEPS] for segment in segments])
    bounds = np.array([(s[0], s[-1]) for s in segments for _ in s[::STRIDE_STEPS]])
    rows = (starts[:, None] + np.arange(-WARM_UP_STEPS, HORIZON_STEPS + 1)).clip(
        bounds[:, :1], bounds[:, 1:]
    )
    agent = file.build_agent()
    rollouts = run_short_rollouts(agent, episodes.columns, episodes.get_row_indices()[rows])
    contexts = np.array(agent.context_names)[rollouts.context_indices.astype(int)]

    # The speed at a step comes from the oldest rollout that covers it, the context from the newest.
    step_rows = np.arange(len(steps))
    oldest = np.searchsorted(rows[:, -1], step_rows)
    newest = np.searchsorted(starts, step_rows, "right") - 1
    step_index = (oldest, step_rows - starts[oldest])
    bands = _build_bands(rollouts)
    factor = _compute_band_factor(bands.select(step_index), speed_kmh)
    bands = bands.widen(factor)
    band = bands.select(step_index)
    scores = band.standardize(speed_kmh)
    rollout_scores = np.abs(bands.standardize(speed_kmh[rows[:, WARM_UP_STEPS:]]))

    moments = []
    for segment in segments:
        for span in _find_departures(scores, segment):
            first = oldest[span.start]
            onset = starts[first] + np.argmax(rollout_scores[first] > BAND_SCORE)
            # Later rollouts start from a state that the lapse has already changed.
            candidates = np.arange(first, newest[onset] + 1)
            best = candidates[rollout_scores[candidates].max(1).argmax()]
            length = min(HORIZON_STEPS + 1, segment.stop - starts[best])
            context = contexts[best, np.argmax(rollout_scores[best] > BAND_SCORE)]
            moments.append(
                Moment(
                    range(onset, span.stop),
                    float(np.abs(scores[span]).max()),
                    int(starts[best]),
                    bands.select(np.s_[best, :length]),
                    str(context),
                )
            )
    steps = steps.with_columns(
        agent_speed_kmh=band.speed_kmh,
        agent_lower_kmh=band.lower_kmh.clip(0),
        agent_upper_kmh=band.upper_kmh,
        context=contexts[newest, step_rows - starts[newest]],
        deviation_kmh=speed_kmh - band.speed_kmh,
        standardized_deviation=scores,
    )
    return Review(steps, moments, {episodes.drivers[0]: factor})


def _build_recorded_steps(episodes: Episodes) -> pl.DataFrame:
    step_counts = episodes.index["steps"].to_numpy()
    offsets: RowIndices = expand_spans(np.zeros_like(step_counts), step_counts)
    labels = episodes.index[np.repeat(np.arange(len(episodes)), step_counts)]
    time_s = (labels["start_s"].to_numpy() + STEP_S * offsets).round(3)
    values = {name: episodes.get_values(name) for name in RECORDED_COLUMNS}
    return (
        labels.select("driver", "drive", time_s=time_s)
        .hstack(pl.DataFrame(values, nan_to_null=True))
        .with_columns(
            pl.col("light").cast(pl.Int32).replace_strict(dict(enumerate(LIGHTS)), default=None)
        )
    )


def _find_segments(steps: pl.DataFrame) -> list[range]:
    """Return the rows of each continuous part of a drive, regardless of its episodes."""
    is_continuous = (
        (pl.col("drive") == pl.col("drive").shift())
        & ((pl.col("time_s").diff() - STEP_S).abs() < STEP_S / 2)
        & (pl.col("speed_kmh").diff().abs() < MAX_SPEED_STEP_KMH)
    )
    starts = steps.select((~is_continuous.fill_null(False)).arg_true()).to_series().to_list()
    return list(map(range, starts, [*starts[1:], len(steps)]))


def _build_bands(rollouts: Rollouts) -> Band:
    """Return the range of each ensemble, with the model error added in quadrature."""
    speed_kmh = rollouts.speed_kmh
    change_kmh = np.abs(np.diff(speed_kmh, prepend=speed_kmh[:, :1])).cumsum(1)
    error_kmh = np.hypot(MODEL_ERROR_KMH, MODEL_ERROR_FRACTION * change_kmh)
    return Band(
        speed_kmh,
        speed_kmh - np.hypot(speed_kmh - rollouts.min_speed_kmh, error_kmh),
        speed_kmh + np.hypot(rollouts.max_speed_kmh - speed_kmh, error_kmh),
    )


def _compute_band_factor(band: Band, speed_kmh: Floats) -> float:
    scores = band.standardize(speed_kmh)[speed_kmh > STOPPED_KMH]
    if len(scores) < MIN_CALIBRATION_STEPS:
        return 1
    return float(np.quantile(np.abs(scores), CALIBRATION_QUANTILE).clip(1, MAX_BAND_FACTOR))


def _find_departures(scores: Floats, segment: range) -> Iterator[range]:
    """Yield the rows from each score above MOMENT_SCORE until the driver stays within the band."""
    outside = segment.start + np.flatnonzero(np.abs(scores[segment]) > BAND_SCORE)
    for rows in np.split(outside, 1 + np.flatnonzero(np.diff(outside) > RECOVERY_STEPS)):
        significant = rows[np.abs(scores[rows]) > MOMENT_SCORE]
        if len(significant):
            yield range(significant[0], rows[-1] + 1)
