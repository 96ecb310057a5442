"""An agent's contexts as nested HTML, each with sentences, formulas and a response curve.

The styles are inline, because a notebook's output has no style sheet of its own.
"""

from collections.abc import Mapping
from dataclasses import replace
from html import escape
from typing import TYPE_CHECKING

from gencl.driving.agent import Agent
from gencl.driving.description import (
    describe_signals,
    format_legend,
    format_parameters,
    format_title,
)
from gencl.driving.display.line_chart import Line, Panel, render_line_chart
from gencl.driving.display.responses import Response, compute_response
from gencl.driving.display.sentences import LIGHT_NAMES, describe_condition, describe_response
from gencl.driving.hierarchy import get_sentinel_name
from gencl.rules.primitives import PRIMITIVES
from gencl.rules.text import format_rule
from gencl.rules.tree import Tree

if TYPE_CHECKING:  # agent_file imports this module.
    from gencl.driving.agent_file import AgentFile

CHART_WIDTH_PX = 310
LINE_STYLES = (("#0072b2", "none"), ("#8c510a", "6 3"), ("#cc79a7", "2 2"))
HTML_TEMPLATES = {
    "subtract": "{0} &minus; {1}",
    "multiply": "{0} · {1}",
    "less": "{0} &lt; {1}",
    "greater": "{0} &gt; {1}",
    "equal": "{0} = {1}",
    "unequal": "{0} ≠ {1}",
    "sqrt": "√({0})",
    **{f"power{exponent}": f"{{0}}<sup>{exponent}</sup>" for exponent in range(2, 6)},
}
HTML_SYNTAX = PRIMITIVES | {
    name: replace(PRIMITIVES[name], template=template) for name, template in HTML_TEMPLATES.items()
}
CURVE_NOTE = (
    "A curve shows one rule alone, where its context applies, before factors, safeguards and the "
    "car's limits. Below zero the car slows down."
)
CONTEXT_STYLE = "border-left: 2px solid #aab1b9; padding-left: .6em; margin-top: .6em"
ROW_STYLE = "display: flex; flex-wrap: wrap; gap: 0 1em; align-items: start; break-inside: avoid"
FORMULA_STYLE = "font-family: math, serif; margin: .2em 0; padding-left: 1.5em; text-indent: -1.5em"


def render_agent_file(file: "AgentFile") -> str:
    agent = file.build_agent()
    notes = [
        *(line.replace("`", '"') for line in format_legend(agent)),
        *(f"{name}: {meaning}." for name, meaning in describe_signals([agent]).items()),
        *(file.training.notes if file.training else ()),
    ]
    items = "".join(f"<li>{escape(note)}</li>" for note in notes)
    return (
        f"<div><p><b>{escape(format_title(file))}</b></p>{render_contexts(agent, {})}"
        f'<p>{CURVE_NOTE}</p><pre style="white-space: pre-wrap">'
        f"{escape(format_parameters(agent))}</pre><ul>{items}</ul></div>"
    )


def render_contexts(agent: Agent, behaviours: Mapping[str, str]) -> str:
    """Return the hierarchy. A context that is not in `behaviours` is described by its response."""

    def render_context(context: str) -> str:
        sentinel = agent.rules.get(get_sentinel_name(context))
        is_default = context in agent.default_contexts
        response = None if is_default else compute_response(agent, context)
        if sentinel:
            sentences = [f"Applies when {describe_condition(sentinel)}."]
        elif context == agent.root:
            sentences = ["Applies unless another context takes over."]
        else:
            sentences = ["Is a term in its parent's formula."]
        if is_default:
            sentences.append("This is a default rule, not learned.")
        elif context in behaviours:
            sentences.append(behaviours[context])
        elif response:
            sentences.append(describe_response(response))
        title = context.replace("_", " ").capitalize()
        return (
            f'<div class="context" style="{CONTEXT_STYLE}"><div style="{ROW_STYLE}">'
            f'<div style="flex: 1 1 20em"><b>{title}.</b> {escape(" ".join(sentences))}'
            f"{_render_formula('when', sentinel)}{_render_formula('do', agent.rules.get(context))}"
            f"</div>{_render_response(agent, response) if response else ''}</div>"
            f"{''.join(map(render_context, agent.get_children(context)))}</div>"
        )

    return render_context(agent.root)


def _render_formula(key: str, rule: Tree | None) -> str:
    """Names in `rule` are validated identifiers, so they need no escaping."""
    if rule is None:
        return ""
    return f'<div style="{FORMULA_STYLE}"><i>{key}:</i> {format_rule(rule, HTML_SYNTAX)}</div>'


def _render_response(agent: Agent, response: Response) -> str:
    lines = [
        Line(commands, *style, label="" if speed_kmh is None else f"{speed_kmh} km/h")
        for (speed_kmh, commands), style in zip(
            response.commands.items(), LINE_STYLES, strict=False
        )
    ]
    title = "pedal (%)" if "throttle" in agent.car else "acceleration (m/s²)"
    if response.light is not None:
        title += f" at a {LIGHT_NAMES[response.light]} light"
    panels = [Panel(title, lines, height=90)]
    return render_line_chart(response.inputs, response.axis_label, panels, CHART_WIDTH_PX)
