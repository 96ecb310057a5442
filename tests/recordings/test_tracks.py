"""The recording table that is derived from simulated tracks matches the simulation."""

import runpy
import shutil
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from builders import ROOT, read_files

from gencl.errors import InputError

EXAMPLE = SimpleNamespace(**runpy.run_path(ROOT / "examples/tracks/make.py"))
LIGHT_CODES = {"0": "green", "1": "yellow", "2": "red", "3": "red_yellow"}
JUNCTION_SITE = {
    "stop_lines": "lines.csv",
    "signals": "signals.csv",
    "people_where": {"kind": "car"},
}
PLATOON_SITE = {"vehicles": "file", "people": ["car2", "car3"], "length_m": 4.5}


@pytest.fixture(scope="module")
def junction(tmp_path_factory):
    """The example junction's directory, its simulated trips, and its recordings. Read-only."""
    directory = tmp_path_factory.mktemp("junction")
    trips = EXAMPLE.write_junction(directory)
    recordings = read_files(directory, site=JUNCTION_SITE, light_codes=LIGHT_CODES)
    return SimpleNamespace(directory=directory, trips=trips, recordings=recordings)


@pytest.fixture
def junction_copy(junction, tmp_path):
    return shutil.copytree(junction.directory, tmp_path / "junction")


@pytest.fixture(scope="module")
def platoon(tmp_path_factory):
    """The example platoon's directory and its simulated trips. Read-only."""
    directory = tmp_path_factory.mktemp("platoon")
    return SimpleNamespace(directory=directory, trips=EXAMPLE.write_platoon(directory))


def sample_trip(trip, time_s):
    """Return the columns of `trip` at `time_s`."""
    step_indices = np.rint(time_s.to_numpy() * 10).astype(int)
    return {name: values[step_indices] for name, values in trip.columns.items()}


def compute_median_error(actual, expected):
    return np.nanmedian(np.abs(actual.to_numpy() - expected))


def test_camera_tracks_give_simulated_speeds_lights_and_gaps(junction):
    recordings = junction.recordings
    assert set(recordings.drives["drive"]) == {str(index) for index in range(1, 40)}
    assert "0 of 39 vehicles cross line south on red" in recordings.notes
    for (name,), drive in recordings.table.group_by("drive"):
        expected = sample_trip(junction.trips[int(name)], drive["time_s"])
        for column in ("speed_kmh", "light_distance_m"):
            assert compute_median_error(drive[column], expected[column]) < 0.4
        assert (drive["light"].to_physical().to_numpy() == expected["light"]).mean() > 0.98
        is_lead_near = expected["lead_gap_m"] < 50
        assert drive["lead_gap_m"].to_numpy()[is_lead_near] == pytest.approx(
            expected["lead_gap_m"][is_lead_near], abs=0.8
        )
        assert drive["turn_distance_m"].is_null().all()


def test_swapped_light_codes_are_visible_as_crossings_on_red(junction):
    swapped_codes = LIGHT_CODES | {"0": "red", "2": "green"}
    recordings = read_files(junction.directory, site=JUNCTION_SITE, light_codes=swapped_codes)
    assert recordings.site_map.red_crossing_counts["south"] > 30


def test_reversed_stop_line_is_rejected(junction_copy):
    (junction_copy / "lines.csv").write_text(
        "arm,right_x,right_y,left_x,left_y,signal\ns,-2.4,1.8,2.4,-1.8,K1\n"
    )
    with pytest.raises(InputError, match="left end on the left"):
        read_files(junction_copy, site=JUNCTION_SITE, light_codes=LIGHT_CODES)


def test_stop_sign_and_speed_limit_apply_to_a_site(junction, junction_copy):
    (junction_copy / "signals.csv").unlink()
    site = JUNCTION_SITE | {"signals": None}
    with pytest.raises(InputError, match=r"k1 is not in any site\.signals.*write stop_sign"):
        read_files(junction_copy, site=site)
    lines_path = junction_copy / "lines.csv"
    lines_path.write_text(lines_path.read_text().replace("K1", "stop_sign"))
    table = read_files(junction_copy, site=site, speed_limit_kmh=50).table
    assert table["stop_distance_m"].equals(junction.recordings.table["light_distance_m"])
    assert table["light_distance_m"].is_null().all()
    assert table["speed_limit_kmh"].unique().to_list() == [50]


def test_logs_with_different_start_times_are_aligned_before_clocks_are_reset(platoon):
    table = read_files(platoon.directory, site=PLATOON_SITE).table
    assert table["driver"].unique(maintain_order=True).to_list() == ["car2", "car3"]
    drive = table.filter(driver="car3")
    assert drive["time_s"][0] == 0
    start_time_s = 4
    expected = sample_trip(platoon.trips[2], drive["time_s"] + start_time_s)
    assert compute_median_error(drive["lead_gap_m"], expected["lead_gap_m"]) < 0.3


def test_wide_table_and_sheet_per_vehicle_give_equal_gaps(platoon, tmp_path):
    tracks = [EXAMPLE.build_track(trip).head(300) for trip in platoon.trips]
    positions = [
        track.drop("time_s").select(pl.all().name.suffix(f"_{index}"))
        for index, track in enumerate(tracks)
    ]
    wide_table = pl.concat([tracks[0].select("time_s"), *positions], how="horizontal")
    wide_table.write_csv(tmp_path / "run.csv")
    with xlsxwriter.Workbook(tmp_path / "run.xlsx") as workbook:
        for index, track in enumerate(tracks):
            track.write_excel(workbook, str(index))

    def read_gaps_m(file_name, vehicles):
        site = {"vehicles": vehicles, "people": ["2"], "length_m": 4.5}
        return read_files(tmp_path / file_name, site=site).table["lead_gap_m"].to_numpy()

    wide_gaps_m = read_gaps_m("run.csv", "wide")
    assert wide_gaps_m[0] == pytest.approx(20.5, abs=0.3)
    assert wide_gaps_m == pytest.approx(read_gaps_m("run.xlsx", "sheet"), abs=0.3)


def test_turn_is_detected_from_the_path_and_oncoming_vehicle_is_not_a_lead(tmp_path):
    driven_m = np.arange(300.0)
    turning = pl.DataFrame(
        {
            "time_s": driven_m / 10,
            "id": "turning",
            "x_m": np.minimum(driven_m, 150),
            "y_m": np.maximum(driven_m - 150, 0),
        }
    )
    oncoming = turning.with_columns(id=pl.lit("oncoming"), x_m=200 - driven_m, y_m=1.0)
    pl.concat([turning, oncoming]).write_csv(tmp_path / "tracks.csv")
    drive = read_files(tmp_path, site={"length_m": 4}).table.filter(drive="turning")
    assert drive["turn_distance_m"][100] == pytest.approx(50, abs=3)
    assert drive["lead_gap_m"].is_null().all()
