"""The fitted method's search over all rules of an agent, one rule at a time."""

from gencl.config.stage_config import WholeAgentConfig
from gencl.driving.agent import Agent
from gencl.driving.default_rules import is_required_context
from gencl.driving.hierarchy import RESPONSE_TIME
from gencl.evolution.optimization.optimizer import optimize_parameters
from gencl.evolution.optimization.parameters import get_structure
from gencl.evolution.task import History, Task, append_history
from gencl.rules.tree import find_names
from gencl.training.results import TrainingResult
from gencl.training.rule_search import is_evolvable_sentinel, search_rule, select_better_agent
from gencl.training.trainer import REFIT_PRIOR_STD, Trainer, select_evolving_rules


def evolve_agent(trainer: Trainer[WholeAgentConfig], agent: Agent, task: Task) -> TrainingResult:
    """Search each rule that may evolve, then remove the parts of `agent` that add nothing.

    The returned agent is parameterised.
    """

    def refit_agent(agent: Agent) -> Agent:
        return optimize_parameters(task, agent, trainer.list_learnable_rules(agent))

    settings_by_rule = select_evolving_rules(trainer, agent)
    agent = trainer.fit_parameters(agent, task, REFIT_PRIOR_STD)
    curves: dict[str, History] = {}
    fronts = {}
    for rule, settings in settings_by_rule.items():
        if rule not in agent.parents and not is_evolvable_sentinel(agent, task, rule):
            continue
        old_structure = get_structure(agent.rules[rule])
        starters = trainer.config.starters.get(rule, ())
        result = search_rule(trainer, agent, task, rule, settings, starters, lists_front=True)
        agent = result.agent
        append_history(curves, rule, result.curve)
        fronts[rule] = result.front
        if get_structure(agent.rules[rule]) != old_structure:
            agent = refit_agent(agent)

    agent = drop_idle_contexts(trainer, agent, task)
    if RESPONSE_TIME in agent.rules and not trainer.config.prior.agent:
        candidate = refit_agent(agent.remove_response_time())
        agent = select_better_agent(trainer, task, agent, candidate)
    fronts = {rule: front for rule, front in fronts.items() if front and rule in agent.rules}
    return TrainingResult(agent, curves, front=fronts)


def drop_idle_contexts(trainer: Trainer[WholeAgentConfig], agent: Agent, task: Task) -> Agent:
    """Return the parameterised `agent` without the optional contexts that add nothing.

    Those are the ones that lengthen the description, or that only cap the acceleration at a light.
    """
    evolving_rules = select_evolving_rules(trainer, agent)
    for context in agent.get_descendants(agent.root):
        if (
            context in evolving_rules
            and context in agent.rules
            and not is_required_context(context)
        ):
            is_constant = (
                not find_names(agent.rules[context])
                and "light" in agent.find_context_situations(context)
                and not trainer.config.prior.agent
            )
            candidate = agent.remove_contexts({context})
            candidate = optimize_parameters(
                task, candidate, trainer.list_learnable_rules(candidate)
            )
            agent = select_better_agent(trainer, task, agent, candidate, ignore_length=is_constant)
    return agent
