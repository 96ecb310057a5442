"""The parts of a prior agent that new episodes show. An update may change only those."""

from dataclasses import replace

import numpy as np

from gencl.config.stage_config import TrainingConfig
from gencl.driving.agent import Agent
from gencl.driving.agent_file import AgentFile
from gencl.driving.completion import compute_cruise_speed_kmh
from gencl.observer.training_sets import build_training_set
from gencl.observer.updated_envelope import shows_cruising
from gencl.rules.primitives import MAX_COMMAND
from gencl.rules.tree import Constant
from gencl.training.trainer import ConfigT, Trainer


def restrict_trainer(trainer: Trainer[ConfigT], prior_file: AgentFile | None) -> Trainer[ConfigT]:
    """Return `trainer` for an update of `prior_file`, with its unobserved contexts frozen."""
    if prior_file is None:
        return trainer
    trainer = replace(trainer, prior_file=prior_file)
    agent = prior_file.build_agent()
    unobserved = _find_unobserved_contexts(trainer, agent)
    # A search may drop a context, and with it its descendants.
    ancestors = [
        context
        for context in agent.get_descendants(agent.root)
        if set(agent.get_descendants(context)) & set(unobserved) - agent.default_contexts
    ]
    prior = trainer.config.prior
    changes = {
        "frozen": (*prior.frozen, *unobserved),
        "constants_only": (*prior.constants_only, *ancestors),
    }
    return replace(trainer, config=replace(trainer.config, prior=prior.model_copy(update=changes)))


def _find_unobserved_contexts(trainer: Trainer[TrainingConfig], agent: Agent) -> list[str]:
    """Return the contexts of `agent` that never apply in the trainer's episodes."""
    environment, _ = trainer.build_environment()

    def compute_costs(agent: Agent) -> np.ndarray:
        return environment.build_engine(agent.build_program()).compute_episode_costs()

    prior_costs = compute_costs(agent)

    def is_observed(context: str) -> bool:
        # The prior's sentinel may be too narrow, so the configured condition counts as well.
        condition = trainer.config.conditions.get(context)
        if condition is not None and len(build_training_set(trainer.episodes, condition, 0)):
            return True
        # Full braking changes a rollout wherever the context's sentinels hold.
        subtree = [
            name for name in (context, *agent.get_descendants(context)) if name in agent.rules
        ]
        braking_agent = agent.replace_rules(dict.fromkeys(subtree, Constant(-MAX_COMMAND)))
        return not np.allclose(compute_costs(braking_agent), prior_costs)

    unobserved = [name for name in agent.get_descendants(agent.root) if not is_observed(name)]
    cruise_kmh = compute_cruise_speed_kmh(agent, trainer.envelope)
    if not shows_cruising(trainer.episodes, cruise_kmh, agent.usual_limit_kmh):
        unobserved.append(agent.root)
    return unobserved
