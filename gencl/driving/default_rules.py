"""Loading the default rules of default_rules.yaml, from which training starts."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from gencl.driving.agent import Agent
from gencl.driving.envelope import Envelope
from gencl.driving.hierarchy import get_sentinel_name
from gencl.driving.inputs import KMH_PER_MPS
from gencl.driving.signals import INPUT_SCOPE, SIGNALS
from gencl.rules.primitives import VELOCITY
from gencl.rules.program import get_scope
from gencl.rules.text import parse_rule
from gencl.rules.tree import (
    Tree,
    find_names,
    round_significant,
)
from gencl.settings import read_yaml

MAX_LAUNCH_MS2 = 3.5  # Of the default cruise rule, which applies it up to any speed.
DEFAULT_RULES_PATH = Path(__file__).with_name("default_rules.yaml")
DEFAULT_ENVELOPE = Envelope(ranges={"speed_kmh": (0, 55)}, cruise_kmh=50)


@cache
def _load_sections() -> dict[str, Any]:
    """Return the context definitions of default_rules.yaml, by section and context name."""
    return read_yaml(DEFAULT_RULES_PATH)


def build_default_rules(section: str, envelope: Envelope) -> dict[str, Tree]:
    """Return the actions and sentinels of `section`, or {} if there is no such section.

    Their constants come from `envelope`. For a situation that was never recorded, they can depend
    only on the driver's speed.
    """
    placeholders = {
        "cruise_kmh": envelope.cruise_kmh,
        "launch_ms2": min(envelope.launch_ms2 or 2, MAX_LAUNCH_MS2),
        # High enough that a car which cannot stop reaches the line before it has long been red.
        "max_yellow_braking_ms2": round_significant(
            max(3.5, envelope.top_speed_kmh / KMH_PER_MPS / 7)
        ),
        "turn_speed_kmh": round(envelope.turn_speed_kmh or min(22, 0.6 * envelope.cruise_kmh)),
    }
    scope = INPUT_SCOPE | get_scope(SIGNALS)
    return {
        rule: parse_rule(definition[key].format(**placeholders), scope)
        for context, definition in _load_sections().get(section, {}).items()
        for key, rule in (("do", context), ("when", get_sentinel_name(context)))
        if key in definition
    }


def add_situation_contexts(agent: Agent, situation: str, envelope: Envelope) -> Agent:
    """Return `agent` with the contexts of `situation`, unless it lacks their names or signals."""
    definitions = _load_sections()[situation]
    rules = build_default_rules(situation, envelope)
    has_signals = all(find_names(tree) <= {*agent.signals, VELOCITY} for tree in rules.values())
    if not has_signals or not {*agent.parents, *agent.signals}.isdisjoint(definitions):
        return agent
    parents = {name: entry.get("parent", agent.root) for name, entry in definitions.items()}
    actions = {name: agent.convert_to_command(rules[name]) for name in parents if name in rules}
    agent = replace(agent, parents={**agent.parents, **parents})
    return agent.replace_rules(rules | actions)


def use_default_cruise_rule(agent: Agent, envelope: Envelope) -> Agent:
    """Return `agent` with the default cruise rule as the action of its root context."""
    (cruise_rule,) = build_default_rules("road", envelope).values()
    agent = replace(
        agent,
        signals={"speed": SIGNALS["speed"], **agent.signals},
        default_contexts=agent.default_contexts | {agent.root},
        usual_limit_kmh=envelope.limit_kmh,
    )
    return agent.replace_rules({agent.root: agent.convert_to_command(cruise_rule)})


def is_required_context(context: str) -> bool:
    """Return whether default_rules.yaml defines a context named `context`."""
    return any(context in definitions for definitions in _load_sections().values())
