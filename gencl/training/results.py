"""The values that stages pass to one another, and the keys that identify them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, NamedTuple

from pydantic import PlainSerializer, PlainValidator

from gencl.driving.agent import Agent
from gencl.driving.agent_file import AgentFile, Alternative
from gencl.driving.car import Car
from gencl.driving.lanes.decisions import SIDE_BY_CONTEXT
from gencl.evolution.seeds import derive_seed
from gencl.observer.episodes import Episodes

MIN_EPISODES_FOR_PERSONAL_FIT = 3


class FitKey(NamedTuple):
    driver: str | None  # None for a fit that all drivers share
    fold: str | None  # the held-out fold; None for the final fit, on all training episodes


def _serialize_agent(agent: Agent) -> dict[str, Any]:
    # An agent file sorts the rules, but later stages depend on their original order.
    return {"order": list(agent.rules), "file": AgentFile.from_agent(agent).model_dump(mode="json")}


def _deserialize_agent(content: Mapping[str, Any]) -> Agent:
    agent = AgentFile.model_validate(content["file"]).build_agent()
    return replace(agent, rules={rule: agent.rules[rule] for rule in content["order"]})


SHARED_FIT_KEY = FitKey(None, None)
StoredAgent = Annotated[
    Agent, PlainSerializer(_serialize_agent), PlainValidator(_deserialize_agent)
]
CURVE_METRICS = ("best_fitness", "mean_fitness", "best_size", "mean_size")
# By rule: a row per generation, with CURVE_METRICS and the number of evaluations in the stage.
Curves = Mapping[str, Sequence[Sequence[float]]]
Series = Sequence[tuple[int, float]]  # steps and values
AGENT_ARTIFACT, RULE_TAG_PREFIX = "agent.yaml", "rule."


@dataclass(frozen=True)
class TrainingResult:
    agent: StoredAgent
    curves: Curves = field(default_factory=dict)
    notes: Sequence[str] = ()
    # By action rule: the Pareto front of error and size.
    front: Mapping[str, tuple[Alternative, ...]] = field(default_factory=dict)
    # The agent with the constants of each driver who has separate ones.
    per_driver: Mapping[str, StoredAgent] = field(default_factory=dict)
    # In an update, the file that it started from. Personal fits omit it.
    prior_file: AgentFile | None = None

    def get_agent(self, driver: str | None) -> Agent:
        """Return the agent with `driver`'s constants, or the shared agent if there is none."""
        return self.agent if driver is None else self.per_driver.get(driver, self.agent)


@dataclass(frozen=True)
class FittedCar:
    car: Car
    curves: Curves
    errors: Mapping[str, tuple[float, float]]  # by split: summed speed error and summed speed, km/h


@dataclass(frozen=True)
class Baselines:
    models: Mapping[str, StoredAgent]


@dataclass(frozen=True)
class RunRecord:
    """The content of one MLflow run."""

    driver: str
    stage: str
    params: Mapping[str, Any]
    metrics: Mapping[str, Series]
    artifacts: Mapping[str, str]  # an AGENT_ARTIFACT is also logged as a model
    job: str = ""  # the job whose duration the run reports
    sweep_label: str = ""  # the label that distinguishes the run from the others of a sweep
    tags: Mapping[str, str] = field(default_factory=dict)


class RunTree(NamedTuple):
    """A parent MLflow run and its child runs."""

    parent: RunRecord
    children: Sequence[RunRecord]
    drivers: Sequence[str]  # the drivers in the training data
    data_summary: Mapping[str, Any]  # the result of `Episodes.summarize`: a hash, and counts


Fits = Mapping[FitKey, TrainingResult]
Cars = Mapping[FitKey, FittedCar]


class MapReduce(NamedTuple):
    """A stage's work as independent tasks, which can run in parallel and be checkpointed singly.

    The runner calls `compute` for each of `keys`, and passes the results by key to `combine`.
    """

    keys: Sequence[Any]
    compute: Callable[[Any], Any]
    combine: Callable[[dict[Any, Any]], Any] = dict


def list_driver_fit_keys(
    episodes: Episodes, shared_keys: Iterable[FitKey], min_episodes: int = 1
) -> list[FitKey]:
    """Return a key for each driver in each fold of `shared_keys`.

    A driver needs `min_episodes` training episodes in that fold and, except in the final fit, at
    least one held-out episode.
    """
    fit_keys = []
    for _, fold in shared_keys:
        counts = episodes.select_training(fold).index["driver"].value_counts()
        eligible = {driver for driver, count in counts.iter_rows() if count >= min_episodes}
        tested_episodes = episodes if fold is None else episodes.select_held_out(fold)
        fit_keys += [
            FitKey(driver, fold) for driver in tested_episodes.drivers if driver in eligible
        ]
    return fit_keys


def list_personal_fit_keys(episodes: Episodes, shared_keys: Iterable[FitKey]) -> list[FitKey]:
    """Return the keys of the drivers who have enough episodes to differ from the shared fit."""
    if len(episodes.active_drivers) < 2:
        return []
    return list_driver_fit_keys(episodes, shared_keys, MIN_EPISODES_FOR_PERSONAL_FIT)


def get_agents(fits: Fits) -> dict[FitKey, Agent]:
    return {fit_key: result.agent for fit_key, result in fits.items()}


def derive_fit_seed(seed: int, fit_key: FitKey) -> int:
    """Return the seed of a fit. It ignores the driver's name, so pseudonyms change no result."""
    return derive_seed(seed, fit_key.driver is None, fit_key.fold)


def select_speed_curves(curves: Curves) -> Curves:
    """Return `curves` without those of lane changes, whose fitness is in nats per change."""
    return {rule: curve for rule, curve in curves.items() if rule not in SIDE_BY_CONTEXT}


def build_curve_metrics(curves: Curves) -> dict[str, Series]:
    """Return each of CURVE_METRICS over the evaluations, for all of a stage's speed searches."""
    return _build_series([row for curve in select_speed_curves(curves).values() for row in curve])


def build_decision_curve_metrics(curves: Curves, context: str) -> dict[str, Series]:
    """Return `CONTEXT/METRIC` for each of CURVE_METRICS, if `curves` has that lane-change rule."""
    series = _build_series(curves.get(context, ()))
    return {f"{context}/{name}": values for name, values in series.items()}


def _build_series(rows: Sequence[Sequence[float]]) -> dict[str, Series]:
    """Return each of CURVE_METRICS. The best fitness and size are of the best individual so far."""
    # Format 2 stored no evaluation count, so its steps are generations.
    steps = [int(row[4]) if len(row) > 4 else index for index, row in enumerate(rows)]
    values_by_step = {}
    best = None
    for step, row in sorted(zip(steps, rows, strict=True), key=lambda pair: pair[0]):
        if best is None or row[0] <= best[0]:
            best = row
        values_by_step[step] = (best[0], row[1], best[2], row[3])
    return {
        name: [(step, values[column]) for step, values in values_by_step.items()]
        for column, name in enumerate(CURVE_METRICS)
        if rows
    }


def build_fitness_metrics(
    fits_by_stage: Mapping[str, Mapping[FitKey, TrainingResult | FittedCar]],
) -> dict[str, Series]:
    """Return `STAGE/best_fitness` for the shared fit or, without pooling, the first driver's."""
    return {
        f"{stage}/best_fitness": metrics["best_fitness"]
        for stage, fits in fits_by_stage.items()
        if (metrics := build_curve_metrics(next(iter(fits.values())).curves))
    }
