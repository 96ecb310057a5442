"""Migrations of the content of params.yaml from released versions."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

# Released files list these keys, so they are accepted and ignored.
REMOVED_EVOLUTION_KEYS = ("graft_share", "nudge_rate", "units", "constants")
REMOVED_LEARNING_KEYS = (
    "parsimony", "caution", "tuning_generations", "stiffness", "personal_price",
    "personal_rules_from", "pruning",
)  # fmt: skip
FORMAT_1_ROAD_CONDITION = "not light_ahead and not turn_ahead and not lead_ahead"
FORMAT_1_CONTEXTS = {
    "urban_driving", "traffic_light", "red_light", "green_light", "intersection_turning",
    "following",
}  # fmt: skip
# Format 1 wrote out every default. An unchanged one gets this value, or None for the new default.
FORMAT_1_DEFAULTS: dict[tuple[str, ...], tuple[Any, Any]] = {
    ("evolution", "functions"): (
        ["arithmetic", "comparison", "logic", "extremes", "kinematics"],
        None,
    ),
    ("sentinels",): ({"generations": 10, "population": 100, "max_nodes": 11}, None),
    ("joint",): ({"generations": 40, "population": 300}, None),
    ("personal",): ({"generations": 30, "population": 200}, None),
    ("prior", "evolution"): ({"generations": 10, "population": 100}, None),
    ("presets", "thesis", "sentinels", "functions"): (["comparison"], ["comparison", "equality"]),
    ("fitness", "gap_weight"): (0.2, None),
    ("fitness", "jitter_s"): (0.3, None),
    ("contexts", "red_light", "episodes"): ("red or yellow", "red or yellow or red_yellow"),
    ("contexts", "green_light", "episodes"): ("green or red_yellow", "green"),
    ("contexts", "urban_driving", "episodes"): (
        FORMAT_1_ROAD_CONDITION,
        f"{FORMAT_1_ROAD_CONDITION} and not stop_ahead",
    ),
}


def migrate_params(content: Any) -> Any:
    if not isinstance(content, dict):
        return content
    content = deepcopy(content)
    for key in REMOVED_LEARNING_KEYS:
        _get_section(content, ("learning",)).pop(key, None)
    _get_section(content, ("fitness",)).pop("guidance", None)
    for section in _list_evolution_sections(content):
        for key in REMOVED_EVOLUTION_KEYS:
            section.pop(key, None)
    if str(content.get("format")) != "1":
        return content
    for (*path, key), (old, new) in FORMAT_1_DEFAULTS.items():
        section = _get_section(content, path)
        if _to_text(section.get(key)) == _to_text(old):
            del section[key]
            section |= {key: new} if new else {}
    if set(contexts := _get_section(content, ("contexts",))) == FORMAT_1_CONTEXTS:
        contexts["stopping_at_sign"] = {"parent": "urban_driving", "episodes": "stop_ahead"}
    _get_section(content, ("presets", "thesis", "learning")).setdefault("method", "dissertation")
    return content | {"format": 2}


def _list_evolution_sections(content: Any) -> list[dict[str, Any]]:
    paths = [("evolution",), ("sentinels",), ("joint",), ("personal",), ("prior", "evolution")]
    paths += [("contexts", name, "evolution") for name in _get_section(content, ("contexts",))]
    return [_get_section(content, path) for path in paths]


def _get_section(content: Any, path: Sequence[str]) -> dict[str, Any]:
    for key in path:
        content = content.get(key) if isinstance(content, dict) else None
    return content if isinstance(content, dict) else {}


def _to_text(value: Any) -> Any:
    return (
        {key: str(item) for key, item in value.items()} if isinstance(value, dict) else str(value)
    )
