"""Invalid input is rejected with its location and cause, or dropped and reported."""

import polars as pl
import pytest
from builders import build_approach, read_files, save_csv

from gencl.errors import InputError
from gencl.recordings import text

DRIVE = build_approach()
ROW_INDEX = pl.int_range(pl.len())


def replace_cell(column, row_index, value):
    """Return DRIVE with `column` as text, and `value` in its row `row_index`."""
    cells = pl.col(column).cast(pl.String)
    return DRIVE.with_columns(
        pl.when(row_index == ROW_INDEX).then(pl.lit(value)).otherwise(cells).alias(column)
    )


@pytest.mark.parametrize(
    ("table", "expected_message"),
    [
        (DRIVE.drop("speed_kmh"), "is known to be the speed"),
        (DRIVE.drop("time_s"), "set rate_hz"),
        (DRIVE.clear(), "no row"),
        (replace_cell("time_s", 10, "0.2"), "line 12: time runs backwards"),
        (
            replace_cell("speed_kmh", 5, "fast"),
            "line 7: 'fast' in column \"speed_kmh\" is not a number",
        ),
        (replace_cell("speed_kmh", 5, "22 mph"), "line 7: .* is not in kmh"),
        (replace_cell("speed_kmh", 5, "36,5"), "line 7: .*decimal_mark"),
        (replace_cell("light", 5, "3"), "line 7: .*light_codes"),
        (replace_cell("driver", 5, None), "line 7: .* is empty"),
        (DRIVE.with_columns(v_mph="speed_kmh"), 'both "speed_kmh" and "v_mph"'),
        (DRIVE.rename({"light_distance_m": "light_distance"}), "has no unit"),
        (DRIVE.rename({"speed_kmh": "speed (knots)"}), "knots, which is not known"),
        (DRIVE.with_columns(time=ROW_INDEX).drop("time_s"), 'column "time" has no unit'),
        (DRIVE.with_columns(pl.col("time_s") * 1000), "sample rate is 0.01 Hz"),
        (DRIVE.with_columns(pl.col("time_s").floor()), "many rows share a time"),
        (DRIVE.with_columns(pl.col("speed_kmh") / 3.6), "falls by 3.60 m for each metre"),
        (DRIVE.with_columns(pl.col("speed_kmh") / 1.609), "falls by 1.61 m for each metre"),
        (DRIVE.with_columns(-pl.col("light_distance_m")), "=-light_distance_m"),
        (
            DRIVE.with_columns(
                lead_gap_m=20 + ROW_INDEX / 100, lead_speed_kmh=pl.col("speed_kmh") / 3.6
            ),
            "two speeds contradict",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_table_is_rejected_with_location_and_cause(tmp_path, table, expected_message):
    with pytest.raises(InputError, match=f"drive.csv.*{expected_message}"):
        read_files(save_csv(tmp_path, table))


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.parquet"])
@pytest.mark.parametrize("content", [b"", bytes(range(256)) * 8], ids=["empty", "binary"])
def test_non_tabular_file_is_rejected(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=name):
        read_files(tmp_path / name)


@pytest.mark.parametrize(
    ("pedals", "expected_note"),
    [
        ({"throttle": 20.0 + ROW_INDEX % 9}, "no other pedal"),
        ({"throttle": 16.0 + ROW_INDEX % 9, "brake": ROW_INDEX % 50}, "rests at 16 %"),
        ({"throttle": ROW_INDEX % 255, "brake": ROW_INDEX % 50}, "unknown scale"),
        ({"throttle": ROW_INDEX % 50, "brake": ROW_INDEX % 2}, "may be a switch"),
        ({"throttle": ROW_INDEX % 50, "brake (bar)": ROW_INDEX % 20}, "is in bar"),
    ],
)
def test_unusable_pedals_are_ignored_with_a_note(tmp_path, pedals, expected_note):
    recordings = read_files(save_csv(tmp_path, DRIVE.with_columns(**pedals)))
    assert recordings.table["pedal"].is_null().all()
    assert any(expected_note in note for note in recordings.notes)


def test_missing_values_are_dropped_and_counted(tmp_path):
    table = replace_cell("speed_kmh", 5, "n/a").with_columns(lead_gap_m=-999)
    recordings = read_files(save_csv(tmp_path, table))
    assert recordings.dropped == {"rows without a time or a speed": 1}
    assert recordings.table["lead_gap_m"].is_null().all()


def test_low_sample_rate_is_accepted_with_a_note_about_braking(tmp_path):
    recordings = read_files(save_csv(tmp_path, build_approach(hz=0.5)))
    assert any("too low to show braking" in note for note in recordings.notes)


def test_oversized_file_is_rejected_before_parsing(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "MAX_ROWS", 200)
    monkeypatch.setattr(pl, "read_csv", None)  # Any attempt to parse raises a TypeError.
    with pytest.raises(InputError, match="at most 40,000,000 rows"):
        read_files(save_csv(tmp_path, DRIVE))


def test_misspelt_name_of_excluded_or_held_out_drive_is_rejected(tmp_path):
    save_csv(tmp_path, DRIVE)
    with pytest.raises(InputError, match='no driver or drive is named "on"'):
        read_files(tmp_path, exclude=["on"])
    (tmp_path / "drives.csv").write_text("drive;use\non;validate\n")
    with pytest.raises(
        InputError, match=r"drives.csv, line 2: 'on' .* is not among the recordings"
    ):
        read_files(tmp_path)
