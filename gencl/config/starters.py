"""Starter rules (4.3.3): prior knowledge for the first generation."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import Field

from gencl.config.schema import MethodSettings
from gencl.driving.hierarchy import get_sentinel_name
from gencl.driving.lanes.decisions import SIDE_BY_CONTEXT
from gencl.driving.lanes.signals import list_side_signals
from gencl.errors import InputError
from gencl.rules.arrays import ARRAY_OPERATIONS
from gencl.rules.primitives import ValueType
from gencl.rules.text import RuleError, parse_rule
from gencl.rules.tree import Call, Tree, list_nodes
from gencl.settings import Settings, read_yaml, validate_settings

Starters = Mapping[str, list[Tree]]  # by rule
BUILTIN = Path(__file__).with_name("starters.yaml")


class ContextStarters(Settings):
    when: tuple[str, ...] = ()
    do: tuple[str, ...] = Field(min_length=1)


@cache
def _read_builtin_yaml() -> Any:
    return read_yaml(BUILTIN)


def _parse_decision(text: str, side: str) -> Tree:
    tree = parse_rule(
        text, dict.fromkeys(list_side_signals(side), ValueType.NUMBER), ValueType.NUMBER
    )
    if any(isinstance(n, Call) and n.primitive not in ARRAY_OPERATIONS for n in list_nodes(tree)):
        raise RuleError("a starter for lane changes may use only +, -, *, min, max, abs and if")
    return tree


def read_starters(method: MethodSettings) -> Starters:
    """Return the starters by rule name. With a prior agent there are none."""
    if method.learning.starters is None or method.prior.agent:
        return {}
    path = BUILTIN if method.learning.starters == "builtin" else Path(method.learning.starters)
    content = _read_builtin_yaml() if path == BUILTIN else read_yaml(path)
    starters = dict[str, list[Tree]]()
    scope = {**method.scope, **dict.fromkeys(content, ValueType.NUMBER)}
    for context, section in content.items():
        texts = validate_settings(ContextStarters, section, f"{path}: {context}")
        try:
            if side := SIDE_BY_CONTEXT.get(context):
                starters[context] = [_parse_decision(text, side) for text in texts.do]
                continue
            starters[context] = [parse_rule(text, scope, ValueType.NUMBER) for text in texts.do]
            starters[get_sentinel_name(context)] = [
                parse_rule(t, method.scope, ValueType.BOOLEAN) for t in texts.when
            ]
        except RuleError as error:
            raise InputError(f"{path}: {context}: {error}.") from None
    # A context that is not in the file tries the actions of all that are.
    all_actions = [
        tree for name in content if name not in SIDE_BY_CONTEXT for tree in starters[name]
    ]
    return dict.fromkeys(method.parents, all_actions) | starters
