"""The statistics by which seeded rollouts are matched to recordings.

Each residual is a simulated statistic minus the recorded one, divided by its asymptotic standard
error for normal data.
"""

from statistics import NormalDist

import numpy as np

from gencl.driving.agent import Agent
from gencl.driving.inputs import KMH_PER_MPS, SIGHT_M
from gencl.heterogeneity.ensemble import (
    BAND_PROBABILITY,
    MIN_FOLLOWING_SPEED_KMH,
    Ensemble,
    compute_band,
)
from gencl.observer.episodes import Episodes

SEED_COUNT = 9  # The smallest ensemble that has a band of BAND_PROBABILITY.
ERROR_FLOOR = 0.05  # In km/h or m. Smaller errors are effectively 0.
MIN_MOVING_SPEED_KMH = 5
# The standard error of the logarithm of a band's scale, for one episode.
BAND_SCALE_ERROR = 0.89
TIME_GAP_PROBABILITIES = np.array([0.05, 0.5, 0.95])
NORMAL_DENSITIES = np.array(
    [NormalDist().pdf(NormalDist().inv_cdf(p)) for p in TIME_GAP_PROBABILITIES]
)
# If the rules have errors, no noise matches all moments. The lower tail then has priority.
TIME_GAP_WEIGHTS = np.array([3, 1, 1])
SAMPLES_PER_OBSERVATION = 30  # Time gaps are autocorrelated, so 30 s count as one observation.
MIN_LOG_TIME_GAP_STD = 0.02
MIN_GAP_M = 1  # Keeps the logarithm finite in a collision.


class ForecastMoments:
    """Compares the spread of rollouts of `episodes` with their errors.

    Following, cruising and all other driving are separate regimes, with separate residuals.
    """

    def __init__(self, episodes: Episodes) -> None:
        self._ensemble = ensemble = Ensemble(episodes, SEED_COUNT)
        is_free = ~ensemble.is_following & (ensemble.speed_kmh > MIN_MOVING_SPEED_KMH)
        is_plain_road = (episodes.index["scenario"] == "road").to_numpy()[ensemble.episode_indices]
        self._is_cruising = is_free & is_plain_road
        regimes = (ensemble.is_following, self._is_cruising, is_free & ~is_plain_road)
        self._regimes = [mask for mask in regimes if mask.any()]

    def compute_residuals(self, agent: Agent) -> np.ndarray:
        """Return the residuals of the bands in each regime, and of the spread between drives."""
        ensemble = self._ensemble
        speed_kmh, lag_m = ensemble.simulate_agent(agent)
        speed_errors_kmh = speed_kmh - ensemble.speed_kmh
        residuals = []
        for errors in (speed_errors_kmh, lag_m):
            lower, upper = compute_band(errors)
            # The factor by which the band would have to be scaled to reach the recorded value.
            scales = (np.abs(lower + upper) + ERROR_FLOOR) / (upper - lower + ERROR_FLOOR)
            for mask in self._regimes:
                episode_count = len(np.unique(ensemble.episode_indices[mask]))
                log_scale = np.log(np.quantile(scales[mask], BAND_PROBABILITY))
                residuals.append(-log_scale * episode_count**0.5 / BAND_SCALE_ERROR)
        for errors, mask in ((lag_m, ensemble.is_following), (speed_errors_kmh, self._is_cruising)):
            residuals.append(_compare_drive_spread(errors[:, mask], ensemble.drive_indices[mask]))
        return np.array(residuals)


class TimeGapMoments:
    """Compares quantiles of the logarithm of the time gap in rollouts of `episodes`.

    The episodes should be long, so that a rollout does not depend on its initial gap.
    """

    def __init__(self, episodes: Episodes) -> None:
        self.ensemble = Ensemble(episodes, SEED_COUNT)

    def compute_residuals(self, agent: Agent) -> np.ndarray:
        """Return one residual per quantile. This requires `ensemble.has_following`."""
        ensemble = self.ensemble
        speed_kmh, lag_m = ensemble.simulate_agent(agent)
        simulated = self._compute_log_time_gaps(ensemble.gap_m + lag_m, speed_kmh)
        recorded = self._compute_log_time_gaps(ensemble.gap_m, ensemble.speed_kmh)

        levels = TIME_GAP_PROBABILITIES
        differences = np.quantile(simulated, levels) - np.quantile(recorded, levels)
        densities = NORMAL_DENSITIES / max(recorded.std(), MIN_LOG_TIME_GAP_STD)
        observation_count = len(recorded) / SAMPLES_PER_OBSERVATION
        standard_errors = np.sqrt(levels * (1 - levels) / observation_count) / densities
        return TIME_GAP_WEIGHTS * differences / standard_errors

    def _compute_log_time_gaps(self, gap_m: np.ndarray, speed_kmh: np.ndarray) -> np.ndarray:
        """Return the values at the samples in which the recorded driver was following."""
        speed_mps = speed_kmh.clip(min=MIN_FOLLOWING_SPEED_KMH) / KMH_PER_MPS
        return np.log(gap_m.clip(MIN_GAP_M, SIGHT_M) / speed_mps)[..., self.ensemble.is_following]


def _compare_drive_spread(errors: np.ndarray, drive_indices: np.ndarray) -> float:
    """Return the residual of the log standard deviation between the mean errors of drives.

    `errors` has the shape (seeds, samples). With fewer than two drives, the result is 0.
    """
    _, starts, sample_counts = np.unique(drive_indices, return_index=True, return_counts=True)
    if len(starts) < 2:
        return 0.0
    drive_errors = np.add.reduceat(errors, starts, axis=1) / sample_counts  # (seeds, drives)
    recorded_std = drive_errors.mean(axis=0).std()
    simulated_std = np.sqrt((drive_errors - drive_errors.mean(axis=0)).var(axis=1).mean())
    log_ratio = np.log((simulated_std + ERROR_FLOOR) / (recorded_std + ERROR_FLOOR))
    return float(log_ratio * np.sqrt(2 * (len(starts) - 1)))
