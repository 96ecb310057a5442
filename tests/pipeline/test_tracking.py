"""MLflow: the logged runs and models, other stores, and erasure."""

import contextlib
import csv
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path
from unittest.mock import patch

import mlflow
import pandas as pd
import pytest
from alembic import command as alembic_command
from mlflow import MlflowClient
from mlflow.entities import LoggedModelOutput, ViewType
from mlflow.store.db.utils import _get_alembic_config
from playwright.sync_api import sync_playwright
from studies import HOSTILE_NAMES, query_mlflow, read_all_bytes, run_cli, run_command

import gencl
from gencl.config.params import Params, read_studies
from gencl.config.stage_config import flatten_method_params
from gencl.errors import InputError
from gencl.pipeline.execution import execute_job
from gencl.pipeline.job import Job
from gencl.pipeline.store import DATABASE, is_tracked, relocate_artifacts, run_query
from gencl.pipeline.tracking import erase_study_runs
from gencl.pipeline.tracking.database import ensure_current_schema
from gencl.training.results import build_curve_metrics

SERVER_TIMEOUT_S = 120
OFFLINE_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
# This setting changes the logged parameters, and none of the inputs of `track`.
OTHER_SETTING = {"validation.long_run_minutes": 5}


@pytest.fixture
def home(small_study, monkeypatch):
    """The current directory: a study that has logged `run 1` to its own database."""
    monkeypatch.chdir(small_study)
    return small_study


def build_job(overrides=None):
    return Job(read_studies()["tiny"].override_values(overrides or {}, "test"), "track")


def track(overrides=None):
    with patch("gencl.pipeline.execution.set_thread_count"):
        execute_job(build_job(overrides), 1)


def erase():
    return erase_study_runs(read_studies()["tiny"])


def remove_last_driver():
    """Make `track` see the study without one driver, as after an exclusion."""
    path = Path("work/tiny/findings.json")
    findings = json.loads(path.read_bytes())
    path.write_text(json.dumps(findings | {"people": findings["people"][:-1]}))


def open_database(path="mlflow.db"):
    return MlflowClient(f"sqlite:///{Path(path).absolute()}")


def search_runs(client, condition="", view_type=ViewType.ACTIVE_ONLY):
    experiment_id = client.get_experiment_by_name("tiny").experiment_id
    return client.search_runs([experiment_id], condition, view_type)


def list_parents(client):
    parents = search_runs(client, "tags.stage = 'whole study'")
    return sorted((run.info.run_name, run.data.tags["on_disk"]) for run in parents)


def find_model(client, driver="007"):
    run = search_runs(client, f"tags.driver = '{driver}' AND tags.stage = 'evaluations'")[0]
    (output,) = client.get_run(run.info.run_id).outputs.model_outputs
    return client.get_logged_model(output.model_id)


@contextlib.contextmanager
def use_tracking_uri(uri):
    with (
        patch.dict(os.environ),
        patch("mlflow.tracking._tracking_service.utils._tracking_uri", uri),
    ):
        yield


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for_server(url):
    deadline = time.monotonic() + SERVER_TIMEOUT_S
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError), urllib.request.urlopen(url, timeout=5):
            return
        time.sleep(0.2)
    pytest.fail(f"{url} did not respond within {SERVER_TIMEOUT_S} s")


@pytest.fixture(scope="module")
def server(finished_study, tmp_path_factory):
    """`gencl ui` on a copy of a study. Its URL, and the directory that it serves."""
    directory = shutil.copytree(finished_study, tmp_path_factory.mktemp("server") / "tiny")
    command = [sys.executable, "-c", "from gencl.cli import main; main()", "ui", directory]
    command += ["--port", str(find_free_port())]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True)
    try:
        url = re.search(r"http://127\.0\.0\.1:\S+", process.stdout.readline())[0]
        wait_for_server(url)
        yield url, directory
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def test_curve_is_the_best_so_far_over_the_evaluations_of_all_rules():
    curve = [(5, 6, 3, 4, 10), (2, 3, 7, 7, 20), (9, 9, 1, 1, 30)]
    metrics = build_curve_metrics({"a": curve, "b": [(4, 4, 2, 2, 15), (1, 2, 5, 5, 40)]})
    assert metrics["best_fitness"] == [(10, 5), (15, 4), (20, 2), (30, 2), (40, 1)]
    assert metrics["best_size"][-2:] == [(30, 7), (40, 5)]
    format_2_curve = [row[:4] for row in curve]
    assert build_curve_metrics({"a": format_2_curve})["best_fitness"] == [(0, 5), (1, 2), (2, 2)]


