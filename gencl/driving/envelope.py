"""The operating envelope: the range of behaviour observed in a driver's recordings."""

from gencl.driving.safeguards.parameters import SITUATION_INPUTS, Situation
from gencl.settings import Settings


class Envelope(Settings):
    """Statistics of the training drives. Outside them, an agent's rules extrapolate."""

    ranges: dict[str, tuple[float, float]]  # The minimum and maximum of each recorded input.
    cruise_kmh: float  # The typical free-flow speed.
    limit_kmh: float | None = None  # The typical speed limit, to which `cruise_kmh` applies.
    # The 90th percentile of the minimum speeds at stop signs.
    stop_speed_kmh: float | None = None
    turn_speed_kmh: float | None = None  # The maximum speed in a turn.
    usual: dict[str, float] = {}  # The default of each custom level, used when it is absent.
    launch_ms2: float | None = None  # The peak acceleration, excluding outliers.
    hardest_ms2: float | None = None  # The peak deceleration, excluding outliers.
    queue_gap_m: float | None = None  # The typical gap to a stationary lead.
    comfortable_ms2: float | None = None  # The 90th percentile of the deceleration while braking.
    time_gap_s: float | None = None  # The median while following.
    horizons_s: dict[Situation, float] | None = None  # See `Safeguards.horizons_s`.
    pass_time_s: float | None = None  # How late after the onset of yellow the driver passes.
    speed_ranges: dict[Situation, tuple[float, float]] | None = None  # By recorded situation.
    runs_red: bool = False  # Whether the driver habitually runs red lights.

    @property
    def top_speed_kmh(self) -> float:
        return self.ranges["speed_kmh"][1]

    @property
    def recorded_speed_ranges(self) -> dict[Situation, tuple[float, float]]:
        """`speed_ranges`. Formats 1 and 2 lack them, so each situation has the overall range."""
        if self.speed_ranges is not None:
            return self.speed_ranges
        recorded = (
            situation for situation, name in SITUATION_INPUTS.items() if name in self.ranges
        )
        return dict.fromkeys((*recorded, "road"), self.ranges["speed_kmh"])

    @property
    def turn_bound_kmh(self) -> float | None:
        """The speed in a turn above which the car counts as leaving the road (section 6.4)."""
        return None if self.turn_speed_kmh is None else 1.25 * self.turn_speed_kmh + 10
