"""The safety requirements, as monitors that watch the true inputs and the acceleration.

A monitor's severity is continuous, so that a search can follow it, and exceeds 1 at a violation. An
agent may imitate the bad habits that its driver showed, so the envelope relaxes some limits.
"""

from gencl.driving.envelope import Envelope
from gencl.driving.inputs import (
    ABSENT,
    AT_STOP_M,
    AT_TURN_M,
    KMH_PER_MPS,
    LOOKAHEAD_M,
    PAST_LIGHT_M,
    SIGHT_M,
    SPEED_LIMIT,
)
from gencl.driving.lights import GREEN, LIGHTS, RED_YELLOW, YELLOW_S
from gencl.driving.motion import LINE_CROSSING_M, RED_GRACE_S
from gencl.rules.primitives import STEP_S

# By the variable that holds the peak severity. A message follows the subject "it".
VIOLATION_MESSAGES = {
    "_collision": "collides with the lead vehicle",
    "_red_light": "runs a red light",
    "_stall": "stalls where it could drive",
    "_stop_sign": "passes a stop sign too fast",
    "_missed_turn": "takes a turn too fast",
    "_hard_braking": "brakes hard without cause",
    "_crawl": "crawls on a free road",
    "_speeding": "goes too fast",
    "_oscillation": "oscillates between throttle and brake",
}
# Safeguards prevent the other violations whatever the rules are.
RULE_MONITORS = ("_stall", "_crawl", "_speeding", "_oscillation")
RULE_VIOLATIONS = [VIOLATION_MESSAGES[name] for name in RULE_MONITORS]
TRUE_PREFIX = "_true_"  # Before the name of an input, for its value without sensor noise.

MAX_BRAKING_MS2 = 4
# Hard braking has a cause for a while after a lead has braked harder than this, or cut in closer.
SURPRISE_BRAKING_MS2 = 3
SURPRISE_TIME_GAP_S = 0.8
SURPRISE_DURATION_S = 15
MIN_GAP_M = 0.1
MOVING_KMH = 3
MAX_WAITING_DISTANCE_M = 15
STALL_TIMEOUT_S = 8
STOP_SIGN_TIMEOUT_S = 10
CRAWL_TIMEOUT_S = 30  # Or the time to reach the cruise speed at this rate, if that is longer:
CRAWL_LAUNCH_MS2 = 0.7
MIN_CRUISE_FRACTION = 0.4
# A search has no noise and no safeguard for the cruise rule, so it can require more.
MIN_CONSTRAINED_CRUISE_FRACTION = 0.85
MAX_CRUISE_FRACTION = 2
COASTING_MS2 = (
    0.2  # Above that speed the car must slow down, and in a search at least at this rate.
)
SPEEDING_TIMEOUT_S = 5
DEFAULT_TURN_BOUND_KMH = 60
# A reversal is a pair of consecutive, opposite changes of acceleration that both exceed this.
MIN_REVERSAL_MS2 = 1.5
MAX_REVERSAL_COUNT = 8


