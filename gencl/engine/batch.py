"""Episode batches: episodes packed end to end in SIMD lanes, so that few SIMD lanes are idle."""

import heapq
import math
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gencl.engine.simd import SIMD_WIDTH, Floats, Integers, allocate_aligned

# Episodes start at multiples of this interval, so the sampled steps do not depend on SIMD_WIDTH.
SAMPLE_INTERVAL_STEPS = 5
# The columns of `BatchArrays.events`.
EVENT_STEP, EVENT_IS_START, EVENT_SIMD_LANE, EVENT_EPISODE = range(4)


@dataclass(frozen=True)
class RolloutInput:
    """The engine's input for one episode."""

    channels: Mapping[str, NDArray[np.floating]]  # One value per step for each input variable.
    initial_state: Mapping[str, float] = field(default_factory=dict)  # Other state starts at 0.
    weight: float = 1.0
    group: int = 0  # Episodes in the same group use the same parameter values.

    @property
    def step_count(self) -> int:
        return len(next(iter(self.channels.values())))


class BatchArrays(NamedTuple):
    """The data of an EpisodeBatch, in the form that kernels read."""

    inputs: Floats  # (steps * channels * SIMD_WIDTH,), aligned.
    events: Integers  # (2 * episodes, 4): the start and the end of each episode, sorted by step.
    step_counts: Integers  # (episodes,)
    weights: Floats  # (episodes,)
    groups: Integers  # (episodes,)
    initial_values: Floats  # (episodes, initialized variables)
    exponent: float  # The loss is the weighted power mean of the episode costs with this exponent.


class EpisodeBatch:
    """Episodes with the same channels and initialized variables, scheduled on SIMD lanes.

    `offsets` holds the (start step, SIMD lane) of each episode.
    """

    def __init__(
        self, episodes: Sequence[RolloutInput], exponent: float = 1, simd_width: int = SIMD_WIDTH
    ) -> None:
        self.episodes = episodes
        self.channels = tuple(episodes[0].channels)
        self.initialized_variables = tuple(episodes[0].initial_state)
        step_counts = np.array([episode.step_count for episode in episodes], np.int32)
        self.offsets = schedule_episodes(step_counts, simd_width)
        self.step_count = max(
            start + episode.step_count
            for (start, _), episode in zip(self.offsets, episodes, strict=True)
        )

        inputs = allocate_aligned(self.step_count * len(self.channels) * simd_width)
        grid = inputs.reshape(self.step_count, len(self.channels), simd_width)
        events = []
        for index, episode in enumerate(episodes):
            start, simd_lane = self.offsets[index]
            end = start + episode.step_count
            for channel, name in enumerate(self.channels):
                grid[start:end, channel, simd_lane] = episode.channels[name]
            events += [(start, True, simd_lane, index), (end, False, simd_lane, index)]
        initial_values = [
            [episode.initial_state[name] for name in self.initialized_variables]
            for episode in episodes
        ]
        self.arrays = BatchArrays(
            inputs=inputs,
            events=np.array(sorted(events), np.int32),
            step_counts=step_counts,
            weights=np.array([episode.weight for episode in episodes], np.float32),
            groups=np.array([episode.group for episode in episodes], np.int32),
            initial_values=np.array(initial_values, np.float32),
            exponent=float(exponent),
        )

    def replace_initial_values(self, name: str, values: Floats) -> "EpisodeBatch":
        """Return a copy in which the variable `name` starts at `values`, one per episode."""
        initial_values = self.arrays.initial_values.copy()
        initial_values[:, self.initialized_variables.index(name)] = values
        batch = copy(self)
        batch.arrays = self.arrays._replace(initial_values=initial_values)
        return batch

    def unpack_episodes(self, grid: np.ndarray) -> list[np.ndarray]:
        """Split `grid`, of shape (steps, SIMD lanes), into one array per episode."""
        return [
            grid[start : start + length, simd_lane]
            for (start, simd_lane), length in zip(
                self.offsets, self.arrays.step_counts, strict=True
            )
        ]


def schedule_episodes(step_counts: Integers, simd_width: int) -> list[tuple[int, int]]:
    """Return the (start step, SIMD lane) of each episode.

    Episodes are assigned from longest to shortest, each to the SIMD lane that is free first.
    """
    free_offsets = [(0, simd_lane) for simd_lane in range(simd_width)]  # A min-heap.
    offsets = [(0, 0)] * len(step_counts)
    for episode in np.argsort(-step_counts, kind="stable"):
        start, simd_lane = free_offsets[0]
        offsets[episode] = (start, simd_lane)
        interval_count = math.ceil(step_counts[episode] / SAMPLE_INTERVAL_STEPS)
        heapq.heapreplace(free_offsets, (start + interval_count * SAMPLE_INTERVAL_STEPS, simd_lane))
    return offsets
