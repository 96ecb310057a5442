"""Regression tests on files that have the structure of real recordings."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from builders import build_approach, read_files, save_csv

import gencl
from gencl.config.params import parse_assignments
from gencl.driving.agent_file import COMMON_SENSE
from gencl.errors import InputError
from gencl.recordings.read import read_recordings
from gencl.report.site_plot import draw_site, plot_site

CASES = Path(__file__).with_name("cases")
WIDE_SITE = {"vehicles": "wide", "length_m": 4.5}
SPACING_COLUMNS = {"space_headway": "lead_spacing_m", "preceding_vel": "lead_speed_mps"}
PLATOON_COLUMNS = {
    "Speed1": "speed_mps of car1",
    "Speed2": "speed_mps of car2",
    "Speed3": "speed_mps of car3",
    "IVS1": "lead_gap_m of car2",
    "IVS2": "lead_gap_m of car3",
}


def select_first_rows_with_lead(table):
    rows = table.drop_nulls("lead_gap_m")
    return rows.group_by("driver", "drive", maintain_order=True).first()


def extract_suggested_assignment(message):
    """Return the argument of the first --set option in `message`."""
    (assignment,) = shlex.split(re.search(r"--set ('.*?'\w*|[^ ,]+?)[.,]?( |$)", message)[1])
    return assignment


@pytest.mark.parametrize(
    ("name", "settings", "row_count", "rate_hz", "first_speed_kmh", "dropped_count"),
    [
        ("row_names.txt", {}, 30, 10, 50, 0),
        ("stray_quotes.csv", {}, 30, 3.3, 47.36, 0),
        ("cut_last_line.csv", {}, 29, 3.3, 47.36, 1),
        ("hidden_sheet.xlsx", {}, 200, 10, 50, 0),
        ("time_of_day.parquet", {}, 200, 10, 50, 0),
        ("hash.txt", {}, 25, 10, 48.28, 0),
        ("colons.txt", {"columns": {"1": "time_ms", "5": "speed_kmh"}}, 25, 10, 36, 0),
        ("month_name.csv", {}, 25, 1, 30, 0),
        ("missing_time.csv", {"missing": ["ERR:7"]}, 24, 1, 30, 1),
        ("track.gpx", {}, 20, 1, 40, 0),
        ("fcd.xml", {}, 20, 1, 36, 0),
        ("degrees_e7.csv", {"columns": {"lat": "latitude_e7", "lon": "lon_e7"}}, 200, 10, 50, 0),
    ],
)
def test_file_has_expected_rows_rate_and_speed(
    name, settings, row_count, rate_hz, first_speed_kmh, dropped_count
):
    recordings = read_files(CASES / name, **settings)
    table = recordings.table
    assert len(table) == row_count
    assert sum(recordings.dropped.values()) == dropped_count
    assert 1 / table["time_s"].diff().median() == pytest.approx(rate_hz, rel=0.005)
    assert table["speed_kmh"][0] == pytest.approx(first_speed_kmh, rel=0.005)


@pytest.mark.parametrize(
    ("name", "expected_message"),
    [
        ("aligned_empty_cells.txt", "line 2: it has 3 cells, where the header has 4"),
        ("colons.txt", "line 4: it has 6 cells.*by position|is known to be"),
        ("unsigned_distance.csv", "has no sign"),
        ("unsigned_distance_early.csv", "has no sign"),
        ("nmea.txt", "NMEA"),
        ("follow.mat", "MATLAB"),
        ("degrees_e7.csv", "not in degrees.*latitude_e7"),
        ("list_column.parquet", '"speed_kmh" holds List'),
        ("stray_corner.xlsx", "extends to cell XFD1048576"),
    ],
)
def test_invalid_file_is_rejected_with_cause(name, expected_message):
    with pytest.raises(InputError, match=expected_message):
        read_files(CASES / name)


@pytest.mark.parametrize(
    ("name", "settings", "expected_gaps_m"),
    [
        ("spacing.csv", {"columns": SPACING_COLUMNS | {"preceding_length": "lead_length_m"}}, [15]),
        ("spacing.csv", {"columns": SPACING_COLUMNS, "lead_length_m": 4}, [16]),
        ("time_headway.dat", {"columns": {"HeadwayTime": "lead_gap_s"}}, [30]),
        ("wide_gaps.csv", {"columns": PLATOON_COLUMNS}, [25, 18]),
        ("lead_follow_suffix.csv", {"site": WIDE_SITE}, [29]),
        (
            "wide_units.csv",
            {"site": WIDE_SITE, "columns": {"Speed1": "speed_mps", "Speed2": "speed_mps"}},
            [29],
        ),
    ],
)
def test_gap_is_measured_from_bumper_to_bumper(name, settings, expected_gaps_m):
    first_rows = select_first_rows_with_lead(read_files(CASES / name, **settings).table)
    assert first_rows["lead_gap_m"].to_list() == pytest.approx(expected_gaps_m, abs=0.3)


def test_platoon_vehicle_gets_lead_speed_from_preceding_vehicle():
    table = read_files(CASES / "wide_gaps.csv", columns=PLATOON_COLUMNS).table
    first_rows = select_first_rows_with_lead(table)
    assert first_rows.select("driver", "lead_speed_kmh").rows() == [("car2", 54), ("car3", 52.2)]


def test_gap_and_speed_are_derived_from_leader_and_follower_positions(tmp_path):
    time_s = np.tile(np.arange(30) / 10, 2)
    pairs = {
        "Time": time_s,
        "leader(m)": 30 + 11 * time_s,
        "follower(m)": 10 * time_s,
        "pair": np.repeat([1, 2], 30),
    }
    path = save_csv(tmp_path, pl.DataFrame(pairs))
    columns = {
        "leader(m)": "lead_road_position_m",
        "follower(m)": "road_position_m",
        "pair": "drive",
    }
    with pytest.raises(InputError, match="lead_length_m"):
        read_files(path, columns=columns)
    table = read_files(path, columns=columns, lead_length_m=5).table
    assert table["lead_gap_m"].to_numpy() == pytest.approx(25 + time_s)
    assert table["speed_kmh"].to_numpy() == pytest.approx(36)
    assert table["drive"].n_unique() == 2


def test_hidden_sheet_is_skipped_with_a_note():
    recordings = read_files(CASES / "hidden_sheet.xlsx")
    assert len(recordings.drives) == 1
    assert any("hidden" in note for note in recordings.notes)


@pytest.mark.parametrize("first_row", [0, 4])
def test_held_gps_fixes_give_constant_speed(tmp_path, first_row):
    path = save_csv(tmp_path, pl.read_csv(CASES / "held_gps.csv")[first_row:])
    assert read_files(path).table["speed_kmh"].to_numpy() == pytest.approx(50, abs=0.2)


def test_standstill_between_held_fixes_gives_zero_speed(tmp_path):
    time_s = np.arange(300) / 10
    x_m = np.interp(np.floor(time_s), [0, 10, 20, 30], [0, 100, 100, 200])
    path = save_csv(tmp_path, pl.DataFrame({"time_s": time_s, "x_m": x_m, "y_m": 0}))
    speed_kmh = read_files(path).table["speed_kmh"]
    assert speed_kmh.gather([50, 110, 190, 250]).to_list() == pytest.approx([36, 0, 0, 36])


def test_rows_with_clock_jumps_are_dropped_and_counted():
    recordings = read_files(CASES / "clock_jump.csv", site={"people": ["b"], "length_m": 4.5})
    assert recordings.dropped == {"rows at which the clock leaps": 5, "rows of other traffic": 14}
    assert recordings.table["lead_gap_m"].to_list() == pytest.approx([25.5] * 9, abs=0.3)


def test_follower_rows_are_dropped_only_during_lead_dropout():
    site = {"vehicles": "file", "people": ["a", "b"], "length_m": 4.5}
    recordings = read_files(CASES / "lead_dropout", site=site)
    assert recordings.dropped == {"rows in which the lead was not recorded": 2}
    gaps_m = recordings.table.filter(driver="b")["lead_gap_m"]
    assert gaps_m.to_list() == pytest.approx([25.5] * 12, abs=0.3)


def test_site_plot_uses_source_coordinates_and_requires_an_image_suffix(tmp_path):
    site_map = read_files(CASES / "site_axes.csv", site={"length_m": 4.5}).site_map
    extents = plot_site(site_map).axes[0].dataLim.extents
    assert extents == pytest.approx([460, 200, 610, 200], abs=0.2)
    with pytest.raises(InputError, match="png"):
        draw_site(site_map, tmp_path / "x.csv")


def test_frame_numbers_give_all_vehicles_a_shared_clock():
    path = CASES / "frames.csv"
    with pytest.raises(InputError, match="rate_hz"):
        read_files(path, site={})
    table = read_files(path, rate_hz=25, site={"lane_m": 3.2}).table
    assert table.filter(drive="2")["time_s"].to_list() == pytest.approx([0.8, 0.84, 0.88, 0.92])
    assert table["lead_gap_m"].drop_nulls().to_list() == pytest.approx([25.5] * 4)


def test_signals_columns_are_mapped_and_zero_length_stop_line_is_rejected(tmp_path):
    site = {
        "length_m": 4.5,
        "stop_lines": "lines.csv",
        "signals": "phases.csv",
        "signals_columns": {"signal_group_id": "id", "movement_state": "state"},
    }
    recordings = read_files(CASES / "signals", site=site)
    assert set(recordings.table["light"]) == {"green"}
    assert len(recordings.table) + sum(recordings.dropped.values()) == 25
    directory = shutil.copytree(CASES / "signals", tmp_path / "site")
    (directory / "lines.csv").write_text("name,left_x,left_y,right_x,right_y,signal\nw,0,2,0,2,1\n")
    with pytest.raises(InputError, match=r"line 2: 'w'.*is not a line"):
        read_files(directory, site=site)


@pytest.mark.parametrize(
    ("name", "initial_assignments"),
    [
        ("wide_units.csv", ["site={vehicles: wide, length_m: 4.5}"]),
        ("degrees_e7.csv", []),
        ("unsigned_distance.csv", []),
        ("frames.csv", ["site={}"]),
    ],
)
def test_settings_suggested_by_errors_make_the_file_readable(name, initial_assignments):
    assignments = list(initial_assignments)
    for _ in range(3):
        try:
            read_recordings([CASES / name], parse_assignments(assignments))
        except InputError as error:
            # The suggestion names an example unit, and the user substitutes the file's.
            suggestion = extract_suggested_assignment(str(error))
            assignments.append(suggestion.replace("speed_kmh", "speed_mps"))
        else:
            break
    else:
        pytest.fail(f"{name} is still rejected with the suggested settings {assignments}")
    assert len(assignments) > len(initial_assignments)


def test_every_file_in_a_directory_is_read_or_reported_as_skipped(tmp_path):
    study_directory = tmp_path / "study"
    study_directory.mkdir()
    (tmp_path / "external").mkdir()
    drive = build_approach().drop("drive")
    for name in ("study/Licence test 3.csv", "study/x.log", "study/README.txt", "external/y.csv"):
        save_csv(tmp_path, drive, name)
    (study_directory / "link").symlink_to(tmp_path / "external")
    (study_directory / "cycle").symlink_to(study_directory)
    recordings = read_files(study_directory)
    assert set(recordings.drives["drive"]) == {"Licence test 3", "y"}
    (skipped_files,) = (files for note, files in recordings.notes.items() if "not read" in note)
    assert [Path(file).name for file in skipped_files] == ["README.txt", "x.log"]


def test_unknown_column_in_drives_file_is_rejected_unless_ignored(tmp_path):
    save_csv(tmp_path, build_approach())
    (tmp_path / "drives.csv").write_text("drive,split,notes\none,exclude,wet\n")
    with pytest.raises(InputError, match=r'"split" is none of.*columns.split=ignore'):
        read_files(tmp_path)
    assert read_files(tmp_path, columns={"split": "ignore"}).drives["use"].to_list() == ["train"]


def test_api_accepts_pandas_frames():
    polars_frame = build_approach()
    pandas_frame = polars_frame.to_pandas().astype({"light": object}).set_index("time_s")
    agent = gencl.load(COMMON_SENSE)
    assert gencl.evaluate(agent, pandas_frame).equals(gencl.evaluate(agent, polars_frame))
