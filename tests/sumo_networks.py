"""Seeded random SUMO scenarios: a small network, random trips and a step length."""

import itertools
import math
from random import Random
from typing import NamedTuple
from xml.etree import ElementTree

from studies import run_command

JUNCTION_TYPES = ("traffic_light", "priority", "allway_stop", "priority_stop")
NETWORK_KINDS = (*JUNCTION_TYPES, "roundabout", "ramp")
STEP_LENGTHS_S = (0.1, 0.1, 0.2, 0.25, 0.5, 1)


class Flow(NamedTuple):
    from_edge: str
    to_edge: str
    veh_h: float


def write_random_scenario(directory, seed, duration_s=300):
    """Write a scenario with demand below saturation, and return the path of its configuration."""
    rng = Random(seed)
    kind = NETWORK_KINDS[seed % len(NETWORK_KINDS)]
    lane_count = rng.randint(1, 3)
    if kind == "ramp":
        flows = write_ramp(directory, lane_count, rng.uniform(800, 1300), rng.uniform(120, 300))
    else:
        if kind == "roundabout":
            write_roundabout(directory, lane_count, rng.randint(3, 5), rng.uniform(18, 35))
        else:
            shape = rng.choice(((1, 1), (2, 1), (2, 2), (3, 1)))
            limit_kmh = rng.choice((30, 50, 50, 70))
            write_grid(directory, kind, lane_count, shape, rng.uniform(70, 200), limit_kmh)
        entry_veh_h = rng.uniform(200, 330) if kind == "traffic_light" else rng.uniform(100, 190)
        flows = list_fringe_flows(directory, entry_veh_h)
    return write_config(directory, flows, duration_s, rng.choice(STEP_LENGTHS_S), seed)


def write_grid(directory, junction_type, lane_count, shape, length_m=150, limit_kmh=50):
    options = (
        f"--grid --grid.x-number {shape[0]} --grid.y-number {shape[1]} --grid.length {length_m}"
        f" --grid.attach-length 200 --default.lanenumber {lane_count}"
        f" --default.speed {limit_kmh / 3.6} --default.junctions.type {junction_type}"
        " --tls.discard-simple --no-turnarounds -o n.net.xml"
    )
    run_command("netgenerate", *options.split(), cwd=directory)


def write_roundabout(directory, lane_count, arm_count, radius_m):
    def format_point(arm, distance_m):
        angle = 2 * math.pi * arm / arm_count
        return f"{distance_m * math.cos(angle):.2f},{distance_m * math.sin(angle):.2f}"

    nodes, edges = {}, []
    for arm in range(arm_count):
        nodes |= {f"r{arm}": format_point(arm, radius_m), f"o{arm}": format_point(arm, 250)}
        arc = " ".join(format_point(arm + fraction / 6, radius_m) for fraction in range(7))
        ring = f'speed="8.3" shape="{arc}" numLanes="{min(lane_count, 2)}"'
        road = f'speed="13.9" numLanes="{lane_count}"'
        edges += [
            (f"r{arm}", f"r{(arm + 1) % arm_count}", ring),
            (f"o{arm}", f"r{arm}", road),
            (f"r{arm}", f"o{arm}", road),
        ]
    convert_network(directory, nodes, edges, "--no-turnarounds")


def write_ramp(directory, lane_count, lane_veh_h, ramp_length_m):
    """Write a motorway with an on-ramp, and return its flows."""
    nodes = {"a": "0,0", "b": "800,0", "c": "2300,0", "r": "500,-40"}
    motorway = f'speed="33.3" numLanes="{lane_count}" priority="9"'
    edges = [("a", "b", motorway), ("b", "c", motorway), ("r", "b", 'speed="22.2" priority="1"')]
    convert_network(directory, nodes, edges, f"--ramps.guess --ramps.ramp-length {ramp_length_m}")
    veh_h = lane_count * lane_veh_h
    return [Flow("ab", "bc", 0.84 * veh_h), Flow("rb", "bc", 0.16 * veh_h)]


def convert_network(directory, nodes, edges, options):
    node_elements = [
        '<node id="{}" x="{}" y="{}"/>'.format(name, *point.split(","))
        for name, point in nodes.items()
    ]
    edge_elements = [f'<edge id="{a}{b}" from="{a}" to="{b}" {rest}/>' for a, b, rest in edges]
    (directory / "n.nod").write_text(f"<nodes>{''.join(node_elements)}</nodes>")
    (directory / "n.edg").write_text(f"<edges>{''.join(edge_elements)}</edges>")
    run_command(*f"netconvert -n n.nod -e n.edg -o n.net.xml {options}".split(), cwd=directory)


def list_fringe_flows(directory, entry_veh_h):
    """Return equal flows from each dead end of the network to each other one."""
    edges = [
        edge.attrib
        for edge in ElementTree.parse(directory / "n.net.xml").iter("edge")
        if "from" in edge.attrib
    ]
    nodes = [edge[key] for edge in edges for key in ("from", "to")]
    dead_ends = sorted(node for node in set(nodes) if nodes.count(node) == 2)
    entries = {edge["from"]: edge["id"] for edge in edges}
    exits = {edge["to"]: edge["id"] for edge in edges}
    return [
        Flow(entries[origin], exits[destination], entry_veh_h / (len(dead_ends) - 1))
        for origin, destination in itertools.permutations(dead_ends, 2)
    ]


def write_config(directory, flows, duration_s, step_s=0.1, seed=0):
    """Write Poisson arrivals for `flows`, and return the path of the configuration."""
    elements = [
        f'<flow id="f{index}" type="car" from="{flow.from_edge}" to="{flow.to_edge}"'
        f' end="{duration_s}" period="exp({flow.veh_h / 3600})" departLane="best"'
        ' departSpeed="max"/>'
        for index, flow in enumerate(flows)
    ]
    (directory / "n.rou").write_text(f'<routes><vType id="car"/>{"".join(elements)}</routes>')
    (directory / "n.sumocfg").write_text(
        '<configuration><net-file value="n.net.xml"/><route-files value="n.rou"/>'
        f'<step-length value="{step_s}"/><seed value="{seed}"/><no-warnings value="true"/>'
        "</configuration>"
    )
    return directory / "n.sumocfg"
