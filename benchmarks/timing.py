"""Wall-clock timing of functions."""

import time
from collections.abc import Callable

import numpy as np


def measure_seconds(function: Callable[[], object], repeats: int = 3) -> float:
    """Return the minimum wall time of `repeats` calls of `function`, after one warm-up call."""
    durations_s = []
    for _ in range(repeats + 1):
        start_s = time.perf_counter()
        function()
        durations_s.append(time.perf_counter() - start_s)
    return min(durations_s[1:])


def measure_speedup(
    baseline: Callable[[], object], candidate: Callable[[], object], rounds: int
) -> float:
    """Return the ratio of the minimum wall time of `baseline` to that of `candidate`.

    The calls are interleaved, so that transient load on the machine biases neither.
    """
    durations_s = [
        (measure_seconds(baseline, 1), measure_seconds(candidate, 1)) for _ in range(rounds)
    ]
    baseline_s, candidate_s = np.min(durations_s, axis=0)
    return float(baseline_s / candidate_s)
