"""The parameters of an agent's safeguards."""

from typing import Literal, get_args

from pydantic import Field, PositiveFloat

from gencl.driving.lights import YELLOW_S
from gencl.settings import Settings

Situation = Literal["lead", "light", "stop", "turn", "limit", "road"]
SITUATIONS: tuple[Situation, ...] = get_args(Situation)
SITUATION_INPUTS: dict[Situation, str] = {
    "light": "light_distance_m",
    "turn": "turn_distance_m",
    "lead": "lead_gap_m",
    "stop": "stop_distance_m",
}
# The names under which an agent reports that a safeguard is in control.
UPPER_BOUND_NAMES = {
    "lead": "default_following",
    "light": "default_light",
    "stop": "default_stop_sign",
    "turn": "default_turn",
    "limit": "default_limit",
}
LOWER_BOUND_NAMES = ("default_braking_limit", "default_progress")
CRUISING_NAME = "default_cruising"

FULL_BRAKING_MS2 = 9
MIN_HEADWAY_S = 0.3
HORIZON_OFFSET_MPS = 5


class Safeguards(Settings):
    """The parameters of the safeguards. The defaults describe an ordinary driver."""

    comfortable_braking_ms2: float = Field(default=2.0, ge=0.5, le=FULL_BRAKING_MS2)
    max_braking_ms2: float = Field(default=3.0, ge=1, le=FULL_BRAKING_MS2)
    time_gap_s: float = Field(default=1.5, ge=MIN_HEADWAY_S, le=10)
    standstill_gap_m: float = Field(default=3.0, ge=1, le=30)
    turn_speed_kmh: float = Field(default=22.0, ge=1, le=400)
    stop_speed_kmh: float = Field(default=0.0, ge=0, le=400)
    pass_time_s: float = Field(default=YELLOW_S, ge=1, le=20)
    cruise_kmh: float = Field(default=50.0, ge=0, le=1000)
    limit_ratio: float = Field(default=1.0, gt=0, le=100)
    # The recorded speeds in each situation that has a learned rule.
    speed_ranges: dict[Situation, tuple[float, float]] = {}
    # The largest recorded distance in a situation, divided by the speed plus HORIZON_OFFSET_MPS.
    horizons_s: dict[Situation, PositiveFloat] = {}
    situations: tuple[Situation, ...] = SITUATIONS  # "road" stands for the lower bounds.

    @property
    def context_names(self) -> list[str]:
        upper_names = [name for key, name in UPPER_BOUND_NAMES.items() if key in self.situations]
        lower_names = LOWER_BOUND_NAMES if "road" in self.situations else ()
        cruising_names = [CRUISING_NAME] if "road" in self.speed_ranges else []
        return [*upper_names, *lower_names, *cruising_names]

    def __hash__(self) -> int:
        return hash(self.model_dump_json())
