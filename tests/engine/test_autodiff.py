"""Automatic differentiation, against finite differences and against the engine."""

import numpy as np
import pytest

from gencl.engine.autodiff.loop import get_schedule
from gencl.engine.autodiff.rollout import run_rollout
from gencl.engine.autodiff.sensitivities import compute_costates, compute_jacobian
from gencl.engine.batch import EpisodeBatch, RolloutInput
from gencl.engine.environment import Environment
from gencl.evolution.optimization.parameters import extract_group, parameterize_tree
from gencl.evolution.optimization.simulator import Simulator
from gencl.rules.policy import Policy
from gencl.rules.primitives import PRIMITIVES, VELOCITY, ValueType
from gencl.rules.text import parse_rule
from gencl.rules.tree import Call, list_nodes

GROUP_COUNT = 2
# The state x is fed back through each rule, and `drift` accumulates it.
PLANT = {
    "error": "x",
    "_drift": "0.1 * position",
    "_squared_error": "_squared_error + error * error",
    "position": "position + x",
    "x": "0.8 * x + 0.2 * rule",
}
RULES = [
    "0.5 * x * u - u / (2.5 + x * x) + 0.3",
    "min(0.7 * u, 0.2 + x) + max(0.3 * x, u - 0.4) + abs(x - 0.6 * u)",
    "0.9 * x if u > 0 else 0.4 - x",
    "reach(3 + u - x, 1.5 + 0.4 * abs(u + x))",
    "sqrt(0.3 + abs(u)) + sqrt(2 + x)",
    "0.1 * ((0.5 * u - x) ** 2 - (0.6 * u + x) ** 3 + (0.4 * u - x) ** 4 - (0.3 * u + x) ** 5)",
    "sin(1.3 * u + x) + cos(0.7 * u - x) + exp(0.2 * u - x) * 0.3 + log(3 + x + 0.5 * u)",
    "blend(degree(u + x, -0.7, 1.2), 0.4 * u, 0.6 - x)",
    "blend(either(degree(u, 0.2, 1.1), both(degree(x, -1, 2), degree(u, -2, 3))), 0.5, 0.8 * u)",
    "limit(0.8 * u - 0.5 * x)",
    "delay(0.9 * u - 0.5 * x, 0.47)",
    "smooth(0.9 * u - 0.5 * x, 0.35) + 0.3 * delay(smooth(x, 0.2), 1.25)",
    "delay(0.7 * u - 0.3 * x, 0.63 + 0.11 * sin(u))",
    "0.6 * u if delay(u > 0, 0.3) else 0.2 - x",
]
SCOPE = dict.fromkeys(("u", "x"), ValueType.NUMBER)


@pytest.fixture(scope="module")
def environment():
    """Episodes of unequal lengths, several of which share a SIMD lane."""
    rng = np.random.default_rng(0)
    episodes = [
        RolloutInput(
            {"u": np.sin(rng.uniform(0, 6) + 0.3 * np.arange(rng.integers(8, 60)))},
            {"x": rng.uniform(-0.5, 0.5)},
            group=index % GROUP_COUNT,
        )
        for index in range(45)
    ]
    before = {VELOCITY: "2 + x"}
    return Environment.from_text(EpisodeBatch(episodes), before, PLANT, reads=["rule"])


def build_loop(environment, text):
    """Return the loop with all constants as probes, its values by group, and the rule."""
    tree = parameterize_tree(parse_rule(text, SCOPE), GROUP_COUNT, 1)
    schedule = get_schedule(environment.batch)
    simulator = Simulator(
        environment, schedule, Policy({"rule": tree}), ["rule"], ["error", "_drift"]
    )
    variant = simulator.encode_variant([tree])
    loop = simulator.build_loop(variant, variant.parameter_nodes)
    return loop, variant.get_values(GROUP_COUNT), tree


def select_samples(loop, array):
    """Return the rows of `array` for the samples that belong to an episode."""
    samples, simd_lanes = np.nonzero(loop.schedule.sample_episodes >= 0)
    return array[samples, ..., simd_lanes]


def test_rules_cover_every_numeric_primitive():
    trees = [parse_rule(text, SCOPE) for text in RULES]
    used = {node.primitive for tree in trees for node in list_nodes(tree) if isinstance(node, Call)}
    assert used >= {name for name, p in PRIMITIVES.items() if p.result_type != ValueType.BOOLEAN}


@pytest.mark.parametrize("text", RULES)
def test_costs_equal_those_of_the_engine(environment, text):
    loop, values, tree = build_loop(environment, text)
    expected = environment.build_engine({"rule": extract_group(tree, 0)}).compute_episode_costs()
    assert run_rollout(loop, values, False).costs == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("text", RULES[:-1])
def test_jacobian_equals_central_differences(environment, text):
    loop, values, _ = build_loop(environment, text)
    values[1] *= 1.13
    parameter_count = values.shape[1]
    jacobian = compute_jacobian(
        loop.linearization, run_rollout(loop, values, True), parameter_count
    )
    step = 1e-3
    for index, offset in enumerate(step * np.eye(parameter_count)):
        upper, lower = (run_rollout(loop, values + sign * offset, False) for sign in (1, -1))
        expected = select_samples(loop, upper.samples) - select_samples(loop, lower.samples)
        expected /= 2 * step
        errors = np.abs(select_samples(loop, jacobian[:, :, index]) - expected)
        assert expected.any()
        # A difference is wrong where it spans a kink, so a few samples may disagree.
        assert np.quantile(errors, 0.9) < 0.01 * np.abs(expected).max()


@pytest.mark.parametrize("text", RULES)
def test_costates_are_the_transpose_of_the_jacobian(environment, text):
    loop, values, _ = build_loop(environment, text)
    trace = run_rollout(loop, values, True)
    parameter_count = values.shape[1]
    jacobian = select_samples(loop, compute_jacobian(loop.linearization, trace, parameter_count))
    positions = np.full_like(loop.schedule.sample_episodes, -1)
    positions[loop.schedule.sample_episodes >= 0] = np.arange(len(jacobian))
    seeds = np.random.default_rng(1).standard_normal((len(jacobian), 2, 3), np.float32)
    costates = np.empty((len(jacobian), parameter_count, 3), np.float32)
    compute_costates(loop.linearization, trace.coefficients, seeds, positions, 0, costates)
    expected = np.einsum("srp,srk->pk", jacobian[..., :parameter_count], seeds)
    assert costates.sum(axis=0) == pytest.approx(expected, abs=1e-4 * float(abs(expected).max()))


@pytest.mark.parametrize("episode_count", [3, 20, 36, 100])
def test_equal_episodes_fill_the_simd_lanes_to_the_last_chunk(episode_count):
    schedule = get_schedule(EpisodeBatch([RolloutInput({"u": np.zeros(300)})] * episode_count))
    step_count, _, width = schedule.inputs.shape
    assert width - episode_count * 300 / step_count < 8
