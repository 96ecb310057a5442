"""The fitted method's searches for one context's action rule, and for the sentinels."""

from dataclasses import replace

from gencl.config.stage_config import ContextConfig, SentinelConfig
from gencl.driving.hierarchy import get_sentinel_name
from gencl.evolution.optimization.optimizer import optimize_parameters
from gencl.evolution.optimization.parameters import parameterize_tree
from gencl.evolution.task import History, append_history
from gencl.observer.episodes import Episodes
from gencl.training.groups import merge_driver_agents, split_driver_agents
from gencl.training.results import TrainingResult
from gencl.training.rule_search import is_evolvable_sentinel, search_rule, select_better_agent
from gencl.training.trainer import REFIT_PRIOR_STD, Trainer


def evolve_action(
    trainer: Trainer[ContextConfig], layered: TrainingResult, episodes: Episodes
) -> TrainingResult:
    """Search for the action rule of `config.context` on `episodes`, within the whole agent."""
    config = trainer.config
    agent = layered.agent
    drivers = [driver for driver in trainer.group_drivers if driver in episodes.drivers]
    task = trainer.build_task(agent, episodes, config.balance, drivers)
    grouped_agent = trainer.parameterize_agent(
        merge_driver_agents(layered, drivers), task, REFIT_PRIOR_STD
    )
    starters = config.starters.get(config.context, ()) if config.starters else None
    result = search_rule(trainer, grouped_agent, task, config.context, config.evolution, starters)
    # The curve may be empty if learning.effort is 0.
    curves = {config.context: result.curve} if result.curve else {}
    return replace(
        split_driver_agents(trainer, result.agent, drivers, episodes, [config.context]),
        curves=curves,
    )


def evolve_sentinels(
    trainer: Trainer[SentinelConfig], initial: TrainingResult, layered: TrainingResult
) -> TrainingResult:
    """Adopt each action rule of `layered` that improves on `initial`, then search the sentinels."""
    config = trainer.config
    drivers = trainer.group_drivers
    initial_agent = merge_driver_agents(initial, drivers)
    layered_agent = merge_driver_agents(layered, drivers)
    task = trainer.build_task(initial_agent, group_drivers=drivers)
    agent = trainer.fit_parameters(initial_agent, task, REFIT_PRIOR_STD)

    for context in reversed([name for name in agent.parents if name in agent.rules]):
        action = layered_agent.rules[context]
        if action == initial_agent.rules[context]:
            continue
        # A rule that is best on its context's training set may be worse on all episodes.
        action = parameterize_tree(action, len(task.sample_sizes), REFIT_PRIOR_STD)
        rules = [rule for rule in (context, get_sentinel_name(context)) if rule in agent.rules]
        candidate = optimize_parameters(task, agent.replace_rules({context: action}), rules)
        agent = select_better_agent(
            trainer, task, agent, candidate, ignore_length=not config.starters
        )

    curves: dict[str, History] = {}
    for rule in [rule for rule in agent.rules if is_evolvable_sentinel(agent, task, rule)]:
        starters = config.starters.get(rule, ())
        result = search_rule(trainer, agent, task, rule, config.evolution, starters)
        agent = result.agent
        append_history(curves, rule, result.curve)
    return replace(split_driver_agents(trainer, agent, drivers), curves=curves)
