"""The training steps of the dissertation's genetic programming (`learning.method: dissertation`).

Rules start blank and are evolved without parameter optimisation, so no driver has separate
constants.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import cast

from gencl.config.stage_config import (
    AgentLayout,
    ContextConfig,
    InitializationConfig,
    SearchConfig,
    SentinelConfig,
    TrainingConfig,
    WholeAgentConfig,
)
from gencl.config.starters import Starters
from gencl.driving.agent import Agent
from gencl.driving.car import Car
from gencl.driving.hierarchy import get_sentinel_name
from gencl.evolution.classic.coevolution import coevolve_populations
from gencl.evolution.classic.population import Population
from gencl.evolution.classic.settings import ClassicSettings
from gencl.evolution.seeds import derive_seed
from gencl.evolution.settings import EvolutionSettings
from gencl.evolution.task import Task
from gencl.observer.episodes import Episodes
from gencl.rules.primitives import VELOCITY
from gencl.rules.tree import FALSE, TRUE, Constant, Tree, find_names
from gencl.training.finalization import finalize_result
from gencl.training.results import TrainingResult
from gencl.training.trainer import Trainer, select_evolving_rules


def build_initial_agent(trainer: Trainer[TrainingConfig], layout: AgentLayout, car: Car) -> Agent:
    """Return an agent whose action rules are all 0 and whose sentinels are all false."""
    agent = trainer.build_empty_agent(layout, car)
    actions: dict[str, Tree] = {context: Constant(0) for context in agent.parents}
    sentinels = {get_sentinel_name(context): FALSE for context in agent.major_contexts[1:]}
    return agent.replace_rules(actions | sentinels)


def keep_initial_agent(trainer: Trainer[InitializationConfig], agent: Agent) -> TrainingResult:
    """Return `agent` unchanged: blank rules have no parameters to fit."""
    return TrainingResult(agent)


def evolve_action(
    trainer: Trainer[ContextConfig], layered: TrainingResult, episodes: Episodes
) -> TrainingResult:
    """Evolve the action rule of `config.context` on `episodes`, with that context always active."""
    config = trainer.config
    agent = layered.agent
    result = _coevolve_rules(
        trainer,
        _isolate_context(agent, config.context),
        trainer.build_task(agent, episodes, config.balance),
        {config.context: config.evolution},
        config.starters,
    )
    action = result.agent.rules[config.context]
    return TrainingResult(agent.replace_rules({config.context: action}), result.curves)


def evolve_sentinels(
    trainer: Trainer[SentinelConfig], initial: TrainingResult, layered: TrainingResult
) -> TrainingResult:
    """Co-evolve the sentinels of the major contexts, with the action rules of `layered` fixed."""
    agent = layered.agent
    sentinels = map(get_sentinel_name, agent.major_contexts[1:])
    settings_by_rule = dict.fromkeys(sentinels, trainer.config.evolution)
    task = trainer.build_task(agent)
    return _coevolve_rules(trainer, agent, task, settings_by_rule, trainer.config.starters)


def run_joint_pass(trainer: Trainer[WholeAgentConfig], previous: TrainingResult) -> TrainingResult:
    """Co-evolve all rules of the agent in `previous`, and finalise it."""
    task = trainer.build_task(previous.agent, group_drivers=trainer.group_drivers)
    result = evolve_agent(trainer, previous.agent, task)
    return finalize_result(trainer, result, fallback=previous.agent, simplify=False)


def run_personal_pass(trainer: Trainer[WholeAgentConfig], shared: TrainingResult) -> TrainingResult:
    """Co-evolve all rules of the `shared` agent on one driver's episodes, and finalise it."""
    agent = replace(shared.agent, safeguards=None)
    result = evolve_agent(trainer, agent, trainer.build_task(agent))
    return finalize_result(
        trainer, result, fallback=agent, simplify=False, shared=shared.agent.safeguards
    )


def evolve_agent(trainer: Trainer[WholeAgentConfig], agent: Agent, task: Task) -> TrainingResult:
    """Co-evolve every rule that may evolve, seeding each population with the current rule."""
    starters = {rule: [tree] for rule, tree in agent.rules.items()}
    return _coevolve_rules(trainer, agent, task, select_evolving_rules(trainer, agent), starters)


def _coevolve_rules(
    trainer: Trainer[SearchConfig],
    agent: Agent,
    task: Task,
    settings_by_rule: Mapping[str, EvolutionSettings],
    starters: Starters,
) -> TrainingResult:
    """Co-evolve one population for each rule in `settings_by_rule`."""

    def build_population(rule: str) -> Population[Agent]:
        readable_names = {*task.signals, VELOCITY, *agent.get_callable_rules(rule)}
        seed_trees = [tree for tree in starters.get(rule, ()) if find_names(tree) <= readable_names]
        settings = cast(ClassicSettings, settings_by_rule[rule])
        seed = derive_seed(trainer.seed, rule, trainer.config.seed_label)
        return Population(rule, task, settings, seed_trees, seed)

    populations = [build_population(rule) for rule in settings_by_rule]
    evolved_agent = coevolve_populations(agent, populations)
    curves = {population.rule: population.history for population in populations}
    return TrainingResult(evolved_agent, curves)


def _isolate_context(agent: Agent, context: str) -> Agent:
    """Return a copy of `agent` in which `context` is always active."""
    if context == agent.root:
        return agent.remove_contexts(set(agent.major_contexts[1:]))
    subtree = {context, *agent.get_descendants(context)}
    parents = {agent.root: None} | {
        name: parent for name, parent in agent.parents.items() if name in subtree
    }
    rules = {name: agent.rules[name] for name in parents} | {get_sentinel_name(context): TRUE}
    return replace(
        agent, parents=parents | {context: agent.root}, rules=rules, transitions="direct"
    )
