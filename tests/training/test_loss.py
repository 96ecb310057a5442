import numpy as np
import polars as pl
import pytest
from builders import build_agent, build_approach, observe_files, save_csv

from gencl.config.schema import FitnessSettings
from gencl.driving.hierarchy import check_name
from gencl.driving.inputs import FORMAT_1_INPUTS, INPUTS
from gencl.driving.signals import SIGNALS
from gencl.observer.envelope import compute_envelope
from gencl.safety.scenarios import draw_scenarios
from gencl.safety.simulation import build_safety_environment
from gencl.training.loss import build_closed_loop, build_open_loop
from gencl.training.replay import replay_episodes, score_replay

SPEED_ERROR_ONLY = {"distance_weight": 0, "gap_weight": 0, "fault_weight": 0, "exponent": 1}


def build_episodes(directory, table):
    return observe_files(save_csv(directory, table)).episodes


def build_constant_table(step_count, **columns):
    return pl.DataFrame({"time_s": np.arange(step_count) / 10, **columns})


@pytest.fixture(scope="module")
def steady_episodes(tmp_path_factory):
    """Two seconds at 36 km/h, with the pedal at 10."""
    table = build_constant_table(21, speed_kmh=36.0, pedal=10.0)
    return build_episodes(tmp_path_factory.mktemp("steady"), table)


@pytest.fixture(scope="module")
def approach_episodes(tmp_path_factory):
    return build_episodes(tmp_path_factory.mktemp("approach"), build_approach())


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        # At 1 m/s² the agent is 0.36 k km/h too fast and 0.005 k² m ahead after k = 1..20 steps.
        ({}, 0.36 * (2870 / 20) ** 0.5),
        ({"speed_error": "absolute"}, 0.36 * 10.5),
        ({"speed_error": "absolute", "distance_weight": 2}, 0.36 * 10.5 + 2 * 0.005 * 2870 / 20),
        ({"speed_error": "absolute", "pedal_weight": 1}, 0.36 * 10.5 + 9 * 21 / 20),
    ],
)
def test_closed_loop_loss_matches_the_analytic_value(steady_episodes, settings, expected):
    environment = build_closed_loop(steady_episodes, FitnessSettings(**SPEED_ERROR_ONLY | settings))
    engine = environment.build_engine(build_agent(road="1").build_program())
    assert engine.compute_loss() == pytest.approx(expected, rel=1e-4)


def test_open_loop_errors_do_not_accumulate(steady_episodes):
    engine = build_open_loop(steady_episodes).build_engine(build_agent(road="1").build_program())
    assert engine.compute_loss() == pytest.approx((21 / 20) ** 0.5, rel=1e-4)


def test_agent_waits_at_red_and_leaves_on_green(approach_episodes):
    (replay,) = replay_episodes(build_agent(road="0.2 * (36 - speed)"), approach_episodes)
    assert replay.speed_kmh[210] < 1
    assert 0 < replay.recorded["light_distance_m"][210] + replay.lag_m[210] < 8
    assert replay.speed_kmh[270] > 15
    assert not replay.ran_red


def test_agent_that_ignores_the_light_is_scored_as_running_it(approach_episodes):
    (replay,) = replay_episodes(build_agent(road="0", signal=None), approach_episodes)
    metrics = score_replay(replay)
    assert metrics["red_lights_run"]
    assert not metrics["stop_or_go_agreement"]


def test_agent_that_ignores_the_lead_is_scored_as_colliding(tmp_path):
    table = build_approach().select(
        "time_s", "speed_kmh", lead_gap_m=10.0, lead_speed_kmh="speed_kmh"
    )
    episodes = build_episodes(tmp_path, table)
    assert score_replay(*replay_episodes(build_agent(road="0", queue=None), episodes))["collisions"]
    assert not score_replay(*replay_episodes(build_agent(), episodes))["collisions"]


def test_consecutive_following_episodes_are_joined_within_each_drive(tmp_path):
    table = build_constant_table(3000, speed_kmh=50.0, lead_gap_m=20.0, lead_speed_kmh=50.0)
    drives = [table.with_columns(drive=pl.lit(drive)) for drive in ("a", "b")]
    episodes = build_episodes(tmp_path, pl.concat(drives))
    assert episodes.join_following(99).index["steps"].to_list() == [3000, 3000]
    step_counts = episodes.join_following(4, stride=2).index["steps"].to_list()
    assert step_counts[:6] == [1200, 300, 300, 300, 300, 600]


def test_environment_variable_names_are_rejected_as_context_names(fernlund):
    envelope = compute_envelope(fernlund)
    environments = [
        build_closed_loop(fernlund, FitnessSettings()),
        build_open_loop(fernlund),
        build_safety_environment(draw_scenarios(1, envelope, ["road"], seed=0), envelope),
    ]
    variable_names = {
        name
        for environment in environments
        for name in (*environment.before, *environment.after, *environment.batch.channels)
    }
    allowed_in_format_1 = set(INPUTS) - set(FORMAT_1_INPUTS)
    for name in variable_names - allowed_in_format_1:
        with pytest.raises(ValueError, match=r"is taken|must be a lower"):
            check_name(name, SIGNALS)
