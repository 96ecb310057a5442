"""The classical baselines, and the bootstrap interval by which agents are compared with them."""

import polars as pl
from builders import build_exported_driver

from gencl.driving.agent_file import AgentFile
from gencl.driving.classical_models import build_classical_agent
from gencl.training.loss import build_closed_loop
from gencl.training.replay import replay_episodes, score_replays
from gencl.validation.baselines import SPEED_ONLY_FITNESS, calibrate_model
from gencl.validation.summary import bootstrap_difference, summarize_scores


def build_scores(errors):
    """Return the scores of ten drives, with one episode each."""
    return pl.DataFrame(
        {"first": range(10), "driver": "A", "drive": list("abcdefghij"), "error": errors}
    )


def test_idm_decides_independently_at_each_light():
    idm = build_classical_agent("idm", {"free_speed": 15, "hardest_at_yellow": 3})
    driver = build_exported_driver(AgentFile.from_agent(idm))
    assert driver.step(50, light="yellow", light_distance_m=10) > -1
    assert driver.step(50, light="red", light_distance_m=40) < -2


def test_idm_calibrated_per_real_driver_has_mean_speed_rmse_below_5_kmh(fernlund):
    scores = []
    for driver in fernlund.drivers:
        episodes = fernlund.filter(pl.col("fold").is_not_null(), driver=driver)
        idm = calibrate_model("idm", build_closed_loop(episodes, SPEED_ONLY_FITNESS), episodes, 0)
        scores.append(score_replays(episodes, replay_episodes(idm, episodes)))
    assert summarize_scores(pl.concat(scores))["speed_rmse_kmh"] < 5


def test_bootstrap_interval_of_constant_difference_has_zero_width():
    baseline = build_scores([float(index) for index in range(10)])
    scores = build_scores([index - 1.0 for index in range(10)])
    interval = bootstrap_difference(scores, baseline, "error", seed=0)
    assert interval == {"mean": -1, "low": -1, "high": -1, "resampled": "drives"}


def test_bootstrap_interval_of_alternating_difference_contains_zero():
    baseline = build_scores([float(index) for index in range(10)])
    scores = build_scores([index + (-1.0) ** index for index in range(10)])
    interval = bootstrap_difference(scores, baseline, "error", seed=0)
    assert interval["low"] < interval["mean"] == 0 < interval["high"]
