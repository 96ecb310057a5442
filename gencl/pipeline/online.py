"""Learning on line (4.5.2): one driver's agent is updated after every block of driving.

Each candidate is tested on the next block, before any fit has seen that block.
"""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from gencl.config.params import Params
from gencl.config.stage_config import WholeAgentConfig, build_final_agent_config, build_joint_config
from gencl.driving.agent import Agent
from gencl.driving.agent_file import AgentFile
from gencl.driving.default_rules import use_default_cruise_rule
from gencl.evolution.optimization.likelihood import COST_FLOOR
from gencl.heterogeneity.final_agents import build_final_agents
from gencl.observer.episodes import Episodes
from gencl.observer.idle_drivers import MIN_DRIVING_SPEED_KMH
from gencl.observer.observe import extract_episodes
from gencl.pipeline.runner import InMemoryRunner
from gencl.recordings.read import read_frame
from gencl.training.algorithms import ALGORITHMS
from gencl.training.finalization import finalize_result
from gencl.training.results import SHARED_FIT_KEY, TrainingResult
from gencl.training.trainer import Trainer, extract_group_agent
from gencl.training.update_scope import restrict_trainer
from gencl.validation.situations import find_recorded_situations

MAX_SAMPLE_MINUTES = 20
RECENT_BLOCK_COUNT = 2
SEARCH_INTERVAL_BLOCKS = 4  # In between, only the constants are fitted.
PRIOR_STD = 0.2  # Of each constant in such a fit, relative to its magnitude.
# Page's CUSUM test for a change of habit, on the log ratio of the two candidates' errors.
CUSUM_DRIFT, CUSUM_THRESHOLD = 0.1, 0.3


@dataclass
class DriverState:
    blocks: list[pl.DataFrame] = field(default_factory=list)  # The sample, oldest first.
    block_count: int = 0  # Including those that have left the sample.
    deployed: AgentFile | None = None
    candidate: AgentFile | None = None  # Fitted to the sample.
    recent_candidate: AgentFile | None = None  # Fitted to its last RECENT_BLOCK_COUNT blocks.
    cusum: float = 0


def update_driver(state: DriverState, rows: pl.DataFrame, params: Params) -> None:
    """Test the candidates of `state` on the new block `rows`, and then fit them to it."""
    block = rows.with_columns(drive=pl.format(f"{state.block_count} {{}}", "drive"))
    episodes = _extract_episodes([block], params)
    if not len(episodes) or episodes.get_values("speed_kmh").max() < MIN_DRIVING_SPEED_KMH:
        return
    if state.candidate:
        _test_candidates(state, episodes, params)
    state.blocks.append(
        block.with_columns(situations=pl.lit(_label_situations(episodes)), minutes=episodes.minutes)
    )
    state.block_count += 1
    while sum(block["minutes"][0] for block in state.blocks[1:]) >= MAX_SAMPLE_MINUTES:
        # Rare situations stay in the sample.
        labels = [block["situations"][0] for block in state.blocks[:-1]]
        del state.blocks[labels.index(Counter(labels).most_common(1)[0][0])]
    _fit_candidates(state, params)


def _extract_episodes(blocks: list[pl.DataFrame], params: Params) -> Episodes:
    table = pl.concat(blocks, how="diagonal_relaxed").drop("situations", "minutes", strict=False)
    return extract_episodes(read_frame(table, params), params.observer).episodes.filter(use="train")


def _label_situations(episodes: Episodes) -> str:
    return " ".join(sorted(find_recorded_situations(episodes)))


def _test_candidates(state: DriverState, test_episodes: Episodes, params: Params) -> None:
    """Deploy a candidate that beats the deployed agent on `test_episodes`, if it is safe."""
    assert state.candidate
    config = build_joint_config(params)
    environment, _ = Trainer.from_episodes(test_episodes, config).build_environment()

    def compute_error(file: AgentFile | None) -> float:
        if not file:
            return np.inf
        engine = environment.build_engine(file.build_agent().build_program())
        return engine.compute_loss() + COST_FLOOR

    gain = np.log(
        compute_error(state.candidate) / compute_error(state.recent_candidate or state.candidate)
    )
    state.cusum = max(0, state.cusum + float(gain) - CUSUM_DRIFT)
    if state.cusum > CUSUM_THRESHOLD and state.recent_candidate:
        del state.blocks[:-RECENT_BLOCK_COUNT]
        state.candidate, state.cusum = state.recent_candidate, 0
    deployed_error = compute_error(state.deployed)
    if compute_error(state.candidate) < deployed_error:
        file = _finalize_candidate(state, params)
        is_safe = file.has_passed or not config.soundness
        if is_safe and compute_error(file) < deployed_error:
            state.deployed = file


