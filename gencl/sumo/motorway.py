"""Drive a population on a plain motorway with the recorded demand, beside SUMO's drivers."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np

from gencl.driving.agent_file import AgentFile
from gencl.driving.inputs import KMH_PER_MPS
from gencl.driving.lanes.inputs import MIN_TRUCK_LENGTH_M, NEIGHBOUR_RANGE_M, SIDES
from gencl.files import write_files
from gencl.observer.episodes import Episodes
from gencl.observer.lane_changes import DECISION
from gencl.rules.primitives import STEP_S
from gencl.sumo.bridge import Bridge
from gencl.sumo.scenario import run_to_end, start_sumo
from gencl.traffic.road import CAR_LENGTH_M
from gencl.training.lane_changes import select_main_vehicles

SIMULATION_STEP_S = 0.2
TRUCK_LIMIT_KMH = 90  # For SUMO's own truck drivers. Agents have their own top speeds.
MIN_FOLLOWER_KMH = 5
MIN_FLOW_VEH_H = 200

Figures = dict[str, float]  # For the cars.


class Motorway(NamedTuple):
    lane_count: int
    flow_veh_h: float
    truck_share: float
    limit_kmh: float
    length_m: float = 6000
    vehicle_count: int = 200


def compare_motorway_traffic(
    files: Sequence[AgentFile], episodes: Episodes, seed: int
) -> dict[str, Figures]:
    """Return the figures of `episodes`, and of the agents and SUMO's drivers in their demand."""
    limit_kmh = max(file.usual_limit_kmh or 0 for file in files)
    motorway = estimate_motorway(episodes, limit_kmh)
    return {
        "observed": measure_recorded_figures(episodes),
        "agents": simulate_motorway(motorway, files, seed),
        "sumo": simulate_motorway(motorway, (), seed),
    }


def estimate_motorway(episodes: Episodes, limit_kmh: float) -> Motorway:
    """Return the road and the demand that `episodes` show.

    A lane's density is the maximum-likelihood estimate for exponential spacings, which are censored
    at NEIGHBOUR_RANGE_M.
    """
    lanes, speeds_kmh = episodes.get_values("lane"), episodes.get_values("speed_kmh")
    spacings_m = np.fmin(episodes.get_values("lead_gap_m") + CAR_LENGTH_M, NEIGHBOUR_RANGE_M)
    reachable = [
        lanes[episodes.get_values(f"has_{side}_lane") == 1] + SIDES[side] for side in SIDES
    ]
    through_lanes = np.intersect1d(np.concatenate(reachable), lanes)
    flow_veh_h = 0.0
    for is_in_lane in lanes == through_lanes[:, None]:
        lead_count = (spacings_m[is_in_lane] < NEIGHBOUR_RANGE_M).sum()
        density_veh_km = 1000 * lead_count / spacings_m[is_in_lane].sum()
        flow_veh_h += density_veh_km * speeds_kmh[is_in_lane].mean()
    is_truck = episodes.get_values("length_m") >= MIN_TRUCK_LENGTH_M
    truck_share = float(speeds_kmh[is_truck].sum() / speeds_kmh.sum())
    return Motorway(
        len(through_lanes), max(float(flow_veh_h), MIN_FLOW_VEH_H), truck_share, limit_kmh
    )


def measure_recorded_figures(episodes: Episodes) -> Figures:
    """Return the figures of the steps that lane-change rules are learned from."""
    cars = select_main_vehicles(episodes)
    decisions, speeds_kmh = cars.get_values(DECISION), cars.get_values("speed_kmh")
    crossings = np.flatnonzero(np.diff(cars.get_values("lane")) != 0) + 1
    crossings = np.setdiff1d(crossings, cars.index["steps"].cum_sum())
    distance_km = speeds_kmh[~np.isnan(decisions)].sum() * STEP_S / 3600
    return _summarize_figures(
        np.nansum(np.abs(decisions)) / distance_km,
        cars.get_values("has_left_lane") == 0,
        speeds_kmh,
        cars.get_values("follower_gap_m")[crossings],
        cars.get_values("follower_speed_kmh")[crossings],
    )


