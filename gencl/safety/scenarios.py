"""Random test scenarios for one vehicle, described by ranges.

A scenario is a point of the unit cube, which `compute_scenarios` maps to a row of numbers. The
engine simulates thousands of rows at once, and `build_route` turns one into a route file.
"""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import polars as pl

from gencl.driving.envelope import Envelope
from gencl.driving.inputs import (
    ABSENT,
    KMH_PER_MPS,
    LOOKAHEAD_M,
    LOOKBEHIND_M,
    SIGHT_DIVISOR_MS2,
    SPEED_LIMIT,
)
from gencl.driving.lights import GREEN, RED, RED_YELLOW, RED_YELLOW_S, YELLOW, YELLOW_S
from gencl.driving.noise import MODULUS
from gencl.driving.signals import get_custom_name
from gencl.rules.primitives import STEP_S
from gencl.safety.monitors import TRUE_PREFIX
from gencl.traffic.route import Route

DURATION_S = 60
MAX_SPEED_KMH = 140
LIMIT_RANGE_KMH = (30, 130)
# A scenario starts far enough from each landmark for a stop at this deceleration.
APPROACH_BRAKING_MS2 = 2
MAX_LEAD_BRAKING_MS2 = 8
MAX_LEAD_ACCELERATION_MS2 = 2.5
NOWHERE_M = 1e5  # The position of a landmark that a scenario does not have.
QUEUE_SPACING_M = 8
DIMENSION_COUNT = 29  # Each custom level has one more.

Scenarios = pl.DataFrame  # One row of parameters for each scenario.


def count_dimensions(envelope: Envelope) -> int:
    return DIMENSION_COUNT + len(envelope.usual)


def draw_scenarios(
    count: int, envelope: Envelope, situations: Collection[str], seed: int
) -> Scenarios:
    points = np.random.default_rng(seed).random((count, count_dimensions(envelope)))
    return compute_scenarios(points, envelope, situations)


