"""Plants lapses in simulated drives, and measures whether `review_drive` ranks them first.

Run `python -m benchmarks.review SEED`. Seed 0 was used to choose the review's constants.
"""

import sys
from typing import Any

import numpy as np
import polars as pl

import gencl
from benchmarks import planted
from benchmarks.planted import KMH_PER_MPS, STEP_S, Follower, LightDriver

FOLLOWING_LAPSES = ("no reaction", "phantom braking", "tailgating")
LIGHT_LAPSES = ("late start", "ran yellow")
FOLLOWING_STEP_COUNT = 3000
LIGHT_COUNT = 8
LIGHT_SPACING_M = 400
REPEAT_COUNT = 3
CLEAN_REPEAT_COUNT = 6
# The first moment must begin within this interval around the start of the lapse.
ONSET_TOLERANCE_S = (-1, 4)
Drive = tuple[pl.DataFrame, float]  # The recording, and the time at which its lapse starts.


def simulate_following(person: Follower, lapse: str | None, rng: np.random.Generator) -> Drive:
    """Simulate 5 minutes behind a lead, which brakes at 2.5 m/s² for 2 s once, lapse or not."""
    steps = np.arange(FOLLOWING_STEP_COUNT + 1)
    knots_mps = [13.0]
    for _ in steps[50::50]:
        knots_mps.append(np.clip(13 + 0.8 * (knots_mps[-1] - 13) + rng.normal(0, 2.5), 3, 20))
    lead_mps = np.interp(steps, steps[::50], knots_mps)
    braking_step, other_step = rng.choice(100 + np.flatnonzero(lead_mps[100:-300] > 11), 2)
    lead_mps = (lead_mps - np.interp(steps - braking_step, [0, 20, 50, 120], [0, 5, 5, 0])).clip(0)
    delay_steps = round(person.reaction_s / STEP_S)
    start = braking_step + delay_steps if lapse == "no reaction" else other_step
    speed, gap, command = lead_mps[0], 26.0, 0.0
    noise, states = planted.generate_noise(rng), []
    for step in steps[:-1]:
        states.append((speed, max(gap, 0.5), lead_mps[step]))
        seen_speed, seen_gap, seen_lead = states[max(0, step - delay_steps)]
        if lapse == "tailgating" and 0 <= step - start < 200:
            seen_gap *= 2
        if not (lapse == "no reaction" and 0 <= step - start < 20):
            command = np.clip(person.law(seen_speed, seen_gap, seen_lead), -7, 2.5)
        if lapse == "phantom braking" and 0 <= step - start < 15:
            command = -3
        next_speed = max(0, speed + STEP_S * (command + next(noise)))
        gap += STEP_S * (lead_mps[step] + lead_mps[step + 1] - speed - next_speed) / 2
        speed = next_speed
    values = np.array(states) * [KMH_PER_MPS, 1, KMH_PER_MPS]
    table = pl.DataFrame(values, ["speed_kmh", "lead_gap_m", "lead_speed_kmh"])
    return table.with_columns(time_s=steps[:-1] * STEP_S), start * STEP_S


def simulate_lights(person: LightDriver, lapse: str | None, rng: np.random.Generator) -> Drive:
    """Simulate LIGHT_COUNT lights, each of which turns yellow during the approach."""
    speed, acceleration, start_s = person.cruise_speed_mps, 0.0, 0.0
    delay_steps = round(person.reaction_s / STEP_S)
    noise = planted.generate_noise(rng)
    rows: list[dict[str, Any]] = []
    lapse_index = rng.integers(LIGHT_COUNT)
    for index in range(LIGHT_COUNT):
        current_lapse = lapse if index == lapse_index else None
        yellow_m, green_s = rng.uniform(10, 135), rng.uniform(14, 22)
        if current_lapse:
            yellow_m = person.cruise_speed_mps * (person.stop_threshold_s + rng.uniform(0.7, 1.5))
        distance_m, yellow_step, is_stopping = LIGHT_SPACING_M - 30.0, None, False
        while distance_m > -30:
            step = len(rows)
            if yellow_step is None and distance_m < yellow_m:
                yellow_step = step
                is_stopping = distance_m / speed > person.stop_threshold_s
                if current_lapse == "ran yellow":
                    is_stopping, start_s = False, step * STEP_S + person.reaction_s
                elif current_lapse:
                    start_s = step * STEP_S + green_s + person.reaction_s
            age_s = -1 if yellow_step is None else (step - yellow_step) * STEP_S
            light = "yellow" if age_s < 3 else "red"
            rows.append(
                {
                    "time_s": step * STEP_S,
                    "speed_kmh": KMH_PER_MPS * speed,
                    "light": light if 0 <= age_s < green_s else "green",
                    "light_distance_m": distance_m,
                }
            )
            command = planted.compute_free_acceleration(person, speed)
            wait_s = green_s + (3 if current_lapse == "late start" else 0)
            if is_stopping and 0 <= age_s - delay_steps * STEP_S < wait_s:
                command = min(command, max(-8, person.law(speed, distance_m)))
            noise_ms2 = next(noise) if speed > 0.5 else 0
            acceleration += planted.RESPONSE_FRACTION * (command + noise_ms2 - acceleration)
            next_speed = max(0, speed + STEP_S * acceleration)
            distance_m -= STEP_S * (speed + next_speed) / 2
            speed = next_speed
    return pl.DataFrame(rows), start_s


def learn_agents(seed: int) -> dict[str, Any]:
    followers = gencl.learn(planted.simulate_followers(seed))
    return followers | gencl.learn(planted.simulate_light_approaches(seed))


def measure_reviews(agents: dict[str, Any], seed: int) -> pl.DataFrame:
    """Return one row for each reviewed drive."""
    rng = np.random.default_rng([seed, 1])
    groups: Any = (
        (planted.FOLLOWERS, simulate_following, FOLLOWING_LAPSES),
        (planted.LIGHT_DRIVERS, simulate_lights, LIGHT_LAPSES),
    )
    results = []
    for people, simulate, lapses in groups:
        for name, person in people.items():
            for lapse in (*lapses * REPEAT_COUNT, *[None] * CLEAN_REPEAT_COUNT):
                table, start_s = simulate(person, lapse, rng)
                steps = gencl.review_drive(agents[name], table)
                first_s = steps.filter(moment_rank=1)["time_s"]
                results.append(
                    {
                        "driver": name,
                        "lapse": lapse or f"none ({simulate.__name__.removeprefix('simulate_')})",
                        "minutes": len(steps) * STEP_S / 60,
                        "moment_count": steps["moment_rank"].max() or 0,
                        "onset_error_s": first_s[0] - start_s if lapse and len(first_s) else None,
                        "max_score": steps["standardized_deviation"].abs().max(),
                    }
                )
    return pl.DataFrame(results)


def summarize_reviews(results: pl.DataFrame) -> pl.DataFrame:
    return results.group_by("lapse", maintain_order=True).agg(
        drives=pl.len(),
        minutes=pl.sum("minutes").round(),
        ranked_first=pl.col("onset_error_s").is_between(*ONSET_TOLERANCE_S).sum(),
        median_onset_error_s=pl.median("onset_error_s").round(1),
        with_moments=(pl.col("moment_count") > 0).sum(),
        moments=pl.sum("moment_count"),
    )


if __name__ == "__main__":
    seed = int(sys.argv[1])
    print(summarize_reviews(measure_reviews(learn_agents(seed), seed)))
