"""Refuse the SUMO settings under which a vehicle would not drive as its agent does."""

from typing import Any

from gencl.driving.motion import TIME_STEP_RANGE_S, TIME_TOLERANCE_S
from gencl.errors import InputError

# These devices change a vehicle's speed or perception, which the agent's speed would override.
SPEED_DEVICES = ("bluelight", "driverstate", "glosa", "toc")


def check_options(sumo: Any) -> None:
    """Raise InputError if SUMO was started with options under which agents cannot drive."""
    step_s = sumo.simulation.getDeltaT()
    min_step_s, max_step_s = TIME_STEP_RANGE_S
    if not min_step_s - TIME_TOLERANCE_S < step_s < max_step_s + TIME_TOLERANCE_S:
        raise InputError(
            f"--step-length must be from {min_step_s} to {max_step_s} s for agents, not {step_s:g}."
        )
    if sumo.simulation.getOption("mesosim") == "true":
        raise InputError(
            "--mesosim: the mesoscopic model has no per-vehicle speed for an agent to control. "
            "Remove the option."
        )


def check_vehicle(sumo: Any, vehicle_id: str, type_id: str) -> None:
    """Raise InputError if a vehicle that an agent is to drive has one of SPEED_DEVICES."""
    for device in SPEED_DEVICES:
        if sumo.vehicle.getParameter(vehicle_id, f"has.{device}.device") == "true":
            raise InputError(
                f"Vehicle {vehicle_id!r} of type {type_id!r} has the {device} device, which an "
                "agent would override. Remove the device, or select other types with --type."
            )
