"""The signals that rules can read: the standard ones of `INPUTS`, and those of custom inputs."""

from collections.abc import Collection, Iterable, Mapping

from gencl.driving.inputs import (
    ABSENT,
    DISTANCE_PREFIX,
    FORMAT_1_INPUTS,
    INPUTS,
    LEVEL_PREFIX,
    LOOKAHEAD_M,
    SIGHT_M,
    is_custom_input,
)
from gencl.rules.primitives import ValueType
from gencl.rules.program import Program, find_dependencies, find_inputs, parse_program
from gencl.rules.text import Scope
from gencl.rules.tree import Constant, transform_tree

INPUT_SCOPE = dict.fromkeys(INPUTS, ValueType.NUMBER)
_DEFINITIONS = {name: signal for entry in INPUTS.values() for name, signal in entry.signals.items()}
SIGNALS = parse_program(
    {name: signal.expression for name, signal in _DEFINITIONS.items()}, INPUT_SCOPE
)
# In agent files of format 1, the sensing range for lights is SIGHT_M instead of LOOKAHEAD_M.
FORMAT_1_SIGNALS = {
    name: transform_tree(
        tree, lambda node: Constant(SIGHT_M) if node == Constant(LOOKAHEAD_M) else node
    )
    for name, tree in SIGNALS.items()
    if any(name in INPUTS[input_name].signals for input_name in FORMAT_1_INPUTS)
}
SIGNAL_UNITS = {name: signal.unit for name, signal in _DEFINITIONS.items() if signal.unit}
SIGNAL_RANGES = {name: signal.value_range for name, signal in _DEFINITIONS.items()}
# The signals that evolved rules may read.
SIGNAL_SCOPE = {name: SIGNALS[name].value_type for name in SIGNAL_UNITS}


def get_custom_name(custom_input: str) -> str:
    """Return the signal name of `custom_input`: "rain" for "given_rain"."""
    prefix = LEVEL_PREFIX if custom_input.startswith(LEVEL_PREFIX) else DISTANCE_PREFIX
    return custom_input.removeprefix(prefix)


def build_custom_signals(
    inputs: Iterable[str], default_levels: Mapping[str, float] | None = None
) -> Program:
    """Return one signal for each custom input among `inputs`.

    A distance is capped at SIGHT_M. An absent level takes its value in `default_levels`, or 0.
    """
    default_levels = default_levels or {}
    expressions = {}
    for name in filter(is_custom_input, inputs):
        if name.startswith(DISTANCE_PREFIX):
            expression = f"min({name}, {SIGHT_M})"
        else:
            expression = f"{name} if {name} != {ABSENT} else {default_levels.get(name, 0)}"
        expressions[get_custom_name(name)] = expression
    scope = {
        prefix + name: ValueType.NUMBER
        for name in expressions
        for prefix in (LEVEL_PREFIX, DISTANCE_PREFIX)
    }
    return parse_program(expressions, scope)


def merge_signals(
    custom: Program, standard: Program = SIGNALS, contexts: Collection[str] = ()
) -> Program:
    """Return the `custom` signals followed by the `standard` ones.

    A standard signal that format 1 lacks is omitted if a custom signal or one of `contexts` has
    its name.
    """
    shadowed = {*custom, *contexts} - set(FORMAT_1_SIGNALS)
    return {**custom, **{name: tree for name, tree in standard.items() if name not in shadowed}}


def find_custom_inputs(program: Program) -> list[str]:
    return list(filter(is_custom_input, find_inputs(program)))


def build_signal_scope(custom_inputs: Iterable[str]) -> Scope:
    return SIGNAL_SCOPE | dict.fromkeys(map(get_custom_name, custom_inputs), ValueType.NUMBER)


def find_situations(names: Iterable[str], signals: Program) -> set[str]:
    """Return the situations whose inputs `names` depend on, directly or through `signals`.

    A situation is "light", "turn", "lead", "stop", or the name of a custom distance input.
    """
    dependencies = find_dependencies(signals, names)
    standard = {entry.situation for name, entry in INPUTS.items() if name in dependencies}
    custom = {name for name in dependencies if name.startswith(DISTANCE_PREFIX)}
    return (standard | custom) - {""}
