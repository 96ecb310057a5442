"""The recorded signals and accelerations that discovery regresses on."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gencl.driving.inputs import ABSENT, KMH_PER_MPS, STANDSTILL_KMH, is_custom_input, is_distance
from gencl.driving.signals import (
    SIGNAL_UNITS,
    build_custom_signals,
    build_signal_scope,
    find_situations,
    get_custom_name,
    merge_signals,
)
from gencl.observer.conditions import evaluate_condition, parse_condition
from gencl.observer.episodes import Episodes
from gencl.rules.arrays import evaluate_on_arrays
from gencl.rules.primitives import STEP_S, Unit, ValueType
from gencl.rules.program import find_dependencies
from gencl.rules.text import RuleError
from gencl.rules.tree import find_names

Array = NDArray[Any]
STEPS_PER_SAMPLE = 5


class Samples:
    """Signals at each step of `episodes`, and the mean acceleration in each sample of 0.5 s.

    A signal's topic is its situation, such as "lead". A custom level is a topic of its own.
    """

    def __init__(self, episodes: Episodes) -> None:
        self._columns = {name: episodes.get_values(name) for name in episodes.columns}
        self._custom_inputs = list(filter(is_custom_input, self._columns))
        self._program = merge_signals(build_custom_signals(self._columns))
        self.signals = self._evaluate_signals()
        custom_names = set(map(get_custom_name, self._custom_inputs))
        self.levels = {name for name in custom_names if not find_situations([name], self._program)}
        self.binary_levels = {
            name for name in self.levels if len(np.unique(self.signals.get(name, 0))) <= 2
        }
        self.distances = {
            get_custom_name(name) for name in self._custom_inputs if is_distance(name)
        } | {name for name, unit in SIGNAL_UNITS.items() if unit == Unit.DISTANCE} - custom_names
        self.topics = {name: self.find_topics(name) for name in self.signals}

        self._run_starts = _find_run_starts(episodes)
        steps = np.arange(len(self._run_starts))
        starts = steps[(steps - self._run_starts) % STEPS_PER_SAMPLE == 0]
        starts = starts[starts + STEPS_PER_SAMPLE < len(steps)]
        starts = starts[self._run_starts[starts + STEPS_PER_SAMPLE] == self._run_starts[starts]]
        self._steps = starts + np.arange(STEPS_PER_SAMPLE)[:, None]
        speeds_kmh = self._columns["speed_kmh"][[starts, starts + STEPS_PER_SAMPLE]]
        self.accelerations_ms2 = np.diff(speeds_kmh, axis=0)[0] / (
            KMH_PER_MPS * STEPS_PER_SAMPLE * STEP_S
        )
        # At a standstill the acceleration is 0 whatever the command.
        is_moving = speeds_kmh.min(axis=0) > STANDSTILL_KMH
        has_predecessor = np.diff(starts) == STEPS_PER_SAMPLE
        self.rows = 1 + np.flatnonzero(is_moving[1:] & is_moving[:-1] & has_predecessor)

    def list_numeric_signals(self, topics: frozenset[str]) -> list[str]:
        return [
            name
            for name, values in self.signals.items()
            if values.dtype != bool and self.topics[name] <= topics
        ]

    def find_topics(self, *names: str) -> frozenset[str]:
        return frozenset(find_situations(names, self._program) | self.levels.intersection(names))

    def find_condition_topics(self, condition: str) -> frozenset[str]:
        return self.find_topics(*find_names(parse_condition(condition, self._custom_inputs)))

    def evaluate_condition(self, condition: str) -> Array:
        return evaluate_condition(parse_condition(condition, self._custom_inputs), self._columns)

    def gather_steps(self, values: Array, delay_s: float) -> Array:
        """Return `values`, one per step, delayed and in the shape (STEPS_PER_SAMPLE, samples)."""
        return values[
            np.maximum(self._steps - round(delay_s / STEP_S), self._run_starts[self._steps])
        ]

    def average_steps(self, values: Array, delay_s: float) -> Array:
        return self.gather_steps(values, delay_s).mean(axis=0, dtype=np.float32)

    def whiten(self, values: Array, correlation: float) -> Array:
        """Return the AR(1) innovations at `rows` of `values`, whose last axis is the samples."""
        innovations = values[..., 1:] - np.float32(correlation) * values[..., :-1]
        return innovations.take(self.rows - 1, axis=-1)

    def _evaluate_signals(self) -> dict[str, Array]:
        """Return the signals that a base condition may read, and that vary."""

        @cache
        def resolve_name(name: str) -> Any:
            if name in self._program:
                return evaluate_on_arrays(self._program[name], resolve_name)
            return np.nan_to_num(self._columns[name], nan=ABSENT)

        missing_inputs = {name for name, values in self._columns.items() if np.isnan(values).all()}
        signals = {}
        for name, value_type in build_signal_scope(self._custom_inputs).items():
            condition = name if value_type == ValueType.BOOLEAN else f"{name} > 0"
            try:
                parse_condition(condition, self._custom_inputs)
            except RuleError:
                continue
            if not find_dependencies(self._program, [name]) & missing_inputs:
                signals[name] = resolve_name(name)
        return {
            name: values
            for name, values in signals.items()
            if (values.any() if values.dtype == bool else np.ptp(values) > 0)
        }


def _find_run_starts(episodes: Episodes) -> Array:
    """Return, for each step, the first step of its run of consecutive episodes."""
    first_rows, step_counts, starts_s = (
        episodes.index[name].to_numpy() for name in ("first", "steps", "start_s")
    )
    drive_indices = episodes.index.select("driver", "drive").to_struct().rle_id().to_numpy()
    is_continuation = (
        (np.diff(first_rows) == step_counts[:-1])
        & (np.abs(np.diff(starts_s) - step_counts[:-1] * STEP_S) < STEP_S / 2)
        & (np.diff(drive_indices) == 0)
    )
    offsets = np.cumsum(step_counts) - step_counts
    run_starts = np.maximum.accumulate(np.where(np.r_[True, is_continuation], 0, offsets))
    return np.repeat(run_starts, step_counts)
