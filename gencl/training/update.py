"""Updating a prior agent, learned or hand-written, from new episodes."""

from collections.abc import Callable
from dataclasses import replace

from gencl.config.stage_config import TrainingConfig, WholeAgentConfig
from gencl.driving.agent import Agent
from gencl.driving.agent_file import AgentFile
from gencl.driving.completion import compute_cruise_speed_kmh
from gencl.driving.default_rules import add_situation_contexts, is_required_context
from gencl.driving.hierarchy import get_sentinel_name
from gencl.driving.inputs import EVERYONE
from gencl.driving.safeguards.parameters import SITUATION_INPUTS
from gencl.driving.signals import find_situations
from gencl.errors import InputError
from gencl.evolution.task import Task
from gencl.observer.envelope import has_free_driving
from gencl.rules.tree import TRUE, Call, Constant, build_call, find_names
from gencl.safety.fallbacks import repair_agent
from gencl.training.finalization import finalize_result
from gencl.training.results import TrainingResult
from gencl.training.trainer import REFIT_PRIOR_STD, Trainer, extract_group_agent
from gencl.training.update_scope import restrict_trainer

EvolveAgent = Callable[[Trainer[WholeAgentConfig], Agent, Task], TrainingResult]


def prepare_update(trainer: Trainer[TrainingConfig], prior_file: AgentFile) -> TrainingResult:
    """Return the agent of `prior_file`, with all of the trainer's signals available to it."""
    agent = prior_file.build_agent()
    prior = trainer.config.prior
    unknown_contexts = {*prior.frozen, *prior.constants_only} - set(agent.parents)
    if unknown_contexts:
        raise InputError(
            f"prior: {prior.agent} has no context {min(unknown_contexts)}. In prior.frozen and"
            f" prior.constants_only, use only {', '.join(agent.parents)}."
        )
    trainer = restrict_trainer(trainer, prior_file)
    existing_names = {*agent.signals, *agent.parents}
    new_signals = {
        name: tree for name, tree in trainer.signal_program.items() if name not in existing_names
    }
    # An agent that never saw a speed limit must go on driving at the limit that it is given,
    # whatever cruise speed it learns.
    has_limit_ratio = trainer.envelope.limit_kmh or (
        agent.usual_limit_kmh != compute_cruise_speed_kmh(agent, trainer.envelope)
    )
    agent = replace(
        agent,
        usual_limit_kmh=agent.usual_limit_kmh if has_limit_ratio else None,
        noise=None,  # A later stage fits it to the new episodes.
        default_contexts=agent.default_contexts - _find_learnable_defaults(trainer, agent),
        signals={**agent.signals, **new_signals},
        safeguards=None,
    )
    # Where only a safeguard drove, the update starts from a default rule.
    for situation, input_name in SITUATION_INPUTS.items():
        is_new = trainer.episodes.has_values(input_name) and not agent.depends_on(input_name)
        if is_new:
            agent = add_situation_contexts(agent, situation, trainer.envelope)
            agent = _widen_braking_limit(agent, trainer.envelope.hardest_ms2 or 0)
    # Stored results must not name the prior's driver.
    return TrainingResult(agent, prior_file=prior_file.model_copy(update={"driver": EVERYONE}))


def update_agent(
    trainer: Trainer[WholeAgentConfig],
    prior_agent: Agent,
    *,
    evolve_agent: EvolveAgent,
    simplify: bool,
) -> TrainingResult:
    """Evolve `prior_agent` on an inner split, and keep the result only if it validates better.

    An accepted update is refitted on all episodes. `simplify` is passed to `finalize_result`.
    """
    fit_episodes, validation_episodes = trainer.episodes.split_inner(trainer.seed)
    if not len(validation_episodes):
        return _keep_prior_agent(trainer, prior_agent, "Too few episodes can validate the update")
    fit_task = replace(trainer.build_task(prior_agent, fit_episodes), is_refinement=True)
    result = evolve_agent(trainer, prior_agent, fit_task)
    agent = extract_group_agent(result.agent)

    validation_task = trainer.build_task(prior_agent, validation_episodes)
    if validation_task.compute_loss(agent) >= validation_task.compute_loss(prior_agent):
        reason = "The update did not reduce the error on the inner split"
        return replace(_keep_prior_agent(trainer, prior_agent, reason), curves=result.curves)
    agent = trainer.fit_parameters(agent, trainer.build_task(prior_agent), REFIT_PRIOR_STD)
    result = replace(result, agent=extract_group_agent(agent))
    shared = trainer.prior_file.safeguards if trainer.prior_file else None
    return finalize_result(trainer, result, fallback=prior_agent, simplify=simplify, shared=shared)


def _widen_braking_limit(agent: Agent, braking_ms2: float) -> Agent:
    """Return `agent` with a car that can brake at `braking_ms2`.

    A fitted limit reflects only the braking that was recorded, not what the car can do.
    """
    match agent.car["acceleration"]:
        case Call("max", (Constant(lower_bound), operand)) if lower_bound > -braking_ms2:
            acceleration = build_call("max", Constant(-braking_ms2), operand)
            return replace(agent, car={**agent.car, "acceleration": acceleration})
    return agent


def _find_learnable_defaults(trainer: Trainer[TrainingConfig], agent: Agent) -> set[str]:
    """Return the default contexts of `agent` whose situations occur in the trainer's episodes."""
    observed_situations = {
        situation
        for situation, input_name in SITUATION_INPUTS.items()
        if trainer.episodes.has_values(input_name)
    }
    contexts = set()
    for context in filter(trainer.config.prior.allows_fitting, agent.default_contexts):
        sentinel = agent.rules.get(get_sentinel_name(context), TRUE)
        situations = find_situations(find_names(sentinel), agent.signals)
        if situations & observed_situations and is_required_context(context):
            contexts.add(context)
        if context == agent.root and has_free_driving(trainer.episodes):
            contexts.add(context)
    return contexts


def _keep_prior_agent(
    trainer: Trainer[TrainingConfig], prior_agent: Agent, reason: str
) -> TrainingResult:
    """Return `prior_agent`, repaired if it fails the safety test, with `reason` in a note."""
    agent = prior_agent
    if trainer.prior_file:  # Its default rules were not learned after all.
        original = trainer.prior_file.build_agent()
        agent = replace(
            agent.remove_contexts(set(agent.parents) - set(original.parents)),
            default_contexts=original.default_contexts,
            safeguards=original.safeguards,
            car=original.car,
        )
    repair_notes = list[str]()
    if trainer.config.soundness:
        agent, repair_notes = repair_agent(
            agent, agent, trainer.envelope, trainer.config.prior.frozen
        )
    return TrainingResult(agent, notes=[f"{reason}, so it was rejected.", *repair_notes])
