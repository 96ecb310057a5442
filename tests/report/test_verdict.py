"""The verdict, in the page, the terminal and headline.json."""

import json
import re
from base64 import b64encode

import pytest
from dvc.repo.metrics.show import _extract_metrics
from markupsafe import escape
from studies import HOSTILE_NAMES

from gencl.pipeline.summary import format_summary
from gencl.report.headline import build_headline
from gencl.report.labels import describe_held_out_data
from gencl.report.verdict import assess_accuracy, assess_baselines, assess_safety
from gencl.validation.incidents import Incident, serialize_incidents

RED_RUNNER = HOSTILE_NAMES["B"]  # The driver of `faulty_study` whose agent ignores lights.


def build_difference(low, high):
    return {"speed_rmse_kmh": {"low": low, "high": high, "mean": (low + high) / 2}}


def get_first_screen(page):
    return page[page.index("<body>") : page.index("<nav>")]


@pytest.mark.parametrize(
    ("low", "high", "expected_rating"), [(-2, -1, "good"), (-2, 1, "unsure"), (1, 2, "bad")]
)
def test_accuracy_rating_follows_interval_against_best_baseline(low, high, expected_rating):
    errors_kmh = {"agent": 3, "idm": 9, "idm_per_driver": 4}
    metrics = {
        "held_out": {model: {"speed_rmse_kmh": error} for model, error in errors_kmh.items()},
        "held_out_data": {"folds": 0, "whole_drives": 2, "drives_in_blocks": 0},
        "default_rules": {},
        "differences": {
            "agent_minus_idm": build_difference(-7, -5),
            "agent_minus_idm_per_driver": build_difference(low, high),
        },
    }
    assert assess_accuracy(metrics).rating == expected_rating


def test_red_light_in_held_out_replay_is_in_page_terminal_and_headline(faulty_study, tmp_path):
    incident = faulty_study.headline["incidents"][0]
    assert incident["source"] == "held_out"
    assert (incident["driver"], incident["kind"], incident["count"]) == (RED_RUNNER, "red_light", 1)
    assert incident["link"] == "index.html#incident-1"
    assert f'<a href="#incident-1">{escape(RED_RUNNER)}</a>' in get_first_screen(faulty_study.page)
    assert RED_RUNNER not in faulty_study.page

    verdicts_path = tmp_path / "work/tiny/verdicts.txt"
    verdicts_path.parent.mkdir(parents=True)
    verdicts_path.write_text(faulty_study.verdicts, "utf-8")
    summary = format_summary(tmp_path, "tiny")
    assert f"\n  - {RED_RUNNER}: 1 red-light violation in held-out replays" in summary
    assert incident["link"] in summary


def test_every_evaluation_adds_its_incidents_and_names_no_drive(faulty_study):
    metrics = faulty_study.metrics
    incidents = metrics["incidents"]
    assert {incident["source"] for incident in incidents} == {
        "held_out", "training", "other_episodes", "long_run", "endurance", "card", "safety_test"
    }  # fmt: skip
    assert {entry["driver"] for entry in incidents if entry["kind"] == "red_light"} == {RED_RUNNER}
    assert "validate drive" not in json.dumps(metrics)


def test_every_link_has_a_target(faulty_study, follower_study):
    for study in (faulty_study, follower_study):
        targets = set(re.findall(r'href="#([^"]+)"', study.page))
        targets |= {entry["link"].partition("#")[2] for entry in study.headline["incidents"]}
        assert targets <= set(re.findall(r' id="([^"]+)"', study.page))


def test_red_lights_of_a_follower_in_the_long_run_are_accidents(follower_study):
    driver_metrics = follower_study.metrics["drivers"]["Ann"]
    counts = {
        incident["source"]: incident["count"]
        for incident in follower_study.headline["incidents"]
        if incident["kind"] == "red_light"
    }
    for run in ("long_run", "endurance"):
        assert counts[run] == driver_metrics[run]["red_lights_run"] > 0
    total_count = sum(incident["count"] for incident in follower_study.metrics["incidents"])
    assert follower_study.headline["accidents"] == total_count >= sum(counts.values())
    assert '<div class="card bad">' in get_first_screen(follower_study.page)


def test_dvc_reads_only_the_numbers_of_the_headline(follower_study):
    assert set(_extract_metrics(follower_study.headline, "headline.json")) == {
        "held_out", "accidents", "nodes", "default_rule_share"
    }  # fmt: skip


def test_counterexample_has_its_message_and_route_file(follower_study):
    assert "It &lt;stalls&gt;." in follower_study.page
    assert f'base64,{b64encode(b"length_m: 600").decode()}" download' in follower_study.page
    assert "1 counterexample in the safety test" in follower_study.verdicts


def test_follower_has_no_cruise_speed_or_yellow_response(follower_study):
    metrics = follower_study.metrics
    assert set(metrics["drivers"]["Ann"]["traits"]) == {"time_gap_s", "reaction_s"}
    assert "time_gap_s" in metrics["card"]["agents"]
    for label in ("Cruise speed", "Free speed", "Stopping at yellow", "the agent stops"):
        assert label not in follower_study.page


def test_traits_of_the_shared_agent_are_not_a_drivers(faulty_study):
    assert "traits" not in faulty_study.metrics["drivers"]["Bo"]
    assert "hardest_stop_ms2" in faulty_study.metrics["drivers"]["Bo"]["shared_traits"]
    assert "Has the shared agent" in faulty_study.page and "not learned</span>" in faulty_study.page


def test_verdict_names_every_driver_with_an_incident():
    drivers = [f"driver {number}" for number in range(9)]
    metrics = {
        "drivers": {"driver 0": {"endurance": {"minutes": 60}}},
        "incidents": serialize_incidents(Incident("card", name, "stall") for name in drivers),
    }
    verdict = assess_safety(metrics, [])
    assert (verdict.rating, verdict.title) == ("bad", "9 stalls")
    assert len(verdict.details) == 5
    assert all(name in str(verdict.details) for name in drivers)


@pytest.mark.parametrize(("low", "expected_rating"), [(-0.1, "unsure"), (0.1, "bad")])
def test_starter_that_wins_in_gap_is_in_verdict_and_headline(faulty_study, low, expected_rating):
    entry = {"model": "starters", "metric": "gap_rmse_m", "driver": None}
    entry |= {"mean": 0.5, "low": low, "high": 1}
    metrics = faulty_study.metrics | {"stretches": {"beaten_by": [entry]}}
    verdict = assess_baselines(metrics)
    assert verdict.rating == expected_rating
    assert "Starter rules, constants fitted, by 0.5 m in gap" in verdict.details[0].text
    assert build_headline(metrics)["beaten_by"] == [entry | {"on": "stretches"}]


def test_page_says_what_was_held_out(follower_study):
    assert "Held out: 1 whole drive, set aside." in get_first_screen(follower_study.page)
    assert describe_held_out_data({"folds": 8, "whole_drives": 0, "drives_in_blocks": 4}) == (
        "blocks of 4 drives whose other blocks were trained on, in 8 folds"
    )