def test_parent_has_the_curves_the_printed_rules_and_the_commit(study):
    client = open_database(study / "mlflow.db")
    runs = {run.info.run_name: run for run in search_runs(client, "tags.parent = 'run 1'")}
    stages = ("car", "red_light", "urban_driving", "sentinels", "joint", "validation", "fold 0")
    assert {f"everyone: {stage}" for stage in stages} <= set(runs)
    assert len(runs) == len(search_runs(client))
    assert len({name for run in runs.values() for name in run.data.metrics}) < 80
    assert all(run.inputs.dataset_inputs for run in runs.values())

    def read_curve(run_name, metric):
        history = client.get_metric_history(runs[run_name].info.run_id, metric)
        return sorted((point.step, point.value) for point in history)

    curve = read_curve("run 1", "red_light/best_fitness")
    assert curve == read_curve("everyone: red_light", "best_fitness")
    assert curve[-1][0] > 8 and curve == sorted(curve, key=lambda point: -point[1])
    with (study / "reports/tiny/fitness.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["stage"] == "red_light"]
    assert [int(row["evaluations"]) for row in rows] == [step for step, _ in curve]

    printed = repr(gencl.load(study / "reports/tiny/agents/007.yaml"))
    assert f"do: {runs['007: evaluations'].data.tags['rule.red_light.do']}\n" in printed
    commit = run_command("git", "rev-parse", "HEAD", cwd=study).stdout.strip()
    assert {run.data.tags["mlflow.source.git.commit"] for run in runs.values()} == {commit}


def test_dvc_plots_has_a_panel_for_each_stage(study):
    output = run_command("dvc", "plots", "show", "--json", cwd=study).stdout
    (plot,) = json.loads(output)["data"]["reports/tiny/fitness.csv"]
    assert plot["content"]["facet"]["field"] == "stage"
    assert {row["stage"] for row in plot["content"]["data"]["values"]} >= {"red_light", "joint"}


def test_settings_are_logged_without_names_and_paths():
    settings = {
        "exclude": ["Ann"], "keep": {"who": "Ann"}, "path_pattern": "Ann{drive}", "sheet": "Ann",
        "site": {"people": ["Ann"], "stop_lines": "Ann.csv"}, "columns": {"Ann": "speed_kmh"},
        "prior.agent": "Ann.yaml", "learning.starters": "Ann.yaml", "rate_hz": 5,
    }  # fmt: skip
    logged = flatten_method_params(Params().override_values(settings, "test"))
    assert "Ann" not in str(logged) and logged["rate_hz"] == 5 and "site.lane_m" in logged


def test_parents_are_named_by_their_changes_and_numbers_are_not_reused(home):
    client = open_database()
    run_count = len(search_runs(client))
    track({"contexts.halt.evolution.generations": 3})
    second = "run 2: contexts.halt.evolution.generations=3"
    assert list_parents(client) == [("run 1", "false"), (second, "true")]
    assert len(search_runs(client, "tags.parent = 'run 2'")) == run_count
    track(OTHER_SETTING)
    changes = "validation.long_run_minutes=5.0, contexts.halt.evolution.generations removed"
    assert list_parents(client)[-1] == (f"run 3: {changes}", "true")

    query_mlflow(home, "UPDATE runs SET lifecycle_stage = 'deleted'")
    assert not is_tracked(build_job())
    track()
    assert list_parents(client) == [("run 1", "true")] and is_tracked(build_job())
    assert len(search_runs(client)) == run_count
    assert erase() == []
    track()
    assert list_parents(client) == [("run 4", "true")]


def test_registered_agent_predicts_like_the_api_after_the_study_has_moved(home, monkeypatch):
    with use_tracking_uri(f"sqlite:///{home}/mlflow.db"):
        mlflow.register_model(find_model(open_database()).model_uri, "driver")
    monkeypatch.chdir(moved := home.rename(home.with_name("moved")))
    relocate_artifacts()
    with use_tracking_uri(f"sqlite:///{moved}/mlflow.db"):
        model = mlflow.pyfunc.load_model("models:/driver/1")

    steps = {"speed_kmh": [50, 49, 48], "light": [None, "red", "red"]}
    frame = pd.DataFrame(steps | {"light_distance_m": [None, 31, 30]})
    driver = gencl.Driver(gencl.load("reports/tiny/agents/007.yaml"))
    expected = [
        driver.step(50),
        *(driver.step(v, "red", light_distance_m=v - 18) for v in (49, 48)),
    ]
    assert model.predict(frame) == pytest.approx(expected, abs=1e-3) and expected[-1] < 0

    table = gencl.read("data").to_pandas().groupby("drive").head(5)
    accelerations_ms2 = model.predict(table)
    assert list(accelerations_ms2[-5:]) == list(model.predict(table.tail(5)))
    artifacts = read_all_bytes(  # loading the model has added bytecode
        *(path for path in Path("mlruns").rglob("*") if path.is_file() and path.suffix != ".pyc")
    )
    assert b".pkl" not in artifacts and os.fsencode(home.parent.parent) not in artifacts


def test_erasure_leaves_no_byte_of_the_study_and_all_of_the_user_s_model(home):
    client = open_database()
    user_run = client.create_run(client.create_experiment("mine")).info
    user_model = client.create_logged_model(user_run.experiment_id, "mine", user_run.run_id)
    client.log_outputs(user_run.run_id, [LoggedModelOutput(user_model.model_id, step=0)])
    client.create_registered_model("drivers")
    with use_tracking_uri(client.tracking_uri):
        for model in (user_model, find_model(client)):
            client.create_model_version("drivers", model.model_uri, model_id=model.model_id)
    client.delete_logged_model(find_model(client, HOSTILE_NAMES["C"]).model_id)

    assert erase() == erase() == []
    remaining = read_all_bytes(home / "mlflow.db", home / "mlruns")
    assert b"Cee" not in remaining and b"speed_rmse_kmh" not in remaining
    assert not [path for path in Path("mlruns").rglob("*") if path.is_file()]
    assert query_mlflow(home, "SELECT model_id FROM logged_models") == [(user_model.model_id,)]
    assert len(client.get_run(user_run.run_id).outputs.model_outputs) == 1
    assert [int(version.version) for version in client.search_model_versions()] == [1]


def test_older_schema_is_migrated_atomically_and_a_newer_one_is_refused(home):
    latest = query_mlflow(home, "SELECT * FROM alembic_version")
    alembic_command.downgrade(_get_alembic_config(f"sqlite:///{home}/mlflow.db"), "-1")
    before = (home / "mlflow.db").read_bytes()
    with patch("alembic.runtime.migration.HeadMaintainer.update_to_step") as last_step:
        last_step.side_effect = OSError("disk full")
        with pytest.raises(InputError, match=r"mlflow\.db: disk full"):
            track()
    assert (home / "mlflow.db").read_bytes() == before
    track()
    assert query_mlflow(home, "SELECT * FROM alembic_version") == latest
    assert list_parents(open_database()) == [("run 1", "true")]
    query_mlflow(home, "UPDATE alembic_version SET version_num = 'future'")
    with pytest.raises(InputError, match="written by a newer MLflow"):
        track()


def test_dvc_experiment_logs_to_the_home_store_and_changes_no_run_there(home, monkeypatch):
    workspace = shutil.copytree(home, home.with_name("workspace"))
    (workspace / "mlflow.db").unlink()
    (home / ".dvc/tmp/exps/standalone").mkdir(parents=True, exist_ok=True)
    monkeypatch.chdir(workspace.rename(home / ".dvc/tmp/exps/standalone/tmp1"))
    monkeypatch.setenv("DVC_EXP_NAME", "bold-idea")
    remove_last_driver()
    track(OTHER_SETTING)
    client = open_database(home / "mlflow.db")
    assert [is_on_disk for _, is_on_disk in list_parents(client)] == ["true", "false"]
    runs = search_runs(client, "tags.`dvc.experiment` = 'bold-idea'")
    assert {run.data.tags["parent"] for run in runs} == {"run 2"}
    assert not Path("mlflow.db").exists()
    assert Path(find_model(client).artifact_location).is_relative_to(home / "mlruns")


def test_tracking_uri_of_a_file_is_honoured_and_erased(home, monkeypatch):
    shared = Path(shutil.copy("mlflow.db", home.with_name("shared.db")))  # quicker than a new one
    open_database(shared).rename_experiment("1", "earlier")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{shared}")
    assert not is_tracked(build_job())
    track(OTHER_SETTING)
    assert is_tracked(build_job()) and len(list_parents(open_database())) == 1
    assert b"Cee" in read_all_bytes(shared.with_name("mlartifacts"))

    with patch.dict(os.environ, MLFLOW_TRACKING_URI=""):
        assert not is_tracked(build_job())
        (line,) = erase()
        assert f"{shared}: set MLFLOW_TRACKING_URI" in line
    (line,) = erase()
    assert "another directory" in line
    assert not search_runs(open_database(shared), view_type=ViewType.ALL)
    assert b"Cee" not in read_all_bytes(shared.with_name("mlartifacts"))


def test_unreachable_server_fails_quickly_and_hides_the_password(home, monkeypatch):
    with socket.socket() as closed_port:
        closed_port.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed_port.getsockname()[1]}"
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://ann:hunter2@{address}")
        with pytest.raises(InputError) as error:
            track()
        (line,) = erase()
    message = f"http://{address} (MLFLOW_TRACKING_URI): the MLflow server does not respond"
    assert str(error.value).startswith(message) and message in line
    assert b"hunter2" not in read_all_bytes(home)


