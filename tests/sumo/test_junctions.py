import polars as pl
import pytest
from builders import build_agent_file
from guarded_agents import load_guarded
from sumo_networks import Flow, list_fringe_flows, write_config, write_grid
from sumo_scenarios import LIGHT_AT_B, format_vehicle, run_scenario, write_scenario

from gencl.sumo.bridge import Bridge
from gencl.sumo.scenario import run_to_end, start_sumo


def test_left_turners_clear_a_signalised_junction_when_it_turns_red(tmp_path):
    write_grid(tmp_path, "traffic_light", lane_count=1, shape=(1, 1))
    # The opposing flow leaves no gap, so the left-turners wait inside the junction until yellow.
    flows = [Flow("bottom0A0", "A0left0", 200), Flow("top0A0", "A0bottom0", 3000)]
    cycle_times_s = []

    def record_waiting(sumo, _):
        if sumo.edge.getLastStepHaltingNumber(":A0_8"):
            cycle_times_s.append(sumo.simulation.getTime() % 90)

    config_path = write_config(tmp_path, flows, duration_s=180)
    # A released agent has no safeguard that would ignore a light behind it.
    run_scenario(config_path, [build_agent_file()], record_waiting, ["--end", "180"])
    assert 40 < max(cycle_times_s) < 50  # Red lasts from 45 to 90 s.


@pytest.mark.parametrize("seed", [0, 1])
def test_grid_with_two_lanes_has_no_gridlock_and_no_collision(tmp_path, seed):
    write_grid(tmp_path, "traffic_light", lane_count=2, shape=(3, 1), length_m=100)
    config_path = write_config(tmp_path, list_fringe_flows(tmp_path, 300), 200, 0.25, seed)
    with start_sumo(config_path) as sumo:
        bridge = Bridge(sumo, list(map(load_guarded, ("sim_a", "sim_d"))), seed=seed)
        counts = run_to_end(sumo, bridge.step)
    assert counts["collisions"] == counts["teleports"] == counts["stuck"] == 0
    assert len(bridge.assigned) > 100


def test_agent_that_passes_at_yellow_does_not_brake_for_the_cross_traffic(tmp_path):
    traffic = format_vehicle("ac ce", 'departSpeed="desired" departPos="500"')
    traffic += format_vehicle("dc ca", 'departSpeed="0" departPos="-1"', vehicle_id="cross")
    config_path = write_scenario(
        tmp_path,
        dict.fromkeys(("ac", "ce", "dc", "ca"), 50),
        traffic.replace('id="cross" type="car"', 'id="cross"'),
        {"c": 'type="traffic_light"'},
    )

    def switch_lights(sumo, _):
        """Show a yellow of 1 s when the vehicle is 22 m from the line."""
        lights_ahead = sumo.vehicle.getNextTLS("v") if "v" in sumo.vehicle.getIDList() else ()
        for signal_id, _, distance_m, _ in lights_ahead:
            own, other = "Gr" if distance_m > 22 else "yr" if distance_m > 8 else "rG"
            links = sumo.trafficlight.getControlledLinks(signal_id)
            state = "".join(own if link[0][0] == "ac_0" else other for link in links)
            sumo.trafficlight.setRedYellowGreenState(signal_id, state)

    file = build_agent_file(signal={"when": "not green and light_ahead and braking_at_yellow < 3"})
    trip = run_scenario(
        config_path, [file], switch_lights, ["--end", "12"], types=["car"]
    ).build_recording()
    assert trip.filter(pl.col("light_distance_m") > 0)["light"][-1] == "red"
    assert trip["speed_kmh"].min() > 45


def test_agent_stops_first_at_a_signal_in_state_s(tmp_path):
    config_path = write_scenario(
        tmp_path, {"ab": 50, "bc": 50}, format_vehicle("ab bc"), LIGHT_AT_B, [(900, "s")]
    )
    bridge = run_scenario(config_path, [build_agent_file()])
    trip = bridge.build_recording()
    assert trip["light"].is_null().all()
    assert 0 < trip.filter(pl.col("speed_kmh") < 1)["stop_distance_m"].max() < 5
    assert trip["speed_kmh"][1:].diff().min() / 0.36 > -3


@pytest.mark.parametrize(
    ("attributes", "offset_m"), [("", 8), ('exceptions="passenger"', 0), ('vClasses="bus"', 0)]
)
def test_agent_stops_before_an_offset_stop_line(tmp_path, attributes, offset_m):
    config_path = write_scenario(
        tmp_path, {"ab": 50, "bc": 50}, format_vehicle("ab bc"), LIGHT_AT_B, [(900, "r")]
    )
    network_path = tmp_path / "n.net.xml"
    lane = '<lane id="ab_0"'
    offset = f'<stopOffset value="8" {attributes}/>'
    network_path.write_text(network_path.read_text().replace(lane, offset + lane))
    remaining_m = []

    def record_distance(sumo, _):
        remaining_m.append(sumo.lane.getLength("ab_0") - sumo.vehicle.getLanePosition("v"))

    run_scenario(config_path, [build_agent_file()], record_distance, ["--end", "50"])
    assert remaining_m[-1] == pytest.approx(offset_m + 3, abs=1)  # The rule stops 3 m short.


def test_run_counts_a_collision_inside_a_junction_a_stuck_vehicle_and_emergency_braking(tmp_path):
    write_grid(tmp_path, "priority", lane_count=1, shape=(1, 1))
    config_path = write_config(tmp_path, [], 1)
    routes = ("left0A0 A0right0", "bottom0A0 A0top0", "top0A0 A0left0")
    with start_sumo(config_path, ["--end", "140", "--collision.action", "warn"]) as sumo:
        for vehicle_id, route in zip("abc", routes, strict=True):
            sumo.route.add(vehicle_id, route.split())
            sumo.vehicle.add(vehicle_id, vehicle_id, departSpeed="10")
            sumo.vehicle.setSpeedMode(vehicle_id, 32)  # disables all of SUMO's checks
            sumo.vehicle.setSpeed(vehicle_id, 10)

        def brake_vehicle():
            if sumo.simulation.getTime() == 2:
                sumo.vehicle.setSpeed("c", 0)

        counts = run_to_end(sumo, brake_vehicle)
    assert (counts["collisions"], counts["stuck"], counts["emergency_braking"]) == (1, 1, 1)
