"""Files as loggers, GPS receivers and spreadsheets write them, and the advice in refusals."""

import bz2
import gzip
import lzma
import re
import shlex
from datetime import datetime, timedelta
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter
from builders import build_approach, read_files, save_csv

from gencl.config.params import parse_assignments
from gencl.errors import InputError
from gencl.files import hash_json
from gencl.recordings import sources
from gencl.recordings.read import read_recordings
from gencl.recordings.removal import remove_forgotten_rows
from gencl.recordings.settings import ReadingSettings

CASES = Path(__file__).with_name("cases")
VISSIM_COLUMNS = {"SIMSEC": "time_s", "NO": "drive", "SPEED": "speed_kmh"}
SUMO_COLUMNS = {"timestep_time": "time_s", "vehicle_id": "drive", "vehicle_speed": "speed_mps"}
VBOX_PREAMBLE = (
    "File created on 03/03/2031 @ 08:30:10\n\n[header]\nsatellites\ntime\nlatitude\nlongitude\n"
    "velocity kmh\n\n[comments]\nLog Rate (Hz) : 01.00\n\n[module Information]\n"
    + "Channel : 1, scale : 2\n" * 250
    + "\n[column names]\nsats time lat long velocity \n\n[data]\n"
)
VISSIM_PREAMBLE = (
    "$VISION\n* File: C:\\net.inpx\n* Date: 03.03.2031 08:10:00\n*\n* Table: Vehicles\n*\n"
    "* SIMSEC: SimSec, Simulation second [s]\n* NO: No, Number\n* SPEED: Speed, Speed [km/h]\n*\n"
    "* SimSec; No; Speed\n* Simulation second; Number; Speed\n*\n$VEHICLE:SIMSEC;NO;SPEED\n"
)


def format_rows(template, row_count=20):
    return "".join(template.format(index) + "\n" for index in range(row_count))


def save_text(directory, text, name="drive.txt"):
    path = directory / name
    path.write_text(text)
    return path


def save_times(directory, times, header="time"):
    return save_text(directory, f"{header};speed_kmh\n" + "".join(f"{t};50\n" for t in times))


def get_steps_s(recordings):
    return recordings.table["time_s"].diff().drop_nulls().to_list()


@pytest.mark.parametrize(
    ("name", "columns", "row_counts", "step_s", "first_speed_kmh", "dropped_count"),
    [
        ("packed_clock.txt", {}, [40], 0.2, 40, 0),
        ("spaces_in_names.csv", {"Logger Time": "time_s"}, [30], 1, 48, 0),
        ("comment_lines.fzp", VISSIM_COLUMNS, [20, 20], 0.5, 41.5, 0),
        ("section_line.vbo", {"velocity": "speed_kmh"}, [30], 0.2, 50, 0),
        ("source_row.csv", {}, [30], 0.2, 54, 0),
        ("fcd_empty_step.csv", SUMO_COLUMNS, [20], 0.5, 46.8, 1),
        ("zone_name.csv", {}, [20], 1, 48, 0),
        ("late_first_fix.csv", {}, [25], 1, 40, 105),
        ("fcd.xml.gz", {}, [8, 8], 1, 36, 0),
        ("paused_segments.gpx", {}, [30, 30], 1, 36, 0),
        ("own_speed.gpx", {}, [60], 1, 36, 0),
        ("route_only.gpx", {}, [60], 1, 36, 0),
        ("past_midnight.xlsx", {}, [300], 0.1, 40, 0),
    ],
)
def test_file_has_expected_drives_steps_and_speed(
    name, columns, row_counts, step_s, first_speed_kmh, dropped_count
):
    recordings = read_files(CASES / name, columns=columns)
    drives = recordings.table.partition_by("drive")
    assert [len(drive) for drive in drives] == row_counts
    assert drives[0]["time_s"].diff().drop_nulls().to_numpy() == pytest.approx(step_s, abs=1e-3)
    assert drives[0]["speed_kmh"][0] == pytest.approx(first_speed_kmh, rel=0.005)
    assert sum(recordings.dropped.values()) == dropped_count


