"""Custom signals and contexts, updating a prior agent, and context discovery."""

import numpy as np
import polars as pl
import pytest
from builders import ROOT, build_agent_file, build_exported_driver

import gencl
from benchmarks.discovery import discover_contexts, draw_planted_person, is_recovered
from gencl.config.params import build_params
from gencl.rules.tree import list_constants, replace_constants
from gencl.training.discovery import Discovery

SMALL_SEARCH = {"learning": {"effort": 0.3, "sample_minutes": 20}}
CUSTOM_SIGNALS = {"signals": ["rain"], "signals_ahead": ["works"]}
TOWN_ROUTE = {
    "length_m": 900,
    "loop": True,
    "minutes": 8,
    "lights": [{"at_m": 300, "trigger_m": 70}],
    "turns": [{"at_m": 600}],
}


def compute_steady_speed_kmh(agent_file, **signals):
    driver = build_exported_driver(agent_file)
    speed_kmh = 40.0
    for _ in range(600):
        speed_kmh += 0.36 * driver.step(speed_kmh, **signals)
    return speed_kmh


def build_cruising_agent_file(cruise_speed_kmh):
    return build_agent_file(queue=None, road=f"max(-2, min(2, 0.2 * ({cruise_speed_kmh} - speed)))")


@pytest.fixture(scope="module")
def town_trip():
    return gencl.simulate(build_agent_file(), TOWN_ROUTE)


@pytest.fixture(scope="module")
def trip_at_54_kmh():
    return gencl.simulate(build_cruising_agent_file(54), TOWN_ROUTE)


@pytest.fixture(scope="module")
def prior_file():
    return build_cruising_agent_file(50)


@pytest.fixture
def prior_settings(prior_file, tmp_path):
    path = tmp_path / "prior.yaml"
    prior_file.save(path)
    return {"agent": str(path), "frozen": ["signal"], "constants_only": ["road"]}


def test_custom_signals_and_context_are_learned_and_exported_under_their_names():
    contexts = {
        "urban_driving": {"episodes": "works == 100"},
        "road_works": {"parent": "urban_driving", "episodes": "works < 100"},
    }
    driver = gencl.load(ROOT / "examples/own/wary.yaml")
    trip = gencl.simulate(driver, ROOT / "examples/own/country_road.yaml")
    learning = {"effort": 0.3, "sample_minutes": 6}
    settings = {"contexts": contexts, "learning": learning, "joint": {"generations": 0}}
    (agent_file,) = gencl.learn(trip, **settings, **CUSTOM_SIGNALS).values()
    assert compute_steady_speed_kmh(agent_file) == pytest.approx(70, abs=2)
    assert compute_steady_speed_kmh(agent_file, rain=1.0) == pytest.approx(55, abs=2)
    assert compute_steady_speed_kmh(agent_file, works=0.0) < 35
    assert gencl.evaluate(agent_file, trip, **CUSTOM_SIGNALS)["speed_rmse_kmh"].mean() < 2


def test_signal_that_the_driver_ignores_is_not_used_by_the_rules(town_trip):
    trip = town_trip.with_columns(rain=pl.col("time_s") // 70 % 2)
    (agent_file,) = gencl.learn(trip, signals=["rain"], **SMALL_SEARCH).values()
    assert "rain" not in str(agent_file.contexts)
    assert compute_steady_speed_kmh(agent_file, rain=1.0) == compute_steady_speed_kmh(agent_file)


def test_custom_hierarchy_replaces_the_default_and_its_nested_context_brakes_at_red(town_trip):
    contexts = {
        "urban_driving": {"episodes": "not light_ahead"},
        "traffic_light": {"parent": "urban_driving", "episodes": "light_ahead"},
        "last_metres": {"parent": "traffic_light", "episodes": "not green and light_distance < 80"},
    }
    (agent_file,) = gencl.learn(town_trip, contexts=contexts, learning={"effort": 0}).values()
    assert set(agent_file.contexts) - agent_file.build_agent().default_contexts == set(contexts)
    sentinel_text = agent_file.contexts["last_metres"].when
    assert "not green and light_distance < 80 and braking_at_yellow" in sentinel_text
    assert build_exported_driver(agent_file).step(20, light="red", light_distance_m=6) < -1


def test_update_respects_frozen_and_constants_only(prior_file, prior_settings, trip_at_54_kmh):
    (updated_file,) = gencl.learn(trip_at_54_kmh, prior=prior_settings).values()
    assert updated_file.contexts["signal"] == prior_file.contexts["signal"]
    prior_rule = prior_file.build_agent().rules["road"]
    updated_rule = updated_file.build_agent().rules["road"]
    assert replace_constants(updated_rule, list_constants(prior_rule)) == prior_rule
    assert compute_steady_speed_kmh(updated_file) == pytest.approx(54, abs=1)


def test_update_that_validates_worse_keeps_the_prior(prior_file, prior_settings, trip_at_54_kmh):
    # The update is fitted to the start of the drive, and validated on its end, at 50 km/h.
    trip_at_50_kmh = gencl.simulate(prior_file, TOWN_ROUTE | {"minutes": 4})
    table = pl.concat([trip_at_54_kmh, trip_at_50_kmh.with_columns(pl.col("time_s") + 500)])
    (agent_file,) = gencl.learn(table, prior=prior_settings).values()
    assert agent_file.contexts["road"] == prior_file.contexts["road"]
    assert "unchanged" in agent_file.training.notes[0]


@pytest.mark.parametrize("kind", ["gap/closing", "rain/works", "null traffic"])
def test_discovery_finds_the_planted_contexts_and_no_others(kind):
    rng = np.random.default_rng(0)
    person = draw_planted_person(kind, rng)
    contexts = discover_contexts(person.record_drives(12, rng), print)
    assert is_recovered(person.splits, contexts)


def test_discovery_merges_and_removes_configured_contexts(fernlund):
    conditions = {"at_red": "red", "at_yellow": "yellow", "unobserved": "speed > 200"}
    contexts = {name: {"parent": "road", "episodes": text} for name, text in conditions.items()}
    params = build_params({"contexts": {"road": {"episodes": "True"}, **contexts}})
    messages = []
    discovered = Discovery(fernlund, params, messages.append).run()
    assert "unobserved" not in discovered
    assert discovered["at_red"].episodes.startswith("red or yellow")
    assert any(message.startswith("removed unobserved") for message in messages)
