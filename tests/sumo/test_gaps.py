from xml.etree import ElementTree

import numpy as np
import pytest
from builders import build_agent_file
from guarded_agents import load_guarded
from sumo_networks import Flow, write_config, write_grid, write_ramp
from sumo_scenarios import CLOSE_FOLLOWER, format_vehicle, run_scenario

from gencl.sumo.bridge import Bridge
from gencl.sumo.scenario import run_to_end, start_sumo

DISTANT_FOLLOWER = build_agent_file(queue="0.3 * (gap - 3 - 0.6 * speed) - 0.25 * closing_speed")


def measure_lane_change_gaps_s(directory, files):
    """Return the new follower's time gap at each lane change on a motorway with an on-ramp."""
    config_path = write_config(directory, write_ramp(directory, 2, 1550, 250), 200, step_s=0.2)
    changes_path = directory / "changes.xml"
    with start_sumo(config_path, ["--lanechange-output", str(changes_path)]) as sumo:
        counts = run_to_end(sumo, Bridge(sumo, files).step)
    assert counts["collisions"] == counts["teleports"] == counts["stuck"] == 0
    return [
        float(change.get("followerGap")) / float(change.get("followerSpeed"))
        for change in ElementTree.parse(changes_path).iter("change")
        if change.get("followerGap") != "None" and float(change.get("followerSpeed")) > 5
    ]


def test_lane_changes_leave_the_follower_a_gap_that_grows_with_the_agents_own(tmp_path):
    close_gaps_s = measure_lane_change_gaps_s(tmp_path, [CLOSE_FOLLOWER, load_guarded("sim_a")])
    distant_gaps_s = measure_lane_change_gaps_s(tmp_path, [DISTANT_FOLLOWER])
    assert len(close_gaps_s) > 30
    assert np.percentile(close_gaps_s, 10) > 0.6
    assert np.percentile(distant_gaps_s, 10) > 1.5 * np.percentile(close_gaps_s, 10)


def test_agent_with_a_longer_time_gap_waits_longer_to_cross(tmp_path):
    write_grid(tmp_path, "priority", lane_count=1, shape=(1, 1))
    config_path = write_config(tmp_path, [], 1)
    major_times_s = np.cumsum(np.r_[[2] * 10, np.arange(3, 8, 0.25)])
    (tmp_path / "n.rou").write_text(
        '<routes><vType id="car"/><vType id="major" sigma="0" speedDev="0"/>'
        + format_vehicle("left0A0 A0right0")
        + "".join(
            f'<trip id="{time_s}" type="major" depart="{time_s}" from="bottom0A0" to="A0top0"'
            ' departSpeed="desired"/>'
            for time_s in major_times_s - 2
        )
        + "</routes>"
    )
    close, distant = (
        run_scenario(config_path, [file], types=["car"]).build_recording()["time_s"].max()
        for file in (CLOSE_FOLLOWER, DISTANT_FOLLOWER)
    )
    assert 50 < close < distant - 5  # Both wait, as the gaps in the major stream grow.


@pytest.mark.parametrize("share", [1, 0.5])
def test_action_step_length_causes_no_collision(tmp_path, share):
    write_grid(tmp_path, "traffic_light", lane_count=1, shape=(1, 1))
    config_path = write_config(tmp_path, [Flow("left0A0", "A0right0", 1500)], 100)
    routes_path = tmp_path / "n.rou"
    routes_path.write_text(routes_path.read_text().replace("<vType", '<vType actionStepLength="1"'))
    cruise_only = build_agent_file(queue="1")  # Only the bridge keeps it from its lead.
    bridge = run_scenario(config_path, [cruise_only, CLOSE_FOLLOWER], share=share)
    assert len(bridge.assigned) > 10
