"""The traffic simulator's kernel: vehicles in a single lane, each controlled by its own program."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gencl.driving.inputs import ABSENT, AT_TURN_M, INPUTS, LOOKBEHIND_M, compute_sight_m
from gencl.engine.assembly import assign_slots
from gencl.engine.compilation import compile_inline, compile_kernel
from gencl.engine.lowering import Code
from gencl.engine.simd import SIMD_WIDTH, Floats, Integers
from gencl.rules.primitives import STEP_S
from gencl.traffic.slot_allocator import locate_slot, run_blocks

Doubles = NDArray[np.float64]

# The first slots of every vehicle's program, and the first columns of its trace. Custom inputs
# follow them in both.
TRACE_COLUMNS = tuple(assign_slots(*INPUTS, "context", "advance_m"))
SPEED_COLUMN = TRACE_COLUMNS.index("speed_kmh")
LIGHT_COLUMN = TRACE_COLUMNS.index("light")
LIGHT_DISTANCE_COLUMN = TRACE_COLUMNS.index("light_distance_m")
TURN_DISTANCE_COLUMN = TRACE_COLUMNS.index("turn_distance_m")
GAP_COLUMN = TRACE_COLUMNS.index("lead_gap_m")
LEAD_SPEED_COLUMN = TRACE_COLUMNS.index("lead_speed_kmh")
NEXT_LIMIT_COLUMN = TRACE_COLUMNS.index("next_limit_kmh")
NEXT_LIMIT_DISTANCE_COLUMN = TRACE_COLUMNS.index("next_limit_distance_m")
CONTEXT_COLUMN = TRACE_COLUMNS.index("context")
ADVANCE_COLUMN = TRACE_COLUMNS.index("advance_m")

CAR_LENGTH_M = 4.5
WAITING_SPEED_KMH = 1  # A slower vehicle counts as waiting at a light.
LIGHT_RESET_S = 1  # A triggered light is reset once no vehicle has sensed it for this long.
MAX_SWITCH_COUNT = 4  # Colour switches in one change of a light.

_compute_sight_m = compile_inline(compute_sight_m)


class LandmarkArrays(NamedTuple):
    """The landmarks of one type, sorted by position.

    On a loop, the last one is repeated before the start and the first one after the end.
    """

    positions_m: Doubles
    handover_positions_m: Doubles  # Past element i, a vehicle senses landmark i + 1.
    indices: Integers  # A repeated landmark has the index of its original.
    distance_column: int


class LightArrays(NamedTuple):
    """The traffic lights, sorted by position. The kernel modifies the last four arrays."""

    switch_times_s: Doubles  # (lights, MAX_SWITCH_COUNT), relative to `change_start_s`.
    colours: Integers  # (lights, MAX_SWITCH_COUNT + 1)
    cycle_s: Doubles  # 0 for a light that a vehicle triggers.
    trigger_distance_m: Doubles
    trigger_timeout_s: Doubles
    change_start_s: Doubles
    waiting_time_s: Doubles
    last_waiting_s: Doubles
    last_sensed_s: Doubles


class LimitChanges(NamedTuple):
    """The changes of the speed limit, sorted by position. The last one is at infinity."""

    positions_m: Doubles
    limits_kmh: Doubles  # ABSENT where a limit ends.


class InputProfiles(NamedTuple):
    """The speed limit and the custom inputs, sampled at every metre of the road."""

    values: Floats  # (inputs, metres): a level or, for a distance, the next landmark's position.
    is_distance: Integers
    columns: Integers


class ScriptedLeads(NamedTuple):
    """The route's lead vehicles, sorted by position, with their trajectories concatenated."""

    trigger_positions_m: Doubles
    trajectory_starts: Integers  # (leads + 1,): offsets into the next two arrays.
    rear_offsets_m: Doubles  # Per step, from the trigger position to the lead's rear bumper.
    speeds_kmh: Doubles
    cursor: Integers  # Modified by the kernel: [leads triggered so far, current trajectory row].


class VehicleArrays(NamedTuple):
    """The state of all vehicles, front to back. The first three fields are a SlotAllocator's."""

    slots: Floats
    code: Code
    code_lengths: Integers
    vehicle_ids: Integers
    position_m: Doubles  # Cumulative: it does not wrap around on a loop.
    end_position_m: Doubles
    turn_bound_kmh: Doubles
    step_counts: Integers
    has_left_road: Integers
    is_active: Integers


