"""The report's plots, rendered as inline SVG."""

import io
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
import polars as pl
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from gencl.driving.display.line_chart import Line, Panel, render_line_chart
from gencl.rules.primitives import STEP_S
from gencl.validation.lane_response import RateMaps

PERSON_COLOUR = "#222222"
AGENT_COLOUR = "#0072b2"
LEAD_COLOUR = "#a9743a"
# Indexed by light code. These hues are reserved for lights, and differ in lightness for
# colour-blind readers.
LIGHT_COLOURS = ("#009e73", "#f0e442", "#b3001b", "#f08080")
CONTEXT_COLOURS = (
    "#555555",
    "#7b3294",
    "#0072b2",
    "#8c510a",
    "#cc79a7",
    "#56b4e9",
    "#1b2a6b",
    "#a6a6d9",
)
DEFAULT_RULE_COLOUR = "#b8bec6"  # Shared by all default rules.
STOP_REGION_COLOUR = "#dcd3e6"
GO_REGION_COLOUR = "#d7eaf6"
MODEL_LINE_STYLES: tuple[dict[str, Any], ...] = (
    {"color": AGENT_COLOUR, "linewidth": 1.8, "linestyle": "solid"},
    {"color": "#555c66", "linewidth": 1.2, "linestyle": "dashed"},
    {"color": "#555c66", "linewidth": 1.2, "linestyle": "dotted"},
)
RC_PARAMS: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "gencl",
    "font.size": 9,
    "font.family": "sans-serif",
    "text.parse_math": False,
    "axes.titley": 1,  # The automatic position would lay out all tick labels once more.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "path.simplify_threshold": 0.4,
}
DRIVE_PLOT_WIDTH_PX, WIDE_DRIVE_PLOT_WIDTH_PX = 310, 980
MAX_DECISION_MARKERS = 300  # For each outcome.
RATE_LEVELS_PER_MIN = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30)


def plot_drive(episode_traces: Sequence[pl.DataFrame], is_wide: bool) -> Markup:
    """Plot the speeds over time with the light's colour and, behind a lead, the gaps."""
    traces = pl.concat(episode_traces)
    episode_ends = np.cumsum([len(trace) for trace in episode_traces])

    def get_values(name: str) -> np.ndarray:
        """Return a column with NaN after each episode, which interrupts its line."""
        return np.insert(traces[name].to_numpy(), episode_ends, np.nan)

    speed_lines = [
        Line(get_values("speed_kmh"), PERSON_COLOUR, label="person"),
        Line(get_values("agent_speed_kmh"), AGENT_COLOUR, "5 2", "agent"),
    ]
    gap_panels = []
    gap_m = get_values("lead_gap_m")
    if np.isfinite(gap_m).any():
        speed_lines.append(Line(get_values("lead_speed_kmh"), LEAD_COLOUR, "2 2", "lead"))
        gap_lines = [
            Line(gap_m, PERSON_COLOUR),
            Line(gap_m + get_values("lag_m"), AGENT_COLOUR, "5 2"),
        ]
        gap_panels.append(Panel("gap to the lead (m)", gap_lines, height=70))
    panels = [Panel("speed (km/h)", speed_lines, bands=_list_light_phases(traces)), *gap_panels]
    width_px = WIDE_DRIVE_PLOT_WIDTH_PX if is_wide else DRIVE_PLOT_WIDTH_PX
    return Markup(render_line_chart(get_values("time_s"), "time (s)", panels, width_px))


def _list_light_phases(traces: pl.DataFrame) -> list[tuple[float, float, str]]:
    """Return the start time, end time and colour of each phase."""
    phase_id = pl.struct("light", "episode").rle_id().alias("phase_id")
    phases = traces.group_by(phase_id, maintain_order=True).agg(
        pl.first("light"), pl.min("time_s"), pl.len()
    )
    return [
        (start_s, start_s + step_count * STEP_S, LIGHT_COLOURS[int(code)])
        for _, code, start_s, step_count in phases.drop_nulls("light").rows()
    ]


def plot_approaches(
    movement: str, curves: Sequence[Mapping[str, Any]], context_colours: Sequence[str]
) -> Markup:
    """Plot speed over distance for each distance at which the light changes (Figures 26, 27).

    `context_colours` is indexed by the active context of each step in `curves`.
    """
    with matplotlib.rc_context(RC_PARAMS):
        figure, axes = _create_approach_axes(movement)
        for curve in curves:
            _draw_approach_curve(axes, curve, context_colours)
        axes.axvline(0, color="#999999", linewidth=0.8)
        axes.set(xlim=(110, -30), ylim=(0, 1.1 * axes.get_ylim()[1]))
        return _render_svg(figure)


