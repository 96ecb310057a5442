"""A delay by a fractional number of steps, which may differ between SIMD lanes.

It is a linear filter with two nonzero weights per SIMD lane. The delays rarely differ much, so
adding a whole row for each lag between their extremes is faster than gathering single elements.
"""

import numpy as np

from gencl.engine.autodiff.rows import vectorize
from gencl.engine.compilation import compile_inline
from gencl.engine.simd import Floats
from gencl.engine.vectors import equal, fabs, floor, select_max

# Each adds the contribution of `x`, from `lag` steps ago, given each SIMD lane's delay in `steps`.
add_delayed = vectorize(
    lambda total, steps, lag, x: total + select_max(0.0, 1.0 - fabs(steps - lag)) * x
)
add_derivative_by_delay = vectorize(
    lambda total, steps, lag, x: (
        total + (equal(floor(steps), lag - 1.0) - equal(floor(steps), lag)) * x
    )
)


@compile_inline
def find_lags(steps: Floats) -> range:
    """Return the lags that contribute to a delay of `steps` in any SIMD lane."""
    low = high = np.int32(steps[0])
    for simd_lane in range(len(steps)):
        low = min(low, np.int32(steps[simd_lane]))
        high = max(high, np.int32(steps[simd_lane]))
    return range(low, high + 2)
