"""Agents with safeguards."""

from dataclasses import replace
from pathlib import Path

import gencl
from gencl.driving.agent import Agent
from gencl.driving.agent_file import AgentFile
from gencl.driving.car import Car
from gencl.driving.completion import build_safeguards, complete_agent
from gencl.driving.default_rules import build_default_rules

RELEASED = Path(__file__).parent / "safety/format_2"


def add_safeguards(agent, envelope):
    return complete_agent(replace(agent, safeguards=build_safeguards(agent, envelope)), envelope)


def build_default_agent(envelope):
    """Return the agent of a driver of whom nothing was learned but `envelope`."""
    car = Car(2.5, 3).build_program("acceleration")
    agent = Agent(build_default_rules("road", envelope), {"urban_driving": None}, car)
    return add_safeguards(agent, envelope)


def load_released(driver):
    return gencl.load(RELEASED / f"{driver}.yaml")


def load_guarded(driver):
    """Return the released agent of `driver`, with safeguards in place of its default contexts."""
    file = load_released(driver)
    agent = file.build_agent()
    agent = agent.remove_contexts(set(agent.default_contexts))
    return AgentFile.from_agent(
        add_safeguards(agent, file.training.envelope), driver, file.training
    )
