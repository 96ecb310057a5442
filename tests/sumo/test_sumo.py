import contextlib
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from builders import build_agent_file, observe_files, save_csv
from studies import run_command
from sumo_scenarios import (
    CLOSE_FOLLOWER,
    GRID_CONFIG,
    LIGHT_AT_B,
    format_vehicle,
    read_trip_infos,
    run_scenario,
    write_scenario,
)

from gencl.driving.agent_file import TrainingMetadata
from gencl.driving.envelope import Envelope
from gencl.driving.factors import Factors
from gencl.driving.noise import Noise
from gencl.errors import InputError
from gencl.sumo.bridge import Bridge
from gencl.sumo.lights import COLOUR_BY_STATE
from gencl.sumo.scenario import run_to_end, start_sumo
from gencl.sumo.sensors import LIGHT_COLUMN, LIGHT_DISTANCE_COLUMN
from gencl.traffic.route import Route
from gencl.traffic.simulator import Vehicle, simulate_trips
from gencl.validation.card import QUEUE_SIZE, START_UP_VEHICLE_COUNT, measure_card


def test_agent_speed_in_sumo_matches_the_traffic_simulator(tmp_path):
    config_path = write_scenario(
        tmp_path,
        dict.fromkeys(("ab", "bc", "cd", "ce"), 50),
        format_vehicle("ab bc cd", 'departPos="12" departSpeed="0"'),
        LIGHT_AT_B,
        phases=((20, "G"), (3, "y"), (10, "r"), (1.5, "u"), (99, "G")),
    )
    trip = run_scenario(config_path, [build_agent_file()]).build_recording()
    assert trip["light"].drop_nulls().unique().len() == 4
    assert trip["turn_distance_m"].min() < 0
    speeds_kmh = trip["speed_kmh"].to_numpy()
    positions_m = 12 + np.r_[0, np.cumsum(speeds_kmh[1:] + speeds_kmh[:-1]) / 72]
    light_position_m = np.nanmedian(positions_m + trip["light_distance_m"].to_numpy())
    turn_position_m = np.nanmedian(positions_m + trip["turn_distance_m"].to_numpy())
    assert (light_position_m, turn_position_m) == pytest.approx((300, 600), abs=5)

    route = Route(
        length_m=880,
        lights=[{"at_m": light_position_m, "cycle_s": 99, "offset_s": 20}],
        turns=[{"at_m": turn_position_m}],
        missions=[{"start_m": 12}],
    )
    (expected_trip,) = simulate_trips(route, [Vehicle(build_agent_file().build_agent())])
    expected_kmh = expected_trip.columns["speed_kmh"]
    assert expected_kmh[100:].min() < 1
    assert np.sqrt(np.mean((speeds_kmh[: len(expected_kmh)] - expected_kmh) ** 2)) < 0.5


def test_cruise_only_agent_does_not_collide_and_its_out_of_range_steps_are_counted():
    envelope = Envelope(ranges={"speed_kmh": (0, 60)}, cruise_kmh=50)
    training = TrainingMetadata(
        study="s", simulated=True, seed=0, episodes=1, minutes=1, envelope=envelope
    )
    cruise_only = build_agent_file(signal=None, bend=None, queue=None).model_copy(
        update={"training": training}
    )
    with start_sumo(GRID_CONFIG, ["--end", "200", "--no-warnings"]) as sumo:
        bridge = Bridge(sumo, [cruise_only, build_agent_file()], share=0.5)
        statistics = run_to_end(sumo, bridge.step)
        departure_count = int(sumo.simulation.getParameter("", "stats.vehicles.inserted"))
    assert statistics["collisions"] == statistics["teleports"] == 0
    assert 0.3 < len(bridge.assigned) / departure_count < 0.7
    assert bridge.tally.overruled < 0.03 * bridge.tally.driven
    assert 0 < bridge.tally.outside < bridge.tally.driven