@compile_inline
def find_next_landmark(
    landmarks: LandmarkArrays, position_m: float, sight_m: float
) -> tuple[int, float]:
    """Return the index and distance of the landmark sensed at `position_m`, or (-1, ABSENT)."""
    if len(landmarks.positions_m) == 0:
        return -1, ABSENT
    low, high = 0, len(landmarks.handover_positions_m)
    while low < high:
        middle = (low + high) // 2
        if landmarks.handover_positions_m[middle] < position_m:
            low = middle + 1
        else:
            high = middle
    distance_m = landmarks.positions_m[low] - position_m
    if -LOOKBEHIND_M <= distance_m <= sight_m:
        return landmarks.indices[low], distance_m
    return -1, ABSENT


@compile_inline
def find_next_limit(
    changes: LimitChanges, position_m: float, sight_m: float
) -> tuple[float, float]:
    """Return the next speed limit (km/h) and the distance to it (m), or ABSENT for both."""
    index = np.searchsorted(changes.positions_m, position_m, side="right")
    distance_m = changes.positions_m[index] - position_m
    if distance_m <= sight_m and changes.limits_kmh[index] != ABSENT:
        return changes.limits_kmh[index], distance_m
    return ABSENT, ABSENT


@compile_inline
def update_light(
    lights: LightArrays, light: int, distance_m: float, speed_kmh: float, time_s: float
) -> int:
    """Update `light` for a vehicle at `distance_m` and `speed_kmh`, and return its colour."""
    if lights.cycle_s[light]:
        elapsed_s = (time_s - lights.change_start_s[light]) % lights.cycle_s[light]
    else:
        if time_s - lights.last_sensed_s[light] > LIGHT_RESET_S:
            lights.change_start_s[light] = np.inf
            lights.waiting_time_s[light] = 0
        lights.last_sensed_s[light] = time_s
        if speed_kmh < WAITING_SPEED_KMH and lights.last_waiting_s[light] < time_s:
            lights.last_waiting_s[light] = time_s
            lights.waiting_time_s[light] += STEP_S
        if (
            distance_m <= lights.trigger_distance_m[light]
            or lights.waiting_time_s[light] > lights.trigger_timeout_s[light]
        ):
            lights.change_start_s[light] = min(lights.change_start_s[light], time_s)
        elapsed_s = time_s - lights.change_start_s[light]
    phase = 0
    while phase < MAX_SWITCH_COUNT and elapsed_s >= lights.switch_times_s[light, phase] - 1e-6:
        phase += 1
    return lights.colours[light, phase]


@compile_inline
def read_slot(vehicles: VehicleArrays, vehicle: int, slot: int) -> float:
    return float(vehicles.slots[locate_slot(vehicles.vehicle_ids[vehicle], slot)])


@compile_inline
def find_lead(
    vehicles: VehicleArrays, vehicle: int, loop_length_m: float, sight_m: float
) -> tuple[float, float]:
    """Return the gap (m) to the next active vehicle and its speed (km/h), or ABSENT for both."""
    vehicle_count = len(vehicles.is_active)
    for offset in range(1, vehicle_count if loop_length_m else vehicle + 1):
        lead = (vehicle - offset) % vehicle_count
        if vehicles.is_active[lead]:
            lead_position_m = vehicles.position_m[lead]
            if lead > vehicle:  # The search wrapped around the loop.
                lead_position_m += loop_length_m
            gap_m = lead_position_m - vehicles.position_m[vehicle] - CAR_LENGTH_M
            if gap_m <= sight_m:
                return gap_m, read_slot(vehicles, lead, SPEED_COLUMN)
            break
    return ABSENT, ABSENT


@compile_inline
def advance_scripted_lead(
    leads: ScriptedLeads, position_m: float, sight_m: float
) -> tuple[float, float]:
    """Advance `leads` by one step, with the first vehicle at `position_m`.

    Return the gap (m) to the current lead and its speed (km/h), or ABSENT for both.
    """
    triggered_count = leads.cursor[0]
    row = leads.cursor[1] + 1
    if (
        triggered_count < len(leads.trigger_positions_m)
        and position_m >= leads.trigger_positions_m[triggered_count]
    ):
        row = leads.trajectory_starts[triggered_count]
        triggered_count += 1
    leads.cursor[0] = triggered_count
    leads.cursor[1] = row
    if triggered_count == 0 or row >= leads.trajectory_starts[triggered_count]:
        return ABSENT, ABSENT
    gap_m = leads.trigger_positions_m[triggered_count - 1] + leads.rear_offsets_m[row] - position_m
    return (gap_m, leads.speeds_kmh[row]) if gap_m <= sight_m else (ABSENT, ABSENT)


