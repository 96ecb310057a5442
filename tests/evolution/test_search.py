"""The rule search and its optimizer, independent of the driving domain."""

from dataclasses import replace
from random import Random

import numpy as np
import pytest
from builders import ROOT
from studies import run_command

from gencl.engine.batch import EpisodeBatch, RolloutInput
from gencl.engine.environment import Environment
from gencl.evolution.optimization.fit import Fit
from gencl.evolution.optimization.optimizer import ParameterOptimizer, optimize_parameters
from gencl.evolution.optimization.parameters import (
    Parameter,
    extract_group,
    list_parameters,
    parameterize_tree,
)
from gencl.evolution.optimization.threshold_scan import GRID, sample_step_functions
from gencl.evolution.search.algorithm import RuleSearch
from gencl.evolution.search.archive import Archive
from gencl.evolution.search.mutation import Mutator
from gencl.evolution.search.pareto_front import Individual
from gencl.evolution.search.settings import SearchSettings
from gencl.evolution.search.signal_samples import SignalSamples
from gencl.evolution.task import Task
from gencl.rules.policy import Policy
from gencl.rules.primitives import ValueType
from gencl.rules.text import format_rule, parse_rule
from gencl.rules.tree import Call, Name, find_names, list_constants

TANK_SCRIPT = """
import runpy, sys
_, level_rmse = runpy.run_path("examples/tank/learn.py")["learn_policy"]()
print(level_rmse, *{name.split(".")[1] for name in sys.modules if name.startswith("gencl.")})
"""
SIGNALS = dict.fromkeys(("x", "u", "v"), ValueType.NUMBER)
PLANT = {
    "error": "x - recorded",
    "_squared_error": "_squared_error + error * error",
    "x": "x + 0.2 * max(-3, min(3, rule))",
}


def build_task(law):
    """Return the task of imitating `law`, a function of the state x and the inputs u and v."""
    rng = np.random.default_rng(0)
    episodes = []
    for _ in range(24):
        u, v = np.sin(rng.uniform(0, 6, (2, 1)) + rng.uniform(0.05, 0.2, (2, 1)) * np.arange(100))
        states = [rng.uniform(-1, 1)]
        for inputs in zip(u[:-1], v[:-1], strict=True):
            command = np.clip(law(states[-1], *inputs), -3, 3)
            states.append(states[-1] + 0.2 * (command + rng.normal(0, 0.05)))
        channels = {"u": u, "v": v, "recorded": np.array(states)}
        episodes.append(RolloutInput(channels, {"x": states[0]}, weight=1 / 24))
    environment = Environment.from_text(EpisodeBatch(episodes), {}, PLANT, reads=["rule"])
    return Task(environment, SIGNALS, sample_sizes=[200])


def build_policy(text):
    return Policy({"rule": parameterize_tree(parse_rule(text, SIGNALS), 1, np.inf)})


def get_constants(policy):
    return list_constants(extract_group(policy.rules["rule"], 0))


def test_search_learns_tank_controller_without_importing_driving_package():
    # A new process is needed, because the test process has already imported gencl.driving.
    level_rmse, *packages = run_command("python", "-c", TANK_SCRIPT, cwd=ROOT).stdout.split()
    assert float(level_rmse) < 0.5
    assert "evolution" in packages
    assert "driving" not in packages


@pytest.mark.parametrize(
    "law",
    [
        lambda x, u, v: u - x + 0.7 * u * v,
        lambda x, u, v: u - x + 0.8 * abs(v) - 0.5,
        lambda x, u, v: min(0.5, u) - x,
        lambda x, u, v: (u - x) * (1 + 0.8 * v),
    ],
)
def test_first_screened_mutations_remove_most_of_the_error(law):
    task = build_task(law)
    policy = optimize_parameters(task, build_policy("0.9 * (1.1 * u - x) + 0.1"), ["rule"])
    optimizer = ParameterOptimizer(task, policy, ["rule"])
    settings = SearchSettings(crossover_rate=0, node_mutation_share=0)
    mutator = Mutator(optimizer.objective, SignalSamples(task, policy, "rule", None), settings, 31)
    (tree,) = optimizer.initial_trees
    children = mutator.breed_children([tree], tree, 0, lambda _: True, Random(0))
    best_error = min(optimizer.fit_trees([child]).error for child in children[:3])
    assert best_error < 0.4 * task.compute_loss(policy)


