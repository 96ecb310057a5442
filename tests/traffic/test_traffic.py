import numpy as np
import pytest
from builders import build_agent, build_agent_file, observe_files, save_csv

from gencl.driving.lights import RED, RED_YELLOW, YELLOW
from gencl.errors import InputError
from gencl.settings import validate_settings
from gencl.traffic.route import Route
from gencl.traffic.simulator import Vehicle, build_trip_table, simulate_trips
from gencl.training.replay import replay_episodes
from gencl.validation.reliability import summarize_trip

CAUTIOUS_VEHICLE = Vehicle(build_agent(), "cautious")
TOWN_ROUTE = {
    "length_m": 900,
    "lights": [{"at_m": 300, "trigger_m": 60}],
    "turns": [{"at_m": 600}],
}


def build_vehicle_with_default_following(cruise_kmh):
    agent_file = build_agent_file(road=f"0.2 * ({cruise_kmh} - speed)", queue=None)
    return Vehicle.from_file(agent_file.add_default_rules())


def test_light_changes_at_trigger_distance_and_agent_waits_for_green():
    (trip,) = simulate_trips(Route(**TOWN_ROUTE), [CAUTIOUS_VEHICLE])
    light = trip.columns["light"]
    distance_m = trip.columns["light_distance_m"]
    assert distance_m[np.argmax(light == YELLOW)] == pytest.approx(60, abs=1.5)
    assert [(light == colour).sum() for colour in (YELLOW, RED, RED_YELLOW)] == [30, 100, 15]
    assert trip.columns["speed_kmh"][light == RED_YELLOW].max() < 2
    assert distance_m[light == RED_YELLOW].min() > 0
    assert trip.position_m[-1] == pytest.approx(900, abs=2)


def test_fixed_cycle_repeats_without_trigger():
    route = Route(length_m=200, minutes=1, lights=[{"at_m": 100, "cycle_s": 25, "offset_s": 2}])
    (trip,) = simulate_trips(route, [Vehicle(build_agent(road="0"))])
    # The colour code increases three times per cycle, first from green to yellow.
    last_green_steps = np.flatnonzero(np.diff(trip.columns["light"]) == 1)[::3]
    assert last_green_steps.tolist() == [19, 269, 519]


def test_replay_of_simulated_trip_reproduces_its_speeds(tmp_path):
    fast_vehicle = Vehicle(build_agent(road="0.3 * (60 - speed)"), "fast")
    table = build_trip_table(simulate_trips(Route(**TOWN_ROUTE), [CAUTIOUS_VEHICLE, fast_vehicle]))
    episodes = observe_files(save_csv(tmp_path, table)).episodes
    assert episodes.has_values("lead_gap_m")
    assert set(table["context"]) == {"road", "signal", "bend", "queue"}
    replays = replay_episodes(CAUTIOUS_VEHICLE.agent, episodes.filter(driver="cautious"))
    assert len(replays) > 0
    for replay in replays:
        assert replay.speed_kmh == pytest.approx(replay.recorded["speed_kmh"], abs=0.4)


def test_agents_with_default_following_rule_share_loop_without_collision():
    slow = build_vehicle_with_default_following(cruise_kmh=30)
    fast = build_vehicle_with_default_following(cruise_kmh=60)
    trips = simulate_trips(Route(**TOWN_ROUTE, loop=True, minutes=10), [slow, fast, fast])
    assert min(np.nanmin(trip.columns["lead_gap_m"]) for trip in trips[1:]) > 1
    assert trips[2].position_m[-1] == pytest.approx(trips[0].position_m[-1], abs=60)


def test_vehicle_is_removed_after_last_lap_of_its_mission():
    route = Route(**TOWN_ROUTE, loop=True, minutes=10, missions=[{"laps": 2, "end_m": 100}])
    leader, follower = simulate_trips(route, [CAUTIOUS_VEHICLE] * 2)
    assert leader.position_m[-1] == pytest.approx(1000, abs=2)
    assert len(follower.position_m) == 6000
    leader_step_count = len(leader.position_m)
    gap_m = follower.columns["lead_gap_m"]
    assert not np.isnan(gap_m[leader_step_count - 1])
    assert np.isnan(gap_m[leader_step_count:]).all()


def test_exceeding_turn_bound_ends_trip():
    route = Route(**TOWN_ROUTE)
    (slow_trip,) = simulate_trips(route, [Vehicle(build_agent(), turn_bound_kmh=35)])
    (fast_trip,) = simulate_trips(route, [Vehicle(build_agent(bend=None), turn_bound_kmh=35)])
    assert summarize_trip(slow_trip)["missed_turns"] == 0
    assert summarize_trip(fast_trip)["missed_turns"] == 1
    assert fast_trip.position_m[-1] == pytest.approx(600, abs=6)


@pytest.mark.parametrize(
    ("overrides", "expected_message"),
    [
        ({"length_m": 100}, "600 m lies beyond length_m"),
        ({"lights": [{"at_m": 1, "cycle_s": 12}]}, "lights.0: cycle_s leaves no green"),
        ({"lights": [{"at_m": 1, "cycle_s": 30, "change": "always_green"}]}, "mutually exclusive"),
        ({"missions": [{"start_m": 5}, {"start_m": 50}]}, "each behind the one before"),
        ({"missions": [{"laps": 2}]}, "laps: 2 requires loop: true"),
        ({"minutes": 1e5}, "over 40,000,000 rows"),
    ],
)
def test_invalid_route_is_rejected(overrides, expected_message):
    with pytest.raises(InputError, match=expected_message):
        route = validate_settings(Route, TOWN_ROUTE | overrides, "route.yaml")
        simulate_trips(route, [CAUTIOUS_VEHICLE] * 2)


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ({"length_m": 100, "minutes": 1e308}, "minutes"),
        (
            {"length_m": 1e7, "signals": {f"s{index}": [[0, 1]] for index in range(100)}},
            r"number of custom signals \(100\)",
        ),
    ],
)
def test_oversized_route_fails_validation(content, expected_message):
    with pytest.raises(InputError, match=expected_message):
        validate_settings(Route, content, "route.yaml")


@pytest.mark.parametrize(
    ("driver", "limit_ratio", "stops_at_signs"),
    [("sim_a", 1.12, False), ("sim_c", 0.9, True), ("sim_d", 1.08, True)],
)
def test_city_driver_responds_to_limits_leads_and_signs_according_to_traits(
    city, driver, limit_ratio, stops_at_signs
):
    episodes = city.filter(drive="town", driver=driver)
    speed_kmh = episodes.get_values("speed_kmh")
    gap_m = episodes.get_values("lead_gap_m")
    is_free_at_30 = (episodes.get_values("speed_limit_kmh") == 30) & np.isnan(gap_m)
    is_at_sign = np.abs(episodes.get_values("stop_distance_m")) < 7
    assert np.percentile(speed_kmh[is_free_at_30], 65) == pytest.approx(30 * limit_ratio, abs=2.5)
    assert 1 < np.nanmin(gap_m) < 15
    assert (speed_kmh[is_at_sign].min() < 2) == stops_at_signs


def test_jit_compiled_trips_equal_interpreted_trips(monkeypatch):
    route = Route(**TOWN_ROUTE, loop=True, minutes=3)
    vehicles = [CAUTIOUS_VEHICLE, *map(build_vehicle_with_default_following, range(30, 50))]
    expected = build_trip_table(simulate_trips(route, vehicles))
    monkeypatch.setattr("gencl.traffic.slot_allocator.JIT_THRESHOLD_NODE_STEPS", 0)
    assert build_trip_table(simulate_trips(route, vehicles)).equals(expected)
