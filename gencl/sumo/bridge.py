"""Control SUMO's vehicles with agents."""

from collections.abc import Mapping, Sequence
from functools import cache
from random import Random
from typing import TYPE_CHECKING, Any

import numpy as np

from gencl.driving.completion import compute_speed_limit_ratio
from gencl.driving.inputs import ABSENT, INPUTS, KMH_PER_MPS
from gencl.driving.motion import TIME_TOLERANCE_S
from gencl.driving.noise import MODULUS
from gencl.engine.simd import Floats
from gencl.errors import InputError
from gencl.exports.agent_sources import Source, list_agents
from gencl.sumo.driver_parameters import measure_driver_parameters
from gencl.sumo.guard import SafetyGuard
from gencl.sumo.lane_changes import LaneChangeGuard
from gencl.sumo.neighbours import NeighbourSensors
from gencl.sumo.sensors import (
    LEAD_GAP_COLUMN,
    LIGHT_DISTANCE_COLUMN,
    SPEED_COLUMN,
    SPEED_LIMIT_COLUMN,
    Sensors,
)
from gencl.sumo.signals import Signal, resolve_custom_signals
from gencl.sumo.tally import Tally, build_training_ranges
from gencl.sumo.type_names import TypeRestorer
from gencl.sumo.unsupported import check_options, check_vehicle
from gencl.traffic.fleet import ACCELERATION_COLUMN, OUTPUT_COLUMNS, Fleet

if TYPE_CHECKING:
    import polars as pl

VEHICLE_DTYPE = np.dtype(
    [
        ("trip_index", np.int32),
        ("agent_index", np.int32),  # -1 if SUMO drives the vehicle
        ("slot_index", np.int32),  # in the fleet; -1 if SUMO drives the vehicle
        ("requested_speed_kmh", np.float32),
        ("training_ranges", np.float32, (len(INPUTS), 2)),
    ]
)
TRUCK_CLASSES = ("truck", "trailer")
REFRESH_INTERVAL_S = 1  # between reads of the speed limits, and writes of the speed factors


