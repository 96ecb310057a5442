"""Long-term reliability (6.4): an agent drives alone around a loop with lights and turns."""

from pathlib import Path
from typing import Any

import numpy as np

from gencl.driving.inputs import PAST_LIGHT_M, SIGHT_M
from gencl.driving.lights import GREEN, RED
from gencl.driving.motion import find_line_crossings
from gencl.rules.primitives import STEP_S
from gencl.settings import read_yaml, validate_settings
from gencl.traffic.route import Route
from gencl.traffic.simulator import Trip, Vehicle, simulate_trips
from gencl.validation.events import STOP_THRESHOLD_KMH, find_events, is_waiting_at_light
from gencl.validation.incidents import NO_LOG, IncidentLog

LOOP_ROUTE_PATH = Path(__file__).with_name("loop.yaml")
DEPARTURE_TIMEOUT_S = 4
CYCLE_DRIFT_S = 0.037


def measure_reliability(
    vehicle: Vehicle, minutes: float, has_cycle_drift: bool = False, log: IncidentLog = NO_LOG
) -> dict[str, Any]:
    """Return the summary of a trip of `minutes` by `vehicle` around the loop.

    With equal cycles, an agent soon meets the same phases in every lap. With `has_cycle_drift`,
    each light's cycle is CYCLE_DRIFT_S longer than the previous light's, so it meets all phases.
    """
    route_fields = read_yaml(LOOP_ROUTE_PATH) | {"minutes": minutes}
    route = validate_settings(Route, route_fields, LOOP_ROUTE_PATH)
    if has_cycle_drift:
        lights = [
            light.model_copy(update={"cycle_s": (light.cycle_s or 0) + CYCLE_DRIFT_S * index})
            for index, light in enumerate(route.lights)
        ]
        route = route.model_copy(update={"lights": lights})
    (trip,) = simulate_trips(route, [vehicle])
    log.add_trip(trip)
    return summarize_trip(trip)


def summarize_trip(trip: Trip) -> dict[str, Any]:
    """Return the counts of lights, stops and violations in `trip`, and its stop distances."""
    speed_kmh = trip.columns["speed_kmh"]
    light = trip.columns["light"]
    distance_m = trip.columns["light_distance_m"]
    is_stopped = speed_kmh < STOP_THRESHOLD_KMH
    is_at_light = (distance_m < SIGHT_M) & (distance_m > -PAST_LIGHT_M)
    is_waiting = is_waiting_at_light(trip.columns)
    is_crossing = find_line_crossings(distance_m)

    # Count one stop for each light: the last position at which the vehicle stood during red.
    red_stop_steps = np.flatnonzero(is_stopped & is_at_light & (light == RED))
    light_indices = np.cumsum(is_crossing)[red_stop_steps]
    stop_distances_m = distance_m[red_stop_steps[np.diff(light_indices, append=-1) != 0]]

    # Table 15: each wait that ends on green, and whether the vehicle then departs in time.
    timeout_steps = round(DEPARTURE_TIMEOUT_S / STEP_S)
    green_steps = np.flatnonzero(is_waiting[:-1] & (light[1:] == GREEN))
    green_steps = green_steps[green_steps + timeout_steps < len(speed_kmh)]
    departure_count = sum(not is_stopped[step : step + timeout_steps].all() for step in green_steps)

    events = find_events(trip.columns)
    metrics = {
        "minutes": round(len(speed_kmh) * STEP_S / 60, 1),
        "lights_passed": int(is_crossing.sum()),
        "stops": len(stop_distances_m),
        "waits_for_green": len(green_steps),
        "left_on_green": departure_count,
        "red_lights_run": len(events["red_light"]),
        "stalls": len(events["stall"]),
        "missed_turns": int(trip.left_road),
        "collisions": len(events["collision"]),
    }
    if len(stop_distances_m):
        metrics["stop_distance_m"] = round(float(stop_distances_m.mean()), 2)
        metrics["stop_distance_sd_m"] = round(float(stop_distances_m.std()), 2)
    return metrics
