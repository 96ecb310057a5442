"""Advice on what to record next, from the results. `observer.coverage` advises from the data."""

from collections.abc import Mapping, Sequence
from typing import Any

from gencl.driving.agent_file import AgentFile
from gencl.report.labels import describe_scenario
from gencl.report.trait_tables import TRAITS

TRAIT_EVIDENCE = {
    "reaction_time_s": "following or starts on green, with the speed sampled at 2 Hz or more",
    "time_gap_s": "steady following",
    "free_speed_kmh": "driving on an empty road",
    "launch_ms2": "starts with no vehicle ahead",
    "comfortable_braking_ms2": "stops at a red light with no vehicle ahead",
    "yellow_threshold_ms2": "yellow lights, both near and far",
}


def list_recording_advice(
    metrics: Mapping[str, Any], agent_files: Sequence[AgentFile]
) -> list[str]:
    """Return at least one sentence."""
    advice = []
    estimates = metrics.get("trait_intervals", ())
    unidentified = {entry["trait"] for entry in estimates if entry["estimate"] is None}
    if evidence := [
        f"{text} ({TRAITS[name].label})"
        for name, text in TRAIT_EVIDENCE.items()
        if name in unidentified
    ]:
        advice.append(f"For the traits that are not identified, record more {'; '.join(evidence)}.")

    envelopes = [file.training.envelope for file in agent_files if file.training]
    if envelopes:
        top_speed_kmh = max(envelope.top_speed_kmh for envelope in envelopes)
        advice.append(
            f"No training drive exceeds {top_speed_kmh:.0f} km/h. "
            "Record faster ones before you use the agents above that."
        )

    if scenario := next(iter(metrics["held_out_by_scenario"]), None):
        advice.append(
            "The held-out error is highest in this situation, so record more of it: "
            f"{describe_scenario(scenario)}."
        )
    else:
        advice.append("Record another drive of each driver, so that one can be held out.")
    return advice
