"""Ensembles of seeded rollouts, scored as probabilistic forecasts of the recorded driving."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from gencl.driving.agent import Agent
from gencl.driving.environment import MOVING_REFERENCE, build_road_environment
from gencl.driving.inputs import SIGHT_M
from gencl.driving.noise import DAY_STATES, build_random_state
from gencl.engine.batch import EpisodeBatch, RolloutInput
from gencl.engine.simd import Floats
from gencl.observer.episodes import Episodes
from gencl.training.loss import build_rollout_input

BAND_PROBABILITY = 0.8  # The nominal coverage of the central prediction band.
COMPARISON_INTERVAL_STEPS = 10
MIN_FOLLOWING_SPEED_KMH = 20
MIN_FOLLOWING_SAMPLES = 30


@dataclass(frozen=True)
class EnsembleScores:
    """The scores of errors of shape (seeds, samples). Each is computed only if it is read."""

    speed_errors_kmh: Floats
    lag_m: Floats

    @property
    def speed_crps_kmh(self) -> float:
        return compute_crps(self.speed_errors_kmh)

    @property
    def position_crps_m(self) -> float:
        return compute_crps(self.lag_m)


class SeededBatch(EpisodeBatch):
    """`rollouts` repeated with `seed_count` random states, and sampled at `sampled_steps`.

    `sampled_steps` holds the step indices for each rollout. Within one repetition, rollouts with
    equal `drive_indices` share their DAY_STATES.
    """

    def __init__(
        self,
        rollouts: list[RolloutInput],
        seed_count: int,
        sampled_steps: Sequence[np.ndarray],
        drive_indices: Sequence[int],
    ) -> None:
        seeded_rollouts = []
        for seed, rollout in enumerate(rollouts * seed_count):
            repetition, rollout_index = divmod(seed, len(rollouts))
            day_state = build_random_state(drive_indices[rollout_index] * seed_count + repetition)
            state = {**rollout.initial_state, **build_random_state(seed)}
            state |= {name: day_state[name] for name in DAY_STATES}
            seeded_rollouts.append(replace(rollout, initial_state=state))
        super().__init__(seeded_rollouts)
        offsets = np.reshape(self.offsets, (seed_count, len(rollouts), 2))
        sample_offsets = offsets.repeat([len(steps) for steps in sampled_steps], axis=1)
        self._steps = sample_offsets[..., 0] + np.concatenate(sampled_steps)
        self._simd_lanes = sample_offsets[..., 1]

    def unpack_episodes(self, grid: Floats) -> list[Floats]:
        """Return one array per seed, with the samples of all rollouts concatenated."""
        return list(grid[self._steps, self._simd_lanes])


class Ensemble:
    """Rollouts of `episodes`, each repeated with `seed_count` random states.

    The array attributes hold one sample for every COMPARISON_INTERVAL_STEPS steps of the
    recordings, with the episodes concatenated.
    """

    def __init__(self, episodes: Episodes, seed_count: int) -> None:
        rollouts = [build_rollout_input(episode, 1) for episode in episodes]
        interval = COMPARISON_INTERVAL_STEPS
        steps = [np.arange(interval - 1, rollout.step_count, interval) for rollout in rollouts]
        drive_indices = episodes.index.select(pl.struct("driver", "drive").rle_id()).to_series()
        batch = SeededBatch(rollouts, seed_count, steps, drive_indices.to_list())
        self._environment = build_road_environment(batch, MOVING_REFERENCE)

        self.speed_kmh, self.gap_m = (
            np.concatenate([r.channels[name][s] for r, s in zip(rollouts, steps, strict=True)])
            for name in ("recorded_next_speed_kmh", "recorded_lead_gap_m")
        )
        self.episode_indices = np.repeat(np.arange(len(steps)), [len(s) for s in steps])
        self.drive_indices = drive_indices.to_numpy()[self.episode_indices]
        # One value for each pair of adjacent samples.
        self.is_consecutive = np.diff(np.concatenate(steps)) > 0
        self.is_following = (self.gap_m < SIGHT_M) & (self.speed_kmh > MIN_FOLLOWING_SPEED_KMH)
        self.has_following = self.is_following.sum() > MIN_FOLLOWING_SAMPLES

    def simulate_agent(self, agent: Agent) -> tuple[np.ndarray, np.ndarray]:
        """Return the speed (km/h) of `agent` and its lag (m) behind the recorded driver.

        Both arrays have the shape (seeds, samples).
        """
        engine = self._environment.build_engine(agent.build_program())
        traces = engine.trace_variables("speed_kmh", "lag_m")
        return np.array(traces["speed_kmh"]), np.array(traces["lag_m"])

    def score_agent(self, agent: Agent) -> EnsembleScores:
        speed_kmh, lag_m = self.simulate_agent(agent)
        return EnsembleScores(speed_kmh - self.speed_kmh, lag_m)


def compute_band(errors: np.ndarray) -> np.ndarray:
    """Return the lower and the upper bounds of the central band of `errors`, (seeds, samples)."""
    quantiles = [(1 - BAND_PROBABILITY) / 2, (1 + BAND_PROBABILITY) / 2]
    return np.quantile(errors, quantiles, axis=0, method="weibull")


def compute_band_coverage(errors: np.ndarray) -> float:
    """Return the fraction of samples whose band of `errors`, (seeds, samples), contains 0."""
    lower, upper = compute_band(errors)
    return float(((lower <= 0) & (upper >= 0)).sum() / max(1, len(lower)))


def compute_crps(errors: np.ndarray) -> float:
    """Return the mean continuous ranked probability score of `errors`, (seeds, samples).

    The estimator is unbiased for any number of seeds.
    """
    seed_count = len(errors)
    rank_weights = (2 * np.arange(seed_count) + 1 - seed_count) / (seed_count * (seed_count - 1))
    return float(np.abs(errors).mean() - (rank_weights @ np.sort(errors, axis=0)).mean())
