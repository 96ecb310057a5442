"""The environment of a policy: the rule-language statements that close the loop around it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from gencl.engine.batch import EpisodeBatch
from gencl.engine.engine import Engine
from gencl.rules.primitives import ValueType
from gencl.rules.program import Program, find_inputs, get_scope, parse_program
from gencl.rules.tree import Constant


@dataclass(frozen=True)
class Environment:
    """An episode batch, and the statements that run before and after the policy in every step."""

    batch: EpisodeBatch
    before: Program
    after: Program
    absent: float = 0  # The value of a variable that no channel or statement supplies.

    @staticmethod
    def from_text(
        batch: EpisodeBatch,
        before: Mapping[str, str],
        after: Mapping[str, str],
        reads: Iterable[str],
        absent: float = 0,
    ) -> "Environment":
        """Build an environment from the rule text of the `before` and `after` statements.

        `reads` lists the numeric variables that they read besides each other and the channels of
        `batch`, such as the policy's output.
        """
        scope = dict.fromkeys((*batch.channels, *before, *after, *reads), ValueType.NUMBER)
        before_program = parse_program(before, scope)
        after_program = parse_program(after, scope | get_scope(before_program))
        return Environment(batch, before_program, after_program, absent)

    def replace_statements(self, sources: Mapping[str, str]) -> "Environment":
        """Return a copy in which the rule texts in `sources` override or extend `after`."""
        scope = dict.fromkeys(self.batch.channels, ValueType.NUMBER) | get_scope(self.after)
        return replace(self, after={**self.after, **parse_program(sources, scope)})

    def close_loop(self, program: Program) -> Program:
        """Return the statements of one step: `before`, `program` and `after`."""
        before = {name: tree for name, tree in self.before.items() if name not in program}
        statements = {**before, **program, **self.after}
        absent_inputs = {
            name: Constant(self.absent)
            for name in find_inputs(statements)
            if name not in self.batch.channels
        }
        return absent_inputs | statements

    def build_engine(
        self, program: Program, candidate_statement: str = "", max_node_count: int = 0
    ) -> Engine:
        """Return an engine that runs `program` in this environment.

        The variables of `program` get the same slots in every environment. See Engine for
        `candidate_statement` and `max_node_count`.
        """
        return Engine(
            self.close_loop(program),
            self.batch,
            candidate_statement,
            max_node_count,
            pinned_names=(*program, *find_inputs(program)),
        )
