"""The dissertation's genetic programming: a population of candidates for one rule."""

from collections.abc import Sequence
from typing import Generic

import numpy as np

from gencl.engine.assembly import to_int32
from gencl.engine.encoding import Genome, decode_tree, encode_trees
from gencl.engine.simd import Floats, Integers
from gencl.evolution.classic.evaluation import CandidateEvaluator
from gencl.evolution.classic.initialization import (
    build_grammar,
    count_tree_nodes,
    initialize_population,
)
from gencl.evolution.classic.settings import ClassicSettings
from gencl.evolution.classic.variation import VariationRates, breed_offspring
from gencl.evolution.seeds import derive_seed
from gencl.evolution.selection import compute_selection_cdf
from gencl.evolution.task import GenerationStats, Task
from gencl.rules.policy import AnyPolicy
from gencl.rules.primitives import ValueType
from gencl.rules.tree import Tree, count_nodes

STARTER_FRACTION = 0.5  # The part of the initial population that is copies of starters, if any.


class Population(Generic[AnyPolicy]):
    """Candidates for `rule`, sorted best first. Call `set_policy` before `run_generations`."""

    def __init__(
        self,
        rule: str,
        task: Task,
        settings: ClassicSettings,
        starters: Sequence[Tree],
        seed: int,
    ) -> None:
        self.rule = rule
        self.task = task
        self.settings = settings
        self.starters = starters
        self.seed = seed
        self.max_node_count = max([settings.max_nodes, *map(count_nodes, starters)])
        self.history: list[GenerationStats] = []
        self.evaluation_count = 0
        self.policy: AnyPolicy | None = None
        self.fitness: Floats = np.zeros(1, np.float32)

    def set_policy(self, policy: AnyPolicy) -> None:
        """Evaluate all individuals, and all later offspring, with the other rules of `policy`.

        The first call creates the initial population. A later call replaces the worst individual
        by the policy's current rule.
        """
        if policy == self.policy:
            return
        self.engine = self.task.environment.build_engine(
            policy.build_program(), self.rule, self.max_node_count
        )
        self.evaluator = CandidateEvaluator(self.engine, self.rule, self.max_node_count)
        if self.policy is None:
            self._initialize_genome(policy)
        else:
            self._write_trees([policy.rules[self.rule]], self.settings.population - 1)
        self.policy = policy
        self._replace_population(self.genome, np.full(self.settings.population, -1))
        if not self.history:
            self._record_generation()

    def run_generations(self, generation_count: int) -> AnyPolicy:
        """Evolve for `generation_count` generations and return the policy with the best rule."""
        settings = self.settings
        rates = VariationRates(
            settings.crossover_rate, settings.mutation_rate, settings.node_mutation_share
        )
        for _ in range(generation_count):
            offspring = self._allocate_genome()
            clone_sources = np.empty(settings.population, np.int32)
            selection_cdf = compute_selection_cdf(self.fitness, settings)
            seed = derive_seed(self.seed, len(self.history))
            breed_offspring(
                self.genome, selection_cdf, offspring, clone_sources, self.grammar, rates, seed
            )
            elite_indices = np.unique(self.fitness, return_index=True)[1][: settings.elites]
            elite_count = len(elite_indices)
            offspring.symbols[:elite_count] = self.genome.symbols[elite_indices]
            offspring.values[:elite_count] = self.genome.values[elite_indices]
            clone_sources[:elite_count] = elite_indices
            self._replace_population(offspring, clone_sources)
            self._record_generation()
        assert self.policy
        self.policy = self.policy.replace_rules({self.rule: self.decode_individual(0)})
        return self.policy

    def decode_individual(self, index: int) -> Tree:
        return decode_tree(
            self.genome.symbols[index], self.genome.values[index], list(self.engine.slots)
        )

    def _initialize_genome(self, policy: AnyPolicy) -> None:
        allowed_signals = self.settings.signals or self.task.signals
        scope = {
            name: value_type
            for name, value_type in self.task.signals.items()
            if name in allowed_signals
        }
        scope |= dict.fromkeys(policy.get_callable_rules(self.rule), ValueType.NUMBER)
        self.grammar = build_grammar(scope, self.engine.slots, self.settings)
        self.genome = self._allocate_genome()
        result_type = int(policy.rules[self.rule].value_type)
        initialize_population(
            self.genome, result_type, self.settings.initial_depth, self.grammar, self.seed
        )
        if self.starters:
            seeded_count = int(self.settings.population * STARTER_FRACTION)
            copy_count = max(1, seeded_count // len(self.starters))
            self._write_trees([*self.starters] * copy_count, 0)

    def _write_trees(self, trees: Sequence[Tree], start: int) -> None:
        """Overwrite the individuals from index `start` with as many of `trees` as fit."""
        trees = trees[: self.settings.population - start]
        symbols, values = encode_trees(trees, self.engine.slots, self.max_node_count)
        self.genome.symbols[start : start + len(trees)] = symbols
        self.genome.values[start : start + len(trees)] = values

    def _allocate_genome(self) -> Genome:
        shape = (self.settings.population, self.max_node_count)
        return Genome(np.zeros(shape, np.int32), np.zeros(shape, np.float32))

    def _replace_population(self, genome: Genome, clone_sources: Integers) -> None:
        """Evaluate `genome`, sort it by fitness and then by size, and make it the population.

        If `clone_sources[i]` is not negative, individual `i` reuses the fitness at that index.
        """
        node_counts = count_tree_nodes(genome.symbols)
        fitness = self.fitness[clone_sources]
        new_indices = to_int32(np.flatnonzero(clone_sources < 0))
        fitness[new_indices] = self.evaluator.compute_losses(genome, new_indices)
        self.evaluation_count += len(new_indices)
        order = np.lexsort((node_counts, fitness))
        self.genome = Genome(genome.symbols[order], genome.values[order])
        self.fitness = fitness[order]
        self.node_counts = node_counts[order]

    def _record_generation(self) -> None:
        self.history.append(
            GenerationStats(
                best_fitness=float(self.fitness[0]),
                mean_fitness=float(self.fitness.mean()),
                best_size=int(self.node_counts[0]),
                mean_size=float(self.node_counts.mean()),
                evaluation_count=self.evaluation_count,
            )
        )
