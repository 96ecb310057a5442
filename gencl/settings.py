"""The base class of validated settings, and YAML input and output."""

import difflib
import json
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from gencl.errors import InputError

MAX_YAML_BYTES = 2_000_000
MAX_ALIASES = 20
NULL_TAG = "tag:yaml.org,2002:null"


class Settings(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )


Model = TypeVar("Model", bound=Settings)


class TextLoader(yaml.BaseLoader):
    """Loads every scalar as text, which pydantic then converts, so a driver `007` is not 7.

    It also rejects duplicate keys, of which PyYAML would silently keep the last.
    """

    aliases = 0

    def construct_scalar(self, node: Any) -> Any:
        # In a flow list, an empty value can only be written with its tag, as !!null ''.
        is_null = node.tag == NULL_TAG or (not node.style and node.value in ("", "~", "null"))
        return None if is_null else node.value

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(None, None, f"{key.value} is set twice", key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)

    def compose_node(self, parent: Any, index: Any) -> Any:
        # A few nested aliases can expand to billions of values.
        self.aliases += self.check_event(yaml.AliasEvent)
        if self.aliases > MAX_ALIASES:
            problem = f"more than {MAX_ALIASES} aliases"
            raise yaml.MarkedYAMLError(None, None, problem, self.peek_event().start_mark)
        return super().compose_node(parent, index)


def parse_yaml(text: str | bytes, source: object) -> Any:
    try:
        return yaml.load(text, TextLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        has_no_break_space = "\xa0" in text if isinstance(text, str) else b"\xc2\xa0" in text
        advice = " Replace its no-break spaces with normal ones." if has_no_break_space else ""
        raise InputError(f"{source}, line {line}: {error.problem}.{advice}") from None
    except (yaml.YAMLError, RecursionError):
        raise InputError(f"{source}: this is not YAML text. Save it as UTF-8.") from None


def read_yaml(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"{path}: there is no such file.")
    if path.stat().st_size > MAX_YAML_BYTES:
        raise InputError(f"{path}: a YAML file may hold at most {MAX_YAML_BYTES:,} bytes.")
    content = parse_yaml(path.read_bytes(), path)
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected lines of the form `key: value`.")
    return content


def read_text(path: Path) -> str:
    """Decode a YAML file, which may be in UTF-8 or UTF-16."""
    content = path.read_bytes()
    return content.decode(json.detect_encoding(content)).replace("\r\n", "\n")


def validate_settings(model: type[Model], content: object, source: object) -> Model:
    try:
        return model.model_validate(content)
    except ValidationError as failure:
        raise InputError(f"{source}: {format_validation_error(model, failure)}.") from None


def format_validation_error(
    model: type[Settings], failure: ValidationError, section: str = ""
) -> str:
    """Return the first validation error, with its dotted key."""
    error = failure.errors()[0]
    location = ".".join(str(part) for part in (section, *error["loc"]) if part not in ("", "[key]"))
    if error["type"] == "extra_forbidden":
        problem = "unknown key" + _suggest_key(model, str(error["loc"][-1]))
    elif error["type"] == "missing":
        problem = "this key is missing"
    elif error["type"] == "value_error":
        problem = str(error["ctx"]["error"])
    else:
        problem = f"{error['msg']}, not {error['input']!r:.60}"
    return f"{location}: {problem}" if location else problem


def _suggest_key(model: type[Settings], key: str) -> str:
    schema = model.model_json_schema()
    parts = (schema, *schema.get("$defs", {}).values())
    known = {name for part in parts for name in part.get("properties", ())} - {key}
    matches = difflib.get_close_matches(key, known, n=1)
    return f" (but {matches[0]} is known)" if matches else ""


def merge_settings(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Return `base` updated recursively with `changes`."""
    result = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        result[key] = merge_settings(base[key], value) if nested else value
    return result


def flatten_settings(content: Any, prefix: str = "") -> dict[str, Any]:
    if not isinstance(content, dict):
        return {prefix.removesuffix("."): content}
    return {
        k: v
        for key, item in content.items()
        for k, v in flatten_settings(item, f"{prefix}{key}.").items()
    }


def dump_yaml(content: Mapping[str, Any]) -> str:
    return yaml.dump(content, Dumper=Dumper, sort_keys=False, allow_unicode=True, width=90)


class Dumper(yaml.SafeDumper):
    """Writes lists in flow style, and None as an empty value."""


Dumper.add_representer(
    list, lambda d, items: d.represent_sequence("tag:yaml.org,2002:seq", items, True)
)
Dumper.add_representer(type(None), lambda d, _: d.represent_scalar(NULL_TAG, ""))
