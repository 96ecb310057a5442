"""The lane-change search finds planted faults, and passes a learned agent."""

import math

import pytest
import yaml
from builders import build_agent_file
from studies import run_cli

import gencl
from gencl.driving.lanes import decisions
from gencl.safety.lane_changes import OSCILLATION_MESSAGE, UNSAFE_MESSAGE, find_lane_violations

# Learned from motorway tracks.
LEARNED_RULES = {
    "changing_left": "-9.74 + 2.72 * min(left_log_gap, 3) + 4.1 * min(lead_pressure, 2.13)"
    " + 0.859 * follower_log_gap - 1.97 * max(left_log_gap, 4.8)"
    " + 0.0498 * min(follower_closing, -3.27)",
    "changing_right": "-7.01 - 2 * right_pressure - 1.61 * lead_pressure"
    " - 2.47 * right_follower_log_gap + 4.29 * min(right_follower_log_gap, 3.81)",
}


def build_lane_file(**rules):
    return build_agent_file().model_copy(update={"decisions": rules})


def test_learned_rules_pass():
    assert find_lane_violations(build_lane_file(**LEARNED_RULES).build_agent(), 0) == {}


@pytest.mark.parametrize("context", ["changing_left", "changing_right"])
def test_rule_that_ignores_gaps_makes_no_unsafe_change(context):
    assert find_lane_violations(build_lane_file(**{context: "0"}).build_agent(), 0) == {}


@pytest.mark.parametrize(
    "faults",
    [{"MIN_TIME_GAP_S": 0.1}, {"COMFORTABLE_BRAKING_MS2": 1000, "EMERGENCY_BRAKING_MS2": 1000}],
)
def test_broken_gap_check_is_found(monkeypatch, faults):
    uncached = decisions._build_decision_program.__wrapped__
    for name, value in (faults | {"_build_decision_program": uncached}).items():
        monkeypatch.setattr(decisions, name, value)
    violations = find_lane_violations(build_lane_file(**LEARNED_RULES).build_agent(), 0)
    assert len(violations[UNSAFE_MESSAGE].changes) == 1


def test_check_writes_the_trace_of_an_oscillating_rule(tmp_path):
    rules = {"changing_left": "-1", "changing_right": "-1"}
    path = tmp_path / "a.yaml"
    build_lane_file(**rules).save(path)
    exit_code, output = run_cli("check", path, "--out", tmp_path / "out")
    assert exit_code == 1
    assert OSCILLATION_MESSAGE in output
    (trace_path,) = (tmp_path / "out").glob("a_lanes_*.yaml")
    changes = yaml.safe_load(trace_path.read_text())["changes"]
    assert {change["lane_change"] for change in changes} == {-1, 1}
    assert all("speed_kmh" in change["inputs"] for change in changes)


@pytest.mark.parametrize(("side", "direction"), [("left", 1), ("right", -1)])
def test_seeded_frequency_of_changes_matches_the_rate(side, direction):
    vehicle_count, duration_s, rate_per_s = 300, 100, math.exp(-3)
    driver = gencl.Driver(build_lane_file(**{f"changing_{side}": "-3"}), range(vehicle_count))
    change_count = 0
    for _ in range(duration_s):
        driver.step(100, has_left_lane=True, has_right_lane=True, dt=1)
        change_count += direction * driver.lane_change.sum()
    exposure_s = vehicle_count * duration_s - change_count * decisions.MANOEUVRE_S
    assert change_count / exposure_s == pytest.approx(rate_per_s, rel=0.08)
