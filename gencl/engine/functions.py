"""The primitives and their derivatives, as generators of LLVM vector code."""

import math
import operator
from collections.abc import Callable
from typing import NamedTuple

from gencl.engine.vectors import (
    Vector,
    compute_power_of_two,
    equal,
    extract_exponent,
    fabs,
    less,
    round_to_integer,
    select,
    select_max,
    select_min,
    sqrt,
)
from gencl.rules.primitives import (
    MAX_COMMAND,
    MAX_DELAY_S,
    MAX_MAGNITUDE,
    MIN_MAGNITUDE,
    MIN_REACH_DISTANCE_M,
    STEP_S,
    compute_reach_divisor,
)

LN2 = math.log(2)
MAX_EXP_OPERAND = math.log(MAX_MAGNITUDE)
# Pi in two parts for range reduction. PI_HIGH has so few bits that it multiplies exactly.
PI_HIGH = 3.140625
PI_LOW = math.pi - PI_HIGH
MAX_DELAY_STEPS = MAX_DELAY_S / STEP_S
Partials = tuple[Vector | float, ...]  # The derivative of a result by each operand.


class Function(NamedTuple):
    evaluate: Callable[..., Vector]
    differentiate: Callable[..., Partials] | None = None  # None if the result is a Boolean.


def clamp_magnitude(x: Vector, bound: float) -> Vector:
    return select_min(bound, select_max(-bound, x))


def zero_if_saturated(result: Vector, derivative: Vector | float) -> Vector:
    return select(less(fabs(result), MAX_MAGNITUDE), derivative, 0.0)


def limit(x: Vector) -> Vector:
    """Return `x` clamped to ±MAX_COMMAND, or 0 where it is NaN."""
    return select(equal(x, x), clamp_magnitude(x, MAX_COMMAND), 0.0)


def divide(dividend: Vector, divisor: Vector) -> Vector:
    """Return the quotient clamped to ±MAX_MAGNITUDE, or 1 where |divisor| < MIN_MAGNITUDE."""
    is_singular = less(fabs(divisor), MIN_MAGNITUDE)
    return select(is_singular, 1.0, clamp_magnitude(dividend / divisor, MAX_MAGNITUDE))


def differentiate_quotient(dividend: Vector, divisor: Vector) -> tuple[Vector, Vector]:
    inverse = select(less(fabs(divisor), MIN_MAGNITUDE), 0.0, 1.0 / divisor)
    inverse = zero_if_saturated(dividend * inverse, inverse)
    return inverse, 0.0 - dividend * inverse * inverse


def reach(target: Vector, distance: Vector, implicit_operand: Vector) -> Vector:
    target = select_max(0.0, target)
    square_difference = target * target - implicit_operand * implicit_operand
    return square_difference / compute_reach_divisor(distance, select_max)


def differentiate_reach(target: Vector, distance: Vector, implicit_operand: Vector) -> Partials:
    scale = 2.0 / compute_reach_divisor(distance, select_max)
    by_distance = 0.0 - reach(target, distance, implicit_operand) / distance
    return (
        scale * select_max(0.0, target),
        select(less(MIN_REACH_DISTANCE_M, distance), by_distance, 0.0),
        0.0 - scale * implicit_operand,
    )


def degree(x: Vector, ramp_start: Vector, ramp_end: Vector) -> Vector:
    return select_min(1.0, select_max(0.0, divide(x - ramp_start, ramp_end - ramp_start)))


def differentiate_degree(x: Vector, ramp_start: Vector, ramp_end: Vector) -> Partials:
    is_on_ramp = less(fabs(degree(x, ramp_start, ramp_end) - 0.5), 0.5)
    by_offset, by_width = differentiate_quotient(x - ramp_start, ramp_end - ramp_start)
    return is_on_ramp * by_offset, is_on_ramp * (0.0 - by_offset - by_width), is_on_ramp * by_width


def define_power(multiply_factors: Callable[[Vector], Vector], exponent: int) -> Function:
    return Function(
        lambda x: clamp_magnitude(multiply_factors(x), MAX_MAGNITUDE),
        lambda x: (
            zero_if_saturated(multiply_factors(x), exponent * math.prod([x] * (exponent - 1))),
        ),
    )


def sin(x: Vector) -> Vector:
    """Return sin(x) from a Taylor polynomial in r, where x = half_periods * pi + r."""
    half_periods = round_to_integer(x * (1 / math.pi))
    r = clamp_magnitude(x - half_periods * PI_HIGH - half_periods * PI_LOW, math.pi / 2)
    r2 = r * r
    high_order_terms = -1 / 5040 + r2 * (1 / 362880 - r2 * (1 / 39916800))
    sin_r = r * (1.0 + r2 * (-1 / 6 + r2 * (1 / 120 + r2 * high_order_terms)))
    is_even = equal(half_periods, 2.0 * round_to_integer(0.5 * half_periods))
    return select(is_even, sin_r, 0.0 - sin_r)


def cos(x: Vector) -> Vector:
    return sin(x + math.pi / 2)


