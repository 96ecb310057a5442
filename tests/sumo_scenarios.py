"""Builders of small SUMO scenarios."""

from xml.etree import ElementTree

from builders import ROOT, build_agent_file
from studies import run_command

from gencl.sumo.bridge import Bridge
from gencl.sumo.scenario import run_to_end, start_sumo

GRID_CONFIG = ROOT / "examples/sumo/grid.sumocfg"
NODE_POSITIONS_M = {
    "a": (0, 0),
    "b": (300, 0),
    "c": (600, 0),
    "d": (600, 300),
    "e": (900, 0),
    "z": (4000, 0),
}
CAR_TYPE = '<vType id="car" length="4.5" accel="0.5"/>'
LIGHT_AT_B = {"b": 'type="traffic_light"'}
CLOSE_FOLLOWER = build_agent_file(queue="0.3 * (gap - 3 - 0.2 * speed) - 0.25 * closing_speed")


def write_scenario(
    directory, edges, traffic, node_attributes=None, phases=(), step_s=0.1, netconvert_options=""
):
    """Write a SUMO scenario to `directory`, and return the path of its configuration.

    `edges` maps an edge ID, which is the IDs of its two nodes, to a speed limit in km/h or to XML
    attributes. `phases` holds (duration in s, state) for the light at node b.
    """

    def write_xml(suffix, root, elements):
        (directory / f"n.{suffix}").write_text(f"<{root}>{''.join(elements)}</{root}>")

    node_elements = []
    for node in sorted({node for edge in edges for node in edge}):
        x_m, y_m = NODE_POSITIONS_M[node]
        attributes = (node_attributes or {}).get(node, "")
        node_elements.append(f'<node id="{node}" x="{x_m}" y="{y_m}" {attributes}/>')
    edge_elements = []
    for edge, value in edges.items():
        attributes = value if isinstance(value, str) else f'speed="{value / 3.6}"'
        edge_elements.append(f'<edge id="{edge}" from="{edge[0]}" to="{edge[1]}" {attributes}/>')
    light_elements = []
    if phases:
        light_elements = [
            '<tlLogic id="b" type="static" programID="0" offset="0">',
            *(f'<phase duration="{duration_s}" state="{state}"/>' for duration_s, state in phases),
            "</tlLogic>",
        ]
    write_xml("nod", "nodes", node_elements)
    write_xml("edg", "edges", edge_elements)
    write_xml("tll", "tlLogics", light_elements)
    write_xml("rou", "routes", [CAR_TYPE, traffic])
    write_xml(
        "sumocfg",
        "configuration",
        [
            '<net-file value="n.net.xml"/> <route-files value="n.rou"/>',
            f'<step-length value="{step_s}"/> <tripinfo-output value="trips.xml"/>',
        ],
    )
    command = "netconvert -n n.nod -e n.edg -i n.tll -o n.net.xml --precision 4"
    run_command(*command.split(), *netconvert_options.split(), cwd=directory)
    return directory / "n.sumocfg"


def format_vehicle(
    edges, attributes='departSpeed="desired"', stops="", vehicle_id="v", type_id="car"
):
    return (
        f'<vehicle id="{vehicle_id}" type="{type_id}" depart="0" {attributes}>'
        f'<route edges="{edges}"/>{stops}</vehicle>'
    )


def run_scenario(config_path, files, on_step=None, options=(), **bridge_arguments):
    """Run and record a scenario, assert that it has no collisions, and return the Bridge."""
    with start_sumo(config_path, options) as sumo:
        bridge = Bridge(sumo, files, record=True, **bridge_arguments)

        def handle_step():
            bridge.step()
            if on_step:
                on_step(sumo, bridge)

        statistics = run_to_end(sumo, handle_step)
    assert statistics["collisions"] == statistics["teleports"] == 0
    return bridge


def read_trip_infos(directory):
    return [trip.attrib for trip in ElementTree.parse(directory / "trips.xml").getroot()]
