"""The Python interface to the rollout kernel: a program bound to an episode batch."""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np
from numba.core.compiler_lock import global_compiler_lock
from numpy.typing import NDArray

from gencl.engine.assembly import assign_slots, encode_program, to_int32
from gencl.engine.batch import BatchArrays, EpisodeBatch
from gencl.engine.encoding import NAME, encode_constants
from gencl.engine.jit import JitModule
from gencl.engine.lowering import (
    EncodedProgram,
    Workspace,
    allocate_workspace,
    has_stateful_primitive,
)
from gencl.engine.packed_rollout import PackWorkspace, allocate_pack_workspace, run_packed_rollouts
from gencl.engine.rollout import (
    MAX_COST,
    CandidateBatch,
    RolloutResults,
    RolloutSetup,
    run_rollouts,
)
from gencl.engine.simd import CHUNK_WIDTH, SIMD_WIDTH, Floats, Integers
from gencl.engine.threads import run_on_idle_threads
from gencl.rules.primitives import STEP_COUNT
from gencl.rules.program import Program, find_state_variables
from gencl.rules.tree import Call, is_numeric_constant, list_nodes

COST_ACCUMULATORS = ("_squared_error", "_absolute_error")
# Interpreting this many nodes times steps takes about as long as one JIT compilation.
JIT_THRESHOLD_NODE_STEPS = 3e7
# About 0.25 ms of work, which is the least that justifies waking a thread.
MIN_STEPS_PER_THREAD = 1000
# Packing is faster only if the episodes fill at most this fraction of the SIMD lanes.
MAX_OCCUPANCY_FOR_PACKING = 0.2
NO_TRACES = np.empty(0, np.float32)


