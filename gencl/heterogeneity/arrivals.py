"""Traffic measures at a light, for vehicles that arrive in free flow."""

from dataclasses import replace

import numpy as np

from gencl.driving.agent import Agent
from gencl.driving.environment import MOVING_REFERENCE, build_road_environment
from gencl.driving.inputs import LANDMARK_KEYS, SIGHT_M
from gencl.driving.lights import GREEN, RED, YELLOW
from gencl.driving.motion import compute_advances_m
from gencl.engine.batch import EpisodeBatch
from gencl.engine.simd import Floats
from gencl.observer.approaches import STOPPING_SPEED_RATIO, compute_time_gaps_s
from gencl.observer.episodes import Episodes
from gencl.observer.samples import Columns
from gencl.observer.segmentation import STOPPED_KMH
from gencl.rules.primitives import STEP_S
from gencl.traffic.road import CAR_LENGTH_M
from gencl.traffic.route import Mission, Route
from gencl.traffic.simulator import Vehicle, simulate_trips
from gencl.training.loss import build_rollout_input

WARM_UP_M = 600  # Free road on which an agent settles at its cruise speed.
# An episode that starts closer to the light, or slower, is not in free flow.
MIN_START_DISTANCE_M = 30
MIN_START_SPEED_KMH = 20
PADDING_STEPS = 100  # Lets an agent that is slower than the recorded driver reach the line.
MAX_QUEUE_GAP_M = 15
LAUNCH_S = 4  # The launch speed is measured this long after the last standstill.
GAP_SAMPLE_INTERVAL_STEPS = 10
NO_STEP = np.iinfo(np.int32).max  # The step index of an event that does not occur.

Measures = dict[str, np.ndarray]  # The samples of each traffic measure, by its name.


def select_free_arrivals(episodes: Episodes) -> list[Columns]:
    """Return the episodes that start in free flow upstream of a light."""
    return [
        episode
        for episode in episodes
        if episode["light_distance_m"][0] > MIN_START_DISTANCE_M
        and episode["speed_kmh"][0] > MIN_START_SPEED_KMH
    ]


