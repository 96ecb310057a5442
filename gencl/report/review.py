"""The page of `gencl review`."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from gencl.config.params import Params
from gencl.driving.agent_file import AgentFile
from gencl.driving.inputs import LOOKAHEAD_M, SIGHT_M, STANDSTILL_KMH
from gencl.report import plots
from gencl.report.labels import format_count
from gencl.report.review_plots import (
    LEAD_COLOUR,
    MOMENT_COLOUR,
    plot_gap,
    plot_moment,
    plot_overview,
)
from gencl.report.templating import load_template
from gencl.rules.primitives import STEP_S
from gencl.validation.review import BAND_SCORE, MOMENT_SCORE, Moment, Review
from gencl.validation.review_rollouts import HORIZON_STEPS

MAX_MOMENT_COUNT = 20
MAX_OVERVIEW_COUNT = 12
PLOT_MARGIN_S = 5
MAX_OUTSIDE_FRACTION = 0.1  # Of the steps. Above it, the page warns that the agent fits poorly.
MIN_SPEED_CHANGE_KMH = 2  # A smaller change is described as a constant speed.


def summarize_review(review: Review) -> str:
    minutes = f"{len(review.steps) * STEP_S / 60:,.1f} minutes"
    if not review.moments:
        return f"Nothing beyond chance in {minutes}."
    return f"{format_count(len(review.moments), 'departure')} from habit in {minutes}."


def render_review(review: Review, agents: Mapping[str, AgentFile], params: Params) -> str:
    is_outside_band = pl.col("standardized_deviation").abs() > BAND_SCORE
    best_rank = pl.min("moment_rank").over("driver", "drive")
    drives = review.steps.sort(best_rank, nulls_last=True, maintain_order=True).partition_by(
        "driver", "drive"
    )
    return load_template("review.html").render(
        summary=summarize_review(review),
        # An agent's own driver name has no pseudonym.
        agent_names=[] if params.pseudonyms else sorted({a.driver for a in agents.values()}),
        is_simulated=params.is_simulated,
        is_agent_simulated=any(a.training and a.training.simulated for a in agents.values()),
        has_noise=all(agent.chance for agent in agents.values()),
        band_factors={name: f for name, f in review.band_factors.items() if f >= 1.1},
        max_outside_fraction=MAX_OUTSIDE_FRACTION,
        outside_fraction=review.steps.select(is_outside_band.mean()).item(),
        moments=[_build_moment_view(review.steps, m) for m in review.moments[:MAX_MOMENT_COUNT]],
        moment_count=len(review.moments),
        drives=[
            drive.row(0, named=True) | {"plot": plot_overview(drive)}
            for drive in drives[:MAX_OVERVIEW_COUNT]
        ],
        drive_count=len(drives),
        horizon_s=round(HORIZON_STEPS * STEP_S),
        band_score=BAND_SCORE,
        moment_score=MOMENT_SCORE,
        plots=plots,
        lead_colour=LEAD_COLOUR,
        moment_colour=MOMENT_COLOUR,
    )


def _build_moment_view(steps: pl.DataFrame, moment: Moment) -> dict[str, Any]:
    onset = steps.row(moment.rows.start, named=True)
    end_s = steps["time_s"][moment.rows[-1]]
    compared = steps.slice(moment.rollout_row, len(moment.rollout.speed_kmh))
    nearby = steps.filter(
        pl.col("time_s").is_between(compared["time_s"][0] - PLOT_MARGIN_S, end_s + PLOT_MARGIN_S),
        driver=onset["driver"],
        drive=onset["drive"],
    )
    speed_kmh = compared["speed_kmh"].to_numpy()
    index = int(abs(moment.rollout.standardize(speed_kmh)).argmax())
    agent_kmh, lower_kmh, upper_kmh = moment.rollout.select(index)
    has_lead = (nearby["lead_gap_m"] < SIGHT_M).any()
    span_s = (onset["time_s"], end_s)
    return onset | {
        "duration_s": len(moment.rows) * STEP_S,
        "score": moment.score,
        "context": moment.context,
        "direction": "Faster" if speed_kmh[index] > agent_kmh else "Slower",
        "situation": _describe_situation(steps[moment.rows.start : moment.rows.stop]),
        "comparison": f"In {index * STEP_S:.1f} s the driver "
        f"{describe_speed_change(speed_kmh[0], speed_kmh[index])}. The agent would have "
        f"{describe_speed_change(speed_kmh[0], float(agent_kmh))}, with a band of "
        f"{max(0, float(lower_kmh)):.0f} to {upper_kmh:.0f} km/h.",
        "speed_plot": plot_moment(nearby, span_s, compared["time_s"], moment.rollout),
        "gap_plot": plot_gap(nearby, span_s) if has_lead else None,
        "has_light": nearby["light"].is_not_null().any(),
    }


def describe_speed_change(start_kmh: float, end_kmh: float) -> str:
    """Return a verb phrase that is both a past tense and a past participle."""
    if end_kmh < STANDSTILL_KMH:
        is_standing = start_kmh < STANDSTILL_KMH
        return "stood still" if is_standing else f"stopped from {start_kmh:.0f} km/h"
    if abs(end_kmh - start_kmh) < MIN_SPEED_CHANGE_KMH:
        return f"stayed at about {end_kmh:.0f} km/h"
    verb = "sped up" if end_kmh > start_kmh else "slowed"
    return f"{verb} from {start_kmh:.0f} to {end_kmh:.0f} km/h"


def _describe_situation(steps: pl.DataFrame) -> str:
    """Describe the light and the lead at the first of `steps`."""
    first = steps.row(0, named=True)
    sentences = []
    distance_m = first["light_distance_m"]
    if first["light"] and distance_m is not None and -5 < distance_m < LOOKAHEAD_M:
        colour = first["light"].replace("_", " and ")
        sentences.append(f"The light was {colour}, {max(0, distance_m):.0f} m ahead.")
    if first["lead_gap_m"] is not None and first["lead_gap_m"] < SIGHT_M:
        lead_kmh = first["lead_speed_kmh"]
        speed = "" if lead_kmh is None else f" at {lead_kmh:.0f} km/h"
        min_gap_m = steps.select(pl.min("lead_gap_m")).item()
        sentences.append(f"The lead was {first['lead_gap_m']:.0f} m ahead{speed}.")
        if min_gap_m < first["lead_gap_m"] - 1:
            sentences.append(f"The gap then fell to {min_gap_m:.0f} m.")
    return " ".join(sentences)