@pytest.mark.parametrize(
    ("preamble", "row_template", "columns"),
    [
        (
            VBOX_PREAMBLE,
            "009 0830{:02}.00 +03119.09 -00058.49 050.000 ",
            {"velocity": "speed_kmh", "time": "time_hhmmss"},
        ),
        (VISSIM_PREAMBLE, "{}.00;1;50.00", VISSIM_COLUMNS),
        ("time_s speed_kmh\n# sampled at 1 Hz\n", "{} 50", {}),
        ("Run 1, Monday, wet\ntime_s speed_kmh\n", "{},0 50,0", {}),
        ("time_s,speed_kmh\n-------\n", "{},50", {}),
        ("time,speed\n\ngps,obd\ns,km/h\nfloat32,float32\n", "{},50", {}),
        ("Zeit;Tempo\n\n[data]\n", "{};50", {"1": "time_s", "2": "speed_kmh"}),
        (
            "Log Time, Trip Time, Car Speed\n",
            "3 Mar 2031 08:10:{:02}, 0, 50",
            {"Log Time": "time", "Car Speed": "speed_kmh"},
        ),
    ],
    ids=["VBOX", "Vissim", "comment", "title", "rule", "late units", "section", "spaces in names"],
)
def test_lines_around_the_header_are_skipped(tmp_path, preamble, row_template, columns):
    path = save_text(tmp_path, preamble + format_rows(row_template))
    recordings = read_files(path, columns=columns)
    assert get_steps_s(recordings) == [1] * 19
    assert set(recordings.table["speed_kmh"]) == {50}


def test_first_data_row_is_not_mistaken_for_a_label(tmp_path):
    path = save_text(tmp_path, "time_s,speed_kmh\n#N/A,#N/A\n" + format_rows("{},50"))
    assert read_files(path).dropped == {"rows without a time or a speed": 1}
    path = save_text(tmp_path, "time_s,speed_kmh\n0,fast\n" + format_rows("1{:02},50"))
    with pytest.raises(InputError, match="line 2: 'fast'"):
        read_files(path)


@pytest.mark.parametrize(
    ("start", "row_count", "header"),
    [
        ("09:14:55", 10, "time"),
        ("09:59:55", 10, "UTC"),
        ("23:59:55", 10, "time"),
        ("09:14:55", 70, "time (s)"),
        ("09:14:10", 10, "time (hhmmss.ss)"),
    ],
)
def test_packed_clock_gives_regular_steps(tmp_path, start, row_count, header):
    first = datetime.fromisoformat(f"2031-03-03 {start}")
    times = [f"{first + timedelta(seconds=index):%H%M%S}" for index in range(row_count)]
    assert get_steps_s(read_files(save_times(tmp_path, times, header))) == [1] * (row_count - 1)


def test_dropout_in_stated_seconds_is_not_a_packed_clock(tmp_path):
    path = save_times(tmp_path, [36057, 36058, 36059, 36100, 36101], "time_s")
    assert get_steps_s(read_files(path)) == [1, 1, 41, 1]


@pytest.mark.parametrize(
    "times",
    [
        ("Sun Oct 26 02:59:59 CEST 2031", "Sun Oct 26 02:00:00 CET 2031"),
        ("2031-03-09 01:59:59 EST", "2031-03-09 03:00:00 EDT"),
        ("3/3/2031 11:59:59 a.m. PST", "3/3/2031 12:00:00 p.m. PST"),
        ("Mon Mar 03 23:59:59 GMT+1 2031", "Tue Mar 04 00:00:00 GMT+1 2031"),
        ("2031-03-03T08:10:00+01:00[Europe/Berlin]", "2031-03-03 08:10:01 +0100 CET"),
        ("2031-03-03 08:10:00 Europe/Berlin", "2031-03-03 08:10:01 Europe/Berlin"),
    ],
)
def test_times_with_zone_names_are_one_second_apart(tmp_path, times):
    assert get_steps_s(read_files(save_times(tmp_path, times))) == [1]


