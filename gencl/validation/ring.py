"""The flow of a mix of agents on a single-lane ring road, and its maximum: the capacity."""

import math
from collections.abc import Sequence
from itertools import cycle, islice
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar

from gencl.driving.agent import Agent
from gencl.rules.primitives import STEP_S
from gencl.traffic.route import Limit, Mission, Route
from gencl.traffic.simulator import Trip, Vehicle, simulate_trips
from gencl.validation.incidents import NO_LOG, IncidentLog

RING_DURATION_S = 300
AVERAGING_DURATION_S = 120
MIN_VEHICLE_COUNT = 20  # For the capacity. Each agent drives the same number of vehicles.
LOG_DENSITY_GRID = np.log(np.geomspace(5, 120, 8))  # Of veh/km. The ends only bound the search.
DENSITY_TOLERANCE = 0.03  # Relative, of the density at capacity.


class LoggedAgent(NamedTuple):
    agent: Agent
    log: IncidentLog = NO_LOG


class TrafficState(NamedTuple):
    density_veh_km: float
    speed_kmh: float

    @property
    def flow_veh_h(self) -> float:
        return self.density_veh_km * self.speed_kmh


def simulate_agents(
    agents: Sequence[LoggedAgent], limit_kmh: float, **route_fields: Any
) -> list[Trip]:
    """Return and log the trips of `agents` on a route that has `limit_kmh` throughout."""
    route = Route(limits=(Limit(at_m=0, kmh=limit_kmh),), **route_fields)
    trips = simulate_trips(route, [Vehicle(agent) for agent, _ in agents])
    for (_, log), trip in zip(agents, trips, strict=True):
        log.add_trip(trip)
    return trips


def cycle_agents(agents: Sequence[LoggedAgent], count: int, offset: int = 0) -> list[LoggedAgent]:
    return list(islice(cycle(agents), offset, offset + count))


def measure_ring_state(
    agents: Sequence[LoggedAgent], vehicle_count: int, density_veh_km: float, limit_kmh: float
) -> TrafficState:
    """Return the final state of `vehicle_count` vehicles that start at rest, evenly spaced."""
    length_m = 1000 * vehicle_count / density_veh_km
    missions = [
        Mission(start_m=length_m * (1 - (index + 1) / vehicle_count))
        for index in range(vehicle_count)
    ]
    trips = simulate_agents(
        cycle_agents(agents, vehicle_count),
        limit_kmh,
        length_m=length_m,
        loop=True,
        minutes=RING_DURATION_S / 60,
        missions=missions,
    )
    window_steps = round(AVERAGING_DURATION_S / STEP_S)
    speed_kmh = np.mean([trip.columns["speed_kmh"][-window_steps:] for trip in trips])
    return TrafficState(density_veh_km, float(speed_kmh))


def measure_capacity(agents: Sequence[Agent], limit_kmh: float) -> TrafficState:
    """Return the state of maximum flow, found by a grid search and refined by Brent's method.

    The ring's length varies and its vehicles do not, so every density has the same mix. The flow
    may have a second, local maximum at the speed where safeguards take over.
    """
    mix = [LoggedAgent(agent) for agent in agents]
    vehicle_count = len(agents) * math.ceil(MIN_VEHICLE_COUNT / len(agents))
    states = []

    def measure_negative_flow(log_density: float) -> float:
        states.append(measure_ring_state(mix, vehicle_count, math.exp(log_density), limit_kmh))
        return -states[-1].flow_veh_h

    best_index = 1 + np.argmin(list(map(measure_negative_flow, LOG_DENSITY_GRID[1:-1])))
    bounds = LOG_DENSITY_GRID[[best_index - 1, best_index + 1]]
    minimize_scalar(measure_negative_flow, bounds=bounds, options={"xatol": DENSITY_TOLERANCE})
    return max(states, key=lambda state: state.flow_veh_h)
