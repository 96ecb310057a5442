"""Rules as sentences, formulas and response curves, in the report and in a notebook."""

import numpy as np
import pytest
from builders import build_agent, build_agent_file, build_exported_driver
from studies import HOSTILE_NAMES

from gencl.driving.display.responses import compute_response
from gencl.driving.display.sentences import describe_condition, describe_response
from gencl.driving.display.steady_state import OPERATIONS, evaluate_rules
from gencl.driving.signals import INPUT_SCOPE, SIGNAL_SCOPE
from gencl.report.behaviours import describe_behaviours
from gencl.rules.primitives import PRIMITIVES
from gencl.rules.text import parse_rule


@pytest.mark.parametrize(
    ("condition", "expected_clause"),
    [
        ("light == 2", "the light is red"),
        ("not green and not lead_ahead", "the light is not green and no vehicle is ahead"),
        ("20 > gap or speed >= 50", "the gap is below 20 m or the speed is at least 50 km/h"),
        (
            "red and (turn_ahead or gap < 2 * speed)",
            "the light is red and (a turn is ahead or gap is below 2 * speed)",
        ),
        (
            "delay((red or yellow) and braking_at_yellow < 2.72, 0.79)",
            "the light is red or yellow and the braking needed at the onset of yellow is below "
            "2.72 m/s², with a delay of 0.79 s",
        ),
    ],
)
def test_condition_is_put_into_words(condition, expected_clause):
    assert describe_condition(parse_rule(condition, INPUT_SCOPE | SIGNAL_SCOPE)) == expected_clause


@pytest.mark.parametrize(
    "rule",
    [
        "sqrt(speed - 30) / 9 + 1 / (speed - 20) + reach(10, speed)",
        "log(speed - 30) * exp(-0.1 * speed) + sin(speed) * cos(speed) ** 3",
        "blend(either(degree(speed, 10, 50), both(0.3, 1)), delay(speed / 50, 1), smooth(-1, 1))",
    ],
)
def test_steady_state_equals_the_exported_agent(rule):
    file = build_agent_file(road=rule)
    speeds_kmh = np.array([5.0, 20.0, 45.0])
    expected = [build_exported_driver(file).step(speed_kmh) for speed_kmh in speeds_kmh]
    commands = evaluate_rules(file.build_agent(), {"speed_kmh": speeds_kmh})["road"]
    assert commands == pytest.approx(expected)
    assert {*OPERATIONS, "reach"} == set(PRIMITIVES)


def test_response_sentence_gives_the_point_at_which_a_rule_slows_down():
    following = {"parent": "road", "when": "lead_ahead", "do": "0.1 * (gap - 0.5 * speed)"}
    agent = build_agent(road="0.1 * (42 - speed)", following=following)
    assert "speeds up below 42 km/h" in describe_response(compute_response(agent, "road"))
    assert describe_response(compute_response(agent, "following")) == (
        "At 50 km/h it slows down while the gap to a lead at the same speed is below 25 m."
    )


def test_each_trait_is_described_under_its_context():
    behaviours = describe_behaviours(
        build_agent(), {"cruise_kmh": 36, "turn_kmh": 20, "reaction_s": 0.8}
    )
    assert behaviours == {
        "road": "On an empty road it cruises at 36 km/h.",
        "signal": "It moves off 0.8 s after a change from red to green.",
        "bend": "It takes turns at 20 km/h.",
    }


def test_notebook_shows_formulas_and_curves_and_escapes_the_driver():
    file = build_agent_file(road="sqrt(speed) - 0.01 * speed ** 2")
    markup = file.model_copy(update={"driver": HOSTILE_NAMES["B"]})._repr_html_()
    assert "√(speed) &minus; 0.01 · speed<sup>2</sup>" in markup
    assert markup.count("<svg") == len(file.contexts)
    assert HOSTILE_NAMES["B"] not in markup and "http" not in markup


def test_follower_report_has_sentences_gap_plot_and_advice(follower_study):
    expected_texts = (
        "Applies when a vehicle is ahead.",
        "it keeps a time gap of",
        "gap to the lead (m)",
        ">lead</text>",
        "No training drive exceeds 36 km/h",
        "real recordings",
    )
    for text in expected_texts:
        assert text in follower_study.page
