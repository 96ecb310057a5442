"""The traffic engineer's card: standard measures of a mix of agents, on simulated roads."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gencl.driving.agent import Agent
from gencl.driving.inputs import KMH_PER_MPS, SIGHT_M
from gencl.driving.lights import RED_YELLOW_S, YELLOW_S
from gencl.driving.safeguards.coverage import MARGIN_KMH
from gencl.driving.safeguards.parameters import Situation
from gencl.engine.threads import map_parallel
from gencl.rules.primitives import STEP_S
from gencl.traffic.route import Light, Mission
from gencl.validation.card_conditions import (
    MAX_URBAN_LIMIT_KMH,
    RING_VEHICLE_COUNTS,
    URBAN_LIMIT_KMH,
    CardConditions,
)
from gencl.validation.following import follow_leads, measure_steady_gaps_m
from gencl.validation.incidents import NO_LOG, IncidentLog
from gencl.validation.ring import (
    LoggedAgent,
    cycle_agents,
    measure_capacity,
    measure_ring_state,
    simulate_agents,
)
from gencl.validation.situations import find_learned_situations
from gencl.validation.yellow import simulate_yellow_decisions

MAX_CARD_AGENTS = 60
MAX_QUEUE_COUNT = 9
QUEUE_SIZE = 20  # The number of vehicles in each queue.
START_UP_VEHICLE_COUNT = (
    4  # The first vehicles of a queue, whose headways include the start-up lost time.
)
RED_DURATION_S = 60
PLATOON_SIZE = 10
SPEED_DIP_KMH = 5
SPEED_MARGIN_RATIO = 1.1  # A learned rule applies up to this multiple of its top recorded speed.
FREE_FLOW_SPEED_RATIO = 0.9  # Above this fraction of the free speed, leads do not limit a flow.
PLATOON_SPEED_RATIO = 0.7  # Of the slowest agent's free speed.
# The situations whose rules determine each measure. Those of a flow depend on its density.
MEASURE_SITUATIONS = {
    "free_speed_kmh": {"road"},
    "saturation_flow_veh_h": {"lead"},
    "start_up_lost_s": {"lead", "light"},
    "jam_gap_m": {"lead"},
    "time_gap_s": {"lead"},
    "stopping_percent": {"light"},
    "capacity_veh_h": {"lead"},
    "critical_density_veh_km": {"lead"},
    "disturbance": {"lead"},
}

# Maps each measure to a value, or to one value for each speed, distance or density. Under
# "unrecorded_speed_kmh" is a card of the speeds at which values were extrapolated.
Card = dict[str, Any]


def measure_card(
    agents: Sequence[Agent], logs: Sequence[IncidentLog] = (), limit_kmh: int = URBAN_LIMIT_KMH
) -> Card:
    """Return the card of a mix of the first MAX_CARD_AGENTS of `agents`, under `limit_kmh`.

    `logs` has one log for each agent, or is empty. A measure is omitted if any of the agents has
    no learned rule for its situation.
    """
    agents = agents[:MAX_CARD_AGENTS]
    mix = list(map(LoggedAgent, agents, logs or [NO_LOG] * len(agents)))
    learned = set.intersection(*map(find_learned_situations, agents))
    conditions = CardConditions(limit_kmh)

    # (limits, agents)
    free_speeds_kmh = np.transpose(
        map_parallel(lambda agent: _measure_free_speeds_kmh(agent, conditions), mix)
    )
    cruise_speeds_kmh = free_speeds_kmh[conditions.free_limits_kmh.index(limit_kmh)]
    platoon_speed_kmh = PLATOON_SPEED_RATIO * float(cruise_speeds_kmh.min())
    # An agent from a motorway slows for a light, so it never meets yellow at its cruise speed.
    meets_lights = "light" in learned or limit_kmh <= MAX_URBAN_LIMIT_KMH
    card: Card = {
        "limit_kmh": limit_kmh,
        "free_speed_kmh": dict(
            zip(conditions.free_limits_kmh, free_speeds_kmh.mean(axis=1), strict=True)
        ),
        **_measure_queue_discharge(mix, conditions),
        "time_gap_s": _measure_time_gaps_s(mix, conditions),
        "stopping_percent": _measure_stopping_percent(mix, cruise_speeds_kmh, conditions)
        if meets_lights
        else {},
        "flow_veh_h": _measure_flows_veh_h(mix, cruise_speeds_kmh.mean(), learned, conditions),
        "disturbance": _measure_disturbance_gain(mix, platoon_speed_kmh, limit_kmh),
    }
    if "lead" in learned:
        capacity = measure_capacity(agents, limit_kmh)
        card["capacity_veh_h"] = capacity.flow_veh_h
        card["critical_density_veh_km"] = capacity.density_veh_km
    card = {name: card[name] for name in card if MEASURE_SITUATIONS.get(name, set()) <= learned}
    card["unrecorded_speed_kmh"] = _find_unrecorded_speeds(
        agents, card, cruise_speeds_kmh.mean(), platoon_speed_kmh
    )
    return serialize_card(card)


def _is_speed_recorded(agents: Sequence[Agent], situation: Situation, speed_kmh: float) -> bool:
    """Return False if any of `agents` learned `situation` only at speeds far from `speed_kmh`."""
    ranges_kmh = [
        agent.safeguards.speed_ranges[situation]
        for agent in agents
        if agent.safeguards and situation in agent.safeguards.speed_ranges
    ]
    return all(
        low - MARGIN_KMH <= speed_kmh <= SPEED_MARGIN_RATIO * high + MARGIN_KMH
        for low, high in ranges_kmh
    )


def _find_unrecorded_speeds(
    agents: Sequence[Agent], card: Card, cruise_speed_kmh: float, platoon_speed_kmh: float
) -> Card:
    """Return the speed of each value in `card`, or NaN if the recordings cover that speed."""

    def mask_recorded(speed_kmh: float, situation: Situation = "lead") -> float:
        return np.nan if _is_speed_recorded(agents, situation, speed_kmh) else speed_kmh

    def mask_ring_speed(speed_kmh: float) -> float:
        return mask_recorded(speed_kmh, _get_ring_situation(speed_kmh, cruise_speed_kmh))

    capacity_speed_kmh = card.get("capacity_veh_h", np.nan) / card.get("critical_density_veh_km", 1)
    speeds_kmh: Card = {
        "free_speed_kmh": {
            limit_kmh: mask_recorded(speed_kmh, "road")
            for limit_kmh, speed_kmh in card.get("free_speed_kmh", {}).items()
        },
        "saturation_flow_veh_h": mask_recorded(0),
        "start_up_lost_s": mask_recorded(0),
        "jam_gap_m": mask_recorded(0),
        "time_gap_s": {speed: mask_recorded(speed) for speed in card.get("time_gap_s", ())},
        "stopping_percent": dict.fromkeys(
            card.get("stopping_percent", ()), mask_recorded(cruise_speed_kmh, "light")
        ),
        "flow_veh_h": {
            density: mask_ring_speed(flow_veh_h / density)
            for density, flow_veh_h in card["flow_veh_h"].items()
        },
        "capacity_veh_h": mask_recorded(capacity_speed_kmh),
        "critical_density_veh_km": mask_recorded(capacity_speed_kmh),
        "disturbance": mask_recorded(platoon_speed_kmh),
    }
    return {name: speeds_kmh[name] for name in speeds_kmh if name in card}


def serialize_card(card: Mapping[Any, Any]) -> Card:
    """Return `card` for JSON: string keys, rounded values, and no non-finite or empty entries."""
    serialized: Card = {}
    for key, value in card.items():
        if isinstance(value, Mapping):
            if nested := serialize_card(value):
                serialized[str(key)] = nested
        elif np.isfinite(value):
            serialized[str(key)] = round(float(value), 2)
    return serialized


def _measure_free_speeds_kmh(agent: LoggedAgent, conditions: CardConditions) -> list[float]:
    """Return the speed at which `agent` settles alone under each of the free limits."""
    minutes = 2 * conditions.road_scale
    speeds_kmh = []
    for limit_kmh in conditions.free_limits_kmh:
        (trip,) = simulate_agents([agent], limit_kmh, length_m=100_000, minutes=minutes)
        speeds_kmh.append(float(trip.columns["speed_kmh"][-1]))
    return speeds_kmh


def _measure_time_gaps_s(
    agents: Sequence[LoggedAgent], conditions: CardConditions
) -> dict[int, float]:
    """Return the median steady-state time gap by speed, of the agents that keep up with a lead."""
    speeds_kmh = conditions.following_speeds_kmh
    gaps_m = np.transpose(  # (speeds, agents)
        [
            measure_steady_gaps_m(agent, speeds_kmh, log, conditions.limit_kmh)
            for agent, log in agents
        ]
    )
    is_following = gaps_m < SIGHT_M * conditions.road_scale
    return {
        speed_kmh: KMH_PER_MPS * np.median(gap_m[mask]) / speed_kmh
        for speed_kmh, gap_m, mask in zip(speeds_kmh, gaps_m, is_following, strict=True)
        if mask.any()
    }


def _measure_stopping_percent(
    agents: Sequence[LoggedAgent], speeds_kmh: np.ndarray, conditions: CardConditions
) -> dict[int, float]:
    """Return the percentage of `agents` that stop from `speeds_kmh`, by distance at yellow."""
    stops = [
        simulate_yellow_decisions(
            agent,
            np.array([speed_kmh]),
            is_turning=False,
            distances_m=conditions.yellow_distances_m,
            limit_kmh=conditions.limit_kmh,
            log=log,
        )[0]
        for (agent, log), speed_kmh in zip(agents, speeds_kmh, strict=True)
    ]
    return dict(zip(conditions.yellow_distances_m, 100 * np.mean(stops, axis=0), strict=True))


def _measure_queue_discharge(
    agents: Sequence[LoggedAgent], conditions: CardConditions
) -> dict[str, float]:
    """Return the measures of queues that leave on green, as in the Highway Capacity Manual."""
    line_m = 20.0 * QUEUE_SIZE
    light = Light(at_m=line_m, cycle_s=1000, red_s=RED_DURATION_S, offset_s=-YELLOW_S)
    missions = [Mission(start_m=line_m - 30 - 15 * index) for index in range(QUEUE_SIZE)]
    red_end_step = round(RED_DURATION_S / STEP_S)
    green_step = round((RED_DURATION_S + RED_YELLOW_S) / STEP_S)

    crossing_times_s = []  # (queues, vehicles), from the start of green
    jam_gaps_m = []
    for queue_index in range(min(MAX_QUEUE_COUNT, len(agents))):
        offset = queue_index * QUEUE_SIZE
        trips = simulate_agents(
            cycle_agents(agents, QUEUE_SIZE, offset),
            conditions.limit_kmh,
            length_m=line_m + 2000 * conditions.road_scale,
            minutes=3,
            lights=(light,),
            missions=missions,
            seed=offset if len(agents) > 1 else None,
        )
        jam_gaps_m += [trip.columns["lead_gap_m"][red_end_step] for trip in trips[1:]]
        crossing_times_s.append(
            [STEP_S * (np.sum(trip.position_m < line_m) - green_step) for trip in trips]
        )

    mean_times_s = np.mean(crossing_times_s, axis=0)
    start_up_end_s = mean_times_s[START_UP_VEHICLE_COUNT - 1]
    headway_s = (mean_times_s[-1] - start_up_end_s) / (QUEUE_SIZE - START_UP_VEHICLE_COUNT)
    return {
        "saturation_flow_veh_h": 3600 / headway_s if headway_s > 0 else np.nan,
        "start_up_lost_s": start_up_end_s - START_UP_VEHICLE_COUNT * headway_s,
        "jam_gap_m": np.median(jam_gaps_m),
    }


def _measure_flows_veh_h(
    agents: Sequence[LoggedAgent],
    cruise_speed_kmh: float,
    learned_situations: set[str],
    conditions: CardConditions,
) -> dict[int, float]:
    """Return the flow on a ring by density, where one of `learned_situations` determines it."""
    flows_veh_h = {}
    for count, density in zip(RING_VEHICLE_COUNTS, conditions.densities_veh_km, strict=True):
        state = measure_ring_state(agents, count, density, conditions.limit_kmh)
        if _get_ring_situation(state.speed_kmh, cruise_speed_kmh) in learned_situations:
            flows_veh_h[density] = state.flow_veh_h
    return flows_veh_h


def _get_ring_situation(speed_kmh: float, cruise_speed_kmh: float) -> Situation:
    return "road" if speed_kmh >= FREE_FLOW_SPEED_RATIO * cruise_speed_kmh else "lead"


def _measure_disturbance_gain(
    agents: Sequence[LoggedAgent], speed_kmh: float, limit_kmh: float
) -> float:
    """Return the speed dip of a platoon's last vehicle, divided by its leader's dip.

    The leader drives at `speed_kmh` until the platoon has settled, then slows for eight seconds.
    """
    dip_start_s = 240
    time_s = np.arange(0, 330, STEP_S)
    dip_times_s = [dip_start_s, dip_start_s + 4, dip_start_s + 8]
    speeds_kmh = speed_kmh - np.interp(time_s, dip_times_s, [0, SPEED_DIP_KMH, 0])
    for agent, log in cycle_agents(agents, PLATOON_SIZE):
        speeds_kmh = follow_leads(agent, [speeds_kmh], log, limit_kmh)[0][0]
    response_kmh = speeds_kmh[time_s >= dip_start_s]
    return float(response_kmh[0] - response_kmh.min()) / SPEED_DIP_KMH
