"""The `population` stage: fits a trait distribution and compares it with held-out traffic."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from gencl.config.stage_config import PopulationConfig
from gencl.driving.agent import Agent
from gencl.driving.agent_file import AgentFile
from gencl.driving.population import PopulationFile, TraitDistribution, Trucks
from gencl.engine.threads import map_parallel
from gencl.heterogeneity.arrivals import Arrivals, Measures, select_free_arrivals
from gencl.heterogeneity.final_agents import build_agent_file
from gencl.heterogeneity.sampling import SamplingError, sample_safe_agents
from gencl.observer.episodes import Episodes
from gencl.observer.updated_envelope import compute_updated_envelope
from gencl.rules.tree import round_significant
from gencl.training.lane_changes import has_lanes, select_main_vehicles, select_vehicles
from gencl.training.replay import replay_agents
from gencl.training.results import SHARED_FIT_KEY, FitKey, Fits, derive_fit_seed
from gencl.validation.distributions import (
    OBSERVED,
    compare_distributions,
    concatenate_measures,
    estimate_chance_distance,
)
from gencl.validation.incidents import Incident, IncidentLog

MIN_DRIVE_COUNT = 30
MIN_TRUCK_COUNT = 10
SAMPLED_AGENTS_PER_FOLD = 60

# The held-out arrivals of one fold, and the agents of each model that is compared on them.
Trial = tuple[Arrivals, Mapping[str, Sequence[Agent]]]


def fit_population(
    config: PopulationConfig, episodes: Episodes, joint: Fits, personal: Fits
) -> tuple[str, dict[str, Any]]:
    """Return the text of population.yaml and the population's held-out traffic metrics.

    Both are empty unless there is a shared agent, no personal fit or reward, and
    MIN_DRIVE_COUNT drives.
    """
    drive_count = episodes.select_training().index.select("driver", "drive").n_unique()
    if (
        drive_count < MIN_DRIVE_COUNT
        or SHARED_FIT_KEY not in joint
        or personal
        or config.has_reward
    ):
        return PopulationFile().to_yaml(), {}
    # Imported late, because loading scipy.stats takes longer than the early return above.
    from gencl.heterogeneity.population import learn_trait_distribution

    agents = {fit_key: fit.agent.remove_unused() for fit_key, fit in joint.items()}

    if has_lanes(episodes):
        from gencl.heterogeneity.motorway import learn_base_agent

        # Folds would be compared with arrivals at lights, which such a road does not have.
        training = episodes.select_training()
        agent = learn_base_agent(agents[SHARED_FIT_KEY], training, config)
        agents = {SHARED_FIT_KEY: agent}

    def learn_fold_distribution(fit_key: FitKey) -> TraitDistribution:
        training = episodes.select_training(fit_key.fold)
        if has_lanes(training):
            training = select_main_vehicles(training)
        seed = derive_fit_seed(config.seed, fit_key)
        return learn_trait_distribution(agents[fit_key], training, config, seed)

    distributions = dict(
        zip(agents, map_parallel(learn_fold_distribution, list(agents)), strict=True)
    )
    agent_file = build_agent_file(
        agents[SHARED_FIT_KEY],
        episodes.select_training(),
        (),
        config,
        prior_file=joint[SHARED_FIT_KEY].prior_file,
    )
    population = PopulationFile(
        spread=distributions[SHARED_FIT_KEY],
        agent=agent_file,
        trucks=_fit_trucks(agent_file, episodes.select_training(), config),
    )

    trials: list[Trial] = []
    incidents: list[Incident] = []
    for fit_key, agent in agents.items():
        envelope = compute_updated_envelope(
            episodes.select_training(fit_key.fold), joint[fit_key].prior_file
        )
        seed = derive_fit_seed(config.seed, fit_key)
        try:
            draws = sample_safe_agents(
                agent, distributions[fit_key], envelope, SAMPLED_AGENTS_PER_FOLD, seed
            )
        except SamplingError as error:
            failure = {"unsound": str(error)}
            if fit_key == SHARED_FIT_KEY:
                population = population.model_copy(update=failure)
            return population.to_yaml(), failure
        held_out = episodes.select_held_out(fit_key.fold)
        held_out = held_out.sample(config.held_out_minutes, config.seed)
        # `Arrivals` sets its own entry speeds, from which a stop may be impossible. Incidents are
        # therefore counted in replays from the recorded state.
        log = IncidentLog(incidents, {None: envelope.turn_bound_kmh}, "population")
        if len(held_out):
            for replays in replay_agents(draws, held_out):
                log.add_replays(held_out, replays)
        free_arrivals = select_free_arrivals(held_out)
        if free_arrivals:
            arrivals = Arrivals(free_arrivals, envelope.cruise_kmh)
            trials.append((arrivals, {"population": draws, "copies": [agent]}))

    traffic_metrics = compare_with_traffic(trials) if trials else {}
    if incidents:
        traffic_metrics["incidents"] = list(map(asdict, incidents))
    return population.to_yaml(), traffic_metrics


def _fit_trucks(file: AgentFile, episodes: Episodes, config: PopulationConfig) -> Trucks | None:
    """Return the population of the trucks, if `episodes` has enough of them beside the cars."""
    from gencl.heterogeneity.motorway import build_truck_agent
    from gencl.heterogeneity.population import learn_trait_distribution

    if not has_lanes(episodes) or select_main_vehicles(episodes) is episodes:
        return None
    trucks = select_vehicles(episodes, is_truck=True)
    if trucks.index.select("driver", "drive").n_unique() < MIN_TRUCK_COUNT:
        return None
    agent = build_truck_agent(file.build_agent(), trucks)
    share = trucks.get_values("speed_kmh").sum() / episodes.get_values("speed_kmh").sum()
    return Trucks(
        share=round_significant(share),
        spread=learn_trait_distribution(agent, trucks, config, config.seed),
        agent=AgentFile.from_agent(agent, file.driver, file.training),
    )


def compare_with_traffic(trials: Sequence[Trial]) -> dict[str, Any]:
    """Return metrics that compare each model with the observed traffic, pooled over `trials`.

    In each trial, every agent of each model drives every episode.
    """
    batches: dict[str, list[Measures]] = {OBSERVED: [arrivals.observed for arrivals, _ in trials]}
    for arrivals, models in trials:
        for name, agents in models.items():
            batches.setdefault(name, []).extend(map_parallel(arrivals.simulate_agent, agents))
    pooled = {source: concatenate_measures(measures) for source, measures in batches.items()}

    metrics: dict[str, Any] = {"approaches": sum(arrivals.episode_count for arrivals, _ in trials)}
    stop_flags = {source: measures.pop("stopped_at_yellow") for source, measures in pooled.items()}
    if len(stop_flags[OBSERVED]):
        metrics["yellow_decisions"] = len(stop_flags[OBSERVED])
        metrics["share_stopping_at_yellow"] = {
            source: round(float(flags.mean()), 3)
            for source, flags in stop_flags.items()
            if len(flags)
        }
    for name, comparison in compare_distributions(pooled).items():
        chance_distance = estimate_chance_distance(pooled[OBSERVED][name])
        metrics[name] = comparison | {"chance_distance": chance_distance}
    return metrics
