import json

import pytest
from builders import build_agent_file

from gencl.driving.safeguards.parameters import Safeguards
from gencl.errors import InputError
from gencl.pipeline.cards import build_cards
from gencl.report.card import EXTRAPOLATION_LEGEND, build_card_table
from gencl.traffic.road import CAR_LENGTH_M
from gencl.validation.card_conditions import MAX_LIMIT_KMH, MIN_LIMIT_KMH, CardConditions

JAM_GAP_M, TIME_GAP_S = 3, 1.08
SAFEGUARDS = Safeguards(
    standstill_gap_m=JAM_GAP_M,
    time_gap_s=TIME_GAP_S,
    speed_ranges={"lead": (80, 140)},
    situations=("lead",),
)
# It has no usual limit, as if its recordings had no speed limits.
MOTORWAY_AGENT = build_agent_file(
    road="min(2, 0.2 * (120 - speed))",
    queue=f"0.3 * (gap - {JAM_GAP_M} - {TIME_GAP_S / 3.6} * speed) - 0.25 * closing_speed",
    signal=None,
    bend=None,
).model_copy(update={"safeguards": SAFEGUARDS})


@pytest.fixture
def study(tmp_path):
    (tmp_path / "agents").mkdir()
    MOTORWAY_AGENT.save(tmp_path / "agents/everyone.yaml")
    cards = {"agents": {"limit_kmh": 120.0}, "recordings": {"time_gap_s": {"96": 1.2}}}
    (tmp_path / "metrics.json").write_text(json.dumps({"card": cards}))
    return tmp_path


@pytest.mark.parametrize(("option_kmh", "limit_kmh"), [(30, 30), (None, 120), (200, 200)])
def test_capacity_is_that_of_a_triangular_fundamental_diagram(study, option_kmh, limit_kmh):
    cards, notes = build_cards(study, None, option_kmh)
    spacing_m = CAR_LENGTH_M + JAM_GAP_M + TIME_GAP_S * limit_kmh / 3.6
    card = cards["agents"]
    assert card["capacity_veh_h"] == pytest.approx(1000 * limit_kmh / spacing_m, rel=0.04)
    assert card["free_speed_kmh"][str(limit_kmh)] == pytest.approx(limit_kmh, rel=0.01)
    assert len(card["time_gap_s"]) == 3
    assert f"The speed limit is {limit_kmh} km/h." in notes
    assert ("recordings" in cards) == (limit_kmh == 120)


def test_values_outside_the_recorded_speeds_are_marked(study):
    cells = {label: cell for label, cell, _ in build_card_table(build_cards(study, None).cards)}
    assert cells["Time gap at 48 km/h (s)"].endswith("*")
    assert cells["Jam gap (m)"].endswith("*")
    assert cells["Time gap at 96 km/h (s)"] == "1.19"
    assert not cells["Capacity (veh/h)"].endswith("*")
    assert EXTRAPOLATION_LEGEND in cells


def test_rows_are_distinct_at_every_limit():
    for conditions in map(CardConditions, range(MIN_LIMIT_KMH, MAX_LIMIT_KMH + 1)):
        for keys in (conditions.densities_veh_km, conditions.following_speeds_kmh):
            assert keys == sorted(set(keys))


@pytest.mark.parametrize("limit_kmh", [-50, 0, 29, 201])
def test_limit_out_of_range_is_rejected(study, limit_kmh):
    with pytest.raises(InputError, match=f"--limit must be from 30 to 200 km/h, not {limit_kmh}"):
        build_cards(study, None, limit_kmh)
