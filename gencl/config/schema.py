"""The sections of params.yaml that configure training, validation and the report."""

import math
from collections.abc import Mapping
from functools import reduce
from typing import Any, Literal, Self

from pydantic import Field, ValidationError, field_validator, model_validator

from gencl.driving.agent import Transitions
from gencl.driving.car import Command
from gencl.driving.hierarchy import SENTINEL_PREFIX, check_name, sort_hierarchy
from gencl.driving.reward import parse_reward
from gencl.driving.signals import FORMAT_1_SIGNALS, build_signal_scope
from gencl.evolution.classic.settings import ClassicFields, ClassicSettings
from gencl.evolution.search.settings import SearchSettings
from gencl.evolution.settings import EvolutionSettings
from gencl.observer.conditions import parse_condition
from gencl.observer.settings import TrainingSetSettings
from gencl.recordings.layout import DRIVE_KEY
from gencl.recordings.settings import CustomSignalSettings
from gencl.rules.text import RuleError, Scope
from gencl.rules.tree import Tree
from gencl.settings import Settings, format_validation_error, merge_settings

MethodName = Literal["fitted", "dissertation"]
ALGORITHM_SETTINGS: dict[MethodName, type[EvolutionSettings]] = {
    "fitted": SearchSettings,
    "dissertation": ClassicSettings,
}


class EvolutionSection(ClassicFields, SearchSettings):
    """The keys of both algorithms. Each algorithm reads and cross-checks only its keys."""


class FitnessSettings(Settings):
    speed_error: Literal["rms", "absolute"] = "rms"
    """How the speed errors, in km/h, are averaged over an episode."""
    distance_weight: float = Field(default=0.1, ge=0)
    """The cost in km/h of each metre of position error."""
    gap_weight: float = Field(default=0.05, ge=0)
    """The additional cost of such a metre behind a lead vehicle."""
    pedal_weight: float = Field(default=0, ge=0)
    """The cost of each point of pedal error. It requires car.command: pedal."""
    fault_weight: float = Field(default=10, ge=0)
    """The cost of running a red light or hitting a lead vehicle where the person did not."""
    exponent: float = Field(default=0.5, ge=0.1, le=4)
    """The exponent of the power mean over episodes' errors. Below 1, outliers count for less."""
    jitter_s: float = Field(default=0, ge=0, le=3)
    """With under 100 episodes, each is also run with its light this much early and late, which
    regularizes the decision to stop or go."""
    reward: str | None = None
    """An expression to maximize, such as 0.2 * speed - power. See docs/rewards.md."""
    imitation_weight: float = Field(default=0.05, ge=0, le=1000)
    """The weight of the squared loss against the mean reward. With 0, nobody is imitated."""


class CarSettings(Settings):
    command: Command = "acceleration"
    """The output of rules, where the data has pedals: acceleration in m/s², or pedal."""
    population: int = Field(default=60, ge=4, le=100_000)
    generations: int = Field(default=100, ge=0, le=100_000)


class ContextSettings(Settings):
    parent: str | None = None
    episodes: str
    reads: tuple[str, ...] | None = None
    evolution: dict[str, Any] = {}


class LearningSettings(Settings):
    method: MethodName = "fitted"
    """fitted: each child's constants are fitted, and each context reads only its signals.
    dissertation: classic genetic programming, in which any rule may read any signal."""
    effort: float = Field(default=1, ge=0, le=1000)
    """Multiplies the number of generations of every rule search. Below 0.1, for trial runs, it
    also shortens the initialization, the fit of the noise and the calibration of baselines."""
    pooling: bool = True
    """Learn one agent for everyone first, and each person's from it."""
    starters: str | None = "builtin"
    """A file of starter rules, or builtin. Empty: each action is evolved from scratch."""
    transitions: Transitions = "competing"
    """How control passes between contexts: competing or direct."""
    soundness: bool = True
    """Add safeguards to the agents, and repair them where the safety test finds a fault."""
    sample_minutes: float = Field(default=80, gt=0, le=10_000)
    """The maximum driving time that one search is scored on. Larger data is sampled."""


