"""The schema of the simulated study's plan, and the random generation of its routes."""

import itertools
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from gencl.driving.lights import LightChange
from gencl.settings import Settings
from gencl.traffic.route import Landmark, Light, Limit, Route, Turn

BLOCK_LENGTH_RANGE_M = (260, 560)  # A block is the road between two junctions.
LEAD_BLOCK_LENGTH_M = 800  # Only a block of this length has a lead vehicle.
# These apply to junctions without a stop sign. A junction without a sign or a light always turns.
LIGHT_PROBABILITY = 0.75
TURN_PROBABILITY = 0.4
TURN_OFFSET_M = 12  # From the stop line to the middle of the turn.
RED_DURATION_RANGE_S = (6, 18)
ROUTE_M_PER_MINUTE = 1200  # More than any driver covers, so a drive ends at its time limit.


class DriverTraits(Settings):
    cruise_kmh: float = Field(gt=10, le=70)
    """Desired speed under a limit of 50 km/h."""
    launch: float = Field(gt=0)
    """Acceleration from rest, in m/s²."""
    braking: float = Field(gt=0)
    """Required deceleration at which the driver prefers to start braking, in m/s²."""
    hardest_stop: float = Field(gt=0)
    """Required deceleration above which the driver continues through yellow, in m/s²."""
    stop_margin_m: float = Field(ge=0)
    """Distance before the stop line at which the driver aims to stop."""
    turn_kmh: float = Field(gt=5)
    wary_kmh: float = Field(ge=0)
    """Speed reduction near a light that may change."""
    dash_kmh: float = Field(ge=0)
    """Speed increase when continuing through yellow."""
    coast_m: float = Field(ge=0)
    """Distance before a red light at which the driver releases the throttle."""
    reaction_s: float = Field(ge=0.1)
    leaves_on_red_yellow: bool
    time_gap_s: float = Field(default=1.5, gt=0)
    sign_kmh: float = Field(default=0.5, gt=0)
    """Speed below which the driver counts as stopped at a stop sign."""
    sign_wait_s: float = Field(default=1, ge=0)
    """Time for which the driver stays below `sign_kmh`."""
    adds_up: bool = False
    """Whether the driver sums the responses to all stimuli instead of taking their minimum."""


class DrivePlan(Settings):
    minutes: float = Field(gt=0, le=600)
    use: Literal["train", "validate"]
    lights: tuple[tuple[LightChange, float], ...] = Field(min_length=1)
    """The change and the trigger distance in metres of successive lights, repeated cyclically."""
    limits_kmh: tuple[Annotated[float, Field(ge=10, le=70)], ...] = ()
    """The speed limits of successive blocks, repeated cyclically."""
    stop_signs: float = Field(default=0, ge=0, le=1)
    """Fraction of junctions with a stop sign."""
    leads: float = Field(default=0, ge=0, le=1)
    """Fraction of blocks with a lead vehicle."""

    @property
    def fits_raw_log(self) -> bool:
        """Whether the raw log format, which has no limits, signs or leads, can store the drive."""
        return not (self.limits_kmh or self.stop_signs or self.leads)


class Plan(Settings):
    seed: int = Field(ge=0)
    people: dict[str, DriverTraits]
    drives: dict[str, DrivePlan]

    def generate_routes(self) -> dict[str, Route]:
        """Return the route of each drive, by drive name. All drivers drive the same routes."""
        return {
            name: _generate_route(drive, np.random.default_rng([self.seed, index]))
            for index, (name, drive) in enumerate(self.drives.items())
        }


def _generate_route(drive: DrivePlan, rng: np.random.Generator) -> Route:
    length_m = drive.minutes * ROUTE_M_PER_MINUTE
    light_pattern = itertools.cycle(drive.lights)
    lights: list[Light] = []
    turns: list[Turn] = []
    stop_signs: list[Landmark] = []
    block_starts_m = [0.0]
    while True:
        junction_m = block_starts_m[-1] + _draw_block_length_m(drive, rng)
        if junction_m >= length_m:
            break
        block_starts_m.append(junction_m)
        if _draw_bernoulli(drive.stop_signs, rng):
            stop_signs.append(Landmark(at_m=junction_m))
            continue
        has_light = _draw_bernoulli(LIGHT_PROBABILITY, rng)
        if has_light:
            change, trigger_m = next(light_pattern)
            red_s = round(rng.uniform(*RED_DURATION_RANGE_S))
            lights.append(Light(at_m=junction_m, change=change, trigger_m=trigger_m, red_s=red_s))
        if not has_light or _draw_bernoulli(TURN_PROBABILITY, rng):
            # The heading stays within ±90°, so the road never crosses itself.
            heading_degrees = sum(turn.degrees for turn in turns)
            degrees = -np.sign(heading_degrees) * 90 if heading_degrees else rng.choice([-90, 90])
            turns.append(Turn(at_m=junction_m + TURN_OFFSET_M, degrees=degrees))
    limits = [
        Limit(at_m=start_m, kmh=limit_kmh)
        for start_m, limit_kmh in zip(block_starts_m, itertools.cycle(drive.limits_kmh))
    ]
    return Route(length_m=length_m, lights=lights, turns=turns, stops=stop_signs, limits=limits)


def _draw_bernoulli(probability: float, rng: np.random.Generator) -> bool:
    """Return True with `probability`. A probability of 0 consumes no random number."""
    return probability > 0 and rng.random() < probability


def _draw_block_length_m(drive: DrivePlan, rng: np.random.Generator) -> float:
    if _draw_bernoulli(drive.leads, rng):
        return LEAD_BLOCK_LENGTH_M
    return round(rng.uniform(*BLOCK_LENGTH_RANGE_M))
