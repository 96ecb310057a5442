import json

import numpy as np
import polars as pl
import pyarrow.parquet as pq
import pytest
from builders import build_approach, observe_files, read_files, save_csv

from gencl.config.schema import MethodSettings
from gencl.observer.coverage import assess_coverage
from gencl.observer.episodes import Episodes
from gencl.observer.training_sets import build_training_set

CONDITIONS = MethodSettings().conditions
TIME_S = pl.col("time_s")
APPROACH = build_approach()
FOLLOWING = (
    build_approach(60)
    .with_columns(lead_gap_m=6.0 + TIME_S / 50, lead_speed_kmh="speed_kmh")
    .drop("light", "light_distance_m")
)


def observe_table(directory, table, **settings):
    return observe_files(save_csv(directory, table), **settings)


def overwrite_interval(table, start_s, end_s, **values):
    """Return `table` with the columns in `values` overwritten during [start_s, end_s)."""
    is_inside = TIME_S.is_between(start_s, end_s, "left")
    return table.with_columns(
        pl.when(is_inside).then(pl.lit(value)).otherwise(pl.col(name)).alias(name)
        for name, value in values.items()
    )


def list_spans(episodes):
    return episodes.index.select("start_s", "steps").rows()


@pytest.mark.parametrize("rate_hz", [1, 10, 25, 1000])
def test_smoothing_reduces_noise_and_preserves_event_times_at_any_rate(tmp_path, rate_hz):
    table = build_approach(hz=rate_hz)
    is_moving = (table["speed_kmh"] > 2).to_numpy()
    noise_kmh = np.where(is_moving, np.random.default_rng(0).normal(0, 0.2, len(table)), 0)
    noisy_table = table.with_columns(pl.col("speed_kmh") + noise_kmh)
    (episode,) = observe_table(tmp_path, noisy_table).episodes
    # At 1 Hz, the onsets of yellow and green are placed in the middle of their time steps.
    expected_rows = [44, 79, 214] if rate_hz == 1 else [49, 79, 219]
    assert np.flatnonzero(np.diff(episode["light"])).tolist() == expected_rows
    assert np.flatnonzero(episode["speed_kmh"] == 0)[[0, -1]].tolist() == [140, 220]
    assert episode["speed_kmh"][1:45].std() < 0.16
    assert episode["light_distance_m"][150] == pytest.approx(5, abs=0.01)


def test_irregular_time_steps_are_resampled(tmp_path):
    table = build_approach(hz=100).filter(np.random.default_rng(0).random(3000) < 0.1)
    (episode,) = observe_table(tmp_path, table).episodes
    time_s = table["time_s"][0] + np.arange(len(episode["speed_kmh"])) / 10
    expected_kmh = np.interp(time_s, table["time_s"], table["speed_kmh"])
    assert episode["speed_kmh"] == pytest.approx(expected_kmh, abs=0.3)


def test_time_gap_splits_drive(tmp_path):
    observation = observe_table(tmp_path, APPROACH.filter(~TIME_S.is_between(10, 15)))
    assert list_spans(observation.episodes) == [(0, 100), (15.1, 149)]
    assert observation.event_counts == {"gaps that split a drive": 1}


@pytest.mark.parametrize(
    ("table", "invalid_values", "expected_cause"),
    [
        (APPROACH, {"speed_kmh": 250}, "sensor spikes"),
        (APPROACH, {"speed_kmh": 0}, "sensor spikes"),
        (APPROACH, {"light_distance_m": 0}, "sensor spikes"),
        (APPROACH, {"light": "red"}, "sensor spikes"),
        (APPROACH, {"light": None}, "lights of unknown colour or distance"),
        (APPROACH, {"light": None, "light_distance_m": None}, "signals that dropped out"),
        (FOLLOWING, {"lead_gap_m": 80}, "sensor spikes"),
        (FOLLOWING, {"lead_gap_m": None, "lead_speed_kmh": None}, "signals that dropped out"),
    ],
)
def test_short_signal_error_is_interpolated_and_counted(
    tmp_path, table, invalid_values, expected_cause
):
    expected_columns = observe_table(tmp_path, table).episodes.columns
    observation = observe_table(tmp_path, overwrite_interval(table, 2, 2.3, **invalid_values))
    assert observation.dropped_row_counts == {expected_cause: 3}
    for name, expected in expected_columns.items():
        assert observation.episodes.columns[name] == pytest.approx(expected, abs=0.01, nan_ok=True)


def test_long_lead_dropout_is_not_treated_as_free_driving(tmp_path):
    table = overwrite_interval(FOLLOWING, 10, 30, lead_gap_m=None, lead_speed_kmh=None)
    observation = observe_table(tmp_path, table)
    gap_m = observation.episodes.get_values("lead_gap_m")
    assert observation.dropped_row_counts == {"signals that dropped out": 200}
    assert len(gap_m) == 400
    assert not np.isnan(gap_m).any()


def test_lead_change_is_counted_and_not_interpolated(tmp_path):
    table = overwrite_interval(FOLLOWING, 40, 99, lead_gap_m=50.0).gather_every(5)
    observation = observe_table(tmp_path, table)
    gap_m = observation.episodes.get_values("lead_gap_m")
    assert observation.event_counts == {"changes of lead vehicle": 1}
    assert ((gap_m < 7) | (gap_m == 50)).all()


