"""The dissertation's genetic programming."""

from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from builders import build_agent

from gencl.config.presets import THESIS
from gencl.config.schema import FitnessSettings
from gencl.driving.signals import SIGNAL_SCOPE
from gencl.engine.batch import EpisodeBatch
from gencl.engine.packed_rollout import run_packed_rollouts
from gencl.engine.threads import set_thread_count
from gencl.evolution.classic.coevolution import coevolve_populations
from gencl.evolution.classic.population import Population
from gencl.evolution.classic.settings import ClassicSettings
from gencl.evolution.task import Task
from gencl.rules.primitives import PRIMITIVES
from gencl.rules.text import format_rule, parse_rule
from gencl.rules.tree import Call, count_nodes, list_constants, list_nodes, round_significant
from gencl.training.loss import build_closed_loop

SMALL_SETTINGS = {"population": 60, "generations": 8, "elites": 3}


@pytest.fixture(scope="module")
def task(fernlund):
    return Task(build_closed_loop(fernlund, FitnessSettings(jitter_s=0)), SIGNAL_SCOPE)


def evolve_population(task, rule="road", seed=0, **settings):
    population = Population(rule, task, ClassicSettings(**SMALL_SETTINGS | settings), (), seed)
    coevolve_populations(build_agent(), [population])
    return population


def decode_population(population):
    return list(map(population.decode_individual, range(population.settings.population)))


def compute_depth(tree):
    return 1 + max(map(compute_depth, tree.operands)) if isinstance(tree, Call) else 1


@pytest.mark.parametrize("selection", ["tournament", "ranked", "proportionate", "uniform"])
def test_best_fitness_improves_monotonically(task, selection):
    population = evolve_population(task, seed=1, selection=selection, generations=20)
    best_fitness = [stats.best_fitness for stats in population.history]
    assert best_fitness == sorted(best_fitness, reverse=True)
    assert best_fitness[-1] < best_fitness[0]


@pytest.mark.parametrize("rule", ["road", "wants_signal"])
@pytest.mark.parametrize("preset", [{}, THESIS["evolution"]], ids=["default", "thesis"])
def test_offspring_respect_types_size_limits_and_function_sets(task, rule, preset):
    overrides = {
        "population": 200,
        "generations": 6,
        "max_nodes": 15,
        "max_depth": 6,
        "mutation_rate": 0.7,
    }
    population = evolve_population(task, rule, **preset | overrides)
    expected_type = build_agent().rules[rule].value_type
    for tree in decode_population(population):
        assert parse_rule(format_rule(tree), SIGNAL_SCOPE, expected_type) == tree
        assert count_nodes(tree) <= 15
        assert compute_depth(tree) <= 6
        assert all(value == round_significant(value) for value in list_constants(tree))
        function_sets = {
            PRIMITIVES[node.primitive].function_set
            for node in list_nodes(tree)
            if isinstance(node, Call)
        }
        assert function_sets <= set(population.settings.functions)


def test_initial_population_contains_every_depth_up_to_initial_depth(task):
    population = evolve_population(task, generations=0, initial_depth=4, max_nodes=60)
    assert set(map(compute_depth, decode_population(population))) == {1, 2, 3, 4}


def test_reported_fitness_equals_loss_of_formatted_rule(task):
    population = evolve_population(task)
    tree = parse_rule(format_rule(population.decode_individual(0)), SIGNAL_SCOPE)
    loss = task.compute_loss(build_agent().replace_rules({"road": tree}))
    assert loss == pytest.approx(population.fitness[0], rel=1e-6)


def test_history_depends_on_seed_but_not_on_thread_count(task):
    histories = []
    for thread_count, seed in ((1, 0), (3, 0), (2, 1)):
        set_thread_count(thread_count)
        histories.append(evolve_population(task, seed=seed, population=300).history)
    assert histories[0] == histories[1] != histories[2]


def test_coevolution_reduces_loss_of_sentinels_that_are_initially_false(task):
    initial_agent = build_agent("direct", signal={"when": "False"}, bend={"when": "False"})
    settings = ClassicSettings(population=100, generations=20, functions=["comparison"])
    populations = [
        Population(rule, task, settings, starters=(), seed=0)
        for rule in ("wants_signal", "wants_bend")
    ]
    evolved_agent = coevolve_populations(initial_agent, populations)
    assert task.compute_loss(evolved_agent) < 0.6 * task.compute_loss(initial_agent)


@pytest.mark.parametrize("transitions", ["direct", "competing"])
@pytest.mark.parametrize("rule", ["road", "wants_signal", "wants_bend"])
@patch("gencl.evolution.classic.evaluation.MIN_NODE_COUNT_FOR_CACHE", 0)
def test_fitness_equals_loss_of_a_separate_rollout_of_each_individual(task, rule, transitions):
    batch = EpisodeBatch(task.environment.batch.episodes[::9][:6])
    task = replace(task, environment=replace(task.environment, batch=batch))
    overrides = {"population": 600, "generations": 4, "max_nodes": 40}
    population = Population(rule, task, ClassicSettings(**THESIS["evolution"] | overrides), (), 0)
    set_thread_count(1)  # Each thread would add a call of the kernel.
    with patch("gencl.engine.engine.run_packed_rollouts", wraps=run_packed_rollouts) as kernel:
        coevolve_populations(build_agent(transitions), [population])

    positions = population.engine.get_tree_positions(rule, population.max_node_count)
    rows = np.arange(len(population.fitness), dtype=np.int32)
    expected_fitness = population.engine.compute_losses(positions, *population.genome, rows)
    np.testing.assert_array_equal(population.fitness, expected_fitness)
    rollout_count = sum(len(call.args[2].rows) for call in kernel.call_args_list)
    max_rollout_fraction = 1 if rule == "road" else 0.5
    assert 0 < rollout_count <= max_rollout_fraction * population.evaluation_count
