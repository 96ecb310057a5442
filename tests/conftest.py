import os
from pathlib import Path

from gencl.files import write_files
from gencl.pipeline.locks import acquire_lock
from gencl.traffic.city.logs import generate_logs

os.environ.update(
    MLFLOW_DISABLE_TELEMETRY="true", DVC_NO_ANALYTICS="true", OPENBLAS_NUM_THREADS="1"
)
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or every job would compile gencl anew

import contextlib
import shutil

import pytest
from builders import ROOT, observe_files
from hypothesis import settings
from studies import MINIMAL_OPTIONS, SMALL_DRIVE_COUNT, build_checkout, learn_tiny_study

from gencl.pipeline.store import relocate_artifacts
from gencl.settings import read_yaml, validate_settings
from gencl.traffic.city.plan import Plan

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=150
)
settings.load_profile("seeded")


def build_once(factory, name, build):
    """Return a directory that one test process builds and all share."""
    base = factory.getbasetemp()
    directory = (base.parent if os.environ.get("PYTEST_XDIST_WORKER") else base) / "shared" / name
    directory.parent.mkdir(parents=True, exist_ok=True)
    with acquire_lock(Path(f"{directory}.lock")):
        if not directory.with_suffix(".done").exists():
            build(directory)
            directory.with_suffix(".done").touch()
    return directory


@pytest.fixture(scope="session")
def fernlund():
    return observe_files(ROOT / "data/fernlund2004").episodes


@pytest.fixture(scope="session")
def city_plan():
    return validate_settings(Plan, read_yaml(ROOT / "data/city/city.yaml"), "city.yaml")


@pytest.fixture(scope="session")
def city_logs(tmp_path_factory, city_plan):
    return build_once(
        tmp_path_factory, "city", lambda directory: write_files(directory, generate_logs(city_plan))
    )


@pytest.fixture(scope="session")
def city(city_logs):
    return observe_files(city_logs, path_pattern="{driver}/{drive}.tsv").episodes


@pytest.fixture(scope="session")
def finished_study(tmp_path_factory):
    """A read-only study directory with all contexts, from `gencl learn` at a tiny size."""
    return build_once(tmp_path_factory, "tiny", learn_tiny_study)


@pytest.fixture(scope="session")
def built_checkout(tmp_path_factory):
    return build_once(tmp_path_factory, "checkout", build_checkout)


@pytest.fixture
def study(finished_study, tmp_path):
    """A writable copy of `finished_study`."""
    return copy_study(finished_study, tmp_path / "tiny")


@pytest.fixture
def small_study(tmp_path_factory, tmp_path):
    """A writable study with two contexts and no search, which is quick to run again."""
    original = build_once(
        tmp_path_factory,
        "small/tiny",
        lambda path: learn_tiny_study(path, MINIMAL_OPTIONS, SMALL_DRIVE_COUNT),
    )
    return copy_study(original, tmp_path / "tiny")


def copy_study(source, target):
    shutil.copytree(source, target)
    with contextlib.chdir(target):
        relocate_artifacts()
    return target
