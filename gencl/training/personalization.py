"""The fitted method's personal pass, which derives one driver's agent from the shared agent."""

from dataclasses import replace

import numpy as np

from gencl.config.stage_config import WholeAgentConfig
from gencl.driving.agent import Agent
from gencl.driving.default_rules import is_required_context, use_default_cruise_rule
from gencl.driving.signals import SIGNAL_UNITS
from gencl.evolution.optimization.constraints import Constraints
from gencl.evolution.optimization.likelihood import COST_FLOOR
from gencl.evolution.optimization.optimizer import optimize_parameters
from gencl.evolution.task import Task
from gencl.observer.envelope import has_free_driving
from gencl.rules.primitives import Unit
from gencl.rules.tree import count_nodes, find_names
from gencl.training.finalization import finalize_result
from gencl.training.groups import parameterize_with_shared_prior
from gencl.training.results import TrainingResult
from gencl.training.rule_search import prune_actions
from gencl.training.trainer import Trainer, extract_group_agent
from gencl.training.whole_agent import drop_idle_contexts, evolve_agent

MIN_EPISODES_FOR_STRUCTURE_SEARCH = 20  # A quarter of them validate the structure.
# Thresholds on a personal structure's validation gain, in standard errors.
MIN_Z_SCORE_FOR_BETTER = 2
MIN_Z_SCORE_FOR_EQUIVALENT = -1
MAX_SIZE_RATIO_FOR_SHORTER = 0.8
# Prior standard deviations, relative to the magnitude of each constant.
PERSONAL_PRIOR_STD = 0.4
FOLLOWING_PRIOR_STD_PER_DRIVE = 0.1
NARROW_PRIOR_STD = 0.02
# With few episodes, a log-likelihood gain below this selects NARROW_PRIOR_STD.
MIN_LOG_LIKELIHOOD_GAIN = 12


def run_personal_pass(trainer: Trainer[WholeAgentConfig], shared: TrainingResult) -> TrainingResult:
    """Fit the `shared` agent's constants to the trainer's only driver, and finalise it.

    A driver with enough episodes may also get a personal rule structure.
    """
    (driver,) = trainer.episodes.drivers
    base_agent = replace(shared.get_agent(driver), safeguards=None)
    task = trainer.build_task(base_agent)
    has_default_cruise = (
        base_agent.root in base_agent.default_contexts
        and trainer.config.prior.allows_fitting(base_agent.root)
    )
    if has_default_cruise and not has_free_driving(trainer.episodes):
        base_agent = use_default_cruise_rule(base_agent, trainer.envelope)
    learnable_rules = trainer.list_learnable_rules(base_agent)
    actions = [rule for rule in learnable_rules if rule in base_agent.parents]

    # A driver's gap varies from day to day, so with few drives the rules for following are shrunk
    # towards the shared constants.
    following_std = FOLLOWING_PRIOR_STD_PER_DRIVE * trainer.episodes.index["drive"].n_unique()
    shrunk_actions = {
        rule: parameterize_with_shared_prior(shared, driver, rule, following_std)
        for rule in actions
        if following_std < PERSONAL_PRIOR_STD and "lead" in base_agent.find_context_situations(rule)
    }
    agent = trainer.parameterize_agent(base_agent, task, PERSONAL_PRIOR_STD)
    agent = optimize_parameters(task, agent.replace_rules(shrunk_actions), learnable_rules)

    result = TrainingResult(agent)
    if len(trainer.episodes) >= MIN_EPISODES_FOR_STRUCTURE_SEARCH:
        result = _select_structure(trainer, agent, task)
        prunable_actions = [rule for rule in actions if rule not in shrunk_actions]
        pruned_agent = prune_actions(trainer, result.agent, task, prunable_actions)
        agent = result.agent if has_lost_distance_signal(pruned_agent, base_agent) else pruned_agent
        agent = drop_idle_contexts(trainer, agent, task)
    elif _compute_log_likelihood_gain(task, agent, base_agent) < MIN_LOG_LIKELIHOOD_GAIN:
        # A few episodes carry more information about their roads than about the driver.
        agent = trainer.fit_parameters(base_agent, task, NARROW_PRIOR_STD)
    result = replace(result, agent=extract_group_agent(agent))
    return finalize_result(
        trainer, result, fallback=base_agent, simplify=True, shared=shared.agent.safeguards
    )


