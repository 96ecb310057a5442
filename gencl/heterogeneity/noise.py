"""Fitting within-driver noise by the method of simulated moments, with a prior."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl

from gencl.config.budget import scale_count
from gencl.driving.agent import Agent
from gencl.driving.noise import LANDMARK_DISTANCES, Noise
from gencl.heterogeneity.moments import ForecastMoments, TimeGapMoments
from gencl.observer.approaches import find_light_changes
from gencl.observer.episodes import Episodes

# The medians of the priors. Each is log-normal with a standard deviation of 1 in the logarithm,
# except that of `gap_mean`, which is normal.
PRIOR_NOISE = Noise(
    gap=0.1,
    gap_lasts_s=60,
    gap_day=0.05,
    speed=0.03,
    speed_lasts_s=30,
    speed_day=0.02,
    following_ms2=0.04,
    approach_ms2=0.15,
    acceleration_ratio=0.1,
    acceleration_lasts_s=3,
    yellow=0.1,
)
GAP_MEAN_PRIOR_STD = 0.1
MAX_PRIOR_DEVIATION = 2.3  # In standard deviations: a factor of 10. Noise accepts this range.
# The noise of a shared agent absorbs the differences between vehicles. These bounds keep it from
# taking the rules far from the speeds and gaps that they were learned at.
MAX_VALUES = {
    "speed": 0.1,
    "speed_day": 0.05,
    "gap": 0.35,
    "gap_day": 0.25,
    "acceleration_ratio": 0.3,
}
# The noise of agents sampled from a population. It has no day terms: one observation of each
# vehicle cannot separate them from traits, so the trait distribution includes their variance.
WITHIN_DRIVER_NOISE = PRIOR_NOISE.replace_rounded(gap_day=0, speed=0.02, speed_day=0, yellow=0.05)

ACCELERATION_PARAMETERS = ("acceleration_ratio", "acceleration_lasts_s")
SPEED_PARAMETERS = ("speed", "speed_lasts_s", "speed_day")
FOLLOWING_PARAMETERS = ("gap", "gap_lasts_s", "gap_day", "gap_mean", "following_ms2")

FIT_SAMPLE_MINUTES = 30
MAX_JOINED_EPISODES = 16
ITERATION_COUNT = 6
# Steps are in prior standard deviations.
DIFFERENCE_STEP = 0.4  # It is large because quantiles are not smooth.
MIN_STEP = 0.05
MAX_STEP = 1.0

YELLOW_STD_FACTORS = (1 / 8, 1 / 4, 1 / 2, 0.7, 1, 1.4, 2, 3)  # They multiply the prior's median.
YELLOW_LAPSE_RATE = 0.02  # The fraction of decisions at yellow that have some other cause.


def fit_noise(agent: Agent, episodes: Episodes, seed: int, budget_share: float = 1) -> Noise:
    """Return the noise of `agent`, fitted to those `episodes` whose use is "train".

    A parameter for which there are no data keeps its value from PRIOR_NOISE.
    """
    training = episodes.filter(use="train")
    if not len(training):
        return PRIOR_NOISE
    agent = agent.restrict_safeguards()
    initial_noise = PRIOR_NOISE.replace_rounded(yellow=_fit_yellow_std(training))

    sample = training.sample(FIT_SAMPLE_MINUTES, seed)
    moments: list[ForecastMoments | TimeGapMoments] = [ForecastMoments(sample)]
    names = [*ACCELERATION_PARAMETERS]
    if any(map(training.has_values, LANDMARK_DISTANCES)):
        names.append("approach_ms2")
    if agent.root not in agent.default_contexts and len(sample.filter(scenario="road")):
        names += SPEED_PARAMETERS
    following = training.filter(pl.col("scenario").str.contains("lead"))
    if len(following):
        joined = following.join_following(MAX_JOINED_EPISODES)
        time_gap_moments = TimeGapMoments(joined.sample(FIT_SAMPLE_MINUTES, seed))
        if time_gap_moments.ensemble.has_following:
            names += FOLLOWING_PARAMETERS
            moments.append(time_gap_moments)
    if training.index.select("driver", "drive").n_unique() == 1:
        names = [name for name in names if not name.endswith("_day")]

    def build_noise(deviations: np.ndarray) -> Noise:
        values = {
            name: _compute_parameter(name, deviation)
            for name, deviation in zip(names, deviations, strict=True)
        }
        return initial_noise.replace_rounded(**values)

    def compute_residuals(deviations: np.ndarray) -> np.ndarray:
        candidate = replace(agent, noise=build_noise(deviations))
        data_residuals = [group.compute_residuals(candidate) for group in moments]
        return np.concatenate([deviations, *data_residuals])  # The former are the prior's.

    iteration_count = scale_count(ITERATION_COUNT, budget_share, minimum=1)
    return build_noise(_minimize_residuals(compute_residuals, len(names), iteration_count))


def _compute_parameter(name: str, deviation: float) -> float:
    """Return the value of `name` that is `deviation` standard deviations from its prior median."""
    if name == "gap_mean":
        return GAP_MEAN_PRIOR_STD * deviation
    return min(getattr(PRIOR_NOISE, name) * np.exp(deviation), MAX_VALUES.get(name, np.inf))


def _minimize_residuals(
    compute_residuals: Callable[[np.ndarray], np.ndarray], dimension: int, iteration_count: int
) -> np.ndarray:
    """Return the best point of Gauss-Newton iterations from 0, within MAX_PRIOR_DEVIATION.

    The Jacobian is computed once by finite differences, and then updated by Broyden's method.
    """
    point = np.zeros(dimension)
    residuals = compute_residuals(point)
    differences = [
        compute_residuals(row) - residuals for row in DIFFERENCE_STEP * np.eye(dimension)
    ]
    jacobian = np.transpose(differences) / DIFFERENCE_STEP
    for _ in range(iteration_count):
        lower = np.maximum(-MAX_STEP, -MAX_PRIOR_DEVIATION - point)
        upper = np.minimum(MAX_STEP, MAX_PRIOR_DEVIATION - point)
        step = np.linalg.lstsq(jacobian, -residuals, rcond=None)[0].clip(lower, upper)
        if np.abs(step).max() < MIN_STEP:
            break
        change = compute_residuals(point + step) - residuals
        jacobian += np.outer(change - jacobian @ step, step) / (step @ step)
        if np.linalg.norm(residuals + change) < np.linalg.norm(residuals):
            point, residuals = point + step, residuals + change
    return point


def _fit_yellow_std(episodes: Episodes) -> float:
    """Return the standard deviation of the log deceleration up to which a driver stops at yellow.

    The median of that threshold is marginalised out.
    """
    decisions = find_light_changes(episodes).filter("to_red", following=False)
    log_deceleration = np.log(decisions["needed_braking"].to_numpy().clip(min=0.1))
    log_thresholds = np.log(np.geomspace(0.5, 8, 200))
    signs = np.where(decisions["stopped"], 1, -1)
    margins = signs * (log_thresholds[:, None] - log_deceleration)  # (thresholds, decisions)

    def compute_cost(factor: float) -> float:
        # This logistic function approximates the normal distribution function.
        probabilities = (1 + np.tanh(0.85 * margins / (factor * PRIOR_NOISE.yellow))) / 2
        with_lapses = YELLOW_LAPSE_RATE / 2 + (1 - YELLOW_LAPSE_RATE) * probabilities
        log_likelihoods = np.log(with_lapses).sum(axis=1)
        return float(np.log(factor) ** 2 / 2 - np.logaddexp.reduce(log_likelihoods))

    return min(YELLOW_STD_FACTORS, key=compute_cost) * PRIOR_NOISE.yellow