def test_recording_of_sumo_drivers_yields_episodes(tmp_path):
    with start_sumo(GRID_CONFIG, ["--end", "150"]) as sumo:
        bridge = Bridge(sumo, record=True)
        run_to_end(sumo, bridge.step)
    table = bridge.build_recording()
    observation = observe_files(save_csv(tmp_path, table))
    assert not bridge.assigned
    assert observation.episodes.drivers == ["car"]
    assert all(map(observation.episodes.has_values, ("light", "turn_distance_m", "lead_gap_m")))
    assert sum(observation.dropped_row_counts.values()) < 0.02 * len(table)


def test_saturation_flow_in_sumo_matches_the_agent_card(tmp_path):
    flow = '<flow id="f" type="car" end="60" period="2" departSpeed="max" from="ab" to="bz"/>'
    config_path = write_scenario(
        tmp_path, {"ab": 50, "bz": 50}, flow, LIGHT_AT_B, phases=((90, "r"), (900, "G"))
    )
    crossing_times_s = []

    def record_crossings(sumo, _):
        while len(crossing_times_s) < sumo.edge.getLastStepVehicleNumber("bz"):
            crossing_times_s.append(sumo.simulation.getTime())

    bridge = run_scenario(config_path, [CLOSE_FOLLOWER], record_crossings, ["--end", "150"])
    discharge_s = crossing_times_s[QUEUE_SIZE - 1] - crossing_times_s[START_UP_VEHICLE_COUNT - 1]
    flow_veh_h = 3600 * (QUEUE_SIZE - START_UP_VEHICLE_COUNT) / discharge_s
    card = measure_card([CLOSE_FOLLOWER.add_default_rules().build_agent()])
    assert flow_veh_h == pytest.approx(card["saturation_flow_veh_h"], rel=0.03)
    assert flow_veh_h > 2200
    assert bridge.tally.overruled < 0.01 * bridge.tally.driven


@pytest.mark.parametrize(("step_s", "share"), [(0.1, 1), (0.5, 0.999), (1, 1)])
def test_free_vehicle_follows_the_limit_with_no_time_loss_and_keeps_its_type(
    tmp_path, step_s, share
):
    file = build_agent_file().model_copy(
        update={"factors": Factors(speed=1.2), "chance": Noise(speed=0.03)}
    )
    for limit_kmh in (30, 50, 70):
        config_path = write_scenario(
            tmp_path, {"az": limit_kmh}, format_vehicle("az"), step_s=step_s
        )
        speeds_kmh = run_scenario(config_path, [file], share=share).build_recording()["speed_kmh"]
        assert speeds_kmh.mean() == pytest.approx(1.2 * limit_kmh, rel=0.03)
        assert speeds_kmh.std() > 0.2
        (trip_info,) = read_trip_infos(tmp_path)
        assert abs(float(trip_info["timeLoss"])) < 1
        assert trip_info["vType"] == "car"


def test_mixed_traffic_leaves_sumo_drivers_and_trip_types_unchanged(tmp_path):
    sumo_driver_parameters = set()

    def record_parameters(sumo, bridge):
        for vehicle_id in set(sumo.vehicle.getIDList()) - set(bridge.assigned):
            sumo_driver_parameters.add(
                (sumo.vehicle.getTau(vehicle_id), sumo.vehicle.getMinGap(vehicle_id))
            )

    options = ["--end", "150", "--tripinfo-output", str(tmp_path / "trips.xml"), "--no-warnings"]
    bridge = run_scenario(GRID_CONFIG, [build_agent_file()], record_parameters, options, share=0.5)
    assert sumo_driver_parameters == {(1, 2.5)}
    agent_trips = [trip for trip in read_trip_infos(tmp_path) if trip["id"] in bridge.assigned]
    assert {trip["vType"] for trip in agent_trips} == {"car"}


def test_agent_stops_once_at_a_stop_sign(tmp_path):
    edges = {"dc": 'priority="1" speed="13.9"'}
    edges |= dict.fromkeys(("ac", "ce"), 'priority="9" speed="13.9"')
    config_path = write_scenario(
        tmp_path, edges, format_vehicle("dc ce"), {"c": 'type="priority_stop"'}
    )
    trip = run_scenario(config_path, [build_agent_file()]).build_recording()
    standstill = trip.filter(pl.col("speed_kmh") < 1)
    assert 0 < standstill["stop_distance_m"].min() <= standstill["stop_distance_m"].max() < 5
    # The rows at standstill span no more than their total duration, so they are consecutive.
    span_s = standstill["time_s"].max() - standstill["time_s"].min()
    assert 1 < span_s < len(standstill) / 10 + 0.1 < 4


