"""The report's wording for models, scenarios, incidents and held-out data."""

from collections.abc import Mapping, Sequence

from gencl.driving.classical_models import MODEL_TITLES
from gencl.driving.inputs import EVERYONE

MODEL_NAMES = {
    "agent": "gencl agents",
    "everyone": "One gencl agent for everyone",
    "starters": "Starter rules, constants fitted",
    "prior": "The prior agent",
    **{
        f"{model}{loss_suffix}{scope_suffix}": f"{title}, calibrated on {scope} {objective}"
        for model, title in MODEL_TITLES.items()
        for loss_suffix, objective in (("", "for speed"), ("_as_agents", "as the agents are"))
        for scope_suffix, scope in (("", "everyone"), ("_per_driver", "each driver"))
    },
    "one_step": "One-step input-output mapping",
    "common_sense": "Rules from common sense",
    "population": "Agents from the population",
    "copies": "Copies of one agent",
}
BASELINE_DEFINITIONS = {  # By the prefix of a model's name: a term and its definition.
    "idm": (
        "IDM",
        "The Intelligent Driver Model, a standard car-following model, "
        "extended to lights, signs and turns.",
    ),
    "linear": (
        "Linear law",
        "The IDM with Helly's car following, which is linear in the gap and the speed difference.",
    ),
    "starters": (
        "Starter rules",
        "The rules from which gencl's search starts, with only their numbers fitted.",
    ),
    "prior": ("The prior agent", "The earlier agent from which this study started."),
    "one_step": (
        "One-step mapping",
        "Rules fitted to predict the next 0.1 s, instead of whole episodes.",
    ),
    "common_sense": ("Rules from common sense", "A generic agent that was fitted to no data."),
}
DISTRIBUTION_LABELS = {  # Each measure's axis label and unit.
    "speed_at_line_kmh": ("speed at the line", "km/h"),
    "speed_through_green_kmh": ("speed at the line, on green", "km/h"),
    "launch_speed_kmh": ("speed 4 s after moving off", "km/h"),
    "gap_m": ("gap", "m"),
    "time_gap_s": ("time gap", "s"),
    "queue_headway_s": ("queue discharge headway", "s"),
    "acceleration_ms2": ("acceleration", "m/s²"),
}
SCENARIO_TAG_DESCRIPTIONS = {
    "to_red": "a light turning red",
    "from_red": "a red light",
    "green": "a green light",
    "road": "open road",
    "stop": "with a stop",
    "turn": "at a turn",
    "sign": "at a stop sign",
    "lead": "behind a vehicle",
}
INCIDENT_NOUNS = {
    "collision": "collision",
    "red_light": "red-light violation",
    "stall": "stall",
    "missed_turn": "missed turn",
    "counterexample": "counterexample",
}
METRIC_LABELS = {"speed_rmse_kmh": ("speed", "km/h"), "gap_rmse_m": ("gap", "m")}


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def join_phrases(phrases: Sequence[str]) -> str:
    *others, last = phrases
    return f"{', '.join(others)} and {last}" if others else last


def describe_scenario(scenario: str) -> str:
    """Return a readable description of `scenario`, which is a space-separated list of tags."""
    return ", ".join(SCENARIO_TAG_DESCRIPTIONS[tag] for tag in scenario.split())


def describe_owner(driver: str | None) -> str:
    """Return whose agent had an incident, given its `driver` field."""
    if driver is None:
        return "Agents sampled from the population"
    return "The shared agent" if driver == EVERYONE else driver


def describe_held_out_data(counts: Mapping[str, int]) -> str:
    """Return a noun phrase for `counts`, the "held_out_data" of metrics.json."""
    parts = []
    if counts["whole_drives"]:
        parts.append(format_count(counts["whole_drives"], "whole drive"))
    if counts["drives_in_blocks"]:
        drives = format_count(counts["drives_in_blocks"], "drive")
        parts.append(f"blocks of {drives} whose other blocks were trained on")
    method = f"in {format_count(counts['folds'], 'fold')}" if counts["folds"] else "set aside"
    return f"{' and '.join(parts)}, {method}"
