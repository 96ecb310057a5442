"""Coverage: how far the recordings support a learned rule, and the bids that replace it beyond."""

from collections.abc import Sequence

from gencl.driving.inputs import ABSENT, SIGHT_M
from gencl.driving.safeguards.kinematics import format_custom_presence, format_min
from gencl.driving.safeguards.parameters import HORIZON_OFFSET_MPS, SITUATION_INPUTS, Safeguards
from gencl.rules.tree import Name, Tree, build_call

CRUISE_SPEED = "_scaled_speed"  # The speed that the agent's cruise rules read.
DEFAULT_CRUISING, MIN_CRUISING = "_default_cruising_ms2", "_min_cruising_ms2"
CRUISE_CHANGE = "_cruise_change"  # The bid of the root context, minus that of its rule alone.
MARGIN_KMH = 5
FADE_KMH = 10
LEAD_WEIGHT = "_lead_weight"  # Of the bid of a context for following.
SIGHT_FADE_M = 5
# On a free road, an agent accelerates at least at this rate, up to this ratio of its cruise speed.
MIN_LAUNCH_MS2 = 0.8
MIN_CRUISE_RATIO = 0.65


def format_coverage(guards: Safeguards, custom_inputs: Sequence[str]) -> dict[str, str]:
    """Return `_<situation>_coverage` for each of `speed_ranges`, and the defaults for cruising."""
    statements = {}
    for situation, (min_kmh, max_kmh) in guards.speed_ranges.items():
        # Each term is 1 at the edge of the recorded region, and 0 where the default takes over.
        speed = CRUISE_SPEED if situation == "road" else "speed_kmh"
        terms = ["1", f"{1 / FADE_KMH} * ({1.1 * max_kmh + MARGIN_KMH + FADE_KMH:g} - {speed})"]
        if min_kmh > MARGIN_KMH:
            terms.append(f"{1 / FADE_KMH} * ({speed} + {MARGIN_KMH + FADE_KMH - min_kmh:g})")
        if situation in guards.horizons_s and situation in SITUATION_INPUTS:
            distance = SITUATION_INPUTS[situation]
            if situation != "lead":  # A learned rule for a landmark may brake from beyond SIGHT_M.
                distance = f"min({SIGHT_M}, {distance})"
            horizon = f"{guards.horizons_s[situation]} * (_speed_mps + {HORIZON_OFFSET_MPS})"
            terms.append(f"3 - 2 * {distance} / ({horizon})")
        statements[f"_{situation}_coverage"] = f"max(0, {format_min(terms)})"
    if "lead" in guards.speed_ranges:
        # Otherwise a noisy gap at the edge of the sensing range would switch the context each step.
        in_sight = f"{1 / SIGHT_FADE_M} * max(0, {SIGHT_M} - lead_gap_m)"
        statements[LEAD_WEIGHT] = f"min(_lead_coverage, {in_sight})"
    if "road" in guards.speed_ranges:
        cruising = f"min(1.5, 0.1 * ({guards.cruise_kmh} - {CRUISE_SPEED}))"
        statements[DEFAULT_CRUISING] = f"max(-{guards.comfortable_braking_ms2}, {cruising})"
        launching = f"0.2 * ({MIN_CRUISE_RATIO * guards.cruise_kmh:g} - {CRUISE_SPEED})"
        if custom_inputs:
            launching = f"-{ABSENT} if {format_custom_presence(custom_inputs)} else {launching}"
        statements[MIN_CRUISING] = f"min({MIN_LAUNCH_MS2}, {launching})"
    return statements


def blend_bid(situation: str, bid: Tree, default_bid: Tree) -> Tree:
    """Return `bid` where `situation` was recorded, fading to `default_bid` outside."""
    difference = build_call("subtract", bid, default_bid)
    weight = LEAD_WEIGHT if situation == "lead" else f"_{situation}_coverage"
    weighted = build_call("multiply", Name(weight), difference)
    return build_call("add", default_bid, weighted)
