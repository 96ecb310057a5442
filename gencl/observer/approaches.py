"""Tables of the events in episodes, from which counts, data coverage and traits are computed."""

import numpy as np
import polars as pl

from gencl.driving.inputs import KMH_PER_MPS, SIGHT_M
from gencl.driving.lights import GREEN, RED, RED_YELLOW, YELLOW
from gencl.observer.episodes import Episodes
from gencl.observer.samples import find_jumps
from gencl.observer.segmentation import STOPPED_KMH

# Slowing below this fraction of the speed at the light change counts as a stop, because a
# recording may end before the vehicle is at rest.
STOPPING_SPEED_RATIO = 0.4
MIN_TIME_GAP_SPEED_KMH = 15  # Time gaps are not informative at lower speeds.
STEPS_PER_MINUTE = 600
EVENT_COUNT_HEADINGS = {
    "green": "green lights",
    "from_red": "red lights",
    "to_red": "green to red",
    "stops": "stops at yellow",
    "passes": "passes at yellow",
}


def compute_time_gaps_s(gap_m: np.ndarray, speed_kmh: np.ndarray) -> np.ndarray:
    """Return the time gap at each step with a lead in sight and above MIN_TIME_GAP_SPEED_KMH."""
    is_following = (gap_m < SIGHT_M) & (speed_kmh > MIN_TIME_GAP_SPEED_KMH)
    return KMH_PER_MPS * gap_m[is_following] / speed_kmh[is_following]


def find_light_changes(episodes: Episodes) -> pl.DataFrame:
    """Return one row for each time that a light in sight changed from green or from red.

    A row has the `driver`, the `drive`, the direction (`to_red`), the state at the change
    (`distance_m`, `speed_kmh`, `needed_braking` in m/s², `turning`, `following`) and whether the
    driver `stopped` later in the episode.
    """
    columns = episodes.columns
    light = columns["light"]
    distance_m = columns["light_distance_m"]
    speed_kmh = columns["speed_kmh"]
    episode_starts = episodes.index["first"].to_numpy()
    episode_ends = episode_starts + episodes.index["steps"].to_numpy()

    rows = find_jumps(light, 0)
    episode_indices = np.searchsorted(episode_starts, rows, "left") - 1
    # The appended 0 keeps the index -1 valid when there are no episodes.
    is_in_episode = (episode_indices >= 0) & (rows < np.r_[episode_ends, 0][episode_indices])
    is_to_red = (light[rows - 1] == GREEN) & np.isin(light[rows], (YELLOW, RED))
    is_to_green = (light[rows - 1] == RED) & np.isin(light[rows], (RED_YELLOW, GREEN))
    is_in_sight = (distance_m[rows] > 0) & (distance_m[rows] < SIGHT_M)
    is_same_light = distance_m[rows] < distance_m[rows - 1] + 1
    is_selected = is_in_episode & (is_to_red | is_to_green) & is_in_sight & is_same_light
    rows = rows[is_selected]
    episode_indices = episode_indices[is_selected]

    if len(rows):
        # Each minimum covers the steps from the change up to the last step of its episode.
        bounds = np.c_[rows, episode_ends[episode_indices] - 1].ravel()
        min_speed_kmh = np.minimum.reduceat(speed_kmh, bounds)[::2]
    else:
        min_speed_kmh = speed_kmh[:0]
    stop_threshold_kmh = np.maximum(STOPPED_KMH, STOPPING_SPEED_RATIO * speed_kmh[rows])
    labels = episodes.index[episode_indices].select("driver", "drive")
    return labels.with_columns(
        to_red=pl.Series(is_to_red[is_selected]),
        distance_m=pl.Series(distance_m[rows]),
        speed_kmh=pl.Series(speed_kmh[rows]),
        needed_braking=pl.Series((speed_kmh[rows] / KMH_PER_MPS) ** 2 / (2 * distance_m[rows])),
        turning=pl.Series(columns["turn_distance_m"][rows] < SIGHT_M),
        following=pl.Series(columns["lead_gap_m"][rows] < SIGHT_M),
        stopped=pl.Series(min_speed_kmh < stop_threshold_kmh),
    )


def count_driver_events(episodes: Episodes) -> pl.DataFrame:
    """Return one row per driver with counts of drives, minutes, scenarios and yellow decisions."""

    def count_scenarios(pattern: str) -> pl.Expr:
        return pl.col("scenario").str.contains(pattern).sum()

    counts = episodes.index.group_by("driver", maintain_order=True).agg(
        drives=pl.col("drive").n_unique(),
        minutes=(pl.sum("steps") / STEPS_PER_MINUTE).round(1),
        green=count_scenarios("^green"),
        from_red=count_scenarios("^from_red"),
        to_red=count_scenarios("^to_red"),
        turns=count_scenarios("turn"),
        following=count_scenarios("lead"),
    )
    decisions = find_light_changes(episodes).filter("to_red")
    decision_counts = decisions.group_by("driver").agg(
        stops=pl.sum("stopped"), passes=(~pl.col("stopped")).sum()
    )
    counts = counts.join(decision_counts, on="driver", how="left", maintain_order="left")
    return counts.fill_null(0).select(pl.exclude("turns", "following"), "turns", "following")
