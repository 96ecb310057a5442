"""Reconstructing a simulator route from the inputs that were recorded on one drive."""

from collections.abc import Iterator

import numpy as np

from gencl.driving.inputs import KMH_PER_MPS, SPEED_LIMIT
from gencl.driving.lights import GREEN, RED, LightChange
from gencl.driving.motion import is_before_line
from gencl.observer.cleaning import DISTANCE_JUMP_M
from gencl.observer.samples import Columns
from gencl.observer.segmentation import NEXT_LIGHT_JUMP_M
from gencl.rules.primitives import STEP_S
from gencl.traffic.route import Landmark, Lead, Light, Limit, Mission, Route, Turn

TIMEOUT_FACTOR = 3  # An agent may take this multiple of the recorded duration.


def reconstruct_route(columns: Columns, position_m: np.ndarray) -> Route:
    """Return the route of a drive with the inputs `columns` and `position_m` at each step.

    Its lights change when a vehicle is at the same distance as the recorded driver was.
    """
    lights = _find_landmarks(columns["light_distance_m"], position_m)
    turns = _find_landmarks(columns["turn_distance_m"], position_m)
    stops = _find_landmarks(columns["stop_distance_m"], position_m)
    return Route(
        length_m=position_m[-1],
        minutes=TIMEOUT_FACTOR * len(position_m) * STEP_S / 60,
        lights=tuple(_reconstruct_light(at_m, steps, columns) for at_m, steps in lights),
        turns=tuple(Turn(at_m=at_m) for at_m, _ in turns),
        stops=tuple(Landmark(at_m=at_m) for at_m, _ in stops),
        limits=tuple(_reconstruct_limits(columns, position_m)),
        leads=tuple(_reconstruct_leads(columns, position_m)),
        missions=(Mission(start_kmh=float(columns["speed_kmh"][0])),),
    )


def _find_landmarks(
    distance_m: np.ndarray, position_m: np.ndarray
) -> list[tuple[float, np.ndarray]]:
    """Return the position (m) of each landmark that was reached, with the steps of its approach."""
    steps = np.flatnonzero(is_before_line(distance_m) & ~np.isnan(distance_m))
    if not len(steps):
        return []
    is_new_landmark = (np.diff(steps) > 1) | (np.diff(distance_m[steps]) > NEXT_LIGHT_JUMP_M)
    landmarks = []
    for approach_steps in np.split(steps, np.flatnonzero(is_new_landmark) + 1):
        last_step = approach_steps[-1]
        at_m = float(position_m[last_step] + distance_m[last_step])
        if 0 <= at_m <= position_m[-1]:
            landmarks.append((at_m, approach_steps))
    return landmarks


def _reconstruct_light(at_m: float, approach_steps: np.ndarray, columns: Columns) -> Light:
    steps = approach_steps[~np.isnan(columns["light"][approach_steps])]
    colours = columns["light"][steps]
    if (colours == GREEN).all():
        return Light(at_m=at_m, change=LightChange.ALWAYS_GREEN)

    if colours[0] >= RED:
        change = LightChange.RED_TO_GREEN
        change_index = int(np.argmax(colours != RED))
    else:
        change = LightChange.GREEN_TO_RED
        change_index = int(np.argmax(colours != GREEN))
    standstill_s = (columns["speed_kmh"][steps[:change_index]] < 1).sum() * STEP_S

    red_s = (colours == RED).sum() * STEP_S
    if not red_s or colours[-1] == RED:
        # A driver who passed at yellow or red did not record the duration of the red phase.
        red_s = Light(at_m=0).red_s
    return Light(
        at_m=at_m,
        change=change,
        trigger_m=max(float(columns["light_distance_m"][steps[change_index]]), 0),
        patience_s=standstill_s + 2,
        red_s=red_s,
    )


def _reconstruct_limits(columns: Columns, position_m: np.ndarray) -> Iterator[Limit]:
    limit_kmh = np.nan_to_num(columns[SPEED_LIMIT])  # 0 where there is no limit
    for step in np.flatnonzero(np.diff(limit_kmh, prepend=0)):
        kmh = float(np.clip(limit_kmh[step], 5, 400)) if limit_kmh[step] else None
        yield Limit(at_m=position_m[step], kmh=kmh)


def _reconstruct_leads(columns: Columns, position_m: np.ndarray) -> Iterator[Lead]:
    """Yield each recorded lead, to appear at the position where the driver first saw it."""
    gap_m = columns["lead_gap_m"]
    steps_per_second = round(1 / STEP_S)
    steps = np.flatnonzero(gap_m > 0)
    is_new_lead = (np.diff(steps) > 1) | (np.abs(np.diff(gap_m[steps])) > DISTANCE_JUMP_M)
    for lead_steps in np.split(steps, np.flatnonzero(is_new_lead) + 1):
        if len(lead_steps) > 2 * steps_per_second:
            # Differentiate the lead's positions, because its recorded speeds would drift from them.
            rear_m = (position_m + gap_m)[lead_steps[::steps_per_second]]
            speeds_kmh = (KMH_PER_MPS * np.gradient(rear_m)).clip(0, 400)
            first_step = lead_steps[0]
            yield Lead(
                at_m=position_m[first_step], gap_m=gap_m[first_step], speeds_kmh=speeds_kmh.tolist()
            )
