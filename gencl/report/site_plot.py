"""The site map of `gencl inspect --site`, which reveals misplaced stop lines and wrong signals."""

from pathlib import Path

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from gencl.errors import InputError
from gencl.files import write_atomically
from gencl.recordings.tracks.derive import SiteMap
from gencl.report.plots import AGENT_COLOUR, LIGHT_COLOURS

MAX_PLOTTED_TRACKS = 2000
IMAGE_FORMATS = ("png", "svg", "pdf", "jpg", "jpeg")
LABEL_OFFSET_M = 48  # Upstream of the stop line, so that the arrow shows the direction of travel.


def plot_site(site: SiteMap) -> Figure:
    """Return a plot of the tracks and stop lines of `site`, with each line's crossings on red."""
    figure = Figure(figsize=(9, 9), layout="constrained")
    axes = figure.add_subplot(aspect="equal", xlabel="east (m)", ylabel="north (m)")
    tracks = site.tracks[:MAX_PLOTTED_TRACKS]
    for is_person, colour, label in ((False, "#999999", "traffic"), (True, AGENT_COLOUR, "people")):
        paths = [track.points_m for track in tracks if track.is_person == is_person]
        axes.add_collection(
            LineCollection(paths, colors=colour, linewidths=0.6, alpha=0.4, label=label)
        )
    for line in site.lines:
        axes.plot(*line.ends_m.T, color=LIGHT_COLOURS[2], linewidth=3)
        midpoint = line.ends_m.mean(axis=0)
        line_vector = line.ends_m[1] - line.ends_m[0]
        travel_direction = np.array([-line_vector[1], line_vector[0]]) / np.hypot(*line_vector)
        signals = ", ".join(f"{movement} {signal}" for movement, signal in line.signals.items())
        red_count = site.red_crossing_counts[line.name]
        crossings = f"{red_count} of {site.crossing_counts[line.name]} cross on red"
        axes.annotate(
            f"{line.name}: {signals}\n{crossings}",
            xy=tuple(midpoint),
            xytext=tuple(midpoint - LABEL_OFFSET_M * travel_direction),
            ha="center",
            parse_math=False,
            arrowprops={"arrowstyle": "->"},
            bbox={"facecolor": "white", "alpha": 0.85},
        )
    axes.autoscale()
    axes.legend()
    axes.ticklabel_format(useOffset=False, style="plain")
    return figure


def draw_site(site: SiteMap, path: Path) -> None:
    """Write the plot of `site` to `path`, in the format of its extension (PNG if it has none)."""
    image_format = path.suffix[1:].lower() or "png"
    if image_format not in IMAGE_FORMATS:
        raise InputError(
            f"--site {path}: {image_format!r} is not a supported image format. "
            f"Use one of the extensions {', '.join(IMAGE_FORMATS)}."
        )
    with write_atomically(path) as temporary_path:
        plot_site(site).savefig(temporary_path, format=image_format)
