"""The primitives of the rule language: their types, syntax and numeric limits."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Literal

MAX_MAGNITUDE = 1e6  # Division, powers and exp saturate at this magnitude.
MIN_MAGNITUDE = 1e-6  # Division by a smaller magnitude returns 1, and log clamps its operand to it.
MAX_COMMAND = 100.0  # `limit` clamps to this magnitude.
STEP_S = 0.1
MAX_DELAY_S = 2
# The variable that counts an episode's completed steps. Stateful primitives read it to know how
# much of their history is valid.
STEP_COUNT = "_age"

# The variable that a primitive with `has_implicit_operand` receives after its written operands.
IMPLICIT_OPERAND = "_velocity"
# `reach` interprets it as the current velocity in km/h, so a domain with motion assigns that to it.
VELOCITY = IMPLICIT_OPERAND
# The 2 of a = (v² - v₀²) / 2d, times the conversion from (m/s)² to (km/h)².
REACH_UNIT_SCALE = 2 * 3.6**2
MIN_REACH_DISTANCE_M = 0.5  # `reach` clamps its distance operand to at least this.


def compute_reach_divisor(distance_m: Any, maximum: Callable[[float, Any], Any]) -> Any:
    """Return the divisor in reach(target, distance_m) = (target² - velocity²) / divisor.

    `maximum` is the two-operand max for the type of `distance_m`: a float or a SIMD vector.
    """
    return REACH_UNIT_SCALE * maximum(MIN_REACH_DISTANCE_M, distance_m)


class ValueType(IntEnum):
    NUMBER = 0
    BOOLEAN = 1
    DEGREE = 2  # A degree of fuzzy membership, from 0 to 1.


class Unit(IntEnum):
    """A physical dimension, encoded so that multiplying two quantities adds their codes."""

    ANY = 1000
    TIME = 1
    DISTANCE = 32
    VELOCITY = DISTANCE - TIME
    ACCELERATION = VELOCITY - TIME


class Precedence(IntEnum):
    """Operator precedence, as in Python. A higher value binds more tightly."""

    IF = 0
    OR = 1
    AND = 2
    NOT = 3
    COMPARISON = 4
    SUM = 5
    PRODUCT = 6
    SIGN = 7
    POWER = 8
    ATOM = 9


FunctionSet = Literal[
    "arithmetic", "comparison", "equality", "logic", "extremes", "kinematics", "roots", "powers",
    "trigonometry", "fuzzy", "memory",
]  # fmt: skip


@dataclass(frozen=True)
class Primitive:
    name: str
    function_set: FunctionSet | None  # None if evolution never inserts the primitive.
    operand_types: tuple[ValueType, ...]
    result_type: ValueType
    template: str  # A format string with one positional field per operand.
    precedence: Precedence = Precedence.ATOM
    has_implicit_operand: bool = False


# Abbreviations that keep each signature in the table below on one line.
_N, _B, _D = ValueType.NUMBER, ValueType.BOOLEAN, ValueType.DEGREE


def _define_function(name: str, function_set: FunctionSet | None, arity: int) -> Primitive:
    """Return a numeric primitive that is written as a function call."""
    fields = ", ".join(f"{{{index}}}" for index in range(arity))
    return Primitive(name, function_set, (_N,) * arity, _N, f"{name}({fields})")


# The engine numbers its symbols in this order, and requires the stateful primitives to be last.
PRIMITIVES = {
    primitive.name: primitive
    for primitive in (
        # `limit` wraps every action rule, so that the result is finite even after an overflow.
        _define_function("limit", None, 1),
        Primitive("add", "arithmetic", (_N, _N), _N, "{0} + {1}", Precedence.SUM),
        Primitive("subtract", "arithmetic", (_N, _N), _N, "{0} - {1}", Precedence.SUM),
        Primitive("multiply", "arithmetic", (_N, _N), _N, "{0} * {1}", Precedence.PRODUCT),
        Primitive("divide", "arithmetic", (_N, _N), _N, "{0} / {1}", Precedence.PRODUCT),
        Primitive("less", "comparison", (_N, _N), _B, "{0} < {1}", Precedence.COMPARISON),
        Primitive("greater", "comparison", (_N, _N), _B, "{0} > {1}", Precedence.COMPARISON),
        Primitive("if", "comparison", (_B, _N, _N), _N, "{1} if {0} else {2}", Precedence.IF),
        Primitive("if_truth", "comparison", (_B, _B, _B), _B, "{1} if {0} else {2}", Precedence.IF),
        Primitive("equal", "equality", (_N, _N), _B, "{0} == {1}", Precedence.COMPARISON),
        Primitive("unequal", "equality", (_N, _N), _B, "{0} != {1}", Precedence.COMPARISON),
        Primitive("and", "logic", (_B, _B), _B, "{0} and {1}", Precedence.AND),
        Primitive("or", "logic", (_B, _B), _B, "{0} or {1}", Precedence.OR),
        Primitive("not", "logic", (_B,), _B, "not {0}", Precedence.NOT),
        _define_function("min", "extremes", 2),
        _define_function("max", "extremes", 2),
        # reach(target_kmh, distance_m) is the constant acceleration, in m/s², that changes VELOCITY
        # to target_kmh over distance_m.
        Primitive(
            "reach", "kinematics", (_N, _N), _N, "reach({0}, {1})", has_implicit_operand=True
        ),
        _define_function("sqrt", "roots", 1),
        _define_function("abs", "roots", 1),
        *(
            Primitive(f"power{n}", "powers", (_N,), _N, f"{{0}} ** {n}", Precedence.POWER)
            for n in range(2, 6)
        ),
        *(_define_function(name, "trigonometry", 1) for name in ("sin", "cos", "exp", "log")),
        # degree(x, a, b) is a linear ramp from 0 at x = a to 1 at x = b, clamped outside.
        Primitive("degree", "fuzzy", (_N, _N, _N), _D, "degree({0}, {1}, {2})"),
        Primitive("both", "fuzzy", (_D, _D), _D, "both({0}, {1})"),
        Primitive("either", "fuzzy", (_D, _D), _D, "either({0}, {1})"),
        Primitive("blend", "fuzzy", (_D, _N, _N), _N, "blend({0}, {1}, {2})"),
        # delay(x, t) is the value of x from t seconds ago. smooth(x, t) is a first-order lag of x
        # with a time constant of t seconds.
        _define_function("delay", "memory", 2),
        _define_function("smooth", "memory", 2),
        Primitive("delay_truth", "memory", (_B, _N), _B, "delay({0}, {1})"),
    )
}
FUNCTION_NAMES = {
    primitive.template.partition("(")[0]
    for primitive in PRIMITIVES.values()
    if primitive.precedence == Precedence.ATOM
}
STATEFUL_PRIMITIVES = ("delay", "smooth", "delay_truth")