def test_server_gets_the_runs_and_loses_only_those_of_this_directory(home, server, monkeypatch):
    origin, server_directory = server[0].partition("/#")[0], server[1]
    monkeypatch.setenv("MLFLOW_TRACKING_URI", origin.replace("://", "://ann:hunter2@"))
    monkeypatch.setattr("gencl.config.params.Params.is_simulated", True)  # in a new experiment
    track()
    assert is_tracked(build_job()) and b"hunter2" not in read_all_bytes(home, server_directory)
    client = MlflowClient(origin)
    experiment_ids = [client.get_experiment_by_name("tiny (simulated)").experiment_id]
    model = client.search_logged_models(experiment_ids)[0]
    with use_tracking_uri(origin):
        mlflow.register_model(model.model_uri, "driver")
        loaded = mlflow.pyfunc.load_model("models:/driver/1")
    assert loaded.predict(pd.DataFrame({"speed_kmh": [0.0]}))[0] > 0

    with contextlib.chdir(shutil.copytree(home, home.with_name("copy"))):
        (line,) = erase()
        assert "another directory" in line and client.search_runs(experiment_ids)
    lines = erase()
    assert "mlflow gc" in lines[0] and "another directory" in lines[1] and erase() == lines
    assert not client.search_runs(experiment_ids) and not client.search_model_versions()
    assert not client.search_logged_models(experiment_ids)
    assert "Cee" not in str(client.search_runs(experiment_ids, run_view_type=ViewType.ALL))
    assert not [path for path in server_directory.glob("mlartifacts/**/*") if path.is_file()]
    assert list_parents(client) == [("run 1", "true")]


