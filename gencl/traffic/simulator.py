"""The traffic simulator (3.1.2.1): trained agents drive a route autonomously."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from gencl.driving.agent import Agent
from gencl.driving.agent_file import AgentFile
from gencl.driving.inputs import ABSENT, LANDMARK_KEYS, RECORDED_INPUTS
from gencl.driving.motion import MOTION_PROGRAM
from gencl.driving.sensor_noise import build_sensor_noise_program
from gencl.driving.signals import find_custom_inputs, get_custom_name
from gencl.engine.assembly import to_int32
from gencl.engine.simd import Floats
from gencl.errors import InputError
from gencl.recordings.layout import COLUMNS
from gencl.recordings.lights import decode_colours
from gencl.recordings.sources import MAX_ROWS
from gencl.rules.primitives import STEP_S
from gencl.rules.program import Program
from gencl.rules.tree import Constant, Tree
from gencl.traffic import road, road_arrays
from gencl.traffic.route import Mission, Route
from gencl.traffic.slot_allocator import SlotAllocator

START_SPACING_M = 12  # Front to front, between vehicles whose mission has no `start_m`.


@dataclass(frozen=True)
class Vehicle:
    agent: Agent
    name: str = ""
    turn_bound_kmh: float | None = None  # Above this speed in a turn, the vehicle leaves the road.

    @staticmethod
    def from_file(file: AgentFile) -> "Vehicle":
        turn_bound_kmh = file.training.envelope.turn_bound_kmh if file.training else None
        return Vehicle(file.build_agent(), file.driver, turn_bound_kmh)


@dataclass(frozen=True)
class Trip:
    """One vehicle's trip. Its inputs are free of sensor noise, and NaN where absent."""

    vehicle: Vehicle
    columns: dict[str, Floats]  # Per step: RECORDED_INPUTS, custom inputs, the `context` index.
    position_m: road.Doubles
    left_road: bool

    def to_table(self, drive: str) -> pl.DataFrame:
        """Return a recording table for the drive name `drive`, with an extra `context` column."""
        table = pl.DataFrame(self.columns, nan_to_null=True).with_columns(
            driver=pl.lit(self.vehicle.name),
            drive=pl.lit(drive),
            time_s=pl.int_range(pl.len()) * STEP_S,
            pedal=pl.lit(None, pl.Float32),
        )
        context_names = pl.Series("context", self.vehicle.agent.context_names)
        active_contexts = context_names.gather(self.columns["context"].astype(int))
        table = table.drop("context").with_columns(decode_colours(pl.col("light")))
        return table.select(*COLUMNS, pl.exclude(COLUMNS), active_contexts)


def build_trip_table(trips: Sequence[Trip]) -> pl.DataFrame:
    """Return one recording table, in which the drives are named `simulated 1` and so on."""
    return pl.concat(trip.to_table(f"simulated {number}") for number, trip in enumerate(trips, 1))


def simulate_trips(route: Route, vehicles: Sequence[Vehicle]) -> list[Trip]:
    """Simulate `vehicles`, ordered front to back, on `route` and return one trip for each."""
    step_count = round(route.minutes * 60 / STEP_S)
    if step_count * len(vehicles) > MAX_ROWS:
        raise InputError(
            f"The trips would have over {MAX_ROWS:,} rows (minutes: {route.minutes:g}, vehicles: "
            f"{len(vehicles)}). Simulate fewer minutes or vehicles."
        )
    vehicles = _remove_idle_safeguards(route, vehicles)
    custom_profiles = road_arrays.sample_custom_inputs(route)
    custom_inputs = list(custom_profiles)
    _allocator, state = _allocate_vehicles(route, vehicles, custom_inputs, step_count)
    start_positions_m = state.position_m.copy()
    loop_length_m = route.length_m if route.loop else 0.0
    landmark_sets = tuple(
        road_arrays.build_landmark_arrays(getattr(route, key), input_name, loop_length_m)
        for input_name, key in LANDMARK_KEYS.items()
    )
    column_names = (*road.TRACE_COLUMNS, *custom_inputs)
    traces = np.empty((len(vehicles), step_count, len(column_names)), np.float32)
    road.simulate_road(
        state,
        landmark_sets,
        road_arrays.build_light_arrays(route.lights),
        road_arrays.build_limit_changes(route),
        road_arrays.build_input_profiles(route, custom_profiles),
        road_arrays.build_scripted_leads(route.leads),
        loop_length_m,
        traces,
    )
    trips = []
    for index, vehicle in enumerate(vehicles):
        trace = traces[index, : state.step_counts[index]].T
        columns = {
            get_custom_name(name): np.where(values != ABSENT, values, np.nan)
            for name, values in zip(column_names, trace, strict=True)
            if name in (*RECORDED_INPUTS, "context", *custom_inputs)
        }
        travelled_m = np.r_[0, np.cumsum(trace[road.ADVANCE_COLUMN, :-1], dtype=float)]
        position_m = start_positions_m[index] + travelled_m
        trips.append(Trip(vehicle, columns, position_m, bool(state.has_left_road[index])))
    return trips


