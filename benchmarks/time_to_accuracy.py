"""Measure held-out error against CPU time for several methods of learning car following.

    python -m benchmarks.time_to_accuracy

The people are simulated, and each method runs on one core.
"""

import json
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl
from matplotlib.figure import Figure

import gencl
from benchmarks import peer_classical, peer_deap, peer_operon
from benchmarks.following import FollowingDataset, History, Model
from benchmarks.planted import FOLLOWERS, simulate_followers
from gencl.driving.inputs import ABSENT, INPUTS, KMH_PER_MPS
from gencl.engine.assembly import to_int32
from gencl.engine.threads import set_thread_count
from gencl.traffic.fleet import Fleet

SEEDS = (1, 2, 3)
EFFORTS = (0, 0.05, 0.2, 1)
PLOT_PATH = Path("docs/race.svg")
# Takes a dataset and a seed, and yields (CPU seconds, model) for each of its increasing budgets.
FitMethod = Callable[[FollowingDataset, int], Iterator[tuple[float, Model]]]


def fit_gencl_models(dataset: FollowingDataset, seed: int) -> Iterator[tuple[float, Model]]:
    """Yield a model for each of EFFORTS, timed from the table to a safety-tested agent."""
    set_thread_count(1)
    gencl.learn(dataset.table.head(900), learning={"effort": 0})  # loads the kernels
    for effort in EFFORTS:
        start_s = time.process_time()
        (file,) = gencl.learn(dataset.table, seed=seed, learning={"effort": effort}).values()
        elapsed_s = time.process_time() - start_s
        fleet = Fleet([file.build_agent()])
        slot_indices = to_int32([fleet.add_vehicle(0) for _ in dataset.speed_mps[0]])
        yield elapsed_s, partial(_step_fleet, fleet, slot_indices)


METHODS: dict[str, FitMethod] = {
    "gencl": fit_gencl_models,
    "pyoperon": peer_operon.fit_models,
    "DEAP": peer_deap.fit_models,
    "IDM, scipy": peer_classical.fit_idm_models,
    "linear law, scipy": peer_classical.fit_linear_models,
}


def benchmark_time_to_accuracy() -> dict[str, object]:
    """Plot and return each method's time and error per budget, averaged over people and seeds."""
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        trials = pool.map(_run_trial, *zip(*product(METHODS, FOLLOWERS, SEEDS), strict=True))
        results = pl.DataFrame([row for trial in trials for row in trial])
    means = results.group_by("method", "budget", maintain_order=True).agg(
        pl.mean("seconds", "error_kmh"), median_kmh=pl.median("error_kmh")
    )
    _save_plot(means)
    peer_finals = means.filter(pl.col("method") != "gencl").group_by("method").last()
    best_peer = peer_finals.sort("error_kmh").row(0, named=True)
    # The budgets at which gencl is at least as accurate as the best peer.
    matching = means.filter(pl.col("error_kmh") <= best_peer["error_kmh"], method="gencl")
    speedup = best_peer["seconds"] / matching["seconds"].min() if len(matching) else 0
    return {
        "best_peer": best_peer["method"],
        "to_best_peer_error": speedup,
        "race": {
            method: points.drop("method", "budget").to_dicts()
            for (method,), points in means.group_by("method", maintain_order=True)
        },
    }


def _step_fleet(fleet: Fleet, slot_indices: np.ndarray, history: History) -> np.ndarray:
    speed_mps, gap_m, lead_speed_mps = history[-1]
    inputs = {
        "speed_kmh": KMH_PER_MPS * speed_mps,
        "lead_gap_m": gap_m,
        "lead_speed_kmh": KMH_PER_MPS * lead_speed_mps,
    }
    columns = [inputs.get(name, np.full_like(speed_mps, ABSENT)) for name in INPUTS]
    return fleet.step(slot_indices, np.stack(columns, 1, dtype=np.float32))[:, 0]


def _run_trial(method: str, driver: str, seed: int) -> list[dict[str, object]]:
    training = FollowingDataset(simulate_followers(1).filter(driver=driver))
    held_out = FollowingDataset(simulate_followers(2).filter(driver=driver))
    return [
        {
            "method": method,
            "budget": budget,
            "seconds": elapsed_s,
            "error_kmh": held_out.compute_error_kmh(model),
        }
        for budget, (elapsed_s, model) in enumerate(METHODS[method](training, seed))
    ]


def _save_plot(means: pl.DataFrame) -> None:
    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlabel="processor time (s)")
    for (method,), points in means.group_by("method", maintain_order=True):
        axes.plot(points["seconds"], points["error_kmh"], "o-", label=method)
    axes.set(ylabel="held-out speed RMSE (km/h)", title="Four simulated followers")
    axes.legend(frameon=False)
    figure.savefig(PLOT_PATH, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    print(json.dumps(benchmark_time_to_accuracy(), indent=1))
