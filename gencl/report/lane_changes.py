"""The variables of lane_changes.html."""

from collections.abc import Mapping
from typing import Any

from gencl.driving.lanes.decisions import SIDE_BY_CONTEXT
from gencl.observer.episodes import Episodes
from gencl.report.plots import plot_rate_map
from gencl.report.rule_sentences import describe_lane_rule
from gencl.rules.text import format_rule
from gencl.training.lane_changes import select_main_vehicles
from gencl.training.results import Fits
from gencl.validation.lane_response import compute_rate_maps

SOURCE_LABELS = {"observed": "Observed", "agents": "gencl agents", "sumo": "SUMO's default drivers"}
FIGURE_ROWS = {  # Each figure's label, scale factor and decimals.
    "changes_per_km": ("Lane changes per km", 1, 2),
    "left_lane_share": ("Time in the left lane (%)", 100, 0),
    "follower_time_gap_p10_s": ("New follower's time gap, 10th percentile (s)", 1, 2),
    "speed_kmh": ("Mean speed (km/h)", 1, 0),
    "collisions": ("Collisions", 1, 0),
}


def build_lane_change_view(
    metrics: Mapping[str, Any], joint: Fits, episodes: Episodes
) -> dict[str, Any] | None:
    """Return the shared agent's rules or, without pooling, those of the first driver with any."""
    if "lane_changes" not in metrics:
        return None
    driver, rules = next(
        (driver, fit.agent.decisions)
        for (driver, fold), fit in joint.items()
        if fold is None and fit.agent.decisions
    )
    training = select_main_vehicles(episodes.select_training(driver=driver))
    rule_views = []
    for context, rule in rules.items():
        maps = compute_rate_maps(rule, context, training)
        rule_views.append(
            {
                "context": context,
                "sentence": describe_lane_rule(rule, SIDE_BY_CONTEXT[context]),
                "formula": format_rule(rule),
                "speed_kmh": maps.speed_kmh,
                "plots": [plot_rate_map(maps, neighbour) for neighbour in maps.rates_per_s],
            }
        )
    return {
        "driver": driver,
        "rules": rule_views,
        "closed_loop": _build_closed_loop_table(metrics["lane_changes"].get("closed_loop", {})),
    }


def _build_closed_loop_table(figures: Mapping[str, Mapping[str, float]]) -> list[list[str]]:
    """Return a header and a row for each figure, or no rows if `figures` is empty."""
    sources = [source for source in SOURCE_LABELS if source in figures]
    table = [["Cars", *(SOURCE_LABELS[source] for source in sources)]]
    for name, (label, factor, decimals) in FIGURE_ROWS.items():
        values = [figures[source].get(name) for source in sources]
        cells = [
            "\N{EN DASH}" if value is None else f"{factor * value:.{decimals}f}" for value in values
        ]
        table.append([label, *cells])
    return table if sources else []