def exp(x: Vector) -> Vector:
    """Return a saturating exp(x) from a Taylor polynomial in r, where x = exponent * LN2 + r."""
    x = clamp_magnitude(x, MAX_EXP_OPERAND)
    exponent = round_to_integer(x * (1 / LN2))
    r = x - exponent * LN2
    high_order_terms = 1 / 24 + r * (1 / 120 + r * (1 / 720))
    scale = compute_power_of_two(exponent)
    return scale * (1.0 + r * (1.0 + r * (1 / 2 + r * (1 / 6 + r * high_order_terms))))


def log(x: Vector) -> Vector:
    """Return ln|x|, with |x| clamped to [MIN_MAGNITUDE, MAX_MAGNITUDE].

    With |x| = mantissa * 2**exponent and mantissa near 1, ln(mantissa) is the series of 2 atanh(r).
    """
    x = select_min(MAX_MAGNITUDE, select_max(MIN_MAGNITUDE, fabs(x)))
    exponent = extract_exponent(x * 2**0.5)
    mantissa = x * compute_power_of_two(0.0 - exponent)
    r = (mantissa - 1.0) / (mantissa + 1.0)
    r2 = r * r
    return exponent * LN2 + r * (2.0 + r2 * (2 / 3 + r2 * (2 / 5 + r2 * (2 / 7))))


def smooth_step(x: Vector, time_constant_s: Vector, previous: Vector) -> Vector:
    """Return the next output of a first-order lag of `x`, whose last output was `previous`."""
    return previous + (x - previous) * STEP_S / (STEP_S + select_max(0.0, time_constant_s))


def differentiate_smooth_step(x: Vector, time_constant_s: Vector, previous: Vector) -> Partials:
    gain = STEP_S / (STEP_S + select_max(0.0, time_constant_s))
    by_time = select(less(time_constant_s, 0.0), 0.0, (previous - x) * gain * gain * (1 / STEP_S))
    return gain, by_time, 1.0 - gain


def count_delay_steps(delay_s: Vector, max_steps: Vector | float) -> Vector:
    """Return `delay_s` in steps, at most `max_steps` and MAX_DELAY_STEPS."""
    steps = select_min(MAX_DELAY_STEPS, select_max(0.0, delay_s * (1 / STEP_S)))
    return select_min(max_steps, steps)


def differentiate_delay_steps(delay_s: Vector, max_steps: Vector) -> Partials:
    is_unclamped = equal(count_delay_steps(delay_s, max_steps), delay_s * (1 / STEP_S))
    return is_unclamped * less(delay_s * (1 / STEP_S), max_steps) * (1 / STEP_S), 0.0


# At a tie the second operand counts, so that max(0, x) does not trap a fit that starts at x = 0.
MINIMUM = Function(select_min, lambda x, y: (less(x, y), 1.0 - less(x, y)))
MAXIMUM = Function(select_max, lambda x, y: (less(y, x), 1.0 - less(y, x)))
# The stateless primitives. One with `has_implicit_operand` receives that operand last.
FUNCTIONS = {
    "add": Function(operator.add, lambda x, y: (1.0, 1.0)),
    "subtract": Function(operator.sub, lambda x, y: (1.0, -1.0)),
    "multiply": Function(operator.mul, lambda x, y: (y, x)),
    "divide": Function(divide, differentiate_quotient),
    "less": Function(less),
    "greater": Function(lambda x, y: less(y, x)),
    "equal": Function(equal),
    "unequal": Function(lambda x, y: 1.0 - equal(x, y)),
    "if": Function(select, lambda flag, x, y: (0.0, select(flag, 1.0, 0.0), equal(flag, 0.0))),
    "if_truth": Function(select),
    **dict.fromkeys(("min", "both"), MINIMUM),
    **dict.fromkeys(("max", "either"), MAXIMUM),
    "and": Function(select_min),
    "or": Function(select_max),
    "not": Function(lambda x: 1.0 - x),
    "reach": Function(reach, differentiate_reach),
    "sqrt": Function(
        lambda x: sqrt(select_max(0.0, x)), lambda x: (select(less(0.0, x), 0.5 / sqrt(x), 0.0),)
    ),
    "abs": Function(fabs, lambda x: (select(less(x, 0.0), -1.0, 1.0),)),
    "power2": define_power(lambda x: x * x, 2),
    "power3": define_power(lambda x: x * x * x, 3),
    "power4": define_power(lambda x: (x * x) * (x * x), 4),
    "power5": define_power(lambda x: (x * x) * (x * x) * x, 5),
    "sin": Function(sin, lambda x: (cos(x),)),
    "cos": Function(cos, lambda x: (0.0 - sin(x),)),
    "exp": Function(exp, lambda x: (select(less(fabs(x), MAX_EXP_OPERAND), exp(x), 0.0),)),
    "log": Function(log, lambda x: (zero_if_saturated(x, zero_if_saturated(1.0 / x, 1.0 / x)),)),
    "degree": Function(degree, differentiate_degree),
    "blend": Function(
        lambda weight, x, y: weight * x + (1.0 - weight) * y,
        lambda weight, x, y: (x - y, weight, 1.0 - weight),
    ),
    "limit": Function(limit, lambda x: (less(fabs(x), MAX_COMMAND),)),
}
OPERATIONS = {name: function.evaluate for name, function in FUNCTIONS.items()}
