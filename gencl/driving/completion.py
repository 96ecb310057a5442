"""Completing an agent with safeguards, so that it handles every standard input."""

from bisect import bisect_left
from dataclasses import replace

from gencl.driving.agent import Agent
from gencl.driving.default_rules import DEFAULT_ENVELOPE
from gencl.driving.envelope import Envelope
from gencl.driving.envelope_merge import merge_values
from gencl.driving.inputs import SIGHT_M, SPEED_LIMIT, is_distance
from gencl.driving.lights import YELLOW_S
from gencl.driving.safeguards.parameters import SITUATION_INPUTS, SITUATIONS, Safeguards
from gencl.driving.signals import SIGNAL_RANGES, find_custom_inputs, get_custom_name
from gencl.rules.intervals import compute_interval
from gencl.rules.primitives import VELOCITY
from gencl.rules.tree import round_significant

# The bounds on what a driver's envelope sets in their safeguards.
COMFORTABLE_BRAKING_RANGE_MS2 = (2, 2.8)
MAX_BRAKING_RANGE_MS2 = (3, 7)
TIME_GAP_RANGE_S = (0.8, 2.5)
STANDSTILL_GAP_RANGE_M = (2, 10)
# The bisection range for the cruise speed, in tenths of a km/h.
MIN_CRUISE_TENTHS = 50
MAX_CRUISE_TENTHS = 2500


def build_safeguards(
    agent: Agent, envelope: Envelope, shared: Safeguards | None = None
) -> Safeguards:
    """Return the safeguards of `agent`, whose driver has `envelope`.

    The rules of a personal agent were learned from all drivers, so they keep the coverage of the
    `shared` agent's safeguards. Those also supply what the driver's recordings do not show.
    """
    # In an earlier format, a custom signal or context may have the name of a later input.
    custom_names = {*agent.signals, *agent.parents}
    is_omitted = {
        "stop": "stop_distance_m" in custom_names,
        "limit": not custom_names.isdisjoint(("next_limit_kmh", "next_limit_distance_m")),
        "light": envelope.runs_red,
    }
    fallback = shared or Safeguards()
    speed_ranges = merge_values(envelope.recorded_speed_ranges, fallback.speed_ranges)
    is_learned = {key: agent.depends_on(name) for key, name in SITUATION_INPUTS.items()}
    is_learned["road"] = agent.root not in agent.default_contexts
    cruise_kmh = compute_cruise_speed_kmh(agent, envelope)
    max_braking_ms2 = _clip(envelope.hardest_ms2 or 0, MAX_BRAKING_RANGE_MS2)
    return Safeguards(
        comfortable_braking_ms2=_clip(envelope.comfortable_ms2 or 0, COMFORTABLE_BRAKING_RANGE_MS2),
        max_braking_ms2=max_braking_ms2,
        time_gap_s=_clip(envelope.time_gap_s or fallback.time_gap_s, TIME_GAP_RANGE_S),
        standstill_gap_m=_clip(
            envelope.queue_gap_m or fallback.standstill_gap_m, STANDSTILL_GAP_RANGE_M
        ),
        turn_speed_kmh=envelope.turn_speed_kmh or fallback.turn_speed_kmh,
        stop_speed_kmh=envelope.stop_speed_kmh or 0,
        pass_time_s=max(YELLOW_S, envelope.pass_time_s or 0),
        cruise_kmh=cruise_kmh,
        limit_ratio=round_significant(cruise_kmh / (agent.usual_limit_kmh or cruise_kmh)),
        speed_ranges={
            key: speed_ranges[key]
            for key in SITUATIONS
            if key in speed_ranges and is_learned.get(key)
        },
        horizons_s=merge_values(envelope.horizons_s, fallback.horizons_s),
        situations=tuple(name for name in SITUATIONS if not is_omitted.get(name)),
    )


def _clip(value: float, bounds: tuple[float, float]) -> float:
    return min(max(value, bounds[0]), bounds[1])


def complete_agent(agent: Agent, envelope: Envelope | None) -> Agent:
    """Return `agent`, if it has no safeguards, with those of the situations that it ignores.

    Its own rules stay unbounded. An agent that ignores speed limits gets its cruise speed as
    `usual_limit_kmh`, so that it cruises at exactly the limit that it is given.
    """
    envelope = envelope or DEFAULT_ENVELOPE
    if guards := agent.safeguards:
        # A user may have deleted the rules of a situation, which then has no coverage.
        ranges = {
            key: speeds_kmh
            for key, speeds_kmh in guards.speed_ranges.items()
            if key not in SITUATION_INPUTS or agent.depends_on(SITUATION_INPUTS[key])
        }
        agent = replace(agent, safeguards=guards.model_copy(update={"speed_ranges": ranges}))
    else:
        safeguards = build_safeguards(agent, envelope)
        ignored = tuple(
            situation
            for situation, input_name in SITUATION_INPUTS.items()
            if situation in safeguards.situations and not agent.depends_on(input_name)
        )
        if ignored:
            safeguards = safeguards.model_copy(
                update={"situations": ignored, "speed_ranges": {}, "horizons_s": {}}
            )
            agent = replace(agent, safeguards=safeguards)
    if agent.usual_limit_kmh or agent.depends_on(SPEED_LIMIT):
        return agent
    return replace(agent, usual_limit_kmh=compute_cruise_speed_kmh(agent, envelope))


def compute_cruise_speed_kmh(agent: Agent, envelope: Envelope) -> float:
    """Return the equilibrium speed of the root context's rule on an empty road.

    If there is none inside the bisection range, return `envelope.cruise_kmh`.
    """
    empty_road = {name: (maximum, maximum) for name, (_, maximum) in SIGNAL_RANGES.items()}
    for name in find_custom_inputs(agent.signals):
        value = SIGHT_M if is_distance(name) else envelope.usual.get(name, 0)
        empty_road[get_custom_name(name)] = (value, value)

    def is_accelerating(speed_kmh: float) -> bool:
        intervals = empty_road | dict.fromkeys(
            ("speed", "speed_kmh", "lead_speed", VELOCITY), (speed_kmh, speed_kmh)
        )
        for name, tree in {"command": agent.rules[agent.root], **agent.car}.items():
            intervals[name] = compute_interval(tree, intervals)
        return sum(intervals["acceleration"]) > 0

    cruise_tenths = bisect_left(
        range(MAX_CRUISE_TENTHS),
        True,
        lo=MIN_CRUISE_TENTHS,
        key=lambda tenths: not is_accelerating(tenths / 10),
    )
    if MIN_CRUISE_TENTHS < cruise_tenths < MAX_CRUISE_TENTHS:
        return cruise_tenths / 10
    return envelope.cruise_kmh


def compute_speed_limit_ratio(agent: Agent) -> float:
    """Return the cruise speed of the agent's rules divided by its usual limit, or 1 without one."""
    cruise_kmh = compute_cruise_speed_kmh(agent, DEFAULT_ENVELOPE)
    return cruise_kmh / (agent.usual_limit_kmh or cruise_kmh)
