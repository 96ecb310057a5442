"""A greedy search that splits, moves, merges and removes contexts."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from gencl.config.params import Params
from gencl.config.schema import ContextSettings
from gencl.errors import InputError
from gencl.observer.envelope import has_free_driving
from gencl.observer.episodes import Episodes
from gencl.progress import show_progress
from gencl.training.discovery.criteria import has_jump, is_new_boundary
from gencl.training.discovery.hierarchy import Context, Hierarchy
from gencl.training.discovery.regression import FOLD_COUNT, MIN_CONTEXT_SAMPLES, Regression
from gencl.training.discovery.samples import Samples
from gencl.training.discovery.screening import generate_splits
from gencl.training.discovery.tuning import tune_context, tune_hierarchy

MAX_SAMPLE_MINUTES = 30
MAX_ROUNDS = 10
ROUND_COST_S = 2  # expected duration, for the progress
TUNED_SPLITS_PER_ROUND = 4
LANDMARK_TOPICS = {"light", "turn", "stop"}  # The safeguards find their rules by context.
Edit = tuple[str, Hierarchy]  # with its description


class Discovery:
    """A search for the hierarchy with the least description length on held-out blocks."""

    def __init__(self, episodes: Episodes, params: Params, log: Callable[[str], None]) -> None:
        minutes = min(MAX_SAMPLE_MINUTES, params.learning.sample_minutes)
        self.episodes = episodes.select_training().sample(minutes, params.seed)
        self.samples = Samples(self.episodes)
        has_enough_rows = len(self.samples.rows) >= FOLD_COUNT * MIN_CONTEXT_SAMPLES
        if not has_enough_rows or "speed" not in self.samples.signals:
            raise InputError(
                "Context discovery has too little driving at a varying speed to hold some out for"
                " validation. Add more or longer drives."
            )
        self.regression = Regression(self.samples, params.seed)
        self.params = params
        self.log = log

    def run(self) -> dict[str, ContextSettings]:
        """Return the best hierarchy, as the `contexts` section of the parameters."""
        # The number of rounds is unknown. Three are expected, and others are added as they start.
        costs = {f"round {number}": ROUND_COST_S for number in (1, 2, 3)}
        with threadpool_limits(1), show_progress(costs) as progress:
            best = tune_hierarchy(self.regression, self._build_configured_hierarchy())
            self._log_error("configured contexts", best)
            for number in range(1, MAX_ROUNDS + 1):
                task = f"round {number}"
                progress.set_costs({task: ROUND_COST_S})
                progress.update(task)
                previous = best
                best = self._apply_best_edit(best, self._generate_extensions(best))
                while (
                    edited := self._apply_best_edit(best, self._generate_reductions(best))
                ) != best:
                    best = edited
                progress.finish(task)
                if best == previous:
                    break
        return self._build_settings(self._delegate_following(best))

    def _build_configured_hierarchy(self) -> Hierarchy:
        contexts = []
        for name, parent in self.params.parents.items():
            condition = self.params.contexts[name].episodes
            topics = self._find_configured_topics(name)
            if parent:
                topics -= self.samples.find_condition_topics(condition)
            contexts.append(Context(name, parent, condition, extra_topics=topics))
        return Hierarchy(tuple(contexts))

    def _find_configured_topics(self, name: str) -> frozenset[str]:
        settings = self.params.contexts.get(name)
        return self.samples.find_topics(*(settings and settings.reads) or ())

    def _find_optional_topics(self, hierarchy: Hierarchy, context: Context) -> set[str]:
        """Return the topics that `context` does not read, and may read without a split."""
        topics = set(self.samples.levels)
        if context.parent is None and self.params.contexts[context.name].reads is None:
            topics = set().union(*self.samples.topics.values()) - LANDMARK_TOPICS
        return topics - self.samples.binary_levels - self.regression.find_topics(hierarchy, context)

    def _apply_best_edit(self, hierarchy: Hierarchy, edits: Iterable[Edit]) -> Hierarchy:
        """Return the best of `edits`, tuned, or `hierarchy` if none has a shorter description."""
        descriptions = {edited: description for description, edited in edits}
        if not descriptions:
            return hierarchy
        compute_length = self.regression.compute_total_length
        edited = min(descriptions, key=compute_length)
        best = min(hierarchy, tune_hierarchy(self.regression, edited), edited, key=compute_length)
        if best != hierarchy:
            self._log_error(descriptions[edited], best)
        return best

    def _log_error(self, description: str, hierarchy: Hierarchy) -> None:
        fit = self.regression.fit_hierarchy(replace(hierarchy, correlation=0))
        self.log(f"{description}: validation error {np.abs(fit.residuals_ms2).mean():.2f}")

    def _generate_extensions(self, hierarchy: Hierarchy) -> Iterator[Edit]:
        """Yield each context with one more topic, and the best admissible split."""
        regression = self.regression
        splits = []
        for parent in hierarchy.contexts:
            topics = self._find_optional_topics(hierarchy, parent)
            for topic in sorted(topics):
                widened = replace(parent, extra_topics=parent.extra_topics | {topic})
                yield f"{parent.name} reads {topic}", hierarchy.put_context(widened)
            candidates = map(hierarchy.put_context, generate_splits(regression, hierarchy, parent))
            splits += [(s, topics) for s in candidates if is_new_boundary(regression, s, topics)]
        splits.sort(key=lambda entry: regression.compute_total_length(entry[0]))
        for index, (split, topics) in enumerate(splits):
            if index < TUNED_SPLITS_PER_ROUND:
                split = tune_context(regression, split, split.contexts[-1])
            if (
                regression.compute_total_length(split) < regression.compute_total_length(hierarchy)
                and is_new_boundary(regression, split, topics)
                and has_jump(regression, split, topics)
            ):
                child = split.contexts[-1]
                yield f"added {child.name} ({child.condition})", split
                return

    def _generate_reductions(self, hierarchy: Hierarchy) -> Iterator[Edit]:
        """Yield each removal of a context or a topic, each move, and each merge."""
        find_condition_topics = self.samples.find_condition_topics
        for context in hierarchy.contexts:
            for topic in sorted(context.extra_topics - self._find_configured_topics(context.name)):
                narrowed = replace(context, extra_topics=context.extra_topics - {topic})
                yield f"{context.name} ignores {topic}", hierarchy.put_context(narrowed)
        for context in hierarchy.contexts[1:]:
            yield f"removed {context.name}", hierarchy.remove_context(context, context.parent)
            for parent in hierarchy.contexts:
                if parent.name != context.parent and context not in hierarchy.list_lineage(parent):
                    moved = hierarchy.put_context(replace(context, parent=parent.name))
                    yield f"moved {context.name} into {parent.name}", moved
        for first, second in hierarchy.list_sibling_pairs():
            if find_condition_topics(str(first.condition)) == find_condition_topics(
                str(second.condition)
            ):
                union = replace(first, condition=f"{first.condition} or {second.condition}")
                merged = hierarchy.remove_context(second, first.name).put_context(union)
                yield f"merged {second.name} with {first.name}", merged

    def _delegate_following(self, hierarchy: Hierarchy) -> Hierarchy:
        """Give car following a context, if the root context does it beside other contexts.

        The safeguards would otherwise replace its rule behind a lead with the default one.
        """
        root, *others = hierarchy.contexts
        topics = (self.samples.find_condition_topics(str(other.condition)) for other in others)
        if "lead" not in root.extra_topics or any("lead" in names for names in topics):
            return hierarchy
        if not others or not has_free_driving(self.episodes):
            self.log(
                f"To learn car following, give {root.name} a child with `episodes: lead_ahead`."
            )
            return hierarchy
        following = Context(hierarchy.choose_name("lead_ahead"), root.name, "lead_ahead")
        self.log(f"added {following.name} (lead_ahead), which reads the lead for {root.name}")
        narrowed = replace(root, extra_topics=root.extra_topics - {"lead"})
        return hierarchy.put_context(narrowed).put_context(following)

    def _build_settings(self, hierarchy: Hierarchy) -> dict[str, ContextSettings]:
        contexts = {}
        for context in sorted(hierarchy.contexts, key=lambda c: len(hierarchy.list_lineage(c))):
            settings = self.params.contexts.get(context.name, ContextSettings(episodes=""))
            reads = settings.reads
            topics = context.extra_topics - self.samples.levels
            if reads is None and topics:
                reads = tuple(s for s in self.samples.list_numeric_signals(topics) if s != "speed")
            contexts[context.name] = settings.model_copy(
                update={
                    "parent": context.parent,
                    "episodes": str(context.condition),
                    "reads": reads,
                }
            )
        return contexts
