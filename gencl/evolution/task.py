"""The input of a search: the problem definition and the prior knowledge about its domain."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gencl.engine.environment import Environment
from gencl.rules.intervals import Interval
from gencl.rules.policy import Policy
from gencl.rules.primitives import STEP_S
from gencl.rules.program import Program
from gencl.rules.text import Scope
from gencl.rules.tree import Tree


@dataclass(frozen=True)
class Domain:
    """Prior knowledge about the signals of a problem. The defaults assume nothing."""

    ranges: Mapping[str, Interval] = field(default_factory=dict)
    """The possible values of each signal, used to detect divisors that can approach zero."""
    slow_signals: Collection[str] = ()
    """Signals that easily correlate with low-frequency noise, so reading one is penalized."""
    piecewise_constant_signals: Collection[str] = ()
    """Signals whose thresholds have no gradient and are fitted by a grid scan."""
    implicit_signals: Collection[str] = ()
    """Variables that a primitive reads without an operand. They are sampled with the signals."""

    # Mutation of actions. `search.terms` describes the template syntax.
    extra_terms: Sequence[str] = ()
    """Additional term templates."""
    signal_pools: Mapping[str, Collection[str]] = field(default_factory=dict)
    """Placeholders of `extra_terms` that become a signal, with the signals to choose from."""
    sampled_parameters: Mapping[str, str] = field(default_factory=dict)
    """Placeholders of `extra_terms` that become a parameter, with the implicit signal whose
    quantiles initialize it."""
    opaque_primitives: Collection[str] = ()
    """The domain's nonlinear primitives. Mutation adds only constants inside their operands, since
    a term would destroy their physical meaning."""

    # Mutation of conditions.
    required_signals: Collection[str] = ()
    """Signals that a mutation may not remove from a condition."""
    unbounded_signals: Collection[str] = ()
    """Signals on which a mutation may not add a bound."""
    no_positive_lower_bound_signals: Collection[str] = ()
    """Signals for which a mutation may add `signal > bound` only with a negative bound."""

    # Delays.
    delayable_signals: Collection[str] = ()
    """Signals that a rule may read with a delay."""
    initial_action_delay_s: float = STEP_S
    """The initial value of the delay around an action of the initial population."""
    initial_condition_delay_s: float = STEP_S
    """The initial value of a delay that a mutation puts around a condition."""


@dataclass(frozen=True)
class Task:
    """The problem of minimizing the cost in `environment`, subject to `constraints`."""

    environment: Environment
    signals: Scope
    """The signals that rules may read."""
    sample_sizes: Sequence[float] = (100,)
    """The effective sample size of each group of episodes."""
    constraints: Environment | None = None
    """An environment in which a feasible policy has zero cost."""
    deploy_policy: Callable[[Any], Policy] = lambda policy: policy
    """Returns a policy in the form to which `constraints` apply, with the same rules."""
    domain: Domain = field(default_factory=Domain)
    known_laws: Sequence[Tree] = ()
    """Reference rules. A structure that is similar to one has a shorter description length."""
    is_refinement: bool = False
    """Whether the policy's current structures are already established, for example on other data.
    Changing one is then penalized, and shortening one saves little description length."""
    base_conditions: Program = field(default_factory=dict)
    """For each condition rule, the condition that the search may restrict but not extend."""

    def compute_loss(self, policy: Policy) -> float:
        return self.environment.build_engine(policy.build_program()).compute_loss()


class GenerationStats(NamedTuple):
    best_fitness: float
    mean_fitness: float
    best_size: int
    mean_size: float
    evaluation_count: int = 0  # The candidates evaluated so far. Format 2 did not store it.


History = Sequence[GenerationStats]


def append_history(histories: dict[str, History], rule: str, history: History) -> None:
    """Add the `history` of `rule`, with evaluation counts that continue those of `histories`."""
    offset = max((row.evaluation_count for rows in histories.values() for row in rows), default=0)
    histories[rule] = [
        row._replace(evaluation_count=offset + row.evaluation_count) for row in history
    ]
