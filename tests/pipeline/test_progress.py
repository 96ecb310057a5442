"""Long work shows the share done and the time left, in the form that stderr supports."""

import contextlib
import io
import re
import time
from types import SimpleNamespace

import pytest
from studies import CONTEXTS, run_cli

import gencl
from gencl import progress as progress_module
from gencl.progress import Progress, show_progress
from gencl.settings import parse_yaml

STATUS = re.compile(r"(\d+)% done, about \d+:\d\d:\d\d left *([^\r\n]*)")


class TerminalStream(io.StringIO):
    def isatty(self):
        return True


class NotebookStream(io.StringIO):
    __module__ = "ipykernel.iostream"


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now_s=0.0, monotonic=lambda: clock.now_s)
    monkeypatch.setattr(progress_module, "time", clock)
    return clock


@pytest.fixture
def no_delay(monkeypatch):
    for name in ("DELAY_S", "REFRESH_INTERVAL_S", "MIN_LOG_INTERVAL_S"):
        monkeypatch.setattr(progress_module, name, 0.01)


@pytest.fixture
def displayed(monkeypatch):
    """Collect each `Progress` in place of displaying it."""
    displayed = []
    monkeypatch.setattr(
        progress_module, "_select_display", lambda: lambda progress, _: displayed.append(progress)
    )
    return displayed


def test_share_moves_during_a_task_and_never_passes_its_end(clock):
    progress = Progress({"search": 60, "report": 40})
    progress.update("search")
    shares = []
    for clock.now_s in (0, 10, 30, 60, 600, 6000):
        shares.append(progress.share)
    assert shares == sorted(set(shares)) and shares[1] > 0.09 and shares[-1] < 0.6
    progress.finish("search")
    assert progress.share == 0.6


def test_time_left_follows_the_costs_and_the_measured_speed(clock):
    progress = Progress({"first": 290, "second": 600})
    assert progress.format_status() == " 0% done, about 0:14:50 left"
    clock.now_s = 590  # twice as slow as expected
    progress.finish("first")
    progress.update("second")
    assert progress.format_status() == "33% done, about 0:20:00 left  second"


def test_short_work_shows_nothing(capsys):
    with show_progress({"task": 1}) as progress:
        progress.finish("task")
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("stream_class", [io.StringIO, TerminalStream, NotebookStream])
def test_display_suits_the_stream_and_leaves_stdout_alone(no_delay, monkeypatch, stream_class):
    monkeypatch.setenv("TERM", "xterm")
    stream, output = stream_class(), io.StringIO()
    with (
        contextlib.redirect_stderr(stream),
        contextlib.redirect_stdout(output),
        show_progress({"task": 1000}) as progress,
    ):
        deadline_s = time.monotonic() + 10
        while not stream.getvalue() and time.monotonic() < deadline_s:
            time.sleep(0.01)
        for done_count in range(50):
            progress.update("task", done_count, 50)
            time.sleep(0.005)
        print("result")
    text = stream.getvalue()
    assert STATUS.search(text) and text.count("\n") <= 6 and output.getvalue() == "result\n"
    assert ("\r" in text) == (stream_class is not io.StringIO)
    assert ("\x1b" in text) == (stream_class is TerminalStream)


def test_api_learn_reports_its_stages_until_all_are_done(small_study, displayed):
    table = gencl.read(small_study / "data")
    gencl.learn(
        table, contexts=parse_yaml(CONTEXTS, ""), learning={"effort": 0}, car={"generations": 3}
    )
    (progress,) = displayed
    assert progress.share > 0.9


def test_run_weighs_only_the_stale_jobs(small_study, displayed, monkeypatch):
    tasks, set_costs = set(), Progress.set_costs

    def record_tasks(progress, costs):
        tasks.update(costs)
        set_costs(progress, costs)

    monkeypatch.setattr(Progress, "set_costs", record_tasks)
    (small_study / "reports/tiny/index.html").unlink()
    assert run_cli("run", small_study)[0] is None
    assert "tiny: report" in tasks and "tiny: agents" not in tasks
    (progress,) = displayed
    assert progress.share > 0.9
