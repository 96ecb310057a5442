"""Scoring the rates of lane changes, of the agents and of calibrated MOBIL, on held-out drives."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from gencl.driving.lanes.decisions import LOG_RATE_RANGE, SIDE_BY_CONTEXT
from gencl.evolution.hazard import Observations, compute_log_rates
from gencl.observer.episodes import Episodes
from gencl.training.lane_changes import build_observations, has_lanes, select_main_vehicles
from gencl.training.results import FitKey
from gencl.validation.comparison import Model
from gencl.validation.mobil import compute_mobil_log_rates, fit_mobil
from gencl.validation.summary import MIN_RESAMPLED_DRIVES, RESAMPLE_COUNT

MODELS = ("agent", "mobil")


def score_lane_changes(episodes: Episodes, agents: Model, seed: int) -> dict[str, Any]:
    """Return the entry "lane_changes" of metrics.json, or no entry without lanes or rules.

    Its "held_out" is pooled over the validation drives and the folds of `agents`. It is empty if
    those have no lane change.
    """
    final_agents = (agent for (_, fold), agent in agents.items() if fold is None)
    if not (has_lanes(episodes) and any(agent.decisions for agent in final_agents)):
        return {}
    episodes = select_main_vehicles(episodes)
    folds = dict.fromkeys(fold for _, fold in agents)
    tables = [table for fold in folds for table in _predict_fold(episodes, agents, fold)]
    has_changes = any(table["is_event"].any() for table in tables)
    scores = _summarize_rows(pl.concat(tables), seed) if has_changes else {}
    return {"lane_changes": {"held_out": scores}}


def _predict_fold(episodes: Episodes, agents: Model, fold: str | None) -> Iterator[pl.DataFrame]:
    """Yield each context's held-out rows that have an agent, with the log rates of MODELS."""
    training, held_out = episodes.select_training(fold), episodes.select_held_out(fold)
    if not (len(training) and len(held_out)):
        return
    drives = held_out.index.select(pl.struct("driver", "drive").rle()).to_series()
    drives = drives.struct.field("value")
    training_data = build_observations(training)
    for context, data in build_observations(held_out).items():
        side = SIDE_BY_CONTEXT[context]
        row_drives = drives.gather(data.signals["drive_index"]).struct.unnest()
        agent_log_rates = _predict_agents(data, row_drives["driver"], agents, fold, context)
        if not np.isnan(agent_log_rates).all():
            mobil = fit_mobil(training_data[context], side)
            yield row_drives.with_columns(
                context=pl.lit(context),
                is_event=data.is_event,
                exposure_s=data.exposure_s,
                agent=agent_log_rates.clip(*LOG_RATE_RANGE),
                mobil=compute_mobil_log_rates(mobil, data, side),
            ).filter(pl.col("agent").is_not_nan())


def _predict_agents(
    data: Observations, drivers: pl.Series, agents: Model, fold: str | None, context: str
) -> np.ndarray:
    """Return each row's log rate by its driver's agent, else by the shared one, else NaN."""
    log_rates = np.full(len(drivers), np.nan)
    for driver in (None, *drivers.unique()):
        agent = agents.get(FitKey(driver, fold))
        if agent and context in agent.decisions:
            mask = np.full(len(drivers), True) if driver is None else (drivers == driver).to_numpy()
            log_rates[mask] = compute_log_rates(data.select(mask), agent.decisions[context])
    return log_rates


def _summarize_rows(rows: pl.DataFrame, seed: int) -> dict[str, Any]:
    """Return the scores of both sides, of each side, and the models' difference."""
    is_event, exposure_s = pl.col("is_event"), pl.col("exposure_s")

    def compute_log_likelihood(log_rate: pl.Expr) -> pl.Expr:
        return pl.when(is_event).then(log_rate).otherwise(0) - exposure_s * log_rate.exp()

    constant = compute_log_likelihood((is_event.sum() / exposure_s.sum()).log().over("context"))
    for model in MODELS:
        rows = rows.with_columns(
            (compute_log_likelihood(pl.col(model)) - constant).alias(f"{model}_gain"),
            (exposure_s * pl.col(model).exp()).alias(f"{model}_expected"),
        )
    sides = {
        context: _sum_scores(side_rows)
        for context in SIDE_BY_CONTEXT
        if (side_rows := rows.filter(context=context))["is_event"].any()
    }
    return _sum_scores(rows) | sides | {"agent_minus_mobil": _bootstrap_difference(rows, seed)}


def _sum_scores(rows: pl.DataFrame) -> dict[str, Any]:
    change_count = int(rows["is_event"].sum())
    return {"observed_changes": change_count} | {
        model: {
            "nats_per_change": round(float(rows[f"{model}_gain"].sum()) / change_count, 3),
            "expected_changes": round(float(rows[f"{model}_expected"].sum()), 1),
        }
        for model in MODELS
    }


def _bootstrap_difference(rows: pl.DataFrame, seed: int) -> dict[str, float]:
    """Return the difference in nats per change and, with enough drives, its 95 % interval."""
    drives = rows.group_by("driver", "drive", maintain_order=True).agg(
        gain=(pl.col("agent_gain") - pl.col("mobil_gain")).sum(), count=pl.sum("is_event")
    )
    gains, counts = drives["gain"].to_numpy(), drives["count"].to_numpy()
    difference = {"mean": gains.sum() / counts.sum()}
    if np.count_nonzero(counts) >= MIN_RESAMPLED_DRIVES:
        rng = np.random.default_rng(seed)
        resamples = (rng.integers(len(gains), size=len(gains)) for _ in range(RESAMPLE_COUNT))
        means = [gains[indices].sum() / max(1, counts[indices].sum()) for indices in resamples]
        difference["low"], difference["high"] = np.percentile(means, [2.5, 97.5])
    return {name: round(float(value), 3) for name, value in difference.items()}
