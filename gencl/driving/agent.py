"""The driver agent: its contexts, rules, car, noise and safeguards."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from gencl.driving.car import PEDAL_PER_MS2
from gencl.driving.factors import (
    Factors,
)
from gencl.driving.hierarchy import RESPONSE_TIME, SENTINEL_PREFIX, get_sentinel_name
from gencl.driving.lanes.decisions import lower_decisions
from gencl.driving.lowering import lower_agent, lower_rule
from gencl.driving.noise import Noise
from gencl.driving.outputs import DECISION_OUTPUTS
from gencl.driving.safeguards.parameters import SITUATION_INPUTS, Safeguards
from gencl.driving.signals import (
    SIGNALS,
    find_situations,
)
from gencl.rules.policy import Policy
from gencl.rules.program import (
    Program,
    find_dependencies,
    list_program_constants,
    slice_program,
)
from gencl.rules.tree import (
    TRUE,
    Constant,
    Tree,
    build_call,
    find_names,
)

Transitions = Literal["competing", "direct"]


@dataclass(frozen=True)
class Agent(Policy):
    """A hierarchy of contexts with their rules, and a car model.

    `rules` holds a context's action under the context's name, and its sentinel under
    `get_sentinel_name(context)`. Under RESPONSE_TIME it may hold the time constant, in s, with
    which the acceleration follows the command.

    Every major context (a child of the root) has a sentinel. A deeper context either has one too,
    and overrides its parent while that holds, or is called by name from its parent's action.

    Cruise rules are calibrated for `usual_limit_kmh`. Under another limit the speed that they read
    is scaled in proportion, so that a habit such as driving 10 % above the limit generalises.
    """

    parents: Mapping[str, str | None]  # Each context follows its parent; siblings by priority.
    car: Program  # Computes `acceleration` from `command`.
    transitions: Transitions = "competing"
    signals: Program = field(default_factory=lambda: SIGNALS)
    default_contexts: frozenset[str] = frozenset()  # Contexts with default, not learned, rules.
    usual_limit_kmh: float | None = None  # None: speed limits are ignored.
    noise: Noise | None = None  # None: the seed has no effect.
    factors: Factors | None = None  # None: the rules apply unscaled.
    safeguards: Safeguards | None = None  # None: the rules drive alone, as they do in training.
    # The logarithm of a hazard rate, by context. Without any, the simulator changes lanes.
    decisions: Program = field(default_factory=dict)
    is_truck: bool = False  # A truck drives no faster under a limit above `usual_limit_kmh`.

    @property
    def root(self) -> str:
        return next(iter(self.parents))

    @property
    def major_contexts(self) -> list[str]:
        """The root and its children."""
        return [self.root, *self.get_children(self.root)]

    @property
    def context_names(self) -> list[str]:
        """The name of each value of the program's `context`, which says what is in control."""
        return [*self.major_contexts, *(self.safeguards.context_names if self.safeguards else ())]

    @property
    def default_context_names(self) -> list[str]:
        """Those of `context_names` whose rules were not learned."""
        return [
            name
            for name in self.context_names
            if name in self.default_contexts or name not in self.parents
        ]

    @property
    def parameter_statements(self) -> Program:
        """The statements whose constants are specific to the driver: rules and factors."""
        return {**self.rules, **(self.factors.build_statements() if self.factors else {})}

    @property
    def constants(self) -> list[float]:
        """The constants of `parameter_statements`, in program order."""
        return list_program_constants(self.parameter_statements)

    @cached_property
    def _live_names(self) -> set[str]:
        """The names that `acceleration` depends on through the rules."""
        return find_dependencies(
            replace(self, safeguards=None, noise=None).build_program(), ["acceleration"]
        )

    def get_children(self, context: str) -> list[str]:
        return [name for name, parent in self.parents.items() if parent == context]

    def get_descendants(self, context: str) -> list[str]:
        return [
            name
            for child in self.get_children(context)
            for name in (child, *self.get_descendants(child))
        ]

    def get_callable_rules(self, rule: str) -> list[str]:
        return [
            name for name in self.get_children(rule) if get_sentinel_name(name) not in self.rules
        ]

    def get_condition_rules(self, rule: str) -> list[str]:
        sentinel = get_sentinel_name(rule)
        return [sentinel] if sentinel in self.rules else []

    def find_context_situations(self, context: str) -> set[str]:
        """Return the situations that the sentinels of `context` and of its ancestors read."""
        parent = self.parents[context]
        if not parent:
            return set()
        sentinel = self.rules.get(get_sentinel_name(context), TRUE)
        situations = find_situations(find_names(sentinel), self.signals)
        return situations | self.find_context_situations(parent)

    def depends_on(self, name: str) -> bool:
        """Return whether the rules or the car depend on the input or statement `name`."""
        return name in self._live_names

    def convert_to_command(self, acceleration: Tree) -> Tree:
        """Return the rule `acceleration`, in m/s², converted to the command unit of the car."""
        if "throttle" in self.car:
            return build_call("multiply", Constant(PEDAL_PER_MS2), acceleration)
        return acceleration

    def remove_contexts(self, contexts: set[str]) -> "Agent":
        """Return the agent without `contexts`, their descendants, and parents left empty."""
        parents: dict[str, str | None] = {}
        for name, parent in self.parents.items():
            if name not in contexts and (parent is None or parent in parents):
                parents[name] = parent
        retained = {*parents, RESPONSE_TIME}
        rules = {
            name: tree
            for name, tree in self.rules.items()
            if name.removeprefix(SENTINEL_PREFIX) in retained
        }
        empty_leaves = {
            name for name in parents if name not in rules and name not in parents.values()
        }
        if rules and empty_leaves:
            return self.remove_contexts(contexts | empty_leaves)
        return replace(
            self,
            parents=parents,
            rules=rules,
            default_contexts=self.default_contexts & set(parents),
        )

    def remove_response_time(self) -> "Agent":
        """Return the agent without the lag between its command and its acceleration."""
        rules = {name: tree for name, tree in self.rules.items() if name != RESPONSE_TIME}
        return replace(self, rules=rules)

    def remove_safeguards(self, situations: Collection[str]) -> "Agent":
        """Return the agent without the safeguards of `situations`.

        It simulates faster, and drives the same where those do not occur.
        """
        if not self.safeguards:
            return self
        kept = tuple(key for key in self.safeguards.situations if key not in situations)
        return replace(self, safeguards=self.safeguards.model_copy(update={"situations": kept}))

    def restrict_safeguards(self) -> "Agent":
        """Return the agent without the safeguards of situations that it has no rules for."""
        return self.remove_safeguards(
            [key for key, name in SITUATION_INPUTS.items() if not self.depends_on(name)]
        )

    def remove_unused(self) -> "Agent":
        """Return the agent without the contexts and signals that cannot affect its output."""
        unused_contexts = {
            name
            for name in self.parents
            if self._live_names.isdisjoint([name, *self.get_descendants(name)])
        }
        agent = self.remove_contexts(unused_contexts)
        referenced = set().union(*map(find_names, (*agent.rules.values(), *agent.car.values())))
        return replace(agent, signals=slice_program(self.signals, referenced))

    def lower_rule(self, rule: str, tree: Tree) -> Tree:
        return lower_rule(self, rule, tree)

    def build_program(self) -> Program:
        """Return the program of one step, from the inputs to `acceleration` and `context`."""
        return lower_agent(self)

    def build_output_program(self) -> Program:
        """Return `build_program` followed by the decisions, so that it assigns all of OUTPUTS."""
        program = self.build_program()
        if not self.decisions:
            return {**program, **{o.statement: Constant(0) for o in DECISION_OUTPUTS.values()}}
        return {**program, **lower_decisions(self.decisions, has_generator=bool(self.noise))}
