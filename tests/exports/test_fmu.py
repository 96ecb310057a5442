import io
import math
import shutil
import subprocess
import zipfile
from pathlib import Path

import fmpy
import numpy as np
import pytest
from builders import build_agent_file, build_exported_driver
from fmpy.fmi1 import FMICallException
from fmpy.validation import validate_fmu

from gencl.driving.lights import GREEN, RED
from gencl.driving.noise import Noise
from gencl.exports.directory import export_agents, load_agents_by_stem
from gencl.exports.fmu import build_fmu

AGENT_FILE = (
    build_agent_file(own_inputs=["given_rain"], road="0.2 * (50 - 10 * rain - speed)", format=2)
    .model_copy(update={"chance": Noise(speed=0.1), "driver": 'A <"&> %s'})
    .add_default_rules()
)
CPP_MAIN = """
#include <cstdio>
#include "a.h"

int main() {
    agent_a driver{};
    agent_a_seed(&driver, 7);
    for (int step = 0; step < 50; step++) {
        double acceleration =
            agent_a_drive(&driver, 45, GENCL_RED, 90 - step, NAN, NAN, NAN, 0.5, 30, NAN, 0.1);
        std::printf("%.9f %s\\n", acceleration, agent_a_context(&driver));
    }
}
"""
# Runs one step at 45 km/h in the FMU whose functions have the prefix FMI2_FUNCTION_PREFIX.
C_IMPORTER = """
#include <stdio.h>
#include "fmi2Functions.h"

void fmi2FullName(run)(const char *guid, fmi2ValueReference output) {
    const fmi2ValueReference speed = 0;
    double value = 45;
    fmi2Component fmu = fmi2Instantiate("car", fmi2CoSimulation, guid, "", NULL, 0, 0);
    fmi2SetReal(fmu, &speed, 1, &value);
    fmi2DoStep(fmu, 0, 0.1, 1);
    fmi2GetReal(fmu, &output, 1, &value);
    printf("%f\\n", value);
    fmi2FreeInstance(fmu);
}
"""


def save_and_export(language, directory, *stems):
    """Save AGENT_FILE under each of `stems`, and export all of `directory` to `directory`/out."""
    for stem in stems:
        AGENT_FILE.save(directory / f"{stem}.yaml")
    return export_agents(load_agents_by_stem(directory), language, directory / "out")


@pytest.fixture(scope="module")
def fmu_path(tmp_path_factory):
    (path,) = save_and_export("fmu", tmp_path_factory.mktemp("fmu"), "a")
    return str(path)


@pytest.fixture
def run_step(fmu_path, tmp_path):
    """A function that sets inputs of a new instance, steps it and returns its acceleration."""
    fmu_directory = fmpy.extract(fmu_path, tmp_path)
    description = fmpy.read_model_description(fmu_directory, validate=False)
    references = {
        variable.name: [variable.valueReference] for variable in description.modelVariables
    }
    fmu = fmpy.instantiate_fmu(fmu_directory, description)
    fmu.enterInitializationMode()
    fmu.exitInitializationMode()

    def run_step(dt, light=-1, **inputs):
        fmu.setInteger(references["light"], [light])
        for name, value in ({"rain": 0} | inputs).items():
            fmu.setReal(references[name], [value])
        fmu.doStep(0, dt)
        return fmu.getReal(references["acceleration_ms2"])[0]

    return run_step


def compute_motion(speed_kmh, acceleration_ms2, dt):
    """Return the final speed in km/h and the distance in m, for a car that does not reverse."""
    final_kmh = max(0, speed_kmh + 3.6 * acceleration_ms2 * dt)
    moving_s = dt if final_kmh or acceleration_ms2 >= 0 else speed_kmh / -3.6 / acceleration_ms2
    return final_kmh, moving_s * (speed_kmh + final_kmh) / 2 / 3.6


@pytest.mark.parametrize("own_inputs", [[], ["given_next_limit_kmh"]])
def test_fmu_takes_the_next_limit_or_a_custom_signal_of_that_name(tmp_path, own_inputs):
    road = "reach(next_limit_kmh, next_limit_distance_m)"
    path = tmp_path / "a.fmu"
    path.write_bytes(build_fmu(build_agent_file(own_inputs=own_inputs, format=2, road=road)))
    inputs = {"speed_kmh": 72, "next_limit_kmh": 36, "next_limit_distance_m": 100}
    result = fmpy.simulate_fmu(str(path), stop_time=0.1, output_interval=0.1, start_values=inputs)
    assert result["acceleration_ms2"][-1] == pytest.approx(-1.5)


