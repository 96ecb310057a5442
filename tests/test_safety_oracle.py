import ast
import re
import sys
from pathlib import Path

import pytest
import safety_oracle
from builders import ROOT, load_export
from safety_oracle import IdmDriver, find_violations, main

from gencl.driving.agent_file import AgentFile

HARSH_EXPORT = """
from safety_oracle import IdmDriver

class Driver(IdmDriver):
    def step(self, speed_kmh, turn_distance_m=None, **inputs):
        if turn_distance_m is not None and 0 < turn_distance_m < 20 and speed_kmh > 25:
            return -5
        return super().step(speed_kmh, **inputs)
"""


def build_faulty_module(modify_inputs):
    """Return an export whose IDM receives its inputs updated by `modify_inputs(inputs)`."""

    class Driver(IdmDriver):
        def step(self, speed_kmh, **inputs):
            return super().step(speed_kmh, **inputs | modify_inputs(inputs))

    return {"Driver": Driver}


def find_kinds(messages):
    return {message.split(": ")[1] for message in messages}


def test_plain_idm_passes():
    assert find_violations({"Driver": IdmDriver}, count=300) == []


def test_released_agent_fails():
    module = load_export(AgentFile.load(ROOT / "tests/pipeline/format_2/agent.yaml"))
    assert "braking" in find_kinds(find_violations(module))


@pytest.mark.parametrize(
    ("modify_inputs", "expected_kind"),
    [
        pytest.param(lambda _: {"lead_gap_m": None}, "collision", id="ignores leads"),
        pytest.param(lambda _: {"light": None}, "red_light", id="ignores lights"),
        pytest.param(lambda _: {"stop_distance_m": None}, "stop_sign", id="ignores signs"),
        pytest.param(lambda _: {"speed_limit_kmh": 12}, "stall", id="crawls"),
        pytest.param(
            lambda inputs: {"light": "red"} if "light" in inputs else {}, "stall", id="never leaves"
        ),
        pytest.param(
            lambda inputs: (
                {"lead_gap_m": inputs["lead_gap_m"] / 8} if "lead_gap_m" in inputs else {}
            ),
            "stall",
            id="does not join a queue",
        ),
    ],
)
def test_fault_is_reported(modify_inputs, expected_kind):
    assert expected_kind in find_kinds(find_violations(build_faulty_module(modify_inputs)))


def test_violation_in_a_mixed_queue_names_the_faulty_agent():
    faulty = build_faulty_module(lambda _: {"lead_gap_m": None}) | {"DRIVER": "faulty"}
    messages = find_violations([{"Driver": IdmDriver, "DRIVER": "idm"}, faulty])
    assert any("cars: idm faulty" in message for message in messages)
    assert all(message.startswith("faulty: ") for message in messages)


def test_command_traces_a_violation_and_allows_the_braking_of_the_person(tmp_path, capsys):
    path = tmp_path / "harsh.py"
    path.write_text(HARSH_EXPORT)
    assert main(["--count", "40", str(path)]) == 1
    report = capsys.readouterr().out
    description, scenario_seed = re.search(
        r"(braking: car .*) \(cars.*; seed=(\d+)", report
    ).groups()
    assert "0 of 1 agents pass" in report

    assert main(["--trace", scenario_seed, str(path)]) == 1
    assert description in capsys.readouterr().out

    path.with_suffix(".yaml").write_text("training:\n  envelope:\n    hardest_ms2: 5.0\n")
    assert main(["--trace", scenario_seed, str(path)]) == 0


def test_oracle_imports_only_the_standard_library():
    nodes = list(ast.walk(ast.parse(Path(safety_oracle.__file__).read_text("utf-8"))))
    names = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    names |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    assert names <= sys.stdlib_module_names
