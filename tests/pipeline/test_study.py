"""A study directory, from the recordings to agents, metrics and MLflow runs."""

import json
import runpy

import polars as pl
import pytest
from studies import (
    HOSTILE_NAMES,
    SMALL_DRIVE_COUNT,
    list_pending_jobs,
    query_mlflow,
    read_derived_bytes,
    read_results,
    run_cli,
    run_command,
    run_snakemake,
    set_params,
    write_tiny_recordings,
)

import gencl
from gencl.config.params import read_studies
from gencl.driving.agent_file import AgentFile
from gencl.observer.episodes import Episodes
from gencl.pipeline import storage
from gencl.pipeline.runner import InMemoryRunner
from gencl.pipeline.sampling import sample_agents
from gencl.settings import read_yaml
from gencl.training.loss import compute_training_error


def test_each_driver_gets_an_agent_that_reproduces_its_stored_fitness(finished_study):
    episodes = Episodes.read(finished_study / "work/tiny/episodes.parquet").select_training()
    fitness = read_studies(finished_study / "params.yaml")["tiny"].fitness
    files = [
        AgentFile.load(path) for path in (finished_study / "reports/tiny/agents").glob("*.yaml")
    ]
    assert {file.driver for file in files} == set(HOSTILE_NAMES.values())
    for file in files:
        error = compute_training_error(
            file.build_agent(), episodes.filter(driver=file.driver), fitness
        )
        assert error == pytest.approx(file.training.fitness, abs=1e-5)
    assert "No episode of theirs shows urban_driving" in str(
        [f.training.notes for f in files if f.driver == HOSTILE_NAMES["B"]]
    )


def test_the_python_api_learns_the_agents_of_the_workflow(finished_study):
    settings = read_yaml(finished_study / "params.yaml")
    learned = gencl.learn(gencl.read(finished_study / "data"), **settings)
    stored = map(AgentFile.load, (finished_study / "reports/tiny/agents").glob("*.yaml"))
    for file in stored:
        stored_agent, learned_agent = file.build_agent(), learned.pop(file.driver).build_agent()
        assert stored_agent == learned_agent and list(stored_agent.rules) == list(
            learned_agent.rules
        )
    assert not learned


def test_agents_are_shown_and_exported(finished_study, tmp_path):
    output = run_cli("show", finished_study / "reports/tiny/agents/007.yaml")[1]
    assert "urban_driving:" in output and len(output.splitlines()) <= 40
    assert run_cli("export", finished_study, "--to", "python", "--out", tmp_path)[0] is None
    driver = runpy.run_path(tmp_path / "007.py")["Driver"]()
    assert driver.step(speed_kmh=25.0, light="red", light_distance_m=20.0) < -1
    assert driver.context == "traffic_light"
    assert len(list(tmp_path.glob("*.py"))) == 3


def test_metrics_keep_training_and_held_out_apart_with_the_baselines(finished_study):
    metrics = json.loads((finished_study / "reports/tiny/metrics.json").read_bytes())
    assert set(metrics["held_out"]) >= {
        "agent",
        "everyone",
        "starters",
        "idm",
        "idm_per_driver",
        "one_step",
    }
    assert {model["episodes"] for model in metrics["held_out"].values()} == {29}
    assert metrics["held_out"]["agent"] != metrics["training"]["agent"]
    interval = metrics["differences"]["agent_minus_idm"]["speed_rmse_kmh"]
    assert interval["low"] < interval["mean"] < interval["high"]


