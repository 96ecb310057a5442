"""Read the agent inputs of SUMO's vehicles.

Lights, turns and stop signs are queried only when a vehicle's lane or route changes, and are stored
as odometer readings. A step therefore costs only a few SUMO calls per vehicle.
"""

from itertools import repeat
from typing import Any

import numpy as np

from gencl.driving.inputs import (
    ABSENT,
    INPUTS,
    KMH_PER_MPS,
    PAST_LIGHT_M,
    PAST_TURN_M,
    compute_sight_m,
)
from gencl.driving.lights import GREEN
from gencl.driving.motion import LINE_CROSSING_M
from gencl.engine.compilation import compile_inline, compile_kernel
from gencl.engine.simd import Floats
from gencl.sumo.lights import STOP_FIRST, Lights
from gencl.sumo.network import Network, Transition

# Columns of the input array, in the order of INPUTS.
(
    SPEED_COLUMN,
    LIGHT_COLUMN,
    LIGHT_DISTANCE_COLUMN,
    TURN_DISTANCE_COLUMN,
    LEAD_GAP_COLUMN,
    LEAD_SPEED_COLUMN,
    SPEED_LIMIT_COLUMN,
    STOP_DISTANCE_COLUMN,
    NEXT_LIMIT_COLUMN,
    NEXT_LIMIT_DISTANCE_COLUMN,
) = range(len(INPUTS))
INPUT_COUNT = len(INPUTS)
# Rows of a vehicle's landmark array. Each PREVIOUS row directly follows its NEXT row.
NEXT_LIGHT, PREVIOUS_LIGHT, NEXT_TURN, PREVIOUS_TURN, NEXT_STOP, PREVIOUS_STOP = range(6)
# Its columns: the odometer reading at the landmark and, for a light, its signal, its link, and
# whether the vehicle may clear the junction once it is past the line.
ODOMETER_M, SIGNAL_INDEX, LINK_INDEX, MAY_CLEAR = range(4)
NO_LANDMARKS = np.array([(np.inf, 0, 0, 0), (-np.inf, 0, 0, 0)] * 3)
JUNCTION_LANE_PREFIX = ":"
MAX_GAP_ERROR_M = 1
NO_LIMITS = (ABSENT, ABSENT, np.inf)

_compute_sight_m = compile_inline(compute_sight_m)


