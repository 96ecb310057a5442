"""Which situations an agent has learned rules for, and which ones recordings contain."""

import numpy as np

from gencl.driving.agent import Agent
from gencl.driving.inputs import SIGHT_M
from gencl.driving.lights import GREEN, YELLOW
from gencl.driving.safeguards.parameters import SITUATION_INPUTS
from gencl.driving.signals import find_situations
from gencl.observer.envelope import has_free_driving
from gencl.observer.episodes import Episodes
from gencl.rules.tree import TRUE, find_names
from gencl.safety.fallbacks import find_situation_contexts

# These are parts of "light" that recordings can lack: a light that is not green, and a yellow one.
LIGHT_PHASES = frozenset(("red", "yellow"))
ALL_SITUATIONS = frozenset(("road", *SITUATION_INPUTS, *LIGHT_PHASES))


def find_learned_situations(agent: Agent) -> set[str]:
    """Return the situations that a context outside `agent.default_contexts` handles."""
    situations: set[str] = {
        name for name in SITUATION_INPUTS if find_situation_contexts(agent, name)
    }
    if agent.root not in agent.default_contexts:
        root_names = find_names(agent.rules.get(agent.root, TRUE))
        situations |= {"road", *find_situations(root_names, agent.signals)}
    return situations | LIGHT_PHASES if "light" in situations else situations


def find_recorded_situations(episodes: Episodes) -> set[str]:
    """Return the situations that occur in `episodes`."""
    if not len(episodes):
        return set()
    is_in_sight = {
        situation: episodes.get_values(name) < SIGHT_M
        for situation, name in SITUATION_INPUTS.items()
    }
    colours = episodes.get_values("light")[is_in_sight["light"]]
    masks = is_in_sight | {"red": colours > GREEN, "yellow": colours == YELLOW}
    situations = {situation for situation, mask in masks.items() if np.any(mask)}
    return situations | {"road"} if has_free_driving(episodes) else situations
