import ctypes
import math
import random
import subprocess

import numpy as np
import pytest
import reference
from builders import (
    STEP_INPUTS,
    build_agent_file,
    build_exported_driver,
    encode_inputs,
    generate_trees,
)
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import gencl
from gencl.driving.inputs import FORMAT_1_INPUTS, INPUTS
from gencl.driving.lanes.inputs import LANE_INPUTS
from gencl.driving.lights import LIGHTS
from gencl.driving.noise import Noise
from gencl.driving.signals import SIGNAL_SCOPE, get_custom_name
from gencl.exports.c import generate_c_sources
from gencl.rules.primitives import ValueType
from gencl.rules.text import format_rule

STRICT_COMPILER = ["cc", "-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic"]
SCOPE = SIGNAL_SCOPE | {"rain": ValueType.NUMBER}


class CompiledAgent:
    """The C export of `file`, compiled in `build_directory` and loaded as a shared library."""

    def __init__(self, file, build_directory):
        (build_directory / "a.c").write_text(generate_c_sources(file, "a")[".c"])
        command = [*STRICT_COMPILER, "-shared", "-fPIC", "a.c", "-o", "a.so", "-lm"]
        subprocess.run(command, cwd=build_directory, check=True)
        self.file = file
        self._library = ctypes.CDLL(build_directory / "a.so")
        self._library.agent_a_update.restype = ctypes.c_double

    def build_step_function(self, seed=None):
        """Return a function like `Driver.step` for a new vehicle.

        A custom signal is passed by its signal name (rain) or its input name (given_rain).
        """
        state = (ctypes.c_double * 1024)()  # larger than the struct of any agent in these tests
        if seed is not None:
            self._library.agent_a_seed(state, ctypes.c_ulong(seed))
        input_names = [
            *FORMAT_1_INPUTS[2:],
            *self.file.own_inputs,
            *list(INPUTS)[len(FORMAT_1_INPUTS) :],
            *LANE_INPUTS,
        ]

        class Inputs(ctypes.Structure):
            _fields_ = [
                ("speed_kmh", ctypes.c_double),
                ("light", ctypes.c_int),
                *((name, ctypes.c_double) for name in input_names),
            ]

        def run_step(speed_kmh, light=None, dt=0.1, **inputs):
            values = [inputs.get(name, inputs.get(get_custom_name(name))) for name in input_names]
            struct = Inputs(
                speed_kmh,
                -1 if light is None else LIGHTS.index(light),
                *(math.nan if value is None else value for value in values),
            )
            return self._library.agent_a_update(state, ctypes.byref(struct), ctypes.c_double(dt))

        return run_step


@pytest.fixture(scope="module")
def delayed_agent(tmp_path_factory):
    signal = {"when": "delay(light_ahead and not green, 0.8)"}
    file = build_agent_file(response_s=0.4, signal=signal).add_default_rules()
    return CompiledAgent(file, tmp_path_factory.mktemp("delayed"))


@pytest.fixture(scope="module")
def noisy_agent(tmp_path_factory):
    noise = Noise(
        gap=0.3,
        speed=0.1,
        speed_lasts_s=5,
        yellow=0.2,
        gap_mean=-0.1,
        gap_day=0.1,
        speed_day=0.05,
        following_ms2=0.1,
        approach_ms2=0.3,
        acceleration_ratio=0.2,
    )
    file = build_agent_file().add_default_rules().model_copy(update={"chance": noise})
    return CompiledAgent(file, tmp_path_factory.mktemp("noisy"))


def simulate_approach(run_step, dt):
    """Drive towards a light that turns green after 20 s, and then towards a stop sign.

    Return the times in s at which the car crosses the two lines, and its accelerations.
    """
    speed_kmh = 50.0
    position_m = 0.0
    crossing_times_s = {}
    accelerations = []
    for step in range(round(50 / dt)):
        distances_m = {"light_distance_m": 120 - position_m, "stop_distance_m": 260 - position_m}
        light = "red" if step * dt < 20 - 1e-6 else "green"
        acceleration = run_step(speed_kmh, light=light, speed_limit_kmh=60, dt=dt, **distances_m)
        accelerations.append(acceleration)
        next_speed_kmh = max(0, speed_kmh + 3.6 * dt * acceleration)
        advance_m = (speed_kmh + next_speed_kmh) / 7.2 * dt
        position_m += advance_m
        speed_kmh = next_speed_kmh
        for name, distance_m in distances_m.items():
            if 0 <= distance_m < advance_m:
                crossing_times_s[name] = (step + distance_m / advance_m) * dt
    return list(crossing_times_s.values()), accelerations


