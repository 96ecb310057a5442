"""Differential tests of the engine against the reference interpreter, the export and the JIT."""

import platform
import random
import shutil
import sys
from unittest.mock import patch

import numpy as np
import pytest
import reference
from builders import (
    ROOT,
    STATELESS_PRIMITIVES,
    STEP_INPUTS,
    build_agent,
    build_agent_file,
    build_exported_driver,
    encode_inputs,
    generate_trees,
)
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from studies import run_command

from gencl.config.schema import FitnessSettings
from gencl.driving.inputs import ABSENT, INPUTS
from gencl.driving.signals import SIGNAL_SCOPE
from gencl.engine.batch import EpisodeBatch, RolloutInput
from gencl.engine.compilation import compile_kernel
from gencl.engine.encoding import encode_trees
from gencl.engine.engine import Engine
from gencl.engine.packed_rollout import PACK_SIZE
from gencl.engine.simd import SIMD_WIDTH
from gencl.engine.threads import map_parallel
from gencl.rules.primitives import IMPLICIT_OPERAND, PRIMITIVES, ValueType
from gencl.rules.text import format_rule, parse_rule
from gencl.rules.tree import Call, Name, build_call, count_nodes, list_constants, replace_constants
from gencl.training.loss import compute_training_error

# Random programs assign TARGETS and receive CHANNELS. The variable "c" is in both.
TARGETS = ("a", "b", "c", IMPLICIT_OPERAND)
CHANNELS = ("x", "y", "c")
RANDOM_PROGRAM_SCOPE = dict.fromkeys((*TARGETS, *CHANNELS), ValueType.NUMBER)
# These primitives are exact on small integers, so float32 and float64 results must be equal.
EXACT_PRIMITIVES = ("subtract", "min", "max", "if", "less", "not", "limit")
INTEGER_STATEMENTS = generate_trees(ValueType.NUMBER, RANDOM_PROGRAM_SCOPE, EXACT_PRIMITIVES).map(
    lambda tree: build_call("limit", replace_constants(tree, map(round, list_constants(tree))))
)
TRANSITION_MODES = st.sampled_from(["direct", "competing"])


def trace_variable(program, channels, name):
    """Return the value of `name` after each step of `program` on one episode of `channels`."""
    episode = RolloutInput({channel: np.atleast_1d(values) for channel, values in channels.items()})
    return Engine(program, EpisodeBatch([episode])).trace_variables(name)[name][0]


@given(
    generate_trees(ValueType.NUMBER, SIGNAL_SCOPE),
    generate_trees(ValueType.NUMBER, SIGNAL_SCOPE),
    generate_trees(ValueType.BOOLEAN, SIGNAL_SCOPE),
    TRANSITION_MODES,
    STEP_INPUTS,
)
def test_engine_reference_and_export_agree_away_from_thresholds(
    root_action, child_action, sentinel, transitions, step_inputs
):
    agent_file = build_agent_file(
        transitions,
        format=2,
        road=format_rule(root_action),
        signal={"when": format_rule(sentinel), "do": format_rule(child_action)},
    )
    agent_file = agent_file.model_copy(update={"car": {"acceleration": "command"}})
    program = agent_file.build_agent().build_program()
    channels = encode_inputs(step_inputs)
    reference_ms2 = reference.run_step(program, channels)["acceleration"]
    expected = pytest.approx(reference_ms2, rel=2e-3, abs=2e-3)

    # Discard examples whose result is sensitive to rounding errors.
    rng = random.Random(0)
    for _ in range(12):
        perturbed = reference.run_step(program, channels, lambda: 1 + rng.uniform(-1e-5, 1e-5))
        assume(perturbed["acceleration"] == expected)

    assert trace_variable(program, channels, "acceleration")[0] == expected
    assert build_exported_driver(agent_file).step(**step_inputs) == expected


@pytest.mark.parametrize("primitive_name", STATELESS_PRIMITIVES)
def test_primitive_matches_the_reference_across_magnitudes(primitive_name):
    step_count = 500
    rng = np.random.default_rng(0)
    channels = {IMPLICIT_OPERAND: rng.uniform(0, 80, step_count).astype(np.float32)}
    operands = []
    for index, operand_type in enumerate(PRIMITIVES[primitive_name].operand_types):
        values = rng.choice([-1, 0, 1], step_count) * 10 ** rng.uniform(-3, 2.5, step_count)
        if operand_type != ValueType.NUMBER:
            values = values > 0
        channels[f"x{index}"] = values.astype(np.float32)
        operands.append(Name(f"x{index}", operand_type))
    tree = Call(primitive_name, tuple(operands))

    expected = [
        reference.evaluate_tree(tree, {name: float(channels[name][step]) for name in channels})
        for step in range(step_count)
    ]
    actual = trace_variable({"y": tree}, channels, "y")
    assert actual == pytest.approx(np.array(expected, float), rel=1e-4, abs=2e-4)