def compute_scenarios(
    points: np.ndarray, envelope: Envelope, situations: Collection[str]
) -> Scenarios:
    """Return the scenarios at `points`, of shape (scenarios, dimensions), for `situations`."""
    coordinates = iter(points.T)

    def draw(low: float | np.ndarray, high: float | np.ndarray, power: float = 1) -> np.ndarray:
        """Return values from `low` to `high`. A `power` above 1 makes low ones more frequent."""
        return low + (high - low) * next(coordinates) ** power

    def draw_presence(situation: str) -> np.ndarray:
        probability = max(0.4, 1.5 / len(situations))
        return draw(0, 1) < probability * (situation in situations)

    # Half of the scenarios have no limit, and so lie at the speeds that the rules were learned at.
    has_limit = (draw(0, 1) < 0.5) & ("limit" in situations)
    limit_kmh = draw(*LIMIT_RANGE_KMH).round()
    cruise_kmh = np.where(has_limit, 1.08 * limit_kmh, envelope.cruise_kmh)
    speed_kmh = draw(-0.5, 1.5).clip(0, 1) * cruise_kmh
    is_empty_road = set(situations) == {"road"}
    # Some start at any speed, as after a lower limit that was not announced.
    is_any_speed = draw(0, 1) < (0.7 if is_empty_road else 0.15)
    any_kmh = draw(0, 2.5 * envelope.cruise_kmh if is_empty_road else MAX_SPEED_KMH)
    speed_kmh = np.where(is_any_speed, any_kmh, speed_kmh).round(1)
    stopping_m = (speed_kmh / KMH_PER_MPS) ** 2 / (
        2 * APPROACH_BRAKING_MS2
    ) + speed_kmh / KMH_PER_MPS

    def draw_position_m(situation: str) -> np.ndarray:
        position_m = (stopping_m + draw(1, 300, power=2.5)).round(1)
        return np.where(draw_presence(situation), position_m, NOWHERE_M)

    light_m, stop_m, turn_m, next_limit_m = map(draw_position_m, ("light", "stop", "turn", "limit"))
    junction_m = np.minimum(light_m, stop_m)
    is_turn_at_junction = (draw(0, 1) < 0.6) & (np.maximum(turn_m, junction_m) < NOWHERE_M)
    red_s = draw(5, 30).round(1)
    # The onset of yellow lies between one red phase ago and shortly after the expected arrival.
    arrival_s = np.minimum(30, 2 * KMH_PER_MPS * light_m / (speed_kmh + cruise_kmh))
    onset = draw(-0.5, 1)
    parameters = {
        "speed_kmh": speed_kmh,
        "_limit_kmh": np.where(has_limit, limit_kmh, ABSENT),
        "_next_limit_m": np.where(has_limit, next_limit_m.round(), NOWHERE_M),
        "_next_limit_kmh": draw(*LIMIT_RANGE_KMH).round(),
        "_light_m": light_m,
        "_yellow_onset_s": np.where(onset < 0, 2 * onset * red_s, onset * (arrival_s + 3)).round(1),
        "_red_s": red_s,
        "_stop_m": stop_m,
        "_turn_m": np.where(is_turn_at_junction, junction_m, turn_m),
        "_sensor_noise": (draw(0, 1) < 0.3).astype(float),
        "_seed": np.floor(draw(-MODULUS, MODULUS)).clip(min=-1),  # -1 is no seed.
    }

    # The lead changes its speed twice, at whole seconds, since a route has one speed per second.
    lead_kmh = (draw(-0.4, 1.1).clip(min=0) * cruise_kmh).round(1)
    closing_m = (
        (speed_kmh**2 - lead_kmh**2).clip(min=0) / KMH_PER_MPS**2 / 2 / draw(2, 4.5, power=3)
    )
    gap_m = (closing_m + 0.5 * speed_kmh / KMH_PER_MPS + draw(2, 150, power=4)).round(1)
    parameters |= {
        "_lead_m": np.where(draw_presence("lead"), gap_m, NOWHERE_M),
        "_initial_lead_kmh": lead_kmh,
    }
    end_s = np.zeros(len(points))
    for index in (1, 2):
        change_kmh = (draw(-0.7, 1.1).clip(min=0) * cruise_kmh).round(1) - lead_kmh
        rate_ms2 = draw(0.1, 1) * np.where(
            change_kmh < 0, MAX_LEAD_BRAKING_MS2, MAX_LEAD_ACCELERATION_MS2
        )
        start_s = end_s + draw(0, 30).round()
        end_s = start_s + np.ceil(np.abs(change_kmh) / KMH_PER_MPS / rate_ms2).clip(min=1)
        lead_kmh = lead_kmh + change_kmh
        parameters |= {
            f"_change_{index}_kmh": change_kmh,
            f"_change_{index}_start_s": start_s,
            f"_change_{index}_end_s": end_s,
        }
    for name, usual_level in envelope.usual.items():
        low, high = envelope.ranges[name]
        level = draw(2 * low - high, high).round(3)  # Half of the draws take the usual level.
        parameters[f"_level_{name}"] = np.where(level < low, usual_level, level)
    return pl.DataFrame(parameters)


