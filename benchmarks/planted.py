"""Simulated people with known control laws, none of which is a starter of gencl. Units are SI."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np
import polars as pl

STEP_S = 0.1
KMH_PER_MPS = 3.6
NOISE_STD_MS2 = 0.15
NOISE_TIME_CONSTANT_S = 2
FOLLOWING_DRIVE_COUNT = 36
FOLLOWING_STEP_COUNT = 300
APPROACH_COUNT = 24
RESPONSE_FRACTION = 0.4  # Of a change in the command, which the acceleration makes in one step.
Person = TypeVar("Person")
Rows = list[dict[str, Any]]


class Follower(NamedTuple):
    reaction_s: float
    law: Callable[[float, float, float], float]  # acceleration from speed v, gap s, lead speed u


FOLLOWERS = {
    "optimal_velocity": Follower(
        0.4, lambda v, s, u: 0.35 * (24 * math.tanh((s - 3) / 32) - v) + 0.4 * (u - v)
    ),
    "looming": Follower(
        0.9, lambda v, s, u: 3 * (u - v) / math.sqrt(s + 4) + 1.1 * math.log(s / (4 + 1.3 * v))
    ),
    "time_gap": Follower(0.6, lambda v, s, u: 0.9 * (s / (v + 3) - 1.4) + 0.55 * (u - v)),
    "slow_to_speed_up": Follower(
        1.1, lambda v, s, u: 0.04 * (s - 6 - 1.6 * v) + (0.2 if u > v else 0.6) * (u - v)
    ),
}


class LightDriver(NamedTuple):
    reaction_s: float
    cruise_speed_mps: float
    stop_threshold_s: float  # The driver stops if the time to the line at yellow exceeds this.
    law: Callable[[float, float], float]  # acceleration from speed v and distance d to a red light


LIGHT_DRIVERS = {
    "early": LightDriver(0.9, 13, 2.9, lambda v, d: -0.62 * v * v / max(d - 4, 0.3) + 0.004 * d),
    "late": LightDriver(0.5, 16, 3.3, lambda v, d: 2.2 * (math.sqrt(5 * max(d - 4, 0)) - v) - 0.6),
    "by_time": LightDriver(0.7, 14.5, 3.0, lambda v, d: 1.1 * ((d - 3) / 3.2 - v)),
}


def simulate_followers(seed: int) -> pl.DataFrame:
    """Return a recording table of each of FOLLOWERS behind leads."""
    return _record_drives(FOLLOWERS, _simulate_following, FOLLOWING_DRIVE_COUNT, seed)


def simulate_light_approaches(seed: int) -> pl.DataFrame:
    """Return a recording table of each of LIGHT_DRIVERS approaching lights."""
    return _record_drives(LIGHT_DRIVERS, simulate_approach, APPROACH_COUNT, seed)


def _record_drives(
    people: Mapping[str, Person],
    simulate_drive: Callable[[Person, np.random.Generator], Rows],
    drives_per_person: int,
    seed: int,
) -> pl.DataFrame:
    rng = np.random.default_rng(seed)
    return pl.concat(
        pl.DataFrame(simulate_drive(person, rng)).with_columns(
            driver=pl.lit(name), drive=pl.lit(str(index))
        )
        for name, person in people.items()
        for index in range(drives_per_person)
    )


def generate_noise(rng: np.random.Generator) -> Iterator[float]:
    """Yield Ornstein-Uhlenbeck acceleration noise, one value per step."""
    decay = math.exp(-STEP_S / NOISE_TIME_CONSTANT_S)
    value = 0.0
    while True:
        value = decay * value + rng.normal(0, NOISE_STD_MS2 * math.sqrt(1 - decay**2))
        yield value


def _simulate_following(person: Follower, rng: np.random.Generator) -> Rows:
    """Simulate 30 s behind a lead whose speed is piecewise linear, with a knot every 5 s."""
    random_walk = rng.uniform(3, 18) + np.r_[0, rng.normal(0, 3, 6)].cumsum()
    steps = np.arange(FOLLOWING_STEP_COUNT + 1)
    lead_speeds = np.interp(steps, steps[::50], np.abs(random_walk).clip(max=20))
    speed = lead_speeds[0]
    gap = 6 + lead_speeds[0] * rng.uniform(1.2, 2)
    reaction_steps = round(person.reaction_s / STEP_S)
    noise = generate_noise(rng)
    observations = []
    rows = []
    for step in range(FOLLOWING_STEP_COUNT):
        rows.append(
            {
                "time_s": step * STEP_S,
                "speed_kmh": KMH_PER_MPS * speed,
                "lead_gap_m": gap,
                "lead_speed_kmh": KMH_PER_MPS * lead_speeds[step],
            }
        )
        observations.append((speed, max(gap, 0.5), lead_speeds[step]))
        command = person.law(*observations[max(0, step - reaction_steps)])
        next_speed = max(0, speed + STEP_S * (min(max(command, -7), 2.5) + next(noise)))
        gap += STEP_S * (lead_speeds[step] + lead_speeds[step + 1] - speed - next_speed) / 2
        speed = next_speed
    return rows


def compute_free_acceleration(person: LightDriver, speed: float) -> float:
    return max(-1.2, 2 * (1 - (speed / person.cruise_speed_mps) ** 3))


def simulate_approach(person: LightDriver, rng: np.random.Generator) -> Rows:
    """Simulate a drive from 140 m before a light, which turns yellow meanwhile, to 40 m past it."""
    speed = person.cruise_speed_mps * rng.uniform(0.7, 1.1)
    yellow_distance_m = rng.uniform(10, 135)
    green_after_s = rng.uniform(10, 20)
    reaction_steps = round(person.reaction_s / STEP_S)
    noise = generate_noise(rng)
    distance_m = 140.0
    acceleration = 0.0
    since_yellow_s = None
    is_stopping = False
    rows: Rows = []
    while distance_m > -40:
        if since_yellow_s is None and distance_m < yellow_distance_m:
            since_yellow_s = 0.0
            is_stopping = distance_m / speed > person.stop_threshold_s
        if since_yellow_s is None or since_yellow_s > green_after_s:
            light = "green"
        else:
            light = "yellow" if since_yellow_s < 3 else "red"
        step = len(rows)
        rows.append(
            {
                "time_s": step * STEP_S,
                "speed_kmh": KMH_PER_MPS * speed,
                "light": light,
                "light_distance_m": distance_m,
            }
        )
        command = compute_free_acceleration(person, speed)
        perceived_light = rows[max(0, step - reaction_steps)]["light"]
        if is_stopping and perceived_light != "green":
            command = min(command, max(-8, person.law(speed, distance_m)))
        noise_ms2 = next(noise)
        if speed > 0.5:
            command += noise_ms2
        acceleration += RESPONSE_FRACTION * (command - acceleration)
        next_speed = max(0, speed + STEP_S * acceleration)
        distance_m -= STEP_S * (speed + next_speed) / 2
        speed = next_speed
        if since_yellow_s is not None:
            since_yellow_s += STEP_S
    return rows
