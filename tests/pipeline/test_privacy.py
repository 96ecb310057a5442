"""Nothing is shared that the docs do not name."""

from studies import (
    MINIMAL_OPTIONS,
    SMALL_DRIVE_COUNT,
    commit_all,
    parse_job_names,
    read_all_bytes,
    read_results,
    run_command,
    set_params,
    write_tiny_recordings,
)

import gencl
from gencl.settings import read_yaml


def test_a_study_is_pushed_cloned_and_rebuilt_without_its_key(tmp_path):
    study, remote, clone = (tmp_path / name for name in ("study", "remote", "clone"))
    run_command(
        "gencl",
        "learn",
        write_tiny_recordings(tmp_path / "three.csv", SMALL_DRIVE_COUNT),
        "--out",
        study,
        *MINIMAL_OPTIONS,
        "--set",
        "pseudonyms=true",
    )
    run_command("dvc", "remote", "add", "--default", "shared", remote, cwd=study)
    commit_all(study)
    run_command("dvc", "push", cwd=study)
    assert set(run_command("git", "ls-files", cwd=study).stdout.split()) == {
        ".dvc/.gitignore", ".dvc/config", ".dvc/plots/fitness.json",
        ".dvcignore", ".gitignore", "Snakefile", "data.dvc",
        "dvc.lock", "dvc.yaml", "params.yaml", "profiles/default/config.yaml",
        "profiles/slurm/config.yaml", "reports/study/metrics.json", "reports/study/headline.json",
    }  # fmt: skip
    files_with_name = [
        path for path in remote.rglob("*") if path.is_file() and b"Cee" in read_all_bytes(path)
    ]
    assert [path.read_bytes() for path in files_with_name] == [
        (tmp_path / "three.csv").read_bytes()
    ]
    run_command("git", "clone", study, clone)
    run_command("dvc", "pull", cwd=clone)
    assert read_results(clone) == read_results(study) and not list(clone.rglob("names.csv"))
    set_params(clone, "shards=2")
    (clone / "work/study/episodes.parquet").unlink()
    assert "observe" in parse_job_names(run_command("dvc", "repro", cwd=clone).stdout)
    assert read_results(clone) == read_results(study)


def test_the_api_gives_pseudonyms(finished_study):
    settings = read_yaml(finished_study / "params.yaml") | {"pseudonyms": True}
    settings["learning"]["effort"] = 0
    table, numbered = gencl.read(finished_study / "data"), ["person_01", "person_02", "person_03"]
    agents = gencl.learn(table, **settings)
    assert [file.driver for file in agents.values()] == list(agents) == numbered
    assert set(gencl.evaluate(agents, table, **settings)["driver"]) == set(numbered)
    assert set(gencl.read(finished_study / "data", pseudonyms=True)["driver"]) == set(numbered)
