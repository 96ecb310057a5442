"""Generation of the simulated city's log files.

A drive is written as a raw log in the format of Appendix C. That format has no columns for speed
limits, stop signs or leads, so a drive with any of these is written as a recording table.
"""

from collections.abc import Sequence
from random import Random

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gencl.driving.inputs import KMH_PER_MPS, LOOKAHEAD_M
from gencl.files import build_file_stems
from gencl.recordings.drives import DRIVES_FILE
from gencl.recordings.lights import decode_colours
from gencl.recordings.paths import compute_landmark_distances
from gencl.recordings.raw_log import HEADER, LIGHT_PREFIX, SCENARIO_FILE
from gencl.rules.primitives import STEP_S
from gencl.traffic.city.driver import AdditiveDriver, Perception, SimulatedDriver
from gencl.traffic.city.plan import Plan
from gencl.traffic.city.trips import StepRecord, simulate_drive
from gencl.traffic.route import Landmark, Route

TURN_ARC_M = 20
PATH_RESOLUTION_M = 0.5
ROUTE_SPACING_M = 50_000  # Between the origins of routes, so that they do not overlap on the map.
SCENARIO_COLUMNS = ["hotspot", "change", "red_s", "x_m", "y_m"]
Doubles = NDArray[np.float64]


class RoadGeometry:
    """The path of a route in map coordinates, and the raw log's hotspot name for each light."""

    def __init__(self, route: Route, origin_m: float, first_light_number: int) -> None:
        self.route = route
        self.hotspots = [
            f"{LIGHT_PREFIX}{first_light_number + index:02}_INS"
            for index in range(len(route.lights))
        ]
        self.positions_m = np.arange(0, route.length_m, PATH_RESOLUTION_M)
        self.headings_degrees = np.zeros_like(self.positions_m)
        for turn in route.turns:
            progress = np.clip((self.positions_m - turn.at_m) / TURN_ARC_M + 0.5, 0, 1)
            self.headings_degrees += turn.degrees * progress
        # Points are complex numbers x + iy, and a heading of 0 points along the y axis.
        directions = 1j * np.exp(1j * np.radians(self.headings_degrees))
        self._points = origin_m + PATH_RESOLUTION_M * np.cumsum(directions)

    def compute_coordinates_m(self, position_m: Doubles) -> Doubles:
        """Return x and y, stacked on the first axis, at `position_m` along the route."""
        points = np.interp(position_m, self.positions_m, self._points)
        return np.array([np.real(points), np.imag(points)])


def generate_logs(plan: Plan) -> dict[str, str]:
    """Return file contents by path: each `<driver>/<drive>.tsv`, SCENARIO_FILE and DRIVES_FILE."""
    files = {}
    scenario_rows: list[tuple[object, ...]] = []
    drive_rows = []
    stems = build_file_stems([*plan.people, *plan.drives])
    for route_index, (drive_name, route) in enumerate(plan.generate_routes().items()):
        drive = plan.drives[drive_name]
        geometry = RoadGeometry(route, route_index * ROUTE_SPACING_M, len(scenario_rows) + 1)
        if drive.fits_raw_log:
            scenario_rows += _build_scenario_rows(geometry)
        for driver_name, traits in plan.people.items():
            driver_rng = Random(f"{plan.seed} {driver_name} {drive_name}")
            driver_class = AdditiveDriver if traits.adds_up else SimulatedDriver
            records = simulate_drive(driver_class(traits, driver_rng), route, drive.minutes)
            sensor_rng = np.random.default_rng(driver_rng.getrandbits(32))
            if drive.fits_raw_log:
                log = _build_raw_log(records, geometry, sensor_rng)
            else:
                log = _build_recording_table(records, route, sensor_rng)
            path = f"{stems[driver_name]}/{stems[drive_name]}.tsv"
            files[path] = log.write_csv(separator="\t", float_precision=2)
            drive_rows.append((stems[driver_name], stems[drive_name], drive.use))
    scenario = pl.DataFrame(scenario_rows, SCENARIO_COLUMNS, orient="row")
    drives = pl.DataFrame(drive_rows, ["driver", "drive", "use"], orient="row")
    files[SCENARIO_FILE] = scenario.write_csv(float_precision=2)
    files[DRIVES_FILE] = drives.write_csv()
    return files


