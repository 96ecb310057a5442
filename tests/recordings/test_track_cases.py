"""Small track files that are easy to misread. All values are invented."""

import shutil
from pathlib import Path

import polars as pl
import pytest
from builders import read_files

from gencl.errors import InputError

CASES = Path(__file__).with_name("cases")
SITE = {"length_m": 4.5}
UNRECORDED = "rows in which the lead was not recorded"
CORNER_COLUMNS = {"x": "x_m", "y": "y_m", "width": "length_m"}


def get_gaps_m(recordings, drive):
    return recordings.table.filter(drive=drive)["lead_gap_m"].to_list()


@pytest.mark.parametrize("first_name", ["a.csv", "z.csv"])
def test_dropout_of_a_vehicle_ahead_of_the_lead_removes_no_row(tmp_path, first_name):
    directory = shutil.copytree(CASES / "distant_dropout", tmp_path / "logs")
    (directory / "a.csv").rename(directory / first_name)
    recordings = read_files(directory, site=SITE | {"vehicles": "file", "people": ["c"]})
    assert recordings.table["lead_gap_m"].to_list() == pytest.approx([25.5] * 60)


def test_rows_after_the_lead_leaves_the_view_are_dropped_and_counted():
    recordings = read_files(CASES / "lead_leaves_view.csv", site=SITE)
    assert get_gaps_m(recordings, "b") == pytest.approx([11.5] * 30)
    assert recordings.dropped == {UNRECORDED: 11}


def test_lead_that_continues_under_a_new_id_removes_no_row(tmp_path):
    tracks = pl.read_csv(CASES / "lead_leaves_view.csv")
    is_renamed = (pl.col("id") == "a") & (pl.col("time_s") > 5)
    tracks.with_columns(id=pl.when(is_renamed).then(pl.lit("c")).otherwise("id")).write_csv(
        tmp_path / "tracks.csv"
    )
    assert get_gaps_m(read_files(tmp_path, site=SITE), "b") == pytest.approx([11.5] * 30)


def test_runs_and_files_of_the_same_name_are_separate_scenes(tmp_path):
    for (run,), rows in pl.read_csv(CASES / "two_runs.csv").group_by("run"):
        (tmp_path / str(run)).mkdir()
        rows.drop("run").write_csv(tmp_path / str(run) / "tracks.csv")
    for path in (tmp_path, CASES / "two_runs.csv"):
        recordings = read_files(path, site=SITE)
        assert len(recordings.drives) == 2
        assert recordings.table["lead_gap_m"].is_null().all()


def test_summary_names_the_file_its_columns_and_the_reference_point():
    path = CASES / "two_runs.csv"
    descriptions = read_files(path, site=SITE, columns={"run": "drive"}).columns[str(path)]
    assert descriptions["x"] == '"x_m" in m'
    assert descriptions["drive"] == '"run"'
    assert "centre" in descriptions["positions"]


@pytest.mark.parametrize("settings", [{}, {"columns": {"leaderGap": "lead_gap_m"}}, {"site": SITE}])
def test_gap_in_floating_car_data_comes_before_a_derived_one(settings):
    table = read_files(CASES / "fcd_leader_gap.xml", **settings).table
    leads = table.select("drive", "lead_gap_m", pl.col("lead_speed_kmh").round(1)).unique()
    assert set(leads.rows()) == {("ego", 25, 64.8), ("lead", None, None)}


def test_degrees_in_floating_car_data_are_not_read_as_metres(tmp_path):
    path = CASES / "fcd_geo_capitalized.xml"
    gaps_m = get_gaps_m(read_files(path, site=SITE), "b")
    assert gaps_m == pytest.approx([25.5] * len(gaps_m), abs=0.2)
    (tmp_path / "fcd.xml").write_text(path.read_text().replace("geo value", "other value"))
    with pytest.raises(InputError, match="longitude"):
        read_files(tmp_path, site=SITE)


def test_empty_time_step_in_sumo_csv_is_dropped_and_counted():
    recordings = read_files(CASES / "fcd_empty_step.csv")
    assert recordings.table["speed_kmh"].to_list() == pytest.approx([46.8] * 20)
    assert sum(recordings.dropped.values()) == 1


def test_corner_positions_give_gaps_in_both_directions_up_to_the_last_row():
    recordings = read_files(
        CASES / "corner_positions.csv",
        rate_hz=5,
        site={"positions": "corner"},
        columns=CORNER_COLUMNS,
    )
    for drive, gap_m in (("2", 36), ("4", 24)):
        gaps_m = get_gaps_m(recordings, drive)
        assert gaps_m == pytest.approx([gap_m] * len(gaps_m))
    assert not recordings.dropped


def test_drive_with_a_negative_velocity_component_has_positive_speeds():
    columns = {
        "id": "drive",
        "xVelocity": "speed_mps",
        "dhw": "lead_gap_m",
        "precedingXVelocity": "lead_speed_mps",
    }
    table = read_files(CASES / "signed_velocity.csv", rate_hz=5, columns=columns).table
    assert table["drive"].n_unique() == 3
    assert table.filter(drive="3").select("speed_kmh", "lead_speed_kmh").unique().rows() == [
        (90, 90)
    ]


def test_lead_changes_when_the_vehicle_crosses_the_lane_line():
    ego = read_files(CASES / "lane_change.csv", site=SITE).table.filter(drive="ego")
    assert ego.drop_nulls("lead_gap_m")["time_s"].max() in (6, 6.5)
    assert ego.filter(pl.col("time_s") <= 6)["lead_gap_m"].null_count() == 0
    assert ego["lane"].unique().to_list() == [1, 2]
    assert ego["right_lead_gap_m"][-1] == pytest.approx(23.5, abs=0.1)


def test_unit_setting_in_a_wide_table_keeps_the_vehicle_of_the_column():
    recordings = read_files(
        CASES / "wide_unit_advice.csv",
        site=SITE | {"vehicles": "wide"},
        columns={"Speed_lead": "speed_mps", "Speed_follow": "speed_mps"},
    )
    assert get_gaps_m(recordings, "follow") == pytest.approx([25.5] * 20)
