"""Simulation of one driver on one route of the city."""

import math
from bisect import bisect
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gencl.driving.inputs import KMH_PER_MPS
from gencl.driving.lights import GREEN, LightChange, compute_colour
from gencl.rules.primitives import STEP_S
from gencl.traffic.city.car import SimulatedCar
from gencl.traffic.city.driver import REFERENCE_LIMIT_KMH, Perception, SimulatedDriver
from gencl.traffic.city.plan import LEAD_BLOCK_LENGTH_M
from gencl.traffic.route import Route

HANDOVER_DISTANCE_M = 10  # This far past a landmark, the driver attends to the next one.
LIGHT_VISIBILITY_M = 150
LEAD_ENTRY_M = 80  # The lead appears when the driver is this far into a block.
LEAD_EXIT_M = 130  # It leaves this far before the end of the block.
LEAD_INITIAL_GAP_M = 45
# Every LEAD_SPEED_INTERVAL_S, the lead's speed reaches one of these fractions of the limit.
LEAD_SPEED_RATIOS = (0, 0.4, 0.5, 0.6, 0.7, 0.75, 0.8)
LEAD_SPEED_INTERVAL_S = 9


class StepRecord(NamedTuple):
    position_m: float
    speed_mps: float
    pedal: float
    triggered_light_index: int  # The light that was triggered last, or -1 before the first.
    perception: Perception


class LeadVehicle:
    """A vehicle that enters each long block, varies its speed randomly, and leaves again."""

    def __init__(self, route: Route) -> None:
        self._pending_sections_m = [
            (start_m + LEAD_ENTRY_M, end_m - LEAD_EXIT_M)
            for start_m, end_m in pairwise([0, *route.landmark_positions_m])
            if end_m - start_m > LEAD_BLOCK_LENGTH_M - 50
        ]
        self._position_m = math.inf
        self._exit_position_m = 0.0
        self._elapsed_s = 0.0
        self._speed_ratios = np.zeros(1)

    def advance(self, follower_position_m: float, limit_kmh: float) -> tuple[float, float]:
        """Advance by STEP_S and return the gap (m, infinite if absent) and the speed (m/s)."""
        if self._pending_sections_m and follower_position_m > self._pending_sections_m[0][0]:
            self._enter_next_section(follower_position_m)
        if self._position_m > self._exit_position_m:
            return math.inf, 0
        ratios = self._speed_ratios
        ratio = np.interp(self._elapsed_s / LEAD_SPEED_INTERVAL_S, range(len(ratios)), ratios)
        speed_mps = float(ratio) * limit_kmh / KMH_PER_MPS
        self._position_m += speed_mps * STEP_S
        self._elapsed_s += STEP_S
        return self._position_m - follower_position_m, speed_mps

    def _enter_next_section(self, follower_position_m: float) -> None:
        _, self._exit_position_m = self._pending_sections_m.pop(0)
        rng = np.random.default_rng(len(self._pending_sections_m))
        ratios = rng.choice(LEAD_SPEED_RATIOS, 40)
        ratios[1:][ratios[:-1] == 0] = 0  # Repeat each zero, so that a stop lasts a full interval.
        self._speed_ratios = np.r_[0.75, ratios, 0.75]
        self._position_m = follower_position_m + LEAD_INITIAL_GAP_M
        self._elapsed_s = 0.0


def simulate_drive(driver: SimulatedDriver, route: Route, minutes: float) -> list[StepRecord]:
    """Return one record per step of `driver` on `route`, for `minutes`."""
    car = SimulatedCar()
    lead = LeadVehicle(route)
    lights = route.lights
    turn_positions_m = [*(turn.at_m for turn in route.turns), math.inf]
    sign_positions_m = [*(sign.at_m for sign in route.stops), math.inf]
    limit_positions_m = [limit.at_m for limit in route.limits]
    limits_kmh: list[float] = [REFERENCE_LIMIT_KMH]
    limits_kmh += [limit.kmh or REFERENCE_LIMIT_KMH for limit in route.limits]

    records = []
    position_m = 0.0
    acceleration_ms2 = 0.0
    light_index = 0
    triggered_index = -1
    trigger_time_s = 0.0
    for step in range(round(minutes * 60 / STEP_S)):
        time_s = step * STEP_S
        if (
            light_index < len(lights)
            and position_m > lights[light_index].at_m + HANDOVER_DISTANCE_M
        ):
            light_index += 1
            driver.start_approach()
        colour = GREEN
        light_distance_m = math.inf
        if light_index < len(lights):
            light = lights[light_index]
            light_distance_m = light.at_m - position_m
            can_trigger = triggered_index < light_index and light.change != LightChange.ALWAYS_GREEN
            if can_trigger and light_distance_m <= light.trigger_m:
                triggered_index = light_index
                trigger_time_s = time_s
            if light_distance_m < LIGHT_VISIBILITY_M:
                elapsed_s = time_s - trigger_time_s if triggered_index == light_index else -1
                colour = compute_colour(light.change, light.red_s, elapsed_s)

        limit_kmh = limits_kmh[bisect(limit_positions_m, position_m)]
        gap_m, lead_speed_mps = lead.advance(position_m, limit_kmh)
        perception = Perception(
            light=colour,
            light_distance_m=light_distance_m,
            turn_distance_m=_compute_next_distance_m(turn_positions_m, position_m),
            sign_distance_m=_compute_next_distance_m(sign_positions_m, position_m),
            gap_m=gap_m,
            lead_speed_mps=lead_speed_mps,
            limit_kmh=limit_kmh,
        )
        speed_mps = car.speed_mps
        pedal = round(driver.choose_pedal(speed_mps, acceleration_ms2, perception), 2)
        records.append(StepRecord(position_m, speed_mps, pedal, triggered_index, perception))
        car.apply_pedal(pedal)
        acceleration_ms2 = (car.speed_mps - speed_mps) / STEP_S
        position_m += (car.speed_mps + speed_mps) / 2 * STEP_S
    return records


def _compute_next_distance_m(landmark_positions_m: list[float], position_m: float) -> float:
    """Return the distance to the next of `landmark_positions_m`, which must end with infinity."""
    index = bisect(landmark_positions_m, position_m - HANDOVER_DISTANCE_M)
    return landmark_positions_m[index] - position_m
