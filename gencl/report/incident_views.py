"""The variables of incidents.html: each incident with its episode or its route file."""

from base64 import b64encode
from collections.abc import Mapping
from typing import Any

import polars as pl

from gencl.report.drives import build_episode_view
from gencl.report.labels import INCIDENT_NOUNS, describe_owner, format_count
from gencl.report.verdict import list_incidents
from gencl.validation.incidents import SOURCES

MAX_PLOTTED_INCIDENTS = 8


def build_incident_views(
    metrics: Mapping[str, Any], episode_index: pl.DataFrame | None, traces: pl.DataFrame | None
) -> list[dict[str, Any]]:
    """Return a view of each incident. Drives are named only if there is an `episode_index`."""
    views = []
    plot_count = 0
    for incident in list_incidents(metrics):
        source, section_id = SOURCES[incident["source"]]
        view = incident | {
            "owner": describe_owner(incident["driver"]),
            "events": format_count(incident["count"], INCIDENT_NOUNS[incident["kind"]]),
            "source": source,
            "section_id": section_id,
        }
        if "route_yaml" in incident:
            encoded = b64encode(incident["route_yaml"].encode()).decode()
            view["route_url"] = f"data:application/yaml;base64,{encoded}"
        if "episode" in incident and episode_index is not None:
            view["labels"] = episode_index.filter(first=incident["episode"]).row(0, named=True)
            if traces is not None and len(traces) and plot_count < MAX_PLOTTED_INCIDENTS:
                # `traces` has one replay of each episode, and its split is that replay's source.
                trace = traces.filter(episode=incident["episode"])
                if len(trace):
                    view["episode_view"] = build_episode_view(trace)
                    view["is_same_run"] = trace["split"][0] == incident["source"]
                    plot_count += 1
        views.append(view)
    return views
