"""The engine, the Python export and the FMU, which wraps the C export, decide alike."""

import math
import subprocess

import fmpy
import numpy as np
import pytest
from builders import build_agent_file, build_exported_driver
from fmpy.validation import validate_fmu

import gencl
from gencl.driving.noise import Noise
from gencl.driving.outputs import DECISION_OUTPUTS
from gencl.exports.c import generate_c_sources
from gencl.exports.fmu import build_fmu

DECISIONS = {
    "changing_left": "-1 + 0.1 * left_speed_advantage + 0.1 * speed_trend",
    "changing_right": "1 - right_pressure",
}
# A context has the name of a lane input, and a custom signal has that of an output.
AGENT_FILE = build_agent_file(
    own_inputs=["given_lane_change"],
    has_left_lane={"parent": "road", "when": "lane_change > 0", "do": "-1"},
).model_copy(update={"decisions": DECISIONS})
C_MAIN = """
#include <stdio.h>
#include "a.h"

int main(void) {
    agent_a driver = {0};
    agent_a_inputs inputs = agent_a_init_inputs(50);
    inputs.has_left_lane = inputs.has_right_lane = 1;
    agent_a_seed(&driver, 7);
    for (int step = 0; step < 200; step++) {
        agent_a_update(&driver, &inputs, 0.25);
        printf("%.9f %.9f %d\\n", agent_a_left_change_rate_per_s(&driver),
            agent_a_right_change_rate_per_s(&driver), agent_a_lane_change(&driver));
    }
}
"""


class FmuDriver:
    """An instance of the extracted FMU in `directory`, with the interface of a Driver."""

    def __init__(self, directory, seed=None):
        description = fmpy.read_model_description(directory, validate=False)
        self.references = {v.name: [v.valueReference] for v in description.modelVariables}
        self._fmu = fmpy.instantiate_fmu(directory, description)
        self._fmu.setInteger(self.references["seed"], [-1 if seed is None else seed])
        self._fmu.enterInitializationMode()
        self._fmu.exitInitializationMode()

    def step(self, dt, **inputs):
        for name, value in inputs.items():
            self._fmu.setReal(self.references[name], [math.nan if value is None else value])
        self._fmu.doStep(0, dt)
        for name in ("left_change_rate_per_s", "right_change_rate_per_s"):
            setattr(self, name, self._fmu.getReal(self.references[name])[0])
        self.lane_change = self._fmu.getInteger(self.references["output_lane_change"])[0]


@pytest.fixture(scope="module")
def fmu_directory(tmp_path_factory):
    path = tmp_path_factory.mktemp("fmu") / "a.fmu"
    path.write_bytes(build_fmu(AGENT_FILE))
    assert validate_fmu(str(path)) == []
    return fmpy.extract(path, path.with_suffix(""))


def get_outputs(driver):
    return [getattr(driver, name) for name in DECISION_OUTPUTS]


def record_outputs(driver, dt, duration_s=40):
    """Return the outputs of each step, while vehicles pass on both sides."""
    outputs = []
    for time_s in np.arange(0, duration_s, dt):
        driver.step(
            speed_kmh=50 + 5 * math.sin(time_s / 3),
            dt=dt,
            has_left_lane=True,
            has_right_lane=bool(time_s % 20 > 5),
            left_lead_gap_m=8 * (time_s % 7) - 4,
            left_lead_speed_kmh=60,
            right_follower_gap_m=30 if time_s % 6 < 4 else None,
            right_follower_speed_kmh=55,
        )
        outputs.append(get_outputs(driver))
    return np.array(outputs)


