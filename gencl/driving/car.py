"""The car model, which maps a rule's command and the current speed to an acceleration."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from gencl.rules.primitives import ValueType
from gencl.rules.program import Program, parse_program

Command = Literal["acceleration", "pedal"]
PEDAL_PER_MS2 = 20  # An initial estimate of the pedal command that gives 1 m/s².
CAR_SCOPE = {"command": ValueType.NUMBER, "speed_kmh": ValueType.NUMBER}


class Drivetrain(NamedTuple):
    """Coefficients of the pedal response.

    All are non-negative, so the acceleration is monotonic in both throttle and brake.
    """

    thrust: float  # m/s² at full throttle from rest: the term that is linear in the throttle.
    early_thrust: float  # m/s², likewise: the term in the square root of the throttle.
    fading: float  # Both thrust terms are divided by 1 + fading * speed_kmh.
    braking: float  # m/s² at full brake, extrapolated linearly from light braking.
    rolling: float  # Rolling resistance in m/s².
    engine_drag: float  # m/s² per km/h.
    air_drag: float  # m/s² per (km/h)².


DRIVETRAIN_BOUNDS = (
    Drivetrain(0.01, 0.01, 1e-4, 0.5, 1e-3, 1e-4, 1e-6),
    Drivetrain(30.0, 10.0, 0.2, 30.0, 3.0, 0.1, 1e-3),
)


@dataclass(frozen=True)
class Car:
    max_acceleration_ms2: float  # The peak over all drivers' recordings.
    max_deceleration_ms2: float  # Likewise, as a positive number.
    drivetrain: Drivetrain | None = None  # None if the recordings have no usable pedal data.

    def build_program(self, command: Command) -> Program:
        """Return the statements that compute `acceleration` from a command of the given type.

        A commanded acceleration is clamped to what the car can deliver.
        """
        if self.drivetrain is None:
            expressions = {"acceleration": self._format_clamp("command")}
        elif command == "pedal":
            expressions = self._format_pedal_response(*map(str, self.drivetrain))
        else:
            thrust, early_thrust, fading, _, *drag_coefficients = self.drivetrain
            max_thrust = f"{thrust + early_thrust:.4g} / (1 + {fading} * speed_kmh)"
            drag = _format_drag(*drag_coefficients)
            expressions = {
                "acceleration": self._format_clamp(f"min(command, {max_thrust} - {drag})")
            }
        return parse_program(expressions, CAR_SCOPE)

    def build_parametric_program(self) -> Program:
        """Return the pedal response with one statement per Drivetrain coefficient, for fitting."""
        coefficients = dict.fromkeys(Drivetrain._fields, "0")
        return parse_program(coefficients | self._format_pedal_response(*coefficients), CAR_SCOPE)

    def _format_clamp(self, expression: str) -> str:
        return f"max(-{self.max_deceleration_ms2}, min({self.max_acceleration_ms2}, {expression}))"

    def _format_pedal_response(
        self, thrust: str, early_thrust: str, fading: str, braking: str, *drag_coefficients: str
    ) -> dict[str, str]:
        propulsion = (
            f"({thrust} * throttle + {early_thrust} * sqrt(throttle)) / (1 + {fading} * speed_kmh)"
        )
        # The cubic term lets a full brake reach max_deceleration_ms2 for any fitted `braking`.
        deceleration = f"max({braking} * brake, {self.max_deceleration_ms2} * brake ** 3)"
        drag = _format_drag(*drag_coefficients)
        return {
            "throttle": "0.01 * max(0, command)",
            "brake": "-0.01 * min(0, command)",
            "acceleration": self._format_clamp(f"{propulsion} - {deceleration} - {drag}"),
        }


def _format_drag(rolling: float | str, engine_drag: float | str, air_drag: float | str) -> str:
    return f"({rolling} + speed_kmh * ({engine_drag} + {air_drag} * speed_kmh))"
