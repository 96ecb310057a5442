"""Models of a human driver.

Their reaction delay and noise, with the car's lag and gears, ensure that no rule reproduces them
exactly. A `_compute_*_response` method returns an upper bound of the desired acceleration in m/s²,
which is infinite if its stimulus requires no action.
"""

import math
from collections import deque
from random import Random
from typing import NamedTuple

from gencl.driving.inputs import KMH_PER_MPS
from gencl.driving.lights import GREEN, RED_YELLOW, YELLOW, YELLOW_S
from gencl.rules.primitives import STEP_S
from gencl.traffic.city.car import FULL_BRAKE_MS2
from gencl.traffic.city.plan import DriverTraits

COASTING_MS2 = -0.45  # The acceleration that a driver expects with both pedals released.
EXPECTED_FULL_THROTTLE_MS2 = 4.6
REFERENCE_LIMIT_KMH = 50  # The speed limit to which `DriverTraits.cruise_kmh` refers.
STANDSTILL_GAP_M = 3


class Perception(NamedTuple):
    """The driver's inputs in one step. The distance to an absent object is infinite."""

    light: int
    light_distance_m: float
    turn_distance_m: float
    sign_distance_m: float
    gap_m: float
    lead_speed_mps: float
    limit_kmh: float


class SimulatedDriver:
    """A driver who follows the most restrictive of the responses to all stimuli."""

    def __init__(self, traits: DriverTraits, rng: Random) -> None:
        self._traits = traits
        self._rng = rng
        self._history = deque[Perception](maxlen=round(traits.reaction_s / STEP_S) + 1)
        self._speed_noise_kmh = 0.0
        self._pedal_noise = 0.0
        self._feedback_ms2 = 0.0
        self._pedal = 0.0
        self._sign_wait_s = 0.0
        self.start_approach()

    @property
    def _delayed_perception(self) -> Perception:
        """The perception of one reaction time ago."""
        return self._history[0]

    def start_approach(self) -> None:
        """Reset the state for the next light, with new random braking thresholds and margin."""
        self._braking_factor = self._rng.lognormvariate(0, 0.12)
        self._stop_margin_m = self._traits.stop_margin_m * self._rng.lognormvariate(0, 0.2)
        self._stops_at_yellow: bool | None = None  # None until the driver decides.
        self._is_braking = False

    def choose_pedal(
        self, speed_mps: float, acceleration_ms2: float, perception: Perception
    ) -> float:
        """Advance by STEP_S and return the pedal position, between -1 and 1.

        `acceleration_ms2` is the car's acceleration in the previous step.
        """
        self._history.append(perception)
        # Ornstein-Uhlenbeck processes with time constants of 15 s and 0.8 s.
        self._speed_noise_kmh += -self._speed_noise_kmh * STEP_S / 15 + self._rng.gauss(0, 0.16)
        self._pedal_noise += -self._pedal_noise * STEP_S / 0.8 + self._rng.gauss(0, 0.008)
        self._update_sign_wait(speed_mps, perception.sign_distance_m)
        if self._sign_wait_s > self._traits.sign_wait_s or perception.sign_distance_m < -1:
            perception = perception._replace(sign_distance_m=math.inf)
        if max(perception.gap_m, self._delayed_perception.gap_m) > 100:
            perception = perception._replace(gap_m=math.inf)

        desired_ms2 = self._compute_desired_acceleration(speed_mps, perception)
        if speed_mps > 0.3:
            error_ms2 = desired_ms2 - acceleration_ms2
            self._feedback_ms2 += (0.25 * error_ms2 - self._feedback_ms2) * STEP_S / 0.7
        demand_ms2 = desired_ms2 + self._feedback_ms2 - COASTING_MS2 * (0.4 + speed_mps / 20)
        full_pedal_ms2 = EXPECTED_FULL_THROTTLE_MS2 if demand_ms2 > 0 else FULL_BRAKE_MS2
        target_pedal = demand_ms2 / full_pedal_ms2 + self._pedal_noise
        self._pedal += (max(-1, min(1, target_pedal)) - self._pedal) * 0.6
        return self._pedal

    def _update_sign_wait(self, speed_mps: float, sign_distance_m: float) -> None:
        if sign_distance_m >= 20:
            self._sign_wait_s = 0.0
        elif sign_distance_m < 7 and speed_mps * KMH_PER_MPS < self._traits.sign_kmh:
            self._sign_wait_s += STEP_S

    def _compute_desired_acceleration(self, speed_mps: float, perception: Perception) -> float:
        speed_error_kmh = self._compute_desired_speed_kmh(perception) - speed_mps * KMH_PER_MPS
        return min(
            max(-1.0, self._traits.launch * math.tanh(speed_error_kmh / 12)),
            self._compute_turn_response(speed_mps, perception.turn_distance_m),
            self._compute_light_response(speed_mps, perception.light_distance_m),
            self._compute_sign_response(speed_mps, perception.sign_distance_m),
            self._compute_lead_response(speed_mps, perception),
        )

    def _compute_desired_speed_kmh(self, perception: Perception) -> float:
        limit_ratio = perception.limit_kmh / REFERENCE_LIMIT_KMH
        desired_kmh = self._traits.cruise_kmh * limit_ratio + self._speed_noise_kmh
        if self._stops_at_yellow is False:
            return desired_kmh + self._traits.dash_kmh
        if 0 < perception.light_distance_m < 80:
            return desired_kmh - self._traits.wary_kmh
        return desired_kmh

    def _compute_turn_response(self, speed_mps: float, distance_m: float) -> float:
        turn_speed_mps = (self._traits.turn_kmh + self._speed_noise_kmh / 2) / KMH_PER_MPS
        if -8 < distance_m < 9:
            return turn_speed_mps - speed_mps
        required_ms2 = (speed_mps**2 - turn_speed_mps**2) / (2 * (distance_m - 7))
        if distance_m > 0 and required_ms2 > 0.7 * self._traits.braking:
            return -required_ms2
        return math.inf

    def _decide_to_stop(self, speed_mps: float, light_distance_m: float) -> bool:
        """Return whether to stop at the light. The decision at yellow is made once and stored."""
        light, traits = self._delayed_perception.light, self._traits
        may_proceed = light == GREEN or (light == RED_YELLOW and traits.leaves_on_red_yellow)
        if may_proceed or not -1 < light_distance_m < 110:
            self._stops_at_yellow = None
            self._is_braking = False
            return False
        if light == YELLOW and self._stops_at_yellow is None:
            would_run_red = light_distance_m > speed_mps * (YELLOW_S - traits.reaction_s + 0.3)
            required_ms2 = speed_mps**2 / (2 * max(light_distance_m, 0.1))
            can_stop = required_ms2 < traits.hardest_stop * self._braking_factor
            self._stops_at_yellow = would_run_red or can_stop
        return self._stops_at_yellow is not False

    def _compute_light_response(self, speed_mps: float, distance_m: float) -> float:
        if not self._decide_to_stop(speed_mps, distance_m):
            return math.inf
        margin_m = min(self._stop_margin_m, max(0.5, distance_m - speed_mps**2 / (2 * 5.5)))
        braking_distance_m = distance_m - margin_m - 0.25 * speed_mps
        if braking_distance_m < 0.4:
            return -max(1.5, min(8, 2.5 * speed_mps))
        required_ms2 = speed_mps**2 / (2 * braking_distance_m)
        is_yellow = self._delayed_perception.light == YELLOW
        if is_yellow or required_ms2 > self._traits.braking * self._braking_factor:
            self._is_braking = True
        if self._is_braking:
            return -required_ms2
        return COASTING_MS2 if distance_m < self._traits.coast_m and speed_mps > 6 else math.inf

    def _compute_sign_response(self, speed_mps: float, distance_m: float) -> float:
        braking_distance_m = distance_m - 2 - 0.25 * speed_mps
        if braking_distance_m < 0.4:
            return -max(1.0, 2.5 * speed_mps)
        required_ms2 = speed_mps**2 / (2 * braking_distance_m)
        return -required_ms2 if required_ms2 > 0.8 * self._traits.braking else math.inf

    def _compute_lead_response(self, speed_mps: float, perception: Perception) -> float:
        gap_error_m = perception.gap_m - self._compute_desired_gap_m(speed_mps)
        delayed_closing_mps = speed_mps - self._delayed_perception.lead_speed_mps
        # The collision avoidance term has no reaction delay.
        closing_mps = max(speed_mps - perception.lead_speed_mps, 0)
        avoidance_ms2 = closing_mps**2 / max(perception.gap_m - STANDSTILL_GAP_M, 0.5)
        return 0.12 * gap_error_m - 0.55 * delayed_closing_mps - avoidance_ms2

    def _compute_desired_gap_m(self, speed_mps: float) -> float:
        time_gap_s = self._traits.time_gap_s * math.exp(-self._speed_noise_kmh / 12)
        return STANDSTILL_GAP_M + time_gap_s * speed_mps


