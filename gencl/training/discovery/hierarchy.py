"""An immutable hierarchy of contexts, and the edits that the search makes to it."""

from dataclasses import dataclass, replace
from itertools import combinations, count
from typing import NamedTuple

from gencl.config.schema import DEFAULT_CONTEXTS


class Threshold(NamedTuple):
    signal: str
    operator: str
    value: float

    def __str__(self) -> str:
        return f"{self.signal} {self.operator} {self.value:g}"


@dataclass(frozen=True)
class Context:
    name: str
    parent: str | None
    condition: str | Threshold
    delay_s: float = 0  # of the sentinel
    extra_topics: frozenset[str] = frozenset()  # read besides those of its condition and ancestors
    ramp_width: float = 0  # Above 0, the threshold is a smooth transition of this width.


@dataclass(frozen=True)
class Hierarchy:
    contexts: tuple[Context, ...]  # The root is the first.
    delay_s: float = 0.5  # of the actions
    lag_s: float = 0  # the time constant of the response to a command
    correlation: float = 0.85  # of the residuals of consecutive samples

    def get_context(self, name: str) -> Context:
        return next(context for context in self.contexts if context.name == name)

    def list_lineage(self, context: Context) -> list[Context]:
        """Return the ancestors of `context` from the root down, and then `context`."""
        if context.parent is None:
            return [context]
        return [*self.list_lineage(self.get_context(context.parent)), context]

    def list_sibling_pairs(self) -> list[tuple[Context, Context]]:
        return [pair for pair in combinations(self.contexts, 2) if pair[0].parent == pair[1].parent]

    def put_context(self, context: Context) -> "Hierarchy":
        """Return a copy in which `context` is appended, or replaces the one with its name."""
        contexts = {other.name: other for other in (*self.contexts, context)}
        return replace(self, contexts=tuple(contexts.values()))

    def remove_context(self, context: Context, new_parent: str | None) -> "Hierarchy":
        """Return a copy without `context`, whose children move to `new_parent`."""
        contexts = (
            replace(other, parent=new_parent) if other.parent == context.name else other
            for other in self.contexts
            if other.name != context.name
        )
        return replace(self, contexts=tuple(contexts))

    def choose_name(self, condition: str | Threshold) -> str:
        """Return an unused name for a context. A default context's name selects its starters."""
        default_names = {settings.episodes: name for name, settings in DEFAULT_CONTEXTS.items()}
        if isinstance(condition, Threshold):
            stem = f"{'low' if condition.operator == '<' else 'high'}_{condition.signal}"
        else:
            stem = default_names.get(condition, f"at_{condition.split()[0]}")
        used_names = {context.name for context in self.contexts}
        names = (stem[:55] if number == 1 else f"{stem[:55]}_{number}" for number in count(1))
        return next(name for name in names if name not in used_names)
