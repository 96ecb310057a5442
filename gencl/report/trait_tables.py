"""The variables of traits.html: the drivers' traits, and their differences between conditions."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from gencl.report.labels import join_phrases


class Trait(NamedTuple):
    label: str
    unit: str
    decimals: int
    definition: str = ""


TRAITS = {
    "reaction_time_s": Trait(
        "reaction time",
        "s",
        2,
        "to a lead that slows down or, without enough following, to a green light",
    ),
    "time_gap_s": Trait("time gap", "s", 2, "bumper to bumper, behind a steady lead"),
    "free_speed_kmh": Trait("free speed", "km/h", 1, "on an empty road"),
    "launch_ms2": Trait(
        "launch", "m/s²", 2, "the mean acceleration from rest to half the free speed"
    ),
    "comfortable_braking_ms2": Trait(
        "comfortable braking", "m/s²", 2, "the mean deceleration for a light that is red from afar"
    ),
    "yellow_threshold_ms2": Trait(
        "threshold at yellow", "m/s²", 2, "the needed braking at which they stop half of the time"
    ),
}
AGENT_TRAITS = {  # The point values under "traits" and "shared_traits" in metrics.json.
    "cruise_kmh": Trait("cruise speed", "km/h", 0),
    "of_limit_percent": Trait("of the speed limit", "%", 0),
    "launch_ms2": Trait("launch acceleration", "m/s²", 1),
    "time_gap_s": Trait("time gap", "s", 1),
    "reaction_s": Trait("reaction time", "s", 1),
    "turn_kmh": Trait("turn speed", "km/h", 0),
    "braking_starts_m": Trait("brakes for red from", "m", 0),
    "hardest_stop_ms2": Trait("hardest stop at yellow", "m/s²", 1),
}

Estimate = Mapping[str, Any]  # An entry of "trait_intervals" or "condition_differences".


class IntervalTable(NamedTuple):
    columns: Mapping[str, Trait]  # The traits that are identified in at least one row.
    rows: Mapping[tuple[str, str | None], Mapping[str, Estimate]]  # By driver and condition.
    omission: str  # A sentence on the other traits.
    cell_notes: Sequence[str]  # Why single cells are not identified.


def build_interval_table(estimates: Sequence[Estimate]) -> IntervalTable:
    rows: dict[tuple[str, str | None], dict[str, Estimate]] = {}
    for entry in estimates:
        rows.setdefault((entry["driver"], entry["condition"]), {})[entry["trait"]] = entry
    columns = {}
    omitted = []
    cell_notes = []
    for name, trait in TRAITS.items():
        entries = [row[name] for row in rows.values() if name in row]
        reasons = "; ".join(dict.fromkeys(entry["note"] for entry in entries if entry["note"]))
        note = f"{trait.label} ({reasons})" if reasons else trait.label
        if identified := [entry for entry in entries if entry["estimate"] is not None]:
            if speed_kmh := identified[0]["at_speed_kmh"]:
                trait = trait._replace(label=f"{trait.label} at {speed_kmh:.0f} km/h")
            columns[name] = trait
            if reasons:
                cell_notes.append(note)
        elif entries:
            omitted.append(note)
    omission = f"Not identified for anyone: {join_phrases(omitted)}." if omitted else ""
    return IntervalTable(columns, rows, omission, cell_notes)


def get_agent_traits(driver_metrics: Mapping[str, Any]) -> Mapping[str, float]:
    return driver_metrics.get("traits", driver_metrics.get("shared_traits", {}))


def select_agent_trait_columns(metrics: Mapping[str, Any]) -> dict[str, Trait]:
    """Return the AGENT_TRAITS that were measured for at least one driver."""
    measured = {name for entry in metrics["drivers"].values() for name in get_agent_traits(entry)}
    return {name: trait for name, trait in AGENT_TRAITS.items() if name in measured}
