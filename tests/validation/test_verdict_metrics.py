"""Learned traits, the share of default rules, better baselines, and what was held out."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from builders import build_agent, build_approach, observe_files, save_csv

from gencl.driving.envelope import Envelope
from gencl.training.replay import replay_episodes
from gencl.validation.better_baselines import find_better_baselines
from gencl.validation.default_rule_share import count_controlled_steps, summarize_default_rules
from gencl.validation.held_out import describe_held_out
from gencl.validation.situations import find_learned_situations, find_recorded_situations
from gencl.validation.traits import compute_boldness, measure_traits

INPUT_NAMES = ("speed_kmh", "light_distance_m", "turn_distance_m", "lead_gap_m")
ENVELOPE = Envelope(ranges=dict.fromkeys(INPUT_NAMES, (0, 60)), cruise_kmh=50)


def mark_default(agent, *contexts):
    return replace(agent, default_contexts=frozenset(contexts))


def observe_drive(directory, seconds=20, **columns):
    table = pl.DataFrame({"time_s": np.arange(10 * seconds) / 10, "speed_kmh": 36.0, **columns})
    return observe_files(save_csv(directory, table)).episodes


@pytest.mark.parametrize(
    ("context", "expected_missing"),
    [
        ("road", {"cruise_kmh", "launch_ms2"}),
        ("signal", {"braking_starts_m", "hardest_stop_ms2"}),
        ("bend", {"turn_kmh"}),
        ("queue", {"time_gap_s"}),
    ],
)
def test_default_rule_gives_no_trait(context, expected_missing):
    agent = build_agent()
    traits = measure_traits(agent, ENVELOPE, find_learned_situations(mark_default(agent, context)))
    assert set(measure_traits(agent, ENVELOPE)) - set(traits) == expected_missing


def test_situation_that_the_driver_never_met_gives_no_trait(tmp_path):
    drive = build_approach().with_columns(pl.col("light").replace("yellow", "red"))
    situations = find_recorded_situations(observe_files(save_csv(tmp_path, drive)).episodes)
    assert set(measure_traits(build_agent(), ENVELOPE, situations)) == {
        "cruise_kmh", "launch_ms2", "reaction_s", "braking_starts_m"
    }  # fmt: skip


def test_drivers_without_a_common_trait_are_equally_bold():
    assert compute_boldness([{"cruise_kmh": 50}, {"time_gap_s": 1}]).tolist() == [0, 0]


def test_default_rule_share_leaves_out_the_empty_road_for_a_follower(tmp_path):
    agent = mark_default(build_agent(), "road")
    following = observe_drive(tmp_path, lead_gap_m=15.0, lead_speed_kmh=36.0)
    empty_road = observe_drive(tmp_path, seconds=60)

    def summarize_replays(training):
        return summarize_default_rules(
            pl.concat(
                count_controlled_steps(agent, training, episodes, replay_episodes(agent, episodes))
                for episodes in (following, empty_road)
            )
        )

    assert summarize_replays(training=following) == {
        "share": 0,
        "by_rule": {},
        "share_of_all_steps": 0.75,
        "unrecorded_share": 0.75,
    }
    assert summarize_replays(training=empty_road)["by_rule"] == {"road": 1}


def test_baseline_wins_overall_by_any_margin_and_for_a_driver_significantly():
    def build_scores(speed_errors, gap_errors):
        labels = {"first": range(16), "driver": ["Ann"] * 8 + ["Bo"] * 8, "drive": "one"}
        return pl.DataFrame(labels | {"speed_rmse_kmh": speed_errors, "gap_rmse_m": gap_errors})

    scores = {
        "agent": build_scores(2.0, 2.0),
        "everyone": build_scores(1.0, 1.0),
        "starters": build_scores([0.9, 3.0] * 8, 3.0),
        "idm": build_scores(3.0, [1.0] * 8 + [4.0] * 8),
    }
    entries = find_better_baselines(scores, ["Ann", "Bo"], seed=0)
    assert [(entry["model"], entry["metric"], entry["driver"]) for entry in entries] == [
        ("starters", "speed_rmse_kmh", None),
        ("idm", "gap_rmse_m", "Ann"),
    ]


def test_single_drive_is_held_out_in_blocks_and_many_drives_whole(tmp_path, fernlund):
    episodes = observe_drive(tmp_path, seconds=120)
    assert describe_held_out(episodes, episodes.folds) == {
        "folds": len(episodes.folds),
        "whole_drives": 0,
        "drives_in_blocks": 1,
    }
    assert describe_held_out(fernlund, fernlund.folds) == {
        "folds": 8,
        "whole_drives": 32,
        "drives_in_blocks": 0,
    }