def simulate_motorway(motorway: Motorway, files: Sequence[AgentFile], seed: int) -> Figures:
    """Return the figures of one run, with SUMO's drivers if there are no `files`."""
    samples = []  # The lane index and the speed in m/s of each car in each step.
    with tempfile.TemporaryDirectory() as directory:
        changes_path = Path(directory, "changes.xml")
        write_files(
            Path(directory),
            format_scenario(motorway, 2 * TRUCK_LIMIT_KMH if files else TRUCK_LIMIT_KMH),
        )
        options = ["--seed", str(seed), "--lanechange-output", str(changes_path), "--no-warnings"]
        with start_sumo(Path(directory, "motorway.sumocfg"), options) as sumo:
            bridge = Bridge(sumo, files, seed=seed)

            def handle_step() -> None:
                bridge.step()
                samples.extend(_read_cars(sumo))

            collision_count = run_to_end(sumo, handle_step)["collisions"]
        changes = ElementTree.parse(changes_path).findall("change")
    followers = [
        [
            float(change.attrib[key].replace("None", "nan"))
            for key in ("followerGap", "followerSpeed")
        ]
        for change in changes
        if change.attrib["id"].startswith("car")
    ]
    gaps_m, follower_mps = np.reshape(followers, (-1, 2)).T
    lane_indices, speeds_mps = np.transpose(samples)
    return _summarize_figures(
        len(followers) / (speeds_mps.sum() * SIMULATION_STEP_S / 1000),
        lane_indices == motorway.lane_count - 1,
        KMH_PER_MPS * speeds_mps,
        gaps_m,
        KMH_PER_MPS * follower_mps,
    ) | {"collisions": collision_count}


def format_scenario(motorway: Motorway, truck_limit_kmh: float) -> dict[str, str]:
    """Return the text of each file of a scenario with Poisson arrivals, by file name."""
    lane_count, flow_veh_h, truck_share, limit_kmh, length_m, vehicle_count = motorway
    lanes = "".join(
        f'<lane id="road_{index}" index="{index}" speed="{limit_kmh / KMH_PER_MPS}"'
        f' length="{length_m}" shape="0,{3.5 * index} {length_m},{3.5 * index}"/>'
        for index in range(lane_count)
    )
    junctions = "".join(
        f'<junction id="{name}" type="dead_end" x="{x_m}" y="0" incLanes="" intLanes=""/>'
        for name, x_m in (("start", 0), ("end", length_m))
    )
    end_s = 3600 * vehicle_count / flow_veh_h
    flows = "".join(
        f'<flow id="{name}" type="{name}" route="road" end="{end_s:.0f}"'
        f' period="exp({share * flow_veh_h / 3600})" departLane="{lane}" departSpeed="max"/>'
        for name, share, lane in (("car", 1 - truck_share, "random"), ("truck", truck_share, "0"))
        if share > 0
    )
    return {
        "motorway.net.xml": '<net version="1.20"><edge id="road" from="start" to="end">'
        f"{lanes}</edge>{junctions}</net>",
        "motorway.rou.xml": '<routes><vType id="car"/><vType id="truck" vClass="truck" length="14"'
        f' maxSpeed="{truck_limit_kmh / KMH_PER_MPS}"/><route id="road" edges="road"/>'
        f"{flows}</routes>",
        "motorway.sumocfg": '<configuration><net-file value="motorway.net.xml"/>'
        '<route-files value="motorway.rou.xml"/>'
        f'<step-length value="{SIMULATION_STEP_S}"/></configuration>',
    }


def _read_cars(sumo: Any) -> list[tuple[int, float]]:
    return [
        (sumo.vehicle.getLaneIndex(vehicle_id), sumo.vehicle.getSpeed(vehicle_id))
        for vehicle_id in sumo.vehicle.getIDList()
        if vehicle_id.startswith("car")
    ]


def _summarize_figures(
    changes_per_km: float,
    is_in_left_lane: np.ndarray,
    speeds_kmh: np.ndarray,
    follower_gaps_m: np.ndarray,
    follower_speeds_kmh: np.ndarray,
) -> Figures:
    figures = {
        "changes_per_km": changes_per_km,
        "left_lane_share": is_in_left_lane.mean(),
        "speed_kmh": speeds_kmh.mean(),
    }
    has_follower = (follower_speeds_kmh > MIN_FOLLOWER_KMH) & (follower_gaps_m < NEIGHBOUR_RANGE_M)
    if has_follower.any():
        time_gaps_s = (
            KMH_PER_MPS * follower_gaps_m[has_follower] / follower_speeds_kmh[has_follower]
        )
        figures["follower_time_gap_p10_s"] = np.percentile(time_gaps_s, 10)
    return {name: round(float(value), 2) for name, value in figures.items()}
