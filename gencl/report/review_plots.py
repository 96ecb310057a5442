"""The plots of `gencl review`, rendered as inline SVG."""

import matplotlib
import numpy as np
import polars as pl
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gencl.driving.inputs import LOOKAHEAD_M, SIGHT_M
from gencl.driving.lights import LIGHTS
from gencl.report.plots import AGENT_COLOUR, LIGHT_COLOURS, PERSON_COLOUR, RC_PARAMS, _render_svg
from gencl.rules.primitives import STEP_S
from gencl.validation.review import BAND_SCORE, MOMENT_SCORE, Band

LEAD_COLOUR = "#8c510a"
MOMENT_COLOUR = "#fbe9d0"
MAX_OVERVIEW_POINTS = 1000
MAX_RANK_LABEL = 20
HAS_LEAD = pl.col("lead_gap_m") < SIGHT_M


def plot_moment(
    steps: pl.DataFrame, span_s: tuple[float, float], rollout_time_s: pl.Series, rollout: Band
) -> Markup:
    """Plot the speeds of the driver and the lead, and the agent's `rollout` with its band."""
    with matplotlib.rc_context(RC_PARAMS):
        figure, axes = _create_moment_axes(steps, span_s, "speed (km/h)")
        lead_kmh = steps.select(pl.when(HAS_LEAD).then("lead_speed_kmh")).to_series()
        axes.plot(steps["time_s"], lead_kmh.to_numpy(), color=LEAD_COLOUR, linestyle=":")
        band_kmh = (rollout.lower_kmh.clip(0), rollout.upper_kmh)
        axes.fill_between(rollout_time_s, *band_kmh, color=AGENT_COLOUR, alpha=0.25, linewidth=0)
        axes.plot(steps["time_s"], steps["speed_kmh"], color=PERSON_COLOUR)
        axes.plot(rollout_time_s, rollout.speed_kmh, color=AGENT_COLOUR, dashes=(3, 1))
        axes.set_ymargin(0.12)
        _draw_light_phases(axes, steps)
        return _render_svg(figure)


def plot_gap(steps: pl.DataFrame, span_s: tuple[float, float]) -> Markup:
    with matplotlib.rc_context(RC_PARAMS):
        figure, axes = _create_moment_axes(steps, span_s, "gap to the lead (m)")
        gap_m = steps.select(pl.when(HAS_LEAD).then("lead_gap_m")).to_series().to_numpy()
        axes.plot(steps["time_s"], gap_m, color=PERSON_COLOUR)
        axes.set_ylim(min(0, np.nanmin(gap_m)), 1.1 * np.nanmax(gap_m) + 1)
        return _render_svg(figure)


def plot_overview(steps: pl.DataFrame) -> Markup:
    """Plot one drive's speed above its standardised deviation, with the rank of each moment."""
    score = pl.col("standardized_deviation")
    # Each bin keeps its most deviant step, so that a long drive loses no peak.
    bin_index = pl.int_range(pl.len()) * MAX_OVERVIEW_POINTS // pl.len()
    points = steps.with_columns(
        bin_index=bin_index, part=(pl.col("time_s").diff() > 2 * STEP_S).fill_null(False).cum_sum()
    ).filter(score.abs() == score.abs().max().over("bin_index"))
    breaks = 1 + np.flatnonzero(np.diff(points["part"]))  # NaN breaks a line at a time gap.
    time_s, speed_kmh, lower_kmh, upper_kmh, scores = (
        np.insert(column.to_numpy(), breaks, np.nan)
        for column in points.select(
            "time_s", "speed_kmh", "agent_lower_kmh", "agent_upper_kmh", score
        )
    )
    with matplotlib.rc_context(RC_PARAMS):
        figure = Figure(figsize=(10.5, 3.2))
        top = figure.add_axes((0.06, 0.5, 0.92, 0.43), ylabel="speed (km/h)", xmargin=0)
        bottom = figure.add_axes((0.06, 0.14, 0.92, 0.31), sharex=top, xmargin=0)
        top.tick_params(labelbottom=False)
        top.fill_between(time_s, lower_kmh, upper_kmh, color=AGENT_COLOUR, alpha=0.25, linewidth=0)
        top.plot(time_s, speed_kmh, color=PERSON_COLOUR, linewidth=1)
        bottom.axhspan(-BAND_SCORE, BAND_SCORE, color=AGENT_COLOUR, alpha=0.25, linewidth=0)
        for sign in (-1, 1):
            bottom.axhline(sign * MOMENT_SCORE, color="#999999", linewidth=0.8, linestyle=":")
        bottom.plot(time_s, scores, color=PERSON_COLOUR, linewidth=1)
        bottom.set(xlabel="time (s)", ylabel="score")
        spans = steps.drop_nulls("moment_rank").group_by("moment_rank", maintain_order=True)
        for rank, start_s, end_s in spans.agg(pl.min("time_s"), end_s=pl.max("time_s")).rows():
            for axes in (top, bottom):
                axes.axvspan(start_s, end_s, color=MOMENT_COLOUR, zorder=0)
            if rank <= MAX_RANK_LABEL:
                top.text(start_s, 1.03, str(rank), transform=top.get_xaxis_transform(), weight=700)
        return _render_svg(figure)


def _create_moment_axes(
    steps: pl.DataFrame, span_s: tuple[float, float], label: str
) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(4.4, 2.2))
    axes = figure.add_axes((0.13, 0.2, 0.83, 0.76), xlabel="time (s)", ylabel=label)
    axes.set_xlim(steps["time_s"][0], steps["time_s"][-1])
    axes.axvspan(*span_s, color=MOMENT_COLOUR, zorder=0)
    axes.locator_params(nbins=5, steps=[1, 2, 5, 10])
    axes.ticklabel_format(useOffset=False, style="plain")
    return figure, axes


def _draw_light_phases(axes: Axes, steps: pl.DataFrame) -> None:
    is_in_sight = pl.col("light_distance_m") < LOOKAHEAD_M
    lights = steps.select("time_s", pl.when(is_in_sight).then("light"))
    for phase in lights.with_columns(id=pl.col("light").rle_id()).drop_nulls().partition_by("id"):
        colour = LIGHT_COLOURS[LIGHTS.index(phase["light"][0])]
        start_s, end_s = phase["time_s"][0], phase["time_s"][-1] + STEP_S
        axes.axvspan(start_s, end_s, ymax=0.05, color=colour, linewidth=0)
