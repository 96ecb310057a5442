"""The training stages, and the trainer that they share."""

from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
import pytest
from builders import (
    build_agent,
    build_approach,
    find_oracle_violations,
    observe_files,
    save_csv,
)
from threadpoolctl import threadpool_info, threadpool_limits

import gencl
from gencl.config.params import parse_assignments
from gencl.driving.agent_file import AgentFile
from gencl.driving.car import Car
from gencl.driving.completion import complete_agent
from gencl.driving.default_rules import use_default_cruise_rule
from gencl.driving.description import describe_agent
from gencl.driving.hierarchy import get_sentinel_name
from gencl.driving.signals import SIGNAL_SCOPE
from gencl.evolution.optimization.optimizer import ParameterOptimizer
from gencl.evolution.search.edits import perturb_parameters
from gencl.observer.envelope import compute_envelope
from gencl.pipeline import runner
from gencl.pipeline.runner import InMemoryRunner
from gencl.pipeline.stages import STAGES
from gencl.rules.primitives import VELOCITY
from gencl.rules.text import format_rule, parse_rule
from gencl.rules.tree import Call, find_names, list_nodes
from gencl.safety.fallbacks import repair_agent
from gencl.safety.falsifier import find_counterexamples
from gencl.training.algorithms import ALGORITHMS
from gencl.training.contexts import evolve_action
from gencl.training.initialization import build_initial_agent
from gencl.training.layers import learn_layer
from gencl.training.loss import compute_training_error
from gencl.training.personalization import run_personal_pass
from gencl.training.results import FitKey, TrainingResult
from gencl.training.trainer import Trainer
from gencl.training.whole_agent import drop_idle_contexts

CASES_DIRECTORY = Path(__file__).with_name("cases")


def build_trainer(episodes, *assignments, stage="personal", partition=""):
    config = STAGES[stage].build_config(parse_assignments(assignments), partition)
    return Trainer(episodes, config, 0, ALGORITHMS[config.method].joins_following)


@pytest.fixture(scope="module")
def grouped_city_task(city):
    """A task with two driver groups, and the parameterised initial agent for it."""
    trainer = build_trainer(city.select_training(), "learning.sample_minutes=20", stage="starter")
    agent = build_initial_agent(trainer, trainer.config.layout, Car(3, 9))
    task = trainer.build_task(agent, group_drivers=city.drivers[:2])
    return task, trainer.parameterize_agent(agent, task, 0.5)


def test_initial_agent_has_following_contexts_only_if_the_data_has_a_lead(tmp_path):
    def find_initial_contexts(table):
        trainer = build_trainer(observe_files(save_csv(tmp_path, table)).episodes, stage="starter")
        return set(build_initial_agent(trainer, trainer.config.layout, Car(3, 9)).parents)

    table = build_approach()
    without_lead = find_initial_contexts(table)
    with_lead = find_initial_contexts(
        table.with_columns(lead_gap_m=20.0, lead_speed_kmh="speed_kmh")
    )
    assert with_lead - without_lead == {"following"}
    assert "intersection_turning" not in with_lead


def test_thesis_preset_starts_blank_and_evolves_sentinels_of_comparisons(fernlund):
    params = parse_assignments(
        [
            "preset=thesis",
            "validation.enabled=false",
            "presets.thesis.evolution.population=150",
            "presets.thesis.evolution.generations=10",
        ]
    )
    outputs = InMemoryRunner(params, episodes=fernlund)
    fit_key = FitKey("C", None)
    initial_agent = outputs["starter"][fit_key].agent
    final_agent = outputs["sentinels"][fit_key].agent
    assert not any(map(find_names, initial_agent.rules.values()))
    assert "throttle" in initial_agent.car

    sentinel_primitives = {
        node.primitive
        for context in final_agent.major_contexts[1:]
        for node in list_nodes(final_agent.rules[get_sentinel_name(context)])
        if isinstance(node, Call)
    }
    assert sentinel_primitives
    assert sentinel_primitives <= {"less", "greater", "equal", "unequal", "if", "if_truth"}

    actions = {context: final_agent.rules[context] for context in final_agent.parents}
    agent_without_sentinels = initial_agent.replace_rules(actions)
    task = build_trainer(fernlund.filter(driver="C"), "preset=thesis").build_task(final_agent)
    assert task.compute_loss(final_agent) < 0.8 * task.compute_loss(agent_without_sentinels)
    assert outputs["joint"][fit_key].agent == final_agent


def test_context_without_episodes_is_unchanged_and_gets_a_note(fernlund):
    trainer = build_trainer(fernlund, stage="context", partition="red_light")
    agent = build_agent(red_light={"parent": "signal", "do": "1"})
    no_episodes = fernlund.filter(driver="unknown")
    result = learn_layer(trainer, TrainingResult(agent), no_episodes, no_episodes, evolve_action)
    assert result.agent == agent
    assert "No episode shows red_light" in result.notes[0]


def test_speeding_rule_falls_back_to_an_earlier_rule_or_else_to_the_default(fernlund):
    envelope = compute_envelope(fernlund)
    base_agent = use_default_cruise_rule(build_agent(queue=None), envelope)
    speeding_agent, safe_agent = (
        base_agent.replace_rules({"road": parse_rule(text, SIGNAL_SCOPE)})
        for text in ("1", "max(-1, 0.1 * (50 - speed))")
    )
    cases = ((safe_agent, "an earlier rule"), (speeding_agent, "a default rule"))
    for earlier_agent, expected_replacement in cases:
        repaired_agent, notes = repair_agent(speeding_agent, earlier_agent, envelope)
        assert expected_replacement in notes[0]
        assert "goes too fast" in notes[0]
        assert not find_counterexamples(complete_agent(repaired_agent, envelope), envelope, seed=9)


