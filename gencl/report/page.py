"""Rendering a study's report as one self-contained HTML page."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import polars as pl
from markupsafe import Markup

from gencl.driving.agent import Agent
from gencl.driving.agent_file import AgentFile
from gencl.driving.description import describe_signals, format_legend, format_parameters
from gencl.driving.display.markup import CURVE_NOTE, render_contexts
from gencl.driving.lights import LIGHTS
from gencl.report import drives, plots
from gencl.report.behaviours import describe_behaviours
from gencl.report.card import build_card_table
from gencl.report.incident_views import build_incident_views
from gencl.report.labels import (
    BASELINE_DEFINITIONS,
    DISTRIBUTION_LABELS,
    METRIC_LABELS,
    MODEL_NAMES,
)
from gencl.report.next_recordings import list_recording_advice
from gencl.report.population import list_comparisons
from gencl.report.templating import load_template
from gencl.report.trait_tables import (
    build_interval_table,
    get_agent_traits,
    select_agent_trait_columns,
)
from gencl.report.verdict import build_verdicts, find_best_classical_model, list_better_baselines

MAX_DRIVE_PLOTS = 72  # Over all drivers.


@dataclass(frozen=True)
class ReportData:
    """The inputs of the page. Every field is also a template variable."""

    study: str
    description: str
    metrics: Mapping[str, Any]
    findings: Mapping[str, Any]  # About the recordings and their episodes.
    event_tables: Mapping[str, Sequence[Mapping[str, Any]]]  # By the title of each split.
    agent_files: Sequence[AgentFile]
    yellow_responses: Mapping[str, Any]  # By driver, then by movement.
    lane_changes: Mapping[str, Any] | None  # None if no agent changes lane.
    # These are None if the report must not show single drives.
    recorded_decisions: pl.DataFrame | None
    episode_index: pl.DataFrame | None
    traces: pl.DataFrame | None


def render_page(data: ReportData) -> str:
    agents = [agent_file.build_agent() for agent_file in data.agent_files]
    context_colours = _assign_context_colours(agents)
    worst_episodes = []
    if data.traces is not None and len(data.traces):
        worst_episodes = drives.build_worst_episode_views(data.traces)
    return load_template("page.html").render(
        **vars(data),
        verdicts=build_verdicts(data.metrics, data.agent_files),
        incidents=build_incident_views(data.metrics, data.episode_index, data.traces),
        better_baselines=list_better_baselines(data.metrics),
        coverage_findings=_select_coverage_findings(data),
        worst_episodes=worst_episodes,
        recording_advice=list_recording_advice(data.metrics, data.agent_files),
        trait_table=build_interval_table(data.metrics.get("trait_intervals", ())),
        difference_table=build_interval_table(data.metrics.get("condition_differences", ())),
        agent_trait_columns=select_agent_trait_columns(data.metrics),
        main_models=_select_main_models(data.metrics),
        baseline_definitions=_select_baseline_definitions(data.metrics),
        population_comparisons=list_comparisons(data.metrics["traffic"]),
        curve_note=CURVE_NOTE,
        model_line_styles=plots.MODEL_LINE_STYLES,
        rule_legend=list(dict.fromkeys(line for agent in agents for line in format_legend(agent))),
        signal_descriptions=describe_signals(agents),
        drivers=[
            _build_driver_view(data, agent_file, context_colours) for agent_file in data.agent_files
        ],
        variability_distributions=_build_distribution_views(data.metrics["scatter"]),
        traffic_distributions=_build_distribution_views(data.metrics["traffic"]),
        card_limit_kmh=round(data.metrics["card"]["agents"]["limit_kmh"]),
        card_table=build_card_table(data.metrics["card"]),
        model_names=MODEL_NAMES,
        metric_labels=METRIC_LABELS,
        context_colours=context_colours,
        default_rule_colour=plots.DEFAULT_RULE_COLOUR,
        light_colours=plots.LIGHT_COLOURS,
        light_names=[name.replace("_", " and ") for name in LIGHTS],
    )


def _assign_context_colours(agents: Sequence[Agent]) -> dict[str, str]:
    """Return a colour for each context that one of `agents` has learned."""
    contexts = dict.fromkeys(name for agent in agents for name in _list_learned_contexts(agent))
    return dict(zip(contexts, cycle(plots.CONTEXT_COLOURS)))


def _list_learned_contexts(agent: Agent) -> list[str]:
    return [name for name in agent.context_names if name not in agent.default_context_names]


def _select_coverage_findings(data: ReportData) -> list[Mapping[str, Any]]:
    findings = data.findings["richness"]
    if data.traces is None:  # A contradiction names single drives.
        return [finding for finding in findings if finding["kind"] != "contradiction"]
    return findings


def _select_main_models(metrics: Mapping[str, Any]) -> set[str | None]:
    """Return the agents, the best classical model, and the best of all baselines."""
    summaries = metrics["held_out"] or metrics["training"]
    agents = {"agent", "everyone", "prior"}
    baselines = [name for name in summaries if name not in agents]
    best = min(baselines, key=lambda name: summaries[name]["speed_rmse_kmh"], default=None)
    return {*agents, best, find_best_classical_model(metrics)}


def _select_baseline_definitions(metrics: Mapping[str, Any]) -> dict[str, str]:
    models = [*metrics["held_out"], *metrics["training"]]
    return dict(
        entry
        for prefix, entry in BASELINE_DEFINITIONS.items()
        if any(model.startswith(prefix) for model in models)
    )


def _build_distribution_views(metrics: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [
        {
            "plot": plots.plot_distribution(f"{label} ({unit})", metrics[measure]),
            "unit": unit,
            "distances": metrics[measure]["wasserstein"],
        }
        for measure, (label, unit) in DISTRIBUTION_LABELS.items()
        if metrics.get(measure)
    ]


def _build_driver_view(
    data: ReportData, agent_file: AgentFile, context_colours: Mapping[str, str]
) -> dict[str, Any]:
    """Return the variables of driver.html for the driver of `agent_file`."""
    driver = agent_file.driver
    agent = agent_file.build_agent()
    learned_colours = {name: context_colours[name] for name in _list_learned_contexts(agent)}
    colours = [learned_colours.get(name, plots.DEFAULT_RULE_COLOUR) for name in agent.context_names]

    approach_plots = []
    boundary_plots = []
    for movement, response in data.yellow_responses[driver].items():
        decisions = data.recorded_decisions
        if decisions is not None:
            decisions = decisions.filter(driver=driver, turning=movement == "turning")
        approach_plots.append(plots.plot_approaches(movement, response["approaches"], colours))
        boundary_plots.append(plots.plot_decision_boundary(movement, response, decisions))

    behaviours = describe_behaviours(agent, get_agent_traits(data.metrics["drivers"][driver]))
    view = {
        "name": driver,
        "training": agent_file.training,
        "contexts": Markup(render_contexts(agent, behaviours)),
        "parameters": format_parameters(agent),
        # Identical rules are printed only for the first driver who has them.
        "first_with_same_rules": next(
            other.driver for other in data.agent_files if other.contexts == agent_file.contexts
        ),
        "metrics": data.metrics["drivers"][driver],
        "context_colours": learned_colours,
        "approach_plots": approach_plots,
        "boundary_plots": boundary_plots,
    }
    if data.traces is not None and len(data.traces):
        traces = data.traces.filter(driver=driver)
        drive_count = traces.select("drive", "split").n_unique()
        stride = max(1, math.ceil(drive_count * len(data.agent_files) / MAX_DRIVE_PLOTS))
        view["drives"] = drives.build_drive_views(traces, stride)
        view["drive_count"] = drive_count
        view["replays"] = drives.build_replays(traces)
    return view
