"""The first-order effect on the residuals of any change to the value of any node of a rule.

Residual vectors are embedded in a few dimensions. The first ones are exact coordinates in the span
of the parameters' Jacobian and the current residuals. The others are random directions in the
orthogonal complement, which preserve squared norms in expectation. One reverse pass per dimension
then gives the embedding of any change as an inner product with that change.
"""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import numpy as np

from gencl.engine.assembly import to_int32
from gencl.engine.autodiff.graph import NO_ROW
from gencl.engine.autodiff.rollout import run_rollout
from gencl.engine.autodiff.sensitivities import compute_costates, compute_jacobian
from gencl.engine.simd import Floats
from gencl.evolution.optimization.likelihood import compute_normal_equations
from gencl.evolution.optimization.objective import Objective
from gencl.evolution.optimization.parameters import Parameter
from gencl.evolution.search.sites import Site
from gencl.rules.tree import Tree, list_nodes

SKETCH_SIZE = 20  # The number of random directions.
RELATIVE_RIDGE = 1e-7  # Makes the Gram matrix of redundant parameters positive definite.


class GroupSensitivity(NamedTuple):
    """One group's trajectory, at the samples where the rule affects the residuals."""

    jacobian: np.ndarray  # (parameters, dimensions)
    residuals: np.ndarray  # (dimensions,)
    costates: Floats  # (samples, sites, dimensions)
    node_values: Floats  # (samples, nodes)
    node_changes: Floats  # (samples, nodes): the previous sample's value minus this one's.
    term_values: Floats  # (samples, terms)


class SensitivityAnalyzer:
    """Linearizes `objective` around any trees, and evaluates `terms` along their trajectories."""

    def __init__(self, objective: Objective, terms: Sequence[Tree]) -> None:
        self._objective = objective
        self._simulator = objective.build_simulator(terms)
        schedule = self._simulator.schedule
        # The samples are ordered by group, and within an episode by time.
        simd_lanes, samples = np.nonzero(schedule.sample_episodes.T >= 0)
        groups = schedule.groups[schedule.sample_episodes[samples, simd_lanes]]
        order = groups.argsort(kind="stable")
        self._samples, self._simd_lanes = samples[order], simd_lanes[order]
        self._episodes = schedule.sample_episodes[self._samples, self._simd_lanes]
        self._positions = np.full_like(schedule.sample_episodes, -1)
        self._positions[self._samples, self._simd_lanes] = np.arange(len(order))
        has_previous = np.diff(self._episodes, prepend=-1) == 0
        self._previous_positions = np.arange(len(order)) - has_previous
        bounds = np.searchsorted(groups[order], np.arange(objective.group_count + 1))
        self._group_slices = list(map(slice, bounds, bounds[1:]))
        # Drawing numbers for each parent would take longer than using a random window of these.
        shape = (2 * len(order), 2, SKETCH_SIZE)
        self._noise = np.random.default_rng(0).standard_normal(shape, np.float32)

    def analyze_trees(
        self, trees: Sequence[Tree], sites: Sequence[Site], random: Random
    ) -> list[GroupSensitivity]:
        """Return each group's sensitivities to `sites` of the first tree, unless they diverge."""
        nodes = list_nodes(trees[0])
        variant = self._simulator.encode_variant(trees)
        parameter_count = sum(isinstance(node, Parameter) for node in nodes)
        site_nodes = [variant.first_root + site.indices.start for site in sites]
        probe_nodes = [*variant.parameter_nodes[:parameter_count], *site_nodes]
        loop = self._simulator.build_loop(variant, to_int32(probe_nodes))
        node_rows = loop.graph.node_rows[variant.first_root :][: len(nodes)]
        if node_rows[0] == NO_ROW:  # The rule affects nothing.
            return []
        loop = loop._replace(sampled_rows=np.concatenate([loop.sampled_rows, node_rows]))
        values = variant.get_values(self._objective.group_count)
        trace = run_rollout(loop, values, True)
        columns = compute_jacobian(loop.linearization, trace, parameter_count)
        _, weights = compute_normal_equations(
            self._objective.likelihood, loop.schedule, trace.costs, columns
        )

        scales = np.sqrt(weights[self._episodes, :, None])
        residual_count = scales.shape[1]
        noise = self._noise[random.randrange(len(scales)) :][: len(scales), :residual_count]
        columns = np.where(scales > 0, columns[self._samples, :, :, self._simd_lanes], 0)
        vectors = np.concatenate([columns * scales, noise], axis=2)
        if not np.isfinite(vectors).all():
            return []
        coordinates = [_orthonormalize(vectors[group]) for group in self._group_slices]
        seeds = (vectors * scales).astype(np.float32)
        costates = np.empty((len(seeds), len(sites), seeds.shape[2]), np.float32)
        compute_costates(
            loop.linearization,
            trace.coefficients,
            seeds,
            self._positions,
            parameter_count,
            costates,
        )

        samples = trace.samples[self._samples, residual_count:, self._simd_lanes]
        term_values, node_values = np.split(samples, [-len(nodes)], axis=1)
        node_changes = node_values[self._previous_positions] - node_values
        is_active = np.count_nonzero(costates[:, :, parameter_count], axis=1) > 0
        results = []
        for group, matrix in zip(self._group_slices, coordinates, strict=True):
            rows = (
                group if is_active[group].all() else group.start + np.flatnonzero(is_active[group])
            )
            arrays = (array[rows] for array in (costates, node_values, node_changes, term_values))
            results.append(
                GroupSensitivity(matrix[:parameter_count], matrix[parameter_count], *arrays)
            )
        return results


def _orthonormalize(vectors: np.ndarray) -> np.ndarray:
    """Replace `vectors`, on the last axis, by the embedding's basis. Return their coordinates."""
    matrix = vectors.reshape(-1, vectors.shape[-1])
    gram = matrix.T @ matrix
    coordinates = np.linalg.cholesky(gram + np.diag(RELATIVE_RIDGE * np.diag(gram) + 1e-12))
    inverse = np.linalg.inv(coordinates)
    inverse[-SKETCH_SIZE:] *= np.sqrt(len(matrix) / SKETCH_SIZE)
    matrix[:] = matrix @ inverse.T
    return coordinates
