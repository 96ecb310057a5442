"""Compare agents with SUMO's drivers in one scenario, over several seeds."""

import multiprocessing
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from gencl.driving.inputs import KMH_PER_MPS
from gencl.errors import InputError
from gencl.sumo.bridge import Bridge
from gencl.sumo.scenario import run_to_end, start_sumo
from gencl.sumo.statistics import EMERGENCY_BRAKING_MS2, HARD_BRAKING_MS2, STUCK_S

METRIC_LABELS = {
    "throughput_veh_h": "Throughput (veh/h)",
    "unfinished": "Unfinished trips",
    "trip_s": "Trip time (s)",
    "delay_s": "Delay per trip (s)",
    "speed_kmh": "Speed (km/h)",
    "lane_changes": "Lane changes",
    "hard_braking": f"Braking over {HARD_BRAKING_MS2} m/s²",
    "emergency_braking": f"Braking over {EMERGENCY_BRAKING_MS2} m/s²",
    "collisions": "Collisions",
    "teleports": "Teleports",
    "stuck": f"Stuck for {STUCK_S} s",
}
RESERVED_OPTIONS = ("--seed", "--output-prefix", "--lanechange-output")
CONFIDENCE = 0.95

Metrics = dict[str, float]
BridgeFactory = Callable[..., Bridge]  # Takes the connection, and `seed` by name.


def compare_drivers(
    config_path: Path, options: Sequence[str], create_bridge: BridgeFactory, seeds: Sequence[int]
) -> tuple[list[Metrics], list[Metrics]]:
    """Return the metrics for each seed with SUMO's drivers, and those with the agents."""
    for option in RESERVED_OPTIONS:
        if any(text.partition("=")[0] == option for text in options):
            raise InputError(f"--compare sets SUMO's {option} for each run. Remove that option.")
    measure = partial(measure_run, config_path, options)
    # libsumo runs one simulation per process.
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        agent_runs = pool.map(partial(measure, create_bridge), seeds)
        sumo_runs = pool.map(partial(measure, None), seeds)
        agent_metrics = list(agent_runs)
        return list(sumo_runs), agent_metrics


def measure_run(
    config_path: Path, options: Sequence[str], create_bridge: BridgeFactory | None, seed: int
) -> Metrics:
    """Run the scenario once, and return the values of METRIC_LABELS."""
    prefix = f"{'agents' if create_bridge else 'sumo'}_{seed}_"
    with tempfile.TemporaryDirectory() as directory:
        defaults = {
            "--seed": str(seed),
            "--output-prefix": prefix,
            "--lanechange-output": str(Path(directory, "changes.xml")),
            "--device.tripinfo.probability": "1",
            "--no-warnings": "true",
        }
        with start_sumo(config_path, options, defaults) as sumo:
            start_s = sumo.simulation.getTime()
            bridge = create_bridge(sumo, seed=seed) if create_bridge else None
            counts = run_to_end(sumo, bridge.step if bridge else lambda: None)
            if bridge:
                bridge.check_types()
                bridge.restore_types()
            trips = _read_trip_metrics(sumo, sumo.simulation.getTime() - start_s)
        changes = ElementTree.parse(Path(directory, f"{prefix}changes.xml")).findall("change")
    return {**trips, "lane_changes": len(changes), **counts}


def _read_trip_metrics(sumo: Any, duration_s: float) -> Metrics:
    """Return the metrics of the finished trips. Times include the wait for insertion."""

    def get_mean(key: str) -> float:
        return float(sumo.simulation.getParameter("", f"device.tripinfo.{key}"))

    trip_count = int(sumo.simulation.getParameter("", "device.tripinfo.count"))
    if not trip_count:
        raise InputError("--compare: no trip finished. Let the scenario run for longer.")
    return {
        "throughput_veh_h": 3600 * trip_count / duration_s,
        "unfinished": sumo.vehicle.getIDCount() + len(sumo.simulation.getPendingVehicles()),
        "trip_s": get_mean("duration") + get_mean("departDelay"),
        "delay_s": get_mean("timeLoss") + get_mean("departDelay"),
        "speed_kmh": KMH_PER_MPS * get_mean("routeLength") / get_mean("duration"),
    }


def build_comparison_table(
    sumo_runs: Sequence[Metrics], agent_runs: Sequence[Metrics]
) -> list[list[str]]:
    """Return a header and a row for each metric. Runs with the same seed are paired."""
    rows = [["", "SUMO's drivers", "Agents", "Difference"]]
    for name, label in METRIC_LABELS.items():
        baseline, agents = (
            np.array([run[name] for run in runs]) for runs in (sumo_runs, agent_runs)
        )
        rows.append([label, *map(_format_interval, (baseline, agents, agents - baseline))])
    return rows


def _format_interval(samples: np.ndarray) -> str:
    """Return the mean of `samples`, and the half-width of its Student's t interval."""
    from scipy.special import stdtrit

    quantile = stdtrit(len(samples) - 1, (1 + CONFIDENCE) / 2)
    half_width = quantile * samples.std(ddof=1) / np.sqrt(len(samples))
    return f"{samples.mean():z,.1f} ± {half_width:,.1f}"
