"""Which events count as an agent's incidents."""

import random

import numpy as np
import polars as pl
import pytest
from builders import build_agent, build_approach, observe_files, save_csv
from hypothesis import given, settings
from hypothesis import strategies as st

from gencl.config.params import Params
from gencl.config.stage_config import build_population_config
from gencl.driving.classical_models import add_acceleration_noise
from gencl.driving.population import Trait, TraitDistribution
from gencl.traffic.route import Route
from gencl.traffic.simulator import Vehicle, build_trip_table, simulate_trips
from gencl.training.replay import replay_episodes, replay_with_noise
from gencl.training.results import SHARED_FIT_KEY, FitKey, TrainingResult
from gencl.validation import population
from gencl.validation.card import measure_card
from gencl.validation.events import TRAJECTORY_COLUMNS, find_events
from gencl.validation.incidents import Incident, IncidentLog, serialize_incidents
from gencl.validation.routes import extract_longest_route

STANDING_AGENT = build_agent(road="-3")
TIME_S = np.arange(250) / 10


def create_log():
    return IncidentLog(turn_bounds_kmh={"Ann": 35}).bind("held_out", "Ann")


def list_kinds(log):
    return [incident.kind for incident in log.incidents]


def observe_table(directory, table):
    return observe_files(save_csv(directory, table)).episodes


def log_replay(directory, table, agent):
    episodes = observe_table(directory, table)
    log = create_log()
    log.add_replays(episodes, replay_episodes(agent, episodes))
    return log


def build_drive(speed_kmh, **columns):
    return pl.DataFrame({"time_s": TIME_S, "speed_kmh": speed_kmh, **columns}, nan_to_null=True)


def test_red_light_at_which_the_person_stopped_is_an_incident(tmp_path):
    assert log_replay(tmp_path, build_approach(), build_agent()).incidents == []
    log = log_replay(tmp_path, build_approach(), build_agent(road="0", signal=None))
    # At 36 km/h the agent is 2 m past the line, 100 m ahead, after 10.2 s.
    (incident,) = log.incidents
    assert (incident.kind, incident.episode) == ("red_light", 0)
    assert incident.time_s == pytest.approx(10.2, abs=0.11)


def test_red_light_that_the_person_ran_too_is_no_incident(tmp_path):
    drive = build_drive(36.0, light="red", light_distance_m=100 - 10 * TIME_S)
    assert log_replay(tmp_path, drive, build_agent(road="0", signal=None)).incidents == []


def test_stall_is_an_incident_only_while_the_person_drives(tmp_path):
    assert list_kinds(log_replay(tmp_path, build_drive(36.0), STANDING_AGENT)) == ["stall"]
    pause_kmh = np.interp(TIME_S, [0, 4, 11, 15], [36, 0, 0, 36])
    assert log_replay(tmp_path, build_drive(pause_kmh), STANDING_AGENT).incidents == []


def test_turn_above_the_bound_is_missed_in_a_replay(tmp_path):
    drive = build_drive(18.0, turn_distance_m=100 - 5 * TIME_S)
    assert log_replay(tmp_path, drive, build_agent()).incidents == []
    assert list_kinds(log_replay(tmp_path, drive, build_agent(bend=None))) == ["missed_turn"]


@pytest.mark.parametrize(("first_gap_m", "expected_count"), [(-1, 0), (10, 0), (40, 1)])
def test_collision_with_a_lead_that_appears_too_close_is_an_artefact(first_gap_m, expected_count):
    # Full braking from 72 km/h takes 22 m.
    gap_m = np.r_[np.full(5, 80), first_gap_m - 2 * np.arange(30)]
    trajectory = dict.fromkeys(TRAJECTORY_COLUMNS, np.full(35, np.nan)) | {
        "speed_kmh": np.full(35, 72),
        "lead_speed_kmh": np.zeros(35),
        "lead_gap_m": gap_m,
    }
    assert len(find_events(trajectory)["collision"]) == expected_count


def test_no_event_spans_two_rollouts():
    log = create_log()
    log.add_rollouts(speed_kmh=[np.zeros(60)] * 3)
    assert log.incidents == []
    log.add_rollouts(speed_kmh=[np.zeros(90)] * 3)
    assert [(incident.kind, incident.count) for incident in log.incidents] == [("stall", 3)]


def test_route_counts_only_the_red_lights_that_the_person_did_not_run(tmp_path):
    careless_agent = build_agent(signal=None)
    route = Route(length_m=2000, lights=[{"at_m": 900, "trigger_m": 90}])
    for person, expected_kinds in ((build_agent(), ["red_light"]), (careless_agent, [])):
        table = build_trip_table(simulate_trips(route, [Vehicle(person, "Ann")]))
        log = create_log()
        extract_longest_route(observe_table(tmp_path, table)).simulate_agent(careless_agent, log)
        assert list_kinds(log) == expected_kinds


def test_collisions_in_the_card_belong_to_the_agent_that_ignores_leads():
    log = IncidentLog()
    agents = [build_agent(), build_agent(queue=None)]
    measure_card(agents, [log.bind("card", "careful"), log.bind("card", "careless")])
    assert "careless" in {entry.driver for entry in log.incidents if entry.kind == "collision"}


def test_red_light_of_a_sampled_agent_is_an_incident_of_the_population(tmp_path, monkeypatch):
    distribution = TraitDistribution.from_moments(np.zeros(len(Trait)), np.eye(len(Trait)) / 100)
    draws = [build_agent(), build_agent(road="0", signal=None)]
    monkeypatch.setattr(
        "gencl.heterogeneity.population.learn_trait_distribution", lambda *_: distribution
    )
    monkeypatch.setattr(population, "sample_safe_agents", lambda *_: draws)
    monkeypatch.setattr(population, "MIN_DRIVE_COUNT", 1)
    table = pl.concat(build_approach(drive=drive) for drive in ("one", "two"))
    joint = dict.fromkeys((SHARED_FIT_KEY, FitKey(None, "1")), TrainingResult(build_agent()))
    _, traffic = population.fit_population(
        build_population_config(Params()), observe_table(tmp_path, table), joint, personal={}
    )
    (incident,) = (Incident(**fields) for fields in traffic["incidents"])
    assert (incident.source, incident.driver, incident.kind) == ("population", None, "red_light")


def test_seeded_replays_differ_and_repeat(tmp_path):
    episodes = observe_table(tmp_path, build_drive(36.0))
    agent = add_acceleration_noise(build_agent(), std_ms2=0.5, time_constant_s=3)
    first, second = (
        [replays[0].speed_kmh.tolist() for replays in replay_with_noise(agent, episodes, 2)]
        for _ in range(2)
    )
    assert first == second and first[0] != first[1]


@settings(max_examples=40)
@given(
    st.lists(
        st.builds(
            Incident,
            source=st.sampled_from(["held_out", "card"]),
            driver=st.sampled_from(["Ann", None]),
            kind=st.just("stall"),
            count=st.integers(1, 3),
            episode=st.none() | st.integers(0, 20),
            time_s=st.none() | st.sampled_from([0.0, 1.5]),
        ),
        min_size=20,
    )
)
def test_serialization_keeps_the_total_and_ignores_the_order(incidents):
    entries = serialize_incidents(incidents)
    assert sum(entry["count"] for entry in entries) == sum(entry.count for entry in incidents)
    assert entries == serialize_incidents(random.Random(0).sample(incidents, len(incidents)))
    assert len(entries) <= 4 * 6