STOP_COLOURS = ("yellow", "red", "red_yellow")
DEFAULT_CONTEXTS = {
    "urban_driving": ContextSettings(
        episodes="not light_ahead and not turn_ahead and not lead_ahead and not stop_ahead",
        reads=(),
    ),
    "traffic_light": ContextSettings(
        parent="urban_driving", episodes="light_ahead", reads=("light_distance",)
    ),
    "red_light": ContextSettings(
        parent="traffic_light",
        episodes="red or yellow or red_yellow",
        reads=("light_distance", "braking_at_yellow", *STOP_COLOURS),
    ),
    "green_light": ContextSettings(
        parent="traffic_light", episodes="green", reads=("light_distance",)
    ),
    "intersection_turning": ContextSettings(
        parent="urban_driving", episodes="turn_ahead", reads=("turn_distance",)
    ),
    "following": ContextSettings(
        parent="urban_driving", episodes="lead_ahead", reads=("gap", "lead_speed", "closing_speed")
    ),
    "stopping_at_sign": ContextSettings(
        parent="urban_driving", episodes="stop_ahead", reads=("stop_distance", "time_stood")
    ),
}


class PriorSettings(Settings):
    agent: str | None = None
    """An agent file to start from, instead of the contexts and starters above."""
    frozen: tuple[str, ...] = ()
    """Its contexts that must not change."""
    constants_only: tuple[str, ...] = ()
    """Its contexts that keep their structure, and have only their constants fitted."""
    evolution: dict[str, Any] = {"generations": 2}

    def allows_fitting(self, rule: str) -> bool:
        return rule.removeprefix(SENTINEL_PREFIX) not in self.frozen

    def allows_evolution(self, rule: str) -> bool:
        return rule.removeprefix(SENTINEL_PREFIX) not in (*self.frozen, *self.constants_only)

    @model_validator(mode="after")
    def _check_agent(self) -> Self:
        if (self.frozen or self.constants_only) and not self.agent:
            raise ValueError("frozen and constants_only need an agent to start from")
        return self


