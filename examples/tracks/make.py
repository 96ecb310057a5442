"""Write small simulated track files in two layouts: python examples/tracks/make.py DIRECTORY"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

from gencl.driving.agent_file import COMMON_SENSE, AgentFile
from gencl.driving.lights import LightChange, compute_colour
from gencl.rules.tree import list_constants, replace_constants
from gencl.traffic.route import Light, Mission, Route
from gencl.traffic.simulator import Trip, Vehicle, simulate_trips

STOP_LINE_M = 3000
VEHICLE_LENGTH_M = 4.5
CYCLE_S = 40
RED_S = 12
# At the equator.
METRES_PER_DEGREE_LONGITUDE = 111_319
METRES_PER_DEGREE_LATITUDE = 110_574


def simulate_approaches(vehicle_count: int, spacing_m: float) -> list[Trip]:
    """Simulate common-sense agents with random cruising speeds, in one lane towards a light."""
    agent = AgentFile.load(COMMON_SENSE).build_agent()
    rule = agent.rules["urban_driving"]
    vehicles = []
    for speed_kmh in np.random.default_rng(0).normal(50, 4, vehicle_count):
        # The rule's last constant is the cruising speed.
        varied_rule = replace_constants(rule, [*list_constants(rule)[:-1], round(speed_kmh)])
        vehicles.append(Vehicle(agent.replace_rules({"urban_driving": varied_rule})))
    route = Route(
        length_m=STOP_LINE_M + 150,
        lights=[Light(at_m=STOP_LINE_M, cycle_s=CYCLE_S, red_s=RED_S)],
        missions=[
            Mission(start_m=STOP_LINE_M - 400 - index * spacing_m, start_kmh=40)
            for index in range(vehicle_count)
        ],
    )
    return simulate_trips(route, vehicles)


def build_track(trip: Trip) -> pl.DataFrame:
    """Return the positions of the vehicle's centre, on a road north-east through the origin."""
    offset_m = trip.position_m - VEHICLE_LENGTH_M / 2 - STOP_LINE_M
    return pl.DataFrame(
        {"time_s": np.arange(len(offset_m)) / 10, "x_m": 0.6 * offset_m, "y_m": 0.8 * offset_m}
    )


def write_junction(directory: Path) -> list[Trip]:
    """Write a camera recording: one long table of tracks, the stop line, and the signal at 2 Hz."""
    directory.mkdir(parents=True, exist_ok=True)
    trips = simulate_approaches(40, spacing_m=60)
    tracks = pl.concat(
        build_track(trip).with_columns(
            id=index, length_m=VEHICLE_LENGTH_M, kind=pl.lit("car" if index else "bus")
        )
        for index, trip in enumerate(trips)
    )
    tracks.filter(pl.col("y_m").abs() < 110).write_csv(directory / "tracks.csv", float_precision=2)
    (directory / "lines.csv").write_text(
        "arm,left_x,left_y,right_x,right_y,signal\nsouth,-2.4,1.8,2.4,-1.8,K1\n"
    )
    time_s = np.arange(0, 400, 0.5)
    colour_codes = compute_colour(LightChange.GREEN_TO_RED, RED_S, time_s % CYCLE_S)
    signal_states = pl.DataFrame({"time_s": time_s, "id": "K1", "state": colour_codes})
    signal_states.write_csv(directory / "signals.csv")
    return trips


def write_platoon(directory: Path) -> list[Trip]:
    """Write GPS logs: one file per car, in degrees, each starting 2 s after the previous one."""
    directory.mkdir(parents=True, exist_ok=True)
    trips = simulate_approaches(3, spacing_m=25)
    for index, trip in enumerate(trips):
        log = build_track(trip).select(
            timestamp=1.7e9 + pl.col("time_s"),
            lon=pl.col("x_m") / METRES_PER_DEGREE_LONGITUDE,
            lat=pl.col("y_m") / METRES_PER_DEGREE_LATITUDE,
        )
        log.slice(20 * index).write_csv(directory / f"car{index + 1}.csv", float_precision=8)
    return trips


if __name__ == "__main__":
    output_directory = Path(sys.argv[1])
    write_junction(output_directory / "junction")
    write_platoon(output_directory / "platoon")
