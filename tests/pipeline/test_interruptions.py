"""`learn` and `forget`, killed at each step that changes a file, finish when they are repeated."""

import contextlib
import os
import random
import shutil
import sys
from collections import defaultdict
from pathlib import Path
from unittest.mock import patch

import pytest
from studies import (
    HOSTILE_NAMES,
    query_mlflow,
    read_all_bytes,
    run_cli,
    run_command,
    write_tiny_recordings,
)

MUTATING_EVENTS = {"os.mkdir", "os.remove", "os.rename", "os.rmdir", "sqlite3.connect"}
PIPELINE = f"gencl{os.sep}pipeline{os.sep}"


class Killed(BaseException):
    pass


class FileChangeMonitor:
    """Records where the pipeline changes files. From change `kill_index` on, each one fails.

    Cleanup code then cannot change a file either, as if the process had been killed.
    """

    def __init__(self):
        self.steps, self.kill_index = None, None
        sys.addaudithook(self.handle_event)

    def handle_event(self, event, arguments):
        if self.steps is None:
            return
        is_write = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if not (is_write or event in MUTATING_EVENTS) or "__pycache__" in str(arguments[0]):
            return
        frame = sys._getframe()
        while frame and PIPELINE not in frame.f_code.co_filename:
            frame = frame.f_back
        if frame:
            if self.kill_index == len(self.steps):
                raise Killed
            self.steps.append((frame.f_code.co_name, frame.f_lineno))

    def run_until(self, command, kill_index=None):
        """Run `command`, and return the source line of each change."""
        self.steps, self.kill_index = [], kill_index
        try:
            with pytest.raises(Killed) if kill_index is not None else contextlib.nullcontext():
                command()
            return self.steps
        finally:
            self.steps = None


@pytest.fixture(scope="module")
def monitor():
    return FileChangeMonitor()


@pytest.fixture(autouse=True)
def without_subprocesses():
    """test_crashes.py kills the workflow itself."""
    with (
        patch("gencl.pipeline.launch.run_workflow"),
        patch("gencl.pipeline.summary.format_summary", return_value=""),
        patch("gencl.pipeline.study_layout.run_dvc", return_value=""),
    ):
        yield


def choose_kill_indices(steps):
    """Return one seeded change for each source line."""
    indices_by_step = defaultdict(list)
    for index, step in enumerate(steps):
        indices_by_step[step].append(index)
    return list(map(random.Random(0).choice, indices_by_step.values()))


def read_files(directory):
    """Return each file's content, without the internals of git, DVC and SQLite."""
    files = {path.relative_to(directory): path for path in directory.rglob("*") if path.is_file()}
    return {
        name: None if name.name in ("mlflow.db", "written") else path.read_bytes()
        for name, path in files.items()
        if name.parts[0] != ".git" and not name.is_relative_to(".dvc/tmp")
    }


def test_learn_killed_at_each_step_ends_with_a_complete_study_and_git_history(monitor, tmp_path):
    source, study = write_tiny_recordings(tmp_path / "three.csv", 2), tmp_path / "study"

    def learn():
        assert run_cli("learn", source, "--out", study)[0] is None

    def read_state():
        git = ("git", "log", "--name-only", "--format=%s"), ("git", "status", "--short")
        return read_files(study), [run_command(*command, cwd=study).stdout for command in git]

    kill_indices = choose_kill_indices(monitor.run_until(learn))
    expected = read_state()
    assert len(kill_indices) >= 10 and "params.yaml" in expected[1][0] and not expected[1][1]
    for kill_index in kill_indices:
        shutil.rmtree(study)
        monitor.run_until(learn, kill_index)
        learn()
        assert read_state() == expected, kill_index


def test_forget_killed_at_each_step_ends_like_an_uninterrupted_one(monitor, small_study):
    def forget():
        error, _ = run_cli("forget", f"{HOSTILE_NAMES['C']}/C_light3", "--yes", cwd=small_study)
        assert error is None

    def restore_study():
        shutil.rmtree(small_study)
        shutil.copytree(original, small_study)

    original = shutil.copytree(small_study, small_study.with_name("original"))
    forget()  # the first call also has the side effects of imports
    expected = read_files(small_study)
    assert b"C_light2" in expected[Path("data/drives of three.csv")]
    restore_study()
    kill_indices = choose_kill_indices(monitor.run_until(forget))
    assert len(kill_indices) >= 15
    for kill_index in kill_indices:
        restore_study()
        monitor.run_until(forget, kill_index)
        forget()
        assert read_files(small_study) == expected, kill_index
        assert b"C_light3" not in read_all_bytes(small_study), kill_index
        assert not query_mlflow(small_study, "SELECT 1 FROM runs"), kill_index
