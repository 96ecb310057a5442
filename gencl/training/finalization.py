"""The last step of training: rounding and simplifying an agent's rules, and the safety test."""

from dataclasses import replace

from gencl.config.stage_config import TrainingConfig
from gencl.driving.agent import Agent
from gencl.driving.completion import complete_agent
from gencl.driving.hierarchy import RESPONSE_TIME
from gencl.driving.safeguards.parameters import Safeguards
from gencl.driving.signals import SIGNAL_RANGES, SIGNALS
from gencl.rules.simplify import round_constants, simplify_tree
from gencl.rules.tree import Constant
from gencl.safety.fallbacks import repair_agent
from gencl.safety.scenarios import Scenarios
from gencl.safety.simulation import build_safety_environment
from gencl.training.results import TrainingResult
from gencl.training.trainer import (
    MIN_RESPONSE_TIME_S,
    REFIT_PRIOR_STD,
    Trainer,
    extract_group_agent,
)


def finalize_result(
    trainer: Trainer[TrainingConfig],
    result: TrainingResult,
    fallback: Agent,
    *,
    simplify: bool,
    shared: Safeguards | None = None,
) -> TrainingResult:
    """Round the agent's constants and, if `config.soundness` is set, add safeguards and repair it.

    Rounding comes first, so that the safety test applies to the rules as they are printed. A rule
    that fails may be replaced by one from the Pareto front, or by that of `fallback`. With
    `simplify`, the rules that may evolve are also simplified algebraically. `shared` is as in
    `build_safeguards`.
    """
    agent = _round_rules(trainer, result.agent, simplify)
    if not trainer.config.soundness:
        return replace(result, agent=agent)

    def refit_agent(agent: Agent, counterexamples: Scenarios) -> Agent:
        task = replace(
            trainer.build_task(agent),
            constraints=build_safety_environment(counterexamples, trainer.envelope),
            deploy_policy=lambda policy: complete_agent(
                trainer.add_safeguards(policy, shared), trainer.envelope
            ),
        )
        refitted = trainer.fit_parameters(agent, task, REFIT_PRIOR_STD)
        return _round_rules(trainer, extract_group_agent(refitted), simplify)

    agent, notes = repair_agent(
        agent,
        _round_rules(trainer, fallback, simplify),
        trainer.envelope,
        trainer.config.prior.frozen,
        shared,
        refit_agent,
        result.front,
    )
    return replace(result, agent=agent, notes=[*result.notes, *notes])


def _round_rules(trainer: Trainer[TrainingConfig], agent: Agent, simplify: bool) -> Agent:
    # A known range applies only to a signal that has its standard definition.
    signal_ranges = {
        name: signal_range
        for name, signal_range in SIGNAL_RANGES.items()
        if agent.signals.get(name) == SIGNALS[name]
    }
    rules = {}
    for rule in trainer.list_learnable_rules(agent):
        if simplify and trainer.config.prior.allows_evolution(rule):
            rules[rule] = simplify_tree(agent.rules[rule], signal_ranges)
        else:
            rules[rule] = round_constants(agent.rules[rule])
    agent = agent.replace_rules(rules)
    if agent.rules.get(RESPONSE_TIME) == Constant(MIN_RESPONSE_TIME_S):
        return agent.remove_response_time()
    return agent
