"""The evaluations of chapter 6, on agents whose behaviour is known."""

import numpy as np
import polars as pl
import pytest
from builders import build_agent, observe_files, save_csv

from gencl.driving.envelope import Envelope
from gencl.traffic.route import Route
from gencl.traffic.simulator import Vehicle, build_trip_table, simulate_trips
from gencl.validation.by_position import SpeedProfile, compute_deviations, match_steps
from gencl.validation.capability import measure_capability
from gencl.validation.reliability import measure_reliability
from gencl.validation.routes import extract_longest_route
from gencl.validation.traits import measure_traits
from gencl.validation.yellow import (
    GRID_DISTANCES_M,
    simulate_yellow_approaches,
    simulate_yellow_decisions,
)


def record_trip(route):
    (trip,) = simulate_trips(route, [Vehicle(build_agent(), "Ann")])
    return trip


def extract_route(trip, directory):
    episodes = observe_files(save_csv(directory, build_trip_table([trip]))).episodes
    return extract_longest_route(episodes)


def evaluate_on_route(route, agent):
    return route.compare_profile(route.simulate_agent(agent))


def measure_long_run(agent):
    return measure_reliability(Vehicle(agent, turn_bound_kmh=35), minutes=40)


def list_violations(metrics):
    return [name for name in ("red_lights_run", "stalls", "missed_turns") if metrics[name]]


def test_each_reference_step_is_matched_once_as_in_figure_24():
    slow = SpeedProfile(np.array([0, 0.4, 0.8, 1.2, 1.6, 2]), np.array([10.0, 11, 12, 13, 14, 15]))
    fast = SpeedProfile(np.array([0.0, 1, 2]), np.array([13.0, 16, 19]))
    slow_steps, fast_steps = match_steps(slow, fast)
    assert slow_steps.tolist() == [0, 2, 4]
    assert fast_steps.tolist() == [0, 1, 2]
    # The speeds differ by -3, -4 and -5 km/h, and the times by 0, 0.1 and 0.2 s.
    assert compute_deviations(slow, fast) == {
        "speed_rms_kmh": 4.08,
        "speed_sd_kmh": 0.82,
        "time_rms_s": 0.13,
        "time_sd_s": 0.08,
        "correlation": 1.0,
    }


def test_capability_is_the_speed_error_after_one_second(tmp_path):
    constant_speed = pl.DataFrame({"time_s": np.arange(51) / 10, "speed_kmh": 36.0})
    episodes = observe_files(save_csv(tmp_path, constant_speed)).episodes
    # The agent accelerates at 1 m/s², so it gains 3.6 km/h between resets.
    assert measure_capability(build_agent(road="1"), episodes) == {
        "speed_rms_kmh": 3.6,
        "speed_rms_percent": 10,
        "correlation": None,
    }


def test_route_comparison_detects_agent_that_ignores_lights(tmp_path):
    lights = [
        {"at_m": 400, "trigger_m": 60},
        {"at_m": 900, "trigger_m": 12},
        {"at_m": 1400, "change": "red_to_green"},
    ]
    trip = record_trip(Route(length_m=2000, lights=lights, turns=[{"at_m": 1700}]))
    route = extract_route(trip, tmp_path)

    identical = evaluate_on_route(route, build_agent())
    assert identical["speed_rms_kmh"] < 0.7
    assert identical["at_lights"] == identical["person_at_lights"] == "SR"
    assert identical["alike_at_green"] == identical["green_lights"] == 1

    faulty = evaluate_on_route(route, build_agent(signal=None))
    assert faulty["speed_rms_kmh"] > 5
    assert faulty["at_lights"] == "RR"
    assert faulty["same_choice"] == 1
    assert faulty["agreed_correlation"] > faulty["correlation"]
    assert faulty["alike_at_green"] == 0


def test_reconstructed_route_includes_recorded_lead(tmp_path):
    speeds_kmh = [30] * 20 + [25, 18, 10, 10, 10, 18, 25] + [30] * 20
    lead = {"at_m": 500, "gap_m": 40, "speeds_kmh": speeds_kmh}
    trip = record_trip(Route(length_m=2000, leads=[lead]))
    assert np.nanmax(trip.columns["lead_gap_m"]) == pytest.approx(40, abs=1.5)

    route = extract_route(trip, tmp_path)
    assert evaluate_on_route(route, build_agent())["speed_rms_kmh"] < 0.7
    assert evaluate_on_route(route, build_agent(queue=None))["speed_rms_kmh"] > 8


def test_short_clips_yield_no_route(fernlund):
    clips = fernlund.filter(driver="A")
    assert len(clips) > 0
    assert extract_longest_route(clips) is None


def test_yellow_decision_boundary_matches_the_rule():
    (has_stopped,) = simulate_yellow_decisions(build_agent(), np.array([54.0]), is_turning=False)
    # The rule accepts up to 3.5 m/s², which stops the car from 54 km/h in 32.1 m.
    assert has_stopped.tolist() == (GRID_DISTANCES_M > 32.1).tolist()


def test_agent_without_light_context_never_stops_at_yellow():
    agent = build_agent(signal=None)
    assert not simulate_yellow_decisions(agent, np.array([54.0]), is_turning=False).any()


def test_agent_stops_when_light_turns_yellow_at_30_m_or_more():
    curves = simulate_yellow_approaches(build_agent(), is_turning=False)
    has_stopped = {curve["change_m"]: min(curve["speed_kmh"]) < 5 for curve in curves}
    assert has_stopped == {10: False, 20: False, 30: True, 40: True, 50: True, 100: True}


def test_measured_traits_match_the_rules():
    ranges = dict.fromkeys(("speed_kmh", "light_distance_m"), (0, 60))
    envelope = Envelope(ranges=ranges, cruise_kmh=50)
    traits = measure_traits(build_agent(signal="-2 if light_distance < 50 else 1"), envelope)
    assert traits["cruise_kmh"] == pytest.approx(50, abs=0.8)
    assert traits["braking_starts_m"] == pytest.approx(49.3, abs=0.8)

    delayed_agent = build_agent(signal={"when": "delay(light_ahead and not green, 0.8)"})
    assert measure_traits(delayed_agent, envelope)["reaction_s"] == pytest.approx(0.8, abs=0.11)


def test_long_run_of_correct_agent_has_no_violations():
    metrics = measure_long_run(build_agent())
    assert list_violations(metrics) == []
    assert metrics["lights_passed"] > 60
    assert 2 < metrics["stop_distance_m"] < 8
    assert metrics["left_on_green"] == metrics["waits_for_green"] > 5


@pytest.mark.parametrize(
    ("context_changes", "expected_violation"),
    [
        ({"signal": None}, "red_lights_run"),
        ({"bend": "-3 if turn_distance < 50 else 1"}, "stalls"),
        ({"bend": None}, "missed_turns"),
    ],
)
def test_long_run_detects_injected_fault(context_changes, expected_violation):
    metrics = measure_long_run(build_agent(**context_changes))
    assert list_violations(metrics) == [expected_violation]
