"""The speed limit of a traffic engineer's card, and the speeds and densities that it implies."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from gencl.driving.agent import Agent
from gencl.driving.agent_file import AgentFile

URBAN_LIMIT_KMH = 50
MAX_URBAN_LIMIT_KMH = 70
MIN_LIMIT_KMH, MAX_LIMIT_KMH = 30, 200
LIMIT_STEP_KMH = 20  # Between the limits under which free speeds are measured.
# The conditions at URBAN_LIMIT_KMH, where the ring is 1 km long.
FOLLOWING_SPEEDS_KMH = (20, 30, 40)
YELLOW_DISTANCES_M = (15, 25, 35, 45, 55, 65, 80)
RING_VEHICLE_COUNTS = (10, 20, 30, 45, 60, 90, 120)


@dataclass(frozen=True)
class CardConditions:
    """Speeds and distances are proportional to `limit_kmh`, so times are the same at any limit."""

    limit_kmh: int

    @property
    def road_scale(self) -> float:
        """The multiplier of road lengths. It is at least 1, because cars do not get shorter."""
        return max(1, self.limit_kmh / URBAN_LIMIT_KMH)

    @property
    def free_limits_kmh(self) -> list[int]:
        return [self.limit_kmh - LIMIT_STEP_KMH, self.limit_kmh, self.limit_kmh + LIMIT_STEP_KMH]

    @property
    def following_speeds_kmh(self) -> list[int]:
        return self._scale_values(FOLLOWING_SPEEDS_KMH)

    @property
    def yellow_distances_m(self) -> list[int]:
        return self._scale_values(YELLOW_DISTANCES_M)

    @property
    def densities_veh_km(self) -> list[int]:
        """The density for each of RING_VEHICLE_COUNTS."""
        return [round(count / self.road_scale) for count in RING_VEHICLE_COUNTS]

    def _scale_values(self, urban_values: Sequence[int]) -> list[int]:
        return [round(value * self.limit_kmh / URBAN_LIMIT_KMH) for value in urban_values]


def choose_limit_kmh(agents: Sequence[Agent]) -> int:
    """Return URBAN_LIMIT_KMH, or the median usual limit of `agents` from a faster road."""
    usual_kmh = round(median(agent.usual_limit_kmh or URBAN_LIMIT_KMH for agent in agents))
    return min(usual_kmh, MAX_LIMIT_KMH) if usual_kmh > MAX_URBAN_LIMIT_KMH else URBAN_LIMIT_KMH


def describe_assumed_limit(files: Sequence[AgentFile]) -> list[str]:
    """Return a note if any of `files` was learned from recordings without speed limits."""
    assumed_kmh = [
        file.usual_limit_kmh
        for file in files
        if file.usual_limit_kmh and file.training and not file.training.envelope.limit_kmh
    ]
    if not assumed_kmh:
        return []
    return [
        "The recordings have no speed limits. The agents drive as recorded under a limit of "
        f"about {median(assumed_kmh):.0f} km/h (usual_limit_kmh), and in proportion under another."
    ]
