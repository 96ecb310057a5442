"""Estimating each driver's traits in each condition, from the agent and the driver's episodes."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from gencl.analysis.estimates import NORMAL_QUANTILE, Estimate, TraitEstimate
from gencl.analysis.experiments import BRAKING_SPEED_RATIOS, Experiments
from gencl.analysis.replication import (
    MIN_BLOCK_COUNT,
    compute_replicate_variance,
    replicate_agent,
)
from gencl.analysis.yellow_threshold import estimate_yellow_threshold_ms2
from gencl.config.stage_config import TraitConfig
from gencl.driving.agent import Agent
from gencl.driving.inputs import SIGHT_M
from gencl.driving.lights import GREEN, RED
from gencl.engine.threads import map_parallel
from gencl.observer.approaches import MIN_TIME_GAP_SPEED_KMH
from gencl.observer.episodes import Episodes
from gencl.observer.resample import MAX_FINE_STEP_S
from gencl.observer.segmentation import STOPPED_KMH
from gencl.training.results import SHARED_FIT_KEY, FitKey
from gencl.validation.situations import find_learned_situations

DEFAULT_SPEED_KMH = 50
SPEED_TOLERANCE = 0.1  # A step shows behaviour at any speed within this fraction of its own.
MIN_STEPS_PER_BLOCK = 5
MIN_FOLLOWING_SHARE = 0.4  # Below this, the reaction time is that to a green light.


class Measure(NamedTuple):
    trait: str
    situation: str
    shortage: str  # The note if the drives lack evidence.
    # The standard deviation of the error from the rules' form, which no refit reveals.
    relative_std: float = 0
    constant_std: float = 0


MEASURES = {
    "lead_reaction_s": Measure("reaction_time_s", "lead", "too little following", 0, 0.025),
    "green_reaction_s": Measure("reaction_time_s", "light", "too few starts on green", 0, 0.05),
    "time_gap_s": Measure("time_gap_s", "lead", "too little following at that speed", 0.01),
    "free_speed_kmh": Measure("free_speed_kmh", "road", "too little free driving", 0.003),
    "launch_ms2": Measure("launch_ms2", "road", "too few starts with no lead", 0.02),
    "comfortable_braking_ms2": Measure(
        "comfortable_braking_ms2", "light", "too few stops at a light with no lead", 0.015
    ),
}
TRAITS = (*dict.fromkeys(trait for trait, *_ in MEASURES.values()), "yellow_threshold_ms2")


def estimate_traits(
    config: TraitConfig, episodes: Episodes, agents: Mapping[FitKey, Agent]
) -> list[TraitEstimate]:
    """Return each of TRAITS for each driver and condition. The rules' form is that of `agents`."""
    episodes = episodes.filter(pl.col("use").is_in(["train", "validate"]))
    episodes = Episodes(episodes.index.with_columns(use=pl.lit("train")), episodes.columns)
    speed_kmh = config.speed_kmh or _choose_speed_kmh(episodes)

    following = pl.col("steps").filter(pl.col("scenario").str.contains("lead")).sum()
    shares = dict(episodes.index.group_by("driver").agg(following / pl.sum("steps")).rows())

    def estimate_group(index: pl.DataFrame) -> list[TraitEstimate]:
        driver, condition = index.select("driver", "condition").row(0)
        group = Episodes(index, episodes.columns)
        agent = agents.get(FitKey(driver, None)) or agents.get(SHARED_FIT_KEY)
        results: dict[str, Estimate | str] = dict.fromkeys(TRAITS, "too few episodes")
        if agent and len(group) >= MIN_BLOCK_COUNT:
            is_follower = shares[driver] >= MIN_FOLLOWING_SHARE
            results |= _estimate_by_replication(config, group, agent, speed_kmh, is_follower)
        results["yellow_threshold_ms2"] = _estimate_threshold(group)
        return [
            TraitEstimate(
                driver, condition, trait, result, speed_kmh if trait == "time_gap_s" else None
            )
            for trait, result in results.items()
        ]

    groups = episodes.index.partition_by("driver", "condition")
    return [
        estimate for estimates in map_parallel(estimate_group, groups) for estimate in estimates
    ]


