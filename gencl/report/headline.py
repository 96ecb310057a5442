"""The content of headline.json, by which runs are compared."""

from collections.abc import Mapping
from typing import Any

from gencl.report.verdict import (
    PAGE_FILE_NAME,
    find_best_classical_model,
    list_better_baselines,
    list_incidents,
)


def build_headline(metrics: Mapping[str, Any]) -> dict[str, Any]:
    """Return the main figures of `metrics`, with the lists behind the two counts.

    DVC and MLflow read the numbers, and skip the lists.
    """
    split = "held_out" if metrics["held_out"] else "training"
    errors = {"agent": {"speed_rmse_kmh": metrics[split]["agent"]["speed_rmse_kmh"]}}
    baseline = find_best_classical_model(metrics)
    if baseline is not None:
        errors["classical"] = {"speed_rmse_kmh": metrics[split][baseline]["speed_rmse_kmh"]}
    incidents = list_incidents(metrics)
    better_baselines = list_better_baselines(metrics)
    headline = {
        split: errors,
        "accidents": sum(incident["count"] for incident in incidents),
        "nodes": metrics["rule_nodes"]["median"],
    }
    if "share" in metrics["default_rules"]:
        headline["default_rule_share"] = metrics["default_rules"]["share"]
    if metrics["differences"]:
        headline["better_baselines"] = len({entry["model"] for entry in better_baselines})
    if scores := metrics.get("lane_changes", {}).get("held_out"):
        headline["lane_changes"] = {
            model: {"nats_per_change": scores[model]["nats_per_change"]}
            for model in ("agent", "mobil")
        }
    return headline | {
        "incidents": [
            {name: value for name, value in incident.items() if name not in ("id", "route_yaml")}
            | {"link": f"{PAGE_FILE_NAME}#{incident['id']}"}
            for incident in incidents
        ],
        "beaten_by": better_baselines,
    }
