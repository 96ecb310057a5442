"""The search for the structure of one rule.

Each generation expands a few parents: their mutations are ranked, and the parameters of only the
best are optimized. The result is the feasible rule with the minimum description length.
"""

import itertools
import math
from collections.abc import Sequence
from functools import cached_property
from random import Random
from typing import NamedTuple

import numpy as np

from gencl.engine.threads import map_parallel
from gencl.evolution.optimization.fit import Fit
from gencl.evolution.optimization.optimizer import ParameterOptimizer
from gencl.evolution.optimization.parameters import get_structure
from gencl.evolution.search.archive import Archive, ParentSelector, get_structure_key
from gencl.evolution.search.condition_mutation import list_neighbours
from gencl.evolution.search.description_length import compute_description_length
from gencl.evolution.search.edits import perturb_parameters
from gencl.evolution.search.mutation import Mutator
from gencl.evolution.search.pareto_front import MIN_IMPROVEMENT_NATS, Individual, ParetoFront
from gencl.evolution.search.settings import SearchSettings
from gencl.evolution.search.signal_samples import SignalSamples
from gencl.evolution.task import GenerationStats, Task
from gencl.rules.policy import AnyPolicy, Policy
from gencl.rules.tree import Constant, Tree, count_nodes, find_stateful_calls

POPULATION_PER_PARENT = 50  # A generation has `population` divided by this many parents.
MAX_STATEFUL_CALLS = 2
RESTART_COUNT = 2  # The additional fits of a starter, from perturbed values.
FITTED_NEIGHBOUR_COUNT = 4  # Of a condition, or of a rule that is being pruned.
# A search ends after this fraction of its generations has brought no improvement.
STAGNATION_FRACTION = 0.2
MIN_REPAIR_GAIN_NATS = 3  # An infeasible child is refitted under constraints if it gains this much.
MAX_REPAIRS = 2  # Per family.
MAX_PRUNING_LOSS_NATS = 2  # The total increase in loss that pruning may cause.
# In a refinement: the penalty for any change of structure, and the weight of the description
# length that the initial rule already had.
STRUCTURE_CHANGE_PENALTY_NATS = 3
READABILITY_WEIGHT = 0.25


class Family(NamedTuple):
    """The results of fitting related trees."""

    fit_count: int
    individuals: list[Individual]
    feasible_individuals: list[Individual]


