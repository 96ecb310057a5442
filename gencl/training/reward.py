"""Optimizing an agent's constants for a reward, with a weight against imitation."""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy.optimize import differential_evolution

from gencl.config.budget import scale_count
from gencl.config.stage_config import RewardConfig
from gencl.driving.agent import Agent
from gencl.driving.car import Car
from gencl.driving.reward import REWARD_SIGNALS, Optimization, Outcome, parse_reward
from gencl.engine.engine import ConstantEvaluator
from gencl.engine.environment import Environment
from gencl.observer.episodes import Episodes
from gencl.rules.primitives import STATEFUL_PRIMITIVES
from gencl.rules.program import list_program_constants, slice_program
from gencl.rules.tree import (
    Call,
    Name,
    build_call,
    is_numeric_constant,
    list_nodes,
    replace_constants,
    round_significant,
)
from gencl.safety.falsifier import find_failing_scenarios
from gencl.training.initialization import build_initial_agent
from gencl.training.loss import build_closed_loop
from gencl.training.random_routes import build_route_environment
from gencl.training.replay import replay_episodes, score_replays
from gencl.training.trainer import Trainer

SAMPLE_MINUTES = 20
POPULATION_SIZE, GENERATION_COUNT = 40, 60
INITIAL_LOG_STD, MAX_LOG_FACTOR = 0.1, 1.5  # Of the factors by which constants change.
STEP_FRACTIONS = (1, 0.8, 0.6, 0.4, 0.2)  # Of the best change. The first safe one is taken.
SAFETY_SEED_COUNT = 2


def optimize_reward(
    imitator: Agent, episodes: Episodes, config: RewardConfig
) -> tuple[Agent, Optimization]:
    """Return the complete agent `imitator` with the constants of its actions optimized.

    The loss is the weighted square of the imitation loss on `episodes`, minus the mean reward on
    random routes. Without the square, a small change of the weight could abandon imitation.
    """
    trainer = Trainer.from_episodes(episodes, config)
    start = imitator if config.imitation_weight else _build_naive_agent(imitator, trainer)
    rules = [rule for rule in trainer.list_learnable_rules(start) if rule in start.parents]
    values = np.array(list_program_constants({rule: start.rules[rule] for rule in rules}))
    program = replace(start, noise=None).restrict_safeguards().build_program()
    sample = episodes.sample(SAMPLE_MINUTES, trainer.seed)
    routes, replays = (
        ConstantEvaluator(environment.build_engine(program), rules)
        for environment in (
            _build_reward_environment(start, trainer, trainer.seed),
            build_closed_loop(sample, config.fitness),
        )
    )
    is_free = _flag_free_constants(start, rules)

    def scale_values(log_factors: np.ndarray) -> np.ndarray:
        return values * np.exp(log_factors * is_free)

    def compute_losses(log_factors: np.ndarray) -> np.ndarray:
        candidates = scale_values(log_factors.T)
        losses = routes.compute_losses(candidates)
        if config.imitation_weight:
            losses += config.imitation_weight * replays.compute_losses(candidates) ** 2
        return losses

    rng = np.random.default_rng(trainer.seed)
    best = differential_evolution(
        compute_losses,
        [(-MAX_LOG_FACTOR, MAX_LOG_FACTOR)] * len(values),
        strategy="currenttobest1bin",
        maxiter=scale_count(GENERATION_COUNT, config.budget_share),
        init=rng.normal(0, INITIAL_LOG_STD, (POPULATION_SIZE, len(values))),
        x0=np.zeros(len(values)),
        tol=0,
        recombination=0.9,
        rng=rng,
        polish=False,
        vectorized=True,
        updating="deferred",
    ).x
    candidates = (
        _replace_values(start, rules, scale_values(fraction * best), trainer)
        for fraction in STEP_FRACTIONS
    )
    agent = next((agent for agent in candidates if _is_safe(agent, trainer)), start)
    return agent, Optimization(
        reward=config.reward,
        imitation_weight=config.imitation_weight,
        before=_measure_outcome(imitator, sample, trainer),
        after=_measure_outcome(agent, sample, trainer),
    )


def _build_naive_agent(imitator: Agent, trainer: Trainer[RewardConfig]) -> Agent:
    """Return an agent with the default rules, and the car and the speed limit of `imitator`."""
    layout = replace(trainer.config.layout, command="acceleration")
    agent = build_initial_agent(trainer, layout, Car(1, 1))
    agent = replace(agent, car=imitator.car, usual_limit_kmh=imitator.usual_limit_kmh)
    actions = {
        n: agent.convert_to_command(agent.rules[n]) for n in agent.parents if n in agent.rules
    }
    agent = agent.replace_rules(actions).remove_unused()
    return trainer.add_safeguards(agent) if trainer.config.soundness else agent


def _build_reward_environment(
    agent: Agent, trainer: Trainer[RewardConfig], seed: int
) -> Environment:
    """Return random routes on which the loss is minus the mean reward."""
    routes = build_route_environment(agent, trainer.envelope.cruise_kmh, seed)
    # The agent may have dropped a signal that the reward reads.
    signals = {n: tree for n, tree in trainer.signal_program.items() if n not in agent.signals}
    reward = parse_reward(trainer.config.reward, trainer.config.custom_inputs)
    statements = slice_program(
        {**signals, **REWARD_SIGNALS, "_reward": reward}, ["_reward", "power"]
    )
    cost = build_call("subtract", Name("_absolute_error"), Name("_reward"))
    return replace(routes, after={**statements, "_absolute_error": cost, **routes.after})


def _flag_free_constants(agent: Agent, rules: list[str]) -> np.ndarray:
    """Return whether each constant may change. A driver cannot choose a reaction time."""
    nodes = [node for rule in rules for node in list_nodes(agent.rules[rule])]
    durations = {
        id(node.operands[1])
        for node in nodes
        if isinstance(node, Call) and node.primitive in STATEFUL_PRIMITIVES
    }
    return np.array([id(node) not in durations for node in nodes if is_numeric_constant(node)])


def _replace_values(
    agent: Agent, rules: list[str], values: np.ndarray, trainer: Trainer[RewardConfig]
) -> Agent:
    rounded = map(round_significant, values)
    agent = agent.replace_rules(
        {rule: replace_constants(agent.rules[rule], rounded) for rule in rules}
    )
    return trainer.add_safeguards(agent, agent.safeguards) if trainer.config.soundness else agent


def _is_safe(agent: Agent, trainer: Trainer[RewardConfig]) -> bool:
    return not trainer.config.soundness or all(
        find_failing_scenarios(agent, trainer.envelope, seed).is_empty()
        for seed in range(SAFETY_SEED_COUNT)
    )


def _measure_outcome(agent: Agent, episodes: Episodes, trainer: Trainer[RewardConfig]) -> Outcome:
    routes = _build_reward_environment(agent, trainer, trainer.seed + 1)
    traces = routes.build_engine(agent.build_program()).trace_variables(
        "_reward", "speed_kmh", "power"
    )
    reward, speed_kmh, power_kw = (float(np.mean(values)) for values in traces.values())
    scores = score_replays(episodes, replay_episodes(agent, episodes))
    return Outcome(
        reward=round(reward, 3),
        speed_kmh=round(speed_kmh, 2),
        energy_kwh_per_100_km=round(100 * power_kw / max(1, speed_kmh), 2),
        speed_rmse_kmh=scores.select(pl.mean("speed_rmse_kmh").round(2)).item(),
    )