def test_fmu_passes_validation(fmu_path):
    assert validate_fmu(fmu_path) == []


@pytest.mark.parametrize(("dt", "seed"), [(0.1, None), (0.02, 3), (0.5, 3)])
def test_fmu_matches_python_export_and_restores_its_state(fmu_path, tmp_path, dt, seed):
    fmu_directory = fmpy.extract(fmu_path, tmp_path)
    description = fmpy.read_model_description(fmu_directory, validate=False)
    references = {
        variable.name: [variable.valueReference] for variable in description.modelVariables
    }
    fmu = fmpy.instantiate_fmu(fmu_directory, description)
    fmu.setInteger(references["seed"], [-1 if seed is None else seed])
    fmu.enterInitializationMode()
    fmu.exitInitializationMode()
    driver = build_exported_driver(AGENT_FILE, seed)

    def get_acceleration():
        return fmu.getReal(references["acceleration_ms2"])[0]

    speed_kmh = 40
    distance_m = 200
    contexts = set()
    fmu.setInteger(references["light"], [RED])
    for time_s in np.arange(0, 40, dt):
        inputs = {
            "speed_kmh": speed_kmh,
            "light_distance_m": distance_m,
            "rain": 0.5,
            "speed_limit_kmh": 60,
        }
        for name, value in inputs.items():
            fmu.setReal(references[name], [value])
        fmu.doStep(time_s, dt)
        expected = driver.step(light="red", dt=dt, **inputs)
        assert get_acceleration() == pytest.approx(expected, abs=1e-9)
        assert fmu.getString(references["context"])[0].decode() == driver.context
        contexts.add(driver.context)
        speed_kmh = max(0, speed_kmh + 3.6 * dt * expected)
        distance_m -= dt * speed_kmh / 3.6
    assert speed_kmh < 1
    assert 0 < distance_m < 8
    assert contexts == {"road", "signal"}

    snapshot = fmu.getFMUstate()
    fmu.setInteger(references["light"], [GREEN])
    fmu.doStep(40, 1)
    assert get_acceleration() > expected + 0.1
    fmu.setFMUstate(snapshot)
    assert get_acceleration() == pytest.approx(expected)


def test_millisecond_steps_give_the_same_accelerations(fmu_path):
    def simulate_accelerations(dt):
        start_values = {"speed_kmh": 45, "seed": 1}
        result = fmpy.simulate_fmu(
            fmu_path, stop_time=2, output_interval=dt, start_values=start_values
        )
        stride = round(0.1 / dt)
        return result["acceleration_ms2"][stride::stride]

    expected = simulate_accelerations(0.1)
    assert np.ptp(expected) > 0
    assert simulate_accelerations(0.001) == pytest.approx(expected)


def test_default_experiment_of_900_s_runs_and_warns_once(fmu_path, capsys):
    # No `logger` argument: FMPy keeps one per process, and later tests would call it once freed.
    result = fmpy.simulate_fmu(fmu_path, stop_time=900, start_values={"rain": 0})
    assert result["time"][[1, -1]] == pytest.approx([1.6, 900])
    assert result["acceleration_ms2"][1:] == pytest.approx(3)  # The car's limit, from rest.
    assert capsys.readouterr().out.count("step size is above 1 s") == 1


@pytest.mark.parametrize("dt", [60, 1e4, 1e300])
def test_long_step_from_rest_ends_at_the_cruise_speed(run_step, dt):
    assert 3.6 * dt * run_step(dt, speed_kmh=0) == pytest.approx(50, abs=0.1)


@pytest.mark.parametrize("steps_s", [[1.6] * 40, [60], [0, 1e-12, 1e-5, 0.004, 0.37, 1, 7] * 6])
def test_vehicle_stops_before_a_red_light_at_any_step_size(run_step, steps_s):
    speed_kmh = 50
    distance_m = 90
    for dt in steps_s:
        acceleration = run_step(dt, RED, speed_kmh=speed_kmh, light_distance_m=distance_m)
        speed_kmh, advance_m = compute_motion(speed_kmh, acceleration, dt)
        distance_m -= advance_m
    assert speed_kmh < 1
    assert 0 < distance_m < 8


