"""Keep the user's vehicle types in SUMO's trip outputs.

Detectors and per-step outputs treat a vehicle's own type, such as `car@7`, as the original. Trip
outputs name the type that a vehicle has on arrival, so the original is restored just before.
"""

import math
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

TRIP_OUTPUT_OPTIONS = ("tripinfo-output", "vehroute-output")
MAX_ACCELERATION_MS2 = 5
ARRIVAL_TOLERANCE_M = 0.2  # SUMO's is 0.1 m.


@dataclass(slots=True)
class Arrival:
    type_id: str
    lane_id: str = ""  # The lane on which `odometer_m` was computed.
    odometer_m: float = math.inf
    attributes: dict[str, str] | None = None  # The vehicle's in SUMO's saved state.


class TypeRestorer:
    def __init__(self, sumo: Any) -> None:
        self.sumo = sumo
        self._is_needed = any(map(sumo.simulation.getOption, TRIP_OUTPUT_OPTIONS))
        self._step_s = sumo.simulation.getDeltaT()
        self._arrivals: dict[str, Arrival] = {}

    def add_vehicle(self, vehicle_id: str, type_id: str) -> None:
        if self._is_needed:
            self._arrivals[vehicle_id] = Arrival(type_id)

    def remove_vehicle(self, vehicle_id: str) -> None:
        self._arrivals.pop(vehicle_id, None)

    def restore_on_arrival(self) -> None:
        """Restore the type of each vehicle that can arrive in the next step.

        Call this last: setting a parameter gives the vehicle a type of its own again.
        """
        vehicle_api = self.sumo.vehicle
        for vehicle_id, arrival in self._arrivals.items():
            lane_id = vehicle_api.getLaneID(vehicle_id)
            if lane_id != arrival.lane_id:
                arrival.lane_id = lane_id
                arrival.odometer_m = self._find_arrival_odometer_m(vehicle_id, arrival)
            if arrival.odometer_m < math.inf:
                max_mps = vehicle_api.getSpeed(vehicle_id) + MAX_ACCELERATION_MS2 * self._step_s
                remaining_m = arrival.odometer_m - vehicle_api.getDistance(vehicle_id)
                if remaining_m < max_mps * self._step_s + ARRIVAL_TOLERANCE_M:
                    self._restore_type(vehicle_id)

    def restore_all(self) -> None:
        for vehicle_id in self._arrivals:
            self._restore_type(vehicle_id)

    def _restore_type(self, vehicle_id: str) -> None:
        vehicle_api = self.sumo.vehicle
        speed_factor = vehicle_api.getSpeedFactor(vehicle_id)
        vehicle_api.setType(vehicle_id, self._arrivals[vehicle_id].type_id)
        vehicle_api.setSpeedFactor(vehicle_id, speed_factor)  # setType draws a new one.

    def _find_arrival_odometer_m(self, vehicle_id: str, arrival: Arrival) -> float:
        """Return the odometer reading at arrival, or infinity while that is two edges away."""
        vehicle_api = self.sumo.vehicle
        route = vehicle_api.getRoute(vehicle_id)
        if not arrival.lane_id or vehicle_api.getRouteIndex(vehicle_id) + 2 < len(route):
            return math.inf
        if arrival.attributes is None:
            self._read_attributes()
        length_m = self.sumo.lane.getLength(f"{route[-1]}_0")
        position_m = _parse_arrival_position_m(arrival.attributes or {}, length_m)
        distance_m = vehicle_api.getDrivingDistance(vehicle_id, route[-1], position_m)
        return vehicle_api.getDistance(vehicle_id) + distance_m if distance_m >= 0 else math.inf

    def _read_attributes(self) -> None:
        """Read all vehicles' attributes from a saved state, since TraCI has no arrival position."""
        with tempfile.TemporaryDirectory() as directory:
            self.sumo.simulation.saveState(str(Path(directory, "state.xml")))
            for path in Path(directory).iterdir():  # SUMO adds its --output-prefix to the name.
                for element in ElementTree.parse(path).iter("vehicle"):
                    if arrival := self._arrivals.get(element.attrib["id"]):
                        arrival.attributes = element.attrib


def _parse_arrival_position_m(attributes: dict[str, str], length_m: float) -> float:
    text = attributes.get("arrivalPosRandomized") or attributes.get("arrivalPos", "max")
    position_m = float({"max": length_m, "center": length_m / 2}.get(text, text))
    return min(position_m, length_m) if position_m >= 0 else max(0, length_m + position_m)
