"""The agent file: versioned YAML that stores every rule as text."""

import operator
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Literal, Self

import yaml
from pydantic import Field, TypeAdapter, field_validator, model_validator

from gencl.driving.agent import Agent, Transitions
from gencl.driving.car import CAR_SCOPE
from gencl.driving.completion import complete_agent
from gencl.driving.description import describe_agent
from gencl.driving.envelope import Envelope
from gencl.driving.factors import Factors
from gencl.driving.hierarchy import (
    NAME_PATTERN,
    RESPONSE_TIME,
    check_name,
    get_sentinel_name,
    sort_hierarchy,
)
from gencl.driving.inputs import DISTANCE_PREFIX, EVERYONE, LEVEL_PREFIX, is_custom_input
from gencl.driving.lanes.decisions import SIDE_BY_CONTEXT
from gencl.driving.lanes.signals import LANE_SIGNAL_SCOPE
from gencl.driving.noise import Noise
from gencl.driving.reward import Optimization
from gencl.driving.safeguards.parameters import Safeguards
from gencl.driving.signals import (
    FORMAT_1_SIGNALS,
    INPUT_SCOPE,
    SIGNALS,
    build_custom_signals,
    find_custom_inputs,
    get_custom_name,
    merge_signals,
)
from gencl.errors import InputError
from gencl.files import build_file_stems, hash_json, write_text
from gencl.rules.primitives import ValueType
from gencl.rules.program import Program, get_scope, parse_cached_rule, parse_program
from gencl.rules.text import RuleError, Scope, format_rule
from gencl.rules.tree import Constant, Tree, find_names, list_constants
from gencl.settings import Settings, parse_yaml, read_yaml, validate_settings

FORMAT_VERSION = 3
COMMON_SENSE = Path(__file__).with_name("common_sense.yaml")
CUSTOM_INPUT_PATTERN = f"^({LEVEL_PREFIX}|{DISTANCE_PREFIX}){NAME_PATTERN.pattern}$"
DECISION_PATTERN = f"^({'|'.join(SIDE_BY_CONTEXT)})$"
CAR_OUTPUTS = ("throttle", "brake", "acceleration")  # Reserved names that `car` may assign.


class ContextDefinition(Settings):
    parent: str | None = None
    when: str | None = None  # The sentinel.
    do: str | None = None  # The action.
    learned: Literal[False] | None = None  # False for a default rule, otherwise omitted.

    @field_validator("learned", mode="before")
    @classmethod
    def _normalize_learned(cls, value: object) -> object:
        """Return None for `learned: true`, which is equivalent to omitting the key."""
        return None if value is None or TypeAdapter(bool).validate_python(value) else False


class Alternative(Settings):
    """An action from a context's Pareto front that passed the safety test."""

    nodes: int
    error: float  # On the training drives.
    do: str


class TrainingMetadata(Settings):
    study: str
    simulated: bool
    seed: int
    episodes: int
    minutes: float
    fitness: float | None = None  # The training error, with the study's fitness weights.
    envelope: Envelope
    notes: tuple[str, ...] = ()
    optimized: Optimization | None = None  # Set if the agent is no longer an imitation.
    passed: str | None = None  # The agent's hash when it passed the safety test; detects edits.
    front: dict[str, tuple[Alternative, ...]] | None = None  # By context, shortest rule first.


