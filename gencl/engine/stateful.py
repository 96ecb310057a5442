"""The stateful primitives. Each call site has a state buffer at `slots[buffer_offset]`."""

import numpy as np

from gencl.engine.compilation import compile_inline
from gencl.engine.functions import MAX_DELAY_STEPS, count_delay_steps, smooth_step
from gencl.engine.lowering import RING_SIZE, STEP_COUNT_SLOT
from gencl.engine.simd import (
    SIMD_WIDTH,
    Floats,
    SimdVector,
    compute_integer_bounds,
    load_vector,
    register_operation,
    store_vector,
)
from gencl.engine.vectors import floor, less, select

RING_MASK = RING_SIZE - 1
register_operation(smooth_step, 3)
register_operation(count_delay_steps, 2)


@compile_inline
def smooth(
    x: SimdVector, time_constant_s: SimdVector, slots: Floats, buffer_offset: int
) -> SimdVector:
    """Return the first-order lag of `x`, which starts at the episode's first value of `x`."""
    step_count = load_vector(slots, STEP_COUNT_SLOT * SIMD_WIDTH)
    previous = select(step_count, load_vector(slots, buffer_offset), x)
    value = smooth_step(x, time_constant_s, previous)
    store_vector(slots, buffer_offset, value)
    return value


@compile_inline
def delay(x: SimdVector, delay_s: SimdVector, slots: Floats, buffer_offset: int) -> SimdVector:
    """Return the value of `x` from `delay_s` seconds ago, interpolated linearly between steps.

    Times before the start of the episode give the episode's first value of `x`.
    """
    write_index_offset = buffer_offset + RING_SIZE * SIMD_WIDTH
    first_value_offset = buffer_offset + (RING_SIZE + 1) * SIMD_WIDTH
    write_index = (np.int32(slots[write_index_offset]) + 1) & RING_MASK
    step_count = load_vector(slots, STEP_COUNT_SLOT * SIMD_WIDTH)
    first_value = select(step_count, load_vector(slots, first_value_offset), x)
    slots[write_index_offset] = write_index
    store_vector(slots, buffer_offset + write_index * SIMD_WIDTH, x)
    store_vector(slots, first_value_offset, first_value)

    delay_steps = count_delay_steps(delay_s, MAX_DELAY_STEPS)
    whole_steps = floor(delay_steps)
    fraction = delay_steps - whole_steps
    # The delays of the SIMD lanes rarely differ by many steps, so loading a whole vector for each
    # lag between the extremes is much faster than gathering single elements.
    min_lag, max_lag = compute_integer_bounds(whole_steps)
    newer_index = (write_index - min_lag) & RING_MASK
    older_index = (write_index - min_lag - 1) & RING_MASK
    newer = load_vector(slots, buffer_offset + newer_index * SIMD_WIDTH)
    older = load_vector(slots, buffer_offset + older_index * SIMD_WIDTH)
    for lag in range(min_lag + 1, max_lag + 1):
        reaches_lag = less(lag - 0.5, whole_steps)
        entry_offset = buffer_offset + ((write_index - lag - 1) & RING_MASK) * SIMD_WIDTH
        newer = select(reaches_lag, older, newer)
        older = select(reaches_lag, load_vector(slots, entry_offset), older)

    newer = select(less(step_count, whole_steps), first_value, newer)
    older = select(less(whole_steps, step_count), older, first_value)
    return select(fraction, newer + fraction * (older - newer), newer)