def test_missing_lead_speed_is_estimated_from_gap(tmp_path):
    table = pl.DataFrame({"time_s": np.arange(100) / 10, "speed_kmh": 36.0})
    episodes = observe_table(tmp_path, table.with_columns(lead_gap_m=10 + 2 * TIME_S)).episodes
    assert episodes.get_values("lead_speed_kmh")[50] == pytest.approx(43.2, abs=0.01)


def test_lights_and_turns_read_from_city_logs_match_routes(city_logs, city_plan):
    table = read_files(city_logs, path_pattern="{driver}/{drive}.tsv").table
    routes = city_plan.generate_routes()
    for (_, drive_name), drive in table.group_by("driver", "drive"):
        route = routes[drive_name]
        speed_kmh = drive["speed_kmh"].to_numpy()
        # The trapezoidal rule at 10 Hz: 72 = 2 * 3.6 * 10.
        position_m = np.r_[0, np.cumsum(speed_kmh[1:] + speed_kmh[:-1]) / 72]
        cutoff_m = position_m[-1] - 40
        landmarks_by_column = {"light_distance_m": route.lights, "turn_distance_m": route.turns}
        for column, landmarks in landmarks_by_column.items():
            distance_m = drive[column].to_numpy()
            crossings_m = position_m[1:][(distance_m[:-1] > 0) & (distance_m[1:] <= 0)]
            expected_m = [landmark.at_m for landmark in landmarks if landmark.at_m < cutoff_m]
            assert crossings_m[crossings_m < cutoff_m] == pytest.approx(expected_m, abs=5)

        colour = pl.col("light")
        onsets_m = drive.filter(colour != colour.shift(), colour == "yellow")["light_distance_m"]
        changing_lights = [light for light in route.lights if light.change == "green_to_red"]
        triggers_m = [light.trigger_m for light in changing_lights]
        assert len(onsets_m) >= sum(light.at_m < cutoff_m for light in changing_lights)
        assert onsets_m.to_list() == pytest.approx(triggers_m[: len(onsets_m)], abs=2)


def test_folds_contain_whole_drives_or_time_blocks_of_single_drive(tmp_path):
    short_drives = [build_approach(drive=f"d{index}") for index in range(10)]
    single_drive = pl.DataFrame(
        {"driver": "Bo", "drive": "long", "time_s": np.arange(3000) / 10, "speed_kmh": 50.0}
    )
    table = pl.concat([*short_drives, single_drive], how="diagonal")
    index = observe_table(tmp_path, table).episodes.index
    assert index.filter(driver="Ann")["fold"].to_list() == list("0123401234")
    assert index.filter(driver="Bo")["fold"].to_list() == list("0011223344")


def test_excluded_drive_has_no_episodes(tmp_path):
    table = pl.concat(build_approach(drive=name) for name in ("one", "two"))
    episodes = observe_table(tmp_path, table, exclude=["Ann/one"]).episodes
    assert episodes.index["drive"].to_list() == ["two"]


def test_held_out_fold_and_training_episodes_partition_drives(fernlund):
    training = fernlund.select_training("3")
    held_out = fernlund.select_held_out("3")
    assert len(held_out) > 0
    assert set(training.index["drive"]).isdisjoint(held_out.index["drive"])
    assert len(training) + len(held_out) == 53


@pytest.mark.parametrize(
    ("margin_s", "expected_span"), [(0, (5, 170)), (2, (3, 210)), (99, (0, 300))]
)
def test_training_set_covers_condition_plus_margin(tmp_path, margin_s, expected_span):
    episodes = observe_table(tmp_path, APPROACH).episodes
    training_set = build_training_set(episodes, CONDITIONS["red_light"], margin_s)
    assert list_spans(training_set) == [expected_span]


def test_balanced_sample_is_stored_with_equal_scenario_weights_and_provenance(tmp_path, city):
    path = tmp_path / "training_set.parquet"
    training_set = build_training_set(city, CONDITIONS["traffic_light"], 0).filter(driver="sim_b")
    training_set.sample(minutes=5, seed=0, balance=1).write(path, {"a": 1})
    weights = Episodes.read(path).index.group_by("scenario").agg(pl.sum("weight"))["weight"]
    assert len(weights) > 3
    assert weights.to_numpy() == pytest.approx(1)
    assert json.loads(pq.read_metadata(path).metadata[b"gencl"]) == {"a": 1}


def test_coverage_reports_confound_narrow_range_and_sparse_context_in_real_drives(fernlund):
    text = "\n".join(finding.text for finding in assess_coverage(fernlund, CONDITIONS))
    assert "Stopping is confounded with turning" in text
    assert "26 to 30 m ahead" in text
    assert "urban_driving for B (0)" in text


def test_coverage_reports_no_confound_in_simulated_city(city):
    assert "confound" not in {finding.kind for finding in assess_coverage(city, CONDITIONS)}


def test_coverage_reports_yellow_decision_that_contradicts_other_drives(tmp_path):
    stops = [build_approach(drive=f"d{index}") for index in range(4)]
    outlier = build_approach(drive="outlier").with_columns(
        speed_kmh=25.0, light_distance_m=100 - 25 / 3.6 * TIME_S
    )
    episodes = observe_table(tmp_path, pl.concat([*stops, outlier])).episodes
    findings = assess_coverage(episodes, CONDITIONS)
    assert [finding.text for finding in findings if finding.kind == "contradiction"] == [
        "The decision at yellow contradicts that driver's other decisions in Ann/outlier."
    ]