class Sensors:
    """Tracks the vehicles in `vehicle_ids`. All other per-vehicle lists have the same order."""

    def __init__(self, sumo: Any, has_agents: bool) -> None:
        self.sumo = sumo
        self._network = Network(sumo)
        self.vehicle_ids: list[str] = []
        self.lead_ids: list[str] = []  # "" without a lead
        self.lane_ids: list[str] = []  # "" for a parked vehicle
        self._route_ids: list[str] = []
        self._landmarks = np.empty((0, *NO_LANDMARKS.shape))
        self._transitions: list[list[Transition]] = []
        # Columns: the speed limit, the next one (both in km/h), and the odometer reading at that.
        self._limits = np.empty((0, len(NO_LIMITS)))
        self._lights = Lights(sumo, waits_for_clearance=has_agents)

    def add_vehicle(self, vehicle_id: str) -> None:
        self._landmarks = np.concatenate([self._landmarks, NO_LANDMARKS[None]])
        self._transitions.append([])
        self._limits = np.vstack([self._limits, NO_LIMITS])
        self.vehicle_ids.append(vehicle_id)
        self.lead_ids.append("")
        self.lane_ids.append("")
        self._route_ids.append("")

    def remove_vehicle(self, row: int) -> None:
        self._landmarks = np.delete(self._landmarks, row, axis=0)
        self._limits = np.delete(self._limits, row, axis=0)
        del self._transitions[row]
        del self.vehicle_ids[row]
        del self.lead_ids[row]
        del self.lane_ids[row]
        del self._route_ids[row]

    def read_inputs(self, refresh_limits: bool) -> Floats:
        """Return the inputs of all tracked vehicles, with shape (vehicles, INPUTS).

        A speed limit is queried only after a lane or route change, unless `refresh_limits` is set.
        """
        vehicle_api = self.sumo.vehicle
        odometers_m = list(map(vehicle_api.getDistance, self.vehicle_ids))
        self._update_road_inputs(odometers_m, refresh_limits)
        speeds_mps = list(map(vehicle_api.getSpeed, self.vehicle_ids))
        # One range for all vehicles is cheaper. `_compute_inputs` applies each vehicle's own.
        max_sight_m = compute_sight_m(KMH_PER_MPS * max(speeds_mps, default=0))
        gaps_m = self._update_leads(max_sight_m)
        lead_speeds_mps = [vehicle_api.getSpeed(lead) if lead else 0.0 for lead in self.lead_ids]
        measurements = [
            *speeds_mps,
            *odometers_m,
            *gaps_m,
            *lead_speeds_mps,
            *map(vehicle_api.getMinGap, self.vehicle_ids),
        ]
        return _compute_inputs(
            self._landmarks,
            self._limits,
            self._lights.read_colours(),
            np.fromiter(measurements, float),
        )

    def _update_leads(self, sight_m: float) -> list[float]:
        """Update `lead_ids`, and return SUMO's gap to each lead."""
        leaders = map(self.sumo.vehicle.getLeader, self.vehicle_ids, repeat(sight_m))
        gaps_m = []
        for row, leader in enumerate(leaders):
            lead_id, gap_m = leader or ("", ABSENT)
            if lead_id != self.lead_ids[row]:
                is_lead = lead_id and self._is_ahead_on_route(self.vehicle_ids[row], lead_id, gap_m)
                self.lead_ids[row] = lead_id = lead_id if is_lead else ""
            gaps_m.append(gap_m if lead_id else ABSENT)
        return gaps_m

    def _is_ahead_on_route(self, vehicle_id: str, other_id: str, gap_m: float) -> bool:
        """SUMO's leader may be a foe that crosses or merges, to which SUMO gives way itself."""
        vehicle_api = self.sumo.vehicle
        distance_m = vehicle_api.getDrivingDistance(
            vehicle_id,
            vehicle_api.getRoadID(other_id),
            vehicle_api.getLanePosition(other_id),
            vehicle_api.getLaneIndex(other_id),
        )
        expected_m = gap_m + vehicle_api.getMinGap(vehicle_id) + vehicle_api.getLength(other_id)
        return abs(distance_m - expected_m) < MAX_GAP_ERROR_M

    def _update_road_inputs(self, odometers_m: list[float], refresh_limits: bool) -> None:
        """Update the landmarks and speed limits of the vehicles whose lane or route changed."""
        lane_ids = list(map(self.sumo.vehicle.getLaneID, self.vehicle_ids))
        route_ids = list(map(self.sumo.vehicle.getRouteID, self.vehicle_ids))
        if lane_ids == self.lane_ids and route_ids == self._route_ids and not refresh_limits:
            return
        if refresh_limits:
            self._network.clear_limit_cache()
        for row, (lane_id, route_id) in enumerate(zip(lane_ids, route_ids, strict=True)):
            if not lane_id:
                continue
            has_changed = lane_id != self.lane_ids[row] or route_id != self._route_ids[row]
            if has_changed:
                self._update_landmarks(row, lane_id, odometers_m[row])
            if (has_changed or refresh_limits) and lane_id[0] != JUNCTION_LANE_PREFIX:
                limit_kmh = self._read_speed_limit_kmh(self.vehicle_ids[row])
                next_limit = self._network.find_next_limit(self._transitions[row])
                self._limits[row] = limit_kmh, *next_limit
        self.lane_ids = lane_ids
        self._route_ids = route_ids

    def _read_speed_limit_kmh(self, vehicle_id: str) -> float:
        """Return the lane's limit for the vehicle's class, capped by its type's maximum speed."""
        allowed_speed_mps = self.sumo.vehicle.getAllowedSpeed(vehicle_id)
        return KMH_PER_MPS * allowed_speed_mps / self.sumo.vehicle.getSpeedFactor(vehicle_id)

    def _update_landmarks(self, row: int, lane_id: str, odometer_m: float) -> None:
        vehicle_id = self.vehicle_ids[row]
        landmarks = self._landmarks[row]
        positions_m = landmarks[:, ODOMETER_M]
        for next_row in (NEXT_LIGHT, NEXT_TURN, NEXT_STOP):
            if positions_m[next_row] <= odometer_m + 0.01:
                landmarks[next_row + 1] = landmarks[next_row]
                positions_m[next_row] = np.inf
        positions_m[NEXT_LIGHT] = np.inf
        for signal_id, link_index, distance_m, _ in self.sumo.vehicle.getNextTLS(vehicle_id):
            distance_m -= self._network.get_signal_offset_m(vehicle_id, signal_id, link_index)
            # Inside a junction, SUMO can list the signal that the vehicle has just passed.
            if odometer_m + distance_m > positions_m[PREVIOUS_LIGHT] + 2 * PAST_LIGHT_M:
                signal_index = self._lights.add_signal(signal_id)
                landmarks[NEXT_LIGHT, :MAY_CLEAR] = (
                    odometer_m + distance_m,
                    signal_index,
                    link_index,
                )
                break
        # Inside a junction, the positions that were found on the last edge remain valid.
        if lane_id[0] != JUNCTION_LANE_PREFIX:
            transitions = self._network.list_transitions(vehicle_id, odometer_m)
            self._transitions[row] = transitions
            positions_m[[NEXT_TURN, NEXT_STOP]] = self._network.find_landmarks_m(
                vehicle_id, transitions
            )


