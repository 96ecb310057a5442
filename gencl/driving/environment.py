"""The road environment that closes the loop around an agent.

An episode batch stores distances as measured from a reference car. The simulated car is `lag_m`
behind that reference.
"""

from collections.abc import Mapping

from gencl.driving.inputs import ABSENT, INPUTS, is_distance
from gencl.driving.motion import MOTION_STATEMENTS
from gencl.engine.batch import EpisodeBatch
from gencl.engine.environment import Environment

MOVING_REFERENCE = MOTION_STATEMENTS | {"lag_m": "lag_m + recorded_advance_m - advance_m"}
# If the reference car stands at the start position, `lag_m` is minus the distance travelled.
STANDING_REFERENCE = MOTION_STATEMENTS | {"lag_m": "lag_m - advance_m"}


def build_road_environment(
    batch: EpisodeBatch, after: Mapping[str, str], before: Mapping[str, str] | None = None
) -> Environment:
    """Return an environment that runs the statements `before` and `after` around each agent step.

    By default, `before` converts each `recorded_` distance of `batch` to the distance from the
    simulated car.
    """
    if before is None:
        names = (channel.removeprefix("recorded_") for channel in batch.channels)
        before = {name: f"recorded_{name} + lag_m" for name in filter(is_distance, names)}
    return Environment.from_text(
        batch, before, after, (*INPUTS, "command", "acceleration"), absent=ABSENT
    )
