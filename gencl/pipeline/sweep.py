"""The parameter sweep (6.6): the sensitivity of the result to the settings and the seed."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from gencl.config.stage_config import SweepConfig, flatten_method_params, is_loggable
from gencl.driving.inputs import EVERYONE
from gencl.observer.episodes import Episodes
from gencl.pipeline.runner import InMemoryRunner
from gencl.pipeline.stages import SWEEP
from gencl.rules.tree import count_nodes
from gencl.training.results import MapReduce, RunRecord, RunTree, build_fitness_metrics, get_agents
from gencl.validation.comparison import Comparison


def run_sweep(config: SweepConfig, episodes: Episodes, findings: Mapping[str, Any]) -> MapReduce:
    """Train and score agents at each grid point and seed. The outputs are a table and its runs."""

    def run_point(index: int) -> RunRecord:
        values, params = config.runs[index]
        sweep_episodes = _hold_out_first_fold(InMemoryRunner(params)["episodes"])
        outputs = InMemoryRunner(params, episodes=sweep_episodes)
        agents = get_agents(outputs["joint"] | outputs["personal"])
        scores = Comparison(
            sweep_episodes, {"agent": agents}, params.validation, 0
        ).compute_metrics()
        node_counts = [
            sum(map(count_nodes, agent.remove_unused().rules.values())) for agent in agents.values()
        ]
        scalars = {"nodes": sum(node_counts) / len(node_counts)} | {
            f"{split}_rmse_kmh": scores[split]["agent"]["speed_rmse_kmh"]
            for split in ("training", "held_out")
            if scores[split]
        }
        metrics = build_fitness_metrics(outputs["contexts"])
        metrics = {name: [(0, value)] for name, value in scalars.items()} | metrics
        label = ", ".join(f"{key}={format_value(key, value)}" for key, value in values.items())
        return RunRecord(
            EVERYONE, "sweep", flatten_method_params(params), metrics, {}, sweep_label=label
        )

    def format_value(key: str, value: Any) -> str:
        """Return `value` as text or, if it may name a person, its position in the grid."""
        if is_loggable(key, value):
            return str(value)
        grid_values = list(dict.fromkeys(str(point[key]) for point, _ in config.runs))
        return f"value {grid_values.index(str(value)) + 1}"

    def summarize_points(records: Mapping[int, RunRecord]) -> tuple[pl.DataFrame, RunTree]:
        table = pl.DataFrame(
            {key: format_value(key, value) for key, value in values.items() if key != "seed"}
            | {name: series[0][1] for name, series in record.metrics.items() if "/" not in name}
            for (values, _), record in zip(config.runs, records.values(), strict=True)
        )
        scores = table.select(pl.col(pl.Float64)).columns
        grid = table.select(pl.col(pl.String)).columns
        statistics = [
            getattr(pl.col(name), statistic)().round(3).alias(f"{name}_{statistic}")
            for name in scores
            for statistic in ("mean", "std", "min", "max")
        ]
        table = (
            table.group_by(grid, maintain_order=True).agg(statistics)
            if grid
            else table.select(statistics)
        )
        parent = RunRecord(EVERYONE, "whole sweep", {}, {}, {"sweep.csv": table.write_csv()}, SWEEP)
        return table, RunTree(
            parent, list(records.values()), findings["people"], episodes.summarize()
        )

    return MapReduce(range(len(config.runs)), run_point, summarize_points)


def _hold_out_first_fold(episodes: Episodes) -> Episodes:
    is_first_fold = pl.col("fold").is_in(episodes.folds[:1]) & (pl.col("use") == "train")
    use = pl.when(is_first_fold).then(pl.lit("validate")).otherwise("use")
    return replace(episodes, index=episodes.index.with_columns(use=use))
