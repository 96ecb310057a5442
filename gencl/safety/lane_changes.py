"""A random search for unsafe lane changes, and for oscillation between lanes.

Each lane is a stream of evenly spaced vehicles at one speed, which do not react to the agent. The
criteria are independent of the gap check that is part of the agent's program.
"""

from typing import NamedTuple

import numpy as np

from gencl.driving.agent import Agent
from gencl.driving.inputs import ABSENT, KMH_PER_MPS, MAX_SPEED_KMH
from gencl.driving.lanes.decisions import LANE_INPUT_VARIABLES
from gencl.driving.lanes.inputs import LANE_FLAGS, NEIGHBOUR_INPUTS, NEIGHBOUR_RANGE_M, SIDES
from gencl.driving.noise import MODULUS
from gencl.driving.outputs import OUTPUTS
from gencl.engine.assembly import to_int32
from gencl.rules.primitives import STEP_S
from gencl.rules.program import slice_program
from gencl.settings import Settings
from gencl.traffic.slot_allocator import SlotAllocator

SCENARIO_COUNT = 192
DURATION_S = 120
MAX_LANE_COUNT = 3
VEHICLE_LENGTH_M = 4.5
MIN_SPACING_M, MAX_SPACING_M = 12, 1000
MAX_SPEED_DEFICIT_KMH = 30
# A gap is unsafe if the rear vehicle uses it up within its reaction time, or must then brake hard.
MIN_GAP_M, REACTION_TIME_S, MAX_BRAKING_MS2 = 1, 0.5, 3
# Reversals within DURATION_S that are an oscillation. A seeded agent has some by chance.
UNSEEDED_REVERSAL_COUNT, SEEDED_REVERSAL_COUNT = 5, 9
INPUT_NAMES = ("speed_kmh", *LANE_FLAGS, "lead_gap_m", "lead_speed_kmh", *NEIGHBOUR_INPUTS)
UNSAFE_MESSAGE = "changes lanes into an unsafe gap"
OSCILLATION_MESSAGE = "oscillates between lanes"


class LaneChange(Settings):
    time_s: float
    lane_change: int
    inputs: dict[str, float]  # Absent inputs are omitted.


class LaneChangeTrace(Settings):
    seed: int | None
    changes: tuple[LaneChange, ...]


class LaneScenarios(NamedTuple):
    seeds: list[int | None]
    is_steady: np.ndarray  # All vehicles have the same speed, so the surroundings do not change.
    lane_counts: np.ndarray
    initial_lanes: np.ndarray  # From 1.
    speeds_kmh: np.ndarray  # (steps, scenarios)
    # (steps, scenarios, lanes, 4): the gap and speed of the lead, then those of the follower. There
    # is an empty lane on each side of the road.
    neighbours: np.ndarray


def find_lane_violations(agent: Agent, seed: int) -> dict[str, LaneChangeTrace]:
    """Return, by message, the lane changes that show each violation of `agent`."""
    if not agent.decisions:
        return {}
    scenarios = _draw_scenarios(np.random.default_rng(seed))
    inputs, changes = _simulate_decisions(agent, scenarios)

    def build_trace(index: int, steps: np.ndarray) -> LaneChangeTrace:
        records = [_describe_change(s, changes[s, index], inputs[s, index]) for s in steps]
        return LaneChangeTrace(seed=scenarios.seeds[index], changes=tuple(records))

    violations = {}
    steps, indices = np.nonzero(changes)
    is_unsafe = _find_unsafe_changes(inputs[steps, indices], changes[steps, indices])
    if is_unsafe.any():
        violations[UNSAFE_MESSAGE] = build_trace(indices[is_unsafe][0], steps[is_unsafe][:1])
    for index in np.flatnonzero(scenarios.is_steady).tolist():
        steps = np.flatnonzero(changes[:, index])
        limit = UNSEEDED_REVERSAL_COUNT if scenarios.seeds[index] is None else SEEDED_REVERSAL_COUNT
        if np.count_nonzero(np.diff(changes[steps, index])) >= limit:
            violations[OSCILLATION_MESSAGE] = build_trace(index, steps)
            break
    return violations


