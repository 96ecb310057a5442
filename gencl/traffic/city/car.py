"""The longitudinal dynamics of a simulated driver's car: gears, actuator lag and drag."""

from bisect import bisect

from gencl.driving.inputs import KMH_PER_MPS
from gencl.rules.primitives import STEP_S

UPSHIFT_SPEEDS_KMH = (17, 33, 62)
DOWNSHIFT_HYSTERESIS_KMH = 4
FULL_THROTTLE_MS2 = (5.6, 4.6, 3.8, 3.0)  # By gear.
FULL_BRAKE_MS2 = 9.0
SHIFT_DURATION_S = 0.3
SHIFT_THRUST_FACTOR = 0.4
ACTUATOR_LAG_S = 0.25


class SimulatedCar:
    def __init__(self) -> None:
        self.speed_mps = 0.0
        self._traction_ms2 = 0.0
        self._gear = 0
        self._remaining_shift_s = 0.0

    def apply_pedal(self, pedal: float) -> None:
        """Advance by STEP_S with `pedal` between -1 (full brake) and 1 (full throttle)."""
        self._update_gear()
        if pedal > 0:
            thrust_ms2 = FULL_THROTTLE_MS2[self._gear]
            if self._remaining_shift_s > 0:
                thrust_ms2 *= SHIFT_THRUST_FACTOR
            target_ms2 = thrust_ms2 * pedal**0.9
        else:
            target_ms2 = FULL_BRAKE_MS2 * pedal
        self._traction_ms2 += (target_ms2 - self._traction_ms2) * STEP_S / ACTUATOR_LAG_S
        drag_ms2 = 0.15 + 0.012 * self.speed_mps + 0.0011 * self.speed_mps**2
        self.speed_mps = max(0.0, self.speed_mps + (self._traction_ms2 - drag_ms2) * STEP_S)

    def _update_gear(self) -> None:
        speed_kmh = self.speed_mps * KMH_PER_MPS
        min_gear = bisect(UPSHIFT_SPEEDS_KMH, speed_kmh)
        max_gear = bisect(UPSHIFT_SPEEDS_KMH, speed_kmh + DOWNSHIFT_HYSTERESIS_KMH)
        gear = min(max(self._gear, min_gear), max_gear)
        if gear > self._gear:
            self._remaining_shift_s = SHIFT_DURATION_S
        else:
            self._remaining_shift_s -= STEP_S
        self._gear = gear
