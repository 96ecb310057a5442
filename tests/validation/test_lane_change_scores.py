"""Lane changes in validation, the report and MLflow's records, on synthetic episodes."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from builders import build_agent

from gencl.driving.lanes.inputs import LANE_FLAGS, NEIGHBOUR_LANE_OFFSETS
from gencl.driving.lanes.signals import LANE_SIGNAL_SCOPE
from gencl.observer.episodes import Episodes
from gencl.observer.findings import count_lane_changes
from gencl.observer.lane_changes import DECISION
from gencl.report.lane_changes import build_lane_change_view
from gencl.report.rule_sentences import describe_lane_rule
from gencl.report.verdict import assess_lane_changes
from gencl.rules.program import parse_program
from gencl.training.results import (
    SHARED_FIT_KEY,
    FitKey,
    TrainingResult,
    build_curve_metrics,
    build_decision_curve_metrics,
)
from gencl.validation.lane_changes import score_lane_changes
from gencl.validation.lane_response import compute_rate_maps

DRIVE_COUNT, STEP_COUNT = 20, 100


def parse_rule(text):
    return parse_program({"rule": text}, LANE_SIGNAL_SCOPE)["rule"]


def build_lane_agent(rule):
    return replace(build_agent(), decisions={"changing_left": parse_rule(rule)})


@pytest.fixture(scope="module")
def episodes():
    """Return drives that change left at 0.4 per second behind a close lead, and else never.

    Ann's 10 drives are for training. Bo's 10 are for validation, and the last is a truck's.
    """
    steps = np.arange(DRIVE_COUNT * STEP_COUNT)
    columns = {
        f"{neighbour}_{quantity}": np.nan
        for neighbour in NEIGHBOUR_LANE_OFFSETS
        for quantity in ("gap_m", "speed_kmh")
    }
    columns |= dict(zip(LANE_FLAGS, (1, 0), strict=True)) | {
        "speed_kmh": 100,
        "lead_speed_kmh": 100,
        "lead_gap_m": np.where(steps % STEP_COUNT < 25, 15, 195),
        "length_m": np.where(steps // STEP_COUNT == DRIVE_COUNT - 1, 16, 4.5),
        DECISION: steps % STEP_COUNT == 10,
    }
    index = pl.DataFrame({"first": steps[::STEP_COUNT]}).with_columns(
        driver=np.repeat(["Ann", "Bo"], DRIVE_COUNT // 2),
        use=np.repeat(["train", "validate"], DRIVE_COUNT // 2),
        drive=pl.col("first").cast(pl.String),
        fold=pl.lit(None, pl.String),
        steps=STEP_COUNT,
    )
    return Episodes(index, {k: np.full(len(steps), v, np.float32) for k, v in columns.items()})


def test_constant_rate_gains_nothing_and_verdict_says_that_mobil_wins(episodes):
    metrics = score_lane_changes(episodes, {SHARED_FIT_KEY: build_lane_agent("-2.3026")}, seed=1)
    scores = metrics["lane_changes"]["held_out"]
    assert scores["observed_changes"] == 9
    assert scores["agent"] == {"nats_per_change": 0, "expected_changes": 9}
    assert scores["mobil"]["nats_per_change"] == pytest.approx(np.log(4), abs=0.02)
    verdict = assess_lane_changes(metrics)
    assert verdict.rating == "bad"
    assert "worse than by calibrated MOBIL" in verdict.title


def test_personal_agent_is_scored_at_its_bounded_rate(episodes):
    agents = {SHARED_FIT_KEY: build_lane_agent("-5"), FitKey("Bo", None): build_lane_agent("3")}
    scores = score_lane_changes(episodes, agents, seed=1)["lane_changes"]["held_out"]
    assert scores["agent"]["expected_changes"] == 90


def test_scores_need_rules_and_held_out_changes(episodes):
    assert score_lane_changes(episodes, {SHARED_FIT_KEY: build_agent()}, seed=1) == {}
    agents = {SHARED_FIT_KEY: build_lane_agent("-5")}
    metrics = score_lane_changes(episodes.filter(use="train"), agents, seed=1)
    assert assess_lane_changes(metrics).title == "Lane changes are not validated"


def test_rate_map_varies_only_with_the_neighbour_that_the_rule_reads(episodes):
    rule = parse_rule("-4 + 0.1 * left_follower_closing")
    maps = compute_rate_maps(rule, "changing_left", episodes)
    expected = np.exp(-4 + 0.1 * maps.speed_differences_kmh)
    assert maps.rates_per_s["left_follower"][:, 5] == pytest.approx(expected, rel=1e-4)
    assert maps.rates_per_s["lead"] == pytest.approx(np.exp(-4))


def test_lane_changes_are_counted_for_each_side(episodes):
    counts = count_lane_changes(episodes)
    assert counts == {"lane changes to the left": DRIVE_COUNT, "lane changes to the right": 0}


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("-4", "is constant"),
        ("-4 - 0.1 * speed", "falls with the speed"),
        ("-4 + 0.1 * speed - 0.3 * max(speed, 90)", "peaks with the speed (at 90 km/h)"),
        ("0.1 * max(min(speed, 80), 5)", "rises with the speed (from 5 km/h to 80 km/h)"),
        ("2 * min(lead_log_gap, 3)", "rises with the gap to the lead in 2 s (up to 15 m)"),
        (
            "5.2 * max(lead_pressure, 0.5) - 5.1 * max(lead_pressure, 1) - speed",
            "rises with how close the lead is (from 0.5 to 1); it falls with the speed",
        ),
        ("speed * lead_pressure", "depends on how close the lead is and the speed"),
    ],
)
def test_sentence_merges_the_terms_of_each_signal(rule, expected):
    sentence = describe_lane_rule(parse_rule(rule), "left")
    assert sentence == f"The rate of changes to the left {expected}."


def test_lane_change_curves_stay_apart_from_speed_curves():
    curves = {"road": [(8, 9, 5, 5, 100)], "changing_left": [(3, 4, 9, 9, 200)]}
    assert build_curve_metrics(curves)["best_fitness"] == [(100, 8)]
    metrics = build_decision_curve_metrics(curves, "changing_left")
    assert metrics["changing_left/best_fitness"] == [(200, 3)]


def test_closed_loop_table_tolerates_missing_sources_and_figures(episodes):
    figures = {"agents": {"left_lane_share": 0.4, "collisions": 0}, "observed": {}}
    joint = {SHARED_FIT_KEY: TrainingResult(build_lane_agent("-5"))}
    view = build_lane_change_view({"lane_changes": {"closed_loop": figures}}, joint, episodes)
    assert view["closed_loop"][0] == ["Cars", "Observed", "gencl agents"]
    assert ["Time in the left lane (%)", "\N{EN DASH}", "40"] in view["closed_loop"]
    assert ["Collisions", "\N{EN DASH}", "0"] in view["closed_loop"]
