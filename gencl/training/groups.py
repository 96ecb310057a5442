"""Per-driver constants for a shared rule structure.

During a search each driver is a group of episodes, and each parameter has one value per group.
Between stages the values are stored as one agent per driver.
"""

from collections.abc import Sequence
from dataclasses import replace

from gencl.config.stage_config import TrainingConfig
from gencl.driving.agent import Agent
from gencl.evolution.optimization.optimizer import optimize_parameters
from gencl.evolution.optimization.parameters import (
    list_parameters,
    merge_group_trees,
    parameterize_tree,
    replace_parameters,
)
from gencl.observer.episodes import Episodes
from gencl.rules.tree import Tree
from gencl.training.results import TrainingResult
from gencl.training.trainer import REFIT_PRIOR_STD, Trainer, extract_group_agent

# The key in `TrainingResult.per_driver` of the shared constants. Unlike `TrainingResult.agent`,
# which may have been simplified, this agent always has the same structure as the drivers' agents.
POOLED_KEY = ""


def merge_driver_agents(result: TrainingResult, drivers: Sequence[str]) -> Agent:
    """Return one agent that has a parameter wherever the constants of `drivers` differ."""
    agents = [result.get_agent(driver) for driver in drivers] or [result.agent]
    rules = {
        rule: merge_group_trees([agent.rules[rule] for agent in agents]) for rule in agents[0].rules
    }
    return agents[0].replace_rules(rules)


def split_driver_agents(
    trainer: Trainer[TrainingConfig],
    agent: Agent,
    drivers: Sequence[str],
    episodes: Episodes | None = None,
    rules: Sequence[str] = (),
) -> TrainingResult:
    """Split a parameterised `agent` into one agent for each of `drivers` and a shared one.

    The shared agent's constants are fitted to `episodes`, by default all of the trainer's. If
    `rules` are given, only theirs are.
    """
    if len(drivers) < 2:
        return TrainingResult(extract_group_agent(agent))
    per_driver = {driver: extract_group_agent(agent, group) for group, driver in enumerate(drivers)}
    task = trainer.build_task(agent, episodes)
    typical_agent = min(per_driver.values(), key=task.compute_loss)
    agent = trainer.parameterize_agent(typical_agent, task, 2 * REFIT_PRIOR_STD)
    agent = optimize_parameters(task, agent, rules or trainer.list_learnable_rules(agent))
    shared_agent = extract_group_agent(agent)
    return TrainingResult(shared_agent, per_driver=per_driver | {POOLED_KEY: shared_agent})


def parameterize_with_shared_prior(
    result: TrainingResult, driver: str, rule: str, relative_std: float
) -> Tree:
    """Return `rule` with `driver`'s constants as values and the shared ones as prior means."""
    prior_key = POOLED_KEY if driver in result.per_driver else driver
    # Group 0 holds the prior means, and group 1 the driver's values.
    agent = merge_driver_agents(result, [prior_key, driver])
    tree = parameterize_tree(agent.rules[rule], 2, relative_std)
    parameters = (
        replace(parameter.replace_values(parameter.values[1:]), prior_mean=parameter.value)
        for parameter in list_parameters(tree)
    )
    return replace_parameters(tree, parameters)
