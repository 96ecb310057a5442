"""Editing params.yaml changes the edited values, and keeps all comments and the other layout."""

import re

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from gencl.config.params import Params
from gencl.config.params_file import edit_params_text, format_params
from gencl.settings import parse_yaml

TEXT = """\
# header
seed:   1    # seed
exclude:  # exclude
    - 'a#1'   # first
    # between
    - b  # second

# studies
studies:
    one:
        recordings: [data,   # all
                     more]   # extra

        # settings
        settings: {}  # empty
        description: >
            Two
            lines
    two: {recordings: [ "x" ], simulation: }  # flow
indentless:
- a  # item
- {b: 1}
unset:   # unset
last: 1.50  # end"""
PATHS = [
    ("seed",), ("exclude",), ("studies",), ("studies", "one"), ("studies", "one", "recordings"),
    ("studies", "one", "settings"), ("studies", "one", "settings", "forgotten", "a"),
    ("studies", "one", "description"), ("studies", "one", "new"), ("studies", "two", "recordings"),
    ("studies", "two", "simulation"), ("studies", "two", "new", "a"), ("indentless",), ("unset",),
    ("last",), ("new", "a"),
]  # fmt: skip
WORDS = st.sampled_from(["a", "a#1", "b", "data", "more", "one", "two", "settings", "{x}: [y]"])
VALUES = st.recursive(
    WORDS | st.sampled_from([None, True, 2, 0.5, "", "two\nlines", "long text " * 12]),
    lambda values: st.lists(values, max_size=3) | st.dictionaries(WORDS, values, max_size=3),
    max_leaves=5,
)


def test_repeated_learn_leaves_the_file_unchanged():
    changes = {("studies", "tiny", "recordings"): ["data"]}
    first = edit_params_text(format_params(Params()), changes)
    assert edit_params_text(first, changes) == first
    assert re.findall("#.*", first) == re.findall("#.*", format_params(Params()))


@pytest.mark.parametrize(
    ("keys", "value", "old", "new"),
    [
        (("seed",), "2", "seed:   1 ", "seed:   2 "),
        (("exclude",), ["b"], "- 'a#1'   # first", "# first"),
        (("exclude",), ["a#1", "b", "c"], "# second\n", "# second\n    - c\n"),
        (("studies", "one", "recordings"), ["data", "other"], "more]", "other]"),
        (("studies", "one", "settings", "seed"), 3, " {}  # empty", "  # empty\n          seed: 3"),
        (("studies", "two", "recordings"), ["x", "y"], '"x" ]', '"x", y ]'),
    ],
)
def test_edit_changes_only_its_value(keys, value, old, new):
    assert edit_params_text(TEXT, {keys: value}) == TEXT.replace(old, new)


def test_aliases_are_kept_unless_their_anchor_is_replaced():
    text = "a: &shared [1]  # anchor\nb: *shared  # alias\nc: 1\n"
    assert edit_params_text(text, {("c",): 2}) == text.replace("c: 1", "c: 2")
    assert edit_params_text(text, {("b",): 2}) == text.replace("*shared", "2")
    assert edit_params_text(text, {("a",): 2}) == "a: 2  # anchor\nb: ['1']  # alias\nc: 1\n"


@settings(max_examples=60)
@given(st.dictionaries(st.sampled_from(PATHS), VALUES, min_size=1, max_size=3))
def test_any_edit_gives_the_expected_content_and_keeps_every_comment(changes):
    expected = yaml.safe_load(TEXT)
    edited = edit_params_text(TEXT, changes)
    for (*parents, key), value in changes.items():
        section = expected
        for parent in parents:
            if not isinstance(section.get(parent), dict):
                section[parent] = {}
            section = section[parent]
        section[key] = yaml.safe_load(yaml.safe_dump(value, sort_keys=False))
    assert repr(yaml.safe_load(edited)) == repr(expected)
    assert re.findall(r"# \w+", edited) == re.findall(r"# \w+", TEXT)


def test_null_in_a_list_is_read_back_as_null():
    text = edit_params_text("sweep:\n  grid: {}\n  seeds: [1]\n", {("sweep",): {"a": [None, "b"]}})
    assert parse_yaml(text, "test")["sweep"] == {"a": [None, "b"]}
