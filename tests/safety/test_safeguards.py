"""Scenarios in which rules alone fail, and the same rules with safeguards do not."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import safety_oracle
from builders import build_agent, build_agent_file, build_exported_driver, load_export
from guarded_agents import add_safeguards, build_default_agent, load_guarded, load_released

import gencl
from gencl.driving.agent_file import AgentFile
from gencl.driving.description import describe_agent
from gencl.driving.envelope import Envelope
from gencl.exports.c import generate_c_sources
from gencl.exports.python import generate_python_source
from gencl.safety.falsifier import find_counterexamples
from gencl.traffic.simulator import Vehicle
from gencl.validation.reliability import measure_reliability

TEST_TRACK = Envelope(
    ranges={"speed_kmh": (40, 90), "lead_gap_m": (20, 70)},
    cruise_kmh=102,
    speed_ranges={"lead": (40, 90)},
    horizons_s={"lead": 3},
    time_gap_s=2,
)


def build_follower():
    """Return an agent like those learned on a test track, whose rule hardly reacts to the gap."""
    following = "0.01 * (gap - 0.5 * speed) - 0.1 * closing_speed"
    agent = build_agent(road="min(2, 0.1 * (102 - speed))", signal=None, bend=None, queue=following)
    return AgentFile.from_agent(add_safeguards(agent, TEST_TRACK))


def drive_export(file, speed_kmh, duration_s, get_inputs):
    """Return the speeds and positions of an export that senses `get_inputs(time_s, position_m)`."""
    driver = build_exported_driver(file)
    speeds_kmh, positions_m = [speed_kmh], [0.0]
    for step in range(duration_s * 10):
        acceleration = driver.step(speeds_kmh[-1], **get_inputs(step / 10, positions_m[-1]))
        speeds_kmh.append(max(0, speeds_kmh[-1] + 0.36 * acceleration))
        positions_m.append(positions_m[-1] + sum(speeds_kmh[-2:]) / 72)
    return np.array(speeds_kmh), np.array(positions_m)


def compute_peak_braking_ms2(speeds_kmh):
    return -np.diff(speeds_kmh).min() / 0.36


@pytest.mark.parametrize("cruise_kmh", [25, 50, 90, 140])
def test_safeguards_alone_pass_the_falsifier_and_the_oracle_at_any_speed(cruise_kmh):
    envelope = Envelope(ranges={"speed_kmh": (0, 1.1 * cruise_kmh)}, cruise_kmh=cruise_kmh)
    agent = build_default_agent(envelope)
    assert find_counterexamples(agent, envelope, seed=0) == []
    assert safety_oracle.find_violations(load_export(AgentFile.from_agent(agent))) == []


def test_second_car_of_a_queue_at_a_stop_sign_moves_up_and_leaves():
    def measure_duration_s(load):
        route = {"length_m": 600, "minutes": 10, "stops": [{"at_m": 300}]}
        return gencl.simulate([load("sim_c"), load("sim_d")], route)["time_s"].max()

    assert measure_duration_s(load_released) > 590
    assert measure_duration_s(load_guarded) < 90


@pytest.mark.parametrize(
    "get_obstacle",
    [
        lambda distance_m: {"lead_gap_m": distance_m, "lead_speed_kmh": 0},
        lambda distance_m: {"light": "red", "light_distance_m": distance_m},
        lambda distance_m: {"turn_distance_m": distance_m},
        lambda distance_m: {"stop_distance_m": distance_m},
    ],
    ids=["standing car", "red light", "turn", "stop sign"],
)
def test_braking_for_what_is_in_sight_from_afar_is_gentle(get_obstacle):
    def measure_braking_ms2(file, limit_kmh):
        speeds_kmh, _ = drive_export(
            file, limit_kmh, 50, lambda _, x: get_obstacle(500 - x) | {"speed_limit_kmh": limit_kmh}
        )
        assert speeds_kmh.min() < 30
        return compute_peak_braking_ms2(speeds_kmh)

    for driver in ("sim_c", "sim_d"):
        file = load_guarded(driver)
        for limit_kmh in (80, 100, 130):
            assert measure_braking_ms2(file, limit_kmh) < 3.91
    assert measure_braking_ms2(build_follower(), 130) < 3.01


@pytest.mark.parametrize(("driver", "onsets_m"), [("sim_c", (16, 25)), ("sim_d", (37, 43))])
def test_agent_passes_on_yellow_or_stops_no_harder_than_its_driver(driver, onsets_m):
    def is_acceptable(file, onset_m):
        def get_inputs(time_s, position_m):
            light = "green" if time_s < 1 else "yellow" if time_s < 4 else "red"
            line_m = onset_m + file.training.envelope.cruise_kmh / 3.6 - position_m
            return {"light": light, "light_distance_m": line_m}

        envelope = file.training.envelope
        speeds_kmh, positions_m = drive_export(file, envelope.cruise_kmh, 15, get_inputs)
        at_red_m, at_end_m = (get_inputs(0, positions_m[i])["light_distance_m"] for i in (41, -1))
        is_gentle = compute_peak_braking_ms2(speeds_kmh) < envelope.hardest_ms2 + 0.01
        return is_gentle and (at_red_m < -2 or at_end_m > 0)

    distances_m = np.linspace(*onsets_m, 10)
    assert not all(is_acceptable(load_released(driver), onset_m) for onset_m in distances_m)
    assert all(is_acceptable(load_guarded(driver), onset_m) for onset_m in distances_m)


def test_agent_that_would_reach_the_line_on_red_because_of_a_turn_stops():
    def count_red_crossings(file):
        count = 0
        for trigger_m in range(25, 45, 2):
            light = {"at_m": 300, "trigger_m": trigger_m}
            route = {"length_m": 400, "lights": [light], "turns": [{"at_m": 312}]}
            trip = gencl.simulate(file, route)
            count += trip.filter(pl.col("light_distance_m") < -2)["light"][0] == "red"
        return count

    assert count_red_crossings(load_released("sim_a")) > 0
    assert count_red_crossings(load_guarded("sim_a")) == 0


def test_follower_runs_no_red_light_in_the_long_run():
    metrics = measure_reliability(Vehicle.from_file(build_follower()), 40, has_cycle_drift=True)
    assert metrics["lights_passed"] > 50
    assert metrics["red_lights_run"] == metrics["stalls"] == 0


@pytest.mark.parametrize("yellow_left_s", [0.1, 1, 2])
def test_agent_stops_for_a_yellow_whose_onset_it_did_not_see(yellow_left_s):
    def get_inputs(time_s, position_m):
        light = "yellow" if time_s < yellow_left_s else "red"
        return {"light": light, "light_distance_m": 45 - position_m}

    _, positions_m = drive_export(build_follower(), 70, 10, get_inputs)
    assert positions_m[-1] < 46


def test_rule_that_only_brakes_does_not_hold_the_car_far_from_a_red_light():
    envelope = Envelope(
        ranges={"speed_kmh": (0, 55)},
        cruise_kmh=50,
        speed_ranges={"light": (0, 55)},
        horizons_s={"light": 6},
    )
    agent = add_safeguards(build_agent(signal="reach(0, light_distance - 3)"), envelope)
    _, positions_m = drive_export(
        AgentFile.from_agent(agent),
        0,
        25,
        lambda _, x: {"light": "red", "light_distance_m": 125 - x},
    )
    assert 0 < 125 - positions_m[-1] < 12


def test_agent_stops_behind_a_car_whose_speed_it_is_not_told():
    _, positions_m = drive_export(build_follower(), 80, 30, lambda _, x: {"lead_gap_m": 200 - x})
    assert positions_m[-1] > 190 and positions_m.max() < 199.5


def test_follower_joins_a_distant_queue():
    _, positions_m = drive_export(
        build_follower(), 0, 20, lambda _, x: {"lead_gap_m": 93 - x, "lead_speed_kmh": 0}
    )
    assert 1 < 93 - positions_m[-1] < 5


def test_agent_slows_down_before_a_lower_limit():
    route = {"length_m": 1500, "limits": [{"at_m": 0, "kmh": 100}, {"at_m": 1200, "kmh": 30}]}
    trip = gencl.simulate(build_follower(), route)
    assert trip["speed_kmh"].max() > 95
    assert trip.filter(speed_limit_kmh=30)["speed_kmh"].max() < 33
    assert compute_peak_braking_ms2(trip["speed_kmh"]) < 3.01
    assert "default_limit" in trip["context"]


@pytest.mark.parametrize("rule", ["-5", "5", "5 if speed < 20 else -9", "gap - 90"])
def test_no_rule_for_following_or_lights_can_cause_an_accident(rule):
    envelope = Envelope(
        ranges={"speed_kmh": (0, 55)},
        cruise_kmh=50,
        speed_ranges={"lead": (0, 55), "light": (0, 55)},
    )
    agent = add_safeguards(build_agent(queue=rule, signal=rule, bend=None), envelope)
    messages = " ".join(example.message for example in find_counterexamples(agent, envelope, 0))
    assert not any(word in messages for word in ("collides", "red light", "stalls"))


def test_agent_may_wait_for_a_custom_signal():
    barrier = {"parent": "road", "when": "barrier > 0", "do": "-2"}
    agent = build_agent_file(own_inputs=["given_barrier"], format=2, wait=barrier).build_agent()
    file = AgentFile.from_agent(add_safeguards(agent, TEST_TRACK))
    speeds_kmh, _ = drive_export(file, 0, 30, lambda time_s, _: {"barrier": time_s < 20})
    assert speeds_kmh[:200].max() == 0 < speeds_kmh[-1]


def test_cruise_rule_may_slow_down_far_for_a_custom_level():
    rule = "0.2 * (50 - 35 * fog - speed)"
    agent = build_agent_file(own_inputs=["given_fog"], format=2, road=rule).build_agent()
    envelope = Envelope(
        ranges={"speed_kmh": (0, 55), "given_fog": (0, 1)}, cruise_kmh=50, usual={"given_fog": 0}
    )
    guarded = add_safeguards(agent, envelope)
    speeds_kmh, _ = drive_export(AgentFile.from_agent(guarded), 50, 40, lambda *_: {"fog": 1})
    assert speeds_kmh[-1] == pytest.approx(15, abs=0.5)
    assert find_counterexamples(guarded, envelope, seed=0) == []


def test_driver_who_runs_red_lights_is_not_stopped():
    envelope = TEST_TRACK.model_copy(update={"runs_red": True})
    agent = build_default_agent(envelope)
    assert "default_light" not in agent.context_names
    assert find_counterexamples(agent, envelope, seed=0) == []


@pytest.mark.parametrize("transitions", ["competing", "direct"])
def test_loading_guards_only_what_a_written_agent_ignores(tmp_path, transitions):
    written = build_agent_file(transitions, signal=None, queue=None)
    written.save(tmp_path / "agent.yaml")
    file = gencl.load(tmp_path / "agent.yaml")
    assert set(file.safeguards.situations) == {"lead", "light", "stop"}
    assert (
        replace(file.build_agent(), safeguards=None, usual_limit_kmh=None) == written.build_agent()
    )
    assert file.add_default_rules() == file
    assert "not learned" in describe_agent(file)
    assert "not learned" in generate_python_source(file)
    assert "not learned" in generate_c_sources(file, "a")[".h"]
    driver = gencl.Driver(file)
    assert driver.step(40, lead_gap_m=12, lead_speed_kmh=0) < -3
    assert driver.context == "default_following"


def test_acceleration_is_continuous_where_a_lead_leaves_the_sensing_range():
    envelope = TEST_TRACK.model_copy(update={"horizons_s": {"lead": 5}})
    agent = build_agent(road="2", signal=None, bend=None, queue="-0.1 * closing_speed")
    driver = build_exported_driver(AgentFile.from_agent(add_safeguards(agent, envelope)))
    accelerations = [
        driver.step(80, lead_gap_m=gap_m, lead_speed_kmh=80) for gap_m in np.arange(90, 105, 0.2)
    ]
    assert accelerations[0] == pytest.approx(0) and accelerations[-1] == pytest.approx(2)
    assert np.abs(np.diff(accelerations)).max() < 0.2
