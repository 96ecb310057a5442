"""Which episodes are trained on and held out: idle drivers, and people who drove together."""

import numpy as np
import polars as pl
import pytest
from observing import observe_frame

import gencl
from gencl.validation.held_out import describe_held_out

TIME_S = pl.col("time_s")
TOGETHER = "People who drove together are held out together."


def build_steady_drive(driver, duration_s, speed_kmh):
    time_s = np.arange(10 * duration_s) / 10
    return pl.DataFrame(
        {"driver": driver, "drive": "one", "time_s": time_s, "speed_kmh": speed_kmh}
    )


def build_platoon(drives, start_times_s=(0, 0, 0), first_phase=0):
    """Return three followers on one clock until 300 s, with the drive names `drives`."""

    def compute_speed_kmh(position):
        return 50 + 20 * ((TIME_S - 1.5 * position) / 7 + first_phase).sin()

    return pl.concat(
        build_steady_drive(f"car {position}", 300, 0.0)
        .with_columns(
            drive=pl.lit(drive),
            speed_kmh=compute_speed_kmh(position),
            lead_speed_kmh=compute_speed_kmh(position - 1),
            lead_gap_m=20.0,
        )
        .filter(start_s <= TIME_S)
        for position, (drive, start_s) in enumerate(zip(drives, start_times_s, strict=True))
    )


def count_leaked_steps(episodes):
    """Return the number of held-out clock steps at which some driver is in the training data."""

    def list_steps(selection):
        spans = selection.index.select((10 * pl.col("start_s")).round().cast(int), "steps").rows()
        return {step for start, count in spans for step in range(start, start + count)}

    return sum(
        len(list_steps(episodes.select_held_out(fold)) & list_steps(episodes.select_training(fold)))
        for fold in episodes.folds
    )


@pytest.mark.parametrize(("duration_s", "speed_kmh"), [(90, 0.0), (300, 8.0), (4, 50.0)])
@pytest.mark.parametrize("use", ["train", "validate"])
def test_driver_with_nothing_to_learn_from_is_neither_trained_on_nor_held_out(
    duration_s, speed_kmh, use
):
    idle_drive = build_steady_drive("Bo", duration_s, speed_kmh).with_columns(use=pl.lit(use))
    table = pl.concat([build_steady_drive("Ann", 300, 50.0), idle_drive], how="diagonal")
    observation = observe_frame(table)
    episodes = observation.episodes
    assert list(observation.event_counts.values()) == [1]
    assert episodes.select_training().drivers == ["Ann"]
    assert len(episodes.folds) == 5
    for fold in (None, *episodes.folds):
        assert "Bo" not in episodes.select_held_out(fold).drivers


def test_drivers_who_are_all_seen_briefly_are_all_trained_on_in_separate_folds():
    table = pl.concat(build_steady_drive(f"car {index}", 4 + index, 50.0) for index in range(5))
    episodes = observe_frame(table).episodes
    assert episodes.select_training().index["fold"].to_list() == list("01234")


def test_driver_at_rest_gets_everyones_agent_with_a_note():
    table = pl.concat([build_steady_drive("Ann", 120, 50.0), build_steady_drive("Bo", 90, 0.0)])
    agent_files = gencl.learn(table, learning={"effort": 0})
    assert agent_files["Bo"].hash == agent_files["Ann"].hash
    assert "too little driving" in agent_files["Bo"].training.notes[0]
    assert "everyone" not in " ".join(agent_files["Ann"].training.notes)
    assert {file.training.envelope.cruise_kmh for file in gencl.sample(agent_files, 8)} == {50}
    assert gencl.evaluate(agent_files, table)["driver"].unique().to_list() == ["Ann"]


@pytest.mark.parametrize("drives", ["aaa", "abc"])
@pytest.mark.parametrize("start_times_s", [(0, 0, 0), (0, 17.3, 41)])
def test_platoon_is_held_out_in_the_same_time_blocks(drives, start_times_s):
    table = build_platoon(drives, start_times_s)
    observation = observe_frame(table)
    assert len(observation.episodes.folds) == 5
    assert count_leaked_steps(observation.episodes) == 0
    assert observation.episodes.index["steps"].sum() == pytest.approx(len(table), rel=0.01)
    assert describe_held_out(observation.episodes, observation.episodes.folds)["drives_in_blocks"]
    assert observation.platoon_note == TOGETHER


def test_platoon_runs_with_a_file_for_each_car_are_held_out_whole():
    second_run = build_platoon("def", first_phase=2).with_columns(TIME_S + 1000)
    observation = observe_frame(pl.concat([build_platoon("abc"), second_run]))
    assert count_leaked_steps(observation.episodes) == 0
    assert observation.platoon_note == TOGETHER


def test_given_split_that_separates_a_platoon_is_kept_with_a_warning():
    use = pl.when(driver="car 1").then(pl.lit("validate")).otherwise(pl.lit("train"))
    observation = observe_frame(build_platoon("aaa").with_columns(use=use))
    assert observation.episodes.select_held_out().drivers == ["car 1"]
    assert "separates people who drove together" in observation.platoon_note
