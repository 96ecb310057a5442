"""The `validate` stage: scores agents and baselines on training and held-out drives."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from gencl.config.stage_config import ValidationConfig
from gencl.driving.agent import Agent
from gencl.driving.agent_file import COMMON_SENSE, AgentFile
from gencl.driving.completion import build_safeguards
from gencl.driving.inputs import EVERYONE
from gencl.driving.population import PopulationFile
from gencl.heterogeneity.noise import WITHIN_DRIVER_NOISE
from gencl.heterogeneity.sampling import sample_safe_agents
from gencl.observer.envelope import compute_envelope
from gencl.observer.episodes import Episodes
from gencl.rules.tree import count_nodes
from gencl.settings import parse_yaml, validate_settings
from gencl.training.results import SHARED_FIT_KEY, Baselines, Cars, FitKey, Fits, get_agents
from gencl.validation.card import MAX_CARD_AGENTS, Card, measure_card
from gencl.validation.card_conditions import choose_limit_kmh
from gencl.validation.comparison import Comparison, Model
from gencl.validation.counterexamples import log_counterexamples
from gencl.validation.default_rule_share import count_controlled_steps, summarize_default_rules
from gencl.validation.evaluations import evaluate_drivers
from gencl.validation.held_out import describe_held_out
from gencl.validation.incidents import Incident, IncidentLog, serialize_incidents
from gencl.validation.lane_changes import score_lane_changes
from gencl.validation.recorded_card import measure_recorded_card
from gencl.validation.replay_incidents import log_joined_replays, log_replays, log_seeded_replays
from gencl.validation.variability import score_variability

ROUTE_BASELINES = ("idm", "idm_per_driver", "common_sense")  # These also drive whole routes.
PER_DRIVER_SUFFIX = "_per_driver"


def validate_agents(
    config: ValidationConfig,
    episodes: Episodes,
    cars: Cars,
    starter: Fits,
    contexts: Mapping[str, Fits],
    sentinels: Fits,
    joint: Fits,
    personal: Fits,
    agents: Mapping[str, str],
    population: str,
    traffic: Mapping[str, Any],
    baselines: Mapping[FitKey, Baselines],
) -> tuple[dict[str, Any], pl.DataFrame, dict[str, Any]]:
    """Return the study's metrics, the agents' replay traces, and their responses to yellow."""
    models: dict[str, Model] = {"agent": get_agents({**joint, **personal})}
    if personal:
        models["everyone"] = get_agents(joint)
    if baselines:
        if config.initial_agent_label:
            models[config.initial_agent_label] = _add_safeguards(
                get_agents(starter), models["agent"], episodes
            )
        models |= _group_baselines(baselines)

    comparison = Comparison(episodes, models, config.validation, config.seed)
    agent_files = AgentFile.parse_by_driver(agents, episodes.drivers, comparison.drivers)
    # A driver without a personal fit has the shared agent, which is theirs only if they are alone.
    shared_owner = EVERYONE if len(episodes.drivers) > 1 else episodes.drivers[0]
    owners = {
        driver: driver if (driver, None) in models["agent"] else shared_owner
        for driver in episodes.drivers
    }
    traffic = dict(traffic)
    incidents = [Incident(**fields) for fields in traffic.pop("incidents", ())]
    log = IncidentLog(incidents, _compute_turn_bounds_kmh(episodes, owners))
    log_replays(comparison, shared_owner, log)
    log_seeded_replays(comparison.splits["held_out"], agent_files, owners, log)

    metrics = {
        "simulated": config.is_simulated,
        **comparison.compute_metrics(log),
        "held_out_data": describe_held_out(episodes, comparison.folds),
        "beaten_by": comparison.find_better_baselines(),
        "stretches": _compare_joined_episodes(episodes, models, config, shared_owner, log),
        "scatter": score_variability(comparison, episodes, config.budget_share),
        "car": _summarize_cars(cars),
        "traffic": traffic,
        "card": _measure_cards(config, episodes, agent_files, owners, population, models, log),
        "rule_nodes": _summarize_rule_sizes(agent_files.values()),
        **score_lane_changes(episodes, models["agent"], config.seed),
    }
    _add_default_rule_shares(metrics, comparison, episodes)

    route_baselines = {name: models[name] for name in ROUTE_BASELINES if name in models}
    evaluations = evaluate_drivers(
        agent_files, owners, episodes, route_baselines, config.validation, log
    )
    layers = {**contexts, "sentinels": sentinels}
    yellow_responses = {}
    for driver, evaluation in evaluations.items():
        yellow_responses[driver] = evaluation.pop("yellow_response")
        metrics["drivers"][driver] |= evaluation
        metrics["drivers"][driver]["layer_fitness"] = _get_layer_fitness(layers, driver)

    log_counterexamples(agent_files, owners, log)
    metrics["incidents"] = serialize_incidents(incidents)
    return metrics, comparison.build_trace_table(), yellow_responses


def _add_safeguards(model: Model, learned: Model, episodes: Episodes) -> Model:
    """Return `model` with safeguards if the `learned` agents have them, for a fair comparison."""
    if not any(agent.safeguards for agent in learned.values()):
        return model
    guarded = {}
    for fit_key, agent in model.items():
        envelope = compute_envelope(episodes.select_training(fit_key.fold, fit_key.driver))
        guarded[fit_key] = replace(agent, safeguards=build_safeguards(agent, envelope))
    return guarded


def _compute_turn_bounds_kmh(
    episodes: Episodes, owners: Mapping[str, str]
) -> dict[str | None, float | None]:
    """Return the speed above which each owner's agent misses a turn. None is the population."""
    training = episodes.select_training()
    shared_bound_kmh = compute_envelope(training).turn_bound_kmh
    bounds_kmh: dict[str | None, float | None] = dict.fromkeys((None, EVERYONE), shared_bound_kmh)
    for driver in set(owners.values()).intersection(training.drivers):
        bounds_kmh[driver] = compute_envelope(training.filter(driver=driver)).turn_bound_kmh
    return bounds_kmh


