"""Changes the content of a YAML text by replacing only the spans that differ.

A round-trip parser attaches comments to values, and loses them with the value that it replaces.
"""

import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from difflib import SequenceMatcher
from typing import Any, NamedTuple

import yaml

from gencl.errors import InputError
from gencl.settings import TextLoader, dump_yaml, parse_yaml


class Edit(NamedTuple):
    start: int
    end: int
    replacement: str


def update_yaml(text: str, content: Mapping[str, Any]) -> str:
    """Return `text`, a mapping, changed to hold `content`. Every comment is kept."""
    edited = _apply_changes(text, content)
    with suppress(InputError):
        if _to_text(parse_yaml(edited, "YAML")) == _to_text(content):
            return edited
    return _apply_changes(_expand_aliases(text), content)  # an anchor was replaced


class _AliasLoader(TextLoader):
    """Composes an alias as a scalar at its own position, and records its expansion."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.expansions: list[Edit] = []

    def compose_node(self, parent: Any, index: Any) -> Any:
        if not self.check_event(yaml.AliasEvent):
            return super().compose_node(parent, index)
        event, node = self.peek_event(), super().compose_node(parent, index)
        value = _format_entry([self.construct_document(node)], True, "\n ")
        self.expansions.append(Edit(event.start_mark.index, event.end_mark.index, value))
        return yaml.ScalarNode(node.tag, value, event.start_mark, event.end_mark)


def _expand_aliases(text: str) -> str:
    loader = _AliasLoader(text)
    loader.get_single_node()
    for start, end, value in reversed(loader.expansions):
        text = text[:start] + value + text[end:]
    return text


def _apply_changes(text: str, content: Mapping[str, Any]) -> str:
    document = _Document(text)
    root = yaml.compose(text, _AliasLoader)
    edits = document.diff_collection(root, parse_yaml(text, "YAML"), content)
    for edit in sorted(edits, key=lambda edit: edit[:2])[::-1]:  # ties stay in document order
        text = text[: edit.start] + document.append_comments(edit) + text[edit.end :]
    return text


class _Document:
    def __init__(self, text: str) -> None:
        self.text = text
        characters = list(text)
        scalars: list[Any] = [t for t in yaml.scan(text) if isinstance(t, yaml.ScalarToken)]
        for scalar in scalars:
            start, end = scalar.start_mark.index, self._find_end(scalar)
            characters[start:end] = "x" * (end - start)
        self.masked_text = "".join(characters)  # in which every # belongs to a comment

    def diff_collection(self, node: Any, old: Any, new: Any) -> Iterator[Edit]:
        """Yield the edits that change the entries of `node` from `old` to `new`, neither empty."""
        is_mapping = isinstance(new, dict)
        entries: list[Any] = [{item: new[item]} if is_mapping else [item] for item in new]
        starts = [self._find_entry_start(node, child) for child in node.value]
        ends = [self._find_end(child[1] if is_mapping else child) for child in node.value]
        newline = "\n" + " " * (starts[0] - self.text.rfind("\n", 0, starts[0]) - 1)
        separator = ", " if node.flow_style else newline
        matcher = SequenceMatcher(None, [*map(_to_text, old)], [*map(_to_text, new)], False)
        for operation, first, stop, new_first, new_stop in matcher.get_opcodes():
            added = entries[new_first:new_stop]
            text = separator.join(_format_entry(e, node.flow_style, newline) for e in added)
            # New or removed entries of a block come after the previous entry's comment.
            after_previous = ends[first - 1]
            if not node.flow_style:
                after_previous = self._find_line_end(after_previous)
            if operation == "replace":
                yield Edit(starts[first], ends[stop - 1], text)
            elif operation == "delete" and stop < len(starts):
                yield Edit(starts[first], starts[stop], "")
            elif operation == "delete":
                end = ends[-1] if node.flow_style else self._find_line_end(ends[-1])
                yield Edit(after_previous, end, "")
            elif operation == "insert" and first == 0:
                yield Edit(starts[0], starts[0], text + separator)
            elif operation == "insert":
                yield Edit(after_previous, after_previous, separator + text)
            elif is_mapping:
                pairs = zip(node.value[first:stop], list(old.values())[first:stop], strict=True)
                for ((key, child), value), entry in zip(pairs, added, strict=True):
                    (new_value,) = entry.values()
                    yield from self._diff_value(key, child, value, new_value, node.flow_style)

    def _diff_value(self, key: Any, node: Any, old: Any, new: Any, is_flow: bool) -> Iterator[Edit]:
        if _to_text(old) == _to_text(new):
            return
        if isinstance(node, yaml.CollectionNode) and type(old) is type(new) and old and new:
            yield from self.diff_collection(node, old, new)
            return
        newline = "\n" + " " * key.start_mark.column
        text = _format_entry({"k": new}, is_flow, newline).removeprefix("k:")
        start, end = self.text.index(":", key.end_mark.index) + 1, self._find_end(node)
        if text.startswith("\n"):  # a block starts below the key's comment
            yield Edit(start, end, "")
            yield Edit(self._find_line_end(end), self._find_line_end(end), text)
        elif text and start < node.start_mark.index < self._find_line_end(start):
            yield Edit(node.start_mark.index, end, text.lstrip())
        else:
            yield Edit(start, end, text)

    def append_comments(self, edit: Edit) -> str:
        """Return the replacement of `edit`, followed by the comments in the span it replaces."""
        matches = re.compile(r"\s*#.*").finditer(self.masked_text, edit.start, edit.end)
        comments = "".join(match[0] for match in matches)
        span = self.text[edit.start : edit.end]
        starts_at_entry = span.startswith("\n") or self.text[edit.start - 1].isspace()
        if comments and not edit.replacement and starts_at_entry:
            comments = span.removesuffix(span.lstrip()) + comments.lstrip()
        if comments and self.text[edit.end : self._find_line_end(edit.end)].strip():
            last_line = self.text[self.text.rfind("\n", 0, edit.end) + 1 :]
            comments += "\n" + " " * (len(last_line) - len(last_line.lstrip(" ")))
        return edit.replacement + comments

    def _find_entry_start(self, collection: Any, child: Any) -> int:
        if isinstance(collection, yaml.MappingNode):
            return child[0].start_mark.index
        start = child.start_mark.index
        return start if collection.flow_style else self.masked_text.rindex("-", 0, start)

    def _find_end(self, node: Any) -> int:
        """Return the end of the last value in `node`. A block's end mark is at the next token."""
        while isinstance(node, yaml.CollectionNode) and not node.flow_style:
            node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
        start = node.start_mark.index
        return start + len(self.text[start : node.end_mark.index].rstrip())

    def _find_line_end(self, index: int) -> int:
        end = self.text.find("\n", index)
        return len(self.text) if end < 0 else end


def _format_entry(entry: Any, is_flow: bool, newline: str) -> str:
    """Format the only entry of a dictionary or list. `newline` includes the indentation."""
    if isinstance(entry, dict) and not is_flow:
        return dump_yaml(entry).rstrip().replace("\n", newline)
    text = yaml.safe_dump(
        entry, default_flow_style=True, sort_keys=False, allow_unicode=True, width=sys.maxsize
    )
    return ("" if is_flow else "- ") + text.rstrip()[1:-1].replace("\n", newline)


def _to_text(value: Any) -> Any:
    """Return a hashable form of `value` in which scalars are text, as `parse_yaml` gives them."""
    if isinstance(value, dict):
        return dict, *((str(key), _to_text(item)) for key, item in value.items())
    if isinstance(value, list):
        return list, *map(_to_text, value)
    if isinstance(value, bool):
        return str(value).lower()
    return None if value is None else str(value)
