"""The fitted method's search for one rule of an agent."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, cast

from gencl.config.stage_config import SearchConfig
from gencl.driving.agent import Agent
from gencl.driving.agent_file import Alternative
from gencl.driving.hierarchy import SENTINEL_PREFIX, get_sentinel_name
from gencl.driving.signals import find_situations
from gencl.evolution.optimization.parameters import (
    extract_group,
    list_parameters,
    parameterize_tree,
)
from gencl.evolution.search.algorithm import RuleSearch
from gencl.evolution.search.description_length import score_policy
from gencl.evolution.search.settings import SearchSettings
from gencl.evolution.seeds import derive_seed
from gencl.evolution.settings import EvolutionSettings
from gencl.evolution.task import GenerationStats, Task
from gencl.rules.primitives import VELOCITY, ValueType
from gencl.rules.simplify import simplify_tree
from gencl.rules.text import Scope, format_rule
from gencl.rules.tree import TRUE, Tree, build_call, count_nodes, find_names, round_significant
from gencl.training.trainer import REFIT_PRIOR_STD, Trainer

SENTINEL_ONLY_SIGNALS = ("braking_at_yellow", "light_age", "time_stood")
SUFFICIENT_SAMPLE_SIZE = 200  # Below this, a search from a known law only refines it.


class SearchResult(NamedTuple):
    agent: Agent
    curve: Sequence[GenerationStats]
    front: tuple[Alternative, ...]  # on request, for an action in a task with one group


def search_rule(
    trainer: Trainer[SearchConfig],
    agent: Agent,
    task: Task,
    rule: str,
    settings: EvolutionSettings,
    starters: Sequence[Tree] | None = (),
    lists_front: bool = False,
) -> SearchResult:
    """Search for `rule` of the parameterised `agent`, starting from that rule and `starters`.

    If `starters` is None, the search does not start from the agent's rule either. That rule then
    remains only if no candidate passes the safety test.
    """
    has_known_law = bool(starters) or rule in task.base_conditions
    if has_known_law and settings.generations and sum(task.sample_sizes) < SUFFICIENT_SAMPLE_SIZE:
        # A small sample is no reason to drop terms from a law that is known to hold.
        task = replace(task, is_refinement=True)
    search = _build_search(trainer, agent, task, rule, settings)
    initial_trees = []
    if starters is not None:
        initial_trees = [agent.rules[rule], *_prepare_starters(agent, search.task, rule, starters)]
    search.run(initial_trees)
    if best := search.feasible_front.best:
        agent = search.apply_trees(agent, best.fit.trees)
    has_front = lists_front and len(task.sample_sizes) == 1 and rule in agent.parents
    return SearchResult(agent, search.history, _list_alternatives(search) if has_front else ())


def prune_actions(
    trainer: Trainer[SearchConfig], agent: Agent, task: Task, actions: Sequence[str]
) -> Agent:
    """Remove from `actions` the terms that other drivers needed but that do nothing in `task`."""
    for rule in actions:
        if trainer.config.prior.allows_evolution(rule) and rule in agent.rules:
            search = _build_search(trainer, agent, task, rule, SearchSettings())
            agent = search.apply_trees(agent, search.prune_rule())
    return agent


def select_better_agent(
    trainer: Trainer[SearchConfig],
    task: Task,
    agent: Agent,
    candidate: Agent,
    ignore_length: bool = False,
) -> Agent:
    """Return `candidate` if it has no more violations than `agent` and a shorter description.

    The description length covers both the rules and the data. With `ignore_length`, only the
    violations are compared.
    """
    known_laws = [tree for trees in trainer.config.starters.values() for tree in trees]
    task = replace(task, known_laws=known_laws)
    violations, length = score_policy(task, agent)
    candidate_violations, candidate_length = score_policy(task, candidate)
    if candidate_violations <= violations and (ignore_length or candidate_length < length):
        return candidate
    return agent


def is_evolvable_sentinel(agent: Agent, task: Task, rule: str) -> bool:
    """Return whether `rule` is a sentinel that a search may narrow.

    A context without an action rule leaves narrowing to its children, and no context may yield
    control to a root context that was not learned.
    """
    has_action = rule.removeprefix(SENTINEL_PREFIX) in agent.rules
    return rule in task.base_conditions and has_action and agent.root not in agent.default_contexts


def _build_search(
    trainer: Trainer[SearchConfig],
    agent: Agent,
    task: Task,
    rule: str,
    settings: EvolutionSettings,
) -> RuleSearch:
    context = rule.removeprefix(SENTINEL_PREFIX)
    task = replace(
        task,
        signals=_select_readable_signals(trainer, agent, task, rule),
        constraints=trainer.build_constraints(agent, agent.find_context_situations(context)),
        known_laws=trainer.config.starters.get(rule, ()),
    )
    # The parameters of a context's sentinel are fitted with its action rule, and vice versa.
    partner_rules = [
        name
        for name in (context, get_sentinel_name(context))
        if name != rule and name in agent.rules and list_parameters(agent.rules[name])
    ]
    seed = derive_seed(trainer.seed, rule, trainer.config.seed_label)
    return RuleSearch(task, agent, rule, cast(SearchSettings, settings), seed, partner_rules)


def _select_readable_signals(
    trainer: Trainer[SearchConfig], agent: Agent, task: Task, rule: str
) -> Scope:
    """Return the speed, the custom levels, and the signals of the situation of `rule`'s context."""
    context = rule.removeprefix(SENTINEL_PREFIX)
    declared_signals = None if trainer.config.prior.agent else trainer.config.reads.get(context)

    # The sentinel tells the cases of the base condition apart, so that the action stays one law.
    condition = task.base_conditions.get(get_sentinel_name(context), TRUE)
    cases = [name for name in find_names(condition) if task.signals.get(name) == ValueType.BOOLEAN]
    sentinel_signals = {*SENTINEL_ONLY_SIGNALS, *cases}

    def is_readable(signal: str) -> bool:
        if signal in sentinel_signals and rule == context:
            return False
        situations = find_situations([signal], agent.signals)
        if not situations:
            return True
        if declared_signals is None:
            return situations <= agent.find_context_situations(context)
        return signal in declared_signals

    return {name: value_type for name, value_type in task.signals.items() if is_readable(name)}


def _prepare_starters(agent: Agent, task: Task, rule: str, starters: Sequence[Tree]) -> list[Tree]:
    """Return those `starters` that read only the task's signals, as parameterised trees."""
    readable_names = {*task.signals, VELOCITY}
    trees = [tree for tree in starters if find_names(tree) <= readable_names]
    base_condition = task.base_conditions.get(rule)
    if base_condition is None:
        trees = [agent.convert_to_command(tree) for tree in trees]
    else:
        trees = [build_call("and", base_condition, tree) for tree in trees]
    group_count = len(task.sample_sizes)
    return [
        parameterize_tree(tree, group_count, 2 * REFIT_PRIOR_STD, base_condition) for tree in trees
    ]


def _list_alternatives(search: RuleSearch) -> tuple[Alternative, ...]:
    """Return the feasible Pareto front, with only the shortest rule for each rounded error."""
    alternatives = dict[float, Alternative]()
    for individual in search.list_alternatives():
        tree = simplify_tree(extract_group(individual.tree, 0))
        error = round_significant(individual.fit.error)
        alternative = Alternative(nodes=count_nodes(tree), error=error, do=format_rule(tree))
        alternatives.setdefault(error, alternative)
    return tuple(alternatives.values())
