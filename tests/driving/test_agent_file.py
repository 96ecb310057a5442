import ast

import pytest
from builders import build_agent_file, build_exported_driver, load_export

import gencl
from gencl.driving.agent_file import AgentFile
from gencl.errors import InputError
from gencl.exports.python import generate_python_source
from gencl.files import build_file_stems

AGENT_YAML = build_agent_file().to_yaml()


def load_from_text(directory, text, encoding="utf-8"):
    path = directory / "agent.yaml"
    path.write_bytes(text.encode(encoding))
    return AgentFile.load(path)


@pytest.mark.parametrize("name", ["007", "null", "Åsa", 'x"""\nimport os', "1e3", " yes: "])
def test_agent_and_driver_name_survive_saving_and_export(tmp_path, name):
    agent = build_agent_file().add_default_rules().build_agent().remove_unused()
    file = load_from_text(tmp_path, AgentFile.from_agent(agent, name).to_yaml())
    assert file.driver == name
    assert file.build_agent() == agent
    assert load_export(file)["DRIVER"] == name
    nodes = ast.walk(ast.parse(generate_python_source(file)))
    assert [ast.unparse(node) for node in nodes if isinstance(node, ast.Import)] == ["import math"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_windows_encodings_and_line_endings_load_the_same_agent(tmp_path, encoding):
    expected = load_from_text(tmp_path, AGENT_YAML)
    assert load_from_text(tmp_path, AGENT_YAML.replace("\n", "\r\n"), encoding) == expected


@pytest.mark.parametrize(
    ("old", "new", "error_pattern"),
    [
        (
            "(50 - speed)",
            "(50 - sped)",
            r"contexts.road.do: sped is not known here \(but speed is\)",
        ),
        ("when: turn_ahead", "when: speed", "contexts.bend.when: .* must be a condition"),
        ("    when: turn_ahead\n", "", "contexts.bend: .* need `when`"),
        ("  road:\n", "  road:\n    when: green\n", "contexts.road: .* must not have `when`"),
        ("parent: road", "parent: street", "street, is not a context"),
        ("format: 1", "format: 4", "reads formats 1 to 3, not '4'. Upgrade gencl"),
        ("format: 1", "format: 2\nresponse_s: -1", "response_s"),
        ("  bend:", "  queue:", "line 15: queue is set twice"),
        ("  bend:", "  speed:", "the name speed is taken"),
        ("contexts:", "contexts: [", r"line \d+"),
    ],
)
def test_invalid_agent_file_is_rejected_with_error_location(tmp_path, old, new, error_pattern):
    with pytest.raises(InputError, match=f"agent.yaml.*{error_pattern}"):
        load_from_text(tmp_path, AGENT_YAML.replace(old, new))


def test_truncated_agent_file_is_rejected(tmp_path):
    for length in range(0, len(AGENT_YAML) - 1, 3):
        with pytest.raises(InputError):
            load_from_text(tmp_path, AGENT_YAML[:length])


def test_file_stems_are_unique_and_stay_inside_the_directory():
    safe_names = ["Dee Jay", "007", "a_b"]
    names = [*safe_names, "ann", "Ann", "../x", "a/b", "", ".", "CON", "x" * 300, "x" * 301]
    # The unsafe names come first, so that "a/b" could claim the stem of "a_b".
    stems = build_file_stems(names[::-1])
    assert [stems[name] for name in safe_names] == safe_names
    assert len({stem.lower() for stem in stems.values()}) == len(names)
    for stem in stems.values():
        assert "/" not in stem
        assert not stem.startswith(".")
        assert len(stem) <= 100


@pytest.mark.parametrize(("version", "range_m"), [(1, 100), (2, 150)])
def test_sensing_range_for_lights_depends_on_file_format(tmp_path, version, range_m):
    original = load_from_text(tmp_path, AGENT_YAML.replace("format: 1", f"format: {version}"))
    resaved = load_from_text(tmp_path, AgentFile.from_agent(original.build_agent()).to_yaml())
    for file in (original, resaved):
        assert build_exported_driver(file).step(50, light="red", light_distance_m=range_m + 1) == 0
        assert build_exported_driver(file).step(50, light="red", light_distance_m=range_m - 1) < 0


def test_response_time_filters_learned_contexts_but_not_default_contexts(tmp_path):
    text = build_agent_file(response_s=0.3, road="2", queue=None).to_yaml()
    driver = build_exported_driver(load_from_text(tmp_path, text))
    # Each step of 0.1 s closes 0.1 / (0.1 + 0.3) of the difference to the command.
    assert [driver.step(30) for _ in range(2)] == pytest.approx([2 / 4, 2 / 4 + 1.5 / 4])
    assert driver.step(30, lead_gap_m=3, lead_speed_kmh=0) == -9


@pytest.mark.parametrize("is_nested", [True, False])
def test_many_contexts_are_supported_and_more_than_100_are_rejected(is_nested):
    def build_contexts(count):
        return {
            f"c{index}": {
                "parent": f"c{index - 1}" if index and is_nested else "road",
                "when": "green",
                "do": "1",
            }
            for index in range(count)
        }

    file = build_agent_file(**build_contexts(90)).add_default_rules()
    assert build_exported_driver(file).step(10, "green", 50) == 1
    assert gencl.Driver(file).step(10, "green", light_distance_m=50) == 1
    # 1,500 nested contexts would exceed the recursion limit if the count were checked too late.
    for count in (97, 1500):  # Added to the four contexts of build_agent_file.
        with pytest.raises(ValueError, match="at most 100 contexts"):
            build_agent_file(**build_contexts(count))
