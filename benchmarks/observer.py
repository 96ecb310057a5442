"""Compare episode extraction from ten million rows with reading them in polars.

python -m benchmarks.observer
"""

import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import polars as pl

from benchmarks.datasets import load_city_plan, simulate_recordings
from benchmarks.timing import measure_seconds
from gencl.observer.observe import extract_episodes
from gencl.observer.settings import ObserverSettings
from gencl.recordings.read import read_recordings
from gencl.recordings.settings import ReadingSettings

ROW_COUNT = 10_000_000


def benchmark_observer() -> dict[str, float]:
    table = simulate_recordings(load_city_plan()).table.drop("lead_gap_m", "lead_speed_kmh")
    with tempfile.TemporaryDirectory() as directory:
        csv_path = Path(directory) / "drives.csv"
        copies = (
            table.with_columns(pl.col("drive") + str(index))
            for index in range(ROW_COUNT // len(table) + 1)
        )
        pl.concat(copies).head(ROW_COUNT).write_csv(csv_path, float_precision=2)
        # Use a subprocess, so that the peak memory is the observer's alone.
        output = subprocess.check_output([sys.executable, "-m", "benchmarks.observer", csv_path])
    return json.loads(output)


def measure_extraction(csv_path: Path) -> dict[str, float]:
    def run_extraction() -> None:
        extract_episodes(read_recordings([csv_path], ReadingSettings()), ObserverSettings())

    gencl_s = measure_seconds(run_extraction, 2)
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    polars_s = measure_seconds(lambda: pl.read_csv(csv_path), 2)
    return {
        "seconds": gencl_s,
        "polars_seconds": polars_s,
        "times_polars": gencl_s / polars_s,
        "peak_gb": peak_gb,
    }


if __name__ == "__main__":
    metrics = measure_extraction(Path(sys.argv[1])) if sys.argv[1:] else benchmark_observer()
    print(json.dumps(metrics))
