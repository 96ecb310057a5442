"""The interface between evolution and a domain: a set of named rules that can evolve."""

from dataclasses import dataclass, replace
from typing import Self, TypeVar

from gencl.rules.program import Program
from gencl.rules.tree import Tree


@dataclass(frozen=True)
class Policy:
    """Rules that can evolve. A domain subclasses this to add its fixed statements around them."""

    rules: Program

    def build_program(self) -> Program:
        """Return the executable program: the rules and any fixed statements."""
        return self.rules

    def get_callable_rules(self, rule: str) -> list[str]:
        """Return the names of the other rules whose results `rule` may read."""
        return []

    def get_condition_rules(self, rule: str) -> list[str]:
        """Return the names of the rules that must be true for `rule` to affect the output."""
        return []

    def lower_rule(self, rule: str, tree: Tree) -> Tree:
        """Return `tree` as the program would contain it for `rule`, with nodes mapped 1:1."""
        return tree

    def replace_rules(self, rules: Program) -> Self:
        """Return a copy in which `rules` are added or override those of the same name."""
        return replace(self, rules={**self.rules, **rules})


AnyPolicy = TypeVar("AnyPolicy", bound=Policy)
