"""Divide the control of an agent's vehicle between the agent and SUMO.

SUMO derives the gaps that it accepts from the vehicle's type, so the vehicle gets a type of its own
with the agent's parameters. SUMO would also follow by them, so it is told to ignore the lead.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gencl.driving.inputs import KMH_PER_MPS
from gencl.driving.safeguards.parameters import FULL_BRAKING_MS2
from gencl.engine.simd import Floats
from gencl.sumo.driver_parameters import MIN_GAP_M, DriverParameters
from gencl.sumo.requests import CLEARING_MODE, SUMO_MODE, compute_requests
from gencl.sumo.sensors import LEAD_GAP_COLUMN, SPEED_COLUMN

# The margin for giving way, relative to the time gap. SUMO's default of 1 s then goes with the 2 s
# that are usual in towns.
YIELD_MARGIN_RATIO = 0.5
GAP_TOLERANCE_M = 0.5
SPEED_TOLERANCE_MPS = 0.001
MIN_HANDOVER_MS2 = 0.1  # SUMO drives only while its acceleration is lower by this much.
RELEASED_SPEED = -1  # Returns control of the speed to SUMO.


@dataclass(slots=True)
class VehicleControl:
    """A vehicle's parameters, what was last set for it, and its speed at that time."""

    parameters: DriverParameters
    settings: tuple[int, str, float, float] | None = None
    mode: int | None = None
    speed_mps: float = 0


class SafetyGuard:
    """Sets the agents' speeds, subject to right of way, stops, lane changes and collisions."""

    def __init__(self, sumo: Any) -> None:
        self.sumo = sumo
        self._step_s = sumo.simulation.getDeltaT()
        self._controls: dict[str, VehicleControl] = {}

    def add_vehicle(self, vehicle_id: str, parameters: DriverParameters) -> None:
        vehicle_api = self.sumo.vehicle
        # SUMO's safe speed does not prevent collisions if tau is below the step length.
        vehicle_api.setTau(vehicle_id, max(parameters.time_gap_s, self._step_s))
        vehicle_api.setDecel(vehicle_id, parameters.braking_ms2)
        vehicle_api.setEmergencyDecel(vehicle_id, FULL_BRAKING_MS2)
        vehicle_api.setImperfection(vehicle_id, 0)
        # SUMO computes its safe speed once per action step. The agent has its own reaction time.
        vehicle_api.setActionStepLength(vehicle_id, self._step_s)
        self.sumo.vehicletype.setParameter(
            vehicle_api.getTypeID(vehicle_id),
            "junctionModel.jmTimegapMinor",
            str(YIELD_MARGIN_RATIO * parameters.time_gap_s),
        )
        self._controls[vehicle_id] = VehicleControl(parameters)

    def remove_vehicle(self, vehicle_id: str) -> None:
        del self._controls[vehicle_id]

    def set_speeds(
        self,
        vehicle_ids: Sequence[str],
        lead_ids: Sequence[str],
        inputs: Floats,
        speeds_kmh: Floats,
    ) -> None:
        """Request `speeds_kmh` for the next step. All arguments have one row per vehicle."""
        vehicle_api = self.sumo.vehicle
        next_speeds_mps, modes = compute_requests(inputs, speeds_kmh, self._step_s)
        speeds_mps = inputs[:, SPEED_COLUMN] / KMH_PER_MPS
        # SUMO keeps junctions clear by minGap, but also reports a collision at a smaller gap.
        next_gaps_m = inputs[:, LEAD_GAP_COLUMN] - self._step_s * next_speeds_mps.clip(speeds_mps)
        columns = (speeds_mps, next_speeds_mps, modes, next_gaps_m - GAP_TOLERANCE_M)
        for vehicle_id, lead_id, speed_mps, next_mps, mode, free_gap_m in zip(
            vehicle_ids, lead_ids, *(column.tolist() for column in columns), strict=True
        ):
            control = self._controls[vehicle_id]
            standstill_gap_m, _, acceleration_ms2, _ = control.parameters
            if mode != CLEARING_MODE and self._is_sumo_slower(vehicle_id, speed_mps, next_mps):
                acceleration_ms2 = max(MIN_HANDOVER_MS2, (next_mps - speed_mps) / self._step_s)
                mode, lead_id, next_mps = SUMO_MODE, "", RELEASED_SPEED
            min_gap_m = standstill_gap_m if free_gap_m > standstill_gap_m else MIN_GAP_M
            settings = (mode, lead_id, min_gap_m, acceleration_ms2)
            if settings != control.settings:
                vehicle_api.setSpeedMode(vehicle_id, mode)
                vehicle_api.setParameter(vehicle_id, "carFollowModel.ignoreIDs", lead_id)
                vehicle_api.setMinGap(vehicle_id, min_gap_m)
                vehicle_api.setAccel(vehicle_id, acceleration_ms2)
            vehicle_api.setSpeed(vehicle_id, next_mps)
            control.settings, control.mode, control.speed_mps = settings, mode, speed_mps

    def _is_sumo_slower(self, vehicle_id: str, speed_mps: float, next_mps: float) -> bool:
        """Return whether SUMO slows the vehicle for a lane change by more than the agent does.

        It does so to reach a gap, or to open one. A requested speed would override that, and
        vehicles that need each other's lanes would deadlock.
        """
        control = self._controls[vehicle_id]
        if control.mode == SUMO_MODE:
            sumo_mps = speed_mps
        else:
            # This is the requested speed, lowered by the safe speed and by the lane-change model.
            sumo_mps = self.sumo.vehicle.getSpeedWithoutTraCI(vehicle_id)
            if sumo_mps > speed_mps - SPEED_TOLERANCE_MPS or control.mode is None:
                return False
        return sumo_mps - control.speed_mps < next_mps - speed_mps - MIN_HANDOVER_MS2 * self._step_s
