"""Export an agent as C99 source code that needs only libm."""

import re
from dataclasses import replace

from gencl.driving.agent_file import AgentFile
from gencl.exports.source import PROTECTED_CALLS, render_source
from gencl.files import hash_json
from gencl.rules.primitives import PRIMITIVES, Precedence, ValueType
from gencl.rules.tree import Constant, Name, Tree

CALL_TEMPLATES = PROTECTED_CALLS | {
    **dict.fromkeys(("min", "both"), "safe_min({0}, {1})"),
    **dict.fromkeys(("max", "either"), "safe_max({0}, {1})"),
    **{name: f"safe_{name}({{0}})" for name in ("sqrt", "sin", "cos", "exp", "log")},
    "abs": "fabs({0})",
}
SYNTAX_OVERRIDES = {
    "if": ("{0} ? {1} : {2}", Precedence.IF),
    "if_truth": ("{0} ? {1} : {2}", Precedence.IF),
    "and": ("({0} && {1})", Precedence.AND),  # Compilers warn about a bare && inside ||.
    "or": ("{0} || {1}", Precedence.OR),
    "not": ("!{0}", Precedence.SIGN),
    **{name: (template, Precedence.ATOM) for name, template in CALL_TEMPLATES.items()},
}
C_SYNTAX = PRIMITIVES | {
    name: replace(PRIMITIVES[name], template=template, precedence=precedence)
    for name, (template, precedence) in SYNTAX_OVERRIDES.items()
}


def generate_c_sources(file: AgentFile, stem: str, is_static: bool = False) -> dict[str, str]:
    """Return the header and the source of the agent in `file`, keyed by ".h" and ".c".

    External symbols are prefixed with the file stem `stem`, so that several agents can be linked
    into one program. With `is_static`, the functions have internal linkage instead.
    """
    variables = {
        "prefix": _build_symbol_prefix(stem),
        "linkage": "static inline " if is_static else "",
    }
    return {
        suffix: render_source(
            f"agent{suffix}.jinja", file, C_SYNTAX, "self->", _convert_literal, **variables
        )
        for suffix in (".h", ".c")
    }


def _build_symbol_prefix(stem: str) -> str:
    identifier = re.sub(r"[^A-Za-z0-9_]", "_", stem)
    if identifier == stem:
        return f"agent_{identifier}"
    # The hash separates stems that differ only in the replaced characters.
    return f"agent_{identifier[:20]}_{hash_json(stem)[:6]}"


def _convert_literal(node: Tree) -> Tree:
    """Return a Constant as a C literal. Numbers are doubles, which avoids integer arithmetic."""
    if not isinstance(node, Constant):
        return node
    if node.value_type == ValueType.BOOLEAN:
        return Name("true" if node.value else "false", node.value_type)
    return Name(repr(float(node.value)), node.value_type)
