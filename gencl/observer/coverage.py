"""Data coverage (6.3.2.1): what cannot be learned from the recordings, and what to record next."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gencl.observer.approaches import find_light_changes
from gencl.observer.envelope import normalize_speeds_kmh
from gencl.observer.episodes import Episodes
from gencl.observer.training_sets import build_training_set
from gencl.rules.tree import Tree

MIN_EPISODE_COUNT = 3
# By column of the yellow decisions: the minimum 5th-to-95th percentile range, and its unit.
MIN_RANGES = {"distance_m": (15, "m ahead"), "speed_kmh": (10, "km/h")}
MIN_DECISION_COUNT = 6  # Confounds are not tested with fewer yellow decisions.
STRONG_CORRELATION = 0.6
# Two predictors must disagree this often before their effects can be separated.
MIN_DISAGREEMENT_COUNT = 5
# Two decisions contradict each other only if their required decelerations differ by this factor.
CONTRADICTION_BRAKING_RATIO = 1.3
MIN_CRUISE_DEVIATION_KMH = 15
MAX_LISTED_NAMES = 6


class Predictor(NamedTuple):
    """The wording for a variable that may explain stopping at yellow."""

    label: str
    high_phrase: str
    low_phrase: str

    def get_phrase(self, is_high: bool) -> str:
        return self.high_phrase if is_high else self.low_phrase


PREDICTORS = {
    "turning": Predictor("turning", "before a turn", "with no turn ahead"),
    "following": Predictor("following", "behind a vehicle", "with no vehicle ahead"),
    "speed_kmh": Predictor("speed", "at higher speeds", "at lower speeds"),
    "distance_m": Predictor("distance", "far from the line", "near the line"),
}


class ThresholdSplit(NamedTuple):
    """The prediction of stops by a threshold on one predictor."""

    correlation: float
    predicts_stop: NDArray[np.bool_]  # Per decision.
    stops_above_threshold: bool


@dataclass(frozen=True)
class Finding:
    """A deficiency of the data. The field names are keys of the stored findings."""

    kind: str
    text: str
    advice: str


def assess_coverage(episodes: Episodes, conditions: Mapping[str, Tree]) -> list[Finding]:
    """Return the deficiencies of the training `episodes`. `conditions` is keyed by context."""
    episodes = episodes.select_training()
    if not len(episodes):
        return []
    light_changes = find_light_changes(episodes.filter(use="train"))
    decisions = light_changes.filter("to_red")
    return [
        *_find_sparse_contexts(episodes, conditions),
        *_find_unseen_ranges(light_changes),
        *_find_confounds(decisions),
        *_find_contradictory_decisions(decisions),
        *_find_cruise_speed_outliers(episodes),
    ]


def _format_names(names: Sequence[str]) -> str:
    text = ", ".join(names[:MAX_LISTED_NAMES])
    if len(names) > MAX_LISTED_NAMES:
        text += f" and {len(names) - MAX_LISTED_NAMES} more"
    return text


def _find_sparse_contexts(episodes: Episodes, conditions: Mapping[str, Tree]) -> Iterator[Finding]:
    """Yield a finding for each context with too few episodes, and one for all without any."""
    advice = f"Record at least {MIN_EPISODE_COUNT} such episodes per driver."
    absent_contexts = []
    for context, condition in conditions.items():
        training_set = build_training_set(episodes, condition, 0)
        episode_counts = dict(training_set.index["driver"].value_counts().iter_rows())
        sparse_drivers = [
            f"{driver} ({episode_counts.get(driver, 0)})"
            for driver in episodes.drivers
            if episode_counts.get(driver, 0) < MIN_EPISODE_COUNT
        ]
        if not episode_counts:
            absent_contexts.append(context)
        elif sparse_drivers:
            text = f"Too few episodes show {context} for {_format_names(sparse_drivers)}."
            yield Finding("thin context", text, advice)
    if absent_contexts:
        text = f"No episode shows {' or '.join(absent_contexts)}, so no agent learns it."
        yield Finding("thin context", text, advice)


def _find_unseen_ranges(light_changes: pl.DataFrame) -> Iterator[Finding]:
    """Yield findings if the yellow decisions are absent or vary too little."""
    decisions = light_changes.filter("to_red")
    if len(light_changes) and not len(decisions):
        yield Finding(
            "unseen range",
            "No light turned yellow ahead of any driver.",
            "Record lights that change from 15 to 80 m ahead.",
        )
    if len(decisions) < MIN_EPISODE_COUNT:
        return
    for name, (min_range, unit) in MIN_RANGES.items():
        low, high = np.percentile(decisions[name], [5, 95])
        if high - low < min_range:
            yield Finding(
                "unseen range",
                f"Nearly every light turned yellow at {low:.0f} to {high:.0f} {unit}, so the "
                "decision outside that range is extrapolated.",
                f"Vary the {PREDICTORS[name].label} at which lights change.",
            )
    if decisions["stopped"].n_unique() == 1:
        outcome = "stopped" if decisions["stopped"][0] else "continued"
        yield Finding(
            "unseen range",
            f"Every driver always {outcome} at yellow.",
            "Record lights that change at shorter and at longer distances.",
        )


def _find_confounds(decisions: pl.DataFrame) -> Iterator[Finding]:
    """Yield a finding for each two predictors that correlate with stopping and with each other."""
    if len(decisions) < MIN_DECISION_COUNT or decisions["stopped"].n_unique() == 1:
        return
    stopped = decisions["stopped"].to_numpy()
    strong_splits = []
    for name, predictor in PREDICTORS.items():
        split = _find_best_split(decisions[name].to_numpy().astype(float), stopped)
        if split is not None and split.correlation >= STRONG_CORRELATION:
            strong_splits.append((predictor, split))
    for (first, first_split), (second, second_split) in itertools.combinations(strong_splits, 2):
        first_stops, second_stops = first_split.predicts_stop, second_split.predicts_stop
        disagreement_count = int((first_stops != second_stops).sum())
        if (
            disagreement_count < max(MIN_DISAGREEMENT_COUNT, 0.1 * len(decisions))
            or _compute_correlation(first_stops, second_stops) >= STRONG_CORRELATION
        ):
            first_phrase = first.get_phrase(first_split.stops_above_threshold)
            opposite_phrase = first.get_phrase(not first_split.stops_above_threshold)
            second_phrase = second.get_phrase(second_split.stops_above_threshold)
            yield Finding(
                "confound",
                f"Stopping is confounded with {first.label} and {second.label}: of {stopped.sum()} "
                f"stops at yellow, {(stopped & first_stops).sum()} came {first_phrase} and "
                f"{(stopped & second_stops).sum()} {second_phrase}. Only {disagreement_count} of "
                f"{len(decisions)} approaches distinguish the two, so an agent may stop for the "
                "wrong reason.",
                f"Record yellow lights {second_phrase} {opposite_phrase}.",
            )


def _find_best_split(values: np.ndarray, stopped: NDArray[np.bool_]) -> ThresholdSplit | None:
    """Return the split of `values` that correlates most with `stopped`, or None if constant."""
    thresholds = np.unique(np.quantile(values, np.linspace(0, 1, 41), method="lower"))
    splits = []
    for threshold in thresholds[:-1]:
        for stops_above_threshold in (True, False):
            predicts_stop = (values > threshold) == stops_above_threshold
            correlation = _compute_correlation(predicts_stop, stopped)
            splits.append(ThresholdSplit(correlation, predicts_stop, stops_above_threshold))
    if not splits:
        return None
    return splits[int(np.argmax([split.correlation for split in splits]))]


def _compute_correlation(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.corrcoef(first, second)[0, 1])


def _find_contradictory_decisions(decisions: pl.DataFrame) -> Iterator[Finding]:
    """Yield one finding that lists the drives with a decision atypical of their driver.

    A pass is atypical if most of the driver's stops required clearly harder braking, and a stop
    if most of the driver's passes would have required clearly less.
    """
    drive_names = []
    has_enough_decisions = pl.len().over("driver") > MIN_EPISODE_COUNT
    for driver_decisions in decisions.filter(has_enough_decisions).partition_by("driver"):
        braking_ms2 = driver_decisions["needed_braking"].to_numpy()
        stopped = driver_decisions["stopped"].to_numpy()
        stops_ms2 = np.sort(braking_ms2[stopped])
        passes_ms2 = np.sort(braking_ms2[~stopped])
        harder_stop_counts = len(stops_ms2) - np.searchsorted(
            stops_ms2, braking_ms2 * CONTRADICTION_BRAKING_RATIO
        )
        easier_pass_counts = np.searchsorted(passes_ms2, braking_ms2 / CONTRADICTION_BRAKING_RATIO)
        contradicting_fraction = np.where(
            stopped,
            easier_pass_counts / max(len(passes_ms2), 2),
            harder_stop_counts / max(len(stops_ms2), 2),
        )
        drive_names += _list_drive_names(driver_decisions.filter(contradicting_fraction > 0.5))
    if drive_names:
        unique_names = list(dict.fromkeys(drive_names))
        yield Finding(
            "contradiction",
            "The decision at yellow contradicts that driver's other decisions in "
            f"{_format_names(unique_names)}.",
            "Inspect these drives. If they are driver errors, list their real names in `exclude`.",
        )


def _find_cruise_speed_outliers(episodes: Episodes) -> Iterator[Finding]:
    """Yield one finding that lists the drives with a cruising speed atypical of their driver."""
    open_road = episodes.filter(scenario="road")
    middle_rows = open_road.index["first"].to_numpy() + open_road.index["steps"].to_numpy() // 2
    drive_speeds = (
        open_road.index.with_columns(
            speed_kmh=pl.Series(normalize_speeds_kmh(open_road, middle_rows))
        )
        .group_by("driver", "drive", maintain_order=True)
        .agg(pl.median("speed_kmh"))
    )
    deviation_kmh = (pl.col("speed_kmh") - pl.median("speed_kmh").over("driver")).abs()
    threshold_kmh = pl.max_horizontal(
        MIN_CRUISE_DEVIATION_KMH, 5 * deviation_kmh.median().over("driver")
    )
    has_enough_drives = pl.len().over("driver") >= MIN_EPISODE_COUNT
    outliers = drive_speeds.filter(has_enough_drives, deviation_kmh > threshold_kmh)
    if len(outliers):
        yield Finding(
            "contradiction",
            "The cruising speed is far from that driver's median in "
            f"{_format_names(_list_drive_names(outliers))}.",
            "If the speed limit differed, add a `speed_limit_kmh` column. If the road differed, "
            "learn from these drives separately.",
        )


def _list_drive_names(table: pl.DataFrame) -> list[str]:
    return [f"{driver}/{drive}" for driver, drive in table.select("driver", "drive").rows()]
