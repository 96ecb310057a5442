"""Shows the share done and the time left of long work, on stderr."""

import math
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta

DELAY_S = 2.0  # shorter work shows nothing
REFRESH_INTERVAL_S = 0.5
BAR_WIDTH = 20
# A stream that cannot redraw gets a line for each step in the share, within these intervals.
LOG_SHARE_STEP, MIN_LOG_INTERVAL_S, MAX_LOG_INTERVAL_S = 0.2, 10.0, 600.0
PRIOR_DURATION_S = 10.0  # the weight of the nominal speed, one unit of cost per second


class Progress:
    """Estimates the share done of tasks whose costs are given in expected seconds.

    A task reports only finished steps, and may have just one. Between reports, the share advances
    at the average speed so far, and slows down so that it never passes the steps in progress.
    """

    def __init__(self, costs: Mapping[str, float]) -> None:
        self._lock = threading.Lock()
        self._costs = dict(costs)
        self._bounds: dict[str, tuple[float, float]] = {}  # on the share of each started task
        self._start_s = self._update_s = time.monotonic()
        self._done_cost = self._max_cost = 0.0  # as of the last update

    def set_costs(self, costs: Mapping[str, float]) -> None:
        """Add tasks, or revise their costs."""
        with self._lock:
            self._costs.update(costs)
            self._advance()

    def update(self, task: str, done_count: int = 0, step_count: int = 1) -> None:
        """Record that `task` has started, and has finished `done_count` of `step_count` steps."""
        if task not in self._costs:
            return
        started_count = min(step_count, done_count + (os.cpu_count() or 1))
        with self._lock:
            self._bounds[task] = (
                (done_count / step_count, started_count / step_count) if step_count else (1, 1)
            )
            self._advance()

    def finish(self, task: str) -> None:
        self.update(task, 1, 1)

    @property
    def share(self) -> float:
        with self._lock:
            return min(0.99, self._extrapolate_cost() / (sum(self._costs.values()) or math.inf))

    def format_status(self) -> str:
        """Return the share, the time left, and the oldest running task."""
        with self._lock:
            cost, total_cost = self._extrapolate_cost(), sum(self._costs.values())
            task = next((task for task, (done, _) in self._bounds.items() if done < 1), "")
            left_s = (total_cost - cost) / self._compute_speed(cost, time.monotonic())
        if not total_cost:
            return "starting"
        time_left = timedelta(seconds=max(1, round(left_s)))
        return f"{self.share:3.0%} done, about {time_left} left  {task}".rstrip()

    def _advance(self) -> None:
        costs = [(self._costs[task], *bounds) for task, bounds in self._bounds.items()]
        finished_cost = sum(cost * done for cost, done, _ in costs)
        self._done_cost = max(self._extrapolate_cost(), finished_cost)
        self._max_cost = sum(cost * started for cost, _, started in costs)
        self._update_s = time.monotonic()

    def _extrapolate_cost(self) -> float:
        gap = self._max_cost - self._done_cost
        if gap <= 0:
            return self._done_cost
        speed = self._compute_speed(self._done_cost, self._update_s)
        expected = speed * (time.monotonic() - self._update_s)
        return self._done_cost + gap * expected / math.hypot(gap, expected)

    def _compute_speed(self, cost: float, now_s: float) -> float:
        return (cost + PRIOR_DURATION_S) / (now_s - self._start_s + PRIOR_DURATION_S)


@contextmanager
def show_progress(costs: Mapping[str, float]) -> Iterator[Progress]:
    """Show the yielded `Progress` until the block ends, in the form that stderr supports."""
    progress, stopped = Progress(costs), threading.Event()

    def generate_ticks() -> Iterator[None]:
        stopped.wait(DELAY_S)
        while not stopped.wait(REFRESH_INTERVAL_S):
            yield

    thread = threading.Thread(target=_select_display(), args=(progress, generate_ticks()))
    thread.start()
    try:
        yield progress
    finally:
        stopped.set()
        thread.join()


def _select_display() -> Callable[[Progress, Iterator[None]], None]:
    if type(sys.stderr).__module__.startswith("ipykernel"):
        return _display_in_notebook
    if sys.stderr and sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
        return _display_in_terminal
    return _display_in_log


def _format_bar(progress: Progress) -> str:
    bar = "█" * round(progress.share * BAR_WIDTH)
    return f"{bar:░<{BAR_WIDTH}} {progress.format_status()}"


def _display_in_terminal(progress: Progress, ticks: Iterator[None]) -> None:
    from rich.console import Console  # jobs import this module too, and display nothing
    from rich.live import Live
    from rich.text import Text

    console = Console(file=sys.stderr)
    # Redirection prints above the bar, but to stderr, so a piped stdout must stay as it is.
    live = Live(
        console=console, auto_refresh=False, transient=True, redirect_stdout=sys.stdout.isatty()
    )
    for _ in ticks:
        live.start()
        line = _format_bar(progress).encode(console.encoding, "replace").decode(console.encoding)
        live.update(Text(line, no_wrap=True, overflow="ellipsis"), refresh=True)
    live.stop()


def _display_in_notebook(progress: Progress, ticks: Iterator[None]) -> None:
    """Redraw one line after a carriage return, since rich would need ipywidgets."""
    line = ""
    for _ in ticks:
        line = _format_bar(progress).ljust(len(line))
        print(f"\r{line}", end="", file=sys.stderr, flush=True)
    if line:
        print("\r" + f"{'█' * BAR_WIDTH} ended".ljust(len(line)), file=sys.stderr, flush=True)


def _display_in_log(progress: Progress, ticks: Iterator[None]) -> None:
    logged_s, logged_share = time.monotonic(), -LOG_SHARE_STEP
    for _ in ticks:
        has_advanced = progress.share >= logged_share + LOG_SHARE_STEP
        interval_s = MIN_LOG_INTERVAL_S if has_advanced else MAX_LOG_INTERVAL_S
        if time.monotonic() - logged_s >= interval_s:
            logged_s, logged_share = time.monotonic(), progress.share
            print(progress.format_status(), file=sys.stderr, flush=True)
