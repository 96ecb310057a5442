"""Layered learning (5.3.3): action rules are learned bottom up, each on its training set."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from gencl.config.stage_config import ContextConfig
from gencl.driving.agent import Agent
from gencl.observer.episodes import Episodes
from gencl.training.results import FitKey, Fits, TrainingResult
from gencl.training.trainer import Trainer

EvolveAction = Callable[[Trainer[ContextConfig], TrainingResult, Episodes], TrainingResult]


def merge_layers(
    initial_fits: Fits, fits_by_context: Mapping[str, Fits], fit_key: FitKey
) -> TrainingResult:
    """Return the initial result of `fit_key`, with each context's learned action rule inserted."""
    initial = initial_fits[fit_key]

    def merge_actions(driver: str | None) -> Agent:
        agent = initial.get_agent(driver)
        actions = {
            context: fits[fit_key].get_agent(driver).rules[context]
            for context, fits in fits_by_context.items()
            if context in agent.rules
        }
        return agent.replace_rules(actions)

    return TrainingResult(
        merge_actions(None),
        per_driver={driver: merge_actions(driver) for driver in initial.per_driver},
    )


def learn_layer(
    trainer: Trainer[ContextConfig],
    layered: TrainingResult,
    episodes: Episodes,
    pooled_episodes: Episodes,
    evolve_action: EvolveAction,
) -> TrainingResult:
    """Learn the action rule of `config.context`, with the lower layers as they are in `layered`.

    The rule is evolved on `episodes`, or if that is empty on all drivers' `pooled_episodes`.
    """
    context = trainer.config.context
    if context not in layered.agent.rules or context in layered.agent.default_contexts:
        return layered
    if not len(pooled_episodes):
        note = f"No episode shows {context}, so its action rule was not evolved separately."
        return replace(layered, notes=[note])
    if not len(episodes):
        note = f"No episode of theirs shows {context}, so it was learned from all drivers."
        return replace(evolve_action(trainer, layered, pooled_episodes), notes=[note])
    return evolve_action(trainer, layered, episodes)
