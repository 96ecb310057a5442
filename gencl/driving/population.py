"""A driver population: one base agent, and the distribution of drivers' deviations from it."""

import operator
from collections.abc import Sequence
from dataclasses import replace
from enum import StrEnum
from statistics import NormalDist
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from gencl.driving.agent import Agent
from gencl.driving.agent_file import FORMAT_VERSION, AgentFile
from gencl.driving.factors import MAX_FACTOR, MIN_FACTOR, Factors
from gencl.driving.hierarchy import RESPONSE_TIME, SENTINEL_PREFIX
from gencl.rules.primitives import MAX_DELAY_S, STATEFUL_PRIMITIVES
from gencl.rules.tree import (
    Call,
    Constant,
    Tree,
    build_call,
    list_constants,
    replace_constants,
    round_significant,
    transform_tree,
)
from gencl.settings import Settings, dump_yaml


class Trait(StrEnum):
    """A dimension in which drivers differ. `reaction` and `readiness` are not among Factors."""

    speed = "speed"
    gap = "gap"
    reaction = "reaction"
    launch = "launch"
    yellow = "yellow"
    readiness = "readiness"  # The rate of lane changes. It is last, since it may be omitted.

    def apply_offset(self, agent: Agent, log_offset: float) -> Agent:
        """Return `agent` with this trait multiplied by exp(`log_offset`), within its bounds."""
        if self is Trait.reaction:
            return _scale_reaction_times(agent, np.exp(log_offset))
        if self is Trait.readiness:
            rules = {
                name: _add_constant(rule, log_offset) for name, rule in agent.decisions.items()
            }
            return replace(agent, decisions=rules)
        factors = agent.factors or Factors()
        value = round_significant(
            np.clip(getattr(factors, self) * np.exp(log_offset), MIN_FACTOR, MAX_FACTOR)
        )
        return replace(agent, factors=factors.model_copy(update={self.value: value}))


# The direction in which each trait changes for a bolder driver.
BOLDNESS_SIGNS = {
    Trait.speed: 1,
    Trait.gap: -1,
    Trait.launch: 1,
    Trait.yellow: -1,
    Trait.readiness: 1,
}


def _add_constant(tree: Tree, value: float) -> Tree:
    """Return `tree` plus `value`, in the constant with which a sum begins if it has one."""
    match tree:
        case Constant(constant):
            return Constant(round(float(constant + value), 2))
        case Call("add" | "subtract" as primitive, (first, second)):
            return build_call(primitive, _add_constant(first, value), second)
    return build_call("add", Constant(round(float(value), 2)), tree)


def _scale_reaction_times(agent: Agent, factor: float) -> Agent:
    """Return `agent` with its response time and its delay and smoothing times scaled by `factor`.

    No duration increases beyond MAX_DELAY_S.
    """

    def scale_duration(duration_s: float) -> Constant:
        return Constant(round_significant(min(duration_s * factor, max(duration_s, MAX_DELAY_S))))

    def scale_node(node: Tree) -> Tree:
        match node:
            case Call(primitive, (operand, Constant(time_s))) if primitive in STATEFUL_PRIMITIVES:
                return build_call(primitive, operand, scale_duration(time_s))
        return node

    rules: dict[str, Tree] = {}
    for name, tree in agent.rules.items():
        if name == RESPONSE_TIME:
            rules[name] = scale_duration(list_constants(tree)[0])
        else:
            rules[name] = transform_tree(tree, scale_node)
    return agent.replace_rules(rules)


class ConstantReference(Settings):
    """The location of one numeric constant in an agent's rules."""

    rule: str
    number: int  # The zero-based index among the rule's constants.

    @staticmethod
    def list_learned(agent: Agent) -> list["ConstantReference"]:
        """Return a reference to each constant of `agent` outside its default contexts."""
        return [
            ConstantReference(rule=rule, number=index)
            for rule, tree in agent.rules.items()
            if rule.removeprefix(SENTINEL_PREFIX) not in agent.default_contexts
            for index in range(len(list_constants(tree)))
        ]

    def apply_offset(self, agent: Agent, log_offset: float) -> Agent:
        """Return `agent` with this constant multiplied by exp(`log_offset`)."""
        values = list_constants(agent.rules[self.rule])
        values[self.number] = round_significant(values[self.number] * np.exp(log_offset))
        return agent.replace_rules({self.rule: replace_constants(agent.rules[self.rule], values)})


