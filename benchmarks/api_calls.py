"""Measure the wall time of each API call, on a small and a large input.

python -m benchmarks.api_calls
"""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

import gencl
from benchmarks.people import draw_person, record_person
from benchmarks.reward import draw_route
from benchmarks.timing import measure_seconds

SIZES = {"small": (1, 6), "large": (4, 60)}  # drivers, and minutes of following for each
FIRST_SEED = 5000
CONDITIONS = ("before", "after")


def simulate_followers(driver_count: int, minutes: int) -> pl.DataFrame:
    tables = []
    for index in range(driver_count):
        rng = np.random.default_rng(FIRST_SEED + index)
        person = draw_person(rng)._replace(drive_s=30)
        tables += [
            record_person(person, minutes / 2, rng).with_columns(
                driver=pl.lit(f"sim_{index}"), condition=pl.lit(condition)
            )
            for condition in CONDITIONS
        ]
    return pl.concat(tables)


def time_calls(table: pl.DataFrame, directory: Path) -> dict[str, float]:
    table.write_csv(directory / "drives.csv")
    agents = gencl.learn(table)
    calls: dict[str, Callable[[], object]] = {
        "read": lambda: gencl.read(directory / "drives.csv"),
        "learn": lambda: gencl.learn(table),
        "estimate_traits": lambda: gencl.estimate_traits(table),
        "compare_conditions": lambda: gencl.compare_conditions(table, *CONDITIONS),
        "evaluate": lambda: gencl.evaluate(agents, table),
        "review_drive": lambda: gencl.review_drive(agents, table),
        "simulate": lambda: gencl.simulate(agents, draw_route(FIRST_SEED)),
        "sample": lambda: gencl.sample(agents, 10 * len(agents)),
        "export": lambda: gencl.export(agents, "python", directory),
    }
    return {name: measure_seconds(call, repeats=1) for name, call in calls.items()}


def benchmark_api_calls() -> dict[str, dict[str, float]]:
    with tempfile.TemporaryDirectory() as directory:
        return {
            name: time_calls(simulate_followers(*size), Path(directory))
            for name, size in SIZES.items()
        }


if __name__ == "__main__":
    print(json.dumps(benchmark_api_calls(), indent=1))