def test_vehicle_stops_behind_a_braking_lead_with_long_steps(run_step):
    speed_kmh = lead_speed_kmh = 50
    gaps_m = [25]
    for _ in range(15):
        acceleration = run_step(
            2, speed_kmh=speed_kmh, lead_gap_m=gaps_m[-1], lead_speed_kmh=lead_speed_kmh
        )
        speed_kmh, advance_m = compute_motion(speed_kmh, acceleration, 2)
        lead_speed_kmh, lead_advance_m = compute_motion(lead_speed_kmh, -2, 2)
        gaps_m.append(gaps_m[-1] + lead_advance_m - advance_m)
    assert speed_kmh < 1
    assert 1.5 < min(gaps_m) < 6


@pytest.mark.parametrize("dt", [-0.1, math.inf, math.nan])
def test_negative_or_infinite_step_is_an_error(run_step, dt):
    with pytest.raises(FMICallException):
        run_step(dt, speed_kmh=40)


def test_sources_with_prefixes_link_into_one_program(fmu_path, tmp_path):
    # FMPy's copy of the standard header ignores the prefix.
    shutil.copytree(Path(fmpy.__file__).with_name("c-code"), tmp_path / "include")
    header = tmp_path / "include/fmi2Functions.h"
    prefixing = """JOIN_EXPANDED(FMI2_FUNCTION_PREFIX, name)
        #define JOIN_EXPANDED(a, b) JOIN(a, b)
        #define JOIN(a, b) a##b"""
    header.write_text(header.read_text().replace("Name(name) name", f"Name(name) {prefixing}"))
    (tmp_path / "importer.c").write_text(C_IMPORTER)
    other_fmu = io.BytesIO(build_fmu(build_agent_file(format=2, road="0.1 * (30 - speed)")))

    def run_compiler(arguments):
        command = f"cc -std=c99 -Wall -Wextra -pedantic -Werror {arguments}"
        subprocess.run(command.split(), cwd=tmp_path, check=True)

    declarations = calls = objects = ""
    for index, (archive, prefix, options) in enumerate(
        [
            (other_fmu, None, "-Iinclude"),
            (other_fmu, "again_", "-Iinclude -DFMI2_FUNCTION_PREFIX=again_"),
            (fmu_path, "headerless_", "-DFMI2_FUNCTION_PREFIX=headerless_"),
        ]
    ):
        zipfile.ZipFile(archive).extractall(tmp_path)
        description = fmpy.read_model_description(tmp_path, validate=False)
        model_id = description.coSimulation.modelIdentifier
        prefix = prefix or f"{model_id}_"
        run_compiler(f"-c {options} sources/{model_id}.c -o fmu{index}.o")
        run_compiler(f"-c -Iinclude -DFMI2_FUNCTION_PREFIX={prefix} importer.c -o run{index}.o")
        objects += f" fmu{index}.o run{index}.o"
        declarations += f"void {prefix}run(const char *, unsigned);"
        output_reference = description.modelVariables[0].valueReference
        calls += f'{prefix}run("{description.guid}", {output_reference});'
    (tmp_path / "main.c").write_text(f"{declarations} int main(void) {{ {calls} }}\n")
    run_compiler(f"main.c {objects} -o main -lm")
    accelerations = list(map(float, subprocess.check_output(tmp_path / "main").split()))
    assert accelerations == pytest.approx([-1.5, -1.5, build_exported_driver(AGENT_FILE).step(45)])


def test_cpp_caller_matches_python_export(tmp_path):
    save_and_export("c", tmp_path, "a")
    (tmp_path / "out/main.cpp").write_text(CPP_MAIN)
    for command in ("cc -c a.c", "c++ -Wall -Wextra -Werror -pedantic main.cpp a.o -o main"):
        subprocess.run(command.split(), cwd=tmp_path / "out", check=True)
    lines = subprocess.check_output(tmp_path / "out/main", text=True).splitlines()
    assert len(lines) == 50
    driver = build_exported_driver(AGENT_FILE, 7)
    for step, line in enumerate(lines):
        expected = driver.step(45, "red", 90 - step, rain=0.5, speed_limit_kmh=30)
        acceleration, context = line.split()
        assert float(acceleration) == pytest.approx(expected)
        assert context == driver.context


def test_exports_do_not_shadow_standard_modules_or_headers(tmp_path):
    modules = save_and_export("python", tmp_path, "Math", "json", "json_agent")
    module_names = [path.name for path in modules]
    assert module_names == ["Math_agent.py", "json_agent_agent.py", "json_agent.py"]
    header_names = [path.name for path in save_and_export("c", tmp_path) if path.suffix == ".h"]
    assert header_names == ["Math_agent.h", "json.h", "json_agent.h"]