class Engine:
    """Runs `program` on every episode of `batch`, optionally with candidates substituted into it.

    `max_node_count` nodes are reserved so that candidate trees can replace the statement named
    `candidate_statement`. The variables in `pinned_names` get the lowest slots, so engines with
    the same `pinned_names` accept the same encoded candidates.
    """

    def __init__(
        self,
        program: Program,
        batch: EpisodeBatch,
        candidate_statement: str = "",
        max_node_count: int = 0,
        pinned_names: Sequence[str] = (),
    ) -> None:
        self.program = program
        self.batch = batch
        self.slots = assign_slots(
            *pinned_names,
            *program,
            *batch.channels,
            *batch.initialized_variables,
            *COST_ACCUMULATORS,
        )
        padding_node_counts = {candidate_statement: max_node_count}
        encoded = encode_program(
            program, self.slots, batch.channels, COST_ACCUMULATORS, padding_node_counts
        )
        # The last encoded statement is the STEP_COUNT increment, which is not in `program`.
        self._statement_starts = dict(zip(program, encoded.starts[:-1].tolist(), strict=True))
        self._setup = RolloutSetup(
            program=encoded,
            batch=batch.arrays,
            state_slots=self._get_slots([STEP_COUNT, *find_state_variables(program)]),
            initialized_slots=self._get_slots(batch.initialized_variables),
        )
        self._candidate_statement_index = (
            list(program).index(candidate_statement) if candidate_statement else -1
        )
        self._buffer_pool: list[tuple[RolloutSetup, Workspace]] = []
        self._pack_workspace_pool: list[PackWorkspace] = []
        self._node_step_count = 0
        self._jit_modules: list[JitModule] = []

    def get_tree_positions(self, name: str, max_node_count: int) -> Integers:
        """Return the node indices that a candidate tree for the statement `name` overwrites.

        If the root of the statement is `limit`, the candidate replaces its operand.
        """
        tree = self.program[name]
        start = self._statement_starts[name]
        if isinstance(tree, Call) and tree.primitive == "limit":
            start += 1
        return to_int32(range(start, start + max_node_count))

    def get_constant_positions(self, names: Sequence[str]) -> Integers:
        """Return the node indices of the numeric constants in the statements `names`."""
        return to_int32(
            [
                self._statement_starts[name] + offset
                for name in names
                for offset, node in enumerate(list_nodes(self.program[name]))
                if is_numeric_constant(node)
            ]
        )

    def compute_episode_costs(self, *candidate: np.ndarray) -> Floats:
        """Return the cost of each episode.

        `candidate` is empty for the unmodified program, or else (positions, symbols, values): the
        nodes to substitute.
        """
        if not candidate:
            return self._run_program(self._setup.program).episode_costs
        positions, symbols, values = candidate
        candidates = _build_candidate_batch(positions, symbols[None], values[None], to_int32([0]))
        return self._run_candidates(candidates, np.empty(1))

    def compute_loss(self) -> float:
        """Return the weighted power mean of the unmodified program's episode costs."""
        return float(self._run_program(self._setup.program).losses[0])

    def trace_variables(
        self, *names: str, candidate: Sequence[np.ndarray] = ()
    ) -> dict[str, list[Floats]]:
        """Return, for each variable in `names` and each episode, the value after every step.

        `candidate` is as in `compute_episode_costs`.
        """
        outputs = self._get_slots((*COST_ACCUMULATORS, *names))
        program = self._copy_program()._replace(outputs=outputs)
        if candidate:
            positions, symbols, values = candidate
            program.symbols[positions] = symbols
            program.values[positions] = values
        traces = np.zeros(self.batch.step_count * len(names) * SIMD_WIDTH, np.float32)
        self._run_program(program, traces)
        grid = traces.reshape(self.batch.step_count, len(names), SIMD_WIDTH)
        return {
            name: self.batch.unpack_episodes(grid[:, index]) for index, name in enumerate(names)
        }

    def compute_losses(
        self,
        positions: Integers,
        symbols: Integers,
        values: Floats,
        rows: Integers,
        allow_packing: bool = False,
    ) -> Floats:
        """Return the loss of each candidate in `rows` when it is substituted at `positions`.

        `symbols` and `values` have the shape (candidates, len(positions)). With `allow_packing`,
        candidates share SIMD vectors if that is faster, at the cost of compiling another kernel.
        """
        candidates = _build_candidate_batch(positions, symbols, values, rows)
        losses = np.empty(len(symbols))
        total_step_count = len(rows) * self.batch.step_count
        max_thread_count = min(len(rows), total_step_count // MIN_STEPS_PER_THREAD)
        is_packed = allow_packing and self._can_pack and not has_stateful_primitive(symbols)
        run = self._run_packed if is_packed else self._run_candidates
        run_on_idle_threads(partial(run, candidates, losses), max_thread_count)
        return np.fmin(losses[rows], MAX_COST).astype(np.float32)

    def _get_slots(self, names: Sequence[str]) -> Integers:
        return to_int32([self.slots[name] for name in names])

    def _allocate_episode_costs(self) -> Floats:
        return np.empty(len(self.batch.offsets), np.float32)

    def _run_program(self, program: EncodedProgram, traces: Floats = NO_TRACES) -> RolloutResults:
        """Interpret `program` once, without substituting any nodes."""
        empty_candidate = _build_candidate_batch(
            to_int32([]), to_int32([[]]), np.empty((1, 0), np.float32), to_int32([0])
        )
        results = RolloutResults(np.empty(1), self._allocate_episode_costs(), traces)
        setup = self._setup._replace(program=program)
        run_rollouts(setup, allocate_workspace(program), empty_candidate, results)
        return results

    def _run_candidates(self, candidates: CandidateBatch, losses: np.ndarray) -> Floats:
        """Fill in `losses`, and return the episode costs of this thread's last candidate."""
        results = RolloutResults(losses, self._allocate_episode_costs(), NO_TRACES)
        setup, workspace = self._acquire_buffers()
        program = setup.program
        self._node_step_count += len(candidates.rows) * self.batch.step_count * len(program.symbols)
        if self._node_step_count > JIT_THRESHOLD_NODE_STEPS:
            candidate_reads = find_read_slots(candidates.symbols, candidates.values)
            program = program._replace(
                jit_addresses=self._compile_fixed_statements(candidate_reads)
            )
        run_rollouts(setup._replace(program=program), workspace, candidates, results)
        self._buffer_pool.append((setup, workspace))
        return results.episode_costs

    @cached_property
    def _can_pack(self) -> bool:
        occupancy = self.batch.arrays.step_counts.sum() / (self.batch.step_count * SIMD_WIDTH)
        is_stateful = has_stateful_primitive(self._setup.program.symbols)
        return occupancy <= MAX_OCCUPANCY_FOR_PACKING and not is_stateful

    @cached_property
    def _packed_batch(self) -> BatchArrays:
        """The batch, scheduled on the SIMD lanes of one chunk."""
        narrow = EpisodeBatch(self.batch.episodes, simd_width=CHUNK_WIDTH).arrays
        return self.batch.arrays._replace(inputs=narrow.inputs, events=narrow.events)

    def _run_packed(self, candidates: CandidateBatch, losses: np.ndarray) -> None:
        setup = self._setup._replace(program=self._copy_program(), batch=self._packed_batch)
        try:
            workspace = self._pack_workspace_pool.pop()
        except IndexError:
            workspace = allocate_pack_workspace(setup)
        run_packed_rollouts(setup, workspace, candidates, losses)
        self._pack_workspace_pool.append(workspace)

    def _copy_program(self) -> EncodedProgram:
        program = self._setup.program
        return program._replace(symbols=program.symbols.copy(), values=program.values.copy())

    def _acquire_buffers(self) -> tuple[RolloutSetup, Workspace]:
        """Return a thread-private copy of the unmodified program, and a workspace for it."""
        program = self._setup.program
        try:
            setup, workspace = self._buffer_pool.pop()
        except IndexError:
            return self._setup._replace(program=self._copy_program()), allocate_workspace(program)
        setup.program.symbols[:] = program.symbols
        setup.program.values[:] = program.values
        return setup, workspace

    def _compile_fixed_statements(self, candidate_reads: frozenset[int]) -> NDArray[np.int64]:
        """Return JIT addresses valid for `candidate_reads`, compiling on a miss."""
        # Superseded modules stay in the list, because another thread may be executing their code.
        modules = self._jit_modules
        if not modules or not candidate_reads <= modules[-1].candidate_reads:
            with global_compiler_lock:
                module = JitModule(
                    self._setup.program,
                    self._candidate_statement_index,
                    candidate_reads.union(*(earlier.candidate_reads for earlier in modules)),
                    len(self.batch.offsets),
                )
                modules.append(module)
        return modules[-1].addresses


def _build_candidate_batch(
    positions: Integers, symbols: Integers, values: Floats, rows: Integers
) -> CandidateBatch:
    return CandidateBatch(positions, symbols, values, rows, claimed_count=to_int32([0]))


def find_read_slots(symbols: Integers, values: Floats) -> frozenset[int]:
    """Return the slots of all variables that the encoded nodes read."""
    read_counts = np.bincount(values[symbols >= NAME].astype(int))
    return frozenset(read_counts.nonzero()[0].tolist())


class ConstantEvaluator:
    """Evaluates `engine` with other values for the numeric constants in the statements `names`."""

    def __init__(self, engine: Engine, names: Sequence[str]) -> None:
        self._engine = engine
        self._positions = engine.get_constant_positions(names)

    def compute_losses(self, values: np.ndarray) -> np.ndarray:
        """Return the loss for each row of `values`, of shape (candidates, constants)."""
        rows = to_int32(range(len(values)))
        losses = self._engine.compute_losses(self._positions, *encode_constants(values), rows)
        return losses.astype(float)

    def compute_episode_costs(self, values: np.ndarray) -> Floats:
        """Return the cost of each episode for `values`, of shape (constants,)."""
        return self._engine.compute_episode_costs(self._positions, *encode_constants(values))
