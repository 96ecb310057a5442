"""Agents, populations, params.yaml and study directories of each release open and run."""

import json
import shutil
import tarfile
from pathlib import Path

import pytest
from studies import (
    NO_SEARCH_SETTINGS,
    commit_all,
    list_pending_jobs,
    list_stale_jobs,
    parse_job_names,
    query_mlflow,
    read_all_bytes,
    run_command,
    run_snakemake,
    set_params,
)

import gencl
from gencl.config.params import Params, parse_assignments, read_studies, resolve_params
from gencl.pipeline.job import list_jobs
from gencl.pipeline.storage import read_output
from gencl.pipeline.upgrade import upgrade_study_directory
from gencl.settings import read_yaml
from gencl.training.results import SHARED_FIT_KEY

FORMAT_1, FORMAT_2 = (Path(__file__).with_name(f"format_{number}") for number in (1, 2))
each_format = pytest.mark.parametrize("release", [FORMAT_1, FORMAT_2], ids=lambda path: path.name)


def extract_study(release, directory):
    with tarfile.open(release / "study.tar.xz") as archive:
        archive.extractall(directory, filter="data")
    return directory / "study"


def assert_history_is_kept(study, old_runs):
    assert not list_pending_jobs(study) and not (study / "reports/study/kept").exists()
    assert set(old_runs) < set(query_mlflow(study, "SELECT run_uuid FROM runs"))
    uris = query_mlflow(study, "SELECT artifact_uri FROM runs")
    assert all(uri.startswith(str(study)) for (uri,) in uris)


def test_format_1_study_is_upgraded_keeps_its_history_and_stops_sharing_its_key(tmp_path):
    study = extract_study(FORMAT_1, tmp_path)
    old_runs = query_mlflow(study, "SELECT run_uuid FROM runs")
    set_params(study, *NO_SEARCH_SETTINGS, "validation.enabled=false", "report.traces=false")
    run_command("git", "init", cwd=study)
    assert "To do in study" in run_command("gencl", "run", cwd=study).stdout
    assert not parse_job_names(run_command("dvc", "repro", cwd=study).stdout)
    assert_history_is_kept(study, old_runs)
    assert gencl.load(study / "reports/study/agents/person_02.yaml").training.episodes == 11
    commit_all(study)
    assert "work/" not in run_command("git", "ls-files", cwd=study).stdout
    assert b"real_driver" not in read_all_bytes(study / ".dvc")
    assert "To do" not in run_command("gencl", "learn", "data", "--out", ".", cwd=study).stdout


@pytest.mark.parametrize("addition", ["", "# a note\n"])
def test_format_1_snakefile_is_replaced_and_an_edited_one_is_saved(tmp_path, addition):
    snakefile = extract_study(FORMAT_1, tmp_path) / "Snakefile"
    old_text = snakefile.read_text() + addition
    snakefile.write_text(old_text)
    upgrade_study_directory(snakefile.parent)
    assert "stages.smk" in snakefile.read_text()
    backups = [path.read_text() for path in snakefile.parent.glob("Snakefile.*")]
    assert backups == ([old_text] if addition else [])


def test_format_2_study_runs_unchanged_under_snakemake_and_dvc(tmp_path):
    study = extract_study(FORMAT_2, tmp_path)
    old_runs = query_mlflow(study, "SELECT run_uuid FROM runs")
    workflow_files = [study / name for name in ("Snakefile", "dvc.yaml", "params.yaml")]
    before = read_all_bytes(*workflow_files)
    assert "joint" in run_snakemake(study, "work/study/joint.json")
    assert list_stale_jobs(study) == parse_job_names(run_command("dvc", "repro", cwd=study).stdout)
    assert_history_is_kept(study, old_runs)
    assert read_all_bytes(*workflow_files) == before
    assert gencl.load(study / "reports/study/agents/person_02.yaml").training.episodes == 11


def test_format_2_fits_keep_all_their_values(tmp_path):
    work = extract_study(FORMAT_2, tmp_path) / "work/study"
    stored_car = json.loads((work / "car.json").read_bytes())["results"][0]["car"]
    car = read_output("fits", work / "car.json")[SHARED_FIT_KEY].car
    assert car.max_deceleration_ms2 == stored_car["hardest"]
    content = json.loads((work / "joint.json").read_bytes())
    result = content["results"][0]
    result |= {"own": {"person_01": result["agent"]}, "runs": "both"}
    (work / "joint.json").write_text(json.dumps(content))
    fit = read_output("fits", work / "joint.json")[SHARED_FIT_KEY]
    assert fit.per_driver == {"person_01": fit.agent}


@each_format
def test_agent_and_population_drive(release, tmp_path):
    (tmp_path / "agents").mkdir()
    shutil.copy(release / "population.yaml", tmp_path)
    agent = gencl.load(shutil.copy(release / "agent.yaml", tmp_path / "agents"))
    samples = gencl.sample(tmp_path, n=3)
    assert len({str((file.contexts, file.factors)) for file in samples}) == 3
    for file in (agent, *samples):
        assert 30 < gencl.simulate(file, {"length_m": 900})["speed_kmh"][-1] < 70


def test_format_2_agent_is_saved_unchanged_and_must_take_the_present_safety_test():
    agent = gencl.load(FORMAT_2 / "agent.yaml")
    assert not agent.has_passed and agent.to_yaml() == (FORMAT_2 / "agent.yaml").read_text()


@each_format
def test_params_open_with_and_without_the_preset(release):
    studies = read_studies(release / "params.yaml")
    assert set(studies) == {"fernlund2004", "city"}
    assert all(job.key for job in list_jobs(studies["city"]))
    thesis = resolve_params(read_yaml(release / "params.yaml") | {"preset": "thesis"})
    assert thesis.learning.method == "dissertation" and thesis.resolve_evolution().elites == 25


def test_format_1_defaults_become_the_current_ones_and_changed_values_stay():
    content = read_yaml(FORMAT_1 / "params.yaml")
    content["joint"]["generations"] = "7"
    old, new = resolve_params(content), Params()
    assert (old.evolution, old.personal, old.fitness) == (new.evolution, new.personal, new.fitness)
    assert old.resolve_evolution(old.joint).generations == 7 and old.conditions == new.conditions


@pytest.mark.parametrize(
    "assignment",
    [
        "learning.parsimony=0.1",
        "evolution.graft_share=0.2",
        "fitness.guidance=0.3",
        "joint.nudge_rate=0",
        "prior.evolution.units=false",
        "contexts.red_light.evolution.constants=uniform",
    ],
)
def test_removed_key_is_ignored(assignment):
    assert parse_assignments([assignment]) == parse_assignments([])
