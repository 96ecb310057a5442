"""Compare learning on line with learning in one batch, on simulated followers, on one core.

taskset -c 0 python -m benchmarks.online
"""

import resource
import sys
import time

import numpy as np
import polars as pl

import gencl
from benchmarks.people import Person, draw_person, record_person
from gencl.driving.agent_file import AgentFile

FIRST_SEED, PERSON_COUNT = 2000, 8  # Lower seeds were used in development.
MINUTES, CHANGED_MINUTES = 30, 5
GAP_FACTOR, ADDED_DELAY_S = 1.3, 0.2  # The change of habit.


def compute_error_kmh(agent: AgentFile, table: pl.DataFrame) -> float:
    return float(gencl.evaluate(agent, table).select(pl.mean("speed_rmse_kmh")).item())


def change_habit(person: Person) -> Person:
    return person._replace(
        law=lambda v, s, u: person.law(v, s / GAP_FACTOR, u), delay_s=person.delay_s + ADDED_DELAY_S
    )


def measure_person(seed: int) -> dict[str, float]:
    """Return the learner's held-out errors relative to batch agents, and its speed."""
    rng = np.random.default_rng(seed)
    person = draw_person(rng)._replace(drive_s=60)
    learner, results = gencl.OnlineLearner(), {}
    phases = (("steady", person, MINUTES), ("changed", change_habit(person), CHANGED_MINUTES))
    for phase, habit, minutes in phases:
        table, held_out = record_person(habit, MINUTES, rng), record_person(habit, 20, rng)
        (batch_agent,) = gencl.learn(table).values()
        batch_error_kmh = compute_error_kmh(batch_agent, held_out)
        for agent in learner.get_agents().values():
            results["before_adapting"] = compute_error_kmh(agent, held_out) / batch_error_kmh
        start_s = time.process_time()
        for drive in table.partition_by("drive")[:minutes]:
            learner.add_rows(drive)
        results[f"{phase}_times_real_time"] = 60 * minutes / (time.process_time() - start_s)
        (agent,) = learner.get_agents().values()
        results[phase] = compute_error_kmh(agent, held_out) / batch_error_kmh
    return results | {"peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024}


if __name__ == "__main__":
    first_seed = int(sys.argv[1]) if sys.argv[1:] else FIRST_SEED
    rows = [measure_person(seed) for seed in range(first_seed, first_seed + PERSON_COUNT)]
    print(pl.DataFrame(rows).select(pl.all().round(2)))
