"""Simulated multi-lane traffic gives its true neighbours in any layout and order."""

import re

import numpy as np
import polars as pl
import pytest
import yaml
from builders import ROOT, read_files

from gencl.driving.lanes.inputs import NEIGHBOUR_LANE_OFFSETS
from gencl.recordings.layout import LANE_COLUMNS
from gencl.recordings.table_file import write_table

STEP_S = 0.2
FEET_PER_M = 1 / 0.3048


def simulate_traffic(rng):
    """Return vehicles that keep their speed, and of which some change lane in 4 s."""
    lane_count, lane_width_m = rng.integers(2, 5), rng.uniform(3.2, 3.9)
    time_s = STEP_S * np.arange(100)
    tracks = []
    for vehicle in range(30):
        lane = vehicle % lane_count + 1
        direction = rng.choice([-1, 0, 0, 1])
        direction *= 1 <= lane + direction <= lane_count
        lanes = lane + direction * np.clip((time_s - rng.uniform(3, 13)) / 4, 0, 1)
        speed_mps = 20 + 2 * lane + rng.uniform(-0.5, 0.5)
        columns = {
            "vehicle": vehicle + 1,
            "time_s": time_s,
            "road_position_m": 70 * (vehicle // lane_count)
            + rng.uniform(0, 30)
            + speed_mps * time_s,
            "lateral_m": lane_width_m * (lanes - 1),
            "lane": np.rint(lanes).astype(int),
            "speed_mps": speed_mps,
            "length_m": rng.choice([4.0, 5.0, 14.0]),
        }
        tracks.append(pl.DataFrame(columns))
    return pl.concat(tracks)


def find_true_gaps_m(traffic, name):
    """Compare all pairs of vehicles, and return the gap for each row of `traffic`."""
    pairs = traffic.join(traffic, on="time_s").filter(
        pl.col("lane_right") - pl.col("lane") == NEIGHBOUR_LANE_OFFSETS[name]
    )
    sign = 1 if name.endswith("lead") else -1
    spacing_m = sign * (pl.col("road_position_m_right") - pl.col("road_position_m"))
    gap_m = spacing_m - (pl.col("length_m") + pl.col("length_m_right")) / 2
    nearest = (
        pairs.filter(spacing_m.is_between(1e-9, 200))
        .group_by("vehicle", "time_s")
        .agg(gap_m.sort_by(spacing_m).first().alias("gap_m"))
    )
    return traffic.join(nearest, ["vehicle", "time_s"], "left", maintain_order="left")["gap_m"]


def place_on_map(traffic, rng, offset_m=0):
    """Return x and y of the point `offset_m` ahead of the centre, on a curve at a random angle."""
    radius_m = rng.choice([-1, 1]) * rng.uniform(1500, 6000)
    position_m = traffic.select(pl.col("road_position_m") + offset_m).to_series().to_numpy()
    points = -1j * (radius_m - traffic["lateral_m"].to_numpy()) * np.exp(1j * position_m / radius_m)
    points *= np.exp(1j * rng.uniform(0, 7))
    return pl.Series(points.real), pl.Series(points.imag)


def build_layout(layout, traffic, rng):
    vehicle, time_s, position_m, lateral_m, lane, speed_mps, length_m = traffic.get_columns()
    if layout == "Road positions":
        return traffic.drop(rng.choice(["lane", "lateral_m"]))
    if layout == "NGSIM":
        columns = {
            "Vehicle_ID": vehicle,
            "Global_Time": (1118846979700 + 1000 * time_s).round().cast(int),
            "Local_X": FEET_PER_M * (20 - lateral_m),
            "Local_Y": FEET_PER_M * (position_m + length_m / 2),
            "v_Length": FEET_PER_M * length_m,
            "v_Vel": FEET_PER_M * speed_mps,
            "Lane_ID": lane.max() + 1 - lane,
        }
    elif layout == "highD":  # The y axis points down, and each carriageway has its own direction.
        sign = int(rng.choice([-1, 1]))
        columns = {
            "frame": (25 * time_s).round().cast(int),
            "id": vehicle,
            "x": sign * position_m - length_m / 2,
            "y": 20 - sign * lateral_m,
            "width": length_m,
            "xVelocity": sign * speed_mps,
            "laneId": 6 - sign * lane,
        }
    elif layout == "INTERACTION":
        x_m, y_m = place_on_map(traffic, rng)
        columns = {
            "track_id": vehicle,
            "timestamp_ms": (1000 * time_s).round().cast(int),
            "x": x_m,
            "y": y_m,
            "vx": 0.6 * speed_mps,
            "vy": 0.8 * speed_mps,
            "length": length_m,
        }
    else:
        x_m, y_m = place_on_map(traffic, rng, pl.col("length_m") / 2)
        columns = {
            "timestep_time": time_s,
            "vehicle_id": vehicle,
            "vehicle_x": x_m,
            "vehicle_y": y_m,
            "vehicle_speed": speed_mps,
            "vehicle_lane": "edge_" + (lane - 1).cast(str),
            "length_m": length_m,
        }
    return pl.DataFrame(columns)


def read_documented_settings():
    rows = re.findall(r"(?m)^\| (.+?) \| `(\{.*site.*\})`", (ROOT / "docs/tracks.md").read_text())
    return {layout: yaml.safe_load(text) for layout, text in rows}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("layout", ["Road positions", "NGSIM", "highD", "INTERACTION", "SUMO"])
def test_true_neighbours_are_found_with_the_documented_settings(tmp_path, layout, seed):
    rng = np.random.default_rng([seed, len(layout)])
    traffic = simulate_traffic(rng)
    table = build_layout(layout, traffic, rng).sample(fraction=1, shuffle=True, seed=seed)
    path = tmp_path / rng.choice(["tracks.csv", "tracks.parquet"])
    write_table(table, path)
    actual = read_files(path, **read_documented_settings()[layout]).table
    actual = actual.sort(pl.col("drive").cast(int), "time_s")
    assert len(actual) == len(traffic)
    assert (actual["lane"] - actual["lane"].min() + 1 == traffic["lane"]).mean() > 0.995
    assert (actual["has_right_lane"] == (traffic["lane"] > 1)).mean() > 0.995
    for name in NEIGHBOUR_LANE_OFFSETS:
        expected_m = find_true_gaps_m(traffic, name).fill_null(1000)
        errors_m = (actual[f"{name}_gap_m"].fill_null(1000) - expected_m).abs()
        # On a curve, distances are those in the lane of the axis.
        assert (errors_m < 0.1 + 0.01 * expected_m.abs()).mean() > 0.985, name


def test_lane_columns_are_read_back_from_a_recording_table(tmp_path):
    write_table(simulate_traffic(np.random.default_rng(0)), tmp_path / "tracks.csv")
    expected = read_files(tmp_path / "tracks.csv", site={}).table
    write_table(expected, tmp_path / "table.csv")
    actual = read_files(tmp_path / "table.csv").table
    for name in LANE_COLUMNS:
        assert actual[name].to_list() == pytest.approx(expected[name].to_list(), abs=0.01), name