def test_ui_draws_the_parent_s_curve_and_serves_an_agent_file(server, tmp_path):
    if not (executable_path := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    runs_url, directory = server
    sql = "SELECT run_uuid FROM runs WHERE name = '007: evaluations' AND experiment_id = 1"
    ((run_id,),) = query_mlflow(directory, sql)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=executable_path, args=OFFLINE_FLAGS)
        page = page.new_page()
        page.set_default_timeout(90_000)
        origin = runs_url.partition("/#")[0]
        page.route(lambda url: not url.startswith(origin), lambda route: route.abort())
        page.goto(f"{runs_url}&compareRunsMode=CHART")
        page.locator(".scatterlayer path.js-line").first.wait_for(state="attached")
        page.goto(f"{runs_url.partition('?')[0]}/{run_id}/artifacts/agent.yaml")
        with page.expect_download() as download:
            page.locator("button[data-component-id*='artifactview']").first.click()
        download.value.save_as(tmp_path / "agent.yaml")
    assert "Agent of '007'" in run_cli("show", tmp_path / "agent.yaml")[1]


def test_new_database_is_copied_from_cache_unless_that_is_corrupt(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")
    ensure_current_schema()
    (template,) = tmp_path.glob("cache/*/*.db")
    DATABASE.unlink()
    with patch("gencl.pipeline.tracking.database.upgrade", None):
        ensure_current_schema()
    assert DATABASE.read_bytes() == template.read_bytes()

    DATABASE.unlink()
    template.write_bytes(b"corrupt")
    ensure_current_schema()
    assert run_query("SELECT version_num FROM alembic_version")
