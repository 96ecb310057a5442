"""Find the turns, stop signs and speed limits ahead of a vehicle in SUMO's road network."""

import itertools
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from gencl.driving.inputs import ABSENT, KMH_PER_MPS, compute_sight_m
from gencl.sumo.stop_offsets import StopOffsets

# SUMO's link directions for left turns, right turns and U-turns. "L" and "R" are only bends.
TURN_DIRECTIONS = "lrtT"
STOP_SIGN_STATES = "sw"  # SUMO's link states for a minor-road stop and an all-way stop
# The search covers the sight distance from the end of the vehicle's current edge, at this multiple
# of its speed or of its allowed speed.
SEARCH_SPEED_RATIO = 1.5
MAX_JUNCTION_M = 100  # A margin, because the search is not repeated inside a junction.


class Junction(NamedTuple):
    turn_length_m: float | None  # None if the route does not turn
    stop_sign_lane: str | None  # None without a stop sign


class Transition(NamedTuple):
    """A point of a route at which `edge` ends and the junction to `next_edge` begins."""

    edge: str
    next_edge: str
    odometer_m: float


class Network:
    def __init__(self, sumo: Any) -> None:
        self.sumo = sumo
        self._signalized_lanes = {
            lane
            for signal_id in sumo.trafficlight.getIDList()
            for lane in sumo.trafficlight.getControlledLanes(signal_id)
        }
        self._stop_offsets = StopOffsets(sumo)
        self._get_links = cache(sumo.trafficlight.getControlledLinks)
        self._get_junction = cache(self._query_junction)
        self._get_limit_mps = cache(self._query_limit_mps)

    def list_transitions(self, vehicle_id: str, odometer_m: float) -> list[Transition]:
        """Return the transitions that the vehicle can see before it leaves its current edge.

        The vehicle must be on an edge, not in a junction.
        """
        vehicle_api = self.sumo.vehicle
        speed_mps = max(vehicle_api.getSpeed(vehicle_id), vehicle_api.getAllowedSpeed(vehicle_id))
        sight_m = compute_sight_m(SEARCH_SPEED_RATIO * KMH_PER_MPS * speed_mps)
        max_distance_m = np.inf
        transitions = []
        remaining_route = vehicle_api.getRoute(vehicle_id)[vehicle_api.getRouteIndex(vehicle_id) :]
        for edge, next_edge in itertools.pairwise(remaining_route):
            edge_length_m = self.sumo.lane.getLength(f"{edge}_0")
            edge_end_m = vehicle_api.getDrivingDistance(vehicle_id, edge, edge_length_m)
            max_distance_m = min(max_distance_m, max(edge_end_m, 0) + sight_m + MAX_JUNCTION_M)
            if edge_end_m > max_distance_m:
                break
            if edge_end_m >= 0:
                transitions.append(Transition(edge, next_edge, odometer_m + edge_end_m))
        return transitions

    def get_signal_offset_m(self, vehicle_id: str, signal_id: str, link_index: int) -> float:
        """Return how far before a signal's link the vehicle's stop line is."""
        (lane, *_), *_ = self._get_links(signal_id)[link_index]
        return self._stop_offsets.get_offset_m(vehicle_id, lane)

    def find_landmarks_m(
        self, vehicle_id: str, transitions: Sequence[Transition]
    ) -> tuple[float, float]:
        """Return the odometer readings at the middle of the next turn and at the next stop sign.

        A reading is infinite if `transitions` has no such landmark.
        """
        turn_m = stop_m = np.inf
        for edge, next_edge, odometer_m in transitions:
            turn_length_m, stop_sign_lane = self._get_junction(edge, next_edge)
            if turn_length_m is not None:
                turn_m = min(turn_m, odometer_m + turn_length_m / 2)
            if stop_sign_lane:
                offset_m = self._stop_offsets.get_offset_m(vehicle_id, stop_sign_lane)
                stop_m = min(stop_m, odometer_m - offset_m)
        return turn_m, stop_m

    def find_next_limit(self, transitions: Sequence[Transition]) -> tuple[float, float]:
        """Return the next speed limit in km/h and its odometer reading, or (ABSENT, infinity)."""
        for edge, next_edge, odometer_m in transitions:
            limit_mps = self._get_limit_mps(next_edge)
            if limit_mps != self._get_limit_mps(edge):
                return KMH_PER_MPS * limit_mps, odometer_m
        return ABSENT, np.inf

    def clear_limit_cache(self) -> None:
        """Discard the cached speed limits, which variable speed signs can change."""
        self._get_limit_mps.cache_clear()

    def _query_limit_mps(self, edge: str) -> float:
        """Return the highest limit among the lanes of `edge`, which may include a sidewalk."""
        lane_indices = range(self.sumo.edge.getLaneNumber(edge))
        return max(self.sumo.lane.getMaxSpeed(f"{edge}_{index}") for index in lane_indices)

    def _query_junction(self, edge: str, next_edge: str) -> Junction:
        for lane_index in range(self.sumo.edge.getLaneNumber(edge)):
            lane = f"{edge}_{lane_index}"
            for next_lane, *_, state, direction, length_m in self.sumo.lane.getLinks(lane):
                if self.sumo.lane.getEdgeID(next_lane) == next_edge:
                    is_turn = direction in TURN_DIRECTIONS
                    has_stop_sign = state in STOP_SIGN_STATES and lane not in self._signalized_lanes
                    return Junction(length_m if is_turn else None, lane if has_stop_sign else None)
        return Junction(None, None)
