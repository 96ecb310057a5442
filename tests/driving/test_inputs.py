import shutil

from builders import ROOT
from studies import run_command

NEW_INPUT_SOURCE = """INPUTS |= {
    "ford_distance_m": Input(
        Unit.DISTANCE,
        "distancetoford",
        {"ford_distance": Signal(f"min(ford_distance_m, {SIGHT_M})", Unit.DISTANCE)},
        landmark_key="fords",
    ),
}
"""
CHECK_SCRIPT = """
from pathlib import Path

from builders import build_agent_file, build_exported_driver, observe_files

import gencl

file = build_agent_file(format=2, road="0.3 * (10 + 0.4 * abs(ford_distance) - speed)")
trip = gencl.simulate(file, {"length_m": 900, "fords": [{"at_m": 500}]})
assert trip.filter(ford_distance_m=trip["ford_distance_m"].min())["speed_kmh"][0] < 25

trip.rename({"ford_distance_m": "Distance to ford (m)"}).write_csv("trip.csv")
episodes = observe_files(Path("trip.csv")).episodes
assert len(episodes) > 2
assert episodes.has_values("ford_distance_m")

assert gencl.evaluate(file, trip)["speed_rmse_kmh"].max() < 0.5

assert build_exported_driver(file).step(30, ford_distance_m=5) < 0
assert build_exported_driver(file).step(30) > 0
"""


def test_new_registry_entry_reaches_routes_readers_environments_and_exports(tmp_path):
    package = shutil.copytree(ROOT / "gencl", tmp_path / "gencl")
    # The engine does not depend on the registry. numba's cache is keyed by source path, so
    # importing the engine from its original directory avoids recompiling its kernels.
    (package / "engine/__init__.py").write_text(f"__path__ = [{str(ROOT / 'gencl/engine')!r}]\n")
    inputs_path = package / "driving/inputs.py"
    source = inputs_path.read_text()
    inputs_path.write_text(source.replace("SPEED_LIMIT = ", NEW_INPUT_SOURCE + "SPEED_LIMIT = ", 1))
    run_command("python", "-c", CHECK_SCRIPT, cwd=tmp_path, PYTHONPATH=str(ROOT / "tests"))
