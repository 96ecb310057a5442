"""Measure the wall time of each command: python -m benchmarks.commands"""

import json
import os
import resource
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from gencl.driving.agent_file import COMMON_SENSE, AgentFile
from gencl.driving.population import ConstantReference
from gencl.traffic.route import Light, Route, Turn
from gencl.traffic.simulator import Vehicle, simulate_trips

ROOT = Path(__file__).parents[1]
# The order matters: later commands read the outputs of earlier ones.
COMMANDS = {
    "first_compilation_and_safety_tests": "gencl export written.yaml --out exported",
    "export_with_safety_tests": "gencl export written.yaml --out exported",
    "help": "gencl --help",
    "first_compilation_and_learn": "gencl learn 2.csv --out first --no-validation",
    "make_run": "gencl run",
    "nothing_to_do": "gencl run",
    "report": "snakemake --cores all --forcerun report -- study_city",
    "inspect": "gencl inspect 20.csv",
    "show": "gencl show reports/city/agents/sim_a.yaml",
    "export": "gencl export reports/city --out exported",
    "export_to_sumo": "gencl export reports/city --to sumo --out types",
    "check": "gencl check reports/city",
    "simulate": "gencl simulate reports/city --route examples/route/ring.yaml",
    "card": "gencl card reports/city",
    "learn_2_drivers": "gencl learn 2.csv --out 2 --no-validation",
    "one_setting": "gencl learn 2.csv --out 2 --no-validation --set personal.generations=3",
    "review": "gencl review 2/reports/2/agents/0.yaml 2.csv --out review",
    "discover": "gencl discover 2.csv --out contexts.yaml",
    "learn_20_drivers": "gencl learn 20.csv --out 20 --no-validation",
    "forget": "gencl forget 19 20 --yes",
    "learn_from": "gencl learn 2.csv --out from --no-validation --from '2/reports/2/agents/0.yaml'",
    "thesis_tenth": "gencl learn E.csv --out E --no-validation --set preset=thesis"
    " --set presets.thesis.evolution.generations=200",
    "learn_60_vehicles": "gencl learn crowd.csv --out crowd --no-validation",
    "sample_50": "gencl sample crowd --n 50 --out few",
    "sample_1000": "gencl sample crowd --n 1000 --out many",
}
SUMO_CONFIG = "examples/sumo/grid.sumocfg"
SUMO_OPTIONS = "--end 3600 --no-warnings --no-step-log --step-method.ballistic"


class Duration(NamedTuple):
    wall_s: float
    cpu_s: float


def simulate_drives(driver_count: int, drives_per_driver: int) -> pl.DataFrame:
    """Return drives of about two minutes by common-sense agents with perturbed constants."""
    base_agent = AgentFile.load(COMMON_SENSE).build_agent()
    rng = np.random.default_rng(0)
    tables = []
    for driver in range(driver_count):
        agent = base_agent
        for constant in ConstantReference.list_learned(base_agent):
            agent = constant.apply_offset(agent, rng.normal(0, 0.05))
        for drive in range(drives_per_driver):
            lights = [Light(at_m=at_m, trigger_m=rng.uniform(20, 90)) for at_m in (300, 900)]
            route = Route(length_m=1100, lights=lights, turns=[Turn(at_m=600)])
            (trip,) = simulate_trips(route, [Vehicle(agent, str(driver))])
            tables.append(trip.to_table(str(drive)).drop("context"))
    return pl.concat(tables)


def time_command(command: str, working_directory: Path) -> Duration:
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "NUMBA_CACHE_DIR": str(working_directory / "kernels"),
    }
    start_s = time.perf_counter()
    start_cpu_s = _get_subprocess_cpu_s()
    subprocess.run(
        shlex.split(command), cwd=working_directory, env=environment, check=True, stdout=sys.stderr
    )
    duration = Duration(time.perf_counter() - start_s, _get_subprocess_cpu_s() - start_cpu_s)
    print(f"{duration.wall_s:.1f} s: {command}", file=sys.stderr)
    return duration


def write_inputs(directory: Path) -> None:
    """Write the study and the recordings that COMMANDS read to `directory`."""
    for name in ("data", "profiles", "examples"):
        shutil.copytree(ROOT / name, directory / name)
    for name in ("Snakefile", "params.yaml"):
        shutil.copy(ROOT / name, directory)
    shutil.copy(COMMON_SENSE, directory / "written.yaml")
    for driver_count in (2, 20):
        simulate_drives(driver_count, 2).write_csv(directory / f"{driver_count}.csv")
    fernlund = pl.read_csv(ROOT / "data/fernlund2004/recordings.csv", infer_schema=False)
    fernlund.filter(driver="E").write_csv(directory / "E.csv")
    anonymous_drives = simulate_drives(60, 1).with_columns(drive="driver").drop("driver")
    anonymous_drives.write_csv(directory / "crowd.csv")


def benchmark_commands() -> dict[str, object]:
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        write_inputs(directory)
        wall_times_s = {
            name: time_command(command, directory).wall_s for name, command in COMMANDS.items()
        }
        with_agents = time_command(
            f"gencl sumo {SUMO_CONFIG} --agents few -- {SUMO_OPTIONS}", directory
        )
        without_agents = time_command(f"sumo -c {SUMO_CONFIG} {SUMO_OPTIONS}", directory)
    return {
        "command_seconds": wall_times_s,
        "sumo": {
            "seconds": with_agents.cpu_s,
            "plain_seconds": without_agents.cpu_s,
            "times_plain": with_agents.cpu_s / without_agents.cpu_s,
        },
    }


def _get_subprocess_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    print(json.dumps(benchmark_commands(), indent=1))