def _add_default_rule_shares(
    metrics: dict[str, Any], comparison: Comparison, episodes: Episodes
) -> None:
    """Add "default_rules" to `metrics` and to each of its drivers that has held-out episodes."""
    tables = [
        count_controlled_steps(
            comparison.models["agent"][fit_key],
            episodes.select_training(fit_key.fold, fit_key.driver),
            held_out,
            replays,
        )
        for fit_key, held_out, replays in comparison.list_agent_replays("held_out")
    ]
    metrics["default_rules"] = {}
    if not tables:
        return
    counts = pl.concat(tables)
    metrics["default_rules"] = summarize_default_rules(counts)
    for driver, driver_metrics in metrics["drivers"].items():
        if len(driver_counts := counts.filter(driver=driver)):
            driver_metrics["default_rules"] = summarize_default_rules(driver_counts)


def _group_baselines(baselines: Mapping[FitKey, Baselines]) -> dict[str, dict[FitKey, Agent]]:
    """Return `baselines` by model name and then by fit key, plus the common-sense agent."""
    models: dict[str, dict[FitKey, Agent]] = {}
    for fit_key, fit in baselines.items():
        suffix = "" if fit_key.driver is None else PER_DRIVER_SUFFIX
        for name, agent in fit.models.items():
            models.setdefault(name + suffix, {})[fit_key] = agent
    # A per-driver model falls back to the shared fits for drivers who have no fit.
    for name, model in models.items():
        if name.endswith(PER_DRIVER_SUFFIX):
            model.update(models[name.removesuffix(PER_DRIVER_SUFFIX)])
    common_sense = AgentFile.load(COMMON_SENSE).build_agent()
    models["common_sense"] = dict.fromkeys(models["idm"], common_sense)
    return models


def _compare_joined_episodes(
    episodes: Episodes,
    models: Mapping[str, Model],
    config: ValidationConfig,
    shared_owner: str,
    log: IncidentLog,
) -> dict[str, Any]:
    """Return the held-out metrics with contiguous following episodes joined, if there are any."""
    joined = episodes.join_following(len(episodes))
    if len(joined) == len(episodes):
        return {}
    comparison = Comparison(joined, models, config.validation, config.seed, ["held_out"])
    log_joined_replays(comparison, episodes, shared_owner, log)
    return {
        "held_out": comparison.summarize_split("held_out"),
        "differences": comparison.compute_differences(),
        "beaten_by": comparison.find_better_baselines(),
    }


