"""Typed expression trees."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

from gencl.rules.primitives import IMPLICIT_OPERAND, PRIMITIVES, STATEFUL_PRIMITIVES, ValueType


@dataclass(frozen=True)
class Constant:
    value: float
    value_type: ValueType = ValueType.NUMBER


@dataclass(frozen=True)
class Name:
    """A reference to a variable."""

    name: str
    value_type: ValueType = ValueType.NUMBER


@dataclass(frozen=True)
class Call:
    """An application of the primitive named `primitive` to `operands`."""

    primitive: str
    operands: tuple["Tree", ...]

    @property
    def value_type(self) -> ValueType:
        return PRIMITIVES[self.primitive].result_type

    @cached_property
    def _names(self) -> frozenset[str]:
        """The result of `find_names`, which every program that shares this tree requests."""
        names = set()
        for node in list_nodes(self):
            if type(node) is Name:
                names.add(node.name)
            elif type(node) is Call and PRIMITIVES[node.primitive].has_implicit_operand:
                names.add(IMPLICIT_OPERAND)
        return frozenset(names)


Tree = Constant | Name | Call
TRUE = Constant(1, ValueType.BOOLEAN)
FALSE = Constant(0, ValueType.BOOLEAN)


def build_call(primitive: str, *operands: Tree) -> Call:
    return Call(primitive, operands)


def list_nodes(tree: Tree) -> list[Tree]:
    """Return every subtree of `tree`, itself included, in prefix order."""
    nodes = []
    stack = [tree]
    while stack:
        node = stack.pop()
        nodes.append(node)
        if type(node) is Call:
            stack += node.operands[::-1]
    return nodes


def count_nodes(tree: Tree) -> int:
    return len(list_nodes(tree))


def find_names(tree: Tree) -> set[str]:
    """Return the variables that `tree` reads, including an implicit operand."""
    if isinstance(tree, Call):
        return set(tree._names)
    return {tree.name} if isinstance(tree, Name) else set()


def find_stateful_calls(tree: Tree) -> list[Call]:
    return [
        node
        for node in list_nodes(tree)
        if isinstance(node, Call) and node.primitive in STATEFUL_PRIMITIVES
    ]


def is_numeric_constant(node: Tree) -> bool:
    return isinstance(node, Constant) and node.value_type == ValueType.NUMBER


def list_constants(tree: Tree) -> list[float]:
    """Return the values of the numeric constants of `tree`, in prefix order."""
    return [
        node.value
        for node in list_nodes(tree)
        if isinstance(node, Constant) and is_numeric_constant(node)
    ]


def transform_tree(tree: Tree, transform_node: Callable[[Tree], Tree]) -> Tree:
    """Return `tree` with `transform_node` applied to every node, in postfix order."""
    if isinstance(tree, Call):
        operands = tuple(transform_tree(operand, transform_node) for operand in tree.operands)
        tree = Call(tree.primitive, operands)
    return transform_node(tree)


def replace_subtree(tree: Tree, old: Tree, new: Tree) -> Tree:
    """Return `tree` with the node `old`, matched by identity, replaced by `new`."""
    if tree is old:
        return new
    if not isinstance(tree, Call):
        return tree
    operands = tuple(replace_subtree(operand, old, new) for operand in tree.operands)
    return Call(tree.primitive, operands)


def replace_constants(tree: Tree, values: Iterable[float]) -> Tree:
    """Return `tree` with its numeric constants replaced, in prefix order, by `values`."""
    remaining_values = iter(values)
    return transform_tree(
        tree, lambda node: Constant(next(remaining_values)) if is_numeric_constant(node) else node
    )


def round_significant(value: float) -> float:
    """Round `value` to three significant digits.

    Evolution works at this precision, so that a printed rule is exactly the evaluated model.
    """
    return float(f"{value:.3g}")


def strip_outer_delay(tree: Tree) -> Tree:
    """Return the first operand of `tree` if its root is a stateful primitive, else `tree`."""
    if isinstance(tree, Call) and tree.primitive in STATEFUL_PRIMITIVES:
        return tree.operands[0]
    return tree
