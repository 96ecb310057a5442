"""Each stage's configuration, and the function that builds it from the parameters.

A stage function receives its configuration and no other parameter, so the hash of the
configuration in a job manifest covers every setting that can change the job's outputs.
"""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from pydantic_core import to_jsonable_python

from gencl.config.budget import compute_budget_share
from gencl.config.params import PARAMS_FILE, Params
from gencl.config.schema import (
    FitnessSettings,
    LearningSettings,
    MethodName,
    PriorSettings,
    ReportSettings,
    ValidationSettings,
)
from gencl.config.starters import Starters, read_starters
from gencl.driving.agent import Transitions
from gencl.driving.agent_file import AgentFile
from gencl.driving.car import Command
from gencl.errors import InputError
from gencl.evolution.settings import EvolutionSettings
from gencl.files import hash_json
from gencl.observer.settings import ObserverSettings, TrainingSetSettings
from gencl.recordings.settings import ReadingSettings
from gencl.rules.tree import Tree
from gencl.settings import flatten_settings

SIMULATED_LOGS = "work/{study}/simulated_logs"
UNSWEPT_SECTIONS = ("studies", "validation", "sweep", "report", "shards", "seed")
# Fields that hold rules, or text that may name a person.
UNLOGGED_FIELDS = {
    "recordings", "reading", "starters", "prior_agent", "reads", "runs", "initializations",
    "job_params", "condition", "conditions", "description", "initialization", "traits",
    "optimization",
}  # fmt: skip
# Settings whose values can name a person or a file, so they never reach MLflow.
PERSONAL_KEYS = (
    "columns", "path_pattern", "sheet", "keep", "exclude", "forgotten", "site.people",
    "site.people_where", "site.stop_lines", "site.signals", "site.signals_columns",
)  # fmt: skip
PATH_KEYS = ("prior.agent", "learning.starters")


@dataclass(frozen=True)
class SimulationConfig:
    plan: Path


def build_simulation_config(params: Params) -> SimulationConfig:
    return SimulationConfig(plan=Path(params.source.simulation or ""))


@dataclass(frozen=True)
class ObservationConfig:
    recordings: Sequence[Path]
    reading: ReadingSettings
    observer: ObserverSettings


def build_observation_config(params: Params) -> ObservationConfig:
    reading = params.model_dump(include=set(ReadingSettings.model_fields))
    recordings = params.source.recordings
    if not recordings:
        recordings = (SIMULATED_LOGS.format(study=params.study),)
    if params.source.simulation:
        reading["path_pattern"] = "{driver}/{drive}.tsv"
    return ObservationConfig(
        recordings=[Path(path) for path in recordings],
        reading=ReadingSettings(**reading),
        observer=params.observer,
    )


@dataclass(frozen=True)
class TrainingSetConfig:
    seed: int
    condition: Tree
    training_sets: TrainingSetSettings
    sample_minutes: float


def build_training_set_config(params: Params, context: str) -> TrainingSetConfig:
    return TrainingSetConfig(
        seed=params.seed,
        condition=params.parse_context_condition(context),
        training_sets=params.training_sets,
        sample_minutes=params.learning.sample_minutes,
    )


@dataclass(frozen=True)
class CarConfig:
    seed: int
    population: int
    generations: int
    cross_validation: bool


def build_car_config(params: Params) -> CarConfig:
    return CarConfig(
        seed=params.seed,
        population=params.car.population,
        generations=params.car.generations,
        cross_validation=params.validation.enabled,
    )


@dataclass(frozen=True)
class TrainingConfig:
    """The base for every stage that fits an agent's parameters."""

    seed: int
    fitness: FitnessSettings
    sample_minutes: float
    method: MethodName
    custom_inputs: Mapping[str, str]
    conditions: Mapping[str, Tree]  # by context
    prior: PriorSettings
    soundness: bool


def _remove_reward(fitness: FitnessSettings) -> FitnessSettings:
    """Return the settings of imitation alone, so that a new reward reruns no search."""
    return FitnessSettings(**fitness.model_dump(exclude={"reward", "imitation_weight"}))


def build_training_config(params: Params) -> TrainingConfig:
    return TrainingConfig(
        seed=params.seed,
        fitness=_remove_reward(params.fitness),
        sample_minutes=params.learning.sample_minutes,
        method=params.learning.method,
        custom_inputs=params.custom_inputs,
        conditions=params.conditions,
        prior=params.prior.model_copy(update={"evolution": {}}),
        soundness=params.learning.soundness,
    )


@dataclass(frozen=True)
class SearchConfig(TrainingConfig):
    """The base for every stage that searches for rules.

    `seed_label` is hashed into the seed of each search, so changing one changes the learned agents.
    """

    seed_label: ClassVar[str]
    reads: Mapping[str, Sequence[str] | None]  # by context
    starters: Starters


