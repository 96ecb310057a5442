"""Scoring the variability of seeded agents against that of classical models with noise."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gencl.config.budget import thin_grid
from gencl.driving.agent import Agent
from gencl.driving.classical_models import MODEL_TITLES, add_acceleration_noise
from gencl.driving.completion import complete_agent
from gencl.driving.inputs import KMH_PER_MPS
from gencl.engine.threads import map_parallel
from gencl.heterogeneity.ensemble import (
    COMPARISON_INTERVAL_STEPS,
    Ensemble,
    compute_band_coverage,
    compute_crps,
)
from gencl.heterogeneity.noise import FIT_SAMPLE_MINUTES, fit_noise
from gencl.observer.approaches import compute_time_gaps_s
from gencl.observer.envelope import compute_envelope
from gencl.observer.episodes import Episodes
from gencl.rules.primitives import STEP_S
from gencl.training.results import FitKey
from gencl.validation.comparison import Comparison
from gencl.validation.distributions import (
    OBSERVED,
    Measures,
    compare_distributions,
    concatenate_measures,
)

FIT_SEED_COUNT = 12
SCORING_SEED_COUNT = 20
CRPS_FLOOR = 0.05  # In km/h or m. Smaller scores are effectively 0.
# The search grid for the acceleration noise of classical models.
NOISE_STDS_MS2 = np.geomspace(0.025, 1.6, 13)
NOISE_TIME_CONSTANTS_S = (1, 3, 10, 30)

# Takes a fitted model, its training episodes and a seed, and returns the model with noise.
NoiseFitter = Callable[[Agent, Episodes, int], Agent]


class Trial(NamedTuple):
    """One fit of a model, with noise, and the episodes that were held out from it."""

    agent: Agent
    held_out: Episodes


def score_variability(
    comparison: Comparison, episodes: Episodes, budget_share: float = 1
) -> dict[str, Any]:
    """Return ensemble scores and distributions on the held-out episodes of `comparison`.

    Noise is fitted to the training `episodes` of each fold. The baselines are the classical models
    with the lowest held-out errors in speed and in position. Without any, the result is empty.
    """
    errors = comparison.summarize_split("held_out")
    classical_models = [name for name in errors if name.startswith(tuple(MODEL_TITLES))]
    if not classical_models:
        return {}
    noise_fitters: dict[str, Callable[..., Agent]] = {"agent": _fit_agent_noise}
    for metric in ("speed_rmse_kmh", "position_rmse_m"):
        best_model = min(classical_models, key=lambda name: errors[name][metric])
        noise_fitters[best_model] = _fit_acceleration_noise

    scores = {}
    measures_by_source: dict[str, Measures] = {}
    for name, noise_fitter in noise_fitters.items():
        trials = _build_trials(
            comparison, name, partial(noise_fitter, budget_share=budget_share), episodes
        )
        scores[name] = _score_trials(trials)
        observed, simulated = zip(*map_parallel(_measure_joined_episodes, trials), strict=True)
        measures_by_source[OBSERVED] = concatenate_measures(observed)
        measures_by_source[name] = concatenate_measures(simulated)
    distributions = compare_distributions(measures_by_source)
    return {"seeds": SCORING_SEED_COUNT, "models": scores} | distributions


def _build_trials(
    comparison: Comparison, model_name: str, noise_fitter: NoiseFitter, episodes: Episodes
) -> list[Trial]:
    model = comparison.models[model_name]

    def build_trial(partition: tuple[FitKey, Episodes]) -> Trial:
        fit_key, held_out = partition
        training = episodes.select_training(fit_key.fold, fit_key.driver)
        return Trial(noise_fitter(model[fit_key], training, comparison.seed), held_out)

    return map_parallel(build_trial, list(comparison.partition_split(model, "held_out")))


def _fit_agent_noise(agent: Agent, episodes: Episodes, seed: int, budget_share: float) -> Agent:
    """Return `agent` completed, with noise fitted to `episodes`."""
    envelope = compute_envelope(episodes)
    agent = complete_agent(agent.remove_unused(), envelope)
    return replace(agent, noise=fit_noise(agent, episodes, seed, budget_share))


def _fit_acceleration_noise(
    model: Agent, episodes: Episodes, seed: int, budget_share: float
) -> Agent:
    """Return `model` with the acceleration noise that minimises speed CRPS times position CRPS."""
    training = episodes.filter(use="train")
    if not len(training):
        return model
    ensemble = Ensemble(training.sample(FIT_SAMPLE_MINUTES, seed), FIT_SEED_COUNT)

    def compute_cost(candidate: Agent) -> float:
        scores = ensemble.score_agent(candidate)
        return (scores.speed_crps_kmh + CRPS_FLOOR) * (scores.position_crps_m + CRPS_FLOOR)

    candidates = (
        add_acceleration_noise(model, std_ms2, time_constant_s)
        for std_ms2, time_constant_s in thin_grid(
            itertools.product(NOISE_STDS_MS2, NOISE_TIME_CONSTANTS_S), budget_share
        )
    )
    return min(candidates, key=compute_cost)


def _score_trials(trials: Sequence[Trial]) -> dict[str, float]:
    def compute_errors(trial: Trial) -> tuple[np.ndarray, np.ndarray]:
        ensemble = Ensemble(trial.held_out, SCORING_SEED_COUNT)
        speed_kmh, lag_m = ensemble.simulate_agent(trial.agent)
        return speed_kmh - ensemble.speed_kmh, lag_m

    trial_errors = map_parallel(compute_errors, trials)
    speed_errors_kmh = np.hstack([speed_errors for speed_errors, _ in trial_errors])
    position_errors_m = np.hstack([position_errors for _, position_errors in trial_errors])
    if not speed_errors_kmh.size:
        return {}
    return {
        "speed_crps_kmh": round(compute_crps(speed_errors_kmh), 3),
        "position_crps_m": round(compute_crps(position_errors_m), 3),
        "position_inside_band": round(compute_band_coverage(position_errors_m), 3),
    }


def _measure_joined_episodes(trial: Trial) -> tuple[Measures, Measures]:
    """Return the observed and the simulated measures, with contiguous following episodes joined."""
    ensemble = Ensemble(trial.held_out.join_following(len(trial.held_out)), SCORING_SEED_COUNT)
    interval_s = COMPARISON_INTERVAL_STEPS * STEP_S

    def compute_measures(speed_kmh: np.ndarray, gap_m: np.ndarray) -> Measures:
        speed_changes_kmh = np.diff(speed_kmh)[..., ensemble.is_consecutive]
        return {
            "time_gap_s": compute_time_gaps_s(gap_m, speed_kmh),
            "acceleration_ms2": speed_changes_kmh.ravel() / KMH_PER_MPS / interval_s,
        }

    speed_kmh, lag_m = ensemble.simulate_agent(trial.agent)
    observed = compute_measures(ensemble.speed_kmh, ensemble.gap_m)
    simulated = compute_measures(speed_kmh, ensemble.gap_m + lag_m)
    return observed, simulated
