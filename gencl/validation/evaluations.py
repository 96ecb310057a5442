"""The dissertation's evaluations (chapter 6) of each driver's final agent."""

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

from gencl.config.schema import ValidationSettings
from gencl.driving.agent import Agent
from gencl.driving.agent_file import AgentFile
from gencl.engine.threads import map_parallel
from gencl.observer.episodes import Episodes
from gencl.traffic.simulator import Vehicle
from gencl.training.results import SHARED_FIT_KEY, FitKey
from gencl.validation.by_position import correlate_speeds
from gencl.validation.capability import measure_capability
from gencl.validation.comparison import Model
from gencl.validation.incidents import NO_LOG, IncidentLog
from gencl.validation.reliability import measure_reliability
from gencl.validation.routes import RecordedRoute, extract_longest_route
from gencl.validation.situations import find_learned_situations, find_recorded_situations
from gencl.validation.traits import measure_traits
from gencl.validation.yellow import measure_yellow_response

EPISODE_USE_BY_ROUTE = {"training_route": "train", "new_route": "validate"}
MAX_CORRELATED_DRIVERS = 12  # The number of pairs grows quadratically.


def evaluate_drivers(
    agent_files: Mapping[str, AgentFile],
    owners: Mapping[str, str],
    episodes: Episodes,
    baselines: Mapping[str, Model],
    settings: ValidationSettings,
    log: IncidentLog,
) -> dict[str, dict[str, Any]]:
    """Return the metrics of each driver in `agent_files`, omitting those that lack data.

    `owners` maps each driver to the name of their agent, which is theirs or EVERYONE. The traits
    of the shared agent are under "shared_traits", since they are no person's.
    """
    # The shared agent is simulated once for each of its drivers, and logged for the first.
    first_drivers = {owners[driver]: driver for driver in reversed(list(agent_files))}
    routes = {
        route_key: _extract_routes(episodes.filter(use=use), agent_files)
        for route_key, use in EPISODE_USE_BY_ROUTE.items()
    }

    def evaluate_driver(driver: str) -> dict[str, Any]:
        agent_file = agent_files[driver]
        assert agent_file.training
        vehicle = Vehicle.from_file(agent_file)
        agent = vehicle.agent

        metrics: dict[str, Any] = {}
        training_episodes = episodes.filter(driver=driver, use="train")
        if len(training_episodes):
            sample = training_episodes.sample(settings.sample_minutes, 0)
            metrics["capability"] = measure_capability(agent, sample)

        owner = owners[driver]
        owner_log = log if first_drivers[owner] == driver else NO_LOG
        is_shared = owner != driver
        situations = find_learned_situations(agent) & find_recorded_situations(
            episodes.select_training(driver=None if is_shared else driver)
        )
        envelope = agent_file.training.envelope
        metrics["shared_traits" if is_shared else "traits"] = measure_traits(
            agent, envelope, situations, owner_log.bind("traits", owner)
        )
        metrics["yellow_response"] = measure_yellow_response(
            agent, envelope, situations, owner_log.bind("yellow", owner)
        )
        metrics["long_run"] = measure_reliability(
            vehicle, settings.long_run_minutes, log=owner_log.bind("long_run", owner)
        )
        metrics["endurance"] = measure_reliability(
            vehicle,
            settings.endurance_hours * 60,
            has_cycle_drift=True,
            log=owner_log.bind("endurance", owner),
        )

        for route_key, routes_by_driver in routes.items():
            if driver not in routes_by_driver:
                continue
            route = routes_by_driver[driver]
            profiles = {"agent": route.simulate_agent(agent, log.bind(route_key, owner))} | {
                name: route.simulate_agent(model)
                for name, model in _select_driver_fits(baselines, driver).items()
            }
            metrics[route_key] = {
                name: route.compare_profile(profile) for name, profile in profiles.items()
            }
            # The shared agent's incidents on another route are logged for that route's driver.
            other_log = NO_LOG if is_shared else log.bind("other_routes", owner)
            metrics[f"{route_key}_correlations"] = _correlate_drivers(
                agent, route, routes_by_driver, other_log
            )
        return metrics

    return dict(zip(agent_files, map_parallel(evaluate_driver, list(agent_files)), strict=True))


def _extract_routes(episodes: Episodes, drivers: Iterable[str]) -> dict[str, RecordedRoute]:
    routes = {driver: extract_longest_route(episodes.filter(driver=driver)) for driver in drivers}
    return {driver: route for driver, route in routes.items() if route is not None}


def _select_driver_fits(models: Mapping[str, Model], driver: str) -> dict[str, Agent]:
    """Return each model's final fit for `driver`, falling back to its shared fit."""
    return {
        name: model.get(FitKey(driver, None)) or model[SHARED_FIT_KEY]
        for name, model in models.items()
    }


def _correlate_drivers(
    agent: Agent,
    driver_route: RecordedRoute,
    routes_by_driver: Mapping[str, RecordedRoute],
    log: IncidentLog,
) -> dict[str, dict[str, float | None]]:
    """Return speed correlations with each driver's recording in `routes_by_driver`.

    "agent" correlates `agent` on that driver's route, and "agreed" excludes the lights at which the
    two decided differently. "person" correlates the recording in `driver_route`, on the same road.
    """
    correlations: dict[str, dict[str, float | None]] = {"agent": {}, "agreed": {}, "person": {}}
    for driver, route in islice(routes_by_driver.items(), MAX_CORRELATED_DRIVERS):
        profile = route.simulate_agent(agent, NO_LOG if route is driver_route else log)
        correlations["agent"][driver] = correlate_speeds(profile, route.profile)
        correlations["agreed"][driver] = route.compute_agreed_correlation(profile)
        if driver_route.has_same_road(route):
            correlations["person"][driver] = correlate_speeds(driver_route.profile, route.profile)
    return correlations
