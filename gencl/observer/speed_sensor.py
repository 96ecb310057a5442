"""The sampling period and the noise of each drive's speed, and the smoothing of noisy speeds."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gencl.observer.held_values import HeldSignal
from gencl.observer.resample import Segments
from gencl.observer.samples import Samples
from gencl.observer.segmentation import STOPPED_KMH
from gencl.rules.primitives import STEP_S

MAX_NOISE_KMH = 0.25  # Up to this standard deviation, `observer.smoothing_s` is sufficient.
# A drive with fewer differences takes the median noise of all drives. More add no precision.
MIN_DIFFERENCE_COUNT, MAX_DIFFERENCE_COUNT = 40, 1000
STD_PER_MEDIAN_DEVIATION = 1.4826  # Of a normal distribution.
# The variance that a driver's acceleration gains per second, in (km/h/s)²/s: 0.4 m/s² in 1 s.
JERK_DENSITY = 2.0
STANDSTILL_NOISE_RATIO = 1.5  # A smoothed speed below this multiple of the noise is a standstill.


class SpeedSensors(NamedTuple):
    """Both arrays are indexed by drive."""

    periods_s: NDArray[np.float64]
    noise_kmh: NDArray[np.float64]  # The standard deviation.

    @property
    def is_noisy(self) -> NDArray[np.bool_]:
        return self.noise_kmh > MAX_NOISE_KMH


def measure_speed_sensors(samples: Samples, held_signals: list[HeldSignal]) -> SpeedSensors:
    """Estimate each drive's period and noise from the samples that its sensor really took."""
    held_speeds = {held.drive_index: held for held in held_signals if held.name == "speed_kmh"}
    periods_s, noise_kmh, counts = np.zeros((3, len(samples.drive_starts)))
    for index, rows in enumerate(samples.list_drive_slices()):
        if index in held_speeds:
            periods_s[index] = held_speeds[index].period_s
            speed_kmh = samples.columns["speed_kmh"][held_speeds[index].update_rows]
        else:
            steps_s = np.diff(samples.time_s[rows][:MAX_DIFFERENCE_COUNT])
            periods_s[index] = _compute_median(steps_s)
            speed_kmh = samples.columns["speed_kmh"][rows]
        # Third differences remove a smooth speed, and their median ignores abrupt manoeuvres.
        differences_kmh = np.diff(speed_kmh, 3)[speed_kmh[3:] > STOPPED_KMH]
        differences_kmh = differences_kmh[:: 1 + len(differences_kmh) // MAX_DIFFERENCE_COUNT]
        counts[index] = len(differences_kmh)
        variance = (STD_PER_MEDIAN_DEVIATION * _compute_median(np.abs(differences_kmh))) ** 2
        # A third difference has the variance 20 * noise² + JERK_DENSITY * period³.
        noise_kmh[index] = (max(variance - JERK_DENSITY * periods_s[index] ** 3, 0) / 20) ** 0.5
    noise_kmh[counts < MIN_DIFFERENCE_COUNT] = _compute_median(noise_kmh[counts > 0])
    return SpeedSensors(periods_s.round(3), noise_kmh)


def _compute_median(values: np.ndarray) -> float:
    """Return the lower median of `values`, or 0 if there are none."""
    middle = (len(values) - 1) // 2
    return float(np.partition(values, middle)[middle]) if len(values) else 0.0


def denoise_speeds_kmh(segments: Segments, sensors: SpeedSensors) -> NDArray[np.float32]:
    """Return `speed_kmh`, with the segments of noisy drives smoothed."""
    speed_kmh = segments.columns["speed_kmh"]
    is_noisy = sensors.is_noisy[segments.drive_indices] & (segments.ends - segments.starts > 2)
    if not is_noisy.any():
        return speed_kmh
    speed_kmh = speed_kmh.copy()
    for start, end, index in np.c_[segments.starts, segments.ends, segments.drive_indices][
        is_noisy
    ]:
        noise_kmh, period_s = sensors.noise_kmh[index], max(sensors.periods_s[index], STEP_S)
        # With this penalty the result is the posterior mean for white noise and white jerk.
        penalty = noise_kmh**2 * period_s / (JERK_DENSITY * STEP_S**4)
        smoothed_kmh = _apply_whittaker_smoother(speed_kmh[start:end], penalty)
        # The non-negative garrote restores standstills, and creates no step in the speed.
        threshold_kmh = STANDSTILL_NOISE_RATIO * noise_kmh
        smoothed_kmh = np.maximum(smoothed_kmh, threshold_kmh)
        speed_kmh[start:end] = smoothed_kmh - threshold_kmh**2 / smoothed_kmh
    return speed_kmh


def _apply_whittaker_smoother(values: NDArray[np.float32], penalty: float) -> NDArray[np.float64]:
    """Return the z that minimises |z - values|² + penalty * |second differences of z|²."""
    from scipy.linalg import solveh_banded  # It is slow to import, and rarely needed.

    ones = np.ones(len(values) - 2)
    diagonals = [np.convolve(ones, kernel) for kernel in ([1, 4, 1], [-2, -2, 0], [1, 0, 0])]
    bands = penalty * np.array(diagonals)
    bands[0] += 1
    return solveh_banded(bands, values.astype(np.float64), lower=True)
