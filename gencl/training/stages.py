"""The stages that learn rules. Each delegates to the algorithm that `config.method` selects."""

from collections.abc import Mapping
from dataclasses import replace

from gencl.config.stage_config import (
    ContextConfig,
    InitializationConfig,
    SentinelConfig,
    WholeAgentConfig,
)
from gencl.errors import InputError
from gencl.observer.episodes import Episodes
from gencl.observer.idle_drivers import MIN_DRIVING_SPEED_KMH
from gencl.training.algorithms import ALGORITHMS
from gencl.training.lane_changes import adapt_lane_changes, add_lane_changes
from gencl.training.layers import learn_layer, merge_layers
from gencl.training.results import (
    SHARED_FIT_KEY,
    Cars,
    FitKey,
    Fits,
    MapReduce,
    TrainingResult,
    list_driver_fit_keys,
    list_personal_fit_keys,
)
from gencl.training.update import prepare_update
from gencl.training.update_scope import restrict_trainer


def initialize_agents(config: InitializationConfig, episodes: Episodes, cars: Cars) -> MapReduce:
    """Build the initial agents: one shared agent per fold, or without pooling one per driver."""
    algorithm = ALGORITHMS[config.method]

    def compute_fit(fit_key: FitKey) -> TrainingResult:
        trainer = algorithm.build_trainer(episodes, config, fit_key)
        if config.prior_agent:
            return prepare_update(trainer, config.prior_agent)
        car = cars[FitKey(None, fit_key.fold)].car
        agent = algorithm.build_initial_agent(trainer, config.layout, car)
        return algorithm.fit_initial_agent(trainer, agent)

    peak_speed_kmh = episodes.select_training().get_values("speed_kmh").max()
    if peak_speed_kmh < MIN_DRIVING_SPEED_KMH:
        raise InputError(
            f"speed_kmh is at most {peak_speed_kmh:.1f} in the training drives, so they show no"
            f" driving to learn. Add drives that reach {MIN_DRIVING_SPEED_KMH} km/h, or check the"
            " unit of the speed column."
        )
    fit_keys = list(cars) if config.pooling else list_driver_fit_keys(episodes, cars)
    return MapReduce(fit_keys, compute_fit)


def learn_context(
    config: ContextConfig,
    episodes: Episodes,
    starter: Fits,
    training_sets: Mapping[str, Episodes],
    contexts: Mapping[str, Fits],
) -> MapReduce:
    """Learn the action rule of `config.context`, given the `contexts` of the lower layers."""
    algorithm = ALGORITHMS[config.method]

    def compute_fit(fit_key: FitKey) -> TrainingResult:
        training_set = training_sets[config.context]
        return learn_layer(
            algorithm.build_trainer(episodes, config, fit_key),
            merge_layers(starter, contexts, fit_key),
            episodes=training_set.select_training(fit_key.fold, fit_key.driver),
            pooled_episodes=training_set.select_training(fit_key.fold),
            evolve_action=algorithm.evolve_action,
        )

    return MapReduce(list(starter), compute_fit)


def learn_sentinels(
    config: SentinelConfig, episodes: Episodes, starter: Fits, contexts: Mapping[str, Fits]
) -> MapReduce:
    """Combine the action rules in `contexts` into one agent, and learn its sentinels."""
    algorithm = ALGORITHMS[config.method]

    def compute_fit(fit_key: FitKey) -> TrainingResult:
        if not contexts:
            return starter[fit_key]
        trainer = algorithm.build_trainer(episodes, config, fit_key)
        layered = merge_layers(starter, contexts, fit_key)
        return algorithm.evolve_sentinels(trainer, starter[fit_key], layered)

    return MapReduce(list(starter), compute_fit)


def learn_jointly(config: WholeAgentConfig, episodes: Episodes, sentinels: Fits) -> MapReduce:
    """Refine all rules of each agent together, or update the prior agent if there is one.

    Lane changes do not depend on the other rules, and are learned last.
    """
    algorithm = ALGORITHMS[config.method]

    def compute_fit(fit_key: FitKey) -> TrainingResult:
        trainer = algorithm.build_trainer(episodes, config, fit_key)
        previous = sentinels[fit_key]
        if previous.prior_file:
            trainer = restrict_trainer(trainer, previous.prior_file)
            result = algorithm.update_agent(trainer, previous.agent)
            result = replace(result, prior_file=previous.prior_file)
        else:
            result = algorithm.run_joint_pass(trainer, previous)
        return add_lane_changes(result, trainer.episodes, config)

    return MapReduce(list(sentinels), compute_fit)


def personalize_agents(config: WholeAgentConfig, episodes: Episodes, joint: Fits) -> MapReduce:
    """Derive each driver's agent from the shared one. Without pooling there is nothing to do."""
    algorithm = ALGORITHMS[config.method]

    def compute_fit(fit_key: FitKey) -> TrainingResult:
        trainer = algorithm.build_trainer(episodes, config, fit_key)
        shared = joint[FitKey(None, fit_key.fold)]
        result = algorithm.run_personal_pass(restrict_trainer(trainer, shared.prior_file), shared)
        return adapt_lane_changes(replace(result, prior_file=None), trainer.episodes)

    fit_keys = list_personal_fit_keys(episodes, joint) if SHARED_FIT_KEY in joint else []
    return MapReduce(fit_keys, compute_fit)
