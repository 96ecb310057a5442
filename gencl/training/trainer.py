"""The data, loss and constraints with which one agent is trained."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Generic, TypeVar

import numpy as np
import polars as pl

from gencl.config.stage_config import AgentLayout, TrainingConfig, WholeAgentConfig
from gencl.driving.agent import Agent
from gencl.driving.agent_file import AgentFile
from gencl.driving.car import Car
from gencl.driving.completion import build_safeguards
from gencl.driving.envelope import Envelope
from gencl.driving.hierarchy import RESPONSE_TIME, SENTINEL_PREFIX, get_sentinel_name
from gencl.driving.safeguards.parameters import SITUATION_INPUTS, Safeguards
from gencl.driving.signals import build_custom_signals, build_signal_scope, merge_signals
from gencl.engine.environment import Environment
from gencl.evolution.optimization.optimizer import optimize_parameters
from gencl.evolution.optimization.parameters import extract_group, parameterize_tree
from gencl.evolution.settings import EvolutionSettings
from gencl.evolution.task import Task
from gencl.observer.episodes import Episodes
from gencl.observer.updated_envelope import compute_updated_envelope
from gencl.rules.primitives import STEP_S
from gencl.rules.program import Program, find_dependencies, find_inputs, slice_program
from gencl.rules.text import Scope
from gencl.rules.tree import Constant, find_names, list_constants
from gencl.safety.scenarios import draw_scenarios
from gencl.safety.simulation import build_safety_environment
from gencl.training.domain import build_driving_domain
from gencl.training.loss import build_closed_loop
from gencl.training.results import SHARED_FIT_KEY, FitKey, derive_fit_seed

ConfigT = TypeVar("ConfigT", bound=TrainingConfig)
ConfigT_co = TypeVar("ConfigT_co", bound=TrainingConfig, covariant=True)

# Prior standard deviations, relative to the magnitude of each constant.
INITIAL_PRIOR_STD = 0.7  # for the constants of a default rule
REFIT_PRIOR_STD = 0.5  # for constants that were fitted before
MAX_JOINED_EPISODES = 4
MAX_SAMPLE_SIZE = 900  # A term must then reduce the loss by about 1 %, however large the data set.
MIN_RESPONSE_TIME_S = 0.01  # equivalent to no response time
MAX_RESPONSE_TIME_S = 3
CONSTRAINT_SCENARIO_COUNT = 16
MAX_GROUPS = 6
MIN_EPISODES_PER_GROUP = 12


@dataclass(frozen=True)
class Trainer(Generic[ConfigT_co]):
    episodes: Episodes  # of one driver or of all, without those that are held out
    config: ConfigT_co
    seed: int
    # Whether the loss joins consecutive car-following episodes into longer ones.
    joins_following: bool = True
    prior_file: AgentFile | None = None  # In an update, the agent whose envelope is extended.

    @staticmethod
    def from_episodes(
        episodes: Episodes,
        config: ConfigT,
        fit_key: FitKey = SHARED_FIT_KEY,
        joins_following: bool = True,
    ) -> "Trainer[ConfigT]":
        """Return a trainer for those of `episodes` that `fit_key` may be trained on."""
        training_episodes = episodes.select_training(fit_key.fold, fit_key.driver)
        seed = derive_fit_seed(config.seed, fit_key)
        return Trainer(training_episodes, config, seed, joins_following)

    @cached_property
    def signal_program(self) -> Program:
        """The definitions of the custom signals and the standard ones."""
        custom_signals = build_custom_signals(self.config.custom_inputs, self.envelope.usual)
        return merge_signals(custom_signals, contexts=self.config.conditions)

    @cached_property
    def signal_scope(self) -> Scope:
        """The signals whose inputs all have values in the episodes."""
        missing_inputs = {
            name for name in self.episodes.columns if not self.episodes.has_values(name)
        }
        return {
            name: value_type
            for name, value_type in build_signal_scope(self.config.custom_inputs).items()
            if name in self.signal_program
            and not find_dependencies(self.signal_program, [name]) & missing_inputs
        }

    @cached_property
    def envelope(self) -> Envelope:
        return compute_updated_envelope(self.episodes, self.prior_file)

    @cached_property
    def group_drivers(self) -> list[str]:
        """The drivers who have separate constants during the search for a shared structure."""
        counts = self.episodes.index.group_by("driver", maintain_order=True).len()
        eligible = counts.filter(pl.col("len") >= MIN_EPISODES_PER_GROUP)["driver"].to_list()
        if len(eligible) < max(2, len(counts) / 2):
            return []
        return eligible[:: math.ceil(len(eligible) / MAX_GROUPS)]

    @cached_property
    def _build_safety_environment(self) -> Callable[[frozenset[str]], Environment]:
        """A function from situations to their test scenarios, cached for this trainer only."""

        @cache
        def build_environment(situations: frozenset[str]) -> Environment:
            selections = [situations, {"road"}] if "road" in situations else [situations]
            scenarios = pl.concat(
                draw_scenarios(CONSTRAINT_SCENARIO_COUNT, self.envelope, selection, seed=0)
                for selection in selections
            )
            return build_safety_environment(scenarios, self.envelope, is_constraint=True)

        return build_environment

    def build_empty_agent(self, layout: AgentLayout, car: Car) -> Agent:
        """Return an agent with no rules, and only the contexts whose signals are in the data."""
        car_program = car.build_program(layout.command)
        agent = Agent({}, layout.parents, car_program, layout.transitions, self.signal_program)
        unobservable_contexts = {
            context
            for context in layout.parents
            if not find_names(self.config.conditions[context]) <= set(self.signal_scope)
        }
        return agent.remove_contexts(unobservable_contexts - {agent.root})

    def build_environment(
        self,
        episodes: Episodes | None = None,
        balance: float = 0,
        group_drivers: Sequence[str] = (),
    ) -> tuple[Environment, Episodes]:
        """Return the environment that computes the loss, and the episode sample that it uses.

        `episodes` defaults to the trainer's, and `balance` is as in `Episodes.sample`. If there
        are `group_drivers`, only their episodes are used, with one group for each driver.
        """
        if episodes is None:
            episodes = self.episodes
        if group_drivers:
            episodes = episodes.filter(pl.col("driver").is_in(group_drivers))
        episodes = replace(episodes, index=episodes.index.with_columns(weight=1.0))
        if self.joins_following:
            episodes = episodes.join_following(MAX_JOINED_EPISODES, stride=2)
        # Sampling overwrites the weights, but a joined episode must count as all of its parts.
        episodes = replace(episodes, index=episodes.index.with_columns(joined_count="weight"))
        sample = episodes.sample(self.config.sample_minutes, self.seed, balance)
        weight = pl.col("weight") * pl.col("joined_count")
        sample = replace(sample, index=sample.index.with_columns(weight))
        return build_closed_loop(sample, self.config.fitness, group_drivers), sample

    def build_task(
        self,
        agent: Agent,
        episodes: Episodes | None = None,
        balance: float = 0,
        group_drivers: Sequence[str] = (),
    ) -> Task:
        """Return the optimisation task for `agent`. See `build_environment` for the arguments."""
        environment, sample = self.build_environment(episodes, balance, group_drivers)
        sample_sizes = compute_sample_sizes(sample)
        sample_sizes *= min(1, MAX_SAMPLE_SIZE / float(sample_sizes.sum()))
        group_sample_sizes = [
            float(sample_sizes.filter(sample.index["driver"] == driver).sum())
            for driver in group_drivers
        ]
        signals = {
            name: value_type
            for name, value_type in self.signal_scope.items()
            if name in agent.signals
        }
        return Task(
            environment,
            signals,
            group_sample_sizes or [float(sample_sizes.sum())],
            self.build_constraints(agent),
            self._deploy_for_constraints,
            build_driving_domain(self.config.custom_inputs),
            base_conditions=self.get_base_conditions(agent),
        )

    def add_safeguards(self, agent: Agent, shared: Safeguards | None = None) -> Agent:
        return replace(agent, safeguards=build_safeguards(agent, self.envelope, shared))

    def _deploy_for_constraints(self, agent: Agent) -> Agent:
        """Return `agent` with its safeguards, except that its cruise rule applies at any speed.

        A rule that never slows down would otherwise pass, by cruising where the default takes over.
        """
        guarded = self.add_safeguards(
            replace(agent, default_contexts=agent.default_contexts | {agent.root})
        )
        return replace(agent, safeguards=guarded.safeguards).restrict_safeguards()

    def build_constraints(
        self, agent: Agent, situations: Collection[str] = ()
    ) -> Environment | None:
        """Return a few random test scenarios for `agent`, or None if `config.soundness` is off.

        They cover the open road and each situation whose input the agent reads. If any of
        those are in `situations`, they cover only them, which is faster.
        """
        if not self.config.soundness:
            return None
        inputs = find_inputs(slice_program(agent.build_program(), ["acceleration"]))
        sensed_situations = frozenset(
            situation for situation, input_name in SITUATION_INPUTS.items() if input_name in inputs
        )
        tested_situations = sensed_situations.intersection(situations)
        return self._build_safety_environment(tested_situations or sensed_situations | {"road"})

    def get_base_conditions(self, agent: Agent) -> Program:
        """Return, by sentinel, the configured condition that a search may only narrow.

        The sentinels of a prior agent have none, and so keep their structure.
        """
        conditions = {} if self.config.prior.agent else self.config.conditions
        return {
            get_sentinel_name(context): conditions[context]
            for context in agent.parents
            if get_sentinel_name(context) in agent.rules
            and context in conditions
            and context not in agent.default_contexts
        }

    def list_learnable_rules(self, agent: Agent) -> list[str]:
        """Return the names of the rules whose constants may be fitted."""
        return [
            rule
            for rule in agent.rules
            if self.config.prior.allows_fitting(rule)
            and rule.removeprefix(SENTINEL_PREFIX) not in agent.default_contexts
        ]

    def parameterize_agent(self, agent: Agent, task: Task, relative_std: float) -> Agent:
        """Return `agent` with the constants of its learnable rules replaced by parameters.

        A parameter's prior has the constant as its mean, and `relative_std` times the constant's
        magnitude as its standard deviation.
        """
        group_count = len(task.sample_sizes)
        rules = {
            rule: parameterize_tree(
                agent.rules[rule], group_count, relative_std, task.base_conditions.get(rule)
            )
            for rule in self.list_learnable_rules(agent)
        }
        return agent.replace_rules(rules)

    def fit_parameters(self, agent: Agent, task: Task, relative_std: float) -> Agent:
        """Parameterise `agent` as `parameterize_agent` does, and fit the parameters to `task`."""
        agent = self.parameterize_agent(agent, task, relative_std)
        return optimize_parameters(task, agent, self.list_learnable_rules(agent))


def select_evolving_rules(
    trainer: Trainer[WholeAgentConfig], agent: Agent
) -> dict[str, EvolutionSettings]:
    """Return the search settings of each rule whose structure a whole-agent pass may change."""
    config = trainer.config
    return {
        rule: config.evolution if rule in agent.parents else config.sentinels
        for rule in trainer.list_learnable_rules(agent)
        if config.prior.allows_evolution(rule)
        and config.evolution.generations
        and rule != RESPONSE_TIME
    }


def compute_sample_sizes(episodes: Episodes) -> pl.Series:
    """Return each episode's effective sample size.

    Residuals are autocorrelated, so an episode of T seconds counts as sqrt(T) observations.
    """
    return (episodes.index["steps"] * STEP_S).sqrt()


def extract_group_agent(agent: Agent, group: int = 0) -> Agent:
    """Return `agent` with each parameter replaced by a constant with its value for `group`."""
    rules = {rule: extract_group(tree, group) for rule, tree in agent.rules.items()}
    if RESPONSE_TIME in rules:
        response_time_s = list_constants(rules[RESPONSE_TIME])[0]
        response_time_s = float(np.clip(response_time_s, MIN_RESPONSE_TIME_S, MAX_RESPONSE_TIME_S))
        rules[RESPONSE_TIME] = Constant(response_time_s)
    return agent.replace_rules(rules)