def _remove_idle_safeguards(route: Route, vehicles: Sequence[Vehicle]) -> list[Vehicle]:
    """Return `vehicles` without the safeguards of situations that `route` lacks, for speed."""
    objects = {
        "lead": route.leads or vehicles[1:],
        "light": route.lights,
        "stop": route.stops,
        "turn": route.turns,
        "limit": route.limits,
    }
    absent = [situation for situation, entries in objects.items() if not entries]
    agents = {id(vehicle.agent): vehicle.agent for vehicle in vehicles}
    reduced = {key: agent.remove_safeguards(absent) for key, agent in agents.items()}
    return [replace(vehicle, agent=reduced[id(vehicle.agent)]) for vehicle in vehicles]


def _build_vehicle_program(
    agent: Agent, route_inputs: Sequence[str], sensor_noise: float
) -> Program:
    """Return the agent's program with motion. Custom inputs not in `route_inputs` are ABSENT."""
    program: dict[str, Tree] = {
        name: Constant(ABSENT)
        for name in find_custom_inputs(agent.signals)
        if name not in route_inputs
    }
    agent_program = agent.build_program()
    if sensor_noise:
        # An agent of format 1 may define a signal or a context with the name of a later input.
        noise_program = build_sensor_noise_program(str(sensor_noise))
        program |= {name: tree for name, tree in noise_program.items() if name not in agent_program}
    return {**program, **agent_program, **MOTION_PROGRAM}


def _allocate_vehicles(
    route: Route, vehicles: Sequence[Vehicle], custom_inputs: Sequence[str], step_count: int
) -> tuple[SlotAllocator, road.VehicleArrays]:
    """Return the initial state of `vehicles`, and the allocator that owns its machine code."""
    vehicle_count = len(vehicles)
    missions = [*route.missions, *[Mission()] * vehicle_count][:vehicle_count]
    # An agent that controls several vehicles is encoded once.
    agents_by_id = {id(vehicle.agent): vehicle.agent for vehicle in vehicles}
    program_indices = {agent_id: index for index, agent_id in enumerate(agents_by_id)}
    allocator = SlotAllocator(
        [
            _build_vehicle_program(agent, custom_inputs, route.sensor_noise)
            for agent in agents_by_id.values()
        ],
        (*road.TRACE_COLUMNS, *custom_inputs),
        ("context", "advance_m"),
    )
    vehicle_ids = []
    for index, (vehicle, mission) in enumerate(zip(vehicles, missions, strict=True)):
        seed = None if route.seed is None else route.seed + index
        vehicle_id = allocator.allocate_vehicle(program_indices[id(vehicle.agent)], seed)
        allocator.set_slot(vehicle_id, road.SPEED_COLUMN, mission.start_kmh)
        vehicle_ids.append(vehicle_id)
    end_positions_m = np.array([_compute_end_position_m(route, m) for m in missions], float)
    if np.isinf(end_positions_m).any():  # Other trips may end long before `step_count`.
        allocator.compile_blocks(step_count)
    return allocator, road.VehicleArrays(
        slots=allocator.slots,
        code=allocator.code,
        code_lengths=allocator.code_lengths,
        vehicle_ids=to_int32(vehicle_ids),
        position_m=_compute_start_positions_m(route, missions),
        end_position_m=end_positions_m,
        turn_bound_kmh=np.array([vehicle.turn_bound_kmh or np.inf for vehicle in vehicles], float),
        step_counts=np.zeros(vehicle_count, np.int32),
        has_left_road=np.zeros(vehicle_count, np.int32),
        is_active=np.ones(vehicle_count, np.int32),
    )


def _compute_start_positions_m(route: Route, missions: Sequence[Mission]) -> road.Doubles:
    """Return each vehicle's start position. By default, the last vehicle starts at 0."""
    positions_m = np.empty(len(missions))
    position_m = float(len(missions) * START_SPACING_M)
    for index, mission in enumerate(missions):
        position_m = position_m - START_SPACING_M if mission.start_m is None else mission.start_m
        positions_m[index] = position_m
    has_overlap = (np.diff(positions_m) > -road.CAR_LENGTH_M).any()
    if has_overlap or positions_m[0] - positions_m[-1] > route.length_m - road.CAR_LENGTH_M:
        raise InputError(
            f"missions: the {len(missions)} vehicles must fit on the road (length_m: "
            f"{route.length_m:g}), each behind the one before it by at least "
            f"{road.CAR_LENGTH_M} m. Change start_m or length_m."
        )
    return positions_m


def _compute_end_position_m(route: Route, mission: Mission) -> float:
    """Return the cumulative position at which `mission` ends, which is infinite if it does not."""
    if route.loop and not mission.laps and not mission.end_m:
        return np.inf
    full_lap_count = (mission.laps or 1) - 1
    return full_lap_count * route.length_m + (mission.end_m or route.length_m)
