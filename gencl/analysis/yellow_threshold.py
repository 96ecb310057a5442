"""The threshold at yellow: the required deceleration at which a driver stops half of the time."""

import numpy as np

from gencl.observer.approaches import find_light_changes
from gencl.observer.episodes import Episodes

# Both priors are uniform in the logarithm. The scale is that of a logistic curve.
LOG_THRESHOLDS = np.linspace(np.log(0.5), np.log(10), 600)
LOG_SCALES = np.geomspace(0.005, 0.5, 20)
LAPSE_PROBABILITY = 0.01  # Of a decision that ignores the deceleration.
MIN_DECISION_COUNT = 2  # Of stops, and of passes.


def estimate_yellow_threshold_ms2(episodes: Episodes) -> np.ndarray | None:
    """Return the posterior's 2.5th, 50th and 97.5th percentile, or None with too few decisions.

    A refit cannot give this interval: between the hardest stop and the easiest pass, all
    thresholds have the same loss.
    """
    decisions = find_light_changes(episodes).filter(to_red=True, following=False)
    has_stopped = decisions["stopped"].to_numpy()
    if min(has_stopped.sum(), (~has_stopped).sum()) < MIN_DECISION_COUNT:
        return None
    margins = LOG_THRESHOLDS[:, None] - np.log(decisions["needed_braking"].to_numpy().clip(0.01))
    margins *= np.where(has_stopped, 1, -1)
    log_likelihoods = np.array(
        [
            np.log1p((1 - 2 * LAPSE_PROBABILITY) * np.tanh(margins / scale / 2)).sum(axis=1)
            for scale in LOG_SCALES
        ]
    )
    cumulative = np.exp(log_likelihoods - log_likelihoods.max()).sum(axis=0).cumsum()
    return np.exp(np.interp([0.025, 0.5, 0.975], cumulative / cumulative[-1], LOG_THRESHOLDS))
