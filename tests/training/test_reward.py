import pytest
from builders import build_agent_file

import gencl
from benchmarks.reward import measure_trips
from gencl.report.verdict import assess_optimization

ROUTE = {"length_m": 900, "loop": True, "minutes": 6, "lights": [{"at_m": 300, "trigger_m": 70}]}
QUICK = {"effort": 0.03, "starters": None}


@pytest.fixture(scope="module")
def trip():
    return gencl.simulate(build_agent_file(), ROUTE)


def test_energy_reward_saves_energy_on_new_routes_and_marks_the_agent(trip, tmp_path):
    (imitator,) = gencl.learn(trip, learning=QUICK).values()
    (agent,) = gencl.learn(trip, learning=QUICK, fitness={"reward": "0.2 * speed - power"}).values()
    energy_ratio, time_ratio = measure_trips(agent, range(3)) / measure_trips(imitator, range(3))
    assert energy_ratio < 0.97 and time_ratio < 1.1
    agent.save(tmp_path / "agent.yaml")
    loaded = gencl.load(tmp_path / "agent.yaml")
    assert loaded.has_passed and "optimized for a reward" in str(loaded)
    assert "kWh per 100 km" in assess_optimization([loaded]).details[0].text
    assert assess_optimization([imitator]) is None


def test_without_imitation_the_reward_sets_the_cruise_speed(trip):
    fitness = {"reward": "-abs(speed - 35)", "imitation_weight": 0}
    (agent,) = gencl.learn(trip, learning=QUICK, fitness=fitness).values()
    free_trip = gencl.simulate(agent, {"length_m": 2000})
    assert free_trip["speed_kmh"][-1] == pytest.approx(35, abs=4)
    assert agent.has_passed


def test_reward_with_an_unknown_name_is_refused(trip):
    with pytest.raises(gencl.InputError, match=r"fitness\.reward.*fuel"):
        gencl.learn(trip, fitness={"reward": "-fuel"})
