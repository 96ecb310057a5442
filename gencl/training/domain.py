"""The prior knowledge about driving that the domain-independent search is given."""

from collections.abc import Iterable

from gencl.driving.inputs import is_distance
from gencl.driving.lights import LIGHTS
from gencl.driving.signals import SIGNAL_RANGES, SIGNAL_UNITS, get_custom_name
from gencl.evolution.task import Domain
from gencl.rules.primitives import VELOCITY, Unit

# The constant acceleration that reaches a target speed after the distance D plus an offset. The
# target is zero, a velocity signal V, or a fitted speed v.
KINEMATIC_TERMS = ("reach(0, D + o)", "reach(V, D + o)", "reach(v, D + o)")
INITIAL_ACTION_REACTION_TIME_S = 0.5
INITIAL_SENTINEL_REACTION_TIME_S = 0.7


def build_driving_domain(custom_inputs: Iterable[str]) -> Domain:
    """Return the domain of the standard driving signals and the signals of `custom_inputs`."""
    inputs_by_signal = {get_custom_name(name): name for name in custom_inputs}
    levels = [signal for signal, name in inputs_by_signal.items() if not is_distance(name)]
    units = SIGNAL_UNITS | {name: Unit.DISTANCE for name in inputs_by_signal if name not in levels}
    distances = [name for name, unit in units.items() if unit == Unit.DISTANCE]
    velocities = [name for name, unit in units.items() if unit == Unit.VELOCITY]
    # A delay represents a reaction time only if the driver cannot predict the signal.
    unpredictable = (*LIGHTS, "lead_ahead", "gap", "lead_speed", "closing_speed", *levels)
    return Domain(
        ranges=SIGNAL_RANGES,
        slow_signals=levels,
        piecewise_constant_signals=("braking_at_yellow", *levels),
        implicit_signals=(VELOCITY,),
        extra_terms=KINEMATIC_TERMS,
        signal_pools={"D": distances, "V": velocities},
        sampled_parameters={"v": VELOCITY},
        opaque_primitives=("reach",),
        required_signals=("red", "yellow", "braking_at_yellow"),
        # No context may end because of a speed, and an unpredictable object such as a lead
        # vehicle is relevant at any distance.
        unbounded_signals=(*velocities, *(name for name in distances if name in unpredictable)),
        # No context may end before the car reaches its landmark.
        no_positive_lower_bound_signals=[name for name in units if name not in levels],
        delayable_signals=unpredictable,
        initial_action_delay_s=INITIAL_ACTION_REACTION_TIME_S,
        initial_condition_delay_s=INITIAL_SENTINEL_REACTION_TIME_S,
    )
