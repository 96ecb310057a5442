"""Human-readable descriptions of agents."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from gencl.driving.agent import Agent
from gencl.driving.hierarchy import RESPONSE_TIME, get_sentinel_name
from gencl.driving.lanes.signals import LANE_SIGNAL_DESCRIPTIONS
from gencl.rules.text import format_rule
from gencl.rules.tree import find_names

if TYPE_CHECKING:  # agent_file imports this module.
    from gencl.driving.agent_file import AgentFile

TRANSITION_DESCRIPTIONS = {
    "competing": "Among the contexts whose `when` holds, the one with the lowest command wins.",
    "direct": "A context stays active while its `when` holds; "
    "then the first one whose `when` holds becomes active.",
}
# An entry is shown if its key occurs in the formatted rules.
LEGEND_ENTRIES = {
    "reach(": "reach(v, d) is the constant acceleration that gives speed v after distance d.",
    "delay(": "delay(x, t) is the value of x t seconds ago.",
    "smooth(": "smooth(x, t) is the moving average of x, with a time constant of t seconds.",
    "light ==": "light is 0 for green, 1 for yellow, 2 for red and 3 for red with yellow.",
    "log_rate:": "log_rate is the natural logarithm of the lane changes per second.",
    "truck:": "A truck drives no faster under a limit above usual_limit_kmh.",
    "response_s:": "response_s is the time constant with which the acceleration follows `do`.",
    "usual_limit_kmh:": "The cruise speed scales with the ratio of the limit to usual_limit_kmh.",
    "factors:": "factors multiply the speed, gap, launch and maximum braking at yellow.",
    "safeguards:": "safeguards bound the rules, and drive where those were not learned.",
    "chance:": "chance is the noise, with a seed, on gap, speed, acceleration and yellow choice.",
}
SIGNAL_DESCRIPTIONS = {
    "gap": "bumper-to-bumper distance to the lead (m)",
    "closing_speed": "speed minus the lead's speed (km/h)",
    "light_distance": "distance to the light's stop line (m)",
    "turn_distance": "distance to the middle of the turn (m), negative past it",
    "stop_distance": "distance to the line of a stop sign (m)",
    "needed_braking": "deceleration required to stop at the light (m/s²)",
    "braking_at_yellow": "deceleration required to stop at the onset of yellow (m/s²)",
    "light_age": "time since the light changed (s)",
    "time_to_line": "time to the light at the current speed (s)",
    "time_stood": "time at standstill at the stop sign (s)",
}


def format_rules(agent: Agent) -> str:
    """Return the indented context hierarchy of `agent`, followed by its global parameters."""
    lines = [*_format_context(agent, agent.root, indent=""), format_parameters(agent)]
    return "\n".join(filter(None, lines))


def format_parameters(agent: Agent) -> str:
    """Return the lane-change rules and the global parameters of `agent`."""
    lines = []
    for context, rule in agent.decisions.items():
        lines += [f"{context}:", f"  log_rate: {format_rule(rule)}"]
    if agent.is_truck:
        lines.append("truck: true")
    if response_time := agent.rules.get(RESPONSE_TIME):
        lines.append(f"response_s: {format_rule(response_time)}")
    if agent.usual_limit_kmh:
        lines.append(f"usual_limit_kmh: {agent.usual_limit_kmh:g}")
    for key, parameters in (("factors", agent.factors), ("chance", agent.noise)):
        if parameters:
            entries = ", ".join(
                f"{name}: {value:g}" for name, value in parameters.model_dump().items()
            )
            lines.append(f"{key}: {{{entries}}}")
    if guards := agent.safeguards:
        learned = ", ".join(
            f"{name} {low:g} to {high:g} km/h" for name, (low, high) in guards.speed_ranges.items()
        )
        lines.append(
            f"safeguards: brakes at {guards.comfortable_braking_ms2:g} m/s² by default"
            + (f"; learned for {learned}" if learned else "")
        )
    return "\n".join(lines)


def _format_context(agent: Agent, context: str, indent: str) -> Iterator[str]:
    comment = "  # a default rule, not learned" if context in agent.default_contexts else ""
    yield f"{indent}{context}:{comment}"
    if sentinel := agent.rules.get(get_sentinel_name(context)):
        yield f"{indent}  when: {format_rule(sentinel)}"
    if action := agent.rules.get(context):
        yield f"{indent}  do: {format_rule(action)}"
    for child in agent.get_children(context):
        yield from _format_context(agent, child, indent + "  ")


def format_legend(agent: Agent) -> list[str]:
    """Return sentences that explain the units and the notation in the rules of `agent`."""
    command_unit = "the pedal, from -100 to 100" if "throttle" in agent.car else "m/s²"
    rules_text = format_rules(agent)
    return [
        f"`do` gives {command_unit}; speeds are in km/h, distances in m.",
        TRANSITION_DESCRIPTIONS[agent.transitions],
        *(entry for token, entry in LEGEND_ENTRIES.items() if token in rules_text),
    ]


def describe_signals(agents: Sequence[Agent]) -> dict[str, str]:
    """Return the description of each signal that any rule of `agents` reads."""
    referenced = {
        name for agent in agents for tree in agent.rules.values() for name in find_names(tree)
    }
    referenced.update(*(find_names(tree) for agent in agents for tree in agent.decisions.values()))
    descriptions = SIGNAL_DESCRIPTIONS | LANE_SIGNAL_DESCRIPTIONS
    return {name: text for name, text in descriptions.items() if name in referenced - {"speed"}}


def format_title(file: "AgentFile") -> str:
    title = f"Agent of {file.driver!r}"
    if training := file.training:
        source = "simulated driving" if training.simulated else "driving"
        title += f", learned from {training.minutes:.1f} minutes of {source} in {training.study}"
        if training.optimized:
            title += ", and optimized for a reward"
    return title


def describe_agent(file: "AgentFile") -> str:
    """Return the title, rules, legend and training notes of the agent in `file`."""
    agent = file.build_agent()
    notes = file.training.notes if file.training else ()
    return "\n".join(
        [format_title(file), "", format_rules(agent), "", *format_legend(agent), *notes]
    )


def format_front(file: "AgentFile") -> str:
    """Return one line for each alternative action on the Pareto fronts stored in `file`."""
    fronts = (file.training and file.training.front) or {}
    lines = [
        f"{context}, {alternative.nodes} nodes, error {alternative.error}: {alternative.do}"
        for context, alternatives in fronts.items()
        for alternative in alternatives
    ]
    if not lines:
        return "This agent has no Pareto front: no rule search ran on its driver's drives alone."
    return "\n".join(lines)
