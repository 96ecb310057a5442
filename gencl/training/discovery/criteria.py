"""The conditions that a split must meet, besides a shorter description."""

from dataclasses import replace

from gencl.driving.inputs import DISTANCE_PREFIX
from gencl.training.discovery.hierarchy import Hierarchy, Threshold
from gencl.training.discovery.regression import MIN_CONTEXT_SAMPLES, Regression
from gencl.training.discovery.samples import STEPS_PER_SAMPLE, Array
from gencl.training.discovery.tuning import tune_hierarchy

MIN_DISAGREEMENT = 0.3  # between two conditions, as a share of the new one's smaller side
MIN_JUMP_NATS = 20  # by which a boundary must beat each smooth alternative
RAMP_WIDTHS = (1.5, 3)  # of smooth transitions, in standard deviations of the signal


def is_new_boundary(regression: Regression, split: Hierarchy, optional_topics: set[str]) -> bool:
    """Return whether the last context of `split` divides its parent in a new way.

    One that covers its parent counts if it adds a topic outside the parent's `optional_topics`.
    """
    *_, parent, child = lineage = split.list_lineage(split.contexts[-1])
    evaluate_condition = regression.samples.evaluate_condition
    in_parent = evaluate_condition("True")
    for context in lineage[1:-1]:
        in_parent = in_parent & evaluate_condition(str(context.condition))
    mask = evaluate_condition(str(child.condition))
    min_step_count = MIN_CONTEXT_SAMPLES * STEPS_PER_SAMPLE
    if _count_minority(mask[in_parent]) < min_step_count:
        topics = regression.find_topics(split, child) - regression.find_topics(split, parent)
        return mask[in_parent].sum() >= min_step_count and bool(topics - optional_topics)
    # A near copy of a boundary would only refine the timing of the response to it.
    for context in split.contexts[1:-1]:
        other_mask = evaluate_condition(str(context.condition))
        if _is_near_copy(mask[in_parent], other_mask[in_parent]):
            return False
        if isinstance(context.condition, Threshold) and _is_near_copy(mask, other_mask):
            return False
    return True


def has_jump(regression: Regression, split: Hierarchy, optional_topics: set[str]) -> bool:
    """Return whether the last context of `split` beats the smooth alternatives to it.

    In those its threshold is a ramp, or its parent reads its signal if `optional_topics` allow.
    """
    *_, parent, child = split.list_lineage(split.contexts[-1])
    condition = child.condition
    topics = regression.samples.find_condition_topics(str(condition)) & optional_topics
    if not isinstance(condition, Threshold) and not topics:
        return True
    new_topics = regression.find_topics(split, child) - regression.find_topics(split, parent)
    if any(topic.startswith(DISTANCE_PREFIX) for topic in new_topics - optional_topics):
        return True  # A custom distance has no Boolean signal, so only a threshold can add it.
    widened = replace(parent, extra_topics=parent.extra_topics | topics)
    alternatives = [split.remove_context(child, parent.name).put_context(widened)]
    if (
        isinstance(condition, Threshold)
        and condition.signal not in regression.samples.binary_levels
    ):
        spread = regression.compute_spread(split, child, condition.signal)
        ramps = (replace(child, ramp_width=width * spread) for width in RAMP_WIDTHS)
        alternatives += map(split.put_context, ramps)
    if not isinstance(condition, Threshold):
        # The action's delay may have been fitted without the signals that show it.
        split = tune_hierarchy(regression, split)
        alternatives = [tune_hierarchy(regression, alternatives[0])]
    smooth_length = regression.select_best(alternatives).length
    return regression.fit_hierarchy(split).length + MIN_JUMP_NATS < smooth_length


def _count_minority(mask: Array) -> int:
    return int(min(mask.sum(), (~mask).sum()))


def _is_near_copy(mask: Array, other_mask: Array) -> bool:
    return _count_minority(mask == other_mask) < MIN_DISAGREEMENT * _count_minority(mask)
