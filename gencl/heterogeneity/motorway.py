"""The traits of a population on a road with lanes: desired speed, and readiness to change lane."""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy.linalg import block_diag

from gencl.config.stage_config import PopulationConfig
from gencl.driving.agent import Agent
from gencl.driving.car import Car
from gencl.driving.completion import compute_cruise_speed_kmh
from gencl.driving.default_rules import DEFAULT_ENVELOPE
from gencl.driving.inputs import SIGHT_M, SPEED_LIMIT
from gencl.driving.lanes.signals import list_side_signals
from gencl.driving.population import TraitDistribution
from gencl.evolution.hazard import compute_log_rates
from gencl.heterogeneity.traits import MIN_STD
from gencl.observer.envelope import normalize_speeds_kmh
from gencl.observer.episodes import Episodes
from gencl.rules.program import Program
from gencl.rules.tree import round_significant
from gencl.training.finalization import finalize_result
from gencl.training.initialization import build_initial_agent, fit_initial_agent
from gencl.training.lane_changes import (
    adapt_rules,
    build_observations,
    search_decision_rule,
    select_main_vehicles,
)
from gencl.training.trainer import Trainer

DESIRED_SPEED_QUANTILE = 0.9  # Of a drive's speeds.
QUANTILE_LEVELS = np.linspace(0.02, 0.98, 17)
VEHICLE_COUNT = 200  # The size of the sample of desired speeds.
MAX_FOLLOWING_SHARE = 0.8  # With a lead in sight for more of the time, the road is congested.
# People close up to a lead because they are about to overtake it. These signals therefore predict a
# change without causing it, and an agent that waited for them would stay behind a slow lead.
ANTICIPATION_SIGNALS = {
    "speed", "speed_deficit", "speed_trend", "lead_closing", "lead_log_gap", "lead_pressure",
    "left_incentive",
}  # fmt: skip
MIN_READINESS_STD = 0.3  # Drives with a change or two each cannot show a smaller one.


def add_motorway_traits(
    distribution: TraitDistribution, agent: Agent, episodes: Episodes
) -> TraitDistribution:
    """Return `distribution` with the desired speeds that `episodes` show, and with readiness.

    Speeds on a motorway change so slowly that a short replay hardly identifies the desired one.
    """
    mean, covariance = np.array(distribution.mean), np.array(distribution.covariance)
    quantiles = np.zeros(0)
    if _has_free_flow(episodes):
        cruise_kmh = compute_cruise_speed_kmh(agent, DEFAULT_ENVELOPE)
        offsets = np.log(_list_desired_speeds_kmh(episodes) / cruise_kmh)
        mean[0] = offsets.mean()  # Speed is the first trait.
        covariance[0] = covariance[:, 0] = 0
        covariance[0, 0] = max(offsets.std(), MIN_STD) ** 2
        # The slowest vehicles set the pace, and a normal distribution would invent slower ones.
        quantiles = np.quantile(offsets - mean[0], QUANTILE_LEVELS)
    if agent.decisions:
        variance = _estimate_readiness_variance(agent, episodes)
        mean, covariance = np.append(mean, -variance / 2), block_diag(covariance, variance)
    update = {"quantiles": tuple(quantiles.round(3).tolist())}
    return TraitDistribution.from_moments(mean, covariance).model_copy(update=update)


def build_truck_agent(agent: Agent, episodes: Episodes) -> Agent:
    """Return `agent` as a truck, whose lane changes and top speed are those in `episodes`."""
    cruise_kmh = compute_cruise_speed_kmh(agent, DEFAULT_ENVELOPE)
    limit_kmh = agent.usual_limit_kmh or cruise_kmh
    if _has_free_flow(episodes):
        median_kmh = float(np.median(_list_desired_speeds_kmh(episodes)))
        limit_kmh = round_significant(min(limit_kmh, median_kmh))
    ratio = {"limit_ratio": round_significant(cruise_kmh / limit_kmh)}
    return replace(
        agent,
        is_truck=True,
        usual_limit_kmh=limit_kmh,
        safeguards=agent.safeguards and agent.safeguards.model_copy(update=ratio),
        decisions=adapt_rules(agent.decisions, build_observations(episodes)),
    )