def _draw_approach_curve(
    axes: Axes, curve: Mapping[str, Any], context_colours: Sequence[str]
) -> None:
    distance_m = np.array(curve["distance_m"])
    speed_kmh = np.array(curve["speed_kmh"])
    contexts = np.array(curve["context"])
    for steps in np.split(np.arange(len(contexts)), 1 + np.flatnonzero(np.diff(contexts))):
        if len(steps):
            segment = slice(steps[0], steps[-1] + 2)  # One more step joins it to the next segment.
            colour = context_colours[int(contexts[steps[0]])]
            axes.plot(distance_m[segment], speed_kmh[segment], color=colour, linewidth=1.3)
    yellow_onset = np.flatnonzero(distance_m <= curve["change_m"])[:1]  # Empty if never reached.
    axes.plot(
        distance_m[yellow_onset],
        speed_kmh[yellow_onset],
        "o",
        color=LIGHT_COLOURS[1],
        markeredgecolor=PERSON_COLOUR,
        markersize=5,
        zorder=3,
    )


def plot_decision_boundary(
    movement: str, grid: Mapping[str, Any], recorded_decisions: pl.DataFrame | None
) -> Markup:
    """Plot the regions of `grid` where the agent stops or proceeds, with `recorded_decisions`."""
    with matplotlib.rc_context(RC_PARAMS):
        figure, axes = _create_approach_axes(movement)
        axes.contourf(
            grid["distances_m"],
            grid["speeds_kmh"],
            np.array(grid["stops"], float),
            levels=[-1, 0.5, 2],
            colors=[GO_REGION_COLOUR, STOP_REGION_COLOUR],
        )
        if recorded_decisions is not None:
            _draw_decisions(axes, recorded_decisions.filter(stopped=True), "x", PERSON_COLOUR)
            _draw_decisions(axes, recorded_decisions.filter(stopped=False), "o", AGENT_COLOUR)
        axes.set(xlim=(100, 0), xlabel="distance when it turns yellow (m)")
        return _render_svg(figure)


def _draw_decisions(axes: Axes, decisions: pl.DataFrame, marker: str, colour: str) -> None:
    points = decisions.head(MAX_DECISION_MARKERS)
    axes.plot(
        points["distance_m"],
        points["speed_kmh"],
        marker,
        color=colour,
        fillstyle="none",
        markeredgewidth=1.5,
    )


def _create_approach_axes(movement: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(4.2, 2.7))
    axes = figure.add_axes((0.125, 0.16, 0.85, 0.74))
    axes.set(xlabel="distance to the light (m)", ylabel="speed (km/h)", title=movement.capitalize())
    return figure, axes


def plot_distribution(axis_label: str, histograms: Mapping[str, Any]) -> Markup:
    """Plot the observed histogram of one measure, and each model's histogram as an outline."""
    with matplotlib.rc_context(RC_PARAMS):
        figure = Figure(figsize=(3.4, 2.4))
        axes = figure.add_axes((0.16, 0.18, 0.81, 0.78), xlabel=axis_label, ylabel="share (%)")
        edges = histograms["edges"]
        percentages = {
            source: 100 * np.array(shares) for source, shares in histograms["shares"].items()
        }
        observed = percentages.pop("observed")
        axes.stairs(observed, edges, fill=True, color="#d0d4d9")
        for values, style in zip(percentages.values(), MODEL_LINE_STYLES, strict=False):
            axes.stairs(values, edges, **style)
        return _render_svg(figure)


def plot_rate_map(maps: RateMaps, neighbour: str) -> Markup:
    """Plot the lane changes per minute over the gap and the speed difference to `neighbour`."""
    with matplotlib.rc_context(RC_PARAMS):
        figure = Figure(figsize=(3.6, 2.7))
        axes = figure.add_axes((0.16, 0.16, 0.67, 0.74))
        contours = axes.contourf(
            maps.gaps_m,
            maps.speed_differences_kmh,
            60 * maps.rates_per_s[neighbour],
            levels=RATE_LEVELS_PER_MIN,
            norm=LogNorm(),
            cmap="Blues",
            extend="both",
        )
        figure.colorbar(contours, figure.add_axes((0.85, 0.16, 0.035, 0.74)), format="%g")
        title = f"The {neighbour.replace('_', ' ')}"
        axes.set(xlabel="gap (m)", ylabel="its relative speed (km/h)", title=title)
        return _render_svg(figure)


def _render_svg(figure: Figure) -> Markup:
    """Return `figure` as an <svg> element, without the XML prologue or metadata."""
    buffer = io.StringIO()
    with warnings.catch_warnings():
        # Missing glyphs do not matter, because the browser renders the text with its fonts.
        warnings.filterwarnings("ignore", "Glyph")
        no_metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
        figure.savefig(buffer, format="svg", metadata=no_metadata)
    document = buffer.getvalue()
    return Markup(document[document.index("<svg") :])
