"""The archive of fitted rules, from which parents are selected."""

from collections import defaultdict
from collections.abc import Iterable
from random import Random

import numpy as np

from gencl.evolution.optimization.parameters import get_structure
from gencl.evolution.search.pareto_front import Individual
from gencl.evolution.search.settings import SearchSettings
from gencl.evolution.selection import compute_selection_cdf
from gencl.rules.tree import Call, Name, Tree

MIN_FIT_DIFFERENCE_NATS = 3  # Fits of one structure that are closer count as the same parent.


def get_structure_key(tree: Tree) -> str:
    """Return a key that ignores constants, and the order and signs of commutative operands."""
    if not isinstance(tree, Call):
        return tree.name if isinstance(tree, Name) else "#"
    if tree.primitive in ("add", "subtract"):
        return f"({'+'.join(sorted(map(get_structure_key, _list_summands(tree))))})"
    keys = list(map(get_structure_key, tree.operands))
    if tree.primitive in ("multiply", "min", "max"):
        keys.sort()
    return f"{tree.primitive}({','.join(keys)})"


def _list_summands(tree: Tree) -> list[Tree]:
    if isinstance(tree, Call) and tree.primitive in ("add", "subtract"):
        return _list_summands(tree.operands[0]) + _list_summands(tree.operands[1])
    return [tree]


class Archive(dict[str, Individual]):
    """Maps a structure key to its best individual."""

    def add_individuals(self, individuals: Iterable[Individual]) -> None:
        """Add `individuals`. Of two with the same tree, each group keeps its better values."""
        for individual in individuals:
            key = get_structure_key(individual.tree)
            old = self.setdefault(key, individual)
            if get_structure(old.tree) == get_structure(individual.tree):
                individual = old._replace(fit=old.fit.merge_groups(individual.fit))
            if individual.description_length < old.description_length:
                self[key] = individual


class ParentSelector:
    """Selects each fit of a structure as a parent at most once."""

    def __init__(self, settings: SearchSettings, random: Random) -> None:
        self._settings, self._random = settings, random
        self._used_lengths = defaultdict[str, list[float]](list)

    def mark_used(self, parent: Individual) -> None:
        self._used_lengths[get_structure_key(parent.tree)].append(parent.description_length)

    def select_parent(self, archive: Archive, is_elite: bool) -> tuple[Individual, Tree] | None:
        """Return an unused individual of `archive`, and a donor for crossover.

        The best one of each size takes part in the selection. If `is_elite`, the best of all wins.
        """
        by_size: dict[int, Individual] = {}
        for key, individual in sorted(archive.items(), key=lambda item: item[1].description_length):
            differences = (individual.description_length - used for used in self._used_lengths[key])
            if all(abs(difference) > MIN_FIT_DIFFERENCE_NATS for difference in differences):
                by_size.setdefault(individual.fit.size, individual)
        candidates = list(by_size.values())
        if not candidates:
            return None
        lengths = np.array([candidate.description_length for candidate in candidates])
        selection_cdf = compute_selection_cdf(lengths, self._settings).tolist()
        parent, donor = self._random.choices(candidates, cum_weights=selection_cdf, k=2)
        if is_elite:
            parent = candidates[0]
        self.mark_used(parent)
        return parent, donor.tree
