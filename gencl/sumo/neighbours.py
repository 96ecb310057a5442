"""Read the lane inputs of SUMO's vehicles: the lanes beside them, and the vehicles in those."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gencl.driving.inputs import ABSENT, KMH_PER_MPS
from gencl.driving.lanes.inputs import NEIGHBOUR_RANGE_M, SIDES
from gencl.engine.simd import Floats

# SUMO's codes for the leaders and the followers on each side.
NEIGHBOUR_QUERIES = {"left": (0b10, 0b00), "right": (0b11, 0b01)}
MIN_USEFUL_LANE_S = 30  # A lane that the route must leave sooner is not one to change to.
NO_NEIGHBOUR = (ABSENT, ABSENT)


class NeighbourSensors:
    def __init__(self, sumo: Any) -> None:
        self.sumo = sumo
        self._flags: dict[str, tuple[str, list[bool]]] = {}  # With their lane, by vehicle ID.

    def read_inputs(
        self, vehicle_ids: Sequence[str], lane_ids: Sequence[str], is_refresh_due: bool
    ) -> Floats:
        """Return an array of shape (vehicles, LANE_INPUTS)."""
        if is_refresh_due:
            self._flags.clear()
        vehicle_api = self.sumo.vehicle
        rows = []
        for vehicle_id, lane_id in zip(vehicle_ids, lane_ids, strict=True):
            flags_lane_id, flags = self._flags.get(vehicle_id, (None, []))
            if flags_lane_id != lane_id:
                flags = self._query_flags(vehicle_id, lane_id)
                self._flags[vehicle_id] = lane_id, flags
            followers = (
                [vehicle_api.getFollower(vehicle_id, NEIGHBOUR_RANGE_M)] if any(flags) else []
            )
            row = [*flags, *self._measure_nearest(followers)]
            for has_lane, (lead_query, follower_query) in zip(
                flags, NEIGHBOUR_QUERIES.values(), strict=True
            ):
                leads = vehicle_api.getNeighbors(vehicle_id, lead_query) if has_lane else []
                followers = vehicle_api.getNeighbors(vehicle_id, follower_query) if has_lane else []
                row += self._measure_nearest(leads, vehicle_id) + self._measure_nearest(followers)
            rows.append(row)
        return np.array(rows, np.float32)

    def _measure_nearest(
        self, neighbours: Sequence[tuple[str, float]], rear_id: str = ""
    ) -> tuple[float, float]:
        """Return the gap in m and the speed in km/h. SUMO's gaps exclude the rear one's minGap."""
        if not neighbours or not neighbours[0][0]:
            return NO_NEIGHBOUR
        other_id, gap_m = min(neighbours, key=lambda neighbour: neighbour[1])
        gap_m += self.sumo.vehicle.getMinGap(rear_id or other_id)
        return gap_m, KMH_PER_MPS * self.sumo.vehicle.getSpeed(other_id)

    def _query_flags(self, vehicle_id: str, lane_id: str) -> list[bool]:
        """Return whether the vehicle may use the lane on each side, and its route lets it stay."""
        vehicle_api = self.sumo.vehicle
        lanes = vehicle_api.getBestLanes(vehicle_id) if lane_id and lane_id[0] != ":" else ()
        lengths_m = dict(enumerate(length_m for _, length_m, *_ in lanes))
        useful_m = MIN_USEFUL_LANE_S * vehicle_api.getAllowedSpeed(vehicle_id)
        min_length_m = min(
            max(lengths_m.values(), default=np.inf) - 1,
            vehicle_api.getLanePosition(vehicle_id) + useful_m,
        )
        index = vehicle_api.getLaneIndex(vehicle_id)
        return [lengths_m.get(index + offset, -np.inf) >= min_length_m for offset in SIDES.values()]