@compile_inline
def sample_profiles(profiles: InputProfiles, position_m: float, trace_row: Floats) -> None:
    """Write the value of each profile at `position_m` to its column of `trace_row`."""
    metre = max(0, min(int(position_m), profiles.values.shape[1] - 1))
    for i in range(len(profiles.columns)):
        value = profiles.values[i, metre]
        if profiles.is_distance[i] and value != ABSENT:
            trace_row[profiles.columns[i]] = value - position_m
        else:
            trace_row[profiles.columns[i]] = value


@compile_inline
def move_vehicle(vehicles: VehicleArrays, vehicle: int, trace_row: Floats) -> None:
    """Record the program's outputs in `trace_row`, move `vehicle`, and deactivate it if done."""
    trace_row[CONTEXT_COLUMN] = read_slot(vehicles, vehicle, CONTEXT_COLUMN)
    trace_row[ADVANCE_COLUMN] = read_slot(vehicles, vehicle, ADVANCE_COLUMN)
    vehicles.position_m[vehicle] += trace_row[ADVANCE_COLUMN]
    vehicles.step_counts[vehicle] += 1
    has_left_road = (
        abs(trace_row[TURN_DISTANCE_COLUMN]) < AT_TURN_M
        and trace_row[SPEED_COLUMN] > vehicles.turn_bound_kmh[vehicle]
    )
    vehicles.has_left_road[vehicle] = has_left_road
    vehicles.is_active[vehicle] = (
        not has_left_road and vehicles.position_m[vehicle] < vehicles.end_position_m[vehicle]
    )


@compile_kernel
def simulate_road(
    vehicles: VehicleArrays,
    landmark_sets: tuple[LandmarkArrays, ...],
    lights: LightArrays,
    limit_changes: LimitChanges,
    profiles: InputProfiles,
    leads: ScriptedLeads,
    loop_length_m: float,
    traces: Floats,
) -> None:
    """Simulate until no vehicle is active or `traces` is full.

    `traces` has the shape (vehicles, steps, TRACE_COLUMNS and custom inputs). `loop_length_m` is 0
    if the road is not a loop.
    """
    vehicle_count = len(vehicles.is_active)
    is_block_active = np.zeros(len(vehicles.slots), np.bool_)
    for step in range(traces.shape[1]):
        is_block_active[:] = False
        # All vehicles sense before any moves, so that they all see the same instant.
        for vehicle in range(vehicle_count):
            if not vehicles.is_active[vehicle]:
                continue
            position_m = vehicles.position_m[vehicle]
            if loop_length_m:
                position_m %= loop_length_m
            row = traces[vehicle, step]
            row[:] = ABSENT
            row[SPEED_COLUMN] = read_slot(vehicles, vehicle, SPEED_COLUMN)
            sight_m = _compute_sight_m(row[SPEED_COLUMN])
            for landmarks in landmark_sets:
                index, distance_m = find_next_landmark(landmarks, position_m, sight_m)
                row[landmarks.distance_column] = distance_m
                if landmarks.distance_column == LIGHT_DISTANCE_COLUMN and index >= 0:
                    row[LIGHT_COLUMN] = update_light(
                        lights, index, row[LIGHT_DISTANCE_COLUMN], row[SPEED_COLUMN], step * STEP_S
                    )
            row[GAP_COLUMN], row[LEAD_SPEED_COLUMN] = find_lead(
                vehicles, vehicle, loop_length_m, sight_m
            )
            if vehicle == 0:
                gap_m, lead_speed_kmh = advance_scripted_lead(
                    leads, vehicles.position_m[vehicle], sight_m
                )
                if gap_m < row[GAP_COLUMN]:
                    row[GAP_COLUMN] = gap_m
                    row[LEAD_SPEED_COLUMN] = lead_speed_kmh
            row[NEXT_LIMIT_COLUMN], row[NEXT_LIMIT_DISTANCE_COLUMN] = find_next_limit(
                limit_changes, position_m, sight_m
            )
            sample_profiles(profiles, position_m, row)
            vehicle_id = vehicles.vehicle_ids[vehicle]
            # The columns before LIGHT_COLUMN are the program's own state.
            for column in range(LIGHT_COLUMN, len(row)):
                if column not in (CONTEXT_COLUMN, ADVANCE_COLUMN):
                    vehicles.slots[locate_slot(vehicle_id, column)] = row[column]
            is_block_active[vehicle_id // SIMD_WIDTH] = True
        if not is_block_active.any():
            break
        run_blocks(vehicles.slots, vehicles.code, vehicles.code_lengths, is_block_active)
        for vehicle in range(vehicle_count):
            if vehicles.is_active[vehicle]:
                move_vehicle(vehicles, vehicle, traces[vehicle, step])
