"""The two learning algorithms, as strategies that `learning.method` selects."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from gencl.config.schema import MethodName
from gencl.config.stage_config import (
    AgentLayout,
    InitializationConfig,
    SentinelConfig,
    TrainingConfig,
    WholeAgentConfig,
)
from gencl.driving.agent import Agent
from gencl.driving.car import Car
from gencl.observer.episodes import Episodes
from gencl.training import classic, contexts, initialization, joint, personalization, whole_agent
from gencl.training.layers import EvolveAction
from gencl.training.results import SHARED_FIT_KEY, FitKey, TrainingResult
from gencl.training.trainer import ConfigT, Trainer
from gencl.training.update import update_agent

WholeAgentPass = Callable[[Trainer[WholeAgentConfig], TrainingResult], TrainingResult]


@dataclass(frozen=True)
class Algorithm:
    """The properties and steps in which the algorithms differ. Steps are in pipeline order."""

    joins_following: bool  # see Trainer.joins_following
    starts_from_default_rules: bool
    build_initial_agent: Callable[[Trainer[TrainingConfig], AgentLayout, Car], Agent]
    fit_initial_agent: Callable[[Trainer[InitializationConfig], Agent], TrainingResult]
    evolve_action: EvolveAction
    # Takes the initial result, and that result with the learned action rules.
    evolve_sentinels: Callable[
        [Trainer[SentinelConfig], TrainingResult, TrainingResult], TrainingResult
    ]
    run_joint_pass: WholeAgentPass
    update_agent: Callable[[Trainer[WholeAgentConfig], Agent], TrainingResult]
    run_personal_pass: WholeAgentPass

    def build_trainer(
        self, episodes: Episodes, config: ConfigT, fit_key: FitKey = SHARED_FIT_KEY
    ) -> Trainer[ConfigT]:
        return Trainer.from_episodes(episodes, config, fit_key, self.joins_following)


FITTED = Algorithm(
    joins_following=True,
    starts_from_default_rules=True,
    build_initial_agent=initialization.build_initial_agent,
    fit_initial_agent=initialization.fit_initial_agent,
    evolve_action=contexts.evolve_action,
    evolve_sentinels=contexts.evolve_sentinels,
    run_joint_pass=joint.run_joint_pass,
    update_agent=partial(update_agent, evolve_agent=whole_agent.evolve_agent, simplify=True),
    run_personal_pass=personalization.run_personal_pass,
)
CLASSIC = Algorithm(
    joins_following=False,
    starts_from_default_rules=False,
    build_initial_agent=classic.build_initial_agent,
    fit_initial_agent=classic.keep_initial_agent,
    evolve_action=classic.evolve_action,
    evolve_sentinels=classic.evolve_sentinels,
    run_joint_pass=classic.run_joint_pass,
    update_agent=partial(update_agent, evolve_agent=classic.evolve_agent, simplify=False),
    run_personal_pass=classic.run_personal_pass,
)
ALGORITHMS: Mapping[MethodName, Algorithm] = {"fitted": FITTED, "dissertation": CLASSIC}
