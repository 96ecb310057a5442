"""The observer's entry point: cleans, resamples and splits recordings into labelled episodes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from gencl.driving.inputs import LEVEL_PREFIX, SPEED_LIMIT
from gencl.errors import InputError
from gencl.observer.cleaning import find_anomalies
from gencl.observer.episodes import INDEX_SCHEMA, MIN_EPISODE_S, Episodes
from gencl.observer.false_targets import find_false_targets, remove_targets
from gencl.observer.folds import assign_folds
from gencl.observer.held_values import find_held_signals, interpolate_held_signals
from gencl.observer.holdout import describe_platoon_holdout
from gencl.observer.idle_drivers import IDLE_REASON, mark_idle_drivers
from gencl.observer.lane_changes import DECISION, iterate_lane_columns, label_decisions
from gencl.observer.platoons import find_platoon_links
from gencl.observer.resample import (
    MAX_FINE_STEP_S,
    Segments,
    fill_lead_speeds_kmh,
    find_time_gaps,
    resample_drives,
    smooth_speeds_kmh,
)
from gencl.observer.samples import Samples
from gencl.observer.segmentation import find_episode_starts, label_scenarios
from gencl.observer.settings import ObserverSettings
from gencl.observer.speed_sensor import SpeedSensors, denoise_speeds_kmh, measure_speed_sensors
from gencl.recordings.recordings import Recordings
from gencl.rules.primitives import STEP_S


@dataclass(frozen=True)
class Observation:
    episodes: Episodes
    dropped_row_counts: Mapping[str, int]  # The number of dropped rows, by cause.
    event_counts: Mapping[str, int]  # The number of each event and repair, if not zero.
    platoon_note: str


def extract_episodes(recordings: Recordings, settings: ObserverSettings) -> Observation:
    samples = Samples.from_recordings(recordings, iterate_lane_columns(recordings.table))
    held_signals = find_held_signals(samples)
    sensors = measure_speed_sensors(samples, held_signals)
    # Both repairs precede the search for anomalies, which would take an update for a spike, and
    # the time between two false targets for a dropout.
    samples = interpolate_held_signals(samples, held_signals)
    false_targets = find_false_targets(samples)
    samples = remove_targets(samples, false_targets)
    anomalies = find_anomalies(samples)
    dropped_row_counts = dict(recordings.dropped)
    for cause, rows in anomalies.invalid_rows_by_cause.items():
        if len(rows):
            dropped_row_counts[cause] = len(rows)

    invalid_rows = np.unique(np.concatenate(list(anomalies.invalid_rows_by_cause.values())))
    if len(invalid_rows) < len(samples.time_s):
        samples = samples.drop_rows(invalid_rows)
        discontinuities = anomalies.speed_discontinuities
        # Dropping rows shifts the indices of all later rows.
        discontinuities = discontinuities - np.searchsorted(invalid_rows, discontinuities)
        split_rows = np.union1d(find_time_gaps(samples, settings.longest_step_s), discontinuities)
        segments = resample_drives(samples, split_rows)
        episodes = _build_episodes(segments, recordings.drives, sensors, settings)
        split_count = len(split_rows)
    else:
        episodes = Episodes(pl.DataFrame(schema=INDEX_SCHEMA), {})
        split_count = 0

    episodes, platoon_note = _split_episodes(mark_idle_drivers(episodes), settings.folds)
    is_timed = recordings.drives["use"].is_in(["train", "validate"]).to_numpy()
    idle_driver_count = len(episodes.drivers) - len(episodes.active_drivers)
    event_counts = {
        "gaps that split a drive": split_count,
        "changes of lead vehicle": anomalies.lead_change_count,
        "false lead targets removed": len(false_targets.starts),
        "held signals interpolated": len(held_signals),
        "drives with a noisy speed, smoothed": int((sensors.is_noisy & is_timed).sum()),
        f"drives with a speed sampled below {1 / MAX_FINE_STEP_S:g} Hz": int(
            ((sensors.periods_s > MAX_FINE_STEP_S) & is_timed).sum()
        ),
        f"drivers left out for {IDLE_REASON}": idle_driver_count,
    }
    nonzero_counts = {event: count for event, count in event_counts.items() if count}
    return Observation(episodes, dropped_row_counts, nonzero_counts, platoon_note)


def check_training_data(observation: Observation) -> None:
    """Raise InputError if `observation` has no episode with `use` equal to `train`."""
    if len(observation.episodes.filter(use="train")):
        return
    dropped_summary = "".join(
        f" {count} rows were dropped as {cause}."
        for cause, count in observation.dropped_row_counts.items()
    )
    raise InputError(
        "No drive is left to learn from: each is excluded, held out for validation or at most "
        f"{MIN_EPISODE_S} s long.{dropped_summary} Check `exclude` and the `use` column of "
        "drives.csv, or add longer drives."
    )


def _build_episodes(
    segments: Segments, drives: pl.DataFrame, sensors: SpeedSensors, settings: ObserverSettings
) -> Episodes:
    denoised_kmh = denoise_speeds_kmh(segments, sensors)
    segments = replace(segments, columns=segments.columns | {"speed_kmh": denoised_kmh})
    columns = segments.columns | {"speed_kmh": smooth_speeds_kmh(segments, settings.smoothing_s)}
    columns["lead_speed_kmh"] = fill_lead_speeds_kmh(columns)
    if "lane" in columns:
        columns[DECISION] = label_decisions(segments)
    starts = find_episode_starts(segments, settings.episode_s)
    segment_indices = np.searchsorted(segments.starts, starts, "right") - 1
    offsets_s = (starts - segments.starts[segment_indices]) * STEP_S
    drive_indices = segments.drive_indices[segment_indices]
    index = drives.drop("after_file")[drive_indices].with_columns(
        scenario=label_scenarios(columns, starts),
        start_s=segments.start_times_s[segment_indices] + offsets_s,
        speed_period_s=sensors.periods_s[drive_indices],
        first=starts,
        steps=np.diff(np.r_[starts, segments.ends[-1]]),
        weight=1.0,
    )
    index = index.filter(pl.col("use") != "exclude", pl.col("steps") > MIN_EPISODE_S / STEP_S)
    return _flatten_speed_only_episodes(Episodes(index, columns))


def _split_episodes(episodes: Episodes, fold_count: int) -> tuple[Episodes, str]:
    """Return `episodes` with their folds, and a note on the people who drove together, if any."""
    links = find_platoon_links(episodes)
    return assign_folds(episodes, links, fold_count), describe_platoon_holdout(episodes, links)


def _flatten_speed_only_episodes(episodes: Episodes) -> Episodes:
    """Reduce each `speed_only` episode to its mean speed, speed limit and custom level signals.

    Such a drive has unknown timing, so it shows only a cruising speed. Other inputs become NaN.
    """
    speed_only = episodes.filter(use="speed_only")
    if not len(speed_only):
        return episodes
    columns = {name: values.copy() for name, values in episodes.columns.items()}
    # Iteration yields views, so these assignments modify `columns`.
    for episode in replace(speed_only, columns=columns):
        for name, values in episode.items():
            if name.startswith(("speed_kmh", SPEED_LIMIT, LEVEL_PREFIX)):
                values[:] = values.mean()
            else:
                values[:] = np.nan
    return replace(episodes, columns=columns)
