"""Writing params.yaml, and editing values while preserving its comments and layout."""

import textwrap
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from gencl.config.params import PARAMS_FILE, Params
from gencl.config.yaml_edits import update_yaml
from gencl.files import write_text
from gencl.settings import Settings, dump_yaml, parse_yaml, read_text, read_yaml

LEADING_KEYS = ("format", "seed", "studies")


def format_params(params: Params) -> str:
    return "\n".join(_format_lines(params)).strip() + "\n"


def _format_lines(settings: Settings, indent: str = "") -> Iterator[str]:
    fields, values = type(settings).model_fields, settings.model_dump(mode="json")
    for name in dict.fromkeys([*(name for name in LEADING_KEYS if name in fields), *fields]):
        if not indent:
            yield ""
        comment = " ".join((fields[name].description or "").split())
        yield from textwrap.wrap(
            comment, 100, initial_indent=f"{indent}# ", subsequent_indent=f"{indent}# "
        )
        if isinstance(section := getattr(settings, name), Settings):
            yield f"{indent}{name}:"
            yield from _format_lines(section, indent + "  ")
        else:
            text = dump_yaml({name: values[name]})
            yield textwrap.indent(text.rstrip(), indent)


def edit_params_text(text: str, changes: Mapping[tuple[str, ...], Any]) -> str:
    """Apply `changes` by key path. A key that the active preset sets is changed in the preset."""
    content = parse_yaml(text, PARAMS_FILE)
    for keys, value in sorted(changes.items(), key=lambda change: change[0] != ("preset",)):
        preset = ("presets", str(content.get("preset")))
        _set_key(
            content,
            (*preset, *keys) if _has_key(content, (*preset, *keys)) else keys,
            _convert_scalars(value),
        )
    return update_yaml(text, content)


def _convert_scalars(value: Any) -> Any:
    """Convert text that is exactly a number or a boolean, as DVC expects typed values."""
    if isinstance(value, dict):
        return {key: _convert_scalars(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_convert_scalars(item) for item in value]
    if value in ("true", "false"):
        return value == "true"
    for number_type in (int, float):
        try:
            if str(number_type(value)) == value:
                return number_type(value)
        except (TypeError, ValueError):
            continue
    return value


def _has_key(content: Any, keys: tuple[str, ...]) -> bool:
    return not keys or (
        isinstance(content, dict) and keys[0] in content and _has_key(content[keys[0]], keys[1:])
    )


def _set_key(content: Any, keys: tuple[str, ...], value: Any) -> None:
    for key in keys[:-1]:
        if not isinstance(content.get(key), dict):
            content[key] = {}
        content = content[key]
    content[keys[-1]] = value


def edit_params(changes: Mapping[tuple[str, ...], Any], path: Path = PARAMS_FILE) -> None:
    write_text(path, edit_params_text(read_text(path), changes))


if __name__ == "__main__":
    write_text(PARAMS_FILE, format_params(Params(studies=read_yaml(PARAMS_FILE)["studies"])))