def test_delay_interpolates_and_starts_from_the_first_value_of_its_episode():
    scope = dict.fromkeys(("x", "delay_s"), ValueType.NUMBER)
    program = {"y": parse_rule("delay(x, delay_s)", scope)}
    steps = np.arange(30.0)
    episodes = [
        RolloutInput({"x": index + steps, "delay_s": np.full(30, index / 40)})
        for index in range(100)
    ]
    traces = Engine(program, EpisodeBatch(episodes)).trace_variables("y")["y"]
    assert len(traces) == len(episodes)
    for index, trace in enumerate(traces):
        delay_steps = min(index / 4, 20)
        assert trace == pytest.approx(index + np.maximum(steps - delay_steps, 0), abs=1e-4)


def test_overflowing_rule_gives_a_zero_command():
    overflow = " * ".join(["speed ** 5"] * 60)
    agent_file = build_agent_file(
        road=f"{overflow} - {overflow}", signal=None, bend=None, queue=None
    )
    program = agent_file.build_agent().build_program()
    step_inputs = dict.fromkeys(INPUTS) | {"speed_kmh": 50}
    assert trace_variable(program, encode_inputs(step_inputs), "acceleration")[0] == 0
    assert build_exported_driver(agent_file).step(**step_inputs) == 0


@given(st.lists(STEP_INPUTS, min_size=2, max_size=20), TRANSITION_MODES)
def test_engine_and_export_agree_on_state_across_steps(input_sequence, transitions):
    agent_file = build_agent_file(transitions, road="0.1 * light_age - 0.01 * braking_at_yellow")
    encoded_steps = [encode_inputs(step_inputs) for step_inputs in input_sequence]
    channels = {name: np.array([step[name] for step in encoded_steps]) for name in INPUTS}
    driver = build_exported_driver(agent_file)
    expected = [driver.step(**step_inputs) for step_inputs in input_sequence]
    actual = trace_variable(agent_file.build_agent().build_program(), channels, "acceleration")
    assert actual == pytest.approx(expected, abs=1e-3)


@given(
    st.permutations(TARGETS),
    st.lists(INTEGER_STATEMENTS, min_size=4, max_size=4),
    st.sampled_from((*TARGETS, *CHANNELS)),
)
def test_any_statement_order_and_output_matches_the_reference(targets, statements, output):
    program = dict(zip(targets, statements, strict=True))
    channel_values = np.random.default_rng(0).integers(-50, 50, (3, 6))
    channels = dict(zip(CHANNELS, channel_values, strict=True))
    variables = {}
    expected = []
    for step in range(6):
        step_inputs = {name: int(values[step]) for name, values in channels.items()}
        variables = reference.run_step(program, variables | step_inputs)
        expected.append(variables[output])
    assert trace_variable(program, channels, output).tolist() == expected


@settings(max_examples=60)
@given(
    st.permutations(TARGETS),
    st.lists(
        generate_trees(ValueType.NUMBER, RANDOM_PROGRAM_SCOPE, PRIMITIVES), min_size=4, max_size=4
    ),
    st.lists(generate_trees(ValueType.NUMBER, RANDOM_PROGRAM_SCOPE), min_size=2, max_size=2),
    st.sampled_from([1, 9, 70]),
)
def test_jit_code_and_interpreter_give_identical_costs(
    targets, statements, candidates, episode_count
):
    program = {
        name: build_call("limit", tree) for name, tree in zip(targets, statements, strict=True)
    }
    # The original statement reads every variable, so that all the state that a candidate can read
    # is cleared at the start of an episode.
    program["a"] = parse_rule(" + ".join(RANDOM_PROGRAM_SCOPE), RANDOM_PROGRAM_SCOPE)
    program["_absolute_error"] = parse_rule(
        "_absolute_error + a * b - 2 * c + 3 * x",
        RANDOM_PROGRAM_SCOPE | {"_absolute_error": ValueType.NUMBER},
    )
    channel_values = np.random.default_rng(0).normal(0, 2, (episode_count, 3, 12))
    batch = EpisodeBatch(
        [RolloutInput(dict(zip(CHANNELS, values, strict=True))) for values in channel_values]
    )
    max_node_count = max(map(count_nodes, candidates))

    def compute_costs(use_jit):
        with patch("gencl.engine.engine.JIT_THRESHOLD_NODE_STEPS", 0 if use_jit else np.inf):
            engine = Engine(program, batch, "a", max_node_count)
            positions = engine.get_tree_positions("a", max_node_count)
            genome = encode_trees(candidates, engine.slots, max_node_count)
            costs = [
                engine.compute_episode_costs(positions, symbols, values)
                for symbols, values in zip(genome.symbols, genome.values, strict=True)
            ]
        has_jit_code = any(module.addresses.any() for module in engine._jit_modules)
        assert has_jit_code == use_jit
        return costs

    np.testing.assert_array_equal(compute_costs(use_jit=True), compute_costs(use_jit=False))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the CPU targets are x86-64 only")