@settings(max_examples=60)
@given(
    generate_trees(ValueType.NUMBER, SCOPE),
    generate_trees(ValueType.NUMBER, SCOPE),
    generate_trees(ValueType.BOOLEAN, SCOPE),
    st.sampled_from(["direct", "competing"]),
    st.lists(STEP_INPUTS, min_size=4, max_size=4),
)
def test_c_python_and_engine_agree_on_random_rules(
    tmp_path_factory, root_action, action, sentinel, transitions, steps
):
    file = build_agent_file(
        transitions,
        ["given_rain"],
        format=2,
        road=format_rule(root_action),
        signal={"when": format_rule(sentinel), "do": format_rule(action)},
    )
    python_driver = build_exported_driver(file)
    expected = [python_driver.step(**inputs, rain=0.5) for inputs in steps]

    # Discard ill-conditioned rules, for which float32 and double cannot be expected to agree.
    program = file.build_agent().build_program()
    rng = random.Random(0)
    perturbed_states = [{}] * 8
    for inputs, acceleration in zip(steps, expected, strict=True):
        encoded = encode_inputs(inputs) | {"given_rain": 0.5}
        perturbed_states = [
            reference.run_step(program, state | encoded, lambda: 1 + rng.uniform(-1e-5, 1e-5))
            for state in perturbed_states
        ]
        perturbed = [state["acceleration"] for state in perturbed_states]
        assume(np.allclose(perturbed, acceleration, atol=2e-3))

    c_step = CompiledAgent(file, tmp_path_factory.mktemp("c")).build_step_function()
    engine_driver = gencl.Driver(file)
    for inputs, acceleration in zip(steps, expected, strict=True):
        assert c_step(**inputs, rain=0.5) == pytest.approx(acceleration, abs=1e-9)
        assert engine_driver.step(**inputs, rain=0.5) == pytest.approx(acceleration, abs=4e-3)


def test_agents_whose_stems_are_not_identifiers_link_into_one_program(tmp_path):
    for index, stem in enumerate(("007", "Åsa */ Dee")):
        for suffix, source in generate_c_sources(build_agent_file(), stem).items():
            (tmp_path / f"{index}{suffix}").write_text(source)
    (tmp_path / "main.c").write_text(
        '#include <stdio.h>\n#include "0.h"\n#include "1.h"\nint main(void) { agent_007 a = {0};\n'
        "double x = agent_007_step(&a, 42, GENCL_RED, 35, NAN, NAN, NAN);\n"
        'printf("%.2f %s", x, agent_007_context(&a)); return 0; }\n'
    )
    subprocess.run([*STRICT_COMPILER, "main.c", "0.c", "1.c", "-lm"], cwd=tmp_path, check=True)
    assert subprocess.check_output(tmp_path / "a.out", text=True) == "-2.69 signal"


def test_stateful_calls_in_untaken_branches_agree_in_c_python_and_engine(tmp_path):
    file = build_agent_file(
        own_inputs=["given_rain"],
        response_s=0.4,
        road="delay(0.1 * gap, 0.73) if delay(gap > 20, 0.3) else smooth(-0.05 * gap, 1.2)",
        queue=None,
    )
    c_step = CompiledAgent(file, tmp_path).build_step_function()
    python_driver = build_exported_driver(file)
    engine_driver = gencl.Driver(file)
    accelerations = []
    for step in range(90):
        gap_m = 20 + 9 * math.sin(step / 6 + 0.1)
        inputs = dict.fromkeys(INPUTS) | {"speed_kmh": 30, "lead_gap_m": gap_m, "rain": 0}
        expected = python_driver.step(**inputs)
        assert c_step(**inputs) == pytest.approx(expected, abs=1e-9)
        assert engine_driver.step(**inputs) == pytest.approx(expected, abs=1e-4)
        accelerations.append(expected)
    assert min(accelerations) < 0 < max(accelerations)  # Both branches were taken.


