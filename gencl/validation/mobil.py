"""The baseline for lane changes: MOBIL (Kesting, Treiber and Helbing, 2007) as a hazard rate.

The incentive and the safety criterion are logistic factors of a maximum rate.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from gencl.driving.inputs import ABSENT, KMH_PER_MPS
from gencl.driving.lanes.decisions import LOG_RATE_RANGE
from gencl.evolution.hazard import Observations
from gencl.traffic.road import CAR_LENGTH_M

STANDSTILL_GAP_M = 2
MAX_BRAKING = 20
LOSS_TOLERANCE = 1e-7


class Mobil(NamedTuple):
    """Accelerations are in units of the IDM's maximum, which the slopes and thresholds absorb."""

    time_gap_s: float = 1
    closing_weight_s2_m: float = 0.25  # The IDM's 1 / (2 √(a b)).
    new_follower_politeness: float = 0.2
    old_follower_politeness: float = 0.1
    threshold: float = 0.3
    safe_braking: float = 3
    log_incentive_slope: float = 0.5
    log_safety_slope: float = 0
    log_max_rate: float = -2


LOWER_BOUNDS = Mobil(0.1, 0.01, -1, -1, -5, 0, -4, -4, LOG_RATE_RANGE[0])
UPPER_BOUNDS = Mobil(4, 1, 2, 2, 20, 15, 4, 3, 1)
# The likelihood has local maxima, so the fit starts from sharp criteria and from gradual ones.
INITIAL_PARAMETERS = (
    Mobil(time_gap_s=0.5),
    Mobil(time_gap_s=2),
    Mobil(log_incentive_slope=-1, log_safety_slope=-1, log_max_rate=-3),
)


class _Pairs(NamedTuple):
    """The pairs of a rear and a front vehicle. Each array has the shape (6 pairs, rows).

    The rear one is the car, the new follower and the old follower, each before and after a change.
    """

    rear_speed_mps: np.ndarray
    speed_times_closing: np.ndarray
    inverse_gap: np.ndarray


def fit_mobil(data: Observations, side: str) -> Mobil:
    """Return the maximum-likelihood parameters for the changes to `side`."""
    pairs = _build_pairs(data.signals, side)

    def compute_loss(parameters: np.ndarray) -> float:
        rates = _compute_rates(Mobil(*parameters), pairs)
        loss = (rates * data.exposure_s).sum() - np.log(rates[data.is_event]).sum()
        return loss / max(1, data.is_event.sum())

    bounds = list(zip(LOWER_BOUNDS, UPPER_BOUNDS, strict=True))
    fits = [
        minimize(compute_loss, initial, bounds=bounds, options={"ftol": LOSS_TOLERANCE})
        for initial in INITIAL_PARAMETERS
    ]
    return Mobil(*min(fits, key=lambda fit: fit.fun).x)


def compute_mobil_log_rates(mobil: Mobil, data: Observations, side: str) -> np.ndarray:
    return np.log(_compute_rates(mobil, _build_pairs(data.signals, side)))


def _build_pairs(inputs: Mapping[str, np.ndarray], side: str) -> _Pairs:
    speed = inputs["speed_kmh"].astype(float) / KMH_PER_MPS

    def get_neighbour(name: str) -> tuple[np.ndarray, np.ndarray]:
        gap_m, speed_kmh = inputs[f"{name}_gap_m"], inputs[f"{name}_speed_kmh"]
        return (
            np.where(gap_m < ABSENT / 2, gap_m, np.inf),
            np.where(speed_kmh < ABSENT / 2, speed_kmh / KMH_PER_MPS, speed),
        )

    old_lead_m, old_lead = get_neighbour("lead")
    old_follower_m, old_follower = get_neighbour("follower")
    new_lead_m, new_lead = get_neighbour(f"{side}_lead")
    new_follower_m, new_follower = get_neighbour(f"{side}_follower")
    rear, front, gaps_m = np.array(
        [
            (speed, old_lead, old_lead_m),
            (speed, new_lead, new_lead_m),
            (new_follower, new_lead, new_follower_m + CAR_LENGTH_M + new_lead_m),
            (new_follower, speed, new_follower_m),
            (old_follower, speed, old_follower_m),
            (old_follower, old_lead, old_follower_m + CAR_LENGTH_M + old_lead_m),
        ]
    ).swapaxes(0, 1)
    return _Pairs(rear.copy(), rear * (rear - front), 1 / np.maximum(0.1, gaps_m))


def _compute_rates(mobil: Mobil, pairs: _Pairs) -> np.ndarray:
    """Return the rates per second. The IDM's free-road term is the same in both lanes."""
    desired_gaps_m = STANDSTILL_GAP_M + np.maximum(
        0,
        mobil.time_gap_s * pairs.rear_speed_mps
        + mobil.closing_weight_s2_m * pairs.speed_times_closing,
    )
    braking = np.minimum(MAX_BRAKING, (desired_gaps_m * pairs.inverse_gap) ** 2)
    before, after = braking[0::2], braking[1::2]
    own_gain, new_follower_gain, old_follower_gain = before - after
    incentive = (
        own_gain
        + mobil.new_follower_politeness * new_follower_gain
        + mobil.old_follower_politeness * old_follower_gain
    )
    safety_margin = mobil.safe_braking - np.maximum(after[0], after[1])
    # The minimum rate is the agents'. Adding it, unlike clipping to it, leaves a gradient.
    return np.exp(LOG_RATE_RANGE[0]) + (
        np.exp(mobil.log_max_rate)
        * _compute_logistic(np.exp(mobil.log_incentive_slope) * (incentive - mobil.threshold))
        * _compute_logistic(np.exp(mobil.log_safety_slope) * safety_margin)
    )


def _compute_logistic(log_odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-log_odds.clip(-50, 50)))
