"""The nodes of an action at which it can be mutated."""

from typing import NamedTuple

from gencl.evolution.optimization.parameters import Parameter
from gencl.evolution.task import Domain
from gencl.rules.primitives import STATEFUL_PRIMITIVES, ValueType
from gencl.rules.tree import Call, Name, Tree, list_nodes

PRODUCTS = ("multiply", "divide")


class Site(NamedTuple):
    """A node and its place in a tree. Indices are in prefix order."""

    node: Tree
    indices: range  # Of its subtree.
    operand_indices: list[range]  # Of its operands' subtrees, without a duration.
    cofactor_indices: list[int]  # Of the nodes that multiply or divide it, at any level.
    is_summand: bool  # A term that is added here could equally be added to the enclosing sum.
    is_opaque: bool  # It is inside one of `Domain.opaque_primitives`.


def list_sites(tree: Tree, domain: Domain) -> list[Site]:
    """Return the numeric nodes of `tree`, without durations and the factors of a scaled signal."""
    nodes = list_nodes(tree)
    operand_indices: list[list[range]] = [[] for _ in nodes]
    subtrees: list[range] = []
    for index, node in reversed(list(enumerate(nodes))):
        operands = [subtrees.pop() for _ in node.operands] if isinstance(node, Call) else []
        operand_indices[index] = operands
        subtrees.append(range(index, operands[-1].stop if operands else index + 1))

    sites = []
    pending: list[tuple[range, list[int], bool, bool]] = [(subtrees[0], [], False, False)]
    while pending:
        indices, cofactors, is_summand, is_opaque = pending.pop()
        node = nodes[indices.start]
        primitive = node.primitive if isinstance(node, Call) else ""
        operands = operand_indices[indices.start][: 1 if primitive in STATEFUL_PRIMITIVES else None]
        if node.value_type != ValueType.NUMBER:
            continue
        sites.append(Site(node, indices, operands, cofactors, is_summand, is_opaque))
        match node:
            case Call("multiply", (Parameter(), Name())):
                continue
        is_opaque |= primitive in domain.opaque_primitives
        for operand in reversed(operands):
            siblings = [index for index in indices if index not in operand]
            inner_cofactors = cofactors + siblings if primitive in PRODUCTS else cofactors
            pending.append((operand, inner_cofactors, primitive in ("add", "subtract"), is_opaque))
    return sites
