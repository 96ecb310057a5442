"""Ensemble scores of a seeded agent against those of a classical model with noise."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from builders import build_agent_file, observe_files, save_csv
from scipy.stats import wasserstein_distance

import gencl
from gencl.config.schema import ValidationSettings
from gencl.driving.classical_models import build_classical_agent
from gencl.driving.noise import Noise
from gencl.training.results import SHARED_FIT_KEY
from gencl.validation.comparison import Comparison
from gencl.validation.distributions import compute_wasserstein_distance
from gencl.validation.variability import score_variability

IDM_PARAMETERS = {"free_speed": 30, "push": 2, "comfort": 3, "headway": 1.3, "lead_gap": 4}


def simulate_following_episodes(directory):
    """Return 40 minutes of noisy car following, with the second half set aside for validation."""
    follower = build_agent_file().model_copy(update={"chance": Noise(gap=0.2, gap_lasts_s=10)})
    lead = build_agent_file(road="0.2 * (40 - speed)")
    trips = gencl.simulate([lead, follower], {"length_m": 1e5, "minutes": 40, "seed": 1})
    episodes = observe_files(save_csv(directory, trips.filter(drive="simulated 2"))).episodes
    use = pl.when(pl.col("start_s") < 1200).then(pl.lit("train")).otherwise(pl.lit("validate"))
    return replace(episodes, index=episodes.index.with_columns(use=use))


def test_true_agent_has_nominal_band_coverage_and_beats_noisy_idm(tmp_path):
    episodes = simulate_following_episodes(tmp_path)
    models = {
        "agent": {SHARED_FIT_KEY: build_agent_file().build_agent()},
        "idm": {SHARED_FIT_KEY: build_classical_agent("idm", IDM_PARAMETERS)},
    }
    metrics = score_variability(Comparison(episodes, models, ValidationSettings(), 0), episodes)

    agent_scores = metrics["models"]["agent"]
    idm_scores = metrics["models"]["idm"]
    assert agent_scores["position_inside_band"] == pytest.approx(0.8, abs=0.12)
    assert agent_scores["position_crps_m"] < idm_scores["position_crps_m"]
    assert idm_scores["position_inside_band"] > 0.2  # Without noise, the band would have no width.

    time_gap_distances = metrics["time_gap_s"]["wasserstein"]
    assert time_gap_distances["agent"] < 0.15 < time_gap_distances["idm"]
    _, median_ms2, _ = metrics["acceleration_ms2"]["percentiles_10_50_90"]["observed"]
    assert median_ms2 == pytest.approx(0, abs=0.05)


def test_wasserstein_distance_equals_scipy_with_ties_and_unequal_sizes():
    rng = np.random.default_rng(0)
    first, second = rng.normal(0, 1, 50).round(1), rng.normal(1, 2, 31).round(1)
    expected = wasserstein_distance(first, second)
    assert compute_wasserstein_distance(first, second) == pytest.approx(expected)
