"""Sampling agents that pass the safety test from a trait distribution."""

from collections.abc import Callable
from dataclasses import replace
from itertools import compress

import numpy as np

from gencl.driving.agent import Agent
from gencl.driving.completion import complete_agent
from gencl.driving.envelope import Envelope
from gencl.driving.factors import Factors
from gencl.driving.noise import Noise
from gencl.driving.population import TraitDistribution
from gencl.engine.engine import ConstantEvaluator
from gencl.safety.fallbacks import format_violations, repair_agent
from gencl.safety.falsifier import list_testable_situations
from gencl.safety.monitors import VIOLATION_MESSAGES
from gencl.safety.scenarios import draw_scenarios
from gencl.safety.simulation import build_safety_environment, compute_severities

MAX_CONSECUTIVE_REJECTIONS = 30
SCENARIO_COUNT = 256  # For each draw. The base agent has passed the whole safety test.


class SamplingError(Exception):
    """Too many consecutive draws failed. The message lists the last draw's violations."""


def sample_safe_agents(
    agent: Agent,
    distribution: TraitDistribution,
    envelope: Envelope,
    count: int,
    seed: int,
    noise: Noise | None = None,
    report_progress: Callable[[int], None] = lambda accepted_count: None,
) -> list[Agent]:
    """Return `count` variants of `agent`, drawn from `distribution`, that pass the safety test.

    Raises SamplingError after MAX_CONSECUTIVE_REJECTIONS draws in a row that fail.
    """
    rng = np.random.default_rng(seed)
    # A population of an earlier format, or one learned without `soundness`, lacks safeguards.
    if not agent.safeguards or "road" not in agent.safeguards.situations:
        agent, _ = repair_agent(agent, agent, envelope)
    # The agent is completed before drawing, so that all draws share one reference speed limit.
    base_agent = replace(
        complete_agent(agent, envelope), factors=agent.factors or Factors(), noise=noise
    )
    scenarios = draw_scenarios(SCENARIO_COUNT, envelope, list_testable_situations(agent), seed)
    environment = build_safety_environment(scenarios, envelope)
    evaluator = ConstantEvaluator(
        environment.build_engine(base_agent.build_program()), list(base_agent.parameter_statements)
    )

    accepted: list[Agent] = []
    rejection_count = 0
    while len(accepted) < count:
        batch_size = min(count - len(accepted), MAX_CONSECUTIVE_REJECTIONS)
        draws = [
            distribution.apply_offsets(base_agent, distribution.draw_offsets(rng))
            for _ in range(batch_size)
        ]
        losses = evaluator.compute_losses(np.array([draw.constants for draw in draws]))
        for draw, loss in zip(draws, losses, strict=True):
            rejection_count = rejection_count + 1 if loss else 0
            if not loss:
                accepted.append(draw)
            elif rejection_count == MAX_CONSECUTIVE_REJECTIONS:
                severities = compute_severities(environment, draw.build_program()).max(axis=0)
                raise SamplingError(
                    format_violations(compress(VIOLATION_MESSAGES.values(), severities > 1))
                )
        report_progress(len(accepted))
    return accepted
