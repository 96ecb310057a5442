"""JSON-serialisable summaries of recordings and episodes, for `gencl inspect` and the report."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from gencl.driving.lanes.inputs import SIDES
from gencl.observer.approaches import EVENT_COUNT_HEADINGS, count_driver_events
from gencl.observer.coverage import assess_coverage
from gencl.observer.episodes import Episodes
from gencl.observer.lane_changes import DECISION
from gencl.observer.observe import Observation
from gencl.recordings.recordings import Recordings
from gencl.rules.tree import Tree

MAX_LISTED_DRIVERS = 40
MAX_LISTED_FILES = 8


def format_notes(notes: Mapping[str, Sequence[str]], include_file_names: bool) -> list[str]:
    """Return one line per note, prefixed with the names or the number of its source files.

    A file name may identify a person, so set `include_file_names` only for the terminal, never for
    stored results.
    """
    return [
        f"{_format_sources(sources, include_file_names)}: {note}."
        for note, sources in notes.items()
    ]


def _format_sources(sources: Sequence[str], include_file_names: bool) -> str:
    if include_file_names and len(sources) <= MAX_LISTED_FILES:
        return ", ".join(Path(source).name for source in sources)
    noun = "files" if len(sources) > 1 else "file"
    return f"{len(sources)} {noun}"


def summarize_reading(
    recordings: Recordings, observation: Observation, include_file_names: bool
) -> dict[str, Any]:
    """Return the row count, the readers' notes, and the counts of drops and events."""
    return {
        "rows": len(recordings.table),
        "notes": [
            *format_notes(recordings.notes, include_file_names),
            *filter(None, [observation.platoon_note]),
        ],
        "dropped": dict(observation.dropped_row_counts),
        "found": {**observation.event_counts, **count_lane_changes(observation.episodes)},
    }


def count_lane_changes(episodes: Episodes) -> dict[str, int]:
    """Return the number of decisions for each side, by label, or nothing without lanes."""
    if DECISION not in episodes.columns:
        return {}
    decisions = episodes.get_values(DECISION)
    return {
        f"lane changes to the {side}": int((decisions == direction).sum())
        for side, direction in SIDES.items()
    }


def build_event_count_rows(episodes: Episodes) -> list[dict[str, Any]]:
    """Return the event counts of the first MAX_LISTED_DRIVERS drivers, keyed by table heading."""
    counts = count_driver_events(episodes).rename(EVENT_COUNT_HEADINGS)
    return counts.head(MAX_LISTED_DRIVERS).to_dicts()


def summarize_episodes(episodes: Episodes, conditions: Mapping[str, Tree]) -> dict[str, Any]:
    """Return the event counts per driver and, under `richness`, the data coverage findings."""
    return {
        "driver_count": len(episodes.drivers),
        "drivers": build_event_count_rows(episodes) if len(episodes) else [],
        "richness": [asdict(finding) for finding in assess_coverage(episodes, conditions)],
    }
