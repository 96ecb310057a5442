"""`gencl forget` erases all that holds a person, and nothing else."""

import shutil
from unittest.mock import patch

import polars as pl
import pytest
from builders import ROOT
from studies import (
    HOSTILE_NAMES,
    MINIMAL_OPTIONS,
    SMALL_DRIVE_COUNT,
    commit_all,
    query_mlflow,
    read_all_bytes,
    run_cli,
    run_command,
    set_params,
    write_tiny_recordings,
)

from gencl.settings import read_yaml

PERSON = HOSTILE_NAMES["C"]
QUICK_OPTIONS = [*MINIMAL_OPTIONS, "--no-validation", "--set", "report.traces=false"]


def run_without_workflow(*arguments, cwd):
    """Run a command without the training, and return its output."""
    with patch("gencl.pipeline.launch.run_workflow"):
        error, output = run_cli(*arguments, cwd=cwd)
    assert error is None, error
    return output


def forget(study, name):
    return run_without_workflow("forget", name, "--yes", cwd=study)


def read_study_bytes(study):
    return read_all_bytes(*(path for path in study.iterdir() if path.name != ".git"))


def list_cache_objects(study):
    return set(study.glob(".dvc/cache/files/md5/*/*"))


def test_forgetting_keeps_the_other_pseudonyms_and_outlasts_a_second_learn(tmp_path):
    study = tmp_path / "study"
    source = write_tiny_recordings(tmp_path / "three.csv", SMALL_DRIVE_COUNT)
    learn = ("learn", source, "--out", study, *QUICK_OPTIONS)
    run_command("gencl", *learn, "--set", "pseudonyms=true", "--set", "exclude=[B_light3]")
    (study / "reports/study/sweep.csv").write_text("of all three")
    output = run_command("gencl", "forget", "person_02", study, "--yes").stdout
    assert "git commits" in output and "reports/study/kept" in output
    run_without_workflow(*learn, cwd=tmp_path)
    remaining = read_study_bytes(study)
    assert "Åsa".encode() not in remaining and b"B_light" not in remaining
    assert remaining.count(b"person_02") == sum(
        (study / name).read_text().count("person_02") for name in ("params.yaml", "dvc.lock")
    )
    assert not (study / "reports/study/sweep.csv").exists()
    key = (study / "work/study/names.csv").read_text()
    assert "person_03,drive" in key and PERSON in key
    agents = sorted(path.stem for path in study.glob("reports/study/agents/*.yaml"))
    assert agents == ["person_01", "person_03"]


def test_files_named_after_people_reach_no_result_and_one_can_be_forgotten(tmp_path):
    study, source = tmp_path / "study", tmp_path / "files"
    source.mkdir()
    table = pl.read_csv(ROOT / "data/fernlund2004/recordings.csv", infer_schema=False)
    for name, drive in {"Annika": "A_light2", "Bertil": "B_light8", "Cecilia": "C_light3"}.items():
        table.filter(drive=drive).drop("driver", "drive").write_csv(source / f"{name}.csv")
    (source / "drives.csv").write_text("drive,use\nAnnika,train\nBertil,validate\n")
    learn = ("learn", source, "--out", study, *QUICK_OPTIONS)
    run_command("gencl", *learn, "--set", "report.traces=true")
    results = read_all_bytes(study / "reports", study / "mlflow.db")
    assert b"drive_01" in results and b"Annika" not in results
    assert "No driver or drive" in run_cli("forget", "Bert", study, "--yes")[0]
    set_params(
        study, "studies.study.recordings=[data/Annika.csv, data/Bertil.csv, data/drives.csv]"
    )
    renamed_copy = shutil.copy(source / "Bertil.csv", study / "data/copy.csv")
    forget(study, "Bertil")
    assert b"Bertil" not in read_study_bytes(study) and not renamed_copy.exists()
    assert not query_mlflow(study, "SELECT run_uuid FROM runs")
    with patch("gencl.pipeline.summary.format_summary", return_value=""):
        run_without_workflow(*learn, cwd=tmp_path)
    assert b"Bertil" not in read_study_bytes(study) and (source / "Bertil.csv").exists()