def _draw_scenarios(rng: np.random.Generator) -> LaneScenarios:
    count = SCENARIO_COUNT
    times_s = STEP_S * np.arange(round(DURATION_S / STEP_S), dtype=np.float32)
    is_steady = rng.random(count) < 0.5
    lane_counts = rng.integers(2, MAX_LANE_COUNT + 1, count)
    speed_kmh = rng.uniform(-5, MAX_SPEED_KMH + 5, count).clip(0, MAX_SPEED_KMH)
    neighbours = np.full((len(times_s), count, MAX_LANE_COUNT + 2, 4), ABSENT, np.float32)
    for lane in range(1, MAX_LANE_COUNT + 1):
        # Most differences are small, and some reach the whole range.
        difference_kmh = np.where(is_steady, 0, MAX_SPEED_KMH * rng.uniform(-1, 1, count) ** 3)
        lane_kmh = (speed_kmh + difference_kmh).clip(0, MAX_SPEED_KMH)
        spacing_m = MIN_SPACING_M * (MAX_SPACING_M / MIN_SPACING_M) ** rng.random(count)
        travel_m = np.outer(times_s, (lane_kmh - speed_kmh) / KMH_PER_MPS)
        phase = (rng.random(count) + travel_m / spacing_m).astype(np.float32)
        ahead_m = (phase - np.floor(phase)) * spacing_m
        for column, distance_m in ((0, ahead_m), (2, spacing_m - ahead_m)):
            is_seen = (distance_m < NEIGHBOUR_RANGE_M) & (lane <= lane_counts)
            neighbours[..., lane, column] = np.where(is_seen, distance_m - VEHICLE_LENGTH_M, ABSENT)
            neighbours[..., lane, column + 1] = np.where(is_seen, lane_kmh, ABSENT)
    speeds_kmh = np.tile(speed_kmh, (len(times_s), 1))
    speeds_kmh[0] += rng.uniform(0, MAX_SPEED_DEFICIT_KMH, count)  # Sets the desired speed.
    seeds = [int(rng.integers(MODULUS)) if index % 2 else None for index in range(count)]
    initial_lanes = rng.integers(1, lane_counts + 1)
    return LaneScenarios(seeds, is_steady, lane_counts, initial_lanes, speeds_kmh, neighbours)


def _simulate_decisions(agent: Agent, scenarios: LaneScenarios) -> tuple[np.ndarray, np.ndarray]:
    """Return the inputs (steps, scenarios, INPUT_NAMES) and the lane changes (steps, scenarios)."""
    outputs = [OUTPUTS["lane_change"].statement]
    variables = [LANE_INPUT_VARIABLES.get(name, name) for name in INPUT_NAMES]
    program = slice_program(agent.build_output_program(), outputs)
    allocator = SlotAllocator([program], variables, outputs)
    vehicle_ids = to_int32([allocator.allocate_vehicle(0, seed) for seed in scenarios.seeds])
    inputs = np.empty((*scenarios.speeds_kmh.shape, len(INPUT_NAMES)), np.float32)
    inputs[..., 0] = scenarios.speeds_kmh
    changes = np.zeros(scenarios.speeds_kmh.shape, int)
    lanes = scenarios.initial_lanes
    # Indices of the own, left and right lane in a step's neighbours, for a car in lane 0.
    offsets = (MAX_LANE_COUNT + 2) * np.arange(len(lanes))[:, None] + (0, *SIDES.values())
    for step, table in enumerate(inputs):
        table[:, 1] = lanes < scenarios.lane_counts
        table[:, 2] = lanes > 1
        neighbours = scenarios.neighbours[step].reshape(-1, 4).take(offsets + lanes[:, None], 0)
        table[:, 3:] = neighbours.reshape(len(lanes), -1)
        changes[step] = allocator.run_step(vehicle_ids, table)[:, 0]
        lanes = np.minimum(np.maximum(lanes + changes[step], 1), scenarios.lane_counts)
    return inputs, changes


def _find_unsafe_changes(inputs: np.ndarray, changes: np.ndarray) -> np.ndarray:
    """Return a mask of `changes`, whose `inputs` have the shape (changes, INPUT_NAMES)."""
    columns = dict(zip(INPUT_NAMES, inputs.T, strict=True))
    is_unsafe = np.zeros(len(changes), bool)
    for side, direction in SIDES.items():
        is_blocked = columns[f"has_{side}_lane"] == 0
        for role, rear, front in (
            ("lead", "speed_kmh", f"{side}_lead_speed_kmh"),
            ("follower", f"{side}_follower_speed_kmh", "speed_kmh"),
        ):
            gap_m = columns[f"{side}_{role}_gap_m"]
            rear_mps = columns[rear] / KMH_PER_MPS
            closing_mps = np.maximum(0, rear_mps - columns[front] / KMH_PER_MPS)
            braking_m = closing_mps**2 / (2 * MAX_BRAKING_MS2)
            required_m = MIN_GAP_M + REACTION_TIME_S * rear_mps + braking_m
            is_blocked |= (gap_m != ABSENT) & (gap_m < required_m)
        is_unsafe |= is_blocked & (changes == direction)
    return is_unsafe


def _describe_change(step: int, direction: int, inputs: np.ndarray) -> LaneChange:
    values = zip(INPUT_NAMES, inputs.tolist(), strict=True)
    return LaneChange(
        time_s=round(step * STEP_S, 1),
        lane_change=int(direction),
        inputs={name: round(value, 2) for name, value in values if value != ABSENT},
    )
