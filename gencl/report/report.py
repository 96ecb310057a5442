"""The `report` stage."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from gencl.config.stage_config import ReportConfig
from gencl.driving.agent_file import AgentFile
from gencl.observer.approaches import find_light_changes
from gencl.observer.episodes import Episodes
from gencl.observer.findings import build_event_count_rows, summarize_episodes
from gencl.report.headline import build_headline
from gencl.report.lane_changes import build_lane_change_view
from gencl.report.page import ReportData, render_page
from gencl.report.verdict import PAGE_FILE_NAME, build_verdicts
from gencl.training.results import Fits, build_fitness_metrics


def build_report(
    config: ReportConfig,
    episodes: Episodes,
    findings: Mapping[str, Any],
    contexts: Mapping[str, Fits],
    sentinels: Fits,
    joint: Fits,
    agents: Mapping[str, str],
    metrics: Mapping[str, Any],
    traces: pl.DataFrame,
    probes: Mapping[str, Any],
) -> tuple[str, pl.DataFrame, dict[str, Any], str]:
    """Return the HTML page, DVC's fitness curves and headline metrics, and the verdicts as text.

    `probes` holds each driver's simulated response to a yellow light.
    """
    recorded_decisions = None
    if config.report.traces:
        recorded_decisions = find_light_changes(episodes.filter(use="train")).filter("to_red")
    data = ReportData(
        study=config.study,
        description=config.description,
        metrics=metrics,
        findings={**findings, **summarize_episodes(episodes, config.conditions)},
        event_tables=_build_event_tables(episodes),
        agent_files=list(AgentFile.parse_by_driver(agents, episodes.drivers, probes).values()),
        yellow_responses=probes,
        lane_changes=build_lane_change_view(metrics, joint, episodes),
        recorded_decisions=recorded_decisions,
        episode_index=episodes.index if config.report.traces else None,
        traces=traces if config.report.traces else None,
    )
    fitness_table = _build_fitness_table({**contexts, "sentinels": sentinels, "joint": joint})
    return render_page(data), fitness_table, build_headline(metrics), _format_verdicts(data)


def _build_event_tables(episodes: Episodes) -> dict[str, Any]:
    splits = {
        "Training drives": episodes.select_training(),
        "Drives set aside for validation": episodes.select_held_out(),
    }
    return {title: build_event_count_rows(split) for title, split in splits.items() if len(split)}


def _build_fitness_table(fits_by_stage: Mapping[str, Fits]) -> pl.DataFrame:
    """Return one curve per stage, of the best fitness so far."""
    rows = [
        (name.partition("/")[0], generation, evaluation_count, round(best_fitness, 4))
        for name, series in build_fitness_metrics(fits_by_stage).items()
        for generation, (evaluation_count, best_fitness) in enumerate(series)
    ]
    return pl.DataFrame(rows, ["stage", "generation", "evaluations", "best_fitness"], orient="row")


def _format_verdicts(data: ReportData) -> str:
    """Return a heading, and a line for each verdict. Its details follow it, indented."""
    lines = [f"{data.study} (simulated people)" if data.metrics["simulated"] else data.study]
    for verdict in build_verdicts(data.metrics, data.agent_files):
        lines.append(f"{verdict.title}. {verdict.text}")
        for subject, text, target_id in verdict.details:
            words = f"{subject}: {text} ({PAGE_FILE_NAME}#{target_id})".split()
            lines.append("  " + " ".join(words))  # A driver's name may contain a line break.
    return "\n".join(lines) + "\n"
