"""Ranking of an action's mutations by their predicted description length, with no simulation.

Arrays have the axes (groups, sites, dimensions, columns), or those of them that apply.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from gencl.evolution.optimization.parameters import Parameter, list_parameters
from gencl.evolution.search import edits
from gencl.evolution.search.description_length import (
    compute_description_length,
    compute_parameter_length,
    list_depths,
)
from gencl.evolution.search.prediction import LossPredictor
from gencl.evolution.search.sensitivity import GroupSensitivity
from gencl.evolution.search.signal_samples import SignalSamples
from gencl.evolution.search.sites import PRODUCTS, Site
from gencl.evolution.search.switches import generate_switches
from gencl.evolution.search.terms import UNIT_TERM
from gencl.rules.primitives import STEP_S
from gencl.rules.tree import Call, Constant, Name, Tree, build_call, count_nodes, list_nodes

CLAMP_LEVELS = np.array([0.02, 0.08, 0.25, 0.5, 0.75, 0.92, 0.98])  # The quantiles to clamp at.
PROPOSALS_PER_SITE = 2  # For each kind of mutation.


class Proposal(NamedTuple):
    length_change: float  # Predicted, in nats.
    site: Site
    build_subtree: Callable[[], Tree]


class Limits(NamedTuple):
    """The largest changes that a proposed mutation may make."""

    added_node_count: int
    length_change: float  # Predicted, in nats.
    needs_bounds: bool = False  # Whether a clamp of the whole rule comes before all else.


class TermTable:
    """The terms of a search, of which the first is UNIT_TERM. Sizes include a coefficient."""

    def __init__(self, terms: Sequence[Tree], samples: SignalSamples) -> None:
        self.trees = [UNIT_TERM, *terms]
        self.samples = samples
        task = replace(samples.task, known_laws=())
        scaled = [edits.scale_tree(term, np.ones(1)) for term in self.trees]
        self.sizes = np.array(list(map(count_nodes, scaled)))
        self.lengths = np.array([compute_description_length(term, task) for term in scaled])
        self.is_unit = np.array([term is UNIT_TERM for term in self.trees])


class Screener:
    """Proposes mutations at `sites` of `tree` that stay within `limits`."""

    def __init__(
        self,
        tree: Tree,
        sites: Sequence[Site],
        groups: Sequence[GroupSensitivity],
        terms: TermTable,
        limits: Limits,
    ) -> None:
        task = terms.samples.task
        self._sites, self._groups, self._terms = sites, groups, terms
        self._limits = limits
        self._nodes = list_nodes(tree)
        self._starts = [site.indices.start for site in sites]
        self._is_variable = self._flag_sites(lambda site: not isinstance(site.node, Constant))
        is_parameter = np.array([isinstance(node, Parameter) for node in self._nodes])
        self._parameter_indices = np.flatnonzero(is_parameter).tolist()
        self._parameter_length = compute_parameter_length(task)
        self._depths = np.array(list_depths(tree, task.domain))
        self._node_lengths = 1 + self._depths + self._parameter_length * is_parameter
        self._new_node_lengths = 1 + self._depths[self._starts, None]

        self._predictor = LossPredictor(groups, list_parameters(tree), task.sample_sizes)
        # The change in the residuals if a term, or the value of a node, is added to a site.
        self._term_columns, self._node_columns = np.split(
            np.array(
                [
                    _embed_columns(g.costates, np.hstack([g.term_values, g.node_values]))
                    for g in groups
                ]
            ),
            [len(terms.trees)],
            axis=-1,
        )
        self._site_columns = np.take_along_axis(
            self._node_columns, np.reshape(self._starts, (1, -1, 1, 1)), axis=-1
        )

    def propose_mutations(self, function_sets: Collection[str]) -> list[Proposal]:
        """Return the promising mutations that use only `function_sets`, best first."""
        proposals = list(self._propose_prunings())
        if "comparison" in function_sets:
            proposals += self._propose_switches()
        if self._limits.added_node_count > 0:
            if "arithmetic" in function_sets:
                proposals += self._propose_terms()
            if "extremes" in function_sets:
                proposals += self._propose_clamps()
            if "memory" in function_sets:
                proposals += self._propose_delays()
        return sorted(proposals, key=lambda proposal: proposal.length_change)

    def _propose_terms(self) -> Iterator[Proposal]:
        """Propose S + e * T and S * (1 + e * T) for a site S and a term T."""
        terms, predictor = self._terms, self._predictor
        sizes = np.array([[len(site.indices)] for site in self._sites])
        is_open = self._flag_sites(lambda site: not site.is_opaque)
        term_lengths = terms.lengths + (self._new_node_lengths - 1) * terms.sizes

        def start_at_zero(edit: Callable[..., Tree]) -> Callable[[Tree, int, np.ndarray], Tree]:
            return lambda node, term, values: edit(node, terms.trees[term], 0 * values)

        changes, values = predictor.fit_columns(self._term_columns)
        is_allowed = np.where(terms.is_unit, self._is_variable, is_open)
        yield from self._select_proposals(
            changes + term_lengths + self._new_node_lengths,
            is_allowed & self._flag_sites(lambda site: not site.is_summand),
            terms.sizes + 1,
            values,
            start_at_zero(edits.add_term),
        )

        products = [
            _embed_columns(g.costates * g.node_values[:, self._starts, None], g.term_values)
            for g in self._groups
        ]
        changes, values = predictor.fit_columns(np.array(products))
        added_counts = np.where(terms.is_unit, 2, terms.sizes + 3)
        changes += term_lengths + (added_counts - terms.sizes) * self._new_node_lengths
        changes += np.where(terms.is_unit, 0, sizes + terms.sizes + 2)  # The nesting.
        yield from self._select_proposals(
            changes,
            is_open & self._is_variable,
            added_counts,
            values,
            start_at_zero(edits.multiply_by_term),
        )

    def _propose_prunings(self) -> Iterator[Proposal]:
        """Propose to replace a call by one of its operands."""
        prunings = [
            (position, indices)
            for position, site in enumerate(self._sites)
            for indices in site.operand_indices
            if self._nodes[indices.start].value_type == site.node.value_type
        ]
        if not prunings:
            return
        positions = [position for position, _ in prunings]
        starts = [indices.start for _, indices in prunings]
        is_product = self._flag_sites(lambda site: getattr(site.node, "primitive", "") in PRODUCTS)
        is_inside = self._flag_parameters([indices for _, indices in prunings])
        # A cofactor's derivative is proportional to the site, so it is void once that changes.
        is_outside = ~self._flag_parameters(
            [{*site.indices, *site.cofactor_indices} for site in self._sites]
        )
        refit = self._predictor.build_refit(
            is_outside[positions] | is_inside & ~is_product[positions]
        )
        columns = self._node_columns[:, positions, :, starts].swapaxes(0, 1)[..., None]
        changes = self._predictor.predict_changes(refit, columns - self._site_columns[:, positions])
        for change, (position, indices) in zip(changes.sum(axis=0)[:, 0], prunings, strict=True):
            site, operand = self._sites[position], self._nodes[indices.start]
            match site.node:
                case Call("multiply", (Parameter(values=factors), other)) if operand is other:
                    if folded := edits.fold_factors(operand, factors):
                        change, operand = 0, folded
                    elif isinstance(operand, Name):
                        continue  # The fit of a signal without a coefficient depends on its unit.
            change += self._node_lengths[indices].sum() - self._node_lengths[site.indices].sum()
            if change < self._limits.length_change:
                yield Proposal(change, site, partial(_get_tree, operand))

    def _propose_clamps(self) -> Iterator[Proposal]:
        """Propose max(h, S) and min(h, S), each with every group's best of a few bounds h."""
        results = [self._embed_lower_bounds(group) for group in self._groups]
        bounds, raising = map(np.array, zip(*results, strict=True))
        # min(h, S) - S = h - S - (max(h, S) - S)
        lowering = bounds[:, :, None] * self._term_columns[..., :1] - self._site_columns - raising
        for primitive, columns in (("max", raising), ("min", lowering)):
            changes = self._predictor.predict_changes(self._predictor.full_refit, columns)
            best = changes.argmin(axis=-1, keepdims=True)
            lengths = 2 * self._new_node_lengths + self._parameter_length
            if self._limits.needs_bounds:
                lengths[0] = -np.inf
            yield from self._select_proposals(
                changes.min(axis=-1, keepdims=True).sum(axis=0) + lengths,
                self._is_variable,
                2,
                np.take_along_axis(bounds.astype(float), best, axis=-1),
                partial(_clamp_node, primitive),
            )

    def _embed_lower_bounds(self, group: GroupSensitivity) -> tuple[np.ndarray, np.ndarray]:
        """Return quantiles h of each site's value S, and the embeddings of max(h, S) - S."""
        values = group.node_values[:, self._starts].T
        ordered = np.sort(values[:, ::7]) if values.size else np.zeros((len(values), 1), np.float32)
        bounds = ordered[:, (CLAMP_LEVELS * ordered.shape[1]).astype(int)]
        changes = np.maximum(bounds[:, :, None] - values[:, None], 0)
        return bounds, (changes @ group.costates.swapaxes(0, 1)).swapaxes(1, 2)

    def _propose_switches(self) -> Iterator[Proposal]:
        """Propose an `if` for a steep ramp, on the assumption that the loss stays the same."""
        indices = {id(node): index for index, node in enumerate(self._nodes)}

        def get_values(node: Tree) -> list[np.ndarray]:
            return [group.node_values[:, indices[id(node)]] for group in self._groups]

        if all(len(group.costates) for group in self._groups):
            for site in self._sites:
                for switch in generate_switches(site.node, get_values):
                    yield Proposal(-self._parameter_length, site, partial(_get_tree, switch))

    def _propose_delays(self) -> Iterator[Proposal]:
        """Propose to delay the whole rule, or to delay or smooth one signal."""
        columns = [
            np.einsum("psd,ps->sd", group.costates, group.node_changes[:, self._starts])[..., None]
            for group in self._groups
        ]
        changes, values = self._predictor.fit_columns(np.array(columns))
        is_root = self._flag_sites(lambda site: site.indices.start == 0)
        changes += np.where(is_root, 0, 2 * self._new_node_lengths + self._parameter_length)
        is_allowed = (values.mean(axis=0) > 0) & self._flag_sites(
            lambda site: (
                (len(site.indices) <= 3 or site.indices.start == 0)
                and not edits.is_stateful(site.node)
                and self._terms.samples.is_delayable(site.node)
            )
        )
        for primitive, mask in (("delay", is_allowed), ("smooth", is_allowed & ~is_root)):
            yield from self._select_proposals(
                changes, mask, 2, values, partial(_add_memory, primitive)
            )

    def _flag_sites(self, predicate: Callable[[Site], bool]) -> np.ndarray:
        return np.array([[predicate(site)] for site in self._sites])

    def _flag_parameters(self, index_sets: Sequence[Collection[int]]) -> np.ndarray:
        """Return whether each parameter is in each of `index_sets`, of shape (sets, parameters)."""
        flags = [[index in indices for index in self._parameter_indices] for indices in index_sets]
        return np.array(flags, bool)

    def _select_proposals(
        self,
        length_changes: np.ndarray,
        is_allowed: np.ndarray,
        added_node_counts: np.ndarray | int,
        values: np.ndarray,
        build_subtree: Callable[[Tree, int, np.ndarray], Tree],
    ) -> Iterator[Proposal]:
        """Yield each site's best columns. `build_subtree` takes a node, a column and `values`."""
        is_allowed = is_allowed & (added_node_counts <= self._limits.added_node_count)
        changes = np.where(is_allowed, length_changes, np.inf)
        best_columns = changes.argsort(axis=1, kind="stable")[:, :PROPOSALS_PER_SITE]
        is_promising = (
            np.take_along_axis(changes, best_columns, axis=1) < self._limits.length_change
        )
        for position, rank in zip(*is_promising.nonzero(), strict=True):
            site, column = self._sites[position], best_columns[position, rank]
            build = partial(build_subtree, site.node, column, values[:, position, column])
            yield Proposal(changes[position, column], site, build)


def _embed_columns(costates: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return the embedding of adding each of `columns` to each site, by one matrix product."""
    sample_count, site_count, dimension_count = costates.shape
    products = costates.reshape(sample_count, site_count * dimension_count).T @ columns
    return products.reshape(site_count, dimension_count, -1)


def _get_tree(tree: Tree) -> Tree:
    return tree


def _clamp_node(primitive: str, node: Tree, _: int, bounds: np.ndarray) -> Tree:
    return build_call(primitive, Parameter.from_values(bounds), node)


def _add_memory(primitive: str, node: Tree, _: int, values: np.ndarray) -> Tree:
    return edits.add_memory(primitive, node, np.full(len(values), STEP_S))
