"""Paths may have characters that Snakemake, DVC, SQL, URIs or globs treat specially."""

import shutil

from studies import query_mlflow, run_cli, run_snakemake

from gencl.config.params_file import edit_params

SPECIAL_NAME = "{a} {} ${b} [c]*?#%41 :d'\"\\ {"


def test_study_is_tracked_and_versioned_in_a_directory_with_special_characters(small_study):
    study = small_study.rename(small_study.with_name(SPECIAL_NAME))
    (study / "mlflow.db").unlink()
    shutil.rmtree(study / "mlruns")
    shutil.rmtree(study / ".dvc/cache")

    error, output = run_cli("learn", study / "data", "--out", study)

    assert error is None and "failed" not in output and list(study.glob(".dvc/cache/files/*"))
    assert query_mlflow(study, "SELECT * FROM runs") and list(study.glob("mlruns/**/agent.yaml"))
    assert list(study.parent.iterdir()) == [study]


def test_recording_with_special_characters_in_its_name_is_read(small_study):
    recording = f"data/{SPECIAL_NAME}.csv"
    next(small_study.glob("data/*.csv")).rename(small_study / recording)
    edit_params({("studies", "tiny", "recordings"): [recording]}, small_study / "params.yaml")
    assert run_snakemake(small_study, "work/tiny/episodes.parquet") == {"observe"}
