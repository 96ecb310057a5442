"""An agent's measured traits as sentences, each under the context that produces it."""

from collections.abc import Mapping

from gencl.driving.agent import Agent
from gencl.driving.display.responses import compute_response
from gencl.driving.lights import RED
from gencl.validation.traits import LEAD_SPEED_FRACTION

# By the situation that a context handles. A sentence is omitted if its trait was not measured.
SENTENCES = {
    "road": {
        "cruise_kmh": "On an empty road it cruises at {:.0f} km/h.",
        "of_limit_percent": "That is {:.0f} % of the speed limit.",
        "launch_ms2": "From rest it accelerates at {:.1f} m/s².",
    },
    "red": {
        "braking_starts_m": "It starts to brake {:.0f} m before a red light.",
        "hardest_stop_ms2": (
            "Its hardest stop at yellow, which a safeguard may force, needs {:.1f} m/s²."
        ),
        "reaction_s": "It moves off {:.1f} s after a change from red to green.",
    },
    "lead": {
        "time_gap_s": "Behind a steady lead at {lead_speed} it keeps a time gap of {:.1f} s.",
        "reaction_s": "It reacts after {:.1f} s when that lead slows down.",
    },
    "turn": {"turn_kmh": "It takes turns at {:.0f} km/h."},
}


def describe_behaviours(agent: Agent, traits: Mapping[str, float]) -> dict[str, str]:
    """Return the sentences on `traits` by context. Each trait is under one context."""
    lead_speed = f"{100 * LEAD_SPEED_FRACTION:.0f} % of its cruise speed"
    if "cruise_kmh" in traits:
        lead_speed = f"{LEAD_SPEED_FRACTION * traits['cruise_kmh']:.0f} km/h"
    remaining = dict(traits)
    behaviours = {}
    # "red" precedes "lead", because the reaction time is measured at a light if that was learned.
    for situation, templates in SENTENCES.items():
        context = next(
            (name for name in agent.parents if _handles_situation(agent, name, situation)), None
        )
        sentences = [
            template.format(remaining.pop(name), lead_speed=lead_speed)
            for name, template in templates.items()
            if context and name in remaining
        ]
        if context and sentences:
            behaviours[context] = " ".join(sentences)
    return behaviours


def _handles_situation(agent: Agent, context: str, situation: str) -> bool:
    if context in agent.default_contexts or context not in agent.rules:
        return False
    if context == agent.root:
        return situation == "road"
    situations = agent.find_context_situations(context)
    if situation == "red" and situations == {"light"}:
        response = compute_response(agent, context)
        return response is not None and response.light == RED
    return situations == {situation}