class AdditiveDriver(SimulatedDriver):
    """A driver who sums one term per stimulus, as in the Intelligent Driver Model.

    No single context ever determines this driver's acceleration.
    """

    def _compute_desired_acceleration(self, speed_mps: float, perception: Perception) -> float:
        traits = self._traits
        braking_scale_ms2 = 2 * math.sqrt(traits.launch * traits.braking)

        def compute_interaction(distance_m: float, margin_m: float, closing_mps: float) -> float:
            desired_distance_m = max(margin_m + speed_mps * closing_mps / braking_scale_ms2, 0)
            return (desired_distance_m / max(distance_m, 0.5)) ** 2

        turn_response_ms2 = self._compute_turn_response(speed_mps, perception.turn_distance_m)
        turn_term = -min(0.0, turn_response_ms2) / traits.launch
        if -8 < perception.turn_distance_m < 30:
            turn_term += 0.9
        speed_ratio = speed_mps * KMH_PER_MPS / self._compute_desired_speed_kmh(perception)
        desired_gap_m = self._compute_desired_gap_m(speed_mps)
        closing_mps = speed_mps - self._delayed_perception.lead_speed_mps
        terms = [
            min(1.7, speed_ratio**4),
            turn_term,
            compute_interaction(perception.sign_distance_m, 3, speed_mps),
            compute_interaction(perception.gap_m, desired_gap_m, closing_mps),
        ]
        light_distance_m = perception.light_distance_m
        if self._decide_to_stop(speed_mps, light_distance_m):
            margin_m = min(self._stop_margin_m, max(1.0, light_distance_m - speed_mps**2 / 8))
            terms.append(compute_interaction(light_distance_m, margin_m, speed_mps))
        return max(-6.5, traits.launch * (1 - sum(terms)))
