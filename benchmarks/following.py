"""Car-following data and closed-loop evaluation, shared by all compared methods. Units are SI."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from benchmarks.planted import KMH_PER_MPS, STEP_S

# The speeds, gaps and lead speeds of all drives, for each step so far.
History = Sequence[tuple[np.ndarray, np.ndarray, np.ndarray]]
Model = Callable[[History], np.ndarray]  # returns the acceleration in each drive
LAG_STEPS = range(16)


def compute_features(history: History, lag_steps: int) -> np.ndarray:
    """Return the speed, gap and relative speed `lag_steps` ago, with shape (3, drives).

    There is only one lag. With several, a fit to accelerations would learn to repeat the previous
    acceleration, and would fail in the closed loop.
    """
    speed, gap, lead_speed = history[max(0, len(history) - 1 - lag_steps)]
    return np.array([speed, gap, lead_speed - speed])


class FollowingDataset:
    """Drives of equal length behind a lead. All arrays have shape (steps, drives)."""

    def __init__(self, table: pl.DataFrame) -> None:
        drive_count = table["drive"].n_unique()

        def read_column(name: str) -> np.ndarray:
            return table[name].to_numpy().reshape(drive_count, -1).T

        self.table = table
        self.speed_mps = read_column("speed_kmh") / KMH_PER_MPS
        self.gap_m = read_column("lead_gap_m")
        self.lead_speed_mps = read_column("lead_speed_kmh") / KMH_PER_MPS

    def build_regression_data(self) -> tuple[int, np.ndarray, np.ndarray]:
        """Return (lag in steps, features, accelerations) for regression on the next acceleration.

        The lag minimises the residual of a linear fit. The features have shape (samples, 3).
        """
        history = list(zip(self.speed_mps, self.gap_m, self.lead_speed_mps, strict=True))
        accelerations = np.diff(self.speed_mps, axis=0).ravel() / STEP_S

        def stack_features(lag_steps: int) -> np.ndarray:
            steps = range(1, len(history))
            return np.hstack([compute_features(history[:step], lag_steps) for step in steps]).T

        def compute_residual(lag_steps: int) -> float:
            design_matrix = np.c_[stack_features(lag_steps), np.ones_like(accelerations)]
            return np.linalg.lstsq(design_matrix, accelerations)[1][0]

        best_lag_steps = min(LAG_STEPS, key=compute_residual)
        return best_lag_steps, stack_features(best_lag_steps), accelerations

    def compute_errors_kmh(self, model: Model) -> np.ndarray:
        """Return the closed-loop speed RMSE, averaged over the drives, with a car's limits applied.

        If `model` returns shape (variants, drives), the result has one value per variant.
        """
        speed = self.speed_mps[0]
        gap = self.gap_m[0]
        history = []
        squared_errors = 0.0
        with np.errstate(all="ignore"):
            for step in range(1, len(self.speed_mps)):
                lead_speed, next_lead_speed = self.lead_speed_mps[step - 1 : step + 1]
                history.append((speed, gap, lead_speed))
                acceleration = np.clip(np.nan_to_num(model(history)), -9, 3)
                next_speed = np.maximum(0, speed + STEP_S * acceleration)
                gap = gap + STEP_S * (lead_speed + next_lead_speed - speed - next_speed) / 2
                speed = next_speed
                squared_errors = squared_errors + (speed - self.speed_mps[step]) ** 2
        return KMH_PER_MPS * np.sqrt(squared_errors / (len(self.speed_mps) - 1)).mean(axis=-1)

    def compute_error_kmh(self, model: Model) -> float:
        return float(self.compute_errors_kmh(model))
