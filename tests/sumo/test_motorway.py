"""From the tracks of the simulated motorway to rules and a population, and back into SUMO."""

import runpy
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from builders import ROOT, observe_files, read_files, save_csv
from threadpoolctl import threadpool_limits

from gencl.config.params import build_params
from gencl.driving.lanes.decisions import LOG_RATE_RANGE
from gencl.driving.population import PopulationFile, Trait
from gencl.evolution.hazard import compute_log_rates
from gencl.pipeline.runner import InMemoryRunner
from gencl.pipeline.sampling import sample_population
from gencl.rules.tree import count_nodes
from gencl.settings import parse_yaml
from gencl.sumo.motorway import simulate_motorway
from gencl.training.lane_changes import build_observations
from gencl.training.results import SHARED_FIT_KEY

EXAMPLE = SimpleNamespace(**runpy.run_path(ROOT / "examples/motorway/make.py"))
SHORT_MOTORWAY = EXAMPLE.MOTORWAY._replace(length_m=2500, vehicle_count=30)
# The effort applies only to the rules for speed.
SETTINGS = {"learning": {"effort": 0, "sample_minutes": 4}, "validation": {"enabled": False}}


@pytest.fixture(scope="module")
def runner(tmp_path_factory):
    path = save_csv(tmp_path_factory.mktemp("motorway"), EXAMPLE.simulate_tracks())
    with threadpool_limits(1):
        yield InMemoryRunner(build_params(SETTINGS), episodes=observe_files(path).episodes)


@pytest.fixture(scope="module")
def population(runner):
    return PopulationFile.model_validate(parse_yaml(runner["population"], "population"))


def test_learned_rules_are_small_and_give_the_planted_rates_in_fresh_traffic(runner, tmp_path):
    learned = runner["joint"][SHARED_FIT_KEY].agent.decisions
    planted = EXAMPLE.AGENT_FILE.build_agent().decisions
    assert learned.keys() == planted.keys()
    path = save_csv(tmp_path, EXAMPLE.simulate_tracks(SHORT_MOTORWAY, seed=2))
    for context, data in build_observations(observe_files(path).episodes).items():
        log_rates = [
            compute_log_rates(data, rules[context]).clip(*LOG_RATE_RANGE)
            for rules in (learned, planted)
        ]
        assert np.corrcoef(log_rates)[0, 1] > 0.9, context
        assert np.corrcoef(np.exp(log_rates))[0, 1] > 0.8, context
        assert count_nodes(learned[context]) <= 31


def test_population_has_slower_trucks_in_their_share_and_varies_in_readiness(population):
    trucks = population.trucks
    assert trucks.share == pytest.approx(EXAMPLE.MOTORWAY.truck_share, abs=0.1)
    assert trucks.agent.truck and not population.agent.truck
    assert trucks.agent.usual_limit_kmh == pytest.approx(EXAMPLE.TRUCK_SPEED_KMH, abs=3)
    assert Trait.readiness in population.spread.traits


def test_sampled_cars_and_trucks_change_lanes_in_sumo_without_a_collision(population):
    files = sample_population(population, 5, seed=1)
    assert {file.truck for file in files} == {False, True}
    figures = simulate_motorway(SHORT_MOTORWAY, files, seed=1)
    assert figures["collisions"] == 0
    assert 0.15 < figures["changes_per_km"] < 1.5
    assert figures["follower_time_gap_p10_s"] > 0.5


def test_sumo_makes_no_discretionary_change_for_an_agent_with_decisions():
    def measure_changes_per_km(decisions):
        file = EXAMPLE.AGENT_FILE.model_copy(update={"decisions": decisions})
        files = [file, EXAMPLE.build_agent_file(EXAMPLE.TRUCK_SPEED_KMH, is_truck=True)]
        return simulate_motorway(SHORT_MOTORWAY, files, seed=1)["changes_per_km"]

    min_rate_rules = dict.fromkeys(EXAMPLE.AGENT_FILE.decisions, str(LOG_RATE_RANGE[0]))
    assert measure_changes_per_km(min_rate_rules) < 0.04
    assert measure_changes_per_km({}) > 0.1


def test_road_positions_in_lanes_are_tracks_without_a_site_setting(tmp_path):
    rows = [
        (time_s, vehicle, start_m + 25 * time_s, lane, 90, 4)
        for vehicle, start_m, lane in (("ego", 0, 0), ("ahead", 44, 0), ("beside", 24, 1))
        for time_s in (np.arange(200) / 10).tolist()
    ]
    path = save_csv(tmp_path, pl.DataFrame(rows, EXAMPLE.TRACK_COLUMNS, orient="row"))
    table = read_files(path).table.filter(drive="ego")
    assert table["lead_gap_m"].median() == pytest.approx(40)
    assert table["left_lead_gap_m"].median() == pytest.approx(20)
