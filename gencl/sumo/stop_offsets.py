"""Read the offsets of stop lines from SUMO's network file, since TraCI does not provide them."""

from typing import Any


class StopOffsets:
    def __init__(self, sumo: Any) -> None:
        import sumolib

        self.sumo = sumo
        self._elements_by_lane = {
            lane.id: elements[0]
            for path in sumo.simulation.getOption("net-file").split(",")
            for edge in sumolib.xml.parse(path, "edge")
            for lane in edge.lane
            if (elements := lane.stopOffset or edge.stopOffset)
        }

    def get_offset_m(self, vehicle_id: str, lane: str) -> float:
        """Return how far before the end of `lane` the vehicle's stop line is."""
        element = self._elements_by_lane.get(lane)
        if element is None:
            return 0
        names = {"all", self.sumo.vehicle.getVehicleClass(vehicle_id)}
        is_included = names.intersection(element.getAttributeSecure("vClasses", "all").split())
        is_excepted = names.intersection(element.getAttributeSecure("exceptions", "").split())
        return float(element.value) if is_included and not is_excepted else 0