def test_learned_contexts_stay_within_their_situations_and_pass_the_safety_oracle(city):
    params = parse_assignments(["learning.effort=0.05", "learning.sample_minutes=6"])
    outputs = InMemoryRunner(params, episodes=city.filter(driver="sim_a", drive="training"))
    (agent_file,) = AgentFile.parse_by_driver(outputs["agents"], ["sim_a"], ["sim_a"]).values()
    agent = agent_file.build_agent()
    learned_agent = agent.remove_contexts(set(agent.default_contexts))
    for context in learned_agent.rules.keys() & learned_agent.parents.keys():
        readable_signals = {"speed", VELOCITY, *params.contexts[context].reads}
        assert find_names(learned_agent.rules[context]) <= readable_signals
    for context in learned_agent.get_descendants(learned_agent.root):
        sentinel = learned_agent.rules[get_sentinel_name(context)]
        has_condition = params.parse_context_condition(context) in list_nodes(sentinel)
        assert has_condition or format_rule(sentinel).startswith("delay((red or yellow) and")
    assert "following" not in agent.parents and "default_following" in agent.context_names
    assert "not learned" in describe_agent(agent_file)
    assert agent_file.has_passed
    assert find_oracle_violations(agent_file) == []


@pytest.mark.parametrize("case", ["following", "highway"])
def test_drives_with_low_data_coverage_give_a_safe_agent(case):
    table = gencl.read(CASES_DIRECTORY / f"{case}.csv")
    (agent_file,) = gencl.learn(table, learning={"effort": 0.2}).values()
    assert agent_file.has_passed
    assert find_oracle_violations(agent_file) == []


def test_drives_without_motion_are_rejected():
    with pytest.raises(gencl.InputError, match="no driving to learn"):
        gencl.learn(gencl.read(CASES_DIRECTORY / "standing.csv"))


def test_personal_agent_improves_on_the_shared_one_more_with_more_episodes(city):
    all_episodes = city.select_training().filter(driver="sim_a", scenario="road")
    shared_agent = build_agent(road="min(2, 0.2 * (45 - speed))", queue=None)
    errors = []
    for episodes in (all_episodes.sample(1, 0), all_episodes):
        trainer = build_trainer(episodes, "learning.effort=0", "learning.soundness=false")
        agent = run_personal_pass(trainer, TrainingResult(shared_agent)).agent
        errors.append(compute_training_error(agent, all_episodes, trainer.config.fitness))
    one_minute_error, all_episodes_error = errors
    shared_error = compute_training_error(shared_agent, all_episodes, trainer.config.fitness)
    assert all_episodes_error < one_minute_error < shared_error


def test_large_data_set_is_sampled_to_a_bounded_batch(city):
    trainer = build_trainer(city, "learning.sample_minutes=5")
    arrays = trainer.build_task(build_agent()).environment.batch.arrays
    assert np.sum(arrays.step_counts) < 3 * 6 * 600  # 3 light timings of 6 minutes
    assert arrays.weights.sum() == pytest.approx(1, rel=1e-4)


@pytest.mark.parametrize("context", ["red_light", "following", "stopping_at_sign"])
def test_loss_on_the_affected_episodes_equals_the_loss_on_all(grouped_city_task, context):
    task, agent = grouped_city_task
    rules = [context, get_sentinel_name(context)]
    partial = ParameterOptimizer(task, agent, rules)
    full = ParameterOptimizer(replace(task, base_conditions={}), agent, rules)
    assert len(partial.objective.likelihood.weights) < len(full.objective.likelihood.weights)
    all_losses = []
    for seed in range(3):
        trees = [perturb_parameters(agent.rules[rule], Random(seed)) for rule in rules]
        all_losses.append(partial.fit_trees(trees, max_steps=0).group_losses)
        assert all_losses[-1] == pytest.approx(full.fit_trees(trees, max_steps=0).group_losses)
    assert np.ptp(all_losses, axis=0).all()


def test_context_whose_action_is_a_constant_is_dropped(city):
    trainer = build_trainer(city.filter(driver="sim_a"), "learning.sample_minutes=5")
    green = {"parent": "road", "when": "green", "do": "1.2"}
    agent = build_agent(road="min(9, 0.2 * (55 - speed))", queue=None, green_light=green)
    task = replace(trainer.build_task(agent), constraints=None)
    agent = drop_idle_contexts(trainer, trainer.parameterize_agent(agent, task, 0.5), task)
    assert "green_light" not in agent.parents


def test_api_limits_blas_to_one_thread_in_every_stage(monkeypatch):
    thread_counts = set()
    run_stage = runner.run_stage

    def run_stage_and_record_threads(*args, **kwargs):
        thread_counts.update(
            pool["num_threads"] for pool in threadpool_info() if "numpy" in pool["filepath"]
        )
        return run_stage(*args, **kwargs)

    monkeypatch.setattr(runner, "run_stage", run_stage_and_record_threads)
    with threadpool_limits(2):
        gencl.learn(build_approach(), learning={"effort": 0, "soundness": False})
    assert thread_counts == {1}


def test_study_with_zero_effort_and_no_starters_has_metrics(fernlund):
    params = parse_assignments(["learning={effort: 0, starters: null}", "validation.enabled=false"])
    metrics = InMemoryRunner(params, episodes=fernlund.filter(driver="C"))["metrics"]
    assert metrics["drivers"]["C"]["training"]["agent"]["speed_rmse_kmh"] < 10
