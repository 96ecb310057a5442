"""Write the tracks of a simulated motorway: python examples/motorway/make.py DIRECTORY"""

import sys
import tempfile
from pathlib import Path

import polars as pl

from gencl.driving.agent_file import AgentFile
from gencl.driving.inputs import KMH_PER_MPS
from gencl.driving.lanes.inputs import DECISION_LEAD_S
from gencl.files import write_files
from gencl.sumo.bridge import Bridge
from gencl.sumo.motorway import Motorway, format_scenario
from gencl.sumo.scenario import run_to_end, start_sumo

AGENT_FILE = AgentFile.load(Path(__file__).with_name("agent.yaml"))
MOTORWAY = Motorway(
    lane_count=2, flow_veh_h=1200, truck_share=0.25, limit_kmh=120, length_m=4000, vehicle_count=100
)
CAR_SPEEDS_KMH = (105, 115, 125, 135)
TRUCK_SPEED_KMH = 85
TRACK_COLUMNS = ("time_s", "vehicle", "road_position_m", "lane", "speed_kmh", "length_m")


def build_agent_file(speed_kmh: float, is_truck: bool = False) -> AgentFile:
    """Return AGENT_FILE with the desired speed `speed_kmh`."""
    # An agent's desired speed is inversely proportional to its usual limit.
    usual_limit_kmh = MOTORWAY.limit_kmh**2 / speed_kmh
    return AGENT_FILE.model_copy(update={"usual_limit_kmh": usual_limit_kmh, "truck": is_truck})


def simulate_tracks(motorway: Motorway = MOTORWAY, seed: int = 1) -> pl.DataFrame:
    """Return TRACK_COLUMNS for each vehicle and step. A position is that of the centre."""
    files = [*map(build_agent_file, CAR_SPEEDS_KMH), build_agent_file(TRUCK_SPEED_KMH, True)]
    # SUMO changes the lane index halfway through the manoeuvre.
    options = [f"--lanechange.duration={2 * DECISION_LEAD_S}", f"--seed={seed}", "--no-warnings"]
    rows = []
    with tempfile.TemporaryDirectory() as directory:
        write_files(Path(directory), format_scenario(motorway, TRUCK_SPEED_KMH))
        with start_sumo(Path(directory, "motorway.sumocfg"), options) as sumo:
            bridge = Bridge(sumo, files, seed=seed)

            def record_step() -> None:
                bridge.step()
                time_s = sumo.simulation.getTime()
                for vehicle_id in sumo.vehicle.getIDList():
                    length_m = sumo.vehicle.getLength(vehicle_id)
                    position_m = sumo.vehicle.getLanePosition(vehicle_id) - length_m / 2
                    lane = sumo.vehicle.getLaneIndex(vehicle_id)
                    speed_kmh = KMH_PER_MPS * sumo.vehicle.getSpeed(vehicle_id)
                    rows.append((time_s, vehicle_id, position_m, lane, speed_kmh, length_m))

            run_to_end(sumo, record_step)
    return pl.DataFrame(rows, TRACK_COLUMNS, orient="row")


if __name__ == "__main__":
    output_directory = Path(sys.argv[1])
    output_directory.mkdir(parents=True, exist_ok=True)
    simulate_tracks().write_csv(output_directory / "simulated.csv", float_precision=2)