@pytest.mark.parametrize(("suffix", "codec"), [(".gz", gzip), (".bz2", bz2), (".xz", lzma)])
def test_compressed_files_in_a_directory_equal_the_originals(tmp_path, suffix, codec):
    names = ["fcd.xml", "percent_cells.xlsx", "time_of_day.parquet", "track.gpx", "zone_name.csv"]
    for name in names:
        (tmp_path / (name + suffix)).write_bytes(codec.compress((CASES / name).read_bytes()))
    assert read_files(tmp_path).table.equals(read_files(*(CASES / name for name in names)).table)


def test_truncated_or_oversized_compressed_file_is_rejected(tmp_path, monkeypatch):
    path = tmp_path / "drive.csv.gz"
    content = gzip.compress(build_approach().write_csv().encode())
    path.write_bytes(content[:-20])
    with pytest.raises(InputError, match=r"drive.csv.gz: cannot be read"):
        read_files(path)
    path.write_bytes(content)
    monkeypatch.setattr(sources, "MAX_BYTES", len(content))
    with pytest.raises(InputError, match="uncompressed"):
        read_files(path)


def test_compressed_file_with_a_forgotten_driver_is_reported_as_not_editable(tmp_path):
    path = tmp_path / "all.csv.gz"
    table = pl.concat([build_approach(), build_approach(driver="Bo")])
    path.write_bytes(gzip.compress(table.write_csv().encode()))
    settings = ReadingSettings(forgotten={hash_json(["Bo"]): None})
    assert remove_forgotten_rows([path], settings) == {path: None}


@pytest.mark.parametrize(
    ("speed_xml", "expected_kmh"),
    [
        ('<extensions><a:x xmlns:a="a"><a:speed>12</a:speed></a:x></extensions>', 43.2),
        ("<speed>0</speed>", 36),
        ("<speed>-1</speed>", 36),
    ],
)
def test_gpx_speed_is_used_unless_it_is_a_placeholder(tmp_path, speed_xml, expected_kmh):
    text = (CASES / "paused_segments.gpx").read_text().replace("</time>", "</time>" + speed_xml)
    path = save_text(tmp_path, text.replace("</trk>", "<trkseg/></trk>"), "trip.gpx")
    recordings = read_files(path)
    assert recordings.table["speed_kmh"].to_numpy() == pytest.approx(expected_kmh, rel=0.005)
    assert recordings.drives["after_file"].to_list() == [True, True]


def test_gpx_without_times_is_rejected(tmp_path):
    text = re.sub("<time>.*?</time>", "", (CASES / "route_only.gpx").read_text())
    with pytest.raises(InputError, match="no track or route with times"):
        read_files(save_text(tmp_path, text, "plan.gpx"))


def test_percent_cells_are_read_as_displayed(tmp_path):
    assert read_files(CASES / "percent_cells.xlsx").table["pedal"].gather([0, -1]).to_list() == [
        60,
        -40,
    ]
    path = tmp_path / "book.xlsx"
    table = pl.DataFrame(
        {"time_s": [0, 1], "speed_kmh": 50, "throttle": [0.6, 0], "brake": [0, 40]}
    )
    with xlsxwriter.Workbook(path) as workbook:
        workbook.add_worksheet("empty")
        formats = {"throttle": "0.0%", "brake": '0"%"'}
        table.write_excel(workbook, "drive", position="C4", column_formats=formats)
    assert read_files(path).table["pedal"].to_list() == [60, -40]


def test_fractions_under_a_percent_header_are_ignored_with_a_note(tmp_path):
    text = "time_s,speed_kmh,throttle (%),brake (%)\n" + format_rows("{},50,0.6,0")
    assert any("may be fractions" in note for note in read_files(save_text(tmp_path, text)).notes)


def test_workbook_error_gives_the_row_number_of_excel():
    with pytest.raises(InputError, match="line 56"):
        read_files(CASES / "leading_empty_rows.xlsx")


