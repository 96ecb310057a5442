"""A SplitMix64 generator. Each individual has a separate stream, so order affects no result."""

import numpy as np
from numpy.typing import NDArray

from gencl.engine.compilation import compile_inline

RandomState = NDArray[np.uint64]  # Shape (1,), so that kernels can update it.
STATE_INCREMENT = np.uint64(0x9E3779B97F4A7C15)


@compile_inline
def mix_bits(bits: np.uint64) -> np.uint64:
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@compile_inline
def seed_random_state(random_state: RandomState, seed: int, individual_index: int) -> None:
    random_state[0] = mix_bits(mix_bits(np.uint64(seed)) + np.uint64(individual_index))


@compile_inline
def draw_uniform(random_state: RandomState) -> float:
    """Return a uniformly distributed float in [0, 1)."""
    random_state[0] += STATE_INCREMENT
    return float(mix_bits(random_state[0]) >> np.uint64(11)) * 2.0**-53


@compile_inline
def draw_index(random_state: RandomState, count: int) -> int:
    """Return a uniformly distributed integer in [0, `count`)."""
    return int(draw_uniform(random_state) * count)