def format_road(envelope: Envelope) -> dict[str, str]:
    """Return the statements that compute the true inputs of a step from a scenario's parameters."""

    def format_distance(position: str) -> str:
        distance = f"{position} - _position_m"
        return f"{distance} if {distance} < _sight_m and {distance} > -{LOOKBEHIND_M} else {ABSENT}"

    lead_changes = (
        f"blend(degree(_time_s, _change_{i}_start_s, _change_{i}_end_s), _change_{i}_kmh, 0)"
        for i in (1, 2)
    )
    return {
        "_sight_m": f"max({LOOKAHEAD_M}, {1 / KMH_PER_MPS**2 / SIGHT_DIVISOR_MS2}"
        " * speed_kmh ** 2)",
        f"{TRUE_PREFIX}light_distance_m": format_distance("_light_m"),
        f"{TRUE_PREFIX}turn_distance_m": format_distance("_turn_m"),
        f"{TRUE_PREFIX}stop_distance_m": format_distance("_stop_m"),
        "_phase_s": f"_time_s - _yellow_onset_s + {STEP_S / 2}",
        "light": f"{ABSENT} if {TRUE_PREFIX}light_distance_m == {ABSENT}"
        f" else {GREEN} if _phase_s < 0 else {YELLOW} if _phase_s < {YELLOW_S}"
        f" else {RED} if _phase_s < {YELLOW_S} + _red_s"
        f" else {RED_YELLOW} if _phase_s < {YELLOW_S + RED_YELLOW_S} + _red_s else {GREEN}",
        SPEED_LIMIT: "_limit_kmh if _position_m < _next_limit_m else _next_limit_kmh",
        "_sees_limit": "_position_m < _next_limit_m and _next_limit_m - _position_m < _sight_m",
        "next_limit_kmh": f"_next_limit_kmh if _sees_limit else {ABSENT}",
        f"{TRUE_PREFIX}next_limit_distance_m": f"_next_limit_m - _position_m"
        f" if _sees_limit else {ABSENT}",
        "_lead_now_kmh": f"max(0, {' + '.join(('_initial_lead_kmh', *lead_changes))})",
        "_lead_travel_m": f"_lead_travel_m + {STEP_S / KMH_PER_MPS / 2} * min(1, 10 * _time_s)"
        " * (_lead_now_kmh + _lead_before_kmh)",
        "_lead_before_kmh": "_lead_now_kmh",
        "_gap_m": "_lead_m + _lead_travel_m - _position_m",
        f"{TRUE_PREFIX}lead_gap_m": f"_gap_m if _gap_m < _sight_m else {ABSENT}",
        f"{TRUE_PREFIX}lead_speed_kmh": f"_lead_now_kmh if _gap_m < _sight_m else {ABSENT}",
        **{name: f"_level_{name}" for name in envelope.usual},
    }


def build_route(scenario: Mapping[str, Any], vehicle_count: int = 1) -> Route:
    """Return the route on which the traffic simulator repeats `scenario`, one row of parameters.

    Several vehicles start from rest, in a queue behind the scenario's start.
    """
    starts_m = [QUEUE_SPACING_M * index for index in reversed(range(vehicle_count))]
    start_kmh = scenario["speed_kmh"] if vehicle_count == 1 else 0

    def list_landmarks(position: str, **fields: object) -> list[dict[str, object]]:
        return (
            [{"at_m": starts_m[0] + scenario[position], **fields}]
            if scenario[position] < NOWHERE_M
            else []
        )

    time_s = np.arange(DURATION_S + 2)
    lead_kmh = scenario["_initial_lead_kmh"] + sum(
        np.interp(
            time_s,
            (scenario[f"_change_{i}_start_s"], scenario[f"_change_{i}_end_s"]),
            (0, scenario[f"_change_{i}_kmh"]),
        )
        for i in (1, 2)
    )
    lead = {
        "at_m": starts_m[0],
        "gap_m": scenario["_lead_m"],
        "speeds_kmh": np.abs(lead_kmh).round(4).tolist(),
    }
    limit = {"at_m": 0, "kmh": scenario["_limit_kmh"]}
    light = {
        "red_s": scenario["_red_s"],
        "offset_s": scenario["_yellow_onset_s"],
        "cycle_s": 3 * DURATION_S,
    }
    return Route.model_validate(
        {
            "length_m": starts_m[0] + 2 * DURATION_S * MAX_SPEED_KMH // KMH_PER_MPS,
            "minutes": DURATION_S / 60,
            "seed": None if scenario["_seed"] < 0 else int(scenario["_seed"]),
            "sensor_noise": scenario["_sensor_noise"],
            "lights": list_landmarks("_light_m", **light),
            "turns": list_landmarks("_turn_m"),
            "stops": list_landmarks("_stop_m"),
            "limits": [limit, *list_landmarks("_next_limit_m", kmh=scenario["_next_limit_kmh"])]
            if scenario["_limit_kmh"] < ABSENT
            else [],
            "leads": [lead] if scenario["_lead_m"] < NOWHERE_M else [],
            "signals": {
                get_custom_name(name.removeprefix("_level_")): [(0, value)]
                for name, value in scenario.items()
                if name.startswith("_level_")
            },
            "missions": [{"start_m": start_m, "start_kmh": start_kmh} for start_m in starts_m],
        }
    )
