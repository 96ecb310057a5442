"""Measure the coverage of trait intervals and the power of comparisons, on simulated people.

python -m benchmarks.traits
"""

import numpy as np
import polars as pl

import gencl
from benchmarks import people

FIRST_SEED = 3000  # Lower seeds were used in development.
FOLLOWER_COUNT, LIGHT_DRIVER_COUNT, COMPARISON_COUNT = 40, 20, 30
MINUTES, APPROACH_COUNT = 20, 50
PLANTED_CHANGE_S = 0.3


def measure_coverage() -> pl.DataFrame:
    tables = []
    for index in range(FOLLOWER_COUNT + LIGHT_DRIVER_COUNT):
        rng = np.random.default_rng(FIRST_SEED + index)
        if index < FOLLOWER_COUNT:
            person = people.draw_person(rng)
            kind, truth = "following", people.compute_true_traits(person)
            recording = people.record_person(person, MINUTES, rng)
        else:
            driver = people.draw_light_driver(rng)
            kind, truth = "lights", people.compute_true_light_traits(driver)
            recording = people.record_light_driver(driver, APPROACH_COUNT, rng)
        true_values = pl.col("trait").replace_strict(truth, default=None, return_dtype=pl.Float64)
        estimates = gencl.estimate_traits(recording)
        tables.append(estimates.with_columns(kind=pl.lit(kind), truth=true_values))
    width = pl.col("upper") - pl.col("lower")
    return (
        pl.concat(tables)
        .drop_nulls("truth")
        .group_by("kind", "trait", maintain_order=True)
        .agg(
            identified=pl.count("estimate"),
            coverage=pl.col("truth").is_between("lower", "upper").mean(),
            median_width=width.median(),
            under_03=(width < 0.3).mean(),
        )
    )


def count_detections(change_s: float) -> int:
    """Return the number of people for whom a change in reaction time of that sign is claimed."""
    count = 0
    for index in range(COMPARISON_COUNT):
        rng = np.random.default_rng([FIRST_SEED + index, round(10 * change_s)])
        person = people.draw_person(rng)
        changed = person._replace(delay_s=person.delay_s + change_s)
        table = pl.concat(
            people.record_person(state, MINUTES, rng).with_columns(condition=pl.lit(condition))
            for condition, state in (("before", person), ("after", changed))
        )
        row = gencl.compare_conditions(table, "before", "after").row(0, named=True)
        count += row["estimate"] is not None and (
            row["lower"] > 0 or (not change_s and row["upper"] < 0)
        )
    return count


if __name__ == "__main__":
    print(measure_coverage())
    for change_s in (PLANTED_CHANGE_S, 0):
        count = count_detections(change_s)
        print(f"A change of {change_s} s is claimed for {count} of {COMPARISON_COUNT} people.")
