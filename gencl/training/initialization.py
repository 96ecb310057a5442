"""The fitted method's initial agent: default rules, then the best-fitting starter rules."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from gencl.config.budget import scale_count
from gencl.config.stage_config import AgentLayout, InitializationConfig, TrainingConfig
from gencl.driving.agent import Agent
from gencl.driving.car import Car
from gencl.driving.default_rules import (
    build_default_rules,
    is_required_context,
)
from gencl.driving.hierarchy import RESPONSE_TIME, get_sentinel_name
from gencl.driving.lights import GREEN
from gencl.driving.safeguards.parameters import SITUATION_INPUTS
from gencl.driving.signals import SIGNALS, find_situations
from gencl.evolution.optimization.optimizer import optimize_parameters
from gencl.evolution.search.settings import SearchSettings
from gencl.observer.conditions import evaluate_condition
from gencl.observer.envelope import has_free_driving
from gencl.rules.tree import (
    FALSE,
    Call,
    Constant,
    Tree,
    build_call,
    find_names,
    list_nodes,
    transform_tree,
)
from gencl.training.groups import split_driver_agents
from gencl.training.results import TrainingResult
from gencl.training.rule_search import is_evolvable_sentinel, search_rule
from gencl.training.trainer import INITIAL_PRIOR_STD, Trainer

# The default rule that a custom context starts from, by the situation that its condition reads.
DEFAULT_RULE_BY_SITUATION = {
    "lead": "following",
    "turn": "intersection_turning",
    "stop": "stopping_at_sign",
}
INITIAL_RESPONSE_TIME_S = 0.3
MAX_INITIAL_SENTINEL_NODES = 11
# A context with no default rule bids this much above the root context, so that it never wins.
INACTIVE_BID_OFFSET_MS2 = 5


def build_initial_agent(trainer: Trainer[TrainingConfig], layout: AgentLayout, car: Car) -> Agent:
    """Return an agent with default rules for the contexts of `layout` that occur in the data."""
    episodes = trainer.episodes
    agent = trainer.build_empty_agent(layout, car)
    columns = {name: episodes.get_values(name) for name in episodes.columns}
    context_masks = {
        context: evaluate_condition(trainer.config.conditions[context], columns)
        for context in agent.parents
    }
    unobserved_contexts = {context for context, mask in context_masks.items() if not mask.any()}
    agent = agent.remove_contexts(unobserved_contexts - {agent.root})
    agent = replace(
        agent,
        rules=_build_initial_rules(trainer, agent, context_masks, columns["light"]),
        default_contexts=frozenset() if has_free_driving(episodes) else frozenset([agent.root]),
        usual_limit_kmh=trainer.envelope.limit_kmh,
    )
    return agent


def fit_initial_agent(trainer: Trainer[InitializationConfig], agent: Agent) -> TrainingResult:
    """Fit the constants of `agent`, and give each required context its best starter rule.

    Each later search for one rule then runs beside reasonable rules for the other contexts.
    """
    # An agent that only follows has a single rule, whose reaction time has the same effect.
    if "throttle" not in agent.car and agent.root not in agent.default_contexts:
        agent = agent.replace_rules({RESPONSE_TIME: Constant(INITIAL_RESPONSE_TIME_S)})
    drivers = trainer.group_drivers
    task = trainer.build_task(agent, group_drivers=drivers)
    agent = trainer.fit_parameters(agent, task, INITIAL_PRIOR_STD)
    learnable_rules = trainer.list_learnable_rules(agent)

    def search_sentinel(agent: Agent, context: str, generations: int) -> Agent:
        rule = get_sentinel_name(context)
        if not is_evolvable_sentinel(agent, task, rule):
            return agent
        generations = scale_count(generations, trainer.config.budget_share)
        settings = SearchSettings(generations=generations, max_nodes=MAX_INITIAL_SENTINEL_NODES)
        return search_rule(trainer, agent, task, rule, settings).agent

    for context in agent.parents:
        if context not in learnable_rules or not is_required_context(context):
            continue
        agent = search_sentinel(agent, context, generations=1)
        if starters := trainer.config.starters.get(context):
            starters_only = SearchSettings(generations=0)
            agent = search_rule(trainer, agent, task, context, starters_only, starters).agent
            agent = optimize_parameters(task, agent, learnable_rules)
            agent = search_sentinel(agent, context, generations=2)

    return split_driver_agents(trainer, optimize_parameters(task, agent, learnable_rules), drivers)


def _build_initial_rules(
    trainer: Trainer[TrainingConfig],
    agent: Agent,
    context_masks: Mapping[str, np.ndarray],
    light_colours: np.ndarray,
) -> dict[str, Tree]:
    """Return an action rule and a sentinel for each context of `agent` that needs them.

    `context_masks` marks the steps at which each context's condition holds. The masks and
    `light_colours` have one element per step of the trainer's episodes.
    """
    default_rules = {
        rule: tree
        for situation in SITUATION_INPUTS
        for rule, tree in build_default_rules(situation, trainer.envelope).items()
    }
    (cruise_rule,) = build_default_rules("road", trainer.envelope).values()
    inactive_rule = build_call("add", cruise_rule, Constant(INACTIVE_BID_OFFSET_MS2))
    rules = {agent.root: cruise_rule}
    for context in agent.get_descendants(agent.root):
        condition = trainer.config.conditions[context]
        mask = context_masks[context]
        situations = find_situations(find_names(condition), SIGNALS)
        stops_at_light = "light" in situations and bool((light_colours[mask] > GREEN).all())

        sentinel = default_rules.get(get_sentinel_name(context), FALSE)
        if stops_at_light and condition not in list_nodes(sentinel):
            # A context that stops at a light needs the stop-or-go decision at yellow too.
            sentinel = transform_tree(
                default_rules[get_sentinel_name("red_light")],
                partial(_replace_colour_condition, condition),
            )
        if condition not in list_nodes(sentinel):
            sentinel = condition
        rules[get_sentinel_name(context)] = sentinel

        child_mask = np.any([context_masks[child] for child in agent.get_children(context)], axis=0)
        if (child_mask | ~mask).all():
            continue  # One of its children always acts, so it needs no action rule.
        candidates = [context, "red_light"] if stops_at_light else [context]
        candidates += [
            rule for situation, rule in DEFAULT_RULE_BY_SITUATION.items() if situation in situations
        ]
        rules[context] = next(
            (default_rules[rule] for rule in candidates if rule in default_rules), inactive_rule
        )
    return rules | {
        context: agent.convert_to_command(rules[context])
        for context in agent.parents
        if context in rules
    }


def _replace_colour_condition(condition: Tree, node: Tree) -> Tree:
    """Substitute `condition` for the colour test in the default red_light sentinel.

    That sentinel's only `and` node joins the colour test and the stop-or-go decision.
    """
    if isinstance(node, Call) and node.primitive == "and":
        return build_call("and", condition, node.operands[1])
    return node