def test_fits_of_a_fold_do_not_depend_on_its_held_out_drives(small_study):
    def read_fold_fits(fold):
        files = [
            small_study / f"work/tiny/{name}.json"
            for name in ("car", "joint", "personal.1", "baselines.1")
        ]
        fits = [
            result
            for path in files
            for result in json.loads(path.read_bytes())["results"]
            if result["fold"] == fold
        ]
        return [{key: value for key, value in fit.items() if key != "errors"} for fit in fits]

    before, recording = (
        (read_fold_fits("0"), read_fold_fits("1")),
        next((small_study / "data").glob("*.csv")),
    )
    held_out = (
        Episodes.read(small_study / "work/tiny/episodes.parquet")
        .select_held_out("0")
        .index["drive"]
        .to_list()
    )
    faster = pl.when(pl.col("drive").is_in(held_out)).then(1.1).otherwise(1) * pl.col("speed_kmh")
    pl.read_csv(recording, infer_schema_length=None).with_columns(speed_kmh=faster).write_csv(
        recording
    )
    fits = [f"work/tiny/{name}.json" for name in ("personal.1", "baselines.1")]
    run_command("snakemake", "--cores", "all", *fits, cwd=small_study)
    assert read_fold_fits("0") == before[0] and read_fold_fits("1") != before[1]


def test_shards_change_no_result_and_leave_no_orphaned_files(small_study):
    before = read_results(small_study)
    set_params(small_study, "shards=3")
    jobs = run_snakemake(small_study, "reports/tiny/metrics.json")
    assert {"personal.3", "baselines.2"} <= jobs and "joint" not in jobs
    assert read_results(small_study) == before
    set_params(small_study, "shards=1")
    run_snakemake(small_study, "work/tiny/personal.1.json")
    assert not list((small_study / "work/tiny").glob("*.[23].json"))


def test_jobs_start_under_a_long_temporary_path(small_study):
    (temporary_directory := small_study / ("deep" * 30)).mkdir()
    target = "work/tiny/training_sets/halt.parquet"
    (small_study / target).unlink()
    run_command(
        "snakemake", "--cores", "1", target, cwd=small_study, TMPDIR=str(temporary_directory)
    )
    assert (small_study / target).exists()


def test_excluded_driver_leaves_no_trace_and_the_others_are_retrained(small_study):
    before = read_results(small_study)
    assert b"Cee" in read_derived_bytes(small_study)
    set_params(small_study, f"exclude=['{HOSTILE_NAMES['C']}']", "validation.enabled=false")
    run_snakemake(small_study)
    assert b"Cee" not in read_derived_bytes(small_study) and b"C_light" not in read_derived_bytes(
        small_study
    )
    agents = {
        path: content
        for path, content in read_results(small_study).items()
        if "agents" in path.parts
    }
    assert len(agents) == 2 and all(before[path] != content for path, content in agents.items())
    assert query_mlflow(
        small_study, "SELECT COUNT(*) FROM runs WHERE name = '007: evaluations'"
    ) == [(1,)]


def test_pseudonyms_and_no_traces_leave_no_name_in_results_or_tracking(small_study):
    set_params(
        small_study,
        "pseudonyms=true",
        "report.traces=false",
        "validation.enabled=false",
    )
    run_snakemake(small_study)
    (small_study / "work/tiny/names.csv").unlink()
    assert b"Cee" not in read_derived_bytes(small_study) and b"A_light" not in read_derived_bytes(
        small_study
    )
    assert b"drive_01" not in (small_study / "reports/tiny/index.html").read_bytes()
    assert (small_study / "reports/tiny/agents/person_01.yaml").exists()


def test_invalid_parameter_stops_snakemake_with_one_message(small_study):
    before = read_results(small_study)
    set_params(small_study, "evolution.generatons=5")
    result = run_command("snakemake", "--cores", "1", cwd=small_study, check=False)
    assert (
        result.returncode and "gencl: params.yaml: evolution.generatons: unknown" in result.stdout
    )
    assert "Traceback" not in result.stdout and read_results(small_study) == before


