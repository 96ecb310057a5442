"""The schema of a route file: a road with its landmarks, and the missions of its vehicles."""

from typing import Annotated, Any, Self

from pydantic import Field, create_model, model_validator

from gencl.driving.inputs import LANDMARK_KEYS
from gencl.driving.lights import RED_YELLOW_S, YELLOW_S, LightChange
from gencl.settings import Settings

MAX_SIGNAL_SAMPLE_COUNT = 2e7  # Custom signals are stored with one sample per metre.


class Landmark(Settings):
    at_m: float = Field(ge=0)


class Light(Landmark):
    red_s: float = Field(default=10, gt=0)
    cycle_s: float | None = None
    """Period of a fixed cycle. None means that a vehicle triggers `change`."""
    offset_s: float = 0
    """Time at which a fixed cycle turns yellow."""
    change: LightChange = LightChange.GREEN_TO_RED
    trigger_m: float = Field(default=30, ge=0)
    """A vehicle within this distance triggers `change`."""
    patience_s: float = Field(default=20, ge=0)
    """Timeout: `change` begins once at least one vehicle has been waiting for this long."""

    @model_validator(mode="after")
    def _check_cycle(self) -> Self:
        if self.cycle_s is None:
            return self
        non_green_s = YELLOW_S + self.red_s + RED_YELLOW_S
        if self.cycle_s <= non_green_s:
            raise ValueError(
                f"cycle_s leaves no green phase: it is {self.cycle_s:g} and must exceed "
                f"{non_green_s:g} (red_s plus {YELLOW_S + RED_YELLOW_S} s of yellow and red-yellow)"
            )
        if self.change != LightChange.GREEN_TO_RED:
            raise ValueError(
                f"cycle_s: {self.cycle_s:g} and change: {self.change.value} are mutually "
                "exclusive; remove one"
            )
        return self


class Turn(Landmark):
    degrees: float = 90
    """Change of heading, half of which is complete at `at_m`."""


class Limit(Landmark):
    kmh: float | None = Field(ge=5, le=400)
    """Speed limit from `at_m` onwards. None ends the limit."""


class Lead(Landmark):
    """A scripted vehicle that appears `gap_m` ahead of the first agent when it reaches `at_m`."""

    gap_m: float = Field(gt=0)
    speeds_kmh: tuple[Annotated[float, Field(ge=0, le=400)], ...] = Field(min_length=2)
    """One speed per second. The vehicle leaves the road after the last."""


class Mission(Settings):
    start_m: float | None = Field(default=None, ge=0)
    """None starts the vehicle in line behind the previous one."""
    start_kmh: float = Field(default=0, ge=0, le=400)
    laps: int | None = Field(default=None, ge=1)
    """None, on a loop and without `end_m`, means until the simulation ends."""
    end_m: float | None = Field(default=None, gt=0)
    """End position in the last lap. None is the end of the road."""


# One field per landmark type in the table of inputs, so that a new type needs no change here.
_LANDMARK_FIELDS: dict[str, Any] = dict.fromkeys(LANDMARK_KEYS.values(), (tuple[Landmark, ...], ()))
RouteLandmarks: Any = create_model("RouteLandmarks", __base__=Settings, **_LANDMARK_FIELDS)


class Route(RouteLandmarks):
    length_m: float = Field(gt=0, le=1e7)
    loop: bool = False
    minutes: float = Field(default=40, gt=0, le=1e5)
    """Maximum simulated time."""
    seed: int | None = Field(default=None, ge=0)
    """Noise seed of the first agent, incremented for each next one. None disables noise."""
    sensor_noise: float = Field(default=0, ge=0, le=100)
    """Multiplier on the standard deviations of the errors in measured distances and lead speeds."""
    lights: tuple[Light, ...] = ()
    turns: tuple[Turn, ...] = ()
    limits: tuple[Limit, ...] = ()
    leads: tuple[Lead, ...] = ()
    signals: dict[str, tuple[tuple[float, float], ...]] = {}
    """Custom level signals, as pairs of a start position in metres and a value."""
    signals_ahead: dict[str, tuple[float, ...]] = {}
    """Custom distance signals, as the positions of their landmarks in metres."""
    missions: tuple[Mission, ...] = ()
    """One mission per agent, front to back."""

    @property
    def landmark_positions_m(self) -> list[float]:
        """The sorted positions of the landmarks of all types in LANDMARK_KEYS."""
        keys = LANDMARK_KEYS.values()
        return sorted(landmark.at_m for key in keys for landmark in getattr(self, key))

    @model_validator(mode="after")
    def _check_positions(self) -> Self:
        positions_m = self.landmark_positions_m
        positions_m += [landmark.at_m for landmark in (*self.limits, *self.leads)]
        for mission in self.missions:
            positions_m += [mission.start_m or 0, mission.end_m or 0]
        max_position_m = max(positions_m, default=0)
        if max_position_m > self.length_m:
            raise ValueError(
                f"the position {max_position_m:g} m lies beyond length_m ({self.length_m:g}); "
                "move it or increase length_m"
            )
        return self

    @model_validator(mode="after")
    def _check_signal_size(self) -> Self:
        signal_count = len(self.signals) + len(self.signals_ahead)
        if self.length_m * signal_count > MAX_SIGNAL_SAMPLE_COUNT:
            raise ValueError(
                f"length_m ({self.length_m:g}) times the number of custom signals ({signal_count}) "
                f"exceeds {MAX_SIGNAL_SAMPLE_COUNT:g}; shorten the road or remove signals"
            )
        return self

    @model_validator(mode="after")
    def _check_laps(self) -> Self:
        max_lap_count = max((mission.laps or 1 for mission in self.missions), default=1)
        if max_lap_count > 1 and not self.loop:
            raise ValueError(f"a mission with laps: {max_lap_count} requires loop: true")
        return self