def learn_base_agent(
    agent: Agent, episodes: Episodes, population_config: PopulationConfig
) -> Agent:
    """Return `agent` with the starter rules that fit best given each vehicle's desired speed.

    Without that speed, the best rules keep whatever speed a vehicle has. Traffic of such agents
    never recovers from braking.
    """
    config = population_config.initialization
    if config.method != "fitted" or config.prior_agent or not _has_free_flow(episodes):
        return agent
    limits_kmh = np.full_like(episodes.columns["speed_kmh"], np.nan)
    desired_kmh = _estimate_desired_speeds_kmh(episodes, episodes.get_values("speed_kmh"))
    limits_kmh[episodes.get_row_indices()] = desired_kmh.gather(_index_drives(episodes))
    scaled = replace(episodes, columns=episodes.columns | {SPEED_LIMIT: limits_kmh})
    trainer = Trainer.from_episodes(scaled, config)
    initial = replace(build_initial_agent(trainer, config.layout, Car(1, 1)), car=agent.car)
    fitted = finalize_result(trainer, fit_initial_agent(trainer, initial), initial, simplify=True)
    decisions = _relearn_overtaking(agent.decisions, episodes, population_config.max_node_count)
    base_agent = replace(fitted.agent, usual_limit_kmh=agent.usual_limit_kmh, decisions=decisions)
    if base_agent.safeguards:  # Their coverage is that of the recorded speeds.
        base_agent = Trainer.from_episodes(episodes, config).add_safeguards(base_agent)
    return base_agent.remove_unused()


def _relearn_overtaking(rules: Program, episodes: Episodes, max_node_count: int) -> Program:
    """Return `rules` with a rule for changing left that reads no ANTICIPATION_SIGNALS."""
    if not rules:
        return rules
    data = build_observations(select_main_vehicles(episodes))["changing_left"]
    names = [name for name in list_side_signals("left") if name not in ANTICIPATION_SIGNALS]
    rule, _ = search_decision_rule(data, names, (), max_node_count)
    return {**rules, "changing_left": rule}


def _list_desired_speeds_kmh(episodes: Episodes) -> np.ndarray:
    """Return the desired speeds of the passing vehicles, as under the usual speed limit.

    A drive counts by its distance, so that short tracks near ramps do not stand for the flow.
    """
    speeds_kmh = normalize_speeds_kmh(episodes, episodes.get_row_indices())
    return np.quantile(
        _estimate_desired_speeds_kmh(episodes, speeds_kmh).to_numpy().astype(float),
        (np.arange(VEHICLE_COUNT) + 0.5) / VEHICLE_COUNT,
        weights=np.bincount(_index_drives(episodes), speeds_kmh.clip(1)),
        method="inverted_cdf",
    )


def _has_free_flow(episodes: Episodes) -> bool:
    return bool(np.mean(episodes.get_values("lead_gap_m") < SIGHT_M) < MAX_FOLLOWING_SHARE)


def _index_drives(episodes: Episodes) -> np.ndarray:
    """Return the index of the drive of each step."""
    indices = episodes.index.select(pl.struct("driver", "drive").rle_id()).to_series()
    return np.repeat(indices.to_numpy(), episodes.index["steps"])


def _estimate_desired_speeds_kmh(episodes: Episodes, speeds_kmh: np.ndarray) -> pl.Series:
    """Return one desired speed for each drive, given the speed in each step."""
    steps = pl.DataFrame({"drive": _index_drives(episodes), "speed_kmh": speeds_kmh.clip(1)})
    drives = steps.group_by("drive", maintain_order=True).quantile(DESIRED_SPEED_QUANTILE)
    return drives["speed_kmh"]


def _estimate_readiness_variance(agent: Agent, episodes: Episodes) -> float:
    """Return the variance of the log rate, from the overdispersion of the drives' change counts."""
    observations = build_observations(episodes)
    counts, expected = np.zeros((2, len(episodes)))
    for context, rule in agent.decisions.items():
        data = observations[context]
        drive_indices = data.signals["drive_index"]
        np.add.at(counts, drive_indices, data.is_event)
        np.add.at(expected, drive_indices, data.exposure_s * np.exp(compute_log_rates(data, rule)))
    excess = ((counts - expected) ** 2 - counts).sum() / max(1, expected @ expected)
    return max(MIN_READINESS_STD**2, float(np.log1p(max(0, excess))))
