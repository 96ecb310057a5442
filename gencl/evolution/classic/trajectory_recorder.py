"""Recording of a condition's trajectory, as an open-loop equivalence test for other candidates.

If a candidate returns the recorded output at every step where that output has an effect, then by
induction its rollout is the recorded trajectory, with the same loss. The test runs only the
candidate, and its steps are independent, so they fill all SIMD lanes.
"""

import numpy as np

from gencl.engine.batch import EpisodeBatch, RolloutInput
from gencl.engine.encoding import Genome
from gencl.engine.engine import Engine
from gencl.engine.lowering import IMPLICIT_OPERAND_SLOT
from gencl.engine.simd import SIMD_WIDTH
from gencl.rules.tree import (
    FALSE,
    TRUE,
    Name,
    Tree,
    build_call,
    find_names,
    find_stateful_calls,
    transform_tree,
)

EXPECTED_OUTPUT = "_expected_output"
MISMATCH_COUNT = "_absolute_error"


class TrajectoryRecorder:
    """Records candidates for the condition `rule` of `engine`.

    The tests are valid for stateless candidates that read only the variables in `input_slots`.
    """

    def __init__(
        self, engine: Engine, rule: str, max_node_count: int, input_slots: frozenset[int]
    ) -> None:
        self.input_slots = input_slots
        self._rule = rule
        self._max_node_count = max_node_count
        self._slot_names = list(engine.slots)
        inputs = [self._slot_names[slot] for slot in sorted({IMPLICIT_OPERAND_SLOT, *input_slots})]
        # A trace holds the values after each step, so copy the inputs where `rule` reads them.
        copies = {f"_input_{name}": Name(name) for name in inputs}
        self._traced_names = dict(zip([*inputs, EXPECTED_OUTPUT], [*copies, rule], strict=True))
        self._effect_names = []
        program: dict[str, Tree] = {}
        for name, tree in engine.program.items():
            if name == rule:
                program |= copies
            elif rule in find_names(tree):
                self._effect_names.append(f"_affects_{name}")
                program[self._effect_names[-1]] = _build_effect_test(tree, rule)
            program[name] = tree
        self._engine = self._build_engine(program, engine.batch)

    def record_test(self, tree: Genome) -> Engine:
        """Return an engine whose loss is 0 only for candidates with the trajectory of `tree`."""
        positions = self._engine.get_tree_positions(self._rule, self._max_node_count)
        names = [*self._traced_names.values(), *self._effect_names]
        traces = self._engine.trace_variables(*names, candidate=(positions, *tree))
        samples = np.array([np.concatenate(traces[name]) for name in names])
        columns, effects = np.split(samples, [len(self._traced_names)])
        columns = columns[:, effects.any(axis=0)]
        shape = (SIMD_WIDTH, columns.shape[1] // SIMD_WIDTH + 1)
        grids = np.stack([np.resize(column, shape) for column in columns], axis=1)  # Repeats steps.
        episodes = [
            RolloutInput(dict(zip(self._traced_names, grid, strict=True))) for grid in grids
        ]
        is_mismatch = build_call("unequal", Name(self._rule), Name(EXPECTED_OUTPUT))
        mismatch_count = build_call("add", Name(MISMATCH_COUNT), is_mismatch)
        program: dict[str, Tree] = {self._rule: FALSE, MISMATCH_COUNT: mismatch_count}
        return self._build_engine(program, EpisodeBatch(episodes))

    def _build_engine(self, program: dict[str, Tree], batch: EpisodeBatch) -> Engine:
        return Engine(program, batch, self._rule, self._max_node_count, self._slot_names)


def _build_effect_test(statement: Tree, condition: str) -> Tree:
    """Return a tree that is false only where `statement` is independent of `condition`."""
    if find_stateful_calls(statement):
        return TRUE

    def assume_value(value: Tree) -> Tree:
        return transform_tree(
            statement,
            lambda node: value if isinstance(node, Name) and node.name == condition else node,
        )

    return build_call("unequal", assume_value(TRUE), assume_value(FALSE))
