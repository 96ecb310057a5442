"""Refitting an agent to one driver's episodes, and to balanced half-samples of them.

This is balanced repeated replication (McCarthy, 1969) with Fay's weights. Its units are whole
drives or long blocks of time, so the variance between replicates allows for autocorrelation.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from gencl.config.stage_config import TrainingConfig
from gencl.driving.agent import Agent
from gencl.driving.hierarchy import SENTINEL_PREFIX
from gencl.evolution.optimization.fit import Fit
from gencl.evolution.optimization.optimizer import ParameterOptimizer
from gencl.evolution.optimization.parameters import Parameter, bound_duration, extract_group
from gencl.evolution.task import Task
from gencl.observer.episodes import Episodes
from gencl.rules.primitives import STEP_S
from gencl.rules.tree import Call, Constant, Name, Tree, build_call
from gencl.training.domain import build_driving_domain
from gencl.training.trainer import Trainer, compute_sample_sizes, extract_group_agent

REPLICATE_COUNT = 32  # A power of two. There is one block fewer.
MIN_BLOCK_COUNT = 6
FAY_PERTURBATION = 0.8  # A replicate weights each block by 1 plus or minus this.
# The fit stops at a fixed gain in log-likelihood. A larger sample size makes it converge.
SAMPLE_SIZE_MULTIPLIER = 10
PRIOR_STD = 1  # Relative to the magnitude of each constant.
# By the situations of a context: the signals of the terms that are added to its action, with their
# typical magnitudes.
CORRECTION_SIGNALS = {
    frozenset[str](): {"speed": 50},
    frozenset({"lead"}): {"speed": 50, "gap": 30, "closing_speed": 5},
    frozenset({"light"}): {"speed": 50, "light_distance": 50},
}
CORRECTION_PRIOR_STD_MS2 = 0.3
# Speed errors are dominated by slow drift. This band-pass turns them into errors of acceleration,
# which determine a delay more precisely. The position error still determines the gap.
SPEED_ERROR = "speed_kmh - recorded_speed_kmh"
FILTERED_ERROR = f"40 * (smooth({SPEED_ERROR}, 0.2) - smooth({SPEED_ERROR}, 0.4))"


class Replication(NamedTuple):
    agent: Agent  # Fitted to all blocks.
    replicates: list[Agent]
    episodes: Episodes  # Its index has each episode's `block`.


def replicate_agent(agent: Agent, episodes: Episodes, config: TrainingConfig) -> Replication:
    """Return `agent` refitted to `episodes`, with corrections and without safeguards or noise."""
    fitness = config.fitness.model_copy(update={"jitter_s": 0})  # One rollout per episode.
    trainer = Trainer.from_episodes(episodes, replace(config, fitness=fitness))
    environment, sample = trainer.build_environment()
    environment = environment.replace_statements({"error": FILTERED_ERROR})
    sample = _assign_blocks(sample)
    sample_size = SAMPLE_SIZE_MULTIPLIER * float(compute_sample_sizes(sample).sum())
    task = Task(environment, {}, [sample_size], domain=build_driving_domain(config.custom_inputs))

    agent = replace(
        agent, safeguards=None, noise=None, signals={**trainer.signal_program, **agent.signals}
    )
    frozen_task = replace(task, base_conditions=trainer.get_base_conditions(agent))
    agent = trainer.parameterize_agent(agent, frozen_task, PRIOR_STD)
    rules = trainer.list_learnable_rules(agent)
    agent = agent.replace_rules(
        {rule: _add_corrections(agent, rule) for rule in rules if rule in agent.parents}
    )
    optimizer = ParameterOptimizer(task, agent, rules)
    fit = optimizer.fit_trees(optimizer.initial_trees, scans_thresholds=True)
    fit = _refit_trees(optimizer, rules, fit.trees)

    fits, likelihood = [fit], optimizer.objective.likelihood
    for signs in _build_hadamard_matrix(REPLICATE_COUNT)[:, 1 + sample.index["block"].to_numpy()]:
        weights = likelihood.weights * (1 + FAY_PERTURBATION * signs[:, None])
        optimizer.objective.likelihood = likelihood._replace(weights=weights / weights.sum())
        fits.append(_refit_trees(optimizer, rules, fit.trees))
    fitted, *replicates = (
        extract_group_agent(agent.replace_rules(dict(zip(rules, fit.trees, strict=True))))
        for fit in fits
    )
    return Replication(fitted, replicates, sample)


def compute_replicate_variance(estimate: float, values: np.ndarray, block_count: int) -> float:
    mean_square = float(np.mean((values - estimate) ** 2))
    return mean_square / FAY_PERTURBATION**2 * block_count / (block_count - 1)


def _refit_trees(optimizer: ParameterOptimizer, rules: Sequence[str], trees: Sequence[Tree]) -> Fit:
    """Fit the actions, then all rules. A sentinel's jumps would get most joint steps rejected."""
    sentinels = {i: trees[i] for i, rule in enumerate(rules) if rule.startswith(SENTINEL_PREFIX)}
    fit = optimizer.fit_trees(
        [extract_group(tree, 0) if i in sentinels else tree for i, tree in enumerate(trees)]
    )
    return optimizer.fit_trees([sentinels.get(i, tree) for i, tree in enumerate(fit.trees)])