def _choose_speed_kmh(episodes: Episodes) -> float:
    """Return DEFAULT_SPEED_KMH if that is usual in following, or else the rounded median."""
    speeds_kmh = episodes.get_values("speed_kmh")
    is_following = (episodes.get_values("lead_gap_m") < SIGHT_M) & (
        speeds_kmh > MIN_TIME_GAP_SPEED_KMH
    )
    if not is_following.any():
        return DEFAULT_SPEED_KMH
    low, median, high = np.quantile(speeds_kmh[is_following], [0.1, 0.5, 0.9])
    return DEFAULT_SPEED_KMH if low <= DEFAULT_SPEED_KMH <= high else round(float(median), -1)


def _estimate_threshold(episodes: Episodes) -> Estimate | str:
    percentiles = estimate_yellow_threshold_ms2(episodes)
    if percentiles is None:
        return "too few stops or passes at yellow"
    lower, median, upper = percentiles
    return Estimate(median, ((upper - lower) / 2 / NORMAL_QUANTILE) ** 2, 1000, (lower, upper))


def _estimate_by_replication(
    config: TraitConfig, episodes: Episodes, agent: Agent, speed_kmh: float, is_follower: bool
) -> dict[str, Estimate | str]:
    situations = find_learned_situations(agent)
    if not situations:
        return {}
    fitted, replicates, sample = replicate_agent(agent, episodes, config.training)
    experiments = Experiments(speed_kmh)
    values, *replicate_values = map(experiments.measure_agent, [fitted, *replicates])
    evidence = _flag_evidence(sample, speed_kmh, values["free_speed_kmh"])
    blocks = np.repeat(sample.index["block"].to_numpy(), sample.index["steps"])
    is_coarse = sample.index.select(pl.median("speed_period_s") > MAX_FINE_STEP_S).item()

    uses_lead = is_follower or "light" not in situations
    unused_measure = "green_reaction_s" if uses_lead else "lead_reaction_s"
    results: dict[str, Estimate | str] = {}
    for measure, (trait, situation, shortage, relative_std, constant_std) in MEASURES.items():
        if measure == unused_measure:
            continue
        block_count = int((np.bincount(blocks, evidence[measure]) >= MIN_STEPS_PER_BLOCK).sum())
        value = values[measure]
        if block_count < MIN_BLOCK_COUNT or situation not in situations:
            results[trait] = shortage
        elif trait == "reaction_time_s" and is_coarse:
            results[trait] = "the speed is sampled too slowly"
        else:
            samples = np.array([replicate[measure] for replicate in replicate_values])
            variance = compute_replicate_variance(value, samples, block_count)
            variance += (relative_std * value) ** 2 + constant_std**2
            is_determined = variance**0.5 < max(value, 1) / 2  # False for NaN.
            estimate = Estimate(value, variance, block_count - 1)
            lower, upper = estimate.compute_interval()
            results[trait] = (
                estimate._replace(bounds=(max(0, lower), upper))
                if is_determined
                else "the drives do not determine it"
            )
    return results


def _flag_evidence(
    episodes: Episodes, speed_kmh: float, free_speed_kmh: float
) -> dict[str, np.ndarray]:
    """Return, for each of MEASURES, whether each step of `episodes` shows its behaviour."""
    speeds_kmh, light = episodes.get_values("speed_kmh"), episodes.get_values("light")
    is_near = partial(np.isclose, speeds_kmh, rtol=SPEED_TOLERANCE)
    has_lead = episodes.get_values("lead_gap_m") < SIGHT_M
    has_light = episodes.get_values("light_distance_m") < SIGHT_M
    is_slow = (speeds_kmh > STOPPED_KMH) & (speeds_kmh < BRAKING_SPEED_RATIOS[1] * free_speed_kmh)
    is_speeding_up = np.diff(speeds_kmh, prepend=np.inf) > 0
    is_start = is_slow & is_speeding_up & ~has_lead
    return {
        "lead_reaction_s": has_lead & (speeds_kmh > STOPPED_KMH),
        "green_reaction_s": is_start & has_light & (light == GREEN),
        "time_gap_s": has_lead & is_near(speed_kmh),
        "free_speed_kmh": ~has_lead & is_near(free_speed_kmh),
        "launch_ms2": is_start,
        "comfortable_braking_ms2": is_slow
        & ~is_speeding_up
        & ~has_lead
        & has_light
        & (light == RED),
    }
