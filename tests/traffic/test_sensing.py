import numpy as np
import pytest
from builders import build_agent, build_agent_file

from gencl.driving.environment import STANDING_REFERENCE, build_road_environment
from gencl.driving.inputs import ABSENT, compute_sight_m
from gencl.driving.lights import RED_YELLOW
from gencl.driving.sensor_noise import STD_BY_INPUT, build_sensor_noise_program
from gencl.engine.batch import EpisodeBatch, RolloutInput
from gencl.traffic.route import Route
from gencl.traffic.simulator import Vehicle, build_trip_table, simulate_trips
from gencl.traffic.slot_allocator import SlotAllocator

COASTING = {"road": "0", "signal": None, "bend": None, "queue": None}


def simulate_trip(route, **contexts):
    """Return the trip of an agent that keeps its speed, unless `contexts` change that."""
    vehicle = Vehicle(build_agent(**COASTING | contexts))
    return simulate_trips(Route(**route), [vehicle])[0]


@pytest.mark.parametrize(("speed_kmh", "expected_m"), [(50, 150), (90, 250), (144, 640)])
def test_inputs_are_supplied_from_the_sight_distance(speed_kmh, expected_m):
    route = {key: [{"at_m": 800}] for key in ("lights", "turns", "stops")} | {
        "length_m": 800,
        "leads": [{"at_m": 0, "gap_m": 800, "speeds_kmh": [0] * 100}],
        "missions": [{"start_kmh": speed_kmh}],
    }
    trip = simulate_trip(route)
    assert compute_sight_m(speed_kmh) == pytest.approx(expected_m)
    for name in ("light_distance_m", "turn_distance_m", "stop_distance_m", "lead_gap_m"):
        assert expected_m - 4.1 < np.nanmax(trip.columns[name]) <= expected_m + 0.01


@pytest.mark.parametrize(("loop", "limit_position_m"), [(False, 900), (True, 900), (True, 0)])
def test_agent_reaches_the_next_limit_at_its_sign(loop, limit_position_m):
    limits = [(100, 100), (850, 100), (limit_position_m, 30)]
    route = {
        "length_m": 1000,
        "loop": loop,
        "minutes": 1,
        "limits": [{"at_m": at_m, "kmh": kmh} for at_m, kmh in limits],
        "missions": [{"start_m": 200, "start_kmh": 100}],
    }
    trip = simulate_trip(route, road="min(0, reach(next_limit_kmh, next_limit_distance_m))")
    sign_m = limit_position_m or 1000
    positions_m = [sign_m - 315, sign_m - 290, sign_m]
    speeds_kmh = np.interp(positions_m, trip.position_m, trip.columns["speed_kmh"])
    assert speeds_kmh == pytest.approx([100, 97, 30], abs=1)
    assert "next_limit_kmh" not in trip.to_table("drive").columns


def test_next_limit_is_absent_before_the_end_of_a_limit():
    route = {
        "length_m": 300,
        "limits": [{"at_m": 0, "kmh": 50}, {"at_m": 100, "kmh": None}],
        "missions": [{"start_kmh": 50}],
    }
    trip = simulate_trip(route, road=f"min(next_limit_kmh, next_limit_distance_m) - {ABSENT}")
    assert (trip.columns["speed_kmh"] == 50).all()


def test_custom_signal_may_be_named_like_the_next_limit():
    file = build_agent_file(own_inputs=["given_next_limit_kmh"], road="next_limit_kmh - speed")
    route = Route(length_m=200, signals={"next_limit_kmh": [[0, 20]]}, sensor_noise=1)
    table = build_trip_table(simulate_trips(route, [Vehicle.from_file(file)]))
    assert table["speed_kmh"][-1] == pytest.approx(20, abs=0.1)
    assert set(table["next_limit_kmh"]) == {20}


@pytest.mark.parametrize("vehicle_count", [1, 5])
def test_light_timeout_is_independent_of_the_queue_length(vehicle_count):
    light = {"at_m": 100, "change": "red_to_green", "trigger_m": 0, "patience_s": 10}
    route = Route(length_m=200, minutes=0.3, lights=[light])
    trips = simulate_trips(route, [Vehicle(build_agent(**COASTING))] * vehicle_count)
    assert np.argmax(trips[0].columns["light"] == RED_YELLOW) == pytest.approx(100, abs=1)


def test_sensor_noise_is_white_and_skips_absent_inputs():
    names = list(STD_BY_INPUT)
    allocator = SlotAllocator([build_sensor_noise_program("2")], names, names)
    vehicle_ids = np.array([allocator.allocate_vehicle(0) for _ in range(2)], np.int32)
    inputs = np.repeat(np.float32([[50], [ABSENT]]), len(names), axis=1)
    errors = np.array([allocator.run_step(vehicle_ids, inputs) - inputs for _ in range(5000)])
    assert not errors[:, 1].any()
    normalized = errors[:, 0] / list(STD_BY_INPUT.values())
    assert normalized.std(axis=0) == pytest.approx(2, rel=0.05)
    assert normalized.mean(axis=0) == pytest.approx(0, abs=0.1)
    correlations = np.corrcoef(np.hstack([normalized[1:], normalized[:-1]]).T)
    assert correlations == pytest.approx(np.eye(2 * len(names)), abs=0.1)


def test_sensor_noise_is_the_same_on_a_route_and_in_an_environment():
    road = "0.2 * (gap - 30) - 0.2 * closing_speed"
    lead = {"at_m": 0, "gap_m": 30, "speeds_kmh": [36] * 21}
    route = {"length_m": 190, "leads": [lead], "missions": [{"start_kmh": 36}]}
    trip = simulate_trip(route | {"sensor_noise": 1}, road=road)
    assert trip.columns["speed_kmh"].std() > 0.02
    assert (trip.columns["lead_speed_kmh"] == 36).all()

    steps = np.arange(len(trip.position_m))
    channels = {"rear_m": 30.0 + steps, "true_kmh": np.full(len(steps), 36.0)}
    batch = EpisodeBatch([RolloutInput(channels, {"speed_kmh": 36})])
    environment = build_road_environment(batch, STANDING_REFERENCE, {"true_m": "rear_m + lag_m"})
    noise = build_sensor_noise_program("1", {"lead_gap_m": "true_m", "lead_speed_kmh": "true_kmh"})
    engine = environment.build_engine({**noise, **trip.vehicle.agent.build_program()})
    (gaps_m,) = engine.trace_variables("true_m")["true_m"]
    assert gaps_m == pytest.approx(trip.columns["lead_gap_m"], abs=1e-3)
