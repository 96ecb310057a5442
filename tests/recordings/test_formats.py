"""One reference drive gives the same recording table in every supported file format."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from builders import read_files, save_csv
from polars.testing import assert_frame_equal

from gencl.errors import InputError
from gencl.recordings.layout import COLUMNS
from gencl.recordings.table_file import write_table

FORMATS = Path(__file__).with_name("formats")
REFERENCE_TEXT = (FORMATS / "clean.csv").read_text()
REFERENCE = pl.read_csv(FORMATS / "clean.csv")
REFERENCE_VALUES = REFERENCE.drop("driver", "drive").cast({"pedal": pl.Float64})
EQUIVALENT_FILES = sorted(
    {path.name for path in FORMATS.iterdir()}
    - {"README.md", "ambiguous_speed_unit.csv", "simulator_log_sample.tsv"}
)


def assert_starts_with_reference(table):
    actual = table.head(len(REFERENCE)).select(REFERENCE_VALUES.columns).cast({"light": pl.String})
    assert_frame_equal(actual, REFERENCE_VALUES, check_dtypes=False, abs_tol=0.01)


def format_with_cell_units():
    table = REFERENCE.with_columns(
        pl.format("{} km/h", "speed_kmh"), pl.format("{}m", "light_distance_m")
    )
    aliases = {"speed_kmh": "Velocity", "time_s": "t", "driver": "Participant"}
    return table.rename(aliases).write_csv()


def format_with_separate_pedals():
    fraction = pl.col("pedal") / 100
    table = REFERENCE.with_columns(Gas=fraction.clip(0), Brake=(-fraction).clip(0))
    return table.drop("pedal").write_csv()


def format_with_clock_times(time_format):
    elapsed = pl.duration(milliseconds=(pl.col("time_s") * 1000).round())
    timestamps = pl.datetime(2004, 3, 2, 23, 59, 55) + elapsed
    return REFERENCE.with_columns(time_s=timestamps.dt.strftime(time_format)).write_csv()


def format_with_unix_milliseconds():
    table = REFERENCE.with_columns(timestamp=pl.col("time_s") * 1000 + 1.7e12)
    return table.drop("time_s").write_csv()


TEXT_VARIANTS = {
    "CR line endings": REFERENCE_TEXT.replace("\n", "\r").encode(),
    "UTF-16 with tabs": REFERENCE_TEXT.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "pipes and Unicode minus signs": (
        REFERENCE_TEXT.replace(",", "|").replace("-", "\N{MINUS SIGN}").encode()
    ),
    "space-aligned columns": REFERENCE_TEXT.replace(",", "    ").encode(),
    "Excel sep line and trailing empty rows": f"sep=,\n{REFERENCE_TEXT},,,,,,,\n\n  \n".encode(),
    "quoted decimal commas": REFERENCE.write_csv(quote_style="always", decimal_comma=True).encode(),
    "colour aliases": (
        REFERENCE_TEXT.replace("red_yellow", "Red+Amber").replace("green", " G ").encode()
    ),
    "whitespace-only lines": REFERENCE_TEXT.replace("\n", "\n  \n", 2).encode(),
    "units in cells": format_with_cell_units().encode(),
    "pedals from 0 to 1": format_with_separate_pedals().encode(),
    "time of day past midnight": format_with_clock_times("%H:%M:%S%.3f").encode(),
    "US dates": format_with_clock_times("%m/%d/%Y %I:%M:%S%.3f %p").encode(),
    "Unix milliseconds": format_with_unix_milliseconds().encode(),
}


@pytest.mark.parametrize("name", EQUIVALENT_FILES)
def test_stored_file_matches_reference(name):
    table = read_files(FORMATS / name).table
    assert_starts_with_reference(table)
    assert len(table) == len(REFERENCE) * (6 if name == "late_first_value.csv" else 1)


@pytest.mark.parametrize("variant", TEXT_VARIANTS)
def test_text_variant_matches_reference(tmp_path, variant):
    path = tmp_path / "drive.txt"
    path.write_bytes(TEXT_VARIANTS[variant])
    table = read_files(path).table
    assert_starts_with_reference(table)
    assert len(table) == len(REFERENCE)


def test_initially_empty_column_is_parsed_as_numbers():
    assert read_files(FORMATS / "late_first_value.csv").table["lead_gap_m"][-1] == 60.5


def test_speed_without_unit_requires_the_columns_setting():
    path = FORMATS / "ambiguous_speed_unit.csv"
    with pytest.raises(InputError, match=r'column "Speed" has no unit.*columns.Speed=speed_kmh'):
        read_files(path)
    table = read_files(path, columns={"Speed": "speed_mps"}).table
    assert table["speed_kmh"][0] == 47.36 * 3.6


def test_appendix_c_raw_log_keeps_uneven_steps_and_negates_distance():
    table = read_files(FORMATS / "simulator_log_sample.tsv").table
    assert table["time_s"].head(3).to_list() == [183.91, 184.04, 184.16]
    assert table.select("speed_kmh", "pedal", "light_distance_m").row(1) == (28.4, 15, 29.48)
    assert table["light_distance_m"][0] == pytest.approx(29.48 + 28.3 / 3.6 * 0.13, abs=0.05)
    assert table["light"].is_null().all()


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_driver_names_round_trip_through_csv(tmp_path, encoding):
    names = ["007", "Åsa", "Dee Jay", "NA", "=1+1", "'-x"]
    path = tmp_path / "all.csv"
    write_table(pl.concat(REFERENCE.with_columns(driver=pl.lit(name)) for name in names), path)
    text = path.read_text("utf-8")
    assert "\n=" not in text
    path.write_text(text, encoding)
    assert read_files(path).drives["driver"].to_list() == names


def test_parquet_file_matches_reference(tmp_path):
    path = tmp_path / "drive.parquet"
    REFERENCE.write_parquet(path)
    assert_starts_with_reference(read_files(path).table)


def test_each_workbook_sheet_with_a_recording_is_a_drive(tmp_path):
    path = tmp_path / "book.xlsx"
    with xlsxwriter.Workbook(path) as workbook:
        workbook.add_worksheet("Notes").write(0, 0, "Recorded on a Tuesday")
        for sheet_name in ("first", "second"):
            REFERENCE_VALUES.write_excel(workbook, sheet_name, position="A3")
    assert read_files(path).drives["drive"].to_list() == ["book first", "book second"]
    table = read_files(path, sheet="second").table
    assert_starts_with_reference(table)
    assert len(table) == len(REFERENCE)


def test_settings_describe_a_file_without_header_or_time_and_with_light_codes(tmp_path):
    codes = {"red": 3, "red_yellow": 4, "green": 5}
    table = REFERENCE.select(
        "speed_kmh", pl.col("light").replace_strict(codes), -pl.col("light_distance_m"), phase=2
    )
    pl.concat([table.head(5).with_columns(phase=1), table]).write_csv(
        tmp_path / "P07_run2.txt", include_header=False
    )
    recordings = read_files(
        tmp_path,
        columns={"1": "speed_kmh", "2": "light", "3": "-light_distance_m"},
        rate_hz=1 / 0.303,
        light_codes={"3": "red", "4": "unknown", "5": "off"},
        keep={"4": "2"},
        path_pattern="P{driver}_run{drive}.txt",
    )
    assert recordings.drives.select("driver", "drive").rows() == [("07", "2")]
    assert recordings.table["time_s"].to_list() == pytest.approx(REFERENCE["time_s"].to_list())
    assert recordings.table["light_distance_m"].count() == (REFERENCE["light"] != "green").sum()
    assert recordings.table["light"].count() == (REFERENCE["light"] == "red").sum()


@pytest.mark.parametrize(
    ("x_name", "y_name", "units_per_m"), [("x_m", "y_m", 1), ("lon", "lat", 1 / 111_000)]
)
def test_speed_is_derived_from_positions_which_are_then_discarded(
    tmp_path, x_name, y_name, units_per_m
):
    time_s = np.arange(50) / 10
    positions = {x_name: 6 * time_s * units_per_m, y_name: 8 * time_s * units_per_m}
    table = read_files(save_csv(tmp_path, pl.DataFrame({"time_s": time_s, **positions}))).table
    assert table["speed_kmh"].to_numpy() == pytest.approx(36, rel=0.01)
    assert table.columns == list(COLUMNS)


def test_files_with_equal_names_and_interleaved_rows_are_separate_drives(tmp_path):
    for directory_name in ("monday", "tuesday"):
        (tmp_path / directory_name).mkdir()
        REFERENCE_VALUES.write_csv(tmp_path / directory_name / "log.csv")
    two_drivers = pl.concat([REFERENCE, REFERENCE.with_columns(driver=pl.lit("C"))])
    # A file with a speed column is a recording, even with this reserved name.
    two_drivers.sort("time_s").write_csv(tmp_path / "drives.csv")
    recordings = read_files(tmp_path)
    assert recordings.drives["first"].to_list() == [0, 30, 60, 90]
    assert {"monday/log.csv", "tuesday/log.csv"} < set(recordings.drives["drive"])
