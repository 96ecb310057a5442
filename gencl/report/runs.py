"""The `track` stage: converts a study's results into records of MLflow runs."""

import json
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any

from gencl.config.stage_config import TrackingConfig
from gencl.driving.agent import Agent
from gencl.driving.agent_file import AgentFile
from gencl.driving.description import format_rules
from gencl.driving.hierarchy import get_sentinel_name
from gencl.driving.inputs import EVERYONE
from gencl.driving.lanes.decisions import SIDE_BY_CONTEXT
from gencl.observer.episodes import Episodes
from gencl.report.headline import build_headline
from gencl.rules.text import format_rule
from gencl.settings import flatten_settings
from gencl.training.results import (
    AGENT_ARTIFACT,
    RULE_TAG_PREFIX,
    Cars,
    FitKey,
    Fits,
    FittedCar,
    RunRecord,
    RunTree,
    Series,
    TrainingResult,
    build_curve_metrics,
    build_decision_curve_metrics,
    build_fitness_metrics,
    select_speed_curves,
)

# A driver's run omits metrics with these suffixes. The first two are keyed by other drivers, and
# the layers' fitness belongs to the shared fits, which have separate runs.
OMITTED_METRIC_SUFFIXES = ("against", "correlations", "layer_fitness")
# The paths that become MLflow metrics. The artifact metrics.json has the others too.
METRIC_PATTERNS = (
    "held_out.agent.*", "training.agent.*", "held_out.*.speed_rmse_kmh", "final_fitness",
    "traits.*", "endurance.collisions", "endurance.red_lights_run", "endurance.stalls",
    "rule_nodes.*", "default_rules.share", "lane_changes.*",
)  # fmt: skip


def build_run_tree(
    config: TrackingConfig,
    episodes: Episodes,
    findings: Mapping[str, Any],
    cars: Cars,
    contexts: Mapping[str, Fits],
    sentinels: Fits,
    joint: Fits,
    personal: Fits,
    agents: Mapping[str, str],
    population: str,
    metrics: Mapping[str, Any],
) -> RunTree:
    """Return a parent run for the study, with a child for each final fit and each evaluation."""
    fits_by_job: dict[str, Fits | Cars] = {
        **{f"context.{name}": fits for name, fits in contexts.items()},
        "car": cars,
        "sentinels": sentinels,
        "joint": joint,
        "personal": personal,
    }
    children = [
        _build_training_record(fit_key, job, config.job_params[job], fit)
        for job, fits in fits_by_job.items()
        for fit_key, fit in fits.items()
        if fit_key.fold is None and any(select_speed_curves(fit.curves).values())
    ]
    children.extend(_generate_decision_records(joint, config.job_params["joint"]))
    params = config.job_params["validate"]
    agent_files = AgentFile.parse_by_driver(agents, episodes.drivers, episodes.drivers)
    children.extend(_generate_validation_records(metrics, params, agent_files))

    shared_fit = next(iter(joint.values()))  # without pooling, the first driver's
    shared_agent = shared_fit.agent
    artifacts = {f"agents/{file_name}": text for file_name, text in sorted(agents.items())}
    artifacts |= {"population.yaml": population, "rules.txt": format_rules(shared_agent)}
    curves = build_fitness_metrics(
        {**contexts, "car": cars, "sentinels": sentinels, "joint": joint}
    )
    for context in SIDE_BY_CONTEXT:
        series = build_decision_curve_metrics(shared_fit.curves, context)
        curves |= {name: series[name] for name in series if name.endswith("/best_fitness")}
    parent_metrics = _select_metrics(build_headline(metrics), ["*"]) | curves
    tags = _build_rule_tags(shared_agent)
    parent = RunRecord(EVERYONE, "whole study", params, parent_metrics, artifacts, tags=tags)
    return RunTree(parent, children, findings["people"], episodes.summarize())


