"""The envelope of an update, which covers both the prior agent and the new episodes."""

import numpy as np

from gencl.driving.agent_file import AgentFile
from gencl.driving.envelope import Envelope
from gencl.driving.envelope_merge import merge_envelopes
from gencl.driving.inputs import SPEED_LIMIT
from gencl.observer.envelope import MIN_FREE_DRIVING_FRACTION, compute_envelope, has_free_driving
from gencl.observer.episodes import Episodes

MAX_CRUISE_RATIO = 1.2  # A follower may exceed their cruising speed by this factor to keep up.


def compute_updated_envelope(episodes: Episodes, prior_file: AgentFile | None) -> Envelope:
    """Return the envelope of `episodes`, merged with that of `prior_file` if it has one."""
    envelope = compute_envelope(episodes)
    if prior_file is None or prior_file.training is None:
        return envelope
    prior = prior_file.training.envelope
    is_cruise_observed = shows_cruising(episodes, prior.cruise_kmh, prior.limit_kmh)
    return merge_envelopes(prior, envelope, shows_cruising=is_cruise_observed)


def shows_cruising(episodes: Episodes, cruise_kmh: float, limit_kmh: float | None) -> bool:
    """Return whether `episodes` have free driving, or following too fast for `cruise_kmh`.

    `cruise_kmh` applies under `limit_kmh`, and scales with the recorded limit.
    """
    if has_free_driving(episodes):
        return True
    limit_ratios = np.nan_to_num(
        episodes.get_values(SPEED_LIMIT) / (limit_kmh or cruise_kmh), nan=1
    )
    is_too_fast = episodes.get_values("speed_kmh") > MAX_CRUISE_RATIO * cruise_kmh * limit_ratios
    return bool(is_too_fast.mean() > MIN_FREE_DRIVING_FRACTION)
