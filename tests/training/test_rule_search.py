"""The priors and restrictions of the search for driving rules."""

import re
from random import Random

import numpy as np
import pytest
from builders import build_agent_file

from gencl.config.params import Params
from gencl.config.stage_config import build_initialization_config
from gencl.driving.car import Car
from gencl.driving.signals import SIGNAL_SCOPE
from gencl.evolution.optimization.parameters import parameterize_tree
from gencl.evolution.optimization.threshold_scan import (
    GRID,
    UPPER_BOUND_FRACTION,
    estimate_threshold,
)
from gencl.evolution.search.condition_mutation import list_neighbours
from gencl.evolution.search.description_length import compute_description_length
from gencl.evolution.search.settings import SearchSettings
from gencl.evolution.search.signal_samples import SignalSamples
from gencl.evolution.task import Task
from gencl.rules.text import format_rule, parse_rule
from gencl.rules.tree import find_names
from gencl.training.initialization import build_initial_agent
from gencl.training.personalization import has_lost_distance_signal
from gencl.training.trainer import Trainer


def test_mutated_sentinel_keeps_the_yellow_decision_and_stays_active_up_to_the_line(fernlund):
    trainer = Trainer.from_episodes(fernlund, build_initialization_config(Params()))
    agent = build_initial_agent(trainer, trainer.config.layout, Car(3, 9))
    task = trainer.build_task(agent)
    rule = "wants_red_light"
    samples = SignalSamples(task, agent, rule, None)
    trees = [agent.rules[rule]]
    for seed in range(30):
        rng = Random(seed)
        neighbours = list_neighbours(
            rng.choice(trees), task.base_conditions[rule], samples, SearchSettings().functions
        )
        trees.append(rng.choice(neighbours))
    for tree in trees:
        assert {"red", "yellow", "braking_at_yellow"} <= find_names(tree)
        assert "speed" not in find_names(tree)
        assert not re.search(r"light_distance > \d", format_rule(tree))


def test_threshold_estimate_ignores_a_narrow_interval_with_slightly_lower_loss():
    grid = GRID * 3
    losses = np.select([grid < 3.5, grid < 3.53], [2.0, 0.0], 100)
    threshold = estimate_threshold(grid, losses, losses)
    assert threshold == pytest.approx(UPPER_BOUND_FRACTION * 3.5, abs=0.03)


def test_description_length_grows_with_the_difference_from_a_known_law():
    law, similar_rule, sign_flipped_rule = (
        parameterize_tree(parse_rule(text, SIGNAL_SCOPE), 1, 1)
        for text in (
            "0.06 * (gap - 4 - 0.3 * speed) - 0.15 * closing_speed",
            "0.06 * (gap - 4 - 0.3 * lead_speed) - 0.15 * closing_speed",
            "-0.06 * (gap - 4 - -0.3 * speed) - -0.15 * closing_speed",
        )
    )
    task = Task(None, SIGNAL_SCOPE, known_laws=[parse_rule(format_rule(law), SIGNAL_SCOPE)])
    assert (
        compute_description_length(law, task)
        < compute_description_length(similar_rule, task)
        < compute_description_length(sign_flipped_rule, task)
        <= compute_description_length(law, Task(None, SIGNAL_SCOPE))
    )


def test_red_light_rule_that_drops_the_light_distance_is_detected():
    def build_braking_agent(rule):
        red_light = {"parent": "road", "when": "red", "do": rule}
        return build_agent_file(signal=None, red_light=red_light).build_agent()

    shared_agent = build_braking_agent("reach(0, light_distance - 2) - 0.01 * speed")
    constant_braking = build_braking_agent("-3")
    distance_braking = build_braking_agent("reach(0, light_distance)")
    assert has_lost_distance_signal(constant_braking, shared_agent)
    assert not has_lost_distance_signal(distance_braking, shared_agent)