def _assign_blocks(episodes: Episodes) -> Episodes:
    """Group consecutive drives into blocks or, with too few drives, consecutive episodes."""
    units = episodes.index["drive"].rle_id().cast(pl.Int64).to_numpy()
    if units[-1] + 1 < MIN_BLOCK_COUNT:
        units = np.arange(len(episodes))
    unit_count = units[-1] + 1
    blocks = units * min(unit_count, REPLICATE_COUNT - 1) // unit_count
    return replace(episodes, index=episodes.index.with_columns(block=blocks))


def _build_hadamard_matrix(size: int) -> np.ndarray:
    indices = np.arange(size)
    return (-1.0) ** np.bitwise_count(indices[:, None] & indices)


def _add_corrections(agent: Agent, context: str) -> Tree:
    """Return the action of `context` plus a quadratic in each signal.

    Behind a lead it also gets a delay, and separate gains for closing and opening.
    The search omits what the data hardly show. Without these terms, an interval would treat every
    such omission as certain.
    """
    tree, situations = agent.rules[context], frozenset(agent.find_context_situations(context))
    magnitudes = CORRECTION_SIGNALS.get(situations)
    if not magnitudes:
        return tree
    delay: Tree | None = None
    if isinstance(tree, Call) and tree.primitive == "delay":
        tree, delay = tree.operands
    elif "lead" in situations:
        delay = bound_duration("delay", _build_parameter(STEP_S / 2, 1), PRIOR_STD)

    tree = build_call("add", tree, _build_parameter(0, CORRECTION_PRIOR_STD_MS2))
    for name, magnitude in magnitudes.items():
        linear, quadratic = (
            _build_parameter(0, CORRECTION_PRIOR_STD_MS2 / magnitude**power) for power in (1, 2)
        )
        slope = build_call("add", linear, build_call("multiply", quadratic, Name(name)))
        tree = build_call("add", tree, build_call("multiply", slope, Name(name)))
    if "lead" in situations:
        gain = _build_parameter(0, CORRECTION_PRIOR_STD_MS2 / magnitudes["closing_speed"])
        hinge = build_call("max", Constant(0), Name("closing_speed"))
        tree = build_call("add", tree, build_call("multiply", gain, hinge))
    return build_call("delay", tree, delay) if delay else tree


def _build_parameter(value: float, prior_std: float) -> Parameter:
    return replace(
        Parameter.from_values(np.array([value], float)), prior_mean=value, prior_std=prior_std
    )