@pytest.mark.parametrize(
    "settings",
    [
        {"columns": {"Rnage": "lead_gap_m"}},
        {"columns": {"Rnage": "ignore"}},
        {"keep": {"Rnage": "22"}},
        {"signals": ["Rnage"]},
        {"sheet": "Rnage"},
        {"site": {"signals": "unmatched_column_key.csv", "signals_columns": {"Rnage": "id"}}},
    ],
)
def test_setting_that_matches_no_column_is_rejected(settings):
    with pytest.raises(InputError, match='"Rnage"'):
        read_files(CASES / "unmatched_column_key.csv", **settings)


def test_key_of_columns_needs_to_match_in_only_one_file(tmp_path):
    paths = [save_csv(tmp_path, build_approach()), CASES / "unmatched_column_key.csv"]
    assert read_files(*paths, columns={"Range": "lead_gap_m"}).table["lead_gap_m"].max() == 22


def test_key_of_columns_may_outlive_the_file_of_a_forgotten_driver(tmp_path):
    path = save_csv(tmp_path, build_approach())
    settings = {"columns": {"Range": "lead_gap_m"}, "forgotten": {hash_json(["Bo"]): None}}
    assert read_files(path, **settings).drives["driver"].to_list() == ["Ann"]


def extract_advice(message):
    """Return the first `KEY=VALUE` that `message` tells the user to set."""
    return shlex.split(re.search(r"\bset ('.*?'|[\w.]+=\S+?)[.,]?( |$)", message)[1])[0]


ADVICE_CASES = {
    "no unit": ("time_s,Speed\n" + format_rows("{},50"), []),
    "unknown unit": ("time_s,Speed (1=1 km/h)\n" + format_rows("{},50"), []),
    "no speed": ("time_s,NAME\n" + format_rows("{},50"), []),
    "no time": ("NAME,speed_kmh\n" + format_rows("{},50"), []),
    "time without a unit": ("time,speed_kmh\n" + format_rows("{},50"), []),
    "packed clock within a minute": ("time,speed_kmh\n" + format_rows("0914{:02},50"), []),
    "frames": ("frame,speed_kmh\n" + format_rows("{},50"), []),
    "two speeds": ("time_s,speed_kmh,v_mph\n" + format_rows("{},50,31"), []),
    "equal names": ("time_s,speed_kmh,speed_kmh\n" + format_rows("{},50,31"), []),
    "short rows": ("time_s,speed_kmh,note\n-1,,x\n" + format_rows("{},50"), []),
    "ambiguous comma": ("time_s;speed_kmh\n" + format_rows("{};50,000"), []),
    "two markers": ("time_s,speed_kmh\n-2,ERR\n-1,No Fix\n" + format_rows("{},50"), []),
    "marker of a clock": ("time,speed_kmh\n--:--,0\n" + format_rows("08:10:{:02},50"), []),
    "light codes": ("time_s,speed_kmh,light\n" + format_rows("{},50,2"), []),
    "custom distance": (
        "time_s,speed_kmh,bump (x)\n" + format_rows("{},50,", 19) + "19,50,7\n",
        ["signals_ahead=[bump]"],
    ),
}


@pytest.mark.parametrize("case", ADVICE_CASES)
def test_following_the_advice_of_refusals_reads_the_file(tmp_path, case):
    text, initial_assignments = ADVICE_CASES[case]
    path = save_text(tmp_path, text)
    advice = []
    while True:
        try:
            recordings = read_recordings([path], parse_assignments(initial_assignments + advice))
            break
        except InputError as error:
            assert extract_advice(str(error)) not in advice, error
            advice.append(extract_advice(str(error)))
    assert advice
    assert recordings.table["speed_kmh"].to_list() == [50] * 20


def test_naming_columns_by_position_reads_a_file_with_a_wrong_header(tmp_path):
    path = save_text(tmp_path, "time_s,speed_kmh\n[data]\n" + format_rows("7,{},50"))
    with pytest.raises(InputError, match="by position"):
        read_files(path)
    assert get_steps_s(read_files(path, columns={"2": "time_s", "3": "speed_kmh"})) == [1] * 19
