"""Start a SUMO scenario in this process, and run it to its end."""

import contextlib
import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from gencl.errors import InputError
from gencl.sumo.statistics import EventCounter

# The user's options override these. Agents are trained with the ballistic position update.
DEFAULT_OPTIONS = {
    "--step-method.ballistic": "true",
    "--no-step-log": "true",
    "--collision.check-junctions": "true",
}


@contextlib.contextmanager
def start_sumo(
    config_path: Path, options: Sequence[str] = (), defaults: Mapping[str, str] = {}
) -> Iterator[Any]:
    """Yield libsumo with the scenario at `config_path` loaded, and close it on exit.

    `defaults` extends DEFAULT_OPTIONS.
    """
    try:
        # libsumo prints a warning if pyarrow is not the version that it was built against.
        with contextlib.redirect_stdout(io.StringIO()):
            import libsumo
    except ImportError:
        raise InputError(
            "SUMO is not installed. Install gencl with its extra: gencl[sumo]."
        ) from None
    option_names = {option.partition("=")[0] for option in options}
    default_options = [
        f"{name}={value}"
        for name, value in {**DEFAULT_OPTIONS, **defaults}.items()
        if name not in option_names
    ]
    try:
        libsumo.start(["sumo", "-c", str(config_path), *default_options, *options])
        try:
            yield libsumo
        finally:
            libsumo.close()
    except (libsumo.TraCIException, libsumo.FatalTraCIError) as error:
        raise InputError(f"{config_path}: SUMO stopped: {error}") from None


def run_to_end(sumo: Any, after_step: Callable[[], None]) -> dict[str, int]:
    """Step `sumo` until its end time or, if it has none, until all vehicles have left.

    Call `after_step` after each step. Return the counts of `EventCounter`.
    """
    simulation = sumo.simulation
    end_time_s = simulation.getEndTime()

    def is_running() -> bool:
        if end_time_s > 0:
            return simulation.getTime() < end_time_s
        return simulation.getMinExpectedNumber() != 0

    events = EventCounter(sumo)
    while is_running():
        sumo.simulationStep()
        events.add_step()
        after_step()
    return events.get_counts()
