"""Count the steps in which agents drove, left their training ranges or were overruled by SUMO."""

from dataclasses import dataclass

import numpy as np

from gencl.driving.agent_file import AgentFile
from gencl.driving.inputs import DISTANCES, INPUTS, SIGHT_M
from gencl.engine.compilation import compile_kernel
from gencl.engine.simd import Floats

SPEED_TOLERANCE_KMH = 0.05  # A larger deviation from the requested speed counts as overruled.


@dataclass
class Tally:
    """Counters in vehicle-steps of `step_s` seconds."""

    step_s: float
    driven: int = 0  # driven by an agent
    outside: int = 0  # with an input outside the agent's training range
    overruled: int = 0  # in which SUMO did not apply the requested speed

    def add_step(
        self, inputs: Floats, training_ranges: Floats, requested_speeds_kmh: Floats
    ) -> None:
        """Count one step, given arrays with one row per agent-driven vehicle."""
        outside_count, overruled_count = _count_events(
            inputs, training_ranges, requested_speeds_kmh
        )
        self.driven += len(inputs)
        self.outside += outside_count
        self.overruled += overruled_count

    def __str__(self) -> str:
        outside_percent = 100 * self.outside / max(self.driven, 1)
        overruled_percent = 100 * self.overruled / max(self.driven, 1)
        return (
            f"Agents drove {self.driven * self.step_s:,.0f} s. "
            f"For {self.outside * self.step_s:,.0f} s ({outside_percent:.1f} %) they were outside "
            "the speed and distance ranges of their training data, and SUMO overruled them in "
            f"{overruled_percent:.1f} % of steps, as it does to give way or to reach a gap."
        )


def build_training_ranges(file: AgentFile) -> Floats:
    """Return the minimum and maximum of each input in the training data, with shape (INPUTS, 2).

    A speed or distance that the data lacks has an empty range. All other inputs, and all inputs
    of an agent that was not trained, are unbounded.
    """
    ranges = dict.fromkeys(INPUTS, (-np.inf, np.inf))
    if file.training:
        for name in ("speed_kmh", *DISTANCES):
            ranges[name] = file.training.envelope.ranges.get(name, (np.inf, -np.inf))
    return np.array(list(ranges.values()), np.float32)


@compile_kernel
def _count_events(
    inputs: Floats, training_ranges: Floats, requested_speeds_kmh: Floats
) -> tuple[int, int]:
    """Return the counts of vehicles that are outside their ranges, and that were overruled."""
    outside_count = overruled_count = 0
    for row in range(len(inputs)):
        overruled_count += abs(requested_speeds_kmh[row] - inputs[row, 0]) > SPEED_TOLERANCE_KMH
        for column in range(training_ranges.shape[1]):
            value = inputs[row, column]
            minimum, maximum = training_ranges[row, column, 0], training_ranges[row, column, 1]
            # Column 0 is the speed. A distance counts only within sight.
            if not minimum <= value <= maximum and (column == 0 or value < SIGHT_M):
                outside_count += 1
                break
    return outside_count, overruled_count
