"""Speed limits and stop signs, from the recording to the export."""

import polars as pl
import pytest
from builders import (
    build_agent_file,
    build_approach,
    build_exported_driver,
    find_oracle_violations,
    read_files,
    save_csv,
)

import gencl
from gencl.safety.certification import falsify_file

SMALL_SEARCH = {"learning": {"effort": 0.1}}


def compute_steady_speed_kmh(agent_file, limit_kmh):
    driver = build_exported_driver(agent_file)
    speed_kmh = 0
    for _ in range(1200):
        speed_kmh += 0.36 * driver.step(speed_kmh, speed_limit_kmh=limit_kmh)
    return speed_kmh


def measure_stops(agent_file):
    """Return one row for each of two stop signs, with `min_speed_kmh` and `standstill_s`."""
    trip = gencl.simulate(agent_file, {"length_m": 700, "stops": [{"at_m": 300}, {"at_m": 380}]})
    assert trip["time_s"].max() < 120
    sign_index = (pl.col("stop_distance_m").diff() > 20).fill_null(False).cum_sum()
    return (
        trip.with_columns(sign_index=sign_index)
        .filter(pl.col("stop_distance_m").abs() < 7)
        .group_by("sign_index", maintain_order=True)
        .agg(min_speed_kmh=pl.min("speed_kmh"), standstill_s=(pl.col("speed_kmh") < 1).sum() / 10)
    )


def build_stop_route(length_m, sign_count):
    stops = [{"at_m": 350 * number} for number in range(1, sign_count + 1)]
    return {"length_m": length_m, "stops": stops}


@pytest.fixture(scope="module")
def agent_with_default_rules():
    return build_agent_file().add_default_rules()


@pytest.mark.parametrize(("ratio", "limits_kmh"), [(0.9, (30, 50, 30, 50)), (1.15, (50,))])
def test_learned_ratio_to_the_speed_limit_applies_to_unseen_limits(ratio, limits_kmh):
    driver = build_agent_file(road=f"max(-1.5, min(2, 0.2 * ({ratio} * speed_limit_kmh - speed)))")
    signs = [{"at_m": 600 * index, "kmh": limit_kmh} for index, limit_kmh in enumerate(limits_kmh)]
    trip = gencl.simulate(driver, {"length_m": 2400, "limits": signs})
    (agent_file,) = gencl.learn(trip, **SMALL_SEARCH).values()
    assert agent_file.has_passed
    assert not agent_file.training.notes
    for limit_kmh in (20, 70, 120, None):
        expected_kmh = ratio * (limit_kmh or agent_file.usual_limit_kmh)
        assert compute_steady_speed_kmh(agent_file, limit_kmh) == pytest.approx(expected_kmh, abs=1)


def test_agent_without_limit_data_scales_its_cruise_and_green_light_speeds_to_the_limit():
    at_green = {"parent": "road", "when": "delay(green, 1)", "do": "0.2 * (45 - speed)"}
    agent_file = build_agent_file(at_green=at_green).add_default_rules()
    speeds_kmh = [
        compute_steady_speed_kmh(agent_file, limit_kmh) for limit_kmh in (30, 70, 130, None, 0)
    ]
    assert speeds_kmh == pytest.approx([30, 70, 130, 50, 50], abs=0.2)
    # 45 km/h at the usual limit of 50 km/h becomes 90 km/h.
    inputs = {"light": "green", "light_distance_m": 90, "speed_limit_kmh": 100}
    assert build_exported_driver(agent_file).step(88, **inputs) > 0
    assert build_exported_driver(agent_file).step(92, **inputs) < 0


def test_default_rule_stops_at_each_sign_and_drives_on(agent_with_default_rules):
    stops = measure_stops(agent_with_default_rules)
    assert stops["min_speed_kmh"].to_list() == [0, 0]
    assert stops["standstill_s"].to_list() == pytest.approx([1.1, 1.1], abs=0.3)


def test_each_car_in_a_queue_stops_at_the_sign(agent_with_default_rules):
    route = {"length_m": 400, "stops": [{"at_m": 200}]}
    trips = gencl.simulate([agent_with_default_rules] * 5, route)
    stopped = trips.filter(pl.col("stop_distance_m").is_between(0, 5), pl.col("speed_kmh") < 1)
    assert stopped["drive"].n_unique() == 5
    assert trips["time_s"].max() < 120