class MethodSettings(CustomSignalSettings):
    """All settings that determine what is learned from given episodes."""

    seed: int = Field(default=1, ge=0)
    contexts: dict[str, ContextSettings] = DEFAULT_CONTEXTS
    """The hierarchy. `episodes` is a context's base condition: it selects the training set, and
    the sentinel can only narrow it. `reads` are the signals that it may use besides the speed and
    custom levels; by default, those of its situation.
    `evolution` takes any key of the section
    below, for that context alone."""
    evolution: EvolutionSection = EvolutionSection()
    """How each context's action rule evolves."""
    sentinels: dict[str, Any] = {"generations": 3, "population": 20, "max_nodes": 11}
    """How the sentinel rules co-evolve, as overrides of `evolution`. Only the dissertation's method
    reads their population."""
    joint: dict[str, Any] = {"generations": 5}
    """The last pass, in which all rules of an agent co-evolve."""
    personal: dict[str, Any] = {"generations": 10}
    """The pass that adapts the shared agent to one driver."""
    learning: LearningSettings = LearningSettings()
    prior: PriorSettings = PriorSettings()
    fitness: FitnessSettings = FitnessSettings()
    training_sets: TrainingSetSettings = TrainingSetSettings()
    car: CarSettings = CarSettings()

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        changes = {name: getattr(self, name) for name in ("sentinels", "joint", "personal")}
        changes |= {f"contexts.{name}.evolution": c.evolution for name, c in self.contexts.items()}
        changes["prior.evolution"] = self.prior.evolution
        for name in self.custom_inputs.values():
            try:
                check_name(name, (*FORMAT_1_SIGNALS, *self.contexts, *DRIVE_KEY, "time_s", "pedal"))
            except ValueError as error:
                raise ValueError(f"signals: {error}") from None
        for name in self.contexts:
            try:
                self.parse_context_condition(name)
            except RuleError as error:
                raise ValueError(f"contexts.{name}.episodes: {error}") from None
            self._check_signals(f"contexts.{name}.reads", self.contexts[name].reads)
        for section, change in {"evolution": {}, **changes}.items():
            try:
                signals = self.resolve_evolution(change).signals
            except ValidationError as failure:
                raise ValueError(
                    format_validation_error(EvolutionSection, failure, section)
                ) from None
            self._check_signals(f"{section}.signals", signals)
        try:
            parse_reward(self.fitness.reward or "0", self.custom_inputs)
        except RuleError as error:
            raise ValueError(f"fitness.reward: {error}") from None
        if self.fitness.pedal_weight and self.car.command != "pedal":
            raise ValueError("fitness.pedal_weight: this needs car.command: pedal")
        return self

    def _check_signals(self, key: str, signals: tuple[str, ...] | None) -> None:
        if unknown := set(signals or ()) - set(self.scope):
            raise ValueError(f"{key}: {min(unknown)} is none of {', '.join(self.scope)}")

    @field_validator("contexts")
    @classmethod
    def _check_hierarchy(cls, contexts: dict[str, ContextSettings]) -> dict[str, ContextSettings]:
        sort_hierarchy(
            {name: context.parent for name, context in contexts.items()}, FORMAT_1_SIGNALS
        )
        return contexts

    @property
    def parents(self) -> dict[str, str | None]:
        return sort_hierarchy(
            {name: context.parent for name, context in self.contexts.items()}, FORMAT_1_SIGNALS
        )

    @property
    def layered_contexts(self) -> dict[str, str | None]:
        """The contexts that evolve one at a time. With a prior agent there are none."""
        return {} if self.prior.agent else self.parents

    @property
    def scope(self) -> Scope:
        return build_signal_scope(self.custom_inputs)

    def parse_context_condition(self, context: str) -> Tree:
        return parse_condition(self.contexts[context].episodes, self.custom_inputs)

    @property
    def conditions(self) -> dict[str, Tree]:
        return {name: self.parse_context_condition(name) for name in self.parents}

    def resolve_evolution(self, *changes: Mapping[str, Any]) -> EvolutionSettings:
        """Return the chosen algorithm's settings, with `changes` and the effort applied."""
        section = EvolutionSection.model_validate(
            reduce(merge_settings, changes, self.evolution.model_dump())
        )
        settings_class = ALGORITHM_SETTINGS[self.learning.method]
        settings = settings_class(**section.model_dump(include=set(settings_class.model_fields)))
        generations = math.ceil(settings.generations * self.learning.effort)
        return settings.model_copy(update={"generations": generations})


class ValidationSettings(Settings):
    enabled: bool = True
    """Off: no cross-validation and no baselines, which is several times quicker."""
    sample_minutes: float = Field(default=600, gt=0, le=100_000)
    """The maximum driving time that a metric is measured on. Larger data is sampled."""
    long_run_minutes: float = Field(default=40, gt=0, le=10_000)
    """The duration of each agent's simulated run on a loop with equal light cycles."""
    endurance_hours: float = Field(default=24, gt=0, le=240)
    """The duration of its run on the loop with drifting cycles."""
    time_gap_speed_kmh: float | None = Field(default=None, ge=15, le=250)
    """The speed at which the trait time_gap_s is stated. Empty: 50, or else a usual one."""


class SweepSettings(Settings):
    seeds: tuple[int, ...] = Field(default=(1, 2, 3), min_length=1)
    grid: dict[str, tuple[Any, ...]] = {
        "evolution.selection": ("tournament", "ranked", "proportionate", "uniform"),
        "evolution.crossover_rate": (0.1, 0.85),
        "evolution.node_mutation_share": (0, 0.5),
        "evolution.functions": (("arithmetic", "comparison"), EvolutionSettings().functions),
    }
    """`snakemake sweep` learns the agents for each combination of these, and each seed."""


class ReportSettings(Settings):
    traces: bool = True
    """Off: the report has only rules and summary metrics, and no plot or name of a single drive."""
