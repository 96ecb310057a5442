"""Export an agent as a Python module that needs only the standard library."""

from dataclasses import replace

from gencl.driving.agent_file import AgentFile
from gencl.exports.source import PROTECTED_CALLS, render_source
from gencl.rules.primitives import PRIMITIVES, Precedence

CALL_TEMPLATES = PROTECTED_CALLS | {"both": "min({0}, {1})", "either": "max({0}, {1})"}
PYTHON_SYNTAX = PRIMITIVES | {
    name: replace(PRIMITIVES[name], template=template, precedence=Precedence.ATOM)
    for name, template in CALL_TEMPLATES.items()
}


def generate_python_source(file: AgentFile) -> str:
    return render_source("agent.py.jinja", file, PYTHON_SYNTAX, "self.")
