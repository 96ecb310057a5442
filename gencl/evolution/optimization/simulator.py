"""The closed loop of a policy in which some rules vary, in structure and in parameter values."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gencl.engine.assembly import assign_slots, encode_program, to_int32
from gencl.engine.autodiff.loop import build_loop
from gencl.engine.autodiff.rollout import Loop, Schedule, run_rollout
from gencl.engine.encoding import SYMBOLS, encode_nodes
from gencl.engine.engine import COST_ACCUMULATORS
from gencl.engine.environment import Environment
from gencl.engine.lowering import EncodedProgram
from gencl.engine.simd import Floats, Integers
from gencl.evolution.optimization.parameters import Parameter
from gencl.rules.policy import Policy
from gencl.rules.tree import Call, Name, Tree, find_names, list_nodes

NO_NODES = to_int32([])


class Variant(NamedTuple):
    """A policy's program with one choice of trees for its varying rules."""

    program: EncodedProgram
    parameters: list[
        Parameter
    ]  # Those of the trees in prefix order, then those of the other rules.
    parameter_nodes: Integers
    varying_count: int  # The number of parameters in the trees.
    first_root: int  # The node index of the root of the first tree.

    def get_values(self, group_count: int) -> np.ndarray:
        """Return a new array of the parameters' values, of shape (groups, parameters)."""
        values = np.array([parameter.values for parameter in self.parameters], float)
        return values.reshape(-1, group_count).T.copy()


class Simulator:
    """Runs `policy` in `environment` on `schedule`, with any trees in place of `rules`.

    The variables `residual_names` are sampled, and so are `sampled_trees`, which read the signals
    as the first of `rules` does.
    """

    def __init__(
        self,
        environment: Environment,
        schedule: Schedule,
        policy: Policy,
        rules: Sequence[str],
        residual_names: Sequence[str] = (),
        sampled_trees: Sequence[Tree] = (),
    ) -> None:
        self.schedule = schedule
        self._residual_count = len(residual_names)
        batch = environment.batch
        samples = {
            f"_sample_{index}": policy.lower_rule(rules[0], tree)
            for index, tree in enumerate(sampled_trees)
        }
        program: dict[str, Tree] = {}
        for name, tree in environment.close_loop(policy.build_program()).items():
            program |= {**samples, name: tree} if name == rules[0] else {name: tree}
        outputs = (*COST_ACCUMULATORS, *residual_names, *samples)
        slots = assign_slots(*program, *batch.channels, *batch.initialized_variables, *outputs)
        self._program = encode_program(program, slots, batch.channels, outputs, {})
        self._initialized_slots = to_int32([slots[name] for name in batch.initialized_variables])
        self._statement_indices = list(map(list(program).index, rules))
        self._is_limited = [_is_limited(program[rule]) for rule in rules]
        self._slots_by_rule = [_LoweredSlots(policy, rule, slots) for rule in rules]
        self._fixed_parameters: list[Parameter] = []
        self._fixed_nodes: list[int] = []
        for name, start in zip(program, self._program.starts.tolist(), strict=False):
            if name in policy.rules and name not in rules:
                _collect_parameters(
                    list_nodes(program[name]), start, self._fixed_parameters, self._fixed_nodes
                )

    def encode_variant(self, trees: Sequence[Tree]) -> Variant:
        """Return the program with `trees`, one per rule. They are appended to its nodes."""
        program = self._program
        starts = program.starts.copy()
        encoded: list[tuple[int, float]] = []
        parameters: list[Parameter] = []
        parameter_nodes: list[int] = []
        for index, tree in enumerate(trees):
            starts[self._statement_indices[index]] = len(program.symbols) + len(encoded)
            if self._is_limited[index]:
                encoded.append((SYMBOLS["limit"], 0))
            nodes = list_nodes(tree)
            _collect_parameters(
                nodes, len(program.symbols) + len(encoded), parameters, parameter_nodes
            )
            encoded += encode_nodes(nodes, self._slots_by_rule[index])
        symbols, values = zip(*encoded, strict=True)
        return Variant(
            program._replace(
                symbols=np.concatenate((program.symbols, symbols), dtype=np.int32),
                values=np.concatenate((program.values, values), dtype=np.float32),
                starts=starts,
            ),
            parameters + self._fixed_parameters,
            to_int32(parameter_nodes + self._fixed_nodes),
            len(parameters),
            len(program.symbols) + self._is_limited[0],
        )

    def build_loop(self, variant: Variant, probe_nodes: Integers = NO_NODES) -> Loop:
        return build_loop(
            variant.program,
            self.schedule,
            self._initialized_slots,
            variant.parameter_nodes,
            probe_nodes,
            self._residual_count,
        )


def compute_costs(loop: Loop, values: np.ndarray) -> Floats:
    """Return the cost of each episode for `values`, of shape (groups, parameters)."""
    return run_rollout(loop, values, False).costs


class _LoweredSlots(dict[str, int]):
    """The slot that each name refers to when it occurs in `rule`, looked up on first use."""

    def __init__(self, policy: Policy, rule: str, slots: dict[str, int]) -> None:
        self._policy, self._rule, self._slots = policy, rule, slots

    def __missing__(self, name: str) -> int:
        (lowered_name,) = find_names(self._policy.lower_rule(self._rule, Name(name)))
        return self.setdefault(name, self._slots[lowered_name])


def _is_limited(statement: Tree) -> bool:
    return isinstance(statement, Call) and statement.primitive == "limit"


def _collect_parameters(
    nodes: Sequence[Tree], start: int, parameters: list[Parameter], node_indices: list[int]
) -> None:
    """Append each Parameter among `nodes` to `parameters`, and its index from `start`."""
    for index, node in enumerate(nodes, start):
        if isinstance(node, Parameter):
            parameters.append(node)
            node_indices.append(index)
