"""The `validate` stage: validation, trait intervals, and lane changes in SUMO."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any

import polars as pl

from gencl.analysis.conditions import compare_with_first_condition
from gencl.analysis.estimates import build_estimate_rows
from gencl.analysis.traits import estimate_traits
from gencl.config.stage_config import ValidationConfig
from gencl.driving.agent_file import AgentFile
from gencl.driving.population import PopulationFile
from gencl.observer.episodes import Episodes
from gencl.pipeline.sampling import REPRESENTATIVE_COUNT, sample_population
from gencl.settings import parse_yaml, validate_settings
from gencl.training.results import Fits, get_agents
from gencl.validation.validate import validate_agents


def run_validation(
    config: ValidationConfig,
    episodes: Episodes,
    agents: Mapping[str, str],
    population: str,
    joint: Fits,
    personal: Fits,
    **inputs: Any,
) -> tuple[dict[str, Any], pl.DataFrame, dict[str, Any]]:
    """Return the outputs of `validate_agents`, with the other figures added to its metrics."""
    metrics, traces, responses = validate_agents(
        config,
        episodes,
        agents=agents,
        population=population,
        joint=joint,
        personal=personal,
        **inputs,
    )
    estimates = estimate_traits(config.traits, episodes, get_agents({**joint, **personal}))
    metrics["trait_intervals"] = build_estimate_rows(estimates)
    metrics["condition_differences"] = build_estimate_rows(compare_with_first_condition(estimates))
    if config.validation.enabled and "lane_changes" in metrics and find_spec("libsumo"):
        from gencl.sumo.motorway import compare_motorway_traffic

        source = validate_settings(
            PopulationFile, parse_yaml(population, "population"), "population"
        )
        if source.spread and not source.unsound:
            files = sample_population(source, REPRESENTATIVE_COUNT, config.seed)
        else:
            drivers = episodes.drivers[:REPRESENTATIVE_COUNT]
            files = list(AgentFile.parse_by_driver(agents, episodes.drivers, drivers).values())
        figures = compare_motorway_traffic(files, episodes.select_training(), config.seed)
        metrics["lane_changes"]["closed_loop"] = figures
    return metrics, traces, responses