@compile_inline
def _write_light(
    inputs: Floats, landmarks: np.ndarray, colours: Floats, odometer_m: float, sight_m: float
) -> None:
    """Write the light that applies to a vehicle into its `inputs`, and update MAY_CLEAR."""
    is_at_previous_light = landmarks[PREVIOUS_LIGHT, ODOMETER_M] - odometer_m > -PAST_LIGHT_M
    light = landmarks[PREVIOUS_LIGHT if is_at_previous_light else NEXT_LIGHT]
    distance_m = light[ODOMETER_M] - odometer_m
    if not -PAST_LIGHT_M < distance_m <= sight_m or light[LINK_INDEX] >= colours.shape[1]:
        return
    colour = colours[int(light[SIGNAL_INDEX]), int(light[LINK_INDEX])]
    if colour == STOP_FIRST:
        inputs[STOP_DISTANCE_COLUMN] = min(inputs[STOP_DISTANCE_COLUMN], distance_m)
    elif colour != ABSENT and (colour == GREEN or distance_m > 0 or not light[MAY_CLEAR]):
        inputs[LIGHT_COLUMN] = colour
        inputs[LIGHT_DISTANCE_COLUMN] = distance_m
    if distance_m > 0:
        light[MAY_CLEAR] = colour in (GREEN, STOP_FIRST)
    elif colour == GREEN or distance_m < -LINE_CROSSING_M:
        light[MAY_CLEAR] = True


@compile_kernel
def _compute_inputs(
    all_landmarks: np.ndarray, limits: np.ndarray, colours: Floats, measurements: np.ndarray
) -> Floats:
    """Return the inputs, with shape (vehicles, INPUTS).

    `all_landmarks` has shape (vehicles, 6, 4), `limits` (vehicles, 3) and `colours`
    (signals, links). `measurements` is a flattened (5, vehicles) array, unpacked below.
    """
    columns = measurements.reshape(-1, len(all_landmarks))
    all_inputs = np.full((len(all_landmarks), INPUT_COUNT), ABSENT, np.float32)
    for row, landmarks in enumerate(all_landmarks):
        inputs = all_inputs[row]
        speed_mps, odometer_m, gap_m, lead_speed_mps, min_gap_m = columns[:, row]
        inputs[SPEED_COLUMN] = KMH_PER_MPS * max(speed_mps, 0)
        sight_m = _compute_sight_m(inputs[SPEED_COLUMN])

        limit_kmh, next_limit_kmh, next_limit_odometer_m = limits[row]
        inputs[SPEED_LIMIT_COLUMN] = limit_kmh
        if next_limit_odometer_m - odometer_m <= sight_m:
            inputs[NEXT_LIMIT_COLUMN] = next_limit_kmh
            # The distance stays 0 in the junction, after which the new limit is in force.
            inputs[NEXT_LIMIT_DISTANCE_COLUMN] = max(next_limit_odometer_m - odometer_m, 0)

        for column, next_row in (
            (TURN_DISTANCE_COLUMN, NEXT_TURN),
            (STOP_DISTANCE_COLUMN, NEXT_STOP),
        ):
            next_m = landmarks[next_row, ODOMETER_M] - odometer_m
            previous_m = landmarks[next_row + 1, ODOMETER_M] - odometer_m
            handover_m = min(PAST_TURN_M, (next_m - previous_m) / 10)
            distance_m = previous_m if -previous_m < handover_m else next_m
            if distance_m <= sight_m:
                inputs[column] = distance_m

        _write_light(inputs, landmarks, colours, odometer_m, sight_m)
        if gap_m + min_gap_m <= sight_m:  # SUMO's gap excludes the vehicle's minGap.
            inputs[LEAD_GAP_COLUMN] = gap_m + min_gap_m
            inputs[LEAD_SPEED_COLUMN] = KMH_PER_MPS * max(lead_speed_mps, 0)
    return all_inputs