def test_invalid_recording_gets_one_message_and_changes_no_result(small_study, tmp_path):
    before = read_results(small_study)
    recording = write_tiny_recordings(tmp_path / "drives of three.csv", SMALL_DRIVE_COUNT)
    recording.write_text(recording.read_text().replace(",1.000,", ",0.100,", 1))
    error, output = run_cli("learn", recording, "--out", small_study)
    assert "line 4: time runs backwards" in error and not output
    recording.replace(small_study / "data" / recording.name)
    result = run_command("snakemake", "--cores", "1", cwd=small_study, check=False)
    assert result.returncode and "line 4: time runs backwards" in result.stdout
    assert "Traceback" not in result.stdout and read_results(small_study) == before


def test_second_learn_runs_no_job_and_keeps_user_edits(small_study, tmp_path):
    params, source = (
        small_study / "params.yaml",
        write_tiny_recordings(tmp_path / "drives of three.csv", SMALL_DRIVE_COUNT),
    )
    params.write_text(text := params.read_text() + "# my own note\n")
    output = run_command("gencl", "learn", source, "--out", small_study).stdout
    assert "To do" not in output and "tiny: " not in output
    assert params.read_text() == text
    (small_study / "data" / source.name).write_text("my own edit")
    assert "was edited" in run_cli("learn", source, "--out", small_study)[0]
    assert "is not a study directory" in run_cli("learn", source, "--out", tmp_path)[0]


def test_sweep_tabulates_statistics_over_seeds_and_is_not_a_default_target(small_study):
    assert not (small_study / "reports/tiny/sweep.csv").exists()
    set_params(small_study, "learning.starters=builtin")  # their restarts depend on the seed
    set_params(small_study, "sweep={seeds: [1, 2], grid: {fitness.exponent: [0.5, 2]}}")
    run_command("snakemake", "--cores", "all", "sweep", cwd=small_study)
    table = pl.read_csv(small_study / "reports/tiny/sweep.csv")
    assert table["fitness.exponent"].to_list() == [0.5, 2]
    assert (table["held_out_rmse_kmh_std"] > 0).all()
    assert query_mlflow(
        small_study, "SELECT COUNT(*) FROM runs WHERE name LIKE 'everyone: sweep (fit%'"
    ) == [(4,)]


def test_sweep_varies_settings_of_every_stage(study, monkeypatch):
    monkeypatch.chdir(study)
    set_params(study, "presets.direct={learning: {transitions: direct}}", "learning.effort=0")
    errors = set()
    for grid in (
        "{}",
        "{learning.starters: [null]}",
        "{preset: [direct]}",
        "{car.command: [pedal]}",
        "{observer.smoothing_s: [2]}",
    ):
        set_params(study, f"sweep={{seeds: [1], grid: {grid}}}")
        errors.add(InMemoryRunner(read_studies()["tiny"])["sweep"]["held_out_rmse_kmh_mean"].item())
    assert len(errors) == 5


def test_no_validation_applies_to_one_run_only(small_study):
    before = (small_study / "params.yaml").read_bytes()
    run_command("gencl", "learn", "data", "--out", ".", "--no-validation", cwd=small_study)
    metrics = small_study / "reports/tiny/metrics.json"
    assert not json.loads(metrics.read_bytes())["held_out"]
    assert (
        small_study / "params.yaml"
    ).read_bytes() == before and "baselines.1" in list_pending_jobs(small_study)
    assert "validation" in run_command("dvc", "status", cwd=small_study).stdout


def test_known_people_are_mixed_by_weight(finished_study):
    samples = sample_agents(finished_study, 200, 0, {"007": 3, HOSTILE_NAMES["B"]: 0})
    names = [file.driver for file in samples]
    assert HOSTILE_NAMES["B"] not in names and names.count("007") > 130


def test_in_memory_runner_gives_the_workflow_rules_in_the_same_order(finished_study, monkeypatch):
    monkeypatch.chdir(finished_study)
    outputs = InMemoryRunner(
        read_studies()["tiny"].override_values({"validation.enabled": False}, "test")
    )
    stored = storage.read_output("fits", finished_study / "work/tiny/joint.json")
    for fit_key, learned in outputs["joint"].items():
        assert list(stored[fit_key].agent.rules.items()) == list(learned.agent.rules.items())
