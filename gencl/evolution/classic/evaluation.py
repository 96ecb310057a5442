"""The fitness evaluation of a population, with a cache of trajectories if it evolves a condition.

A condition only switches between fixed actions, so most candidates share a few trajectories.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gencl.engine.assembly import to_int32
from gencl.engine.encoding import Genome
from gencl.engine.engine import COST_ACCUMULATORS, Engine, find_read_slots
from gencl.engine.lowering import has_stateful_primitive
from gencl.engine.simd import Floats, Integers
from gencl.evolution.classic.trajectory_recorder import TrajectoryRecorder
from gencl.rules.primitives import ValueType
from gencl.rules.program import slice_program
from gencl.rules.tree import count_nodes

MIN_NODE_COUNT_FOR_CACHE = 500  # A smaller program is faster to roll out than to test repeatedly.
ROLLOUT_BATCH_SIZE = 256  # The number of rollouts between two updates of the cache.
MIN_TIE_COUNT = 8  # Record a trajectory if this many rollouts of one batch have its loss.
MIN_HIT_RATE = 0.02  # Evict a trajectory that matches a smaller fraction of the tested candidates.


class Trajectory(NamedTuple):
    test: Engine  # Its loss is 0 only for candidates that reproduce the trajectory.
    loss: float


class CandidateEvaluator:
    """Evaluates candidates of up to `max_node_count` nodes for the statement `rule` of `engine`."""

    def __init__(self, engine: Engine, rule: str, max_node_count: int) -> None:
        self._engine = engine
        self._rule = rule
        self._max_node_count = max_node_count
        live_program = slice_program(engine.program, COST_ACCUMULATORS)
        self._uses_cache = (
            engine.program[rule].value_type == ValueType.BOOLEAN
            and sum(map(count_nodes, live_program.values())) >= MIN_NODE_COUNT_FOR_CACHE
        )
        self._recorder: TrajectoryRecorder | None = None
        self._trajectories: list[Trajectory] = []  # In descending order of their latest hit count.

    def compute_losses(self, genome: Genome, rows: Integers) -> Floats:
        """Return the loss of a rollout of each candidate in `rows`."""
        if self._uses_cache and not has_stateful_primitive(genome.symbols):
            return self._compute_cached_losses(genome, rows)
        return self._run_engine(self._engine, genome, rows)

    def _compute_cached_losses(self, genome: Genome, rows: Integers) -> Floats:
        """Test the candidates against each trajectory, and roll out those that match none."""
        recorder = self._update_recorder(find_read_slots(*genome))
        losses = np.empty(len(genome.symbols), np.float32)
        pending = rows
        untested = self._trajectories
        hit_counts: dict[Trajectory, int] = {}
        while len(pending):
            if untested:
                trajectory = untested.pop(0)
                is_hit = self._run_engine(trajectory.test, genome, pending) == 0
                if is_hit.mean() >= MIN_HIT_RATE:
                    hit_counts[trajectory] = is_hit.sum()
                losses[pending[is_hit]] = trajectory.loss
                pending = pending[~is_hit]
            else:
                batch, pending = np.split(pending, [ROLLOUT_BATCH_SIZE])
                losses[batch] = self._run_engine(self._engine, genome, batch)
                for row in batch[_find_frequent_losses(losses[batch])]:
                    test = recorder.record_test(Genome(genome.symbols[row], genome.values[row]))
                    untested.append(Trajectory(test, losses[row]))
        self._trajectories = sorted(hit_counts, key=hit_counts.__getitem__, reverse=True) + untested
        return losses[rows]

    def _update_recorder(self, read_slots: frozenset[int]) -> TrajectoryRecorder:
        """Return a recorder of `read_slots`, and clear the cache if it lacks any of them."""
        if self._recorder:
            if read_slots <= self._recorder.input_slots:
                return self._recorder
            read_slots |= self._recorder.input_slots
        self._trajectories = []
        self._recorder = TrajectoryRecorder(
            self._engine, self._rule, self._max_node_count, read_slots
        )
        return self._recorder

    def _run_engine(self, engine: Engine, genome: Genome, rows: Integers) -> Floats:
        positions = engine.get_tree_positions(self._rule, self._max_node_count)
        # The engine scans all the candidates that it receives, so it receives only `rows`.
        selected = Genome(genome.symbols[rows], genome.values[rows])
        all_rows = to_int32(np.arange(len(rows)))
        return engine.compute_losses(positions, *selected, all_rows, allow_packing=True)


def _find_frequent_losses(losses: Floats) -> NDArray[np.intp]:
    """Return an index of each loss with at least MIN_TIE_COUNT ties, most frequent first."""
    _, indices, counts = np.unique(losses, return_index=True, return_counts=True)
    return indices[np.argsort(-counts)][: np.sum(counts >= MIN_TIE_COUNT)]