class Bridge:
    """Drives vehicles of `sumo`, which is libsumo or a TraCI connection, with agents.

    Call `step` after every `simulationStep`. `agents` is an agent, a path, or a list of these.
    They drive the fraction `share` of the vehicles whose type is in `types`, by default of the
    passenger cars and, if some agents are trucks, of the trucks.
    `seed` determines which agent drives which vehicle and, if `varying` is set,
    each vehicle's noise. `signals` gives the values of the agents' custom signals. With `record`,
    the inputs of all vehicles of those types are kept, including those that SUMO drives.
    """

    def __init__(
        self,
        sumo: Any,
        agents: Source = (),
        share: float = 1,
        types: Sequence[str] = (),
        seed: int = 0,
        record: bool = False,
        signals: Mapping[str, Signal] = {},
        varying: bool = True,
    ) -> None:
        check_options(sumo)
        self.files = [file.add_default_rules() for file in list_agents(agents)]
        self.sumo = sumo
        self.share = share
        self.types = types
        self.seed = seed
        self.record = record
        self.varying = varying
        self._step_s = sumo.simulation.getDeltaT()
        self._time_to_refresh_s = 0.0
        self.tally = Tally(self._step_s)
        self.sensors = Sensors(sumo, has_agents=bool(self.files))
        self.assigned: dict[str, str] = {}  # the agent's driver name, by vehicle ID

        built_agents = [file.build_agent() for file in self.files]
        self._fleet = Fleet(built_agents) if built_agents else None
        has_decisions = any(file.decisions for file in self.files)
        self._neighbours = NeighbourSensors(sumo) if has_decisions else None
        self._truck_indices = [index for index, file in enumerate(self.files) if file.truck]
        self._car_indices = [index for index, file in enumerate(self.files) if not file.truck]
        self._guard = SafetyGuard(sumo)
        self._lane_change_guard = LaneChangeGuard(sumo)
        self._type_restorer = TypeRestorer(sumo)
        self._get_parameters = cache(lambda index: measure_driver_parameters(built_agents[index]))
        self._signal_functions = resolve_custom_signals(
            self.files, self._fleet.inputs if self._fleet else (), signals
        )
        self._speed_limit_ratios = np.array(list(map(compute_speed_limit_ratio, built_agents)))
        self._max_limits_kmh = np.array(
            [(file.truck and file.usual_limit_kmh) or np.inf for file in self.files]
        )

        self._all_vehicle_ids: Sequence[str] = ()
        self._class_by_type: dict[str, str] = {}  # of every type seen so far
        self._vehicles = np.empty(0, VEHICLE_DTYPE)  # one row for each of `sensors.vehicle_ids`
        self._driven_rows = np.empty(0, int)  # the rows that agents drive
        # Contiguous copies of those rows' fields, which `_update_vehicles` rebuilds.
        self._requested_speeds_kmh = np.empty(0, np.float32)
        self._training_ranges = np.empty(0, np.float32)
        # For each vehicle before its first step: whether it departed at SUMO's allowed speed.
        self._new_vehicles: dict[str, bool] = {}
        self._trip_names: list[tuple[str, str]] = []
        self._recorded_steps: list[tuple[float, np.ndarray, Floats]] = []
        self._update_vehicles(sumo.vehicle.getIDList())

    def step(self) -> None:
        """Read the vehicles' inputs, and set their speeds for the next simulation step."""
        # SUMO's lists of departures and arrivals omit removed and teleporting vehicles.
        vehicle_ids = self.sumo.vehicle.getIDList()
        if vehicle_ids != self._all_vehicle_ids:
            self._update_vehicles(vehicle_ids)
        if not len(self._vehicles):
            return
        self._time_to_refresh_s -= self._step_s
        is_refresh_due = self._time_to_refresh_s < TIME_TOLERANCE_S
        if is_refresh_due:
            self._time_to_refresh_s = REFRESH_INTERVAL_S
        inputs = self.sensors.read_inputs(refresh_limits=is_refresh_due)
        if self.record:
            self._record_step(inputs)
        if self._driven_ids:
            self._drive_vehicles(inputs[self._driven_rows], is_refresh_due)

    def restore_types(self) -> None:
        """Give running vehicles their original types, for outputs of unfinished trips."""
        self._type_restorer.restore_all()

    def check_types(self) -> None:
        """Raise InputError if a type in `types`, or by default any passenger car, never drove.

        Call this after the run, because SUMO loads vehicle types incrementally.
        """
        seen_types = ", ".join(self._class_by_type) or "none"
        missing_types = set(self.types) - set(self._class_by_type)
        if missing_types:
            raise InputError(
                f"--type: no vehicle of type {min(missing_types)!r} drove. "
                f"The types were: {seen_types}."
            )
        if not self.types and "passenger" not in self._class_by_type.values():
            raise InputError(
                f"No passenger car drove. Select a type with --type. The types were: {seen_types}."
            )

    def build_recording(self) -> "pl.DataFrame":
        """Return the recorded trips. The driver of a vehicle that SUMO drove is its type ID."""
        from gencl.sumo.recorder import build_recording_table

        return build_recording_table(self._recorded_steps, self._trip_names)

    def take_recording(self) -> "pl.DataFrame":
        """Return the rows that were recorded since the last call, and release them."""
        table = self.build_recording()
        self._recorded_steps.clear()
        return table

    def _record_step(self, inputs: Floats) -> None:
        """Record the vehicles that are neither parked nor at a scheduled stop."""
        is_en_route = np.ones(len(inputs), bool)
        for row in np.flatnonzero(inputs[:, SPEED_COLUMN] < 1).tolist():
            is_en_route[row] = not self.sumo.vehicle.isStopped(self.sensors.vehicle_ids[row])
        time_s = self.sumo.simulation.getTime()
        trip_indices = self._vehicles["trip_index"][is_en_route]
        self._recorded_steps.append((time_s, trip_indices, inputs[is_en_route]))

    def _drive_vehicles(self, inputs: Floats, is_refresh_due: bool) -> None:
        assert self._fleet
        self.tally.add_step(inputs, self._training_ranges, self._requested_speeds_kmh)
        rows = self._driven_rows.tolist()
        lane_ids = [self.sensors.lane_ids[row] for row in rows]
        if self._neighbours:
            lane_inputs = self._neighbours.read_inputs(self._driven_ids, lane_ids, is_refresh_due)
            inputs = np.hstack([inputs, lane_inputs])
        if self._signal_functions:
            inputs = np.hstack([inputs, self._read_custom_inputs()])
        outputs = self._fleet.step(self._slot_indices, inputs, self._step_s)
        accelerations_ms2, speed_scales = (
            outputs[:, ACCELERATION_COLUMN],
            outputs[:, OUTPUT_COLUMNS["_speed_scale"]],
        )
        self._requested_speeds_kmh = np.maximum(
            inputs[:, SPEED_COLUMN] + KMH_PER_MPS * self._step_s * accelerations_ms2, 0
        )
        if is_refresh_due or self._new_vehicles:
            # SUMO measures time loss against the speed limit times the vehicle's speed factor.
            speed_factors = self._speed_limit_ratios[self._agent_indices] * speed_scales
            limits_kmh = inputs[:, SPEED_LIMIT_COLUMN]
            speed_factors *= np.minimum(1, self._max_limits_kmh[self._agent_indices] / limits_kmh)
            if is_refresh_due:
                for vehicle_id, factor in zip(
                    self._driven_ids, speed_factors.tolist(), strict=True
                ):
                    self.sumo.vehicle.setSpeedFactor(vehicle_id, factor)
            self._initialize_speeds(inputs, speed_factors)
        lead_ids = [self.sensors.lead_ids[row] for row in rows]
        self._guard.set_speeds(self._driven_ids, lead_ids, inputs, self._requested_speeds_kmh)
        self._lane_change_guard.update_modes(self._driven_ids, lane_ids)
        directions = outputs[:, OUTPUT_COLUMNS["lane_change"]]
        self._lane_change_guard.request_changes(self._driven_ids, directions)
        self._type_restorer.restore_on_arrival()

    def _read_custom_inputs(self) -> Floats:
        """Return the custom signals' values, with shape (driven vehicles, signals)."""
        values = np.array(
            [list(map(function, self._driven_ids)) for function in self._signal_functions],
            np.float32,
        )
        return np.nan_to_num(values.T, nan=ABSENT, posinf=ABSENT, neginf=ABSENT)

    def _initialize_speeds(self, inputs: Floats, speed_factors: np.ndarray) -> None:
        """Set the speed factor of each new vehicle.

        A vehicle that departed at SUMO's allowed speed starts at its agent's desired speed instead,
        unless that is faster and a lead or a light is ahead.
        """
        for vehicle_id, departed_at_allowed_speed in self._new_vehicles.items():
            row = self._driven_ids.index(vehicle_id)
            self.sumo.vehicle.setSpeedFactor(vehicle_id, float(speed_factors[row]))
            desired_speed_kmh = float(speed_factors[row] * inputs[row, SPEED_LIMIT_COLUMN])
            obstacle_m = min(inputs[row, LEAD_GAP_COLUMN], inputs[row, LIGHT_DISTANCE_COLUMN])
            is_safe = obstacle_m == ABSENT or desired_speed_kmh < inputs[row, SPEED_COLUMN]
            has_speed_limit = desired_speed_kmh < ABSENT / 2
            if departed_at_allowed_speed and is_safe and has_speed_limit:
                self.sumo.vehicle.setPreviousSpeed(vehicle_id, desired_speed_kmh / KMH_PER_MPS, 0)
                self._requested_speeds_kmh[row] = desired_speed_kmh
        self._new_vehicles.clear()

    def _update_vehicles(self, vehicle_ids: Sequence[str]) -> None:
        """Synchronise the tracked vehicles with `vehicle_ids`, all vehicles in the simulation."""
        self._vehicles["requested_speed_kmh"][self._driven_rows] = self._requested_speeds_kmh
        previous_ids = set(self._all_vehicle_ids)
        current_ids = set(vehicle_ids)
        for vehicle_id in (previous_ids - current_ids).intersection(self.sensors.vehicle_ids):
            self._remove_vehicle(vehicle_id)
        for vehicle_id in sorted(current_ids - previous_ids):
            self._add_vehicle(vehicle_id)
        self._all_vehicle_ids = vehicle_ids
        rows = np.flatnonzero(self._vehicles["agent_index"] >= 0)
        self._driven_rows = rows
        self._driven_ids = [self.sensors.vehicle_ids[row] for row in rows.tolist()]
        self._agent_indices = self._vehicles["agent_index"][rows]
        self._slot_indices = self._vehicles["slot_index"][rows]
        self._requested_speeds_kmh = self._vehicles["requested_speed_kmh"][rows]
        self._training_ranges = self._vehicles["training_ranges"][rows]

    def _remove_vehicle(self, vehicle_id: str) -> None:
        row = self.sensors.vehicle_ids.index(vehicle_id)
        slot_index = int(self._vehicles["slot_index"][row])
        if self._fleet and slot_index >= 0:
            self._fleet.remove_vehicle(slot_index)
            self._guard.remove_vehicle(vehicle_id)
            self._lane_change_guard.remove_vehicle(vehicle_id)
            self._type_restorer.remove_vehicle(vehicle_id)
        self.sensors.remove_vehicle(row)
        self._vehicles = np.delete(self._vehicles, row)
        self._new_vehicles.pop(vehicle_id, None)

    def _add_vehicle(self, vehicle_id: str) -> None:
        """Track the vehicle if it is assigned an agent or is to be recorded."""
        vehicle_api = self.sumo.vehicle
        rng = Random(f"{self.seed} {vehicle_id}")
        type_id = vehicle_api.getTypeID(vehicle_id).removesuffix(f"@{vehicle_id}")
        vehicle_class = vehicle_api.getVehicleClass(vehicle_id)
        self._class_by_type[type_id] = vehicle_class
        truck_indices = self._truck_indices if vehicle_class in TRUCK_CLASSES else []
        is_default = vehicle_class == "passenger" or bool(truck_indices)
        is_eligible = type_id in self.types if self.types else is_default
        entry = np.zeros(1, VEHICLE_DTYPE)
        entry["trip_index"] = len(self._trip_names)
        entry["agent_index"] = entry["slot_index"] = -1
        entry["requested_speed_kmh"] = np.nan
        if self._fleet and is_eligible and rng.random() < self.share:
            check_vehicle(self.sumo, vehicle_id, type_id)
            agent_index = rng.choice(truck_indices or self._car_indices or self._truck_indices)
            noise_seed = rng.randrange(MODULUS) if self.varying else None
            entry["agent_index"] = agent_index
            entry["slot_index"] = self._fleet.add_vehicle(agent_index, noise_seed)
            entry["training_ranges"] = build_training_ranges(self.files[agent_index])
            self.assigned[vehicle_id] = driver = self.files[agent_index].driver
            speed_mps = vehicle_api.getSpeed(vehicle_id)
            allowed_speed_mps = vehicle_api.getAllowedSpeed(vehicle_id)
            self._new_vehicles[vehicle_id] = abs(speed_mps - allowed_speed_mps) < 0.01
            parameters = self._get_parameters(agent_index)
            self._guard.add_vehicle(vehicle_id, parameters)
            self._lane_change_guard.add_vehicle(
                vehicle_id, parameters.time_gap_s, bool(self.files[agent_index].decisions)
            )
            self._type_restorer.add_vehicle(vehicle_id, type_id)
        elif self.record and is_eligible:
            driver = type_id
        else:
            return
        self.sensors.add_vehicle(vehicle_id)
        self._vehicles = np.concatenate([self._vehicles, entry], dtype=VEHICLE_DTYPE)
        self._trip_names.append((driver, f"simulated {vehicle_id}"))
