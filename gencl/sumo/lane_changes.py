"""Carry out the agents' lane changes, and keep SUMO's from cutting in closer than an agent would.

SUMO's secure gap shrinks to 0 if the new follower is slower, so it lets a vehicle pull in a metre
ahead of one that it has just passed. Such a change is postponed until the gap has opened.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

MIN_TIME_GAP_RATIO = 0.75  # The new follower's time gap, relative to the agent's own.
FOLLOWER_QUERIES = (0b00, 0b01)  # SUMO's codes for the followers to the left and to the right.
OWN_CHANGE_BITS = 0xFF  # The bits of SUMO's lane change mode that enable its own changes.
GAP_TOLERANCE_M = 1
# SUMO makes only the changes that the route needs, and checks an agent's only for an overlap.
ROUTE_CHANGES_MODE = 0b01_01_00_00_00_01


class LaneChangeGuard:
    def __init__(self, sumo: Any) -> None:
        self.sumo = sumo
        self._step_s = sumo.simulation.getDeltaT()
        self._has_other_lanes = cache(self._query_other_lanes)
        self._min_time_gaps_s: dict[str, float] = {}
        self._suspended_modes: dict[str, int] = {}  # Of the vehicles that must keep their lane.

    def add_vehicle(self, vehicle_id: str, time_gap_s: float, has_own_changes: bool) -> None:
        if has_own_changes:
            self.sumo.vehicle.setLaneChangeMode(vehicle_id, ROUTE_CHANGES_MODE)
        self._min_time_gaps_s[vehicle_id] = MIN_TIME_GAP_RATIO * time_gap_s

    def remove_vehicle(self, vehicle_id: str) -> None:
        del self._min_time_gaps_s[vehicle_id]
        self._suspended_modes.pop(vehicle_id, None)

    def request_changes(self, vehicle_ids: Sequence[str], directions: np.ndarray) -> None:
        """Move each vehicle by its direction: 1 for the left, -1 for the right, or 0."""
        for row in np.flatnonzero(directions).tolist():
            self.sumo.vehicle.changeLaneRelative(
                vehicle_ids[row], int(directions[row]), self._step_s
            )

    def update_modes(self, vehicle_ids: Sequence[str], lane_ids: Sequence[str]) -> None:
        """Suspend or resume each vehicle's lane changes for the next step."""
        vehicle_api = self.sumo.vehicle
        for vehicle_id, lane_id in zip(vehicle_ids, lane_ids, strict=True):
            is_too_close = self._has_other_lanes(lane_id) and self._is_too_close(vehicle_id)
            if is_too_close == (vehicle_id in self._suspended_modes):
                continue
            if is_too_close:
                mode = self._suspended_modes[vehicle_id] = vehicle_api.getLaneChangeMode(vehicle_id)
                vehicle_api.setLaneChangeMode(vehicle_id, mode & ~OWN_CHANGE_BITS)
            else:
                vehicle_api.setLaneChangeMode(vehicle_id, self._suspended_modes.pop(vehicle_id))

    def _is_too_close(self, vehicle_id: str) -> bool:
        """Return whether the vehicle will be just ahead of a slower one in an adjacent lane."""
        vehicle_api = self.sumo.vehicle
        for query in FOLLOWER_QUERIES:
            for follower_id, gap_m in vehicle_api.getNeighbors(vehicle_id, query):
                follower_mps = vehicle_api.getSpeed(follower_id)
                min_gap_m = self._min_time_gaps_s[vehicle_id] * follower_mps
                if gap_m < min_gap_m:
                    opening_m = self._step_s * (vehicle_api.getSpeed(vehicle_id) - follower_mps)
                    if opening_m > 0 and -GAP_TOLERANCE_M < gap_m + opening_m < min_gap_m:
                        return True
        return False

    def _query_other_lanes(self, lane_id: str) -> bool:
        return bool(lane_id) and self.sumo.edge.getLaneNumber(self.sumo.lane.getEdgeID(lane_id)) > 1