@pytest.mark.parametrize(
    "cpu_variables",
    [
        {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma"},
        {"NUMBA_CPU_NAME": "generic"},
    ],
    ids=["avx2", "generic"],
)
def test_training_error_is_the_same_on_cpus_with_narrower_simd(fernlund, cpu_variables):
    script = """
from builders import ROOT, build_agent, observe_files
from gencl.config.schema import FitnessSettings
from gencl.engine.simd import SIMD_WIDTH
from gencl.training.loss import compute_training_error
episodes = observe_files(ROOT / "data/fernlund2004").episodes
print(SIMD_WIDTH, compute_training_error(build_agent(), episodes, FitnessSettings()))
"""
    output = run_command(sys.executable, "-c", script, cwd=ROOT / "tests", **cpu_variables).stdout
    expected_error = compute_training_error(build_agent(), fernlund, FitnessSettings())
    assert output.split() == ["32", str(expected_error)]


def test_kernel_cache_path_changes_when_an_imported_module_changes(tmp_path):
    shutil.copytree(ROOT / "gencl", tmp_path / "gencl")
    script = "from gencl.traffic.road import simulate_road; print(simulate_road.stats.cache_path)"

    def get_cache_path():
        cache_root = str(tmp_path / "cache")
        return run_command(
            sys.executable, "-c", script, cwd=tmp_path, NUMBA_CACHE_DIR=cache_root
        ).stdout

    cache_paths = [get_cache_path()]
    for module_path in ("driving/inputs.py", "engine/simd.py"):
        path = tmp_path / "gencl" / module_path
        path.write_bytes(path.read_bytes() + b"\n")
        cache_paths.append(get_cache_path())
    assert len(set(cache_paths)) == 3
    assert f"-{SIMD_WIDTH}/" in cache_paths[0]


def test_episodes_in_the_same_simd_lane_do_not_share_state():
    step_counts = [2 + index % 17 for index in range(300)]
    episodes = [
        RolloutInput({"x": np.ones(step_count)}, {"sum": index})
        for index, step_count in enumerate(step_counts)
    ]
    scope = dict.fromkeys(("x", "sum", "sum_from_zero"), ValueType.NUMBER)
    program = {name: parse_rule(f"{name} + x", scope) for name in ("sum", "sum_from_zero")}
    traces = Engine(program, EpisodeBatch(episodes)).trace_variables(*program)
    expected_sums = [index + step_count for index, step_count in enumerate(step_counts)]
    assert [trace[-1] for trace in traces["sum"]] == expected_sums
    assert [trace[-1] for trace in traces["sum_from_zero"]] == step_counts


@pytest.mark.parametrize(
    ("transitions", "expected_contexts"), [("direct", [2, 2, 1]), ("competing", [2, 1, 1])]
)
def test_only_direct_transitions_let_the_active_context_keep_control(
    transitions, expected_contexts
):
    program = build_agent(transitions, road="1", signal="-2", bend="-1").build_program()
    channels = dict.fromkeys(INPUTS, np.full(3, ABSENT)) | {
        "speed_kmh": np.full(3, 20),
        "turn_distance_m": np.array([50, 50, ABSENT]),
        "light": np.array([0, 2, 2]),
        "light_distance_m": np.full(3, 80),
    }
    assert trace_variable(program, channels, "context").tolist() == expected_contexts


def test_nested_map_parallel_preserves_order():
    sums = map_parallel(lambda count: sum(map_parallel(abs, range(count))), range(30))
    assert sums == [sum(range(count)) for count in range(30)]


def test_map_parallel_propagates_exceptions():
    with pytest.raises(ZeroDivisionError):
        map_parallel(lambda divisor: 1 / divisor, [3, 2, 1, 0, 4])


def test_kernel_runs_when_the_cache_directory_is_not_writable(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "file/cache"))
    assert compile_kernel(lambda x: x + 1)(2) == 3


@settings(max_examples=30)
@given(
    st.lists(generate_trees(ValueType.NUMBER, RANDOM_PROGRAM_SCOPE), min_size=3, max_size=6),
    st.sampled_from([1, 6]),
)
def test_packed_and_separate_rollouts_give_identical_losses(trees, episode_count):
    scope = RANDOM_PROGRAM_SCOPE | {"_absolute_error": ValueType.NUMBER}
    before, after, *candidates = (build_call("limit", tree) for tree in trees)
    program = {
        "b": before,
        "a": parse_rule(" + ".join(RANDOM_PROGRAM_SCOPE), scope),
        "c": after,
        IMPLICIT_OPERAND: Name("a"),
        "_absolute_error": parse_rule("_absolute_error + abs(a * b - 2 * c + 3 * x)", scope),
    }
    rng = np.random.default_rng(0)
    episodes = [
        RolloutInput({name: rng.normal(0, 2, 12 + index) for name in CHANNELS}, {"a": index})
        for index in range(episode_count)
    ]
    max_node_count = max(map(count_nodes, candidates))
    engine = Engine(program, EpisodeBatch(episodes), "a", max_node_count)
    positions = engine.get_tree_positions("a", max_node_count)
    genome = encode_trees(candidates, engine.slots, max_node_count)
    genome = [np.resize(array, (PACK_SIZE + 3, max_node_count)) for array in genome]
    rows = np.arange(PACK_SIZE + 3, dtype=np.int32)
    np.testing.assert_array_equal(
        engine.compute_losses(positions, *genome, rows, allow_packing=True),
        engine.compute_losses(positions, *genome, rows),
    )
