"""A pseudonym never changes its person, in any workspace."""

import polars as pl
from builders import build_approach, read_files, save_csv
from studies import commit_all, list_stale_jobs, run_command, run_snakemake, set_params

from gencl.observer.observe import extract_episodes
from gencl.observer.settings import ObserverSettings
from gencl.recordings.pseudonyms import NO_PSEUDONYMS, assign_result_names
from gencl.recordings.settings import ReadingSettings

GIT_IDENTITY = {
    f"GIT_{role}_{field}": "tests"
    for role in ("AUTHOR", "COMMITTER")
    for field in ("NAME", "EMAIL")
}


def assign_names(directory, drives_by_driver, previous=NO_PSEUDONYMS, pseudonyms=True):
    """Return the episode index and the pseudonym tables. Each letter is a drive."""
    table = pl.concat(
        build_approach(driver=driver, drive=drive)
        for driver, drives in drives_by_driver.items()
        for drive in drives
    )
    recordings, tables = assign_result_names(
        read_files(save_csv(directory, table)), ReadingSettings(pseudonyms=pseudonyms), previous
    )
    return extract_episodes(recordings, ObserverSettings()).episodes.index, tables


def get_pseudonyms(key, column="driver"):
    return dict(key.select(f"real_{column}", column).rows())


def test_pseudonyms_change_no_fold(tmp_path):
    drives = {"Ann": "xyz", "Bo": "zx", "Cy": "wy"}
    real_index, _ = assign_names(tmp_path, drives, pseudonyms=False)
    index, _ = assign_names(tmp_path, drives)
    assert index["fold"].equals(real_index["fold"]) and "Ann" not in index["driver"]


def test_pseudonyms_of_removed_drivers_and_drives_are_never_reused(tmp_path):
    _, tables = assign_names(tmp_path, {"Ann": "xy", "Bo": "z", "Cy": "wy"})
    _, tables = assign_names(tmp_path, {"Ann": "xy", "Cy": "wy"}, tables, pseudonyms=False)
    _, tables = assign_names(tmp_path, {"Al": "v", "Cy": "wy"}, tables)
    assert get_pseudonyms(tables.key) == {"Al": "person_04", "Cy": "person_03"}
    assert get_pseudonyms(tables.key, "drive")["v"] == "drive_05"
    assert "Bo" not in tables.key.write_csv()


def test_history_restores_pseudonyms_without_the_key_and_holds_no_name(tmp_path):
    _, tables = assign_names(tmp_path, {"Bo": "x", "Cy": "y"})
    _, tables = assign_names(tmp_path, {"Ann": "z", "Bo": "x", "Cy": "y"}, tables)
    assert not {"Ann", "Bo", "Cy", "x"} & {cell for row in tables.history.rows() for cell in row}
    clone = tables._replace(key=NO_PSEUDONYMS.key)
    _, restored = assign_names(tmp_path, {"Ann": "z", "Bo": "x", "Cy": "y"}, clone)
    assert restored.key.equals(tables.key) and get_pseudonyms(tables.key)["Ann"] == "person_03"


def test_key_without_a_history_still_reserves_retired_pseudonyms(tmp_path):
    _, tables = assign_names(tmp_path, {"Ann": "x"})
    retired = pl.DataFrame({"driver": ["person_02"]})
    tables = NO_PSEUDONYMS._replace(key=pl.concat([tables.key, retired], how="diagonal"))
    _, tables = assign_names(tmp_path, {"Ann": "x"}, tables)
    _, tables = assign_names(tmp_path, {"Ann": "x", "Bo": "x"}, tables)
    assert get_pseudonyms(tables.key) == {"Ann": "person_01", "Bo": "person_03"}


def test_temporary_dvc_experiment_uses_the_pseudonyms_of_the_key(small_study):
    def run_dvc(*arguments):
        run_command("dvc", *arguments, cwd=small_study, **GIT_IDENTITY)

    def read_drives():
        episodes = pl.read_parquet(small_study / "work/tiny/episodes.parquet")
        return set(episodes.select(pl.col("driver", "drive").cast(pl.String)).rows())

    recording = small_study / "data/drives of three.csv"
    table = pl.read_csv(recording, infer_schema=False)
    table.filter(pl.col("driver") != "007").write_csv(recording)
    set_params(small_study, "pseudonyms=true", "validation.enabled=false")
    run_snakemake(small_study, "work/tiny/episodes.parquet")
    earlier_drives = read_drives()
    table.write_csv(recording)  # 007 is first in the file, but joins last
    run_dvc("commit", "--force", "data.dvc")
    commit_all(small_study)
    run_dvc("exp", "run", "--temp", "--name", "private", "-S", "report.traces=false")
    run_dvc("exp", "apply", "private")
    key = pl.read_csv(small_study / "work/tiny/names.csv", infer_schema=False)
    assert get_pseudonyms(key)["007"] == "person_03"
    assert earlier_drives < read_drives() == set(key.select("driver", "drive").rows())
    # The applied results are fresh for the experiment's parameters only.
    assert list_stale_jobs(small_study) == set()
    set_params(small_study, "report.traces=true")
    assert list_stale_jobs(small_study) == {"report"}
