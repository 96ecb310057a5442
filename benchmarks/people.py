"""Random simulated people with known traits, for testing the intervals. Units are SI.

The true traits come from the noise-free law, by the definitions in docs/traits.md.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from benchmarks.planted import (
    KMH_PER_MPS,
    LIGHT_DRIVERS,
    RESPONSE_FRACTION,
    STEP_S,
    LightDriver,
    compute_free_acceleration,
    generate_noise,
    simulate_approach,
)

Law = Callable[[float, float, float], float]
TIME_GAP_SPEED_MPS = 50 / KMH_PER_MPS


class Person(NamedTuple):
    law: Law  # The acceleration from speed, gap and lead speed.
    delay_s: float
    lag_s: float  # The time constant with which the acceleration follows the law.
    noise_scale: float
    sensor_noise_kmh: float
    drive_s: int


def draw_person(rng: np.random.Generator) -> Person:
    time_gap, standstill, gain = rng.uniform([1, 2, 0.4], [2, 6, 0.7])

    def follow_by_idm(v: float, s: float, u: float) -> float:
        desired_gap = standstill + max(0, v * time_gap + v * (v - u) / 3.2)
        return 1.4 * (1 - (v / 33) ** 4 - (desired_gap / s) ** 2)

    laws: list[Law] = [
        follow_by_idm,
        lambda v, s, u: 0.08 * (s - standstill - time_gap * v) + gain * (u - v),
        lambda v, s, u: (
            0.2 * (26 * math.tanh((s - standstill) / 24 / time_gap) - v) + gain * (u - v)
        ),
        lambda v, s, u: (
            5 * gain * (u - v) / (s + 4) ** 0.5 + math.log(s / (standstill + time_gap * v))
        ),
        lambda v, s, u: 0.9 * (s / (v + standstill) - time_gap) + gain * (u - v),
        lambda v, s, u: (
            0.04 * (s - standstill - time_gap * v) + gain * (u - v) * (0.6 if u > v else 1)
        ),
    ]
    return Person(
        laws[rng.integers(len(laws))],
        delay_s=rng.integers(3, 11) * STEP_S,
        lag_s=rng.choice([0, 0, 0.25]),
        noise_scale=rng.uniform(0.7, 2),
        sensor_noise_kmh=rng.choice([0, 0.15]),
        drive_s=rng.choice([30, 120, 300]),
    )


def simulate_following(
    person: Person, lead_mps: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return the speed and the gap in each step."""
    speed, gap, acceleration = lead_mps[0], 4 + 1.6 * lead_mps[0], 0.0
    states, noise = [], generate_noise(rng)
    for step, next_lead_mps in enumerate(lead_mps[1:]):
        states.append((speed, max(gap, 0.5), lead_mps[step]))
        command = person.law(*states[max(0, step - round(person.delay_s / STEP_S))])
        acceleration += (
            (min(max(command, -7), 2.5) - acceleration) * STEP_S / (STEP_S + person.lag_s)
        )
        next_speed = max(0, speed + STEP_S * (acceleration + person.noise_scale * next(noise)))
        gap += STEP_S * (lead_mps[step] + next_lead_mps - speed - next_speed) / 2
        speed = next_speed
    speeds, gaps, _ = np.transpose(states)
    return speeds, gaps