def _select_metrics(metrics: Mapping[str, Any], patterns: Iterable[str]) -> dict[str, Series]:
    """Return the numeric leaves of `metrics` whose dotted path matches one of `patterns`."""
    return {
        path: [(0, float(value))]
        for path, value in flatten_settings(metrics).items()
        if isinstance(value, int | float) and any(fnmatchcase(path, p) for p in patterns)
    }


def _build_rule_tags(agent: Agent, rules: Iterable[str] | None = None) -> dict[str, str]:
    """Return the text of `rules`, or of all, as `gencl show` prints it, by `rule.CONTEXT.KEY`."""
    trees = {**agent.rules, **agent.decisions}
    keys = {context: f"{context}.do" for context in agent.parents}
    keys |= {get_sentinel_name(context): f"{context}.when" for context in agent.parents}
    keys |= {context: f"{context}.log_rate" for context in agent.decisions}
    return {
        RULE_TAG_PREFIX + keys[rule]: format_rule(trees[rule])
        for rule in (trees if rules is None else rules)
        if rule in keys and rule in trees
    }


def _build_training_record(
    fit_key: FitKey, job: str, params: Mapping[str, Any], fit: TrainingResult | FittedCar
) -> RunRecord:
    metrics = build_curve_metrics(fit.curves)
    if job == "personal":
        # This search ran on a subset of the driver's drives, and its result may have been rejected.
        metrics = {f"own_form/{name}": series for name, series in metrics.items()}
    if isinstance(fit, FittedCar):
        statements = fit.car.build_program("pedal").items()
        rules_text = "\n".join(f"{name}: {format_rule(tree)}" for name, tree in statements)
        tags = {}
    else:
        rules_text = format_rules(fit.agent)
        tags = _build_rule_tags(fit.agent, select_speed_curves(fit.curves))
    stage = job.removeprefix("context.")
    driver = fit_key.driver or EVERYONE
    return RunRecord(driver, stage, params, metrics, {"rules.txt": rules_text}, job, tags=tags)


def _generate_decision_records(joint: Fits, params: Mapping[str, Any]) -> Iterator[RunRecord]:
    """Yield a record for each lane-change rule that a final fit searched for."""
    for (driver, fold), fit in joint.items():
        for context in fit.agent.decisions:
            if fold is None and (metrics := build_decision_curve_metrics(fit.curves, context)):
                artifacts = {"rules.txt": format_rules(fit.agent)}
                tags = _build_rule_tags(fit.agent, [context])
                yield RunRecord(driver or EVERYONE, context, params, metrics, artifacts, tags=tags)


def _generate_validation_records(
    metrics: Mapping[str, Any], params: Mapping[str, Any], agent_files: Mapping[str, AgentFile]
) -> Iterator[RunRecord]:
    """Yield a record for the study's validation, one for each fold, and one for each agent."""

    def build_record(
        driver: str, stage: str, values: Mapping[str, Any], agent_file: AgentFile | None = None
    ) -> RunRecord:
        artifacts = {"metrics.json": json.dumps(values, indent=1, ensure_ascii=False)}
        tags = {}
        if agent_file:
            agent = agent_file.build_agent()
            artifacts |= {AGENT_ARTIFACT: agent_file.to_yaml(), "rules.txt": format_rules(agent)}
            tags = _build_rule_tags(agent)
        selected = _select_metrics(values, METRIC_PATTERNS)
        return RunRecord(driver, stage, params, selected, artifacts, "validate", tags=tags)

    overall = {key: value for key, value in metrics.items() if key not in ("drivers", "folds")}
    yield build_record(EVERYONE, "validation", overall)
    for fold, fold_metrics in metrics["folds"].items():
        yield build_record(EVERYONE, f"fold {fold}", {"held_out": fold_metrics})
    for driver, agent_file in agent_files.items():
        evaluation = {
            key: value
            for key, value in metrics["drivers"].get(driver, {}).items()
            if not key.endswith(OMITTED_METRIC_SUFFIXES)
        }
        if agent_file.training:
            evaluation["final_fitness"] = agent_file.training.fitness
        yield build_record(driver, "evaluations", evaluation, agent_file)