class RuleSearch:
    """Searches for the structure of `rule` while the other rules of `policy` keep theirs.

    The parameters of the rules in `partners` are optimized together with each candidate, so a
    structure can be selected even if it requires them to change.
    """

    def __init__(
        self,
        task: Task,
        policy: Policy,
        rule: str,
        settings: SearchSettings,
        seed: int,
        partners: Sequence[str] = (),
    ) -> None:
        self.task = task
        self.settings = settings
        self.rules = [rule, *partners]
        self.feasible_front = ParetoFront()
        self.history: list[GenerationStats] = []
        self._policy = policy
        self._random = Random(seed)
        self._base_condition = task.base_conditions.get(rule)
        self._initial_tree = policy.rules[rule]
        self._initial_length = compute_description_length(self._initial_tree, task)
        self._max_node_count = max(
            settings.max_nodes + count_nodes(self._base_condition or Constant(0)),
            count_nodes(self._initial_tree),
        )
        self._optimizer = ParameterOptimizer(task, policy, self.rules)
        self._fit_count = 0
        # Infeasible rules are kept as well, because their children may be feasible.
        self._archive, self._feasible_archive = Archive(), Archive()
        self._selector = ParentSelector(settings, self._random)

    @cached_property
    def _samples(self) -> SignalSamples:
        return SignalSamples(self.task, self._policy, self.rules[0], self.settings.signals)

    @cached_property
    def _mutator(self) -> Mutator:
        objective = self._optimizer.objective
        return Mutator(objective, self._samples, self.settings, self._max_node_count)

    def apply_trees(self, policy: AnyPolicy, trees: Sequence[Tree]) -> AnyPolicy:
        """Return `policy` with the searched rule and its partners replaced by `trees`."""
        return policy.replace_rules(dict(zip(self.rules, trees, strict=True)))

    def run(self, starters: Sequence[Tree]) -> None:
        """Fill `feasible_front` by searching from the trees in `starters`."""
        families = [[tree] for tree in starters if self._is_within_limits(tree)]
        if not self.task.is_refinement:
            for trees in families[1:]:
                trees += [perturb_parameters(trees[0], self._random) for _ in range(RESTART_COUNT)]
        if self.settings.generations and not self._base_condition:
            initial_trees = self._mutator.build_initial_trees()
            families += [[tree] for tree in initial_trees if self._is_within_limits(tree)]
        partners = self._optimizer.initial_trees[1:]
        # The first starter is usually feasible, which spares testing those that are worse.
        seeds: list[Individual] = []
        for batch in (families[:1], families[1:]):
            fitted = map_parallel(lambda trees: self._fit_family(trees, partners), batch)
            seeds += [family.individuals[0] for family in fitted]
            self._add_families(fitted)
        self._record_generation()

        best_lengths, stagnant_count = self._get_best_lengths(), 0
        for generation in range(self.settings.generations):
            if self._base_condition:
                self._add_families(self._climb_hill(self._base_condition))
            else:
                # Every starter is a parent once, since a poor one may be one term from the best.
                parents = self._select_parents(
                    [] if generation or self.task.is_refinement else seeds
                )
                self._add_families(map_parallel(lambda item: self._expand_parent(*item), parents))
            self._record_generation()
            stagnant_count += 1
            lengths = self._get_best_lengths()
            if not self.feasible_front or (lengths < best_lengths - MIN_IMPROVEMENT_NATS).any():
                best_lengths, stagnant_count = lengths, 0
            if stagnant_count >= STAGNATION_FRACTION * self.settings.generations:
                return

    def prune_rule(self) -> Sequence[Tree]:
        """Return the initial rule, without its negligible subtrees, followed by its partners."""
        fit = self._optimizer.fit_trees(self._optimizer.initial_trees, max_steps=0)
        loss_cutoff = fit.negative_log_likelihood + MAX_PRUNING_LOSS_NATS
        while pruned := self._find_pruned_fit(fit, loss_cutoff):
            fit = pruned
        return fit.trees

    def list_alternatives(self) -> list[Individual]:
        """Return the feasible rules that fit better than all smaller ones, by increasing size.

        The search spends little on small rules, so the best one is first pruned step by step.
        """
        front = ParetoFront(self.feasible_front)
        fit = front.best.fit if front.best else None
        while fit and (fit := self._find_pruned_fit(fit, np.inf)):
            front.add_individual(Individual(fit, self._compute_rule_length(fit.trees[0])))
        return front.list_nondominated()

    def _find_pruned_fit(self, fit: Fit, loss_cutoff: float) -> Fit | None:
        """Return the first feasible pruning of `fit` whose loss is below `loss_cutoff`."""
        trees = self._mutator.generate_prunings(fit.trees, self._random)
        for tree in itertools.islice(trees, FITTED_NEIGHBOUR_COUNT):
            pruned = self._optimizer.fit_trees(
                [tree, *fit.trees[1:]], loss_cutoff, fits_partners=False
            )
            is_good = pruned.negative_log_likelihood < loss_cutoff
            if is_good and self._optimizer.constraints.is_feasible(pruned.trees):
                return pruned
        return None

    def _get_best_lengths(self) -> np.ndarray:
        """Return the least description length of all rules, and that of the feasible ones."""
        lengths = (individual.description_length for individual in self._archive.values())
        return np.array([min(lengths, default=np.inf), self.feasible_front.min_description_length])

    def _climb_hill(self, base_condition: Tree) -> list[Family]:
        """Simulate all neighbours of the best condition, which are few, and fit the best."""
        parent = self.feasible_front.best
        if parent is None:
            return []
        partners = parent.fit.trees[1:]

        def compute_length(tree: Tree) -> float:
            fit = self._optimizer.fit_trees([tree, *partners], max_steps=0)
            return fit.negative_log_likelihood + self._compute_rule_length(tree)

        neighbours = [
            tree
            for tree in list_neighbours(
                parent.tree, base_condition, self._samples, self.settings.functions
            )
            if self._is_within_limits(tree) and get_structure_key(tree) not in self._archive
        ]
        best_by_key: dict[str, Tree] = {}
        for index in np.argsort(map_parallel(compute_length, neighbours), kind="stable"):
            best_by_key.setdefault(get_structure_key(neighbours[index]), neighbours[index])
        trees = list(best_by_key.values())[:FITTED_NEIGHBOUR_COUNT]
        return map_parallel(lambda tree: self._fit_family([tree], partners, parent), trees)

    def _select_parents(self, seeds: Sequence[Individual]) -> list[tuple[Individual, Tree, Random]]:
        """Return `seeds`, or else parents from both archives, with donors and random generators."""
        selections = [(seed, self._random.choice(seeds).tree) for seed in seeds]
        for seed in seeds:
            self._selector.mark_used(seed)
        parent_count = math.ceil(self.settings.population / POPULATION_PER_PARENT)
        for index in range(0 if seeds else parent_count):
            for archive in (self._feasible_archive, self._archive)[index % 2 :]:
                if selection := self._selector.select_parent(archive, is_elite=index < 2):
                    selections.append(selection)
                    break
        return [(*selection, Random(self._random.random())) for selection in selections]

    def _expand_parent(self, parent: Individual, donor: Tree, random: Random) -> Family:
        keys: set[str] = set()

        def is_novel(tree: Tree) -> bool:
            key = get_structure_key(tree)
            is_known = key in keys or key in self._archive
            keys.add(key)
            return not is_known and self._is_within_limits(tree)

        slack_nats = self._get_length_cutoff(parent) - parent.description_length
        children = self._mutator.breed_children(
            parent.fit.trees, donor, slack_nats, is_novel, random
        )
        return self._fit_family(children, parent.fit.trees[1:], parent)

    def _is_within_limits(self, tree: Tree) -> bool:
        return tree is self._initial_tree or (
            count_nodes(tree) <= self._max_node_count
            and len(find_stateful_calls(tree)) <= MAX_STATEFUL_CALLS
        )

    def _get_length_cutoff(self, parent: Individual | None) -> float:
        """Return the description length up to which a child of `parent` is useful.

        An infeasible parent can be better than every feasible rule, and its child need not be.
        """
        if parent is None:
            return np.inf
        return max(parent.description_length, self.feasible_front.min_description_length)

    def _fit_family(
        self, trees: Sequence[Tree], partners: Sequence[Tree], parent: Individual | None = None
    ) -> Family:
        """Optimize the parameters of `trees`, for as long as they can be useful."""
        length_cutoff = self._get_length_cutoff(parent)
        is_condition = self._base_condition is not None

        def fit_child(tree: Tree) -> Individual:
            length = self._compute_rule_length(tree)
            fit = self._optimizer.fit_trees(
                [tree, *partners],
                length_cutoff - length,
                scans_thresholds=is_condition,
                fits_partners=is_condition or not parent,  # An action's children change little.
            )
            return Individual(fit, length)

        results = [
            (child, tree)
            for child, tree in zip(map_parallel(fit_child, trees), trees, strict=True)
            if not parent or child.description_length < length_cutoff or not parent.dominates(child)
        ]
        results.sort(key=lambda result: result[0].description_length)

        individuals = [individual for individual, _ in results]
        starts = [[tree, *partners] for _, tree in results]
        return Family(len(trees), individuals, self._select_feasible(individuals, starts))

    def _select_feasible(
        self, individuals: Sequence[Individual], starts: Sequence[Sequence[Tree]]
    ) -> list[Individual]:
        """Return those `individuals`, best first, that improve the front and are feasible.

        Constraints are expensive, so the others are not tested. The best individual, and the best
        whose fit began at feasible `starts`, are refitted under the constraints if necessary.
        """
        constraints = self._optimizer.constraints
        front = ParetoFront(self.feasible_front)
        selected = []
        repair_count = 0
        for rank, (individual, start) in enumerate(zip(individuals, starts, strict=True)):
            if not front.would_admit(individual):
                continue
            if not constraints.is_feasible(individual.fit.trees):
                gain = front.min_description_length - individual.description_length
                is_promising = gain > MIN_REPAIR_GAIN_NATS and repair_count < MAX_REPAIRS
                if not (is_promising and (rank == 0 or constraints.is_feasible(start))):
                    continue
                repair_count += 1
                if not (refit := self._optimizer.fit_feasible_trees(start, individual.fit)):
                    continue
                individual = individual._replace(fit=refit)
            selected.append(individual)
            front.add_individual(individual)
        return selected

    def _compute_rule_length(self, tree: Tree) -> float:
        length = compute_description_length(tree, self.task)
        if not self.task.is_refinement:
            return length
        # The initial rule is already established, so shortening it only improves readability.
        added_length = max(0, length - self._initial_length)
        structure, initial_structure = get_structure(tree), get_structure(self._initial_tree)
        # Writing a ramp as the switch that it imitates changes nothing that was established.
        is_rewrite = not added_length and structure.count("if") > initial_structure.count("if")
        is_changed = structure != initial_structure and not is_rewrite
        penalty = STRUCTURE_CHANGE_PENALTY_NATS if is_changed else 0
        return (1 - READABILITY_WEIGHT) * added_length + penalty + READABILITY_WEIGHT * length

    def _add_families(self, families: Sequence[Family]) -> None:
        for family in families:
            self._fit_count += family.fit_count
            self._archive.add_individuals(family.individuals)
            self._feasible_archive.add_individuals(family.feasible_individuals)
            for individual in family.feasible_individuals:
                self.feasible_front.add_individual(
                    self._feasible_archive[get_structure_key(individual.tree)]
                )

    def _record_generation(self) -> None:
        front = self.feasible_front
        if best := front.best:
            self.history.append(
                GenerationStats(
                    best_fitness=best.fit.error,
                    mean_fitness=float(np.mean([other.fit.error for other in front.values()])),
                    best_size=best.fit.size,
                    mean_size=float(np.mean(list(front))),
                    evaluation_count=self._fit_count,
                )
            )
