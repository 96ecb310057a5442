"""The steps at which the observer dates the decisions to change lane."""

import numpy as np
import polars as pl
from observing import observe_frame

from gencl.observer.lane_changes import DECISION

RAMP_LANE = 0  # The through lanes are 1 and 2.


def build_drive(name, first_lane, second_lane, duration_s=30):
    """Return a drive that crosses into `second_lane` at 10 s."""
    time_s = np.arange(10 * duration_s) / 10
    lanes = np.where(time_s < 10, first_lane, second_lane)
    return pl.DataFrame({"time_s": time_s, "lane": lanes}).with_columns(
        driver=pl.lit("Ann"),
        drive=pl.lit(name),
        speed_kmh=100 + np.sin(time_s),
        has_left_lane=pl.col("lane") < 2,
        has_right_lane=pl.col("lane") == 2,
        left_lead_gap_m=pl.when(pl.col("lane") < 2).then(80.0),
        left_lead_speed_kmh=pl.when(pl.col("lane") < 2).then(100.0),
    )


def observe_decisions(*drives):
    episodes = observe_frame(pl.concat(drives)).episodes
    names = episodes.index["drive"].unique()
    return {name: episodes.filter(drive=name).get_values(DECISION) for name in names}


def test_decision_is_2_s_before_the_crossing_and_unknown_in_the_manoeuvre_and_at_the_end():
    decisions = observe_decisions(build_drive("left", 1, 2), build_drive("right", 2, 1))
    for name, direction in (("left", 1), ("right", -1)):
        expected = np.zeros(300)
        expected[80] = direction
        expected[81:120] = expected[-20:] = np.nan
        np.testing.assert_array_equal(decisions[name], expected)


def test_ramp_hides_all_decisions_of_a_short_drive_and_only_its_own_of_a_long_one():
    decisions = observe_decisions(
        build_drive("through", 2, 1),
        build_drive("short", RAMP_LANE, 1),
        build_drive("long", RAMP_LANE, 1, duration_s=320),
    )
    assert np.isnan(decisions["short"]).all()
    assert np.isnan(decisions["long"][:120]).all()
    assert (decisions["long"][120:-20] == 0).all()
    assert decisions["through"][80] == -1