def _build_scenario_rows(geometry: RoadGeometry) -> list[tuple[object, ...]]:
    """Return one row of SCENARIO_COLUMNS per light."""
    rows: list[tuple[object, ...]] = []
    for hotspot, light in zip(geometry.hotspots, geometry.route.lights, strict=True):
        x_m, y_m = geometry.compute_coordinates_m(np.array(light.at_m))
        rows.append((hotspot, light.change.value, light.red_s, float(x_m), float(y_m)))
    return rows


def _build_raw_log(
    records: list[StepRecord], geometry: RoadGeometry, rng: np.random.Generator
) -> pl.DataFrame:
    step_count = len(records)
    position_m, speed_mps, pedal = _stack_motion(records)
    # Until a light is triggered the index is -1, which selects the appended START hotspot at 0 m.
    hotspot_indices = np.array([record.triggered_light_index for record in records])
    hotspot_names = np.array([*geometry.hotspots, "START"])[hotspot_indices]
    hotspot_m = np.array([*(light.at_m for light in geometry.route.lights), 0])[hotspot_indices]
    x_m, y_m = geometry.compute_coordinates_m(position_m)
    hotspot_distance_m = np.hypot(*(geometry.compute_coordinates_m(hotspot_m) - [x_m, y_m]))
    heading_degrees = np.interp(position_m, geometry.positions_m, geometry.headings_degrees)
    curvature = np.interp(position_m, geometry.positions_m, np.gradient(geometry.headings_degrees))
    columns = (  # In the order of HEADER.
        np.arange(step_count) * STEP_S,
        x_m + rng.normal(0, 0.02, step_count),
        y_m + rng.normal(0, 0.02, step_count),
        np.full(step_count, 3.7),  # Z
        (heading_degrees + rng.normal(0, 0.3, step_count)) % 360,
        0.3 * np.gradient(speed_mps, STEP_S),  # Pitch
        np.zeros(step_count),  # Roll
        -curvature / 10,  # Steering wheel
        np.maximum(pedal, 0),  # Throttle
        np.maximum(-pedal, 0),  # Brake
        _measure_speed_kmh(speed_mps, rng),
        hotspot_names,
        np.copysign(hotspot_distance_m, position_m - hotspot_m),
    )
    return pl.DataFrame(dict(zip(HEADER, columns, strict=True)))


def _build_recording_table(
    records: list[StepRecord], route: Route, rng: np.random.Generator
) -> pl.DataFrame:
    step_count = len(records)
    position_m, speed_mps, pedal = _stack_motion(records)
    # Each field is an array over the steps.
    perceived = Perception._make(np.array([record.perception for record in records]).T)

    def compute_distances_m(landmarks: Sequence[Landmark]) -> Doubles:
        landmark_positions_m = np.array([landmark.at_m for landmark in landmarks])
        return compute_landmark_distances(position_m, landmark_positions_m)[1]

    has_lead = np.less(perceived.gap_m, LOOKAHEAD_M)
    has_light = np.less(perceived.light_distance_m, LOOKAHEAD_M)
    lead_speed_kmh = np.multiply(perceived.lead_speed_mps, KMH_PER_MPS)
    columns = {
        "time_s": np.arange(step_count) * STEP_S,
        "speed_kmh": _measure_speed_kmh(speed_mps, rng),
        "pedal": 100 * pedal,
        "light": np.where(has_light, perceived.light, np.nan),
        "light_distance_m": np.where(has_light, compute_distances_m(route.lights), np.nan),
        "turn_distance_m": compute_distances_m(route.turns),
        "lead_gap_m": np.where(has_lead, perceived.gap_m + rng.normal(0, 0.05, step_count), np.nan),
        "lead_speed_kmh": np.where(has_lead, lead_speed_kmh, np.nan),
        "speed_limit_kmh": perceived.limit_kmh if route.limits else np.full(step_count, np.nan),
        "stop_distance_m": compute_distances_m(route.stops),
    }
    return pl.DataFrame(columns, nan_to_null=True).with_columns(decode_colours(pl.col("light")))


def _stack_motion(records: list[StepRecord]) -> Doubles:
    """Return the position (m), speed (m/s) and pedal of `records`, with shape (3, steps)."""
    return np.array([(record.position_m, record.speed_mps, record.pedal) for record in records]).T


def _measure_speed_kmh(speed_mps: Doubles, rng: np.random.Generator) -> Doubles:
    """Return `speed_mps` in km/h, with sensor noise unless the car is at rest."""
    noise_kmh = np.where(speed_mps > 0.2, rng.normal(0, 0.15, len(speed_mps)), 0)
    return np.maximum(speed_mps * KMH_PER_MPS + noise_kmh, 0)
