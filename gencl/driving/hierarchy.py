"""The names and the structure of a context hierarchy."""

import keyword
import re
from collections.abc import Collection, Mapping

from gencl.driving.inputs import DISTANCE_PREFIX, FORMAT_1_INPUTS, LEVEL_PREFIX
from gencl.rules.primitives import FUNCTION_NAMES, STATEFUL_PRIMITIVES

SENTINEL_PREFIX = "wants_"
RESPONSE_TIME = "_response_s"  # The rule that holds the time constant of the response lag.
# Names that the transitions, the car model, the environments and the exports use internally.
RESERVED_NAMES = {
    *FORMAT_1_INPUTS, *FUNCTION_NAMES - set(STATEFUL_PRIMITIVES), *keyword.kwlist,
    "acceleration", "command", "context", "throttle", "brake",
    "lag_m", "advance_m", "next_speed_kmh", "before_line", "was_before_line", "speed_error",
    "error", "squares", "misses", "ran_red", "collided", "stalled", "sped", "slammed",
    "missed_turn", "speed_bound_kmh", "turn_bound_kmh", "self", "math", "divide", "power", "given",
    "float", "lower", "higher", "within", "fabs", "true", "false", "bool", "auto", "case", "char",
    "const", "default", "do", "double", "enum", "extern", "goto", "inline", "int", "long",
    "register", "restrict", "short", "signed", "sizeof", "static", "struct", "switch", "typedef",
    "union", "unsigned", "void", "volatile", "colour",
}  # fmt: skip
RESERVED_PREFIXES = (SENTINEL_PREFIX, "recorded_", "must_", "safe_", LEVEL_PREFIX, DISTANCE_PREFIX)
MAX_CONTEXTS = 100
NAME_PATTERN = re.compile(r"[a-z][a-z0-9_]{0,59}")


def get_sentinel_name(context: str) -> str:
    return SENTINEL_PREFIX + context


def check_name(name: str, used_names: Collection[str] = ()) -> None:
    """Raise ValueError if `name` is malformed, reserved, or one of `used_names`."""
    if not NAME_PATTERN.fullmatch(name):
        raise ValueError(
            f"the name {name!r:.70} must be a lower-case letter followed by at most 59 lower-case "
            "letters, digits or underscores"
        )
    if name in RESERVED_NAMES or name in used_names or name.startswith(RESERVED_PREFIXES):
        raise ValueError(f"the name {name} is taken (reserved or already defined); choose another")


def sort_hierarchy(
    parents: Mapping[str, str | None], signals: Collection[str]
) -> dict[str, str | None]:
    """Return `parents` in depth-first pre-order, with siblings in their given order.

    Raise ValueError unless the contexts form one tree and have valid names that are not in
    `signals`.
    """
    if len(parents) > MAX_CONTEXTS:
        raise ValueError(f"an agent may have at most {MAX_CONTEXTS} contexts, not {len(parents)}")
    for name, parent in parents.items():
        check_name(name, signals)
        if parent is not None and parent not in parents:
            raise ValueError(f"the parent of {name}, {parent}, is not a context")
    root_count = sum(parent is None for parent in parents.values())
    if root_count != 1:
        raise ValueError(f"exactly one context (the root) must have no parent, not {root_count}")

    def list_descendants(parent: str | None) -> list[str]:
        children = [name for name in parents if parents[name] == parent]
        return [name for child in children for name in (child, *list_descendants(child))]

    ordered = {name: parents[name] for name in list_descendants(None)}
    if unreachable := sorted(set(parents) - set(ordered)):
        raise ValueError(
            f"{', '.join(unreachable)} nest in a circle; change `parent` so that each context "
            "descends from the root"
        )
    return ordered