def has_lost_distance_signal(new_agent: Agent, old_agent: Agent) -> bool:
    """Return whether a required context reads a distance in `old_agent` but not in `new_agent`.

    Such a rule overfits the recorded roads: if every light changes at the same distance, a
    constant deceleration also stops the car at the line.
    """
    lost_signals = set[str]()
    for context in new_agent.parents:
        if is_required_context(context) and context in new_agent.rules:
            old_signals = find_names(old_agent.rules[context])
            lost_signals |= old_signals - find_names(new_agent.rules[context])
    return any(SIGNAL_UNITS.get(signal) == Unit.DISTANCE for signal in lost_signals)


def _select_structure(
    trainer: Trainer[WholeAgentConfig], agent: Agent, task: Task
) -> TrainingResult:
    """Search for a personal structure on an inner split, and choose between it and `agent`'s.

    The personal structure is adopted if, on the episodes that its search did not use, it is
    significantly better, or equivalent and much shorter. It also replaces an unsafe `agent`.
    """
    fit_episodes, validation_episodes = trainer.episodes.split_inner(trainer.seed)
    inner_task = trainer.build_task(agent, fit_episodes)
    inner_task = replace(inner_task, is_refinement=True)
    baseline = extract_group_agent(trainer.fit_parameters(agent, inner_task, PERSONAL_PRIOR_STD))
    result = evolve_agent(trainer, baseline, inner_task)
    candidate = result.agent
    if has_lost_distance_signal(candidate, agent):
        return replace(result, agent=agent)

    validation_task = trainer.build_task(agent, validation_episodes)
    z_score = _compute_gain_z_score(validation_task, extract_group_agent(candidate), baseline)
    shorter_below = MAX_SIZE_RATIO_FOR_SHORTER * _count_action_nodes(agent)
    is_shorter = _count_action_nodes(candidate) < shorter_below
    is_unsafe = any(Constraints(task, agent, list(agent.rules)).tolerances)
    if is_unsafe or (is_shorter and z_score > MIN_Z_SCORE_FOR_EQUIVALENT):
        agent = trainer.fit_parameters(candidate, task, PERSONAL_PRIOR_STD)
    elif z_score > MIN_Z_SCORE_FOR_BETTER:
        candidate = trainer.fit_parameters(candidate, task, PERSONAL_PRIOR_STD)
        agent = min(agent, candidate, key=task.compute_loss)
    return replace(result, agent=agent)


def _compute_log_likelihood_gain(task: Task, new_agent: Agent, old_agent: Agent) -> float:
    new_loss = task.compute_loss(new_agent) + COST_FLOOR
    old_loss = task.compute_loss(old_agent) + COST_FLOOR
    return sum(task.sample_sizes) * float(np.log(old_loss / new_loss))


def _compute_gain_z_score(task: Task, new_agent: Agent, old_agent: Agent) -> float:
    """Return the mean log ratio of old to new episode costs, divided by its standard error."""
    new_costs, old_costs = (
        task.environment.build_engine(agent.build_program()).compute_episode_costs() + COST_FLOOR
        for agent in (new_agent, old_agent)
    )
    gains = np.log(old_costs / new_costs)
    return float(gains.mean() * np.sqrt(len(gains)) / (gains.std() + 1e-9))


def _count_action_nodes(agent: Agent) -> int:
    """Return the total number of nodes in the learned action rules."""
    learned_contexts = set(agent.parents) - agent.default_contexts
    return sum(count_nodes(tree) for rule, tree in agent.rules.items() if rule in learned_contexts)