def build_search_config(params: Params) -> SearchConfig:
    return SearchConfig(
        **vars(build_training_config(params)),
        reads={name: context.reads for name, context in params.contexts.items()},
        starters=read_starters(params),
    )


@dataclass(frozen=True)
class AgentLayout:
    """The parts of an agent that are configured and not learned."""

    parents: Mapping[str, str | None]
    transitions: Transitions
    command: Command


def build_agent_layout(params: Params) -> AgentLayout:
    return AgentLayout(params.parents, params.learning.transitions, params.car.command)


@dataclass(frozen=True)
class InitializationConfig(SearchConfig):
    seed_label = "ToStart"
    layout: AgentLayout
    pooling: bool
    prior_agent: AgentFile | None
    budget_share: float


def load_prior_agent(path: Path, params: Params) -> AgentFile:
    file = AgentFile.load(path)
    if hash_json([file.driver]) in params.forgotten or file.driver in params.forgotten.values():
        raise InputError(f"{path}: this study has forgotten its driver. Start from another agent.")
    return file


def build_initialization_config(params: Params) -> InitializationConfig:
    return InitializationConfig(
        **vars(build_search_config(params)),
        layout=build_agent_layout(params),
        pooling=params.learning.pooling,
        budget_share=compute_budget_share(params.learning.effort),
        prior_agent=load_prior_agent(Path(params.prior.agent), params)
        if params.prior.agent
        else None,
    )


@dataclass(frozen=True)
class ContextConfig(SearchConfig):
    seed_label = "ToBreedContext"
    evolution: EvolutionSettings
    context: str
    balance: float


def build_context_config(params: Params, context: str) -> ContextConfig:
    return ContextConfig(
        **vars(build_search_config(params)),
        evolution=params.resolve_evolution(params.contexts[context].evolution),
        context=context,
        balance=params.training_sets.balance,
    )


@dataclass(frozen=True)
class SentinelConfig(SearchConfig):
    seed_label = "ToBreed"
    evolution: EvolutionSettings


def build_sentinel_config(params: Params) -> SentinelConfig:
    return SentinelConfig(
        **vars(build_search_config(params)), evolution=params.resolve_evolution(params.sentinels)
    )


@dataclass(frozen=True)
class WholeAgentConfig(SearchConfig):
    seed_label = "ToBreedAll"
    evolution: EvolutionSettings  # for action rules
    sentinels: EvolutionSettings


def build_joint_config(params: Params) -> WholeAgentConfig:
    overrides = params.prior.evolution if params.prior.agent else params.joint
    return _build_whole_agent_config(params, overrides)


def build_personal_config(params: Params) -> WholeAgentConfig:
    return _build_whole_agent_config(params, params.personal)


def _build_whole_agent_config(params: Params, overrides: Mapping[str, Any]) -> WholeAgentConfig:
    return WholeAgentConfig(
        **vars(build_search_config(params)),
        evolution=params.resolve_evolution(overrides),
        sentinels=params.resolve_evolution(overrides, params.sentinels),
    )


@dataclass(frozen=True)
class BaselineConfig(TrainingConfig):
    layout: AgentLayout
    cross_validation: bool
    budget_share: float


def build_baseline_config(params: Params) -> BaselineConfig:
    return BaselineConfig(
        **vars(build_training_config(params)),
        layout=build_agent_layout(params),
        cross_validation=params.validation.enabled,
        budget_share=compute_budget_share(params.learning.effort),
    )


@dataclass(frozen=True)
class AgentFileConfig:
    study: str
    is_simulated: bool
    seed: int
    fitness: FitnessSettings
    soundness: bool


def build_agent_file_config(params: Params) -> AgentFileConfig:
    return AgentFileConfig(
        study=params.study,
        is_simulated=params.is_simulated,
        seed=params.seed,
        fitness=_remove_reward(params.fitness),
        soundness=params.learning.soundness,
    )


@dataclass(frozen=True)
class RewardConfig(TrainingConfig):
    reward: str
    imitation_weight: float
    layout: AgentLayout
    budget_share: float


def build_reward_config(params: Params) -> RewardConfig | None:
    if not params.fitness.reward:
        return None
    return RewardConfig(
        **vars(build_training_config(params)),
        reward=params.fitness.reward,
        imitation_weight=params.fitness.imitation_weight,
        layout=build_agent_layout(params),
        budget_share=compute_budget_share(params.learning.effort),
    )


@dataclass(frozen=True)
class FinalAgentConfig(AgentFileConfig):
    budget_share: float
    optimization: RewardConfig | None


def build_final_agent_config(params: Params) -> FinalAgentConfig:
    return FinalAgentConfig(
        **vars(build_agent_file_config(params)),
        budget_share=compute_budget_share(params.learning.effort),
        optimization=build_reward_config(params),
    )


