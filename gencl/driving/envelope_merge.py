"""Merging a prior agent's envelope with that of the episodes which update it."""

from typing import Any

from gencl.driving.envelope import Envelope

# These belong together, and are only a lower bound in episodes that show no cruising.
CRUISE_FIELDS = ("cruise_kmh", "limit_kmh")


def merge_envelopes(prior: Envelope, new: Envelope, *, shows_cruising: bool) -> Envelope:
    """Return an envelope that covers both: the union of each range, and each field's maximum.

    A field that only one has keeps its value. CRUISE_FIELDS come from `new` if `shows_cruising`,
    and otherwise from `prior`.
    """
    values = merge_values(dict(prior, speed_ranges=prior.recorded_speed_ranges), dict(new))
    preferred, other = (new, prior) if shows_cruising else (prior, new)
    for name in CRUISE_FIELDS:
        values[name] = getattr(preferred, name) or getattr(other, name)
    # The prior's defaults of custom levels are part of its signals, which an update keeps.
    values["usual"] = new.usual | prior.usual
    return Envelope(**values)


def merge_values(prior: Any, new: Any) -> Any:
    """Return the union of ranges or the maximum of numbers, by key in dicts. None is ignored."""
    if prior is None or new is None:
        return new if prior is None else prior
    if isinstance(prior, dict):
        return {key: merge_values(prior.get(key), new.get(key)) for key in prior | new}
    if isinstance(prior, tuple):
        return min(prior[0], new[0]), max(prior[1], new[1])
    return max(prior, new)