class AgentFile(Settings):
    format: int
    driver: str = EVERYONE
    training: TrainingMetadata | None = None
    transitions: Transitions = "competing"
    response_s: float | None = Field(default=None, ge=0, le=10)
    usual_limit_kmh: float | None = Field(default=None, ge=1, le=1000)
    factors: Factors | None = None
    chance: Noise | None = None
    safeguards: Safeguards | None = None
    own_inputs: tuple[Annotated[str, Field(pattern=CUSTOM_INPUT_PATTERN)], ...] = ()
    signals: dict[str, str] | None = None  # None: the standard signals, plus one per custom input.
    contexts: dict[str, ContextDefinition]
    # These two are omitted at their defaults, so that older files keep their hash.
    decisions: dict[Annotated[str, Field(pattern=DECISION_PATTERN)], str] = Field(
        default={}, exclude_if=operator.not_
    )
    truck: bool = Field(default=False, exclude_if=operator.not_)
    # This key is required and written last, so that a truncated file fails validation.
    car: dict[str, str]

    @staticmethod
    def from_agent(
        agent: Agent, driver: str = EVERYONE, training: TrainingMetadata | None = None
    ) -> "AgentFile":
        expressions = _format_program(agent.rules)
        contexts = {
            name: ContextDefinition(
                parent=parent,
                when=expressions.get(get_sentinel_name(name)),
                do=expressions.get(name),
                learned=False if name in agent.default_contexts else None,
            )
            for name, parent in agent.parents.items()
        }
        custom_inputs = set(find_custom_inputs(agent.signals))
        if training:
            # Callers may still pass a recorded custom input that the final rules do not read.
            custom_inputs.update(filter(is_custom_input, training.envelope.ranges))
        response_s = None
        if RESPONSE_TIME in agent.rules:
            response_s = list_constants(agent.rules[RESPONSE_TIME])[0]
        return AgentFile(
            format=FORMAT_VERSION,
            driver=driver,
            training=training,
            transitions=agent.transitions,
            response_s=response_s,
            usual_limit_kmh=agent.usual_limit_kmh,
            factors=agent.factors,
            chance=agent.noise,
            safeguards=agent.safeguards,
            own_inputs=tuple(sorted(custom_inputs)),
            signals=None if agent.signals == SIGNALS else _format_program(agent.signals),
            contexts=contexts,
            decisions=_format_program(agent.decisions),
            truck=agent.is_truck,
            car=_format_program(agent.car),
        )

    @staticmethod
    def load(path: Path) -> "AgentFile":
        """Read and validate the file at `path`, and add default rules for unhandled situations."""
        content = read_yaml(path)
        if "format" not in content:
            raise InputError(f"{path}: this is not an agent file: it has no `format` key.")
        if content["format"] not in map(str, range(1, FORMAT_VERSION + 1)):
            raise InputError(
                f"{path}: format: this version of gencl reads formats 1 to {FORMAT_VERSION}, "
                f"not {content['format']!r:.20}. Upgrade gencl to read a later format."
            )
        return validate_settings(AgentFile, content, path).add_default_rules()

    @staticmethod
    def parse_by_driver(
        file_texts: Mapping[str, str], drivers: Sequence[str], selected_drivers: Iterable[str]
    ) -> "dict[str, AgentFile]":
        """Return the agent file of each of `selected_drivers` that has one.

        `file_texts` maps file names to YAML. `drivers` lists all drivers of the study, which
        determines those names. Parsing is slow, so the other files are skipped.
        """
        stems = build_file_stems(drivers)
        files = {}
        for driver in selected_drivers:
            if text := file_texts.get(f"{stems[driver]}.yaml"):
                files[driver] = validate_settings(AgentFile, parse_yaml(text, driver), driver)
        return files

    @model_validator(mode="after")
    def _validate_agent(self) -> Self:
        self.build_agent()
        return self

    def build_agent(self) -> Agent:
        """Parse the file's rules into an Agent. Raise ValueError if they are invalid."""
        signals = self._parse_signals()
        parents = sort_hierarchy(
            {name: context.parent for name, context in self.contexts.items()}, signals
        )
        car = _parse_section("car", self.car, CAR_SCOPE, used_names=(*signals, *parents))
        if "acceleration" not in car or car["acceleration"].value_type != ValueType.NUMBER:
            raise ValueError("car: `acceleration` must be defined as a numeric expression")
        agent = Agent(
            rules={},
            parents=parents,
            car=car,
            transitions=self.transitions,
            signals=signals,
            default_contexts=frozenset(
                name for name, context in self.contexts.items() if context.learned is False
            ),
            usual_limit_kmh=self.usual_limit_kmh,
            noise=self.chance,
            factors=self.factors,
            safeguards=self.safeguards,
            decisions={
                name: _parse_rule_at(f"decisions.{name}", text, LANE_SIGNAL_SCOPE, ValueType.NUMBER)
                for name, text in self.decisions.items()
            },
            is_truck=self.truck,
        )
        rules = self._parse_rules(agent)
        if self.response_s is not None:
            if "throttle" in car or any("acceleration" in find_names(t) for t in car.values()):
                raise ValueError(
                    "response_s: this key requires a `car` that neither defines `throttle` nor "
                    "reads `acceleration`; remove the key or change the car"
                )
            rules[RESPONSE_TIME] = Constant(self.response_s)
        return agent.replace_rules(rules)

    def _parse_signals(self) -> Program:
        for name in map(get_custom_name, self.own_inputs):
            check_name(name, FORMAT_1_SIGNALS)
        if self.signals is not None:
            scope = INPUT_SCOPE | dict.fromkeys(self.own_inputs, ValueType.NUMBER)
            return _parse_section("signals", self.signals, scope, used_names=())
        standard = SIGNALS if self.format > 1 else FORMAT_1_SIGNALS
        return merge_signals(build_custom_signals(self.own_inputs), standard, self.contexts)

    def _parse_rules(self, agent: Agent) -> dict[str, Tree]:
        """Return the actions, then the sentinels, for the hierarchy and signals of `agent`."""
        scope = INPUT_SCOPE | get_scope(agent.signals)
        actions = {}
        sentinels = {}
        for name in agent.parents:
            context = self.contexts[name]
            key = f"contexts.{name}"
            children = agent.get_children(name)
            callable_children = [child for child in children if self.contexts[child].when is None]
            if name == agent.root and callable_children:
                raise ValueError(
                    f"contexts.{callable_children[0]}: children of the root context need `when`"
                )
            if name == agent.root and context.when is not None:
                raise ValueError(f"{key}: the root context must not have `when`; remove that key")
            if context.when is not None:
                sentinels[get_sentinel_name(name)] = _parse_rule_at(
                    f"{key}.when", context.when, scope, ValueType.BOOLEAN
                )
            if context.do is not None:
                action_scope = scope | dict.fromkeys(callable_children, ValueType.NUMBER)
                actions[name] = _parse_rule_at(
                    f"{key}.do", context.do, action_scope, ValueType.NUMBER
                )
            elif context.when is None or callable_children or not children:
                raise ValueError(f"{key}.do: this key is missing")
        return actions | sentinels

    @property
    def hash(self) -> str:
        """A hash of the fields that determine the agent's behaviour, and of its format."""
        content = self.model_dump(exclude={"driver", "training", "own_inputs"})
        return hash_json(content)[:16]

    @property
    def has_passed(self) -> bool:
        """Whether the agent passed the safety test and is unmodified since."""
        return self.training is not None and self.training.passed == self.hash

    def mark_passed(self) -> "AgentFile":
        training = self.training and self.training.model_copy(update={"passed": self.hash})
        return self.model_copy(update={"training": training})

    def add_default_rules(self) -> "AgentFile":
        """Return the file with a safeguard for each situation that its rules ignore."""
        agent = self.build_agent()
        completed = complete_agent(agent, self.training.envelope if self.training else None)
        if completed == agent:
            return self
        file = AgentFile.from_agent(completed, self.driver, self.training)
        return file.model_copy(update={"own_inputs": self.own_inputs})

    def to_yaml(self) -> str:
        content = self.model_dump(mode="json", exclude_none=True)
        content = {key: value for key, value in content.items() if value != []}
        return yaml.safe_dump(content, sort_keys=False, allow_unicode=True, width=10_000)

    def save(self, path: str | Path) -> None:
        write_text(Path(path), self.to_yaml())

    def __repr__(self) -> str:
        return describe_agent(self)

    __str__ = __repr__

    def _repr_html_(self) -> str:
        """Return the rules as sentences, formulas and response curves, for a notebook."""
        from gencl.driving.display.markup import render_agent_file  # Imports numpy, which is slow.

        return render_agent_file(self)


def _format_program(program: Program) -> dict[str, str]:
    return {name: format_rule(tree) for name, tree in program.items()}


def _parse_rule_at(key: str, expression: str, scope: Scope, value_type: ValueType) -> Tree:
    """Parse `expression`, and prefix any error with its `key` in the file."""
    try:
        return parse_cached_rule(expression, scope, value_type)
    except RuleError as error:
        raise ValueError(f"{key}: {error}") from None


def _parse_section(
    section: str, expressions: Mapping[str, str], scope: Scope, used_names: Collection[str]
) -> Program:
    """Parse the statements of `section`, which must not assign reserved names or `used_names`."""
    try:
        for name in expressions:
            if section != "car" or name not in CAR_OUTPUTS:
                check_name(name, used_names)
        return parse_program(expressions, scope)
    except ValueError as error:
        raise ValueError(f"{section}: {error}") from None