@dataclass(frozen=True)
class PopulationConfig(AgentFileConfig):
    sample_minutes: float
    held_out_minutes: float
    initialization: InitializationConfig  # for the base agent on a road with lanes
    max_node_count: int  # of its lane-change rules
    has_reward: bool  # then the optimized agent is the population


def build_population_config(params: Params) -> PopulationConfig:
    return PopulationConfig(
        **vars(build_agent_file_config(params)),
        sample_minutes=params.learning.sample_minutes,
        held_out_minutes=params.validation.sample_minutes if params.validation.enabled else 0,
        initialization=build_initialization_config(params),
        has_reward=bool(params.fitness.reward),
        max_node_count=params.resolve_evolution(params.joint).max_nodes,
    )


@dataclass(frozen=True)
class TraitConfig:
    training: TrainingConfig
    speed_kmh: float | None


def build_trait_config(params: Params) -> TraitConfig:
    return TraitConfig(build_training_config(params), params.validation.time_gap_speed_kmh)


@dataclass(frozen=True)
class ValidationConfig:
    traits: TraitConfig
    is_simulated: bool
    seed: int
    validation: ValidationSettings
    budget_share: float
    initial_agent_label: str | None  # None if training started from no known rules


def build_validation_config(params: Params) -> ValidationConfig:
    starters_label = "starters" if params.learning.starters else None
    return ValidationConfig(
        traits=build_trait_config(params),
        is_simulated=params.is_simulated,
        seed=params.seed,
        validation=params.validation,
        budget_share=compute_budget_share(params.learning.effort),
        initial_agent_label="prior" if params.prior.agent else starters_label,
    )


@dataclass(frozen=True)
class ReportConfig:
    study: str
    description: str
    conditions: Mapping[str, Tree]
    report: ReportSettings


def build_report_config(params: Params) -> ReportConfig:
    return ReportConfig(
        study=params.study,
        description=params.source.description,
        conditions=params.conditions,
        report=params.report,
    )


@dataclass(frozen=True)
class TrackingConfig:
    job_params: Mapping[str, Mapping[str, Any]]  # by the name of each job that has MLflow runs


def build_tracking_config(params: Params) -> TrackingConfig:
    configs = {
        "car": build_car_config(params),
        "sentinels": build_sentinel_config(params),
        "joint": build_joint_config(params),
        "personal": build_personal_config(params),
        **{f"context.{n}": build_context_config(params, n) for n in params.layered_contexts},
    }
    job_params = {job: flatten_config(config) for job, config in configs.items()}
    return TrackingConfig(job_params | {"validate": flatten_method_params(params)})


@dataclass(frozen=True)
class SweepConfig:
    runs: Sequence[tuple[Mapping[str, Any], Params]]  # each grid point, and its resolved parameters
    initializations: Sequence[InitializationConfig]  # puts starters and prior agents in the hash
    recordings: Sequence[Path]


def build_sweep_config(params: Params) -> SweepConfig:
    source, grid = f"{PARAMS_FILE}: sweep.grid", params.sweep.grid
    if unswept := [key for key in grid if key.partition(".")[0] in UNSWEPT_SECTIONS]:
        raise InputError(f"{source}: a sweep cannot vary {unswept[0]}.")
    runs = []
    for values in itertools.product(*grid.values(), params.sweep.seeds):
        point = dict(zip([*grid, "seed"], values, strict=True))
        runs.append((point, params.override_values(point | {"validation.enabled": False}, source)))
    return SweepConfig(
        runs=runs,
        initializations=[build_initialization_config(run_params) for _, run_params in runs],
        recordings=build_observation_config(params).recordings,
    )


def flatten_config(config: object) -> dict[str, Any]:
    """Return a stage's configuration by dotted key, for logs and MLflow."""
    values = {
        f"learning.{name}" if name in LearningSettings.model_fields else name: value
        for name, value in vars(config).items()
        if name not in UNLOGGED_FIELDS
    }
    return _redact_settings(flatten_settings(to_jsonable_python(values)))


def flatten_method_params(params: Params) -> dict[str, Any]:
    """Return the parameters that affect results and hold no personal data, by dotted key."""
    excluded = {"studies", "presets", "report", "sweep", "shards"}
    values = params.model_dump(mode="json", exclude=excluded)
    # A code is the user's text, which MLflow may reject in a key.
    values["light_codes"] = str(values["light_codes"])
    return _redact_settings(flatten_settings(values))


def _redact_settings(values: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: "a file" if key in PATH_KEYS and value not in (None, "builtin") else value
        for key, value in values.items()
        if not any(f"{key}.".startswith(f"{personal_key}.") for personal_key in PERSONAL_KEYS)
    }


def is_loggable(key: str, value: Any) -> bool:
    """Return whether the setting `key`, which may be a section, holds no personal data."""
    values = flatten_settings(value, f"{key}.")
    return _redact_settings(values) == values