@pytest.mark.parametrize(
    ("sentinel", "action"),
    [
        ("stop_ahead and time_stood < 2.5", "0.4 * (6 * sqrt(stop_distance - 2) - speed) - 0.6"),
        ("stop_ahead", "0.4 * (11 + 0.9 * abs(stop_distance - 1) - speed)"),
    ],
    ids=["full stop", "rolling stop"],
)
def test_minimum_speed_and_standstill_time_at_a_stop_sign_are_learned(sentinel, action):
    driver = build_agent_file(format=2, sign={"parent": "road", "when": sentinel, "do": action})
    trip = gencl.simulate(driver, build_stop_route(length_m=3000, sign_count=8))
    (agent_file,) = gencl.learn(trip, **SMALL_SEARCH).values()
    actual = measure_stops(agent_file).row(0, named=True)
    expected = measure_stops(driver).row(0, named=True)
    assert actual["min_speed_kmh"] == pytest.approx(expected["min_speed_kmh"], abs=1.5)
    assert actual["standstill_s"] == pytest.approx(expected["standstill_s"], abs=0.5)
    assert agent_file.contexts["stopping_at_sign"].learned is None
    assert agent_file.has_passed
    assert find_oracle_violations(agent_file) == []


def test_safety_test_detects_ignoring_a_sign_stalling_at_it_and_exceeding_a_limit():
    def build_sign_agent_file(sentinel, action):
        return build_agent_file(sign={"parent": "road", "when": sentinel, "do": action})

    def describe_violations(agent_file):
        return "; ".join(example.message for example in falsify_file(agent_file))

    ignoring = build_sign_agent_file("stop_distance_m < 50", "0")
    assert "stop sign too fast" in describe_violations(ignoring)
    stalling = build_sign_agent_file(
        "stop_distance_m < 100", "1.5 * reach(0, stop_distance_m - 2) - 0.1"
    )
    assert "stalls" in describe_violations(stalling)
    speeding = build_agent_file().model_copy(update={"usual_limit_kmh": 20})
    assert "goes too fast" in describe_violations(speeding)


def test_speed_limit_is_read_from_a_column_in_any_unit_or_from_a_setting(tmp_path):
    time_s = pl.col("time_s")
    limit_mph = pl.when(time_s < 10).then(30).when(time_s < 20).then(0).otherwise(50)
    table = build_approach(hz=1).with_columns(limit_mph.alias("Speed limit (mph)"))
    path_with_column = save_csv(tmp_path, table, "a.csv")
    path_without_column = save_csv(tmp_path, build_approach(drive="two"), "b.csv")
    recordings = read_files(path_with_column, path_without_column, speed_limit_kmh=70)
    limits_kmh = recordings.table["speed_limit_kmh"].round()
    assert limits_kmh.unique(maintain_order=True).to_list() == [48, None, 80, 70]


@pytest.mark.parametrize(
    "rule", ["1 if speed < 70 else -1", "2 - 2 * (speed / 70) ** 4", "0.1 * (gap - 30 - speed)"]
)
def test_usual_limit_of_a_written_agent_is_its_steady_speed(rule):
    agent_file = build_agent_file(road=rule).add_default_rules()
    assert agent_file.usual_limit_kmh == pytest.approx(70, abs=0.2)


def test_custom_signal_with_the_name_of_a_standard_input_is_learned_as_a_custom_signal():
    slowing = {
        "when": "stop_distance_m < 100",
        "do": "0.3 * (20 + 0.4 * abs(stop_distance_m) - speed)",
    }
    route = build_stop_route(length_m=2000, sign_count=5)
    trip = gencl.simulate(build_agent_file(bend=slowing), route)
    contexts = {
        "road": {"episodes": "stop_distance_m == 100"},
        "sign": {"parent": "road", "episodes": "stop_distance_m < 100"},
    }
    custom_signals = {"signals_ahead": ["stop_distance_m"]}
    agent_files = gencl.learn(trip, contexts=contexts, learning={"effort": 0.3}, **custom_signals)
    (agent_file,) = agent_files.values()
    assert agent_file.has_passed
    assert "stopping_at_sign" not in agent_file.contexts
    assert gencl.evaluate(agent_file, trip, **custom_signals)["speed_rmse_kmh"].mean() < 1
