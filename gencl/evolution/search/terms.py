"""The terms: small trees that a mutation can add to an action, or multiply into it.

Each template is instantiated in every possible way. Its names are placeholders:

    X, Y     any numeric signal
    P        a signal that is never negative
    N        a signal that can be negative
    B        a Boolean signal
    a        a parameter that starts at a quantile of X
    w        a parameter that starts at the width of the typical range of X
    c        a parameter that starts at a small positive value on the scale of P
    o        a parameter that starts at 0

`Domain.extra_terms` may also use the placeholders of `Domain.signal_pools` and
`Domain.sampled_parameters`.
"""

import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence

from gencl.evolution.search.signal_samples import SignalSamples
from gencl.rules.intervals import divides_near_zero
from gencl.rules.primitives import PRIMITIVES, ValueType
from gencl.rules.text import parse_rule
from gencl.rules.tree import Call, Constant, Name, Tree, list_nodes, transform_tree

TERM_TEMPLATES = (
    "X",
    "X * Y",
    "X / P",
    "X / (P + c)",
    "1 / (P + c)",
    "max(a, X)",
    "min(a, X)",
    "sqrt(P)",
    "abs(N)",
    "log(P)",
    "1 if B else 0",
    "blend(degree(X, a - w, a), 1, 0)",
)
UNIT_TERM = Constant(1)


def build_terms(
    samples: SignalSamples,
    function_sets: Collection[str],
    templates: Sequence[str] = TERM_TEMPLATES,
) -> list[Tree]:
    """Return the instances of `templates` that use only `function_sets` and have safe divisors."""
    domain = samples.task.domain
    signals = samples.numeric_signals
    pools = {
        "X": signals,
        "Y": signals,
        "P": [name for name in signals if samples.quantiles[name][0] >= 0],
        "N": [name for name in signals if samples.quantiles[name][0] < 0],
        "B": samples.boolean_signals,
    }
    for placeholder, pool in domain.signal_pools.items():
        pools[placeholder] = [name for name in signals if name in pool]
    scope = dict.fromkeys((*pools, *"awco", *domain.sampled_parameters), ValueType.NUMBER)
    trees = [parse_rule(text, scope | {"B": ValueType.BOOLEAN}) for text in templates]
    return [
        term
        for template in trees
        if uses_only(template, function_sets)
        for term in _instantiate_template(template, pools, samples)
        if not divides_near_zero(term, domain.ranges)
    ]


def uses_only(tree: Tree, function_sets: Collection[str]) -> bool:
    """Return whether every primitive of `tree` is in one of `function_sets`."""
    return all(
        PRIMITIVES[node.primitive].function_set in function_sets
        for node in list_nodes(tree)
        if isinstance(node, Call)
    )


def _instantiate_template(
    template: Tree, pools: Mapping[str, Sequence[str]], samples: SignalSamples
) -> Iterator[Tree]:
    names = list(
        dict.fromkeys(node.name for node in list_nodes(template) if isinstance(node, Name))
    )
    signal_names = [name for name in names if name in pools]
    parameter_names = [name for name in names if name not in pools]
    for choice in itertools.product(*map(pools.__getitem__, signal_names)):
        signals = dict(zip(signal_names, choice, strict=True))
        if signals.get("X", "") > signals.get("Y", "~") or signals.get("X", "") == signals.get("P"):
            continue  # A duplicate of Y * X, or a signal divided by itself.
        options = [_list_initial_values(name, signals, samples) for name in parameter_names]
        for values in itertools.product(*options):
            yield _substitute_names(
                template, signals, dict(zip(parameter_names, values, strict=True)), samples
            )


def _list_initial_values(
    name: str, signals: Mapping[str, str], samples: SignalSamples
) -> Sequence[float]:
    match name:
        case "a":
            return samples.list_knots(signals["X"])
        case "w":
            low, high = samples.typical_ranges[signals["X"]]
            return [(high - low) / 2]
        case "c":
            low, _ = samples.task.domain.ranges.get(signals["P"], (0, 0))
            return [samples.typical_ranges[signals["P"]][1] / 4 - min(low, 0)]
        case "o":
            return [0]
    return samples.list_knots(samples.task.domain.sampled_parameters[name])


def _substitute_names(
    template: Tree, signals: Mapping[str, str], values: Mapping[str, float], samples: SignalSamples
) -> Tree:
    def substitute_name(node: Tree) -> Tree:
        if not isinstance(node, Name):
            return node
        if node.name in signals:
            return Name(signals[node.name], node.value_type)
        return samples.build_parameter(values[node.name])

    return transform_tree(template, substitute_name)
