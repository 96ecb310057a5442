"""The verdicts that open the report and end a run in the terminal."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from gencl.driving.agent_file import AgentFile
from gencl.driving.classical_models import MODEL_TITLES
from gencl.driving.motion import RED_GRACE_S
from gencl.driving.population import format_sampling_failure
from gencl.report.labels import (
    INCIDENT_NOUNS,
    METRIC_LABELS,
    MODEL_NAMES,
    describe_held_out_data,
    describe_owner,
    format_count,
)
from gencl.report.population import list_comparisons
from gencl.validation.incidents import SOURCES

PAGE_FILE_NAME = "index.html"
MAX_DETAIL_COUNT = 4  # For each verdict. One more line names the drivers of the other details.


class Detail(NamedTuple):
    """One line below a verdict, which links to the element `target_id` of the page."""

    subject: str
    text: str
    target_id: str


@dataclass(frozen=True)
class Verdict:
    rating: Literal["good", "unsure", "bad"]  # Also a class in style.css.
    title: str
    text: str
    details: Sequence[Detail] = ()


def build_verdicts(metrics: Mapping[str, Any], agent_files: Sequence[AgentFile]) -> list[Verdict]:
    """Return the verdicts on the content of a study's metrics.json, those with details first."""
    verdicts = (
        assess_optimization(agent_files),
        assess_accuracy(metrics),
        assess_safety(metrics, agent_files),
        assess_baselines(metrics),
        assess_lane_changes(metrics),
        assess_individuality(metrics),
        assess_population(metrics),
    )
    return sorted(filter(None, verdicts), key=lambda verdict: not verdict.details)


def assess_optimization(agent_files: Sequence[AgentFile]) -> Verdict | None:
    """Say what agents that were optimized for a reward gained, and how far they moved."""
    details, reward = [], ""
    for number, file in enumerate(agent_files, 1):
        if optimized := file.training and file.training.optimized:
            before, after, reward = optimized.before, optimized.after, optimized.reward
            text = (
                f"the reward goes from {before.reward:.3g} to {after.reward:.3g}, energy from "
                f"{before.energy_kwh_per_100_km:.1f} to {after.energy_kwh_per_100_km:.1f} kWh per "
                f"100 km, and the mean speed from {before.speed_kmh:.1f} to {after.speed_kmh:.1f} "
                f"km/h; the distance from the person (speed RMSE) goes from "
                f"{before.speed_rmse_kmh:.1f} to {after.speed_rmse_kmh:.1f} km/h"
            )
            details.append(Detail(file.driver, text, f"driver-{number}"))
    text = (
        f"These agents maximize {reward}, and no longer drive as their people do. The gains are on "
        "new simulated routes. Elsewhere in the report, errors and intervals are those before this."
    )
    return Verdict("unsure", "Optimized for a reward", text, details) if details else None


