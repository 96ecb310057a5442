"""Line charts as inline SVG."""

import math
from collections.abc import Iterator, Sequence
from html import escape
from typing import NamedTuple

import numpy as np

# All lengths are in px.
LEFT_MARGIN, RIGHT_MARGIN, BOTTOM_MARGIN = 36, 14, 38
TITLE_HEIGHT = 30
LEGEND_ENTRY_WIDTH = 88
X_TICK_SPACING, Y_TICK_SPACING = 55, 20
POINT_SPACING = 1.5  # Denser points are skipped.


class Line(NamedTuple):
    values: np.ndarray  # NaN interrupts the line.
    colour: str
    dashes: str = "none"
    label: str = ""


class Panel(NamedTuple):
    title: str
    lines: Sequence[Line]
    height: int = 100
    # The start, end and colour of each strip below the lines.
    bands: Sequence[tuple[float, float, str]] = ()


def render_line_chart(x: np.ndarray, x_label: str, panels: Sequence[Panel], width: int) -> str:
    """Return an <svg> element with `panels` stacked over one x axis. Each y axis includes 0."""
    low, high = np.nanmin(x), np.nanmax(x)
    plot_width = width - LEFT_MARGIN - RIGHT_MARGIN
    scale = plot_width / (high - low or 1)
    offset = LEFT_MARGIN - low * scale
    elements: list[str] = []
    bottom = 0
    for panel in panels:
        top = bottom + TITLE_HEIGHT
        bottom = top + panel.height
        elements += _draw_panel(panel, offset + scale * x, top, width)
        elements += [
            f'<path d="M{offset + scale * start:.1f} {bottom + 4}H{offset + scale * end:.1f}"'
            f' stroke="{colour}" stroke-width="6"/>'
            for start, end, colour in panel.bands
        ]
    elements += [
        _draw_text(f"{tick:g}", offset + scale * tick, bottom + 19, "middle")
        for tick in _choose_ticks(low, high, plot_width / X_TICK_SPACING)
        if low <= tick <= high
    ]
    elements.append(_draw_text(x_label, width / 2, bottom + 34, "middle"))
    height = bottom + BOTTOM_MARGIN
    legend = [line for line in panels[0].lines if line.label]
    for index, line in enumerate(legend):
        left = LEFT_MARGIN + index * LEGEND_ENTRY_WIDTH
        elements.append(_draw_path(f"M{left} {height + 8}h18", line))
        elements.append(_draw_text(line.label, left + 22, height + 12))
    if legend:
        height += 18
    return (
        f'<svg viewBox="0 0 {width} {height}" width="{width}" role="img" font-size="11"'
        f' fill="currentColor" style="max-width: 100%">{"".join(elements)}</svg>'
    )


def _draw_panel(panel: Panel, x_px: np.ndarray, top: int, width: int) -> Iterator[str]:
    values = np.concatenate([[0], *(line.values for line in panel.lines)])
    ticks = _choose_ticks(np.nanmin(values), np.nanmax(values), panel.height / Y_TICK_SPACING)

    def convert_to_px(value: np.ndarray) -> np.ndarray:
        return top + panel.height * (ticks[-1] - value) / (ticks[-1] - ticks[0])

    yield _draw_text(panel.title, 2, top - 9)
    for tick, y_px in zip(ticks, convert_to_px(ticks), strict=True):
        yield _draw_text(f"{tick:g}", LEFT_MARGIN - 4, y_px + 4, "end")
        yield (
            f'<path d="M{LEFT_MARGIN} {y_px:.1f}H{width - RIGHT_MARGIN}" stroke="currentColor"'
            f' opacity="{0.12 if tick else 0.5}"/>'
        )
    stride = math.ceil(POINT_SPACING * len(x_px) / width)
    for line in panel.lines:
        points = np.c_[x_px, convert_to_px(line.values)]
        is_finite = np.isfinite(points).all(axis=1)
        segments = np.split(points, 1 + np.flatnonzero(np.diff(is_finite)))
        commands = "".join(
            "M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in [*segment[:-1:stride], segment[-1]])
            for segment in segments
            if np.isfinite(segment[0]).all()
        )
        yield _draw_path(commands, line)


def _choose_ticks(low: float, high: float, max_interval_count: float) -> np.ndarray:
    """Return two or more round values that enclose `low` and `high`."""
    if high <= low:
        high = low + 1
    min_step = (high - low) / max_interval_count
    magnitude = 10 ** math.floor(math.log10(min_step))
    step = next(factor * magnitude for factor in (1, 2, 5, 10) if factor * magnitude >= min_step)
    return step * np.arange(math.floor(low / step), math.ceil(high / step) + 1)


def _draw_path(commands: str, line: Line) -> str:
    return (
        f'<path d="{commands}" fill="none" stroke="{line.colour}" stroke-width="1.8"'
        f' stroke-dasharray="{line.dashes}"/>'
    )


def _draw_text(text: str, x_px: float, y_px: float, anchor: str = "start") -> str:
    return f'<text x="{x_px:.1f}" y="{y_px:.1f}" text-anchor="{anchor}">{escape(text)}</text>'