def test_earlier_copy_of_a_renamed_recording_is_cut_too(small_study, tmp_path):
    renamed = shutil.copy(small_study / "data/drives of three.csv", tmp_path / "renamed.csv")
    run_without_workflow("learn", renamed, "--out", ".", cwd=small_study)
    forget(small_study, PERSON)
    remaining = read_study_bytes(small_study)
    assert b"Cee" not in remaining and b"C_light" not in remaining
    assert b"A_light" in (small_study / "data/drives of three.csv").read_bytes()


def test_agent_of_the_person_is_removed_as_the_prior_and_refused_afterwards(small_study, tmp_path):
    agent = shutil.copy(small_study / "reports/tiny/agents/007.yaml", tmp_path)
    learn = ("learn", "data", "--out", ".", "--from", agent)
    run_without_workflow(*learn, "--set", "prior.frozen=[road]", cwd=small_study)
    forget(small_study, "007")
    assert not (small_study / "data/prior.yaml").exists()
    assert read_yaml(small_study / "params.yaml")["prior"]["agent"] is None
    assert b"driver: '007'" not in read_study_bytes(small_study)
    assert "has forgotten its driver" in run_cli(*learn, cwd=small_study)[0]


def test_drive_can_be_forgotten_again_after_its_rows_were_cut(small_study):
    cache = shutil.copytree(small_study / ".dvc/cache", small_study.with_name("cache"))
    forget(small_study, "007/A_light2")
    # The state of a removal that stopped before DVC's cache, with no local record of it.
    shutil.rmtree(small_study / ".snakemake")
    shutil.rmtree(small_study / ".dvc/cache")
    cache.rename(small_study / ".dvc/cache")
    forget(small_study, "007/A_light2")
    remaining = read_study_bytes(small_study)
    assert b"A_light2" not in remaining and b"A_light4" in remaining


def test_history_of_other_files_and_other_studies_is_untouched(small_study):
    def run_dvc(*arguments):
        run_command("dvc", *arguments, cwd=small_study)

    other_data = pl.read_csv(small_study / "data/drives of three.csv").filter(driver="007")
    other_data.write_csv(small_study / "other.csv")
    set_params(small_study, "studies.other={recordings: [other.csv]}")
    run_command("snakemake", "--cores", "all", "work/other/episodes.parquet", cwd=small_study)
    own_objects = list_cache_objects(small_study)
    shutil.copytree(small_study / "work/other", small_study / "snapshot")
    (small_study / "notes.txt").write_text("first version")
    run_dvc("add", "notes.txt", "snapshot")
    other_objects = list_cache_objects(small_study) - own_objects
    commit_all(small_study)
    (small_study / "notes.txt").write_text("second version")
    shutil.rmtree(small_study / "snapshot")
    (small_study / "snapshot.dvc").unlink()
    forget(small_study, PERSON)
    assert len(other_objects) > 3 and other_objects <= list_cache_objects(small_study)
    assert (small_study / "work/other/episodes.parquet").exists()
    assert b"Cee" not in read_all_bytes(small_study / ".dvc")
    run_dvc("checkout", "--force", "notes.txt.dvc")
    assert (small_study / "notes.txt").read_text() == "first version"


@pytest.mark.parametrize("command", ["learn data --out .", "run", "forget 007 --yes"])
def test_study_whose_first_run_created_no_git_repository_gets_one(small_study, command):
    shutil.rmtree(small_study / ".git")
    with patch("gencl.pipeline.study_layout.run_dvc", return_value=""):
        run_without_workflow(*command.split(), cwd=small_study)
    assert "params.yaml" in run_command("git", "show", "--stat", cwd=small_study).stdout


@pytest.mark.parametrize("name", ["007", HOSTILE_NAMES["B"]])
def test_final_search_names_the_files_that_still_hold_the_person(small_study, name):
    shutil.copy(small_study / "data/drives of three.csv", small_study / "backup.csv")
    (small_study / "notes.md").write_text(f"Ask {name} about the brakes.")
    (small_study / "unrelated.md").write_text("A gain of 0.007, or 10070.")
    output = forget(small_study, name)
    files = [line[4:] for line in output.splitlines() if line.startswith("  - ")][:-2]
    assert files == ["backup.csv", "notes.md"]
