"""The traffic engineer's cards of a study, or of any agents."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from gencl.driving.agent_file import AgentFile
from gencl.errors import InputError
from gencl.exports.directory import list_agent_files
from gencl.pipeline.sampling import read_population, sample_agents
from gencl.validation.card import MAX_CARD_AGENTS, Card, measure_card
from gencl.validation.card_conditions import (
    MAX_LIMIT_KMH,
    MIN_LIMIT_KMH,
    URBAN_LIMIT_KMH,
    choose_limit_kmh,
    describe_assumed_limit,
)


class CardComparison(NamedTuple):
    cards: dict[str, Card]  # By column: "agents", "recordings" and "idm".
    notes: list[str]


def build_cards(source: Path, beside: Path | None, limit_kmh: int | None = None) -> CardComparison:
    """Return the agents' card, with those of the recordings and IDM of `beside` or `source`.

    Those two are stored in the study, and are omitted if they are for another limit.
    """
    if limit_kmh is not None and not MIN_LIMIT_KMH <= limit_kmh <= MAX_LIMIT_KMH:
        raise InputError(
            f"--limit must be from {MIN_LIMIT_KMH} to {MAX_LIMIT_KMH} km/h, not {limit_kmh}."
        )
    files = (
        sample_agents(source, MAX_CARD_AGENTS, 0, {})
        if read_population(source).spread
        else list(map(AgentFile.load, list_agent_files(source)[:MAX_CARD_AGENTS]))
    )
    stored = _read_stored_cards(beside or source)
    if beside and not stored:
        raise InputError(
            f"--beside: {beside} has no metrics.json with a card. Run the study again."
        )
    agents = [file.build_agent() for file in files]
    stored_limit_kmh = round(stored.get("agents", {}).get("limit_kmh", URBAN_LIMIT_KMH))
    limit_kmh = limit_kmh or (stored_limit_kmh if beside else choose_limit_kmh(agents))
    card = measure_card(agents, limit_kmh=limit_kmh)

    notes = [f"The speed limit is {limit_kmh} km/h.", *describe_assumed_limit(files)]
    if "capacity_veh_h" not in card:
        notes.append("The capacity is omitted, because car following was not learned.")
    if stored and stored_limit_kmh != limit_kmh:
        notes.append(f"The study's other columns are available with --limit {stored_limit_kmh}.")
        stored = {}
    return CardComparison(stored | {"agents": card}, notes)


def _read_stored_cards(study: Path) -> dict[str, Any]:
    directory = list_agent_files(study)[0].absolute().parent
    path = directory.with_name("metrics.json")
    return (
        json.loads(path.read_bytes()).get("card", {})
        if directory.name == "agents" and path.exists()
        else {}
    )
