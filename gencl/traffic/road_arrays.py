"""Conversion of a Route's landmarks, lights, signals and leads to the arrays of the kernel."""

from collections.abc import Mapping, Sequence

import numpy as np

from gencl.driving.inputs import (
    ABSENT,
    DISTANCE_PREFIX,
    LEVEL_PREFIX,
    LOOKAHEAD_M,
    LOOKBEHIND_M,
    SPEED_LIMIT,
    compute_handover_positions,
)
from gencl.driving.lights import get_phases
from gencl.driving.motion import compute_advances_m
from gencl.engine.assembly import to_int32
from gencl.rules.primitives import STEP_S
from gencl.traffic.road import (
    MAX_SWITCH_COUNT,
    TRACE_COLUMNS,
    Doubles,
    InputProfiles,
    LandmarkArrays,
    LightArrays,
    LimitChanges,
    ScriptedLeads,
)
from gencl.traffic.route import Landmark, Lead, Light, Route


def build_landmark_arrays(
    landmarks: Sequence[Landmark], input_name: str, loop_length_m: float
) -> LandmarkArrays:
    """Return the arrays for `landmarks`, the distance to which is the input `input_name`."""
    positions_m = np.sort([float(landmark.at_m) for landmark in landmarks])
    indices = np.arange(len(landmarks))
    if loop_length_m and landmarks:
        positions_m = np.r_[
            positions_m[-1] - loop_length_m, positions_m, positions_m[0] + loop_length_m
        ]
        indices = np.r_[indices[-1], indices, 0]
    return LandmarkArrays(
        positions_m=positions_m,
        handover_positions_m=compute_handover_positions(positions_m),
        indices=to_int32(indices),
        distance_column=TRACE_COLUMNS.index(input_name),
    )


def build_light_arrays(lights: Sequence[Light]) -> LightArrays:
    lights = sorted(lights, key=lambda light: light.at_m)
    switch_times_s = np.full((len(lights), MAX_SWITCH_COUNT), np.inf)
    colours = np.zeros((len(lights), MAX_SWITCH_COUNT + 1), np.int32)
    for index, light in enumerate(lights):
        times_s, phase_colours = get_phases(light.change, light.red_s)
        switch_times_s[index, : len(times_s)] = times_s
        colours[index, : len(phase_colours)] = phase_colours
    return LightArrays(
        switch_times_s=switch_times_s,
        colours=colours,
        cycle_s=np.array([light.cycle_s or 0 for light in lights], float),
        trigger_distance_m=np.array([light.trigger_m for light in lights], float),
        trigger_timeout_s=np.array([light.patience_s for light in lights], float),
        change_start_s=np.array([light.offset_s for light in lights], float),
        waiting_time_s=np.zeros(len(lights)),
        last_waiting_s=np.full(len(lights), -np.inf),
        last_sensed_s=np.full(len(lights), -np.inf),
    )


def build_limit_changes(route: Route) -> LimitChanges:
    """Return the changes of the speed limit. On a loop, they cover two laps."""
    limits_kmh = _sample_speed_limits(route) if route.limits else np.array([ABSENT])
    initial_kmh = limits_kmh[-1] if route.loop else limits_kmh[0]
    metres = np.flatnonzero(np.diff(limits_kmh, prepend=initial_kmh))
    lap_starts_m = [0, route.length_m] if route.loop else [0]
    return LimitChanges(
        positions_m=np.append(np.add.outer(lap_starts_m, metres), np.inf),
        limits_kmh=np.append(np.tile(limits_kmh[metres], len(lap_starts_m)), ABSENT),
    )


def build_scripted_leads(leads: Sequence[Lead]) -> ScriptedLeads:
    leads = sorted(leads, key=lambda lead: lead.at_m)
    # The empty first elements make `trajectory_starts` begin with 0, and allow for no leads.
    speeds_kmh = [np.empty(0)]
    rear_offsets_m = [np.empty(0)]
    for lead in leads:
        times_s = np.arange(len(lead.speeds_kmh))
        speed_kmh = np.interp(np.arange(0, times_s[-1], STEP_S), times_s, lead.speeds_kmh)
        speeds_kmh.append(speed_kmh)
        rear_offsets_m.append(lead.gap_m + np.r_[0, np.cumsum(compute_advances_m(speed_kmh)[:-1])])
    return ScriptedLeads(
        trigger_positions_m=np.array([lead.at_m for lead in leads], float),
        trajectory_starts=to_int32(np.cumsum(list(map(len, speeds_kmh)))),
        rear_offsets_m=np.hstack(rear_offsets_m),
        speeds_kmh=np.hstack(speeds_kmh),
        cursor=to_int32([0, 0]),
    )


def sample_custom_inputs(route: Route) -> dict[str, Doubles]:
    """Return, by input name, each custom signal of `route` at every metre.

    A distance signal is stored as the position of the landmark in range, or as ABSENT.
    """
    profiles = {
        LEVEL_PREFIX + name: _sample_step_function(route, breakpoints)
        for name, breakpoints in route.signals.items()
    }
    metres = np.arange(int(route.length_m) + 1)
    for name, first_lap_m in route.signals_ahead.items():
        second_lap_m = [at_m + route.length_m for at_m in first_lap_m] if route.loop else []
        positions_m = np.sort([*first_lap_m, *second_lap_m])
        next_m = np.r_[positions_m, np.inf][np.searchsorted(positions_m + LOOKBEHIND_M, metres)]
        is_in_range = next_m - metres <= LOOKAHEAD_M
        # Move a position that equals ABSENT by a millimetre, or it would read as no landmark.
        next_m[next_m == ABSENT] += 1e-3
        profiles[DISTANCE_PREFIX + name] = np.where(is_in_range, next_m, ABSENT)
    return profiles


def build_input_profiles(route: Route, custom_inputs: Mapping[str, Doubles]) -> InputProfiles:
    """Combine `custom_inputs`, from `sample_custom_inputs`, with the speed limits of `route`."""
    profiles = dict(custom_inputs)
    if route.limits:
        profiles[SPEED_LIMIT] = _sample_speed_limits(route)
    shape = (len(profiles), int(route.length_m) + 1)
    column_names = (*TRACE_COLUMNS, *custom_inputs)
    return InputProfiles(
        values=np.array(list(profiles.values()), np.float32).reshape(shape),
        is_distance=to_int32([name.startswith(DISTANCE_PREFIX) for name in profiles]),
        columns=to_int32([column_names.index(name) for name in profiles]),
    )


def _sample_speed_limits(route: Route) -> Doubles:
    breakpoints = [(limit.at_m, limit.kmh or ABSENT) for limit in route.limits]
    # On a loop, the last limit applies until the first one starts.
    initial_kmh = max(breakpoints)[1] if route.loop else ABSENT
    return _sample_step_function(route, breakpoints, initial_kmh)


def _sample_step_function(
    route: Route, breakpoints: Sequence[tuple[float, float]], initial_value: float = ABSENT
) -> Doubles:
    """Return the value at every metre of `route`, given (start_m, value) `breakpoints`."""
    starts_m, values = np.transpose([(-np.inf, initial_value), *sorted(breakpoints)])
    return values[np.searchsorted(starts_m, np.arange(int(route.length_m) + 1), "right") - 1]