class TraitDistribution(Settings):
    """A multivariate normal distribution of log offsets from a base agent.

    Its dimensions are `traits` followed by `constants`.
    """

    traits: tuple[Trait, ...] = ()
    constants: tuple[ConstantReference, ...] = ()  # Format 1 has these instead of traits.
    mean: tuple[float, ...]
    covariance: tuple[tuple[float, ...], ...]
    # Evenly spaced quantiles of the first trait around its mean, which replace its normal marginal.
    quantiles: tuple[float, ...] = Field(default=(), exclude_if=operator.not_)

    @model_validator(mode="after")
    def _validate_moments(self) -> Self:
        size = len(self.traits) + len(self.constants)
        if {len(self.mean), len(self.covariance), *map(len, self.covariance)} != {size}:
            raise ValueError(
                f"mean needs {size} numbers, and covariance {size} rows of {size} numbers"
            )
        if size and np.linalg.eigvalsh(self.covariance).min() <= 0:
            raise ValueError("covariance must be positive definite")
        return self

    @staticmethod
    def from_moments(mean: np.ndarray, covariance: np.ndarray) -> "TraitDistribution":
        """Return a distribution over the first members of Trait, with rounded moments."""
        return TraitDistribution(
            traits=tuple(Trait)[: len(mean)],
            mean=mean.round(5).tolist(),
            covariance=covariance.round(7).tolist(),
        )

    def shift_boldness(self, std_count: float) -> "TraitDistribution":
        """Return the distribution with each mean `std_count` standard deviations bolder."""
        signs = [BOLDNESS_SIGNS.get(trait, 0) for trait in self.traits] + [0] * len(self.constants)
        mean = self.mean + std_count * np.sqrt(np.diag(self.covariance)) * signs
        return self.model_copy(update={"mean": tuple(mean)})

    def draw_offsets(self, rng: np.random.Generator) -> np.ndarray:
        """Return one sample of log offsets, with shape (dimensions,)."""
        if not self.mean:
            return np.zeros(0)
        offsets = rng.multivariate_normal(self.mean, self.covariance, method="cholesky")
        if self.quantiles:
            level = NormalDist(self.mean[0], self.covariance[0][0] ** 0.5).cdf(offsets[0])
            levels = np.linspace(0, 1, len(self.quantiles))
            offsets[0] = self.mean[0] + np.interp(level, levels, self.quantiles)
        return offsets

    def draw_moment_matched(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Return antithetic samples of log offsets, with shape (2 * (count // 2), dimensions).

        Their mean and covariance equal the distribution's exactly, so that sampling error in
        these moments is not mistaken for an effect.
        """
        half = rng.standard_normal((count // 2, len(self.mean)))
        samples = np.r_[half, -half]
        sample_cholesky = np.linalg.cholesky(samples.T @ samples / len(samples))
        target_cholesky = np.linalg.cholesky(self.covariance)
        return self.mean + samples @ np.linalg.inv(sample_cholesky).T @ target_cholesky.T

    def apply_offsets(self, agent: Agent, log_offsets: Sequence[float] | np.ndarray) -> Agent:
        """Return `agent` with one of `log_offsets` applied to each dimension."""
        learned_constants = ConstantReference.list_learned(agent) if self.constants else []
        for dimension, log_offset in zip((*self.traits, *self.constants), log_offsets, strict=True):
            # A constant is skipped if a default rule has replaced the rule that contained it.
            if isinstance(dimension, Trait) or dimension in learned_constants:
                agent = dimension.apply_offset(agent, log_offset)
        return agent


class Trucks(Settings):
    share: float = Field(gt=0, le=1)
    spread: TraitDistribution
    agent: AgentFile


class PopulationFile(Settings):
    format: int = FORMAT_VERSION
    unsound: str | None = None  # The violations, if almost all samples fail the safety test.
    # None if the drivers are known individually; the population is then a mixture of their agents.
    spread: TraitDistribution | None = None
    agent: AgentFile | None = None
    trucks: Trucks | None = None  # With it, `spread` and `agent` describe only the cars.

    def to_yaml(self) -> str:
        omitted: Any = {"spread": {"constants"}, "trucks": {"spread": {"constants"}}}
        content = self.model_dump(mode="json", exclude_none=True, exclude=omitted)
        return dump_yaml(content)


def format_sampling_failure(violations: str) -> str:
    return f"Next to no agent sampled from the population passes the safety test: {violations}."
