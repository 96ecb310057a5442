"""Learn SUMO's simulated drivers while SUMO runs: python examples/sumo/learn_online.py

After each minute, the agent in use is scored on a separate run of the scenario.
"""

from collections.abc import Iterator
from pathlib import Path

import libsumo
import polars as pl

import gencl
from gencl.sumo.bridge import Bridge

SCENARIO = Path(__file__).with_name("grid.sumocfg")
OPTIONS = ("--step-method.ballistic", "--no-warnings", "--scale", "0.1")
STEPS_PER_MINUTE = 600


def record_minutes(count: int, seed: int) -> Iterator[pl.DataFrame]:
    """Run SUMO, and yield the rows of all its vehicles after each minute."""
    libsumo.start(["sumo", "-c", str(SCENARIO), "--seed", str(seed), *OPTIONS])
    bridge = Bridge(libsumo, [], record=True)
    for _ in range(count):
        for _ in range(STEPS_PER_MINUTE):
            libsumo.simulationStep()
            bridge.step()
        yield bridge.take_recording()
    libsumo.close()


if __name__ == "__main__":
    held_out = pl.concat(record_minutes(5, seed=1))
    learner = gencl.OnlineLearner(simulated=True)
    for minute, rows in enumerate(record_minutes(8, seed=2), 1):
        learner.add_rows(rows)
        if agents := learner.get_agents():
            error_kmh = gencl.evaluate(agents, held_out)["speed_rmse_kmh"].mean()
            print(f"minute {minute}: {error_kmh:.2f} km/h", flush=True)