def list_incidents(metrics: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Return the incidents of `metrics`, each with the `id` of its element in the page."""
    return [
        incident | {"id": f"incident-{number}"}
        for number, incident in enumerate(metrics["incidents"], 1)
    ]


def list_better_baselines(metrics: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Return the "beaten_by" entries of episodes and of stretches, with that scope under `on`."""
    scopes = {"episodes": metrics, "stretches": metrics["stretches"]}
    return [
        entry | {"on": name}
        for name, scope in scopes.items()
        for entry in scope.get("beaten_by", ())
    ]


def _limit_details(details: Sequence[Detail], target_id: str) -> Sequence[Detail]:
    if len(details) <= MAX_DETAIL_COUNT + 1:
        return details
    omitted = details[MAX_DETAIL_COUNT:]
    subjects = ", ".join(dict.fromkeys(detail.subject for detail in omitted))
    return [*details[:MAX_DETAIL_COUNT], Detail(f"{len(omitted)} more", subjects, target_id)]


def find_best_classical_model(metrics: Mapping[str, Any]) -> str | None:
    """Return the name of the compared classical model with the lowest held-out speed RMSE."""
    held_out = metrics["held_out"]
    candidates = (
        name
        for name in held_out
        if name.startswith(tuple(MODEL_TITLES)) and f"agent_minus_{name}" in metrics["differences"]
    )
    return min(candidates, key=lambda name: held_out[name]["speed_rmse_kmh"], default=None)


def assess_accuracy(metrics: Mapping[str, Any]) -> Verdict:
    """Compare the agents' held-out speed RMSE with that of the best classical model."""
    held_out = metrics["held_out"]
    if not held_out:
        text = "No drive was held out, so nothing here says how the agents do on new drives."
        return Verdict("unsure", "Not validated", text)
    agent_rmse_kmh = held_out["agent"]["speed_rmse_kmh"]
    text = f"Held out: {describe_held_out_data(metrics['held_out_data'])}."
    if "share" in metrics["default_rules"]:
        percent = 100 * metrics["default_rules"]["share"]
        text += f" A default rule is in control in {percent:.1f} % of the steps."
    text += f" The speed is off by {agent_rmse_kmh:.1f} km/h (RMSE)."
    baseline = find_best_classical_model(metrics)
    if baseline is None:
        return Verdict("unsure", "Not compared with a baseline", text)

    difference = metrics["differences"][f"agent_minus_{baseline}"]["speed_rmse_kmh"]
    text += (
        f" The best classical model ({MODEL_NAMES[baseline]}) is off by "
        f"{held_out[baseline]['speed_rmse_kmh']:.1f}. The difference lies between "
        f"{difference['low']:+.1f} and {difference['high']:+.1f} (95 %)."
    )
    if difference["high"] < 0:
        return Verdict("good", "Closer in speed than a calibrated driver model", text)
    if difference["low"] > 0:
        return Verdict("bad", "Further off in speed than a calibrated driver model", text)
    direction = "Closer" if difference["mean"] < 0 else "Further off"
    title = f"{direction} in speed than a calibrated driver model, but within chance"
    return Verdict("unsure", title, text)


def assess_baselines(metrics: Mapping[str, Any]) -> Verdict | None:
    """Return a verdict only if a baseline beats the agents, overall or for one driver."""
    entries = list_better_baselines(metrics)
    if not entries:
        return None
    groups: dict[tuple[str | None, str], list[dict[str, Any]]] = {}
    for entry in sorted(entries, key=lambda entry: (entry["low"] <= 0, -entry["mean"])):
        groups.setdefault((entry["driver"], entry["metric"]), []).append(entry)
    details = []
    for (driver, metric), group in sorted(groups.items(), key=lambda item: item[0][0] or ""):
        best = group[0]
        quantity, unit = METRIC_LABELS[metric]
        text = f"{MODEL_NAMES[best['model']]}, by {best['mean']:.2g} {unit} in {quantity}"
        if best["on"] == "stretches":
            text += " on whole stretches"
        if best["low"] <= 0:
            text += ", within chance"
        if other_count := len({entry["model"] for entry in group}) - 1:
            text += f"; also {format_count(other_count, 'other model')}"
        details.append(Detail(driver or "Overall", text, "better-baselines"))
    is_significant = any(entry["low"] > 0 for entry in entries)
    return Verdict(
        "bad" if is_significant else "unsure",
        "Beaten by a baseline",
        "These have a lower held-out RMSE than the agents.",
        _limit_details(details, "better-baselines"),
    )


def assess_lane_changes(metrics: Mapping[str, Any]) -> Verdict | None:
    """Compare the held-out likelihood of lane changes with MOBIL's, if the agents change lane."""
    if "lane_changes" not in metrics:
        return None
    scores = metrics["lane_changes"]["held_out"]
    if not scores:
        return Verdict("unsure", "Lane changes are not validated", "No lane change was held out.")
    agent, difference = scores["agent"], scores["agent_minus_mobil"]
    text = (
        f"On {format_count(scores['observed_changes'], 'held-out change')}, where the agents "
        f"expect {agent['expected_changes']:,.0f}, they gain {agent['nats_per_change']:.2f} nats "
        f"per change over a constant rate. MOBIL gains {scores['mobil']['nats_per_change']:.2f}."
    )
    is_better = difference["mean"] > 0
    title = (
        f"Lane changes are predicted {'better' if is_better else 'worse'} than by calibrated MOBIL"
    )
    if "low" not in difference:
        return Verdict("unsure", title, f"{text} Too few drives have a change for an interval.")
    low, high = difference["low"], difference["high"]
    text += f" The difference lies between {low:+.2f} and {high:+.2f} (95 %)."
    if low <= 0 <= high:
        return Verdict("unsure", f"{title}, but within chance", text)
    return Verdict("good" if is_better else "bad", title, text)


def assess_safety(metrics: Mapping[str, Any], agent_files: Sequence[AgentFile]) -> Verdict:
    """Report the incidents of all evaluations, and agents that did not pass the safety test."""
    runs = [entry["endurance"] for entry in metrics["drivers"].values() if "endurance" in entry]
    hours = max(run["minutes"] for run in runs) / 60
    text = (
        f"In all replays, and in simulated runs of up to {hours:.3g} h, "
        f"which tolerate the first {RED_GRACE_S} s of red."
    )
    failed_count = sum(not agent_file.has_passed for agent_file in agent_files)
    if failed_count:
        text += f" {failed_count} of the agents have not passed the safety test."
    envelopes = [agent_file.training.envelope for agent_file in agent_files if agent_file.training]
    has_light = any("light_distance_m" in envelope.ranges for envelope in envelopes)
    if not has_light:
        text += " The recordings have no traffic light, so a default rule handles lights."

    if incidents := list_incidents(metrics):
        counts = _count_incidents(incidents, "kind")
        title = ", ".join(format_count(counts[kind], INCIDENT_NOUNS[kind]) for kind in counts)
        return Verdict(
            "bad", title, text, _limit_details(_detail_incidents(incidents), "incidents")
        )
    if failed_count:
        return Verdict("bad", "No incident, but the safety test is not passed", text)
    title = "No collision, red-light violation, stall or missed turn"
    return Verdict("good" if has_light else "unsure", title, text)


def _count_incidents(incidents: Sequence[Mapping[str, Any]], field: str) -> Counter[str]:
    counts: Counter[str] = Counter()
    for incident in incidents:
        counts[incident[field]] += incident["count"]
    return counts


def _detail_incidents(incidents: Sequence[Mapping[str, Any]]) -> list[Detail]:
    """Return one detail for each driver, with the counts by kind and source."""
    groups: dict[str | None, dict[str, list[Mapping[str, Any]]]] = {}
    for incident in incidents:
        groups.setdefault(incident["driver"], {}).setdefault(incident["kind"], []).append(incident)
    details = []
    for driver, incidents_by_kind in groups.items():
        phrases = []
        for kind, group in incidents_by_kind.items():
            (source, count), *others = _count_incidents(group, "source").items()
            parts = [f"{format_count(count, INCIDENT_NOUNS[kind])} in {SOURCES[source][0]}"]
            parts += [f"{count:,} in {SOURCES[source][0]}" for source, count in others]
            phrases.append(", ".join(parts))
        first_incident = next(iter(incidents_by_kind.values()))[0]
        details.append(Detail(describe_owner(driver), "; ".join(phrases), first_incident["id"]))
    return details


def assess_individuality(metrics: Mapping[str, Any]) -> Verdict | None:
    """Check that each agent's error is lowest on its driver's drives. Needs two or more drivers."""
    error_matrix = {
        driver: entry["against"]
        for driver, entry in metrics["drivers"].items()
        if driver in entry["against"]
    }
    if len(error_matrix) < 2:
        return None
    match_count = sum(min(row, key=row.get) == driver for driver, row in error_matrix.items())
    text = (
        f"{match_count} of {len(error_matrix)} agents are closer to their own person's held-out "
        "episodes than to anyone else's."
    )
    if match_count == len(error_matrix):
        return Verdict("good", "Each agent is its own person", text)
    return Verdict("unsure", "The agents are hard to tell apart", text)


def assess_population(metrics: Mapping[str, Any]) -> Verdict | None:
    """Compare a population's distances from held-out traffic with those that chance gives."""
    traffic = metrics["traffic"]
    if violations := traffic.get("unsound"):
        return Verdict("bad", "No sound population", format_sampling_failure(violations))
    comparisons = list_comparisons(traffic)
    if not comparisons:
        return None
    details = [
        Detail(
            row.label.capitalize(),
            f"off by {row.population:.2g} {row.unit}, where chance explains {row.chance:.2g}",
            "population",
        )
        for row in comparisons
        if not row.is_within_chance
    ]
    closer_count = sum(row.population < row.copies for row in comparisons)
    text = (
        f"On {traffic['approaches']:,} held-out approaches, it is within chance of the observed "
        f"traffic in {len(comparisons) - len(details)} of {len(comparisons)} measures, and closer "
        f"than copies of one agent in {closer_count}."
    )
    if details:
        return Verdict("bad", "The population differs from the observed traffic", text, details)
    if 2 * closer_count <= len(comparisons):
        return Verdict("unsure", "The population is no closer to traffic than one agent", text)
    return Verdict("good", "The population matches the observed traffic", text)