class Arrivals:
    """Recorded approaches to a light, with their observed and simulated traffic measures.

    An agent enters each episode at the speed that it reaches on a free road from
    `warm_up_start_kmh`, so that the variance of free speeds is the agents' own. Behind a lead, it
    enters no faster than the recorded driver.
    """

    def __init__(self, episodes: list[Columns], warm_up_start_kmh: float) -> None:
        self.episode_count = len(episodes)
        self._warm_up_route = Route(
            length_m=WARM_UP_M, minutes=5, missions=(Mission(start_kmh=warm_up_start_kmh),)
        )
        padded = [_pad_episode(episode) for episode in episodes]
        batch = EpisodeBatch([build_rollout_input(episode, 1) for episode in padded])
        self._environment = build_road_environment(batch, MOVING_REFERENCE)
        self._step_counts = self._environment.batch.arrays.step_counts
        self._columns = {
            name: np.concatenate([episode[name] for episode in padded]) for name in padded[0]
        }
        self._is_always_green = np.array([_is_always_green(episode) for episode in episodes])
        self._max_entry_kmh = _compute_max_entry_speeds_kmh(episodes)

        # Speed and lag are NaN in the padding, which excludes it from the observed measures.
        padding = np.full(PADDING_STEPS, np.nan)
        speed_kmh = np.concatenate(
            [segment for episode in episodes for segment in (episode["speed_kmh"], padding)]
        )
        self.observed = self._compute_measures(speed_kmh, lag_m=0 * speed_kmh)

    def simulate_agent(self, agent: Agent) -> Measures:
        """Return the measures of `agent` driving every episode once."""
        (warm_up,) = simulate_trips(self._warm_up_route, [Vehicle(agent)])
        entry_kmh = np.fmin(warm_up.columns["speed_kmh"][-1], self._max_entry_kmh)
        batch = self._environment.batch.replace_initial_values("speed_kmh", entry_kmh)
        engine = replace(self._environment, batch=batch).build_engine(agent.build_program())
        traces = engine.trace_variables("speed_kmh", "lag_m")
        return self._compute_measures(
            np.concatenate(traces["speed_kmh"]), np.concatenate(traces["lag_m"])
        )

    def _compute_measures(self, speed_kmh: Floats, lag_m: Floats) -> Measures:
        """Return the measures of `speed_kmh` and `lag_m`, which concatenate all padded episodes."""
        steps = np.arange(len(speed_kmh), dtype=np.int32)
        episode_offsets = np.cumsum(self._step_counts) - self._step_counts

        def find_first_steps(mask: np.ndarray) -> np.ndarray:
            """Return the first step of each episode at which `mask` is true, or NO_STEP."""
            return np.minimum.reduceat(np.where(mask, steps, NO_STEP), episode_offsets)

        distance_m = self._columns["light_distance_m"] + lag_m
        gap_m = self._columns["lead_gap_m"] + lag_m
        is_stopped = speed_kmh < STOPPED_KMH
        has_lead = gap_m < SIGHT_M

        crossing_steps = find_first_steps(distance_m <= 0)
        has_crossed = crossing_steps < NO_STEP
        is_upstream = steps < crossing_steps.repeat(self._step_counts)

        # Decisions and stops are defined as in `find_light_changes`, which the data table counts.
        light = self._columns["light"]
        is_onset = np.r_[False, (light[:-1] == GREEN) & np.isin(light[1:], (YELLOW, RED))]
        is_onset[episode_offsets] = False
        yellow_steps = find_first_steps(is_onset & is_upstream & (distance_m < SIGHT_M))
        has_decision = yellow_steps < NO_STEP
        is_after_yellow = steps >= yellow_steps.repeat(self._step_counts)
        min_speeds_kmh = np.fmin.reduceat(
            np.where(is_after_yellow, speed_kmh, np.nan), episode_offsets
        )
        onset_speeds_kmh = speed_kmh[yellow_steps[has_decision]]
        stop_speeds_kmh = np.maximum(STOPPED_KMH, STOPPING_SPEED_RATIO * onset_speeds_kmh)

        lead_crossing_steps = find_first_steps(has_lead & (distance_m - gap_m <= CAR_LENGTH_M))
        queue_steps = find_first_steps(is_stopped & (gap_m < MAX_QUEUE_GAP_M))
        was_queued = (queue_steps < lead_crossing_steps) & (lead_crossing_steps < NO_STEP)
        headway_steps = crossing_steps - lead_crossing_steps

        last_stop_steps = np.maximum.reduceat(np.where(is_stopped, steps, -1), episode_offsets)
        launch_steps = last_stop_steps + round(LAUNCH_S / STEP_S)
        recorded_ends = episode_offsets + self._step_counts - PADDING_STEPS
        has_launched = (last_stop_steps >= 0) & (launch_steps < recorded_ends)

        time_gaps_s = compute_time_gaps_s(gap_m[is_upstream], speed_kmh[is_upstream])
        green_crossing_steps = crossing_steps[has_crossed & self._is_always_green]
        return {
            "speed_at_line_kmh": speed_kmh[crossing_steps[has_crossed]],
            "speed_through_green_kmh": speed_kmh[green_crossing_steps],
            "launch_speed_kmh": speed_kmh[launch_steps[has_launched]],
            "gap_m": gap_m[is_upstream & has_lead][::GAP_SAMPLE_INTERVAL_STEPS],
            "time_gap_s": time_gaps_s[::GAP_SAMPLE_INTERVAL_STEPS],
            "queue_headway_s": headway_steps[has_crossed & was_queued] * STEP_S,
            "stopped_at_yellow": (min_speeds_kmh[has_decision] < stop_speeds_kmh).astype(float),
        }


def _is_always_green(episode: Columns) -> bool:
    return bool((episode["light"][episode["light_distance_m"] > 0] == GREEN).all())


def _compute_max_entry_speeds_kmh(episodes: list[Columns]) -> np.ndarray:
    """Return the recorded initial speed of each episode that starts behind a lead, and else NaN.

    That speed already allows for the lead. An agent that entered faster would close the gap, and
    its short gaps would be mistaken for a trait.
    """
    initial = {name: np.array([episode[name][0] for episode in episodes]) for name in episodes[0]}
    return np.where(initial["lead_gap_m"] < SIGHT_M, initial["speed_kmh"], np.nan)


def _pad_episode(episode: Columns) -> Columns:
    """Return `episode` extended by PADDING_STEPS at its last speed and light, with no lead."""
    padded = {name: np.pad(values, (0, PADDING_STEPS), "edge") for name, values in episode.items()}
    padding = slice(-PADDING_STEPS, None)
    travelled_m = np.cumsum(compute_advances_m(padded["speed_kmh"][padding]))
    for name in LANDMARK_KEYS:
        padded[name][padding] -= travelled_m
    padded["lead_gap_m"][padding] = np.nan
    return padded
