"""Read the colours of SUMO's traffic lights."""

from functools import cache
from typing import Any

import numpy as np

from gencl.driving.inputs import ABSENT
from gencl.driving.lights import GREEN, RED, RED_YELLOW, YELLOW
from gencl.engine.simd import Floats

STOP_FIRST = -1  # A signal that acts as a stop sign, such as one for turning right on red.
# Light colour codes, indexed by the ASCII code of SUMO's letter for a link state.
COLOUR_BY_STATE = np.full(128, ABSENT, np.float32)
for letters, colour in {
    "Gg": GREEN,
    "yY": YELLOW,
    "r": RED,
    "u": RED_YELLOW,
    "s": STOP_FIRST,
}.items():
    COLOUR_BY_STATE[[ord(letter) for letter in letters]] = colour
PERMISSIVE_STATE = "g"
RED_STATES = "ru"


class Lights:
    """The signals that vehicles have approached.

    With `waits_for_clearance`, a permissive turn stays red until the turning vehicles of the last
    phase have left. They would clip a vehicle that waits inside the junction, and SUMO lets them.
    """

    def __init__(self, sumo: Any, waits_for_clearance: bool) -> None:
        self.sumo = sumo
        self._waits_for_clearance = waits_for_clearance
        self._get_turn_lanes = cache(self._query_turn_lanes)
        self._indices: dict[str, int] = {}
        self._states: list[str] = []
        self._colours = np.full((1, 1), ABSENT, np.float32)

    def add_signal(self, signal_id: str) -> int:
        """Return the signal's row in the result of `read_colours`."""
        return self._indices.setdefault(signal_id, len(self._indices))

    def read_colours(self) -> Floats:
        """Return the colour codes, with shape (signals, links)."""
        states = list(map(self.sumo.trafficlight.getRedYellowGreenState, self._indices))
        if states != self._states:
            for signal_id, previous in zip(self._indices, self._states, strict=False):
                index = self._indices[signal_id]
                if self._waits_for_clearance and states[index] != previous:
                    states[index] = self._extend_red(signal_id, states[index], previous)
            self._states = states
            self._colours = COLOUR_BY_STATE[np.array(states, "S")[:, None].view(np.uint8)]
        return self._colours

    def _extend_red(self, signal_id: str, state: str, previous: str) -> str:
        """Return `state`, without its new permissive greens if the junction is not yet clear."""
        is_occupied = any(
            self.sumo.lane.getLastStepLength(lane)
            for letter, lanes in zip(state, self._get_turn_lanes(signal_id), strict=False)
            if letter in RED_STATES
            for lane in lanes
        )
        if not is_occupied or len(state) != len(previous):
            return state
        return "".join(
            old if new == PERMISSIVE_STATE and old in RED_STATES else new
            for new, old in zip(state, previous, strict=True)
        )

    def _query_turn_lanes(self, signal_id: str) -> list[list[str]]:
        """Return, for each link index, the lanes before and after its waiting positions."""
        return [
            [
                lane
                for *_, first_lane in links
                if first_lane and (second_lane := self.sumo.lane.getLinks(first_lane)[0][4])
                for lane in (first_lane, second_lane)
            ]
            for links in self.sumo.trafficlight.getControlledLinks(signal_id)
        ]
