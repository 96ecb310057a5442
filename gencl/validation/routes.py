"""Generalisation and individuality (6.3): agents drive a whole recorded route in closed loop."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from gencl.driving.agent import Agent
from gencl.driving.inputs import SIGHT_M, is_custom_input
from gencl.driving.lights import LightChange
from gencl.driving.motion import compute_advances_m, is_before_line
from gencl.observer.episodes import Episodes
from gencl.observer.segmentation import STOPPED_KMH
from gencl.rules.primitives import STEP_S
from gencl.traffic.route import Light, Route
from gencl.traffic.simulator import Vehicle, simulate_trips
from gencl.validation.by_position import SpeedProfile, compute_deviations, correlate_speeds
from gencl.validation.events import Trajectory
from gencl.validation.incidents import NO_LOG, IncidentLog
from gencl.validation.route_reconstruction import reconstruct_route

MIN_ROUTE_DURATION_S = 120
MAX_ROUTE_DURATION_S = 7200
COMPARED_LANDMARK_COUNT = 5
LANDMARK_TOLERANCE_M = 20
SPEED_TOLERANCE_KMH = 10
SAME_EVENT_RADIUS_M = 30


@dataclass(frozen=True)
class RecordedRoute:
    """A route reconstructed from one drive, with the speed profile that was recorded on it."""

    route: Route
    profile: SpeedProfile
    recorded: Trajectory

    def simulate_agent(self, agent: Agent, log: IncidentLog = NO_LOG) -> SpeedProfile:
        """Return the profile of `agent`. `log` gets its events, except those the person shares."""
        (trip,) = simulate_trips(self.route, [Vehicle(agent)])
        events = log.find_events(trip.columns)
        if any(map(len, events.values())):
            for kind, steps in log.find_events(self.recorded, red_grace_s=0).items():
                offsets_m = trip.position_m[events[kind], None] - self.profile.position_m[steps]
                events[kind] = events[kind][(np.abs(offsets_m) > SAME_EVENT_RADIUS_M).all(axis=1)]
            log.add_events(events)
        return SpeedProfile(trip.position_m, trip.columns["speed_kmh"])

    def compare_profile(self, profile: SpeedProfile) -> dict[str, Any]:
        """Return the metrics of the simulated `profile` against the recorded one."""
        simulated = self._encode_decisions(profile)
        recorded = self._encode_decisions(self.profile)
        green_lights = [
            light for light in self.route.lights if light.change != LightChange.GREEN_TO_RED
        ]
        return compute_deviations(profile, self.profile) | {
            "agreed_correlation": self.compute_agreed_correlation(profile),
            "at_lights": simulated,
            "person_at_lights": recorded,
            "same_choice": sum(a == b for a, b in zip(simulated, recorded, strict=True)),
            "green_lights": len(green_lights),
            "alike_at_green": sum(self._is_similar_at(light, profile) for light in green_lights),
        }

    def compute_agreed_correlation(self, profile: SpeedProfile) -> float | None:
        """Return the speed correlation, excluding lights where `profile` decided differently."""
        disagreements_m = [
            light.at_m
            for light in self._lights_turning_red
            if _encode_decision(light, profile) != _encode_decision(light, self.profile)
        ]
        return correlate_speeds(profile, self.profile, disagreements_m)

    def has_same_road(self, other: "RecordedRoute") -> bool:
        """Return whether the first landmarks of both routes are at nearly equal positions."""
        positions_m = self.route.landmark_positions_m[:COMPARED_LANDMARK_COUNT]
        other_positions_m = other.route.landmark_positions_m[:COMPARED_LANDMARK_COUNT]
        if len(positions_m) < 2 or len(positions_m) != len(other_positions_m):
            return False
        return np.allclose(positions_m, other_positions_m, atol=LANDMARK_TOLERANCE_M)

    @property
    def _lights_turning_red(self) -> list[Light]:
        return [light for light in self.route.lights if light.change == LightChange.GREEN_TO_RED]

    def _encode_decisions(self, profile: SpeedProfile) -> str:
        return "".join(_encode_decision(light, profile) for light in self._lights_turning_red)

    def _is_similar_at(self, light: Light, profile: SpeedProfile) -> bool:
        """Return whether `profile` matches the recording at a `light` that is or turns green.

        Both the minimum speed and the speed at the line must match (Tables 7 and 9).
        """
        simulated_kmh = _select_approach_speeds_kmh(light, profile, SIGHT_M)
        recorded_kmh = _select_approach_speeds_kmh(light, self.profile, SIGHT_M)
        if not len(simulated_kmh) or not len(recorded_kmh) or profile.position_m[-1] < light.at_m:
            return False
        minimum_error_kmh = abs(simulated_kmh.min() - recorded_kmh.min())
        line_error_kmh = abs(simulated_kmh[-1] - recorded_kmh[-1])
        return bool(max(minimum_error_kmh, line_error_kmh) < SPEED_TOLERANCE_KMH)


def _encode_decision(light: Light, profile: SpeedProfile) -> str:
    """Return "S" if `profile` stops at `light`, "R" if it proceeds, and "-" if it ends earlier."""
    speeds_kmh = _select_approach_speeds_kmh(light, profile, light.trigger_m)
    if not len(speeds_kmh):
        return "-"
    return "S" if speeds_kmh.min() < STOPPED_KMH else "R"


def _select_approach_speeds_kmh(
    light: Light, profile: SpeedProfile, max_distance_m: float
) -> np.ndarray:
    distance_m = light.at_m - profile.position_m
    return profile.speed_kmh[(distance_m < max_distance_m) & is_before_line(distance_m)]


def extract_longest_route(episodes: Episodes) -> RecordedRoute | None:
    """Return the route of the longest contiguous span in one driver's `episodes`.

    Return None if that span is shorter than MIN_ROUTE_DURATION_S, has a custom signal, or covers no
    distance. A longer span than MAX_ROUTE_DURATION_S is truncated.
    """
    if not len(episodes):
        return None
    first_row, step_count = _find_longest_span(episodes)
    step_count = min(step_count, round(MAX_ROUTE_DURATION_S / STEP_S))
    if step_count * STEP_S < MIN_ROUTE_DURATION_S or any(map(is_custom_input, episodes.columns)):
        return None

    rows = slice(first_row, first_row + step_count)
    columns = {name: values[rows] for name, values in episodes.columns.items()}
    speed_kmh = columns["speed_kmh"]
    position_m = np.r_[0, np.cumsum(compute_advances_m(speed_kmh)[:-1], dtype=float)]
    if position_m[-1] > 0:
        route = reconstruct_route(columns, position_m)
        return RecordedRoute(route, SpeedProfile(position_m, speed_kmh), columns)
    return None


def _find_longest_span(episodes: Episodes) -> tuple[int, int]:
    """Return the first row and the step count of the longest sequence of contiguous episodes."""
    pause_s = pl.col("start_s") - pl.col("steps").shift() * STEP_S - pl.col("start_s").shift()
    is_contiguous = (pause_s.abs() < STEP_S / 2) & (pl.col("drive") == pl.col("drive").shift())
    span_id = (~is_contiguous.fill_null(False)).cum_sum().alias("span_id")
    spans = episodes.index.group_by(span_id).agg(pl.min("first"), pl.sum("steps"))
    _, first_row, step_count = spans.sort("steps", "first", descending=True).row(0)
    return first_row, step_count