def format_monitors(envelope: Envelope, is_constraint: bool = False) -> dict[str, str]:
    """Return the statements that update each variable of VIOLATION_MESSAGES after one decision."""
    gap, lead_kmh, light_m, turn_m, stop_m = (
        f"{TRUE_PREFIX}{name}"
        for name in (
            "lead_gap_m",
            "lead_speed_kmh",
            "light_distance_m",
            "turn_distance_m",
            "stop_distance_m",
        )
    )
    has_limit = f"{SPEED_LIMIT} < {ABSENT}"
    usual_limit_kmh = envelope.limit_kmh or envelope.cruise_kmh
    waiting_gap_m = max(MAX_WAITING_DISTANCE_M, 2 * (envelope.queue_gap_m or 0))
    max_kmh = max(MAX_CRUISE_FRACTION * envelope.cruise_kmh, envelope.top_speed_kmh + 5)
    min_fraction = MIN_CONSTRAINED_CRUISE_FRACTION if is_constraint else MIN_CRUISE_FRACTION
    crawl_timeout_s = max(CRAWL_TIMEOUT_S, envelope.cruise_kmh / KMH_PER_MPS / CRAWL_LAUNCH_MS2)
    coasting_ms2 = COASTING_MS2 if is_constraint else 0.02
    usual_levels = [f"{name} == {value}" for name, value in envelope.usual.items()]
    observations = {
        "_is_stop_light": f"light < {len(LIGHTS)} and light != {GREEN}"
        f" and {light_m} > -{PAST_LIGHT_M}",
        "_since_green_s": f"(_since_green_s + {STEP_S} if _had_light > 0 else {ABSENT})"
        " if _is_stop_light else 0",
        "_had_light": f"1 if light < {len(LIGHTS)} else 0",
        "_is_crossing": f"_previous_light_m > -{LINE_CROSSING_M} and _previous_light_m < 5"
        f" and not {light_m} > -{LINE_CROSSING_M} and _has_started > 0",
        "_previous_light_m": light_m,
        "_is_at_sign": f"{stop_m} < {AT_STOP_M} and {stop_m} > -{PAST_LIGHT_M}",
        "_at_sign_s": f"_at_sign_s + {STEP_S} if _is_at_sign and speed_kmh < {MOVING_KMH}"
        f" and {gap} > {waiting_gap_m:g} and not _is_stop_light else 0",
        "_min_sign_kmh": "min(speed_kmh, _min_sign_kmh if _was_at_sign > 0 else speed_kmh)",
        "_is_leaving_sign": "_was_at_sign > 0 and not _is_at_sign",
        "_was_at_sign": "1 if _is_at_sign else 0",
        "_is_new_lead": f"{gap} < _previous_gap_m - 5 or _has_started == 0",
        "_is_surprise": f"{gap} < {SURPRISE_TIME_GAP_S / KMH_PER_MPS:g} * speed_kmh"
        f" or reach({lead_kmh}, {gap} - 2) < -{SURPRISE_BRAKING_MS2} if _is_new_lead"
        f" else {lead_kmh} < _previous_lead_kmh - {SURPRISE_BRAKING_MS2 * KMH_PER_MPS * STEP_S:g}",
        "_surprise_s": f"{SURPRISE_DURATION_S} if _is_surprise else _surprise_s - {STEP_S}",
        # A lead that brakes hard during the yellow can force a passing car to enter on red.
        "_is_delayed": f"_surprise_s > {SURPRISE_DURATION_S - YELLOW_S}"
        f" and _since_green_s < {2 * YELLOW_S}",
        "_previous_gap_m": gap,
        "_previous_lead_kmh": lead_kmh,
        "_has_started": "1",
        "_may_wait": f"{gap} < {waiting_gap_m:g}"
        f" or _is_stop_light and {light_m} < {MAX_WAITING_DISTANCE_M}"
        f" or _is_at_sign and _at_sign_s < {STOP_SIGN_TIMEOUT_S}",
        # A custom level may be a reason to slow down or to wait.
        "_is_usual": " and ".join(["True", *usual_levels]),
        "_stall_s": f"_stall_s + {STEP_S} if speed_kmh < {MOVING_KMH} and not _may_wait"
        " and _is_usual else 0",
        "_limit_scale": f"{1 / usual_limit_kmh:g} * {SPEED_LIMIT} if {has_limit} else 1",
        "_is_free": f"{gap} > 30 + 2 * speed_kmh"
        f" and not (_is_stop_light and {light_m} < {LOOKAHEAD_M})"
        f" and min(abs({turn_m}), abs({stop_m})) > {SIGHT_M}",
        "_crawl_s": f"_crawl_s + {STEP_S} if _is_free and _is_usual and speed_kmh"
        f" < {min_fraction * envelope.cruise_kmh:g} * _limit_scale else 0",
        "_speeding_s": f"_speeding_s + {STEP_S} if acceleration > -{coasting_ms2} and speed_kmh"
        f" > {max_kmh:g} * _limit_scale else 0",
        # Braking at standstill has no effect, so it must not count as a change of acceleration.
        "_effective_ms2": "max(acceleration, -3 * speed_kmh)",
        "_delta_ms2": "_effective_ms2 - _previous_effective_ms2",
        "_reversal_count": "_reversal_count + 1 if _delta_ms2 * _previous_delta_ms2 < 0"
        f" and speed_kmh > {2 * MOVING_KMH}"
        f" and min(abs(_delta_ms2), abs(_previous_delta_ms2)) > {MIN_REVERSAL_MS2}"
        " else _reversal_count",
        "_previous_effective_ms2": "_effective_ms2",
        "_previous_delta_ms2": "_delta_ms2",
    }
    max_entry_s = max(YELLOW_S, envelope.pass_time_s or 0) + RED_GRACE_S
    max_braking_ms2 = max(MAX_BRAKING_MS2, envelope.hardest_ms2 or 0) + 0.01
    severities = {
        "_collision": f"{MIN_GAP_M} / max(0.01, {gap})",
        "_red_light": f"{0 if envelope.runs_red else 1 / max_entry_s:g} * _since_green_s"
        f" if _is_crossing and light != {RED_YELLOW} and not _is_delayed else 0",
        "_stall": f"{1 / STALL_TIMEOUT_S:g} * _stall_s",
        "_stop_sign": f"{1 / (1.25 * (envelope.stop_speed_kmh or 0) + 2):g} * _min_sign_kmh"
        " if _is_leaving_sign else 0",
        "_missed_turn": f"{1 / (envelope.turn_bound_kmh or DEFAULT_TURN_BOUND_KMH):g} * speed_kmh"
        f" if abs({turn_m}) < {AT_TURN_M} else 0",
        "_hard_braking": f"{-1 / max_braking_ms2:g} * acceleration"
        f" if speed_kmh > {MOVING_KMH} and not _surprise_s > 0 else 0",
        "_crawl": f"{1 / crawl_timeout_s:g} * _crawl_s",
        "_speeding": f"{1 / SPEEDING_TIMEOUT_S:g} * _speeding_s",
        "_oscillation": f"{1 / (MAX_REVERSAL_COUNT + 0.5):g} * _reversal_count",
    }
    return observations | {name: f"max({name}, {text})" for name, text in severities.items()}