def test_steep_ramp_inside_min_is_rewritten_as_if():
    task = build_task(lambda x, u, v: (1 if u > 0.3 else -0.5) - x)
    policy = build_policy("max(-0.5, min(1, 400 * (u - 0.3))) - 0.9 * x")
    search = RuleSearch(replace(task, is_refinement=True), policy, "rule", SearchSettings(), 0)
    search.run([policy.rules["rule"]])
    tree = extract_group(search.feasible_front.best.tree, 0)
    assert " if u > 0." in format_rule(tree)
    assert max(map(abs, list_constants(tree))) < 2


def test_pruning_removes_only_the_term_without_effect():
    task = build_task(lambda x, u, v: u - x)
    policy = optimize_parameters(task, build_policy("0.9 * u - 0.9 * x + 0.2 * v"), ["rule"])
    (tree,) = RuleSearch(task, policy, "rule", SearchSettings(), 0).prune_rule()
    assert find_names(tree) == {"u", "x"}


def test_chattering_episode_does_not_stop_the_fit():
    task = build_task(lambda x, u, v: u - x)
    episodes = task.environment.batch.episodes
    # In one episode, a chaotic feedback amplifies every derivative by many orders of magnitude.
    episodes = [
        replace(episode, channels={**episode.channels, "gain": np.full(100, 2.0 * (index == 0))})
        for index, episode in enumerate(episodes)
    ]
    plant = PLANT | {"x": "x + 0.2 * rule + 0.2 * gain * sin(12 * x)"}
    environment = Environment.from_text(EpisodeBatch(episodes), {}, plant, reads=["rule"])
    policy = build_policy("0.3 * u - 0.4 * x")
    policy = optimize_parameters(replace(task, environment=environment), policy, ["rule"])
    assert get_constants(policy) == pytest.approx([1, 1], abs=0.1)


@pytest.mark.parametrize("initial_gain", [0.3, 0.9])
def test_constraint_bounds_one_parameter_from_a_feasible_or_an_infeasible_start(initial_gain):
    task = build_task(lambda x, u, v: u + 0.5 * v - x)
    inputs = RolloutInput({"x": np.zeros(5), "u": np.ones(5), "v": np.zeros(5)})
    check = {"_squared_error": "_squared_error + (1 if rule > 0.8 else 0)"}
    constraints = Environment.from_text(EpisodeBatch([inputs]), {}, check, reads=["rule"])
    policy = build_policy(f"{initial_gain} * u + 0.1 * v - x")
    policy = optimize_parameters(replace(task, constraints=constraints), policy, ["rule"])
    u_gain, v_gain = get_constants(policy)
    assert 0.7 < u_gain <= 0.8
    assert v_gain == pytest.approx(0.5, abs=0.1)


def test_bisection_finds_every_breakpoint_with_few_evaluations():
    breakpoints = np.sort(np.random.default_rng(0).integers(1, len(GRID), (2, 50)), axis=0)
    calls = []

    def evaluate(indices):
        calls.append(indices)
        return (indices[..., None, :] >= breakpoints).sum(axis=-2)

    values = sample_step_functions(evaluate, 50)
    assert len(calls) < 20
    assert np.array_equal(values, evaluate(np.arange(len(GRID))[:, None].repeat(50, axis=1)))


def test_archive_keeps_best_values_per_group_for_equal_structures():
    def build_individual(group_values, group_losses):
        tree = Call("multiply", (Parameter.from_values(np.array(group_values)), Name("level")))
        losses = np.array(group_losses)
        return Individual(Fit((tree,), losses, group_errors=losses), rule_description_length=3)

    archive = Archive()
    archive.add_individuals(
        [build_individual([1, 2], [10, 30]), build_individual([3, 4], [20, 15])]
    )
    (individual,) = archive.values()
    assert list_parameters(individual.tree)[0].values.tolist() == [1, 4]
    assert individual.description_length == 10 + 15 + 3