@pytest.mark.parametrize("dt", [0.01, 0.02, 0.04, 0.25, 0.5, 1])
def test_trajectory_is_independent_of_dt_in_c_python_and_engine(delayed_agent, dt):
    file = delayed_agent.file
    times_s, accelerations = simulate_approach(build_exported_driver(file).step, dt)
    default_times_s, _ = simulate_approach(build_exported_driver(file).step, 0.1)
    _, c_accelerations = simulate_approach(delayed_agent.build_step_function(), dt)
    engine_times_s, _ = simulate_approach(gencl.Driver(file).step, dt)
    assert len(times_s) == 2
    assert times_s == pytest.approx(default_times_s, abs=max(0.2, dt / 2))
    assert c_accelerations == pytest.approx(accelerations, abs=1e-6)
    assert engine_times_s == pytest.approx(times_s, abs=0.02)


def test_next_limit_is_read_and_extrapolated_in_c_python_and_engine(tmp_path):
    file = build_agent_file(format=2, road="min(0, reach(next_limit_kmh, next_limit_distance_m))")
    c_step = CompiledAgent(file, tmp_path).build_step_function()
    for run_step in (c_step, build_exported_driver(file).step, gencl.Driver(file).step):
        assert run_step(72) == 0
        acceleration = run_step(72, next_limit_kmh=36, next_limit_distance_m=100, dt=1)
        assert acceleration == pytest.approx(-1.5, abs=1e-3)


def test_dt_out_of_range_is_rejected(delayed_agent):
    c_step = delayed_agent.build_step_function()
    drivers = (build_exported_driver(delayed_agent.file), gencl.Driver(delayed_agent.file))
    for dt in (0, 0.001, 1.5, math.nan):
        assert math.isnan(c_step(30, dt=dt))
        for driver in drivers:
            with pytest.raises(ValueError, match=r"dt must be from 0\.01 to 1 s"):
                driver.step(30, dt=dt)


@pytest.mark.parametrize(
    "name", ["speed_limit_kmh", "stop_distance_m", "stop_distance", "dt", "next_limit_kmh"]
)
def test_format_1_custom_signal_may_have_a_built_in_name(tmp_path, name):
    file = build_agent_file(
        own_inputs=[f"given_{name}"], road=f"0.1 * ({name} - speed)"
    ).add_default_rules()
    by_keyword = build_exported_driver(file).step(30, **{name: 200})
    by_position = build_exported_driver(file).step(30, *[None] * 5, 200)
    assert by_keyword == by_position > 0
    assert build_exported_driver(file).step(30, **{name: 20}) == pytest.approx(-1)
    c_step = CompiledAgent(file, tmp_path).build_step_function()
    assert c_step(30, **{f"given_{name}": 20}) == pytest.approx(-1)


@pytest.mark.parametrize("seed", [0, 7, 2**31 + 5])
def test_seed_determines_the_noise_in_c_python_and_engine(noisy_agent, seed):
    file = noisy_agent.file
    python_driver = build_exported_driver(file, seed)
    c_step = noisy_agent.build_step_function(seed)
    engine_driver = gencl.Driver(file, seed)
    other_drivers = (build_exported_driver(file), build_exported_driver(file, seed + 1))
    differences = []
    for step in range(3000):
        inputs = {"speed_kmh": 50, "lead_gap_m": 18 if step % 100 < 50 else None}
        expected = python_driver.step(**inputs)
        assert abs(c_step(**inputs) - expected) <= 1e-9
        assert abs(engine_driver.step(**inputs) - expected) <= 1e-3
        differences.append([driver.step(**inputs) - expected for driver in other_drivers])
    assert np.std(differences, axis=0).min() > 0.3


def test_gap_behind_an_accelerating_lead_is_independent_of_dt():
    def simulate_final_gap_m(dt):
        driver = build_exported_driver(build_agent_file())
        speed_kmh = 0
        gap_m = 4
        for step in range(round(8 / dt)):
            lead_kmh = 3.6 * step * dt  # The lead accelerates at 1 m/s².
            acceleration = driver.step(speed_kmh, lead_gap_m=gap_m, lead_speed_kmh=lead_kmh, dt=dt)
            speed_change_kmh = 3.6 * dt * acceleration
            gap_m += dt * (lead_kmh + 1.8 * dt - speed_kmh - speed_change_kmh / 2) / 3.6
            speed_kmh += speed_change_kmh
        return gap_m

    assert simulate_final_gap_m(1) == pytest.approx(simulate_final_gap_m(0.1), abs=0.2)
