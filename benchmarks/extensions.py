"""Evaluate custom signals and agent updates on simulated people.

python -m benchmarks.extensions
"""

import itertools
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import gencl
from benchmarks.datasets import load_city_plan, simulate_recordings
from gencl.driving.agent_file import AgentFile

RAIN_SLOWDOWNS_KMH: dict[str, float] = {"sim_a": 10, "sim_b": 10, "sim_c": 0, "sim_d": 0}
UPDATE_SLOWDOWN_KMH = 4


def simulate_drives(
    seed: int, minutes: float, slowdowns_kmh: dict[str, float], drive_name: str = "training"
) -> pl.DataFrame:
    """Return one drive of each person in `slowdowns_kmh`, whose cruise speed is that much lower.

    `seed` determines the route.
    """
    plan = load_city_plan()
    people = {}
    for driver, slowdown_kmh in slowdowns_kmh.items():
        person = plan.people[driver]
        people[driver] = person.model_copy(update={"cruise_kmh": person.cruise_kmh - slowdown_kmh})
    drive = plan.drives[drive_name].model_copy(update={"minutes": minutes, "use": "train"})
    plan = plan.model_copy(update={"seed": seed, "people": people, "drives": {drive_name: drive}})
    return simulate_recordings(plan).table.with_columns(drive=pl.lit(f"{drive_name} {seed}"))


def compute_speed_rmse_kmh(agent: AgentFile, table: pl.DataFrame) -> float:
    return float(np.mean(gencl.evaluate(agent, table)["speed_rmse_kmh"].drop_nulls().to_numpy()))


def benchmark_custom_signal() -> None:
    """Print each person's true slowdown in rain, and that of their learned agent."""
    dry = simulate_drives(1, 12, dict.fromkeys(RAIN_SLOWDOWNS_KMH, 0)).with_columns(rain=0)
    wet = simulate_drives(2, 12, RAIN_SLOWDOWNS_KMH).with_columns(rain=1)
    for driver, agent in gencl.learn(pl.concat([dry, wet]), signals=["rain"]).items():
        routes = ({"length_m": 2000, "signals": {"rain": [[0, rain]]}} for rain in (0, 1))
        dry_kmh, wet_kmh = (gencl.simulate(agent, route)["speed_kmh"][-1] for route in routes)
        print(
            f"{driver} slows by {RAIN_SLOWDOWNS_KMH[driver]} km/h, and the agent by "
            f"{dry_kmh - wet_kmh:.1f} km/h. Its rules read rain: {'rain' in str(agent.contexts)}"
        )


def benchmark_update() -> None:
    """Compare updating an agent with retraining it, after its person's cruise speed has dropped."""
    rows = []
    with tempfile.TemporaryDirectory() as directory:
        prior_path = Path(directory) / "prior.yaml"
        methods: dict[str, dict[str, Any]] = {
            "retrained": {},
            "updated": {"prior": {"agent": str(prior_path)}},
        }
        for driver in load_city_plan().people:
            (prior_agent,) = gencl.learn(simulate_drives(31, 20, {driver: 0})).values()
            prior_agent.save(prior_path)
            held_out = simulate_drives(33, 40, {driver: UPDATE_SLOWDOWN_KMH})
            rows.append((driver, 0, "prior", compute_speed_rmse_kmh(prior_agent, held_out), 0.0))
            for minutes, (method, settings) in itertools.product((5, 20), methods.items()):
                new_drives = simulate_drives(32, minutes, {driver: UPDATE_SLOWDOWN_KMH})
                start_s = time.perf_counter()
                agent = gencl.learn(new_drives, **settings)[driver]
                duration_s = time.perf_counter() - start_s
                error_kmh = compute_speed_rmse_kmh(agent, held_out)
                rows.append((driver, minutes, method, error_kmh, duration_s))
    columns = ["driver", "minutes", "method", "error_kmh", "seconds"]
    table = pl.DataFrame(rows, columns, orient="row")
    print(table.pivot("driver", index=["minutes", "method"], values="error_kmh"))
    print(table.drop("driver").group_by("minutes", "method", maintain_order=True).mean())


if __name__ == "__main__":
    benchmark_custom_signal()
    benchmark_update()
