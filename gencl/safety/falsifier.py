"""Falsification: a search for scenarios in which an agent violates a safety requirement."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
import yaml

from gencl.driving.agent import Agent
from gencl.driving.envelope import Envelope
from gencl.driving.safeguards.parameters import SITUATIONS
from gencl.safety.lane_changes import LaneChangeTrace
from gencl.safety.monitors import VIOLATION_MESSAGES
from gencl.safety.scenarios import (
    Scenarios,
    build_route,
    compute_scenarios,
    count_dimensions,
    draw_scenarios,
)
from gencl.safety.simulation import (
    build_safety_environment,
    compute_severities,
    compute_trip_severities,
)
from gencl.traffic.route import Route
from gencl.traffic.simulator import Vehicle, simulate_trips

RANDOM_SCENARIO_COUNT = 1024
REFINEMENT_COUNT = 2
ELITE_COUNT = 8
SCENARIOS_PER_REQUIREMENT = 56  # In each refinement.
MIN_REFINEMENT_STD = 0.02  # In the unit cube.
QUEUE_ROUTE_COUNT = 6
QUEUE_LENGTH = 8


class Counterexample(NamedTuple):
    """A route on which an agent commits the violation `message`, or a trace of its lane changes."""

    message: str
    route: Route | LaneChangeTrace
    vehicle_index: int = 0  # The vehicle that commits it, if the route has several missions.

    def to_yaml(self) -> str:
        """Return the route file, which `gencl simulate` reads, or the trace."""
        content = self.route.model_dump(mode="json", exclude_defaults=True)
        comment = f"# On this route, vehicle {self.vehicle_index + 1} {self.message}.\n"
        if isinstance(self.route, LaneChangeTrace):
            comment = f"# The agent {self.message}. Each change has its inputs of Driver.step.\n"
        return comment + yaml.safe_dump(content, sort_keys=False, default_flow_style=None)


def find_failing_scenarios(agent: Agent, envelope: Envelope, seed: int) -> Scenarios:
    """Return the scenarios in which `agent` violates, with its `severity` and `message` in each.

    Random scenarios are refined by the cross-entropy method, once for each requirement: the next
    ones are drawn from a normal distribution that is fitted to the worst so far.
    """
    rng = np.random.default_rng(seed)
    program = agent.build_program()
    situations = list_testable_situations(agent)

    def evaluate_points(points: np.ndarray) -> np.ndarray:
        scenarios = compute_scenarios(points, envelope, situations)
        return compute_severities(build_safety_environment(scenarios, envelope), program)

    points = rng.random((RANDOM_SCENARIO_COUNT, count_dimensions(envelope)))
    severities = evaluate_points(points)
    for _ in range(REFINEMENT_COUNT):
        elites = points[np.argsort(-severities, axis=0, kind="stable")[:ELITE_COUNT]]
        shape = (SCENARIOS_PER_REQUIREMENT, *elites.shape[1:])
        draws = rng.normal(elites.mean(axis=0), elites.std(axis=0) + MIN_REFINEMENT_STD, shape)
        new_points = draws.reshape(-1, points.shape[1]).clip(0, 1)
        points = np.r_[points, new_points]
        severities = np.r_[severities, evaluate_points(new_points)]

    rows, requirements = np.nonzero(severities > 1)
    return compute_scenarios(points[rows], envelope, situations).with_columns(
        severity=severities[rows, requirements],
        message=pl.Series(list(VIOLATION_MESSAGES.values())).gather(requirements),
    )


def list_testable_situations(agent: Agent) -> Collection[str]:
    """Return SITUATIONS without those whose input a custom signal of `agent` has replaced."""
    shadowed = {"stop_distance_m": "stop", "speed_limit_kmh": "limit"}
    return [name for name in SITUATIONS if name not in map(shadowed.get, agent.signals)]


def find_counterexamples(agent: Agent, envelope: Envelope, seed: int) -> list[Counterexample]:
    """Return the worst route for each violation of `agent`, alone or else in a queue of copies."""
    failures = find_failing_scenarios(agent, envelope, seed)
    worst = failures.sort("severity", descending=True).unique(
        "message", keep="first", maintain_order=True
    )
    counterexamples = [
        Counterexample(row["message"], build_route(row)) for row in worst.iter_rows(named=True)
    ]
    return counterexamples or find_queue_counterexamples([agent], [envelope], seed)


def find_queue_counterexamples(
    agents: Sequence[Agent], envelopes: Sequence[Envelope], seed: int
) -> list[Counterexample]:
    """Return a route for each violation in random queues, whose vehicles cycle through `agents`."""
    length = max(QUEUE_LENGTH, len(agents))
    vehicles = [Vehicle(agents[index % len(agents)]) for index in range(length)]
    situations = set.intersection(*(set(list_testable_situations(agent)) for agent in agents))
    counterexamples = {}
    scenarios = draw_scenarios(QUEUE_ROUTE_COUNT, envelopes[0], situations, seed)
    routes = [build_route(row, length) for row in scenarios.iter_rows(named=True)]
    trips = [trip for route in routes for trip in simulate_trips(route, vehicles)]
    for agent_index, envelope in enumerate(envelopes):
        indices = [i for i in range(len(trips)) if i % length % len(agents) == agent_index]
        severities = compute_trip_severities([trips[i] for i in indices], envelope)
        for message, column in zip(VIOLATION_MESSAGES.values(), severities.T, strict=True):
            if column.max() > 1:
                route_index, vehicle_index = divmod(indices[column.argmax()], length)
                counterexamples[agent_index, message] = Counterexample(
                    f"{message} in a queue", routes[route_index], vehicle_index
                )
    return list(counterexamples.values())