def test_light_inputs_match_sumo_after_rerouting_and_signal_changes():
    exit_edges = ("C0right0", "A2top0", "A1left1", "B0bottom1")
    actual, expected = [], []

    def record_lights(sumo, sensors):
        all_inputs = sensors.read_inputs(refresh_limits=False)
        for vehicle_id, inputs in zip(sensors.vehicle_ids, all_inputs, strict=True):
            lights_ahead = sumo.vehicle.getNextTLS(vehicle_id)
            if not lights_ahead or sumo.vehicle.getLaneID(vehicle_id)[0] == ":":
                continue
            _, _, distance_m, state = lights_ahead[0]
            if distance_m < 149 and inputs[LIGHT_DISTANCE_COLUMN] >= 0:
                actual.append((inputs[LIGHT_COLUMN], inputs[LIGHT_DISTANCE_COLUMN]))
                expected.append((COLOUR_BY_STATE[ord(state)], distance_m))

    def reroute_vehicles(sumo, vehicle_ids, target_edge):
        for vehicle_id in vehicle_ids:
            position_m = sumo.vehicle.getLanePosition(vehicle_id)
            if 0 < position_m < 120 and sumo.vehicle.getNextTLS(vehicle_id):
                with contextlib.suppress(sumo.TraCIException):  # The target may be unreachable.
                    sumo.vehicle.changeTarget(vehicle_id, target_edge)

    def handle_step(sumo, bridge):
        if bridge.sensors.vehicle_ids:
            record_lights(sumo, bridge.sensors)
        step = round(sumo.simulation.getTime() * 10)
        if step % 50 == 0:
            target_edge = exit_edges[step // 50 % len(exit_edges)]
            reroute_vehicles(sumo, bridge.sensors.vehicle_ids, target_edge)
        if step == 600:
            for signal_id in ("A0", "B1"):
                sumo.trafficlight.setRedYellowGreenState(signal_id, "r" * 20)

    run_scenario(GRID_CONFIG, [build_agent_file()], handle_step, ["--end", "120", "--no-warnings"])
    assert len(actual) > 5000
    np.testing.assert_allclose(actual, expected, rtol=0, atol=0.1)


def test_removed_vehicle_is_released_and_parking_is_not_recorded(tmp_path):
    stop = '<stop lane="ab_0" endPos="250" duration="60" parking="true"/>'
    traffic = format_vehicle("ab bc", 'departPos="100"', stop)
    traffic += format_vehicle("ab bc", vehicle_id="removed")

    def remove_vehicle(sumo, _):
        if sumo.simulation.getTime() == 5:
            sumo.vehicle.remove("removed")

    config_path = write_scenario(tmp_path, {"ab": 50, "bc": 50}, traffic)
    bridge = run_scenario(config_path, [build_agent_file()], remove_vehicle)
    trips = (
        bridge.build_recording()
        .group_by("drive")
        .agg(end_time_s=pl.max("time_s"), standstill_steps=(pl.col("speed_kmh") < 1).sum())
    )
    assert trips.filter(drive="simulated removed")["end_time_s"].item() == 5
    assert bridge.tally.overruled > 0  # SUMO brakes for the scheduled stop.
    assert trips["end_time_s"].max() > 90
    assert trips["standstill_steps"].max() < 20


@pytest.mark.parametrize("netconvert_options", ["", "--lefthand"])
def test_agent_slows_for_a_u_turn_in_right_and_left_hand_traffic(tmp_path, netconvert_options):
    config_path = write_scenario(
        tmp_path,
        {"ab": 50, "ba": 50},
        format_vehicle("ab ba"),
        netconvert_options=netconvert_options,
    )
    trip = run_scenario(config_path, [build_agent_file()]).build_recording()
    assert trip.filter(pl.col("turn_distance_m").abs() < 3)["speed_kmh"].max() < 30


def test_custom_signal_requires_a_constant_or_a_function(tmp_path):
    config_path = write_scenario(tmp_path, {"ac": 50}, format_vehicle("ac"))
    file = build_agent_file(own_inputs=["given_rain"], road="0.3 * (50 - 20 * rain - speed)")
    with pytest.raises(InputError, match="--signal rain=0"):
        run_scenario(config_path, [file])
    for rain in (1, lambda vehicle_id: float(vehicle_id == "v")):
        trip = run_scenario(config_path, [file], signals={"rain": rain}).build_recording()
        assert trip["speed_kmh"][-1] == pytest.approx(30, abs=0.5)


@pytest.mark.parametrize(
    ("options", "message"), [(["--mesosim"], "mesosim"), (["--step-length", "2"], r"0\.01 to 1")]
)
def test_unsupported_sumo_options_are_rejected(tmp_path, options, message):
    config_path = write_scenario(tmp_path, {"ab": 50}, format_vehicle("ab"))
    with start_sumo(config_path, options) as sumo, pytest.raises(InputError, match=message):
        Bridge(sumo, [build_agent_file()])


def test_command_reports_an_unknown_vehicle_type_without_a_traceback(tmp_path):
    config_path = write_scenario(tmp_path, {"ab": 50}, format_vehicle("ab"))
    build_agent_file().save(tmp_path / "a.yaml")
    arguments = ["sumo", config_path, "--agents", "a.yaml", "--type", "cra"]
    process = run_command("gencl", *arguments, cwd=tmp_path, check=False)
    assert process.returncode != 0
    assert "types were: car" in process.stdout
    assert "Traceback" not in process.stdout


def test_agent_sees_a_light_and_a_lower_limit_from_its_sight_distance(tmp_path):
    config_path = write_scenario(
        tmp_path,
        {"ze": 126, "ec": 126, "cb": 126, "ba": 54},
        format_vehicle("ze ec cb ba", 'departPos="2600" departSpeed="desired"'),
        LIGHT_AT_B,
        [(1000, "G")],
    )
    sign = {
        "parent": "road",
        "when": "next_limit_kmh < speed_limit_kmh",
        "do": "reach(next_limit_kmh, next_limit_distance_m)",
    }
    file = build_agent_file(format=2, sign=sign).model_copy(update={"usual_limit_kmh": 50})
    table = run_scenario(config_path, [file]).build_recording()
    assert table["light_distance_m"].max() == pytest.approx(490, abs=5)
    assert table.filter(pl.col("speed_limit_kmh") < 60)["speed_kmh"][0] == pytest.approx(54, abs=2)
    assert table["speed_kmh"][1:].diff().min() / 0.36 > -1.3


def test_device_that_controls_the_speed_is_rejected_by_name(tmp_path):
    config_path = write_scenario(tmp_path, {"ab": 50}, format_vehicle("ab"))
    with pytest.raises(InputError, match="has the glosa device"):
        run_scenario(config_path, [build_agent_file()], options=["--device.glosa.probability=1"])


@pytest.mark.parametrize("arrival", ["200", "-50", "random", "center", "max"])
def test_detectors_and_trips_count_agents_under_the_original_type(tmp_path, arrival):
    flow = (
        '<flow id="f" type="car" end="60" period="3" departSpeed="max" from="ab" to="bc"'
        f' arrivalPos="{arrival}"/>'
    )
    config_path = write_scenario(tmp_path, {"ab": 50, "bc": 50}, flow, step_s=0.5)
    detector_path = tmp_path / "detector.xml"
    detector_path.write_text(
        '<additional><inductionLoop id="d" lane="ab_0" pos="100" vTypes="car" file="counts.xml"/>'
        "</additional>"
    )
    options = ["-a", str(detector_path)]
    bridge = run_scenario(config_path, [build_agent_file()], options=options, share=0.5)
    assert 4 < len(bridge.assigned) < 16
    assert [trip["vType"] for trip in read_trip_infos(tmp_path)] == ["car"] * 20
    intervals = ElementTree.parse(tmp_path / "counts.xml").iter("interval")
    assert sum(int(interval.get("nVehContrib")) for interval in intervals) == 20
