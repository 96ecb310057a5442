"""Traffic light colours and phase sequences."""

from enum import StrEnum
from typing import Any

LIGHTS = ("green", "yellow", "red", "red_yellow")
GREEN, YELLOW, RED, RED_YELLOW = range(4)
YELLOW_S = 3.0
RED_YELLOW_S = 1.5


class LightChange(StrEnum):
    GREEN_TO_RED = "green_to_red"
    RED_TO_GREEN = "red_to_green"
    ALWAYS_GREEN = "always_green"


def get_phases(change: LightChange, red_s: float) -> tuple[list[float], list[int]]:
    """Return the n switch times of `change`, in s after it begins, and its n + 1 colour codes.

    `red_s` is the duration of the red phase of GREEN_TO_RED.
    """
    if change == LightChange.GREEN_TO_RED:
        switch_times_s = [0, YELLOW_S, YELLOW_S + red_s, YELLOW_S + red_s + RED_YELLOW_S]
        return switch_times_s, [GREEN, YELLOW, RED, RED_YELLOW, GREEN]
    if change == LightChange.RED_TO_GREEN:
        return [0, RED_YELLOW_S], [RED, RED_YELLOW, GREEN]
    return [], [GREEN]


def compute_colour(change: LightChange, red_s: float, time_s: Any) -> Any:
    """Return the colour code at `time_s`, a scalar or an array that is 0 when `change` begins."""
    switch_times_s, colours = get_phases(change, red_s)
    switches = zip(switch_times_s, colours, colours[1:], strict=False)
    # A sum of step functions works for scalars and arrays alike.
    return colours[0] + sum(
        (time_s >= switch_s - 1e-6) * (new - old) for switch_s, old, new in switches
    )