def record_person(person: Person, minutes: float, rng: np.random.Generator) -> pl.DataFrame:
    """Return drives behind a lead that changes its acceleration every few seconds."""
    drives, step_count = [], round(person.drive_s / STEP_S)
    for drive in range(round(60 * minutes / person.drive_s)):
        knots_s = np.r_[0, rng.uniform(3, 8, person.drive_s).cumsum()]
        knots_mps = [rng.uniform(8, 18)]
        for _ in knots_s[1:]:
            knots_mps.append(max(2, 13 + 0.8 * (knots_mps[-1] - 13) + rng.normal(0, 2.5)))
        time_s = np.arange(step_count + 101) * STEP_S  # The first 10 s are not recorded.
        lead_mps = np.interp(time_s, knots_s, knots_mps)
        speeds, gaps = simulate_following(person, lead_mps, rng)
        errors = rng.normal(0, person.sensor_noise_kmh, (3, len(speeds)))
        columns = {
            "time_s": time_s[:-1],
            "speed_kmh": np.abs(KMH_PER_MPS * speeds + errors[0]),
            "lead_gap_m": gaps + errors[1] / 2,
            "lead_speed_kmh": KMH_PER_MPS * lead_mps[:-1] + errors[2],
        }
        drives.append(pl.DataFrame(columns).tail(step_count).with_columns(drive=pl.lit(str(drive))))
    return pl.concat(drives)


def compute_true_traits(person: Person) -> dict[str, float]:
    lead_mps = TIME_GAP_SPEED_MPS - (np.arange(3042) >= 3000) * 3 / KMH_PER_MPS
    speeds, gaps = simulate_following(
        person._replace(noise_scale=0), lead_mps, np.random.default_rng(0)
    )
    braking = -np.diff(speeds[2999:])
    crossing_step = np.interp(
        0.632 * braking.max(),
        np.maximum.accumulate(braking + 1e-9 * np.arange(len(braking))),
        np.arange(len(braking)),
    )
    return {
        "reaction_time_s": STEP_S * (float(crossing_step) - 0.632),
        "time_gap_s": gaps[2990] / TIME_GAP_SPEED_MPS,
    }


def draw_light_driver(rng: np.random.Generator) -> LightDriver:
    law = list(LIGHT_DRIVERS.values())[rng.integers(len(LIGHT_DRIVERS))].law
    return LightDriver(
        rng.integers(4, 11) * STEP_S, rng.uniform(12, 16), rng.uniform(2.7, 3.4), law
    )


def record_light_driver(driver: LightDriver, count: int, rng: np.random.Generator) -> pl.DataFrame:
    return pl.concat(
        pl.DataFrame(simulate_approach(driver, rng)).with_columns(drive=pl.lit(str(index)))
        for index in range(count)
    )


def compute_true_light_traits(driver: LightDriver) -> dict[str, float]:
    """Return the traits, of which the threshold is that at the free speed."""

    def simulate_speeds(speed: float, distance_m: float) -> np.ndarray:
        speeds, acceleration = [speed], 0.0
        for _ in range(600):
            command = compute_free_acceleration(driver, speeds[-1])
            if distance_m < np.inf:
                command = min(command, max(-8, driver.law(speeds[-1], distance_m)))
            acceleration += RESPONSE_FRACTION * (command - acceleration)
            speeds.append(max(0, speeds[-1] + STEP_S * acceleration))
            distance_m -= STEP_S * (speeds[-1] + speeds[-2]) / 2
        return np.array(speeds)

    free_mps = driver.cruise_speed_mps
    launch_mps, stop_mps = simulate_speeds(0, np.inf), simulate_speeds(free_mps, 150)
    launch_s = STEP_S * np.interp(free_mps / 2, launch_mps, np.arange(len(launch_mps)))
    positions_m = STEP_S * (np.cumsum(stop_mps) - stop_mps / 2)
    start_m, end_m = np.interp(
        [-0.8 * free_mps, -0.2 * free_mps], -stop_mps[:400], positions_m[:400]
    )
    return {
        # The acceleration makes 40 % of its rise in the first step, and 64 % in two.
        "reaction_time_s": driver.reaction_s + STEP_S * (1 + 0.232 / 0.24 - 0.632),
        "free_speed_kmh": KMH_PER_MPS * free_mps,
        "launch_ms2": free_mps / 2 / launch_s,
        "comfortable_braking_ms2": 0.6 * free_mps**2 / (2 * (end_m - start_m)),
        "yellow_threshold_ms2": free_mps / (2 * driver.stop_threshold_s),
    }
