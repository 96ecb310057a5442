"""The agent file of an update: what it inherits from the prior, and a note on what changed."""

from collections.abc import Mapping
from typing import Any

from gencl.driving.agent_file import AgentFile
from gencl.driving.inputs import SIGHT_M
from gencl.driving.noise import Noise
from gencl.observer.approaches import find_light_changes
from gencl.observer.envelope import has_free_driving
from gencl.observer.episodes import Episodes

# Keys of the agent file that do not affect the driving, or that are compared separately.
UNCOMPARED_KEYS = {"format", "driver", "training", "own_inputs", "signals", "contexts", "chance"}


def merge_noise(prior: Noise | None, fitted: Noise, episodes: Episodes) -> Noise:
    """Return `fitted`, with the values of `prior` for each component that `episodes` do not show.

    A key belongs to a component if it contains its name, as `gap_lasts_s` contains `gap`.
    """
    is_observed = {
        "gap": (episodes.get_values("lead_gap_m") < SIGHT_M).any(),
        "speed": has_free_driving(episodes),
        "yellow": len(find_light_changes(episodes).filter("to_red", following=False)) > 0,
    }
    inherited = {
        key: value
        for key, value in prior or Noise()
        if not all(is_observed.get(word, True) for word in key.split("_"))
    }
    return fitted.model_copy(update=inherited)


def describe_changes(prior_file: AgentFile, agent_file: AgentFile) -> str:
    """Return a note that names each part of `agent_file` that differs from `prior_file`."""
    # Comparing canonical files ignores how a hand-written rule is formatted.
    old, new = (
        AgentFile.from_agent(file.build_agent()).model_dump() for file in (prior_file, agent_file)
    )
    old_contexts, new_contexts = old["contexts"], new["contexts"]
    changed = _list_changed_keys(old_contexts, new_contexts)
    kept = old_contexts.keys() & new_contexts.keys()
    changes = {
        "changed the rules of": [name for name in changed if name in kept],
        "added the contexts": [name for name in changed if name not in old_contexts],
        "removed the contexts": [name for name in changed if name not in new_contexts],
        "changed": [key for key in _list_changed_keys(old, new) if key not in UNCOMPARED_KEYS],
        "changed the noise in": _list_changed_keys(
            dict(prior_file.chance or Noise()), dict(agent_file.chance or Noise())
        ),
    }
    if prior_file.training and agent_file.training:
        changes["changed the envelope in"] = _list_changed_keys(
            dict(prior_file.training.envelope), dict(agent_file.training.envelope)
        )
    clauses = [f"{verb} {', '.join(names)}" for verb, names in changes.items() if names]
    if not clauses:
        return "The agent is unchanged by the update."
    remainder = "The other rules" if changed else "The rules of all contexts"
    return f"The update {'; '.join(clauses)}. {remainder} are unchanged."


def _list_changed_keys(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    return [key for key in {**old, **new} if old.get(key) != new.get(key)]
