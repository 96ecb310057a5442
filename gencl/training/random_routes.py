"""Random routes on which a reward is measured. Unlike a replay, they hold at any speed."""

from collections.abc import Sequence

import numpy as np

from gencl.driving.agent import Agent
from gencl.driving.environment import STANDING_REFERENCE, build_road_environment
from gencl.driving.inputs import ABSENT, KMH_PER_MPS, LOOKAHEAD_M, PAST_TURN_M, SIGHT_DIVISOR_MS2
from gencl.driving.lights import LightChange, compute_colour
from gencl.driving.safeguards.parameters import SITUATION_INPUTS, Situation
from gencl.engine.batch import EpisodeBatch, RolloutInput
from gencl.engine.environment import Environment
from gencl.rules.primitives import STEP_S
from gencl.traffic.following import build_following_input

ROUTE_COUNT, DURATION_S = 32, 180
SITUATION_CYCLE: Sequence[Situation] = (
    "light",
    "lead",
    "light",
    "turn",
    "light",
    "lead",
    "turn",
    "stop",
)
SPACING_RANGE_S = (15, 45)  # Between landmarks, at the cruise speed.
CYCLE_RANGE_S, RED_FRACTION = (40, 80), 0.35
LEAD_SPEED_RATIOS, LEAD_CHANGE_INTERVAL_S = (0.4, 0.9), 12
LANDMARKS = {key: name for key, name in SITUATION_INPUTS.items() if key != "lead"}
# A route repeats one kind of landmark. `lag_m` is minus the distance travelled.
ROAD_STATEMENTS = {
    "_passed_m": "_passed_m"
    f" + (spacing_m if _passed_m + spacing_m + lag_m < -{PAST_TURN_M} else 0)",
    "_ahead_m": "_passed_m + spacing_m + lag_m",
    "_sight_m": f"max({LOOKAHEAD_M}, (speed_kmh / {KMH_PER_MPS}) ** 2 / {SIGHT_DIVISOR_MS2})",
    **{
        name: f"_ahead_m if has_{situation} > 0 and _ahead_m < _sight_m else {ABSENT}"
        for situation, name in LANDMARKS.items()
    },
    "light": f"colour if light_distance_m < {ABSENT} else {ABSENT}",
    "lead_gap_m": f"recorded_lead_gap_m + lag_m if has_lead > 0 else {ABSENT}",
    "lead_speed_kmh": f"lead_kmh if has_lead > 0 else {ABSENT}",
}


def build_route_environment(agent: Agent, cruise_kmh: float, seed: int) -> Environment:
    """Return ROUTE_COUNT routes with the situations that the rules of `agent` read."""
    rng = np.random.default_rng(seed)
    situations = [name for name in SITUATION_CYCLE if agent.depends_on(SITUATION_INPUTS[name])]
    rollouts = [
        _draw_route(situation, cruise_kmh, rng)
        for situation in np.resize(situations or ["road"], ROUTE_COUNT)
    ]
    return build_road_environment(EpisodeBatch(rollouts), STANDING_REFERENCE, ROAD_STATEMENTS)


def _draw_route(situation: str, cruise_kmh: float, rng: np.random.Generator) -> RolloutInput:
    time_s = np.arange(0, DURATION_S, STEP_S)
    knots_s = np.arange(0, DURATION_S + LEAD_CHANGE_INTERVAL_S, LEAD_CHANGE_INTERVAL_S)
    lead_kmh = np.interp(
        time_s, knots_s, cruise_kmh * rng.uniform(*LEAD_SPEED_RATIOS, len(knots_s))
    )
    following = build_following_input(lead_kmh, ABSENT)
    cycle_s = rng.uniform(*CYCLE_RANGE_S)
    phases_s = (time_s + rng.uniform(0, cycle_s)) % cycle_s
    constants = {f"has_{name}": float(name == situation) for name in ("lead", *LANDMARKS)}
    constants["spacing_m"] = rng.uniform(*SPACING_RANGE_S) * cruise_kmh / KMH_PER_MPS
    channels = {
        "colour": compute_colour(LightChange.GREEN_TO_RED, RED_FRACTION * cycle_s, phases_s),
        "recorded_lead_gap_m": following.channels["recorded_lead_gap_m"],
        "lead_kmh": lead_kmh,
        **{name: np.full(len(time_s), value) for name, value in constants.items()},
    }
    return RolloutInput(channels, following.initial_state, 1 / ROUTE_COUNT)