def _measure_cards(
    config: ValidationConfig,
    episodes: Episodes,
    agent_files: Mapping[str, AgentFile],
    owners: Mapping[str, str],
    population_yaml: str,
    models: Mapping[str, Model],
    log: IncidentLog,
) -> dict[str, Card]:
    """Return the cards of the agents and, where the data allow, of the recordings and the IDM."""
    agents = _sample_card_agents(population_yaml, config.seed)
    logs = [log.bind("card", None)] * len(agents)
    if not agents:
        agents = [agent_file.build_agent() for agent_file in agent_files.values()]
        logs = [log.bind("card", owners[driver]) for driver in agent_files]
    limit_kmh = choose_limit_kmh(agents[:MAX_CARD_AGENTS])
    cards = {"agents": measure_card(agents, logs, limit_kmh)}
    sample = episodes.filter(use="train").sample(config.validation.sample_minutes, config.seed)
    if len(sample):
        cards["recordings"] = measure_recorded_card(sample, limit_kmh)

    # An IDM that was calibrated without a lead has no meaningful traffic measures.
    training = episodes.select_training()
    if "idm_as_agents" in models and training.has_values("lead_gap_m"):
        idm = models.get("idm_as_agents_per_driver", models["idm_as_agents"])
        idm_agents = [idm.get(FitKey(driver, None), idm[SHARED_FIT_KEY]) for driver in agent_files]
        cards["idm"] = measure_card(idm_agents, limit_kmh=limit_kmh)
        if not training.has_values("light"):
            cards["idm"].pop("stopping_percent", None)
    return cards


def _sample_card_agents(population_yaml: str, seed: int) -> list[Agent]:
    """Return draws from the population, or [] if it cannot be sampled."""
    population = validate_settings(
        PopulationFile, parse_yaml(population_yaml, "population"), "population"
    )
    base_file = population.agent
    if population.spread and base_file and base_file.training and not population.unsound:
        envelope = base_file.training.envelope
        return sample_safe_agents(
            base_file.build_agent(),
            population.spread,
            envelope,
            MAX_CARD_AGENTS,
            seed,
            WITHIN_DRIVER_NOISE,
        )
    return []


def _summarize_rule_sizes(agent_files: Iterable[AgentFile]) -> dict[str, int]:
    node_counts = sorted(
        count_nodes(tree)
        for agent_file in agent_files
        for tree in agent_file.build_agent().remove_response_time().rules.values()
    )
    return {"median": node_counts[len(node_counts) // 2], "largest": node_counts[-1]}


def _get_layer_fitness(layers: Mapping[str, Fits], driver: str) -> dict[str, float]:
    """Return each layer's final best fitness (Table 5), from the fit of `driver` or else SHARED."""
    fitness_by_layer = {}
    for name, fits in layers.items():
        fit = fits.get(FitKey(driver, None)) or fits[SHARED_FIT_KEY]
        if fit.curves:
            last_curve = list(fit.curves.values())[-1]
            best_fitness, *_ = last_curve[-1]
            fitness_by_layer[name] = round(best_fitness, 3)
    return fitness_by_layer


def _summarize_cars(cars: Cars) -> dict[str, Any]:
    """Return the final car model's limits, and the relative speed error of its pedal replays."""
    car = cars[SHARED_FIT_KEY].car
    metrics = {
        "pedals": car.drivetrain is not None,
        "strongest_ms2": car.max_acceleration_ms2,
        "hardest_ms2": car.max_deceleration_ms2,
    }
    fits_by_split = {"training": [cars[SHARED_FIT_KEY]], "held_out": list(cars.values())}
    for split, fits in fits_by_split.items():
        error_sum = sum(fit.errors[split][0] for fit in fits)
        speed_sum = sum(fit.errors[split][1] for fit in fits)
        if speed_sum:
            metrics[f"{split}_error_percent"] = round(100 * error_sum / speed_sum, 2)
    return metrics
