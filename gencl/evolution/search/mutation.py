"""The variation of an action: screened mutations, and random ones for what screening cannot see."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from random import Random

import numpy as np

from gencl.evolution.optimization.objective import Objective
from gencl.evolution.optimization.parameters import Parameter
from gencl.evolution.search import edits
from gencl.evolution.search.screening import Limits, Screener, TermTable
from gencl.evolution.search.sensitivity import GroupSensitivity, SensitivityAnalyzer
from gencl.evolution.search.settings import SearchSettings
from gencl.evolution.search.signal_samples import SignalSamples
from gencl.evolution.search.sites import Site, list_sites
from gencl.evolution.search.terms import build_terms
from gencl.rules.tree import Name, Tree, build_call, count_nodes, strip_outer_delay

CHILDREN_PER_PARENT = 8
PREDICTION_ERROR_NATS = 2  # A mutation that is predicted to be this much too long is still fitted.
RESTART_SHARE = 0.4  # Of the random mutations. The others add a branch.


class Mutator:
    def __init__(
        self,
        objective: Objective,
        samples: SignalSamples,
        settings: SearchSettings,
        max_node_count: int,
    ) -> None:
        self._samples, self._settings, self._max_node_count = samples, settings, max_node_count
        self._domain = samples.task.domain
        self._zeros = np.zeros(samples.group_count)
        self._extra_terms = build_terms(samples, settings.functions, self._domain.extra_terms)
        terms = build_terms(samples, settings.functions) + self._extra_terms
        self._terms = TermTable(terms, samples)
        self._analyzer = SensitivityAnalyzer(objective, self._terms.trees)

    def build_initial_trees(self) -> list[Tree]:
        """Return a constant, a linear law, and the domain's first term, with zero coefficients."""
        signals = list(map(Name, self._samples.numeric_signals))
        term_lists: list[Sequence[Tree]] = [[], signals, *([t] for t in self._extra_terms[:1])]
        trees = []
        for terms in term_lists:
            tree: Tree = Parameter.from_values(self._zeros)
            for term in terms:
                tree = edits.add_term(tree, term, self._zeros)
            if "memory" in self._settings.functions and self._samples.is_delayable(tree):
                durations_s = self._zeros + self._domain.initial_action_delay_s
                tree = edits.add_memory("delay", tree, durations_s)
            trees.append(tree)
        return trees

    def breed_children(
        self,
        trees: Sequence[Tree],
        donor: Tree,
        slack_nats: float,
        is_novel: Callable[[Tree], bool],
        random: Random,
    ) -> list[Tree]:
        """Return up to CHILDREN_PER_PARENT variations of the first of `trees`.

        `slack_nats` is positive for an infeasible parent: the margin by which it beats every
        feasible rule.
        """
        tree = trees[0]
        sites = list_sites(tree, self._domain)
        groups = self._analyzer.analyze_trees(trees, sites, random)
        spare_node_count = self._max_node_count - count_nodes(tree)
        # The loss does not reward a bound beyond the data, but a constraint often needs one.
        limits = Limits(spare_node_count, slack_nats + PREDICTION_ERROR_NATS, slack_nats > 0)
        screened = filter(is_novel, self._screen_mutations(tree, sites, groups, limits))
        children: list[Tree] = []
        for _ in range(CHILDREN_PER_PARENT):
            if random.random() < self._settings.crossover_rate:
                children += filter(is_novel, [self._cross_trees(tree, sites, donor, random)])
            elif random.random() >= self._settings.node_mutation_share:
                children += itertools.islice(screened, 1)
            elif random.random() < RESTART_SHARE:
                children.append(edits.perturb_parameters(tree, random))
            else:
                children += filter(is_novel, self._add_branch(tree, sites, groups, random))
        return children

    def generate_prunings(self, trees: Sequence[Tree], random: Random) -> Iterator[Tree]:
        """Yield the mutations that make the first of `trees` smaller, best first."""
        sites = list_sites(trees[0], self._domain)
        groups = self._analyzer.analyze_trees(trees, sites, random)
        return self._screen_mutations(trees[0], sites, groups, Limits(-1, np.inf))

    def _screen_mutations(
        self, tree: Tree, sites: Sequence[Site], groups: Sequence[GroupSensitivity], limits: Limits
    ) -> Iterator[Tree]:
        if not groups:
            return
        with np.errstate(all="ignore"):
            screener = Screener(tree, sites, groups, self._terms, limits)
            proposals = screener.propose_mutations(self._settings.functions)
        for _, site, build_subtree in proposals:
            yield edits.replace_node(tree, site.indices.start, build_subtree())

    def _cross_trees(self, tree: Tree, sites: Sequence[Site], donor: Tree, random: Random) -> Tree:
        """Replace a subtree of `tree` by one of `donor`, or add that with a zero coefficient."""
        site = _draw_site(sites, random)
        subtree = _draw_site(list_sites(donor, self._domain), random).node
        extended = edits.add_term(site.node, subtree, self._zeros)
        return edits.replace_node(tree, site.indices.start, random.choice([extended, subtree]))

    def _add_branch(
        self, tree: Tree, sites: Sequence[Site], groups: Sequence[GroupSensitivity], random: Random
    ) -> Iterator[Tree]:
        """Bound a subtree by a random line in one term, which is active on some of the samples."""
        terms = self._terms
        has_samples = groups and all(len(group.costates) for group in groups)
        if not has_samples or len(terms.trees) < 2 or "extremes" not in self._settings.functions:
            return
        body = next(site for site in sites if site.node is strip_outer_delay(tree))
        site = random.choice([body, _draw_site(sites, random)])
        (term,) = random.choices(
            range(1, len(terms.trees)), np.exp(-terms.lengths[1:] / 2).tolist()
        )
        relative_slope = random.choice((-1, 1)) * 10 ** random.uniform(-0.7, 0.5)
        active_share = random.uniform(0.05, 0.5)
        primitive, level = random.choice((("max", active_share), ("min", 1 - active_share)))
        slopes, intercepts = np.zeros((2, len(groups)))
        for index, group in enumerate(groups):
            x, y = group.term_values[::5, term], group.node_values[::5, site.indices.start]
            slopes[index] = relative_slope * y.std() / (x.std() + 1e-6)
            intercepts[index] = np.sort(y - slopes[index] * x)[int(level * len(x))]
        line = edits.add_term(Parameter.from_values(intercepts), terms.trees[term], slopes)
        yield edits.replace_node(tree, site.indices.start, build_call(primitive, site.node, line))


def _draw_site(sites: Sequence[Site], random: Random) -> Site:
    return random.choice([site for site in sites if not site.is_opaque])
