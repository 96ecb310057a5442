"""Job manifests detect each case in which Snakemake's triggers would keep a wrong result."""

import os
import shutil

import pytest
from builders import ROOT
from studies import (
    list_pending_jobs,
    list_stale_jobs,
    parse_job_names,
    read_results,
    run_command,
    run_snakemake,
    set_params,
)

FROM_JOINT = {"joint", "personal.1", "agents", "population", "validate", "report", "track"}
FROM_SENTINELS = {"sentinels"} | FROM_JOINT
FROM_RED_LIGHT = {"context.red_light", "context.traffic_light"} | FROM_SENTINELS
RED_LIGHT_CHANGE = "contexts.red_light.evolution.generations=300"


def test_finished_study_has_nothing_to_do_whatever_its_file_times(study):
    for path in (study / "params.yaml", *(study / "data").iterdir(), study / "work/tiny/car.json"):
        os.utime(path, (2e9, 2e9))
    assert list_pending_jobs(study) == set()


def test_dvc_repro_reruns_only_the_jobs_that_depend_on_a_changed_context(small_study):
    def run_dvc(*arguments):
        return run_command("dvc", *arguments, cwd=small_study).stdout

    set_params(small_study, "contexts.halt.evolution.max_nodes=21")
    assert parse_job_names(run_dvc("repro")) == {"context.halt"} | FROM_SENTINELS
    assert list_pending_jobs(small_study) == set()
    assert "up to date" in run_dvc("repro")
    metrics = run_dvc("metrics", "show")
    assert "held_out.agent.speed_rmse_kmh" in metrics and max(map(len, metrics.splitlines())) < 200


def test_outputs_that_dvc_restores_from_other_parameters_are_stale(small_study):
    set_params(small_study, "report.traces=false")
    assert run_snakemake(small_study) == {"report"}
    run_command("dvc", "checkout", "--force", cwd=small_study)
    assert list_pending_jobs(small_study) == {"report"}
    assert parse_job_names(run_command("dvc", "repro", cwd=small_study).stdout) == {"report"}
    run_command("dvc", "plots", "show", cwd=small_study)


def test_file_target_reruns_only_the_stale_jobs_that_lead_to_it(study):
    set_params(study, RED_LIGHT_CHANGE)
    output = run_command("snakemake", "--dry-run", "work/tiny/sentinels.json", cwd=study).stdout
    assert parse_job_names(output) == {"context.red_light", "context.traffic_light", "sentinels"}


def test_context_condition_invalidates_its_training_set_and_the_initial_agent(study):
    set_params(study, "contexts.red_light.episodes=red and not yellow")
    stale = list_stale_jobs(study)
    assert stale >= {"training_set.red_light", "starter"} | FROM_RED_LIGHT
    assert not stale & {"observe", "car", "training_set.green_light"}


def test_changed_parameter_is_detected_without_snakemake_metadata(study):
    shutil.rmtree(study / ".snakemake")
    assert list_pending_jobs(study) == set()
    set_params(study, RED_LIGHT_CHANGE)
    assert list_pending_jobs(study) == FROM_RED_LIGHT


def test_change_that_is_reverted_before_a_run_invalidates_nothing(study):
    set_params(study, "seed=2")
    assert "car" in list_pending_jobs(study)
    set_params(study, "seed=1")
    assert list_stale_jobs(study) == set()


def test_recording_replaced_by_an_older_file_is_detected(study):
    recording = next((study / "data").glob("*.csv"))
    recording.write_text(recording.read_text().replace("49.38", "49.39"))
    os.utime(recording, (1e9, 1e9))
    assert {"observe", "car", "context.green_light", "report"} <= list_pending_jobs(study)


def test_deleted_output_and_deleted_intermediate_are_rebuilt_on_one_core(small_study):
    before = read_results(small_study)
    (small_study / "reports/tiny/agents/007.yaml").unlink()
    assert list_stale_jobs(small_study) == {"agents", "validate", "report", "track"}
    (small_study / "work/tiny/sentinels.json").unlink()
    jobs = run_snakemake(small_study, "reports/tiny/index.html", cores=1)
    assert jobs == FROM_SENTINELS - {"track"}
    assert read_results(small_study) == before


def test_two_parameters_that_swap_values_are_a_change(study):
    set_params(study, "evolution.crossover_rate=0.25", "evolution.node_mutation_share=0.1")
    stale = list_stale_jobs(study)
    assert "context.red_light" in stale and "car" not in stale


@pytest.mark.parametrize(
    ("edited_file", "stale_job", "fresh_job"),
    [
        ("report/templates/page.html", "report", "validate"),
        ("report/plots.py", "report", "agents"),
        ("evolution/selection.py", "context.red_light", "observe"),
        ("engine/simd.py", "car", "observe"),
        ("recordings/clocks.py", "observe", None),
    ],
)
def test_edited_module_invalidates_the_stages_that_import_it(
    study, tmp_path, edited_file, stale_job, fresh_job
):
    for name in ("gencl", "workflow"):
        shutil.copytree(ROOT / name, tmp_path / "code" / name)
    path = tmp_path / "code/gencl" / edited_file
    path.write_text(path.read_text() + "\n")
    jobs = list_pending_jobs(study, PYTHONPATH=str(tmp_path / "code"))
    assert stale_job in jobs and fresh_job not in jobs


def test_deleted_tracking_database_makes_only_tracking_stale(study):
    (study / "mlflow.db").unlink()
    assert list_pending_jobs(study) == {"track"}


@pytest.mark.parametrize(
    ("forced", "expected"),
    [("sentinels", FROM_SENTINELS), ("work/tiny/contexts/red_light.json", FROM_RED_LIGHT)],
    ids=["rule", "file"],
)
def test_forcerun_reaches_downstream_jobs(study, forced, expected):
    output = run_command("snakemake", "-n", "--forcerun", forced, cwd=study).stdout
    assert parse_job_names(output) == expected


def test_touch_accepts_the_results_on_disk(study):
    set_params(study, RED_LIGHT_CHANGE)
    before = read_results(study)
    assert list_stale_jobs(study) == FROM_RED_LIGHT
    run_command("snakemake", "--touch", "--cores", "1", cwd=study)
    assert not list_pending_jobs(study) and read_results(study) == before
