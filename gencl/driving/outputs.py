"""The output registry: everything that an agent's step gives, besides the name of its context.

Fleets and exports take their outputs from `OUTPUTS`. An agent without the statement gives 0.
"""

from typing import Literal, NamedTuple


class Output(NamedTuple):
    # Over a step with several decisions, a command is averaged, a rate is the last one, and an
    # event is reported if any decision gave it.
    kind: Literal["command", "rate", "event"]
    statement: str  # In the agent's program.
    description: str


OUTPUTS = {
    "acceleration": Output("command", "acceleration", "The acceleration in m/s^2"),
    "left_change_rate_per_s": Output(
        "rate", "_left_rate_per_s", "The hazard rate of a lane change to the left"
    ),
    "right_change_rate_per_s": Output(
        "rate", "_right_rate_per_s", "The hazard rate of a lane change to the right"
    ),
    "lane_change": Output(
        "event", "_lane_change", "1 to change to the left, -1 to the right, or 0"
    ),
}
DECISION_OUTPUTS = {name: output for name, output in OUTPUTS.items() if output.kind != "command"}