def _finalize_candidate(state: DriverState, params: Params) -> AgentFile:
    """Return the candidate simplified, repaired, with noise, and tested for safety."""
    assert state.candidate
    episodes = _extract_episodes(state.blocks, params)
    agent = state.candidate.build_agent()
    fallback = (state.deployed or state.candidate).build_agent()
    trainer = _build_trainer(state, episodes, params)
    result = TrainingResult(agent, prior_file=trainer.prior_file)
    joint = {SHARED_FIT_KEY: finalize_result(trainer, result, fallback, simplify=True)}
    texts = build_final_agents(build_final_agent_config(params), episodes, {}, {}, joint, {})
    (file,) = AgentFile.parse_by_driver(texts, episodes.drivers, episodes.drivers).values()
    return file


def _build_trainer(
    state: DriverState, episodes: Episodes, params: Params
) -> Trainer[WholeAgentConfig]:
    """Return a trainer whose envelope also covers the driving that has left the sample."""
    trainer = ALGORITHMS[params.learning.method].build_trainer(episodes, build_joint_config(params))
    prior_file = state.deployed
    if prior_file and (training := prior_file.training):
        # A follower's cruise speed is only a lower bound, which later driving may raise.
        cruise_kmh = max(training.envelope.cruise_kmh, trainer.envelope.cruise_kmh)
        envelope = training.envelope.model_copy(update={"cruise_kmh": cruise_kmh})
        training = training.model_copy(update={"envelope": envelope})
        prior_file = prior_file.model_copy(update={"training": training})
    return replace(trainer, prior_file=prior_file)


def _fit_candidates(state: DriverState, params: Params) -> None:
    episodes = _extract_episodes(state.blocks, params)
    runner = InMemoryRunner(params, episodes=episodes)
    if not state.candidate or _needs_restart(state):
        state.candidate = AgentFile.from_agent(runner["joint"][SHARED_FIT_KEY].agent)
    else:
        car = runner["cars"][SHARED_FIT_KEY].car.build_program(params.car.command)
        agent = state.candidate.build_agent()
        if not params.prior.agent and car.keys() == agent.car.keys():
            agent = replace(agent, car=car)
        searches = state.block_count % SEARCH_INTERVAL_BLOCKS == 0
        state.candidate = _refit_agent(agent, _build_trainer(state, episodes, params), searches)
    state.recent_candidate = None
    if len(state.blocks) > RECENT_BLOCK_COUNT:
        recent = _extract_episodes(state.blocks[-RECENT_BLOCK_COUNT:], params)
        trainer = _build_trainer(state, recent, params)
        state.recent_candidate = _refit_agent(state.candidate.build_agent(), trainer, False)


def _needs_restart(state: DriverState) -> bool:
    """Return whether the sample has doubled, or shows a situation for the first time."""
    *earlier, latest = (set(block["situations"][0].split()) for block in state.blocks)
    is_complete = len(state.blocks) == state.block_count
    return (is_complete and state.block_count.bit_count() == 1) or not latest <= set().union(
        *earlier
    )


def _refit_agent(agent: Agent, trainer: Trainer[WholeAgentConfig], searches: bool) -> AgentFile:
    """Return `agent` fitted anew. The contexts that the trainer's episodes lack stay unchanged."""
    shared = agent.safeguards
    agent = replace(agent, safeguards=None)
    if agent.root in agent.default_contexts:
        agent = use_default_cruise_rule(agent, trainer.envelope)
    config = restrict_trainer(trainer, AgentFile.from_agent(agent)).config
    trainer = replace(trainer, config=config)
    if searches:
        agent = ALGORITHMS[config.method].run_joint_pass(trainer, TrainingResult(agent)).agent
    else:
        task = trainer.build_task(agent)
        agent = extract_group_agent(trainer.fit_parameters(agent, task, PRIOR_STD))
    return AgentFile.from_agent(trainer.add_safeguards(agent, shared) if shared else agent)
