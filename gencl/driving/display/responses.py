"""Response curves: a context's command over the distance or the speed that it reacts to."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from gencl.driving.agent import Agent
from gencl.driving.display.steady_state import evaluate_rules
from gencl.driving.inputs import INPUTS, SIGHT_M, is_distance
from gencl.driving.lights import GREEN, RED, YELLOW
from gencl.driving.signals import get_custom_name
from gencl.rules.primitives import MAX_COMMAND
from gencl.rules.program import find_dependencies

POINT_COUNT = 200
DEFAULT_SPEED_RANGE_KMH = (0, 60)
SPEED_FRACTIONS = (0.25, 0.5, 0.8)  # Of the range of speeds.
COMMAND_RANGE_MS2 = (-5, 4)  # Curves are cut off outside it.
FIXED_DISTANCE_M = 30  # Of a distance that the context needs, but that is not varied.
AXIS_LABELS = {
    "speed_kmh": "speed (km/h)",
    "lead_gap_m": "gap to a lead at the same speed (m)",
    "light_distance_m": "distance to the light (m)",
    "turn_distance_m": "distance to the turn (m)",
    "stop_distance_m": "distance to the stop sign (m)",
}


class Response(NamedTuple):
    input_name: str
    inputs: np.ndarray
    # By speed in km/h, or under None if the speed is the input. NaN where the context is inactive.
    commands: Mapping[int | None, np.ndarray]
    light: int | None  # The colour of the light, if the context depends on one.

    @property
    def axis_label(self) -> str:
        custom_label = f"distance to {get_custom_name(self.input_name).replace('_', ' ')} (m)"
        return AXIS_LABELS.get(self.input_name, custom_label)


def compute_response(agent: Agent, context: str) -> Response | None:
    """Return the response of `context`, or None if it has no action or is active at no point."""
    if context not in agent.rules:
        return None
    sentinels = []
    ancestor: str | None = context
    while ancestor:
        sentinels += agent.get_condition_rules(ancestor)
        ancestor = agent.parents[ancestor]
    varied = _find_distances(agent, [context])
    distances = _find_distances(agent, [context, *sentinels])
    input_name = varied[0] if varied else "speed_kmh"

    low_kmh, high_kmh = _get_speed_range_kmh(agent, input_name)
    inputs = np.linspace(0, SIGHT_M - 0.5 if varied else high_kmh, POINT_COUNT)
    speeds_kmh: list[int | None] = [None]
    if varied:
        speeds_kmh = [5 * round((low_kmh + f * (high_kmh - low_kmh)) / 5) for f in SPEED_FRACTIONS]
    low, high = (-MAX_COMMAND, MAX_COMMAND) if "throttle" in agent.car else COMMAND_RANGE_MS2

    for light in (RED, GREEN, YELLOW) if "light_distance_m" in distances else (None,):
        commands = {}
        for speed_kmh in speeds_kmh:
            point = {**dict.fromkeys(distances, FIXED_DISTANCE_M), "speed_kmh": speed_kmh}
            if light is not None:
                point["light"] = light
            values = evaluate_rules(agent, point | {input_name: inputs})
            command = np.broadcast_to(values[context], inputs.shape)
            is_shown = (low <= command) & (command <= high)
            for sentinel in sentinels:
                is_shown = np.logical_and(is_shown, values[sentinel])
            if is_shown.any():
                commands[speed_kmh] = np.where(is_shown, command, np.nan)
        if commands:
            return Response(input_name, inputs, commands, light)
    return None


def _find_distances(agent: Agent, rules: list[str]) -> list[str]:
    """Return the distance inputs that `rules` depend on."""
    names = find_dependencies({**agent.signals, **agent.rules}, rules)
    return sorted(filter(is_distance, names))


def _get_speed_range_kmh(agent: Agent, input_name: str) -> tuple[float, float]:
    """Return the speeds at which the situation of `input_name` was learned."""
    ranges_kmh: Mapping[Any, Any] = agent.safeguards.speed_ranges if agent.safeguards else {}
    situation = INPUTS[input_name].situation if input_name in INPUTS else ""
    return ranges_kmh.get(situation or "road", DEFAULT_SPEED_RANGE_KMH)
