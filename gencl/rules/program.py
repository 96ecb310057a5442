"""Straight-line programs: ordered statements, each of which assigns one variable once per step.

A variable that is read before its assignment is a state variable. It holds its value from the
previous step, or 0 in the first step.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from gencl.rules.primitives import ValueType
from gencl.rules.text import RuleError, Scope, parse_rule
from gencl.rules.tree import (
    Name,
    Tree,
    find_names,
    is_numeric_constant,
    list_constants,
    transform_tree,
)

Program = Mapping[str, Tree]


def parse_cached_rule(text: str, scope: Scope, expected_type: ValueType | None = None) -> Tree:
    """Like `parse_rule`, for texts that recur, such as an environment's or an agent file's."""
    return _parse_hashable_rule(text, tuple(scope), tuple(scope.values()), expected_type)


@lru_cache(maxsize=2000)
def _parse_hashable_rule(
    text: str, names: tuple[str, ...], types: tuple[ValueType, ...], expected_type: ValueType | None
) -> Tree:
    return parse_rule(text, dict(zip(names, types, strict=True)), expected_type)


def parse_program(sources: Mapping[str, str], scope: Scope) -> Program:
    """Parse `sources`, the rule text of each variable. Rules may read each other and `scope`."""
    variable_types = dict.fromkeys(sources, ValueType.NUMBER) | dict(scope)
    program: dict[str, Tree] = {}
    for name, source in sources.items():
        try:
            program[name] = parse_cached_rule(source, variable_types)
        except RuleError as error:
            raise RuleError(f"{name}: {error}") from None
        variable_types[name] = program[name].value_type
    for name in find_state_variables(program):
        if program[name].value_type != ValueType.NUMBER:
            raise RuleError(
                f"{name}: only a number can be read before it is assigned; "
                f"move {name} above the statements that read it"
            )
    return program


def get_scope(program: Program) -> dict[str, ValueType]:
    """Return the type of each variable that `program` assigns."""
    return {name: tree.value_type for name, tree in program.items()}


def find_state_variables(program: Program) -> list[str]:
    """Return the variables that are read before their assignment, in statement order."""
    unassigned = set(program)
    state_variables: set[str] = set()
    for name, tree in program.items():
        state_variables |= find_names(tree) & unassigned
        unassigned.remove(name)
    return [name for name in program if name in state_variables]


def find_inputs(program: Program) -> list[str]:
    """Return the sorted variables that `program` reads but never assigns."""
    return sorted({name for tree in program.values() for name in find_names(tree)} - set(program))


def find_dependencies(program: Program, outputs: Iterable[str]) -> set[str]:
    """Return `outputs` and every variable that they transitively read in `program`."""
    dependencies: set[str] = set()
    pending = set(outputs)
    while pending:
        name = pending.pop()
        dependencies.add(name)
        if name in program:
            pending |= find_names(program[name]) - dependencies
    return dependencies


def slice_program(program: Program, outputs: Iterable[str]) -> Program:
    """Return the statements of `program` that are required to compute `outputs`."""
    dependencies = find_dependencies(program, outputs)
    return {name: tree for name, tree in program.items() if name in dependencies}


def list_program_constants(program: Program) -> list[float]:
    """Return the numeric constants of `program`, by statement and then in prefix order."""
    return [value for tree in program.values() for value in list_constants(tree)]


def replace_constants_with_inputs(program: Program, input_names: Sequence[str | None]) -> Program:
    """Return `program` with numeric constants replaced by input variables.

    `input_names` has one entry per constant, in the order of `list_program_constants`. An entry of
    None keeps the constant.
    """
    remaining_names = iter(input_names)

    def replace_node(node: Tree) -> Tree:
        if not is_numeric_constant(node):
            return node
        input_name = next(remaining_names)
        return Name(input_name) if input_name else node

    return {name: transform_tree(tree, replace_node) for name, tree in program.items()}