@pytest.mark.parametrize("seed", [None, 3])
@pytest.mark.parametrize("dt", [0.04, 0.1, 0.25, 1])
def test_engine_python_and_fmu_agree_and_report_each_change_once(fmu_directory, dt, seed):
    expected = record_outputs(build_exported_driver(AGENT_FILE, seed), dt)
    assert record_outputs(FmuDriver(fmu_directory, seed), dt) == pytest.approx(expected, abs=1e-9)
    assert record_outputs(gencl.Driver(AGENT_FILE, seed), dt) == pytest.approx(expected, abs=1e-4)
    change_times_s = dt * np.flatnonzero(expected[:, 2])
    assert len(change_times_s) > 2
    assert np.diff(change_times_s).min() >= 3


@pytest.mark.parametrize("chance", [None, Noise(speed=0.1)])
def test_seed_selects_the_changes_with_or_without_noise(chance):
    file = AGENT_FILE.model_copy(update={"chance": chance})
    changes = [record_outputs(build_exported_driver(file, s), 0.1)[:, 2] for s in (None, 1, 2)]
    assert len(np.unique(changes, axis=0)) == 3
    assert (record_outputs(gencl.Driver(file, 2), 0.1)[:, 2] == changes[2]).all()


def test_c_accessors_match_python_export(tmp_path):
    for suffix, source in generate_c_sources(AGENT_FILE, "a").items():
        (tmp_path / f"a{suffix}").write_text(source)
    (tmp_path / "main.c").write_text(C_MAIN)
    flags = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic"]
    subprocess.run(["cc", *flags, "main.c", "a.c", "-lm"], cwd=tmp_path, check=True)
    rows = np.loadtxt(subprocess.check_output(tmp_path / "a.out", text=True).splitlines())
    driver = build_exported_driver(AGENT_FILE, 7)
    for row in rows:
        driver.step(50, has_left_lane=True, has_right_lane=True, dt=0.25)
        assert row == pytest.approx(get_outputs(driver), abs=1e-8)
    assert set(rows[:, 2]) == {-1, 0, 1}


def test_fmu_reports_a_change_once_in_millisecond_steps(fmu_directory):
    driver = FmuDriver(fmu_directory)
    changes = []
    for _ in range(1000):
        driver.step(0.002, speed_kmh=50, has_right_lane=1)
        changes.append(driver.lane_change)
    assert sum(changes) == -1


def test_fmu_decides_only_in_the_first_second_of_a_long_step(fmu_directory):
    driver = FmuDriver(fmu_directory)
    changes = []
    for _ in range(4):  # At a rate of about 0.37 per s, the first change is due after 2.7 s.
        driver.step(30, speed_kmh=50, has_left_lane=1)
        changes.append(driver.lane_change)
    assert changes == [0, 0, 1, 0]
    assert driver.left_change_rate_per_s == pytest.approx(math.exp(-1), abs=0.05)


def test_lane_inputs_follow_the_earlier_value_references(fmu_directory):
    references = FmuDriver(fmu_directory).references
    assert references["acceleration_ms2"] == [10]
    assert references["has_left_lane"] == [11]


@pytest.mark.parametrize("build_driver", [build_exported_driver, gencl.Driver])
def test_agent_without_decisions_ignores_lane_inputs_and_keeps_its_custom_signal(build_driver):
    file = build_agent_file(own_inputs=["given_follower_gap_m"], road="0.1 * follower_gap_m")
    driver = build_driver(file)
    assert get_outputs(driver) == [0, 0, 0]
    acceleration = driver.step(50, follower_gap_m=5, has_left_lane=True, left_lead_gap_m=None)
    assert acceleration == pytest.approx(0.5)
    assert get_outputs(driver) == [0, 0, 0]
    assert list(map(type, get_outputs(driver))) == [float, float, int]


def test_driver_gives_arrays_for_agents_with_and_without_decisions():
    driver = gencl.Driver([AGENT_FILE, AGENT_FILE, build_agent_file()])
    driver.step(50, has_right_lane=[True, None, True], dt=1)
    assert driver.lane_change.tolist() == [-1, 0, 0]
    assert driver.right_change_rate_per_s.tolist() == [1, 0, 0]
    driver.reset([0])
    assert not driver.lane_change.any()
