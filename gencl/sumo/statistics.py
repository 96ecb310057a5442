"""Count the events of a SUMO run, over all vehicles."""

from collections.abc import Mapping
from typing import Any

import numpy as np

HARD_BRAKING_MS2 = 4
EMERGENCY_BRAKING_MS2 = 7
MIN_BRAKING_SPEED_MPS = 1  # The last step of a stop can show any deceleration.
STUCK_S = 120
STUCK_CHECK_INTERVAL_S = 5
SUMO_COUNTS = {"collisions": "stats.safety.collisions", "teleports": "stats.teleports.total"}


class EventCounter:
    """Call `add_step` after each simulation step."""

    def __init__(self, sumo: Any) -> None:
        self.sumo = sumo
        self._step_s = sumo.simulation.getDeltaT()
        self._ongoing_ms2: dict[str, float] = {}  # The peak so far, by vehicle ID.
        self._peaks_ms2: list[float] = []  # Of each hard braking that has ended.
        self._stuck_ids: set[str] = set()
        self._next_check_s = 0.0

    def add_step(self) -> None:
        vehicle_api = self.sumo.vehicle
        vehicle_ids = vehicle_api.getIDList()
        accelerations_ms2 = map(vehicle_api.getAcceleration, vehicle_ids)
        braking = {
            vehicle_id: max(-acceleration_ms2, self._ongoing_ms2.pop(vehicle_id, 0))
            for vehicle_id, acceleration_ms2 in zip(vehicle_ids, accelerations_ms2, strict=True)
            if acceleration_ms2 < -HARD_BRAKING_MS2
            and vehicle_api.getSpeed(vehicle_id) - self._step_s * acceleration_ms2
            > MIN_BRAKING_SPEED_MPS
        }
        self._peaks_ms2 += self._ongoing_ms2.values()
        self._ongoing_ms2 = braking
        if (time_s := self.sumo.simulation.getTime()) >= self._next_check_s:
            self._next_check_s = time_s + STUCK_CHECK_INTERVAL_S
            self._stuck_ids.update(
                vehicle_id
                for vehicle_id in vehicle_ids
                if vehicle_api.getWaitingTime(vehicle_id) > STUCK_S
            )

    def get_counts(self) -> dict[str, int]:
        peaks_ms2 = np.array([*self._peaks_ms2, *self._ongoing_ms2.values()])
        counts = {
            name: int(self.sumo.simulation.getParameter("", key))
            for name, key in SUMO_COUNTS.items()
        }
        return counts | {
            "stuck": len(self._stuck_ids),
            "hard_braking": len(peaks_ms2),
            "emergency_braking": int((peaks_ms2 > EMERGENCY_BRAKING_MS2).sum()),
        }


def format_counts(counts: Mapping[str, int]) -> str:
    return (
        f"{counts['collisions']} collisions, {counts['teleports']} teleports, "
        f"{counts['emergency_braking']} emergency brakings (over {EMERGENCY_BRAKING_MS2} m/s²), "
        f"{counts['stuck']} vehicles stuck (for {STUCK_S} s)."
    )
