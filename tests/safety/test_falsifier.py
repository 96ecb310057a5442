"""The falsifier finds planted faults, and its routes reproduce them."""

import re
from dataclasses import replace

import numpy as np
import pytest
from builders import build_agent
from guarded_agents import (
    RELEASED,
    add_safeguards,
    build_default_agent,
    load_guarded,
    load_released,
)
from studies import run_cli

from gencl.driving.agent_file import AgentFile, Alternative
from gencl.driving.envelope import Envelope
from gencl.driving.noise import Noise
from gencl.driving.safeguards.parameters import SITUATIONS
from gencl.rules.text import format_rule
from gencl.safety.certification import falsify_file
from gencl.safety.fallbacks import repair_agent
from gencl.safety.falsifier import find_counterexamples, find_queue_counterexamples
from gencl.safety.monitors import VIOLATION_MESSAGES
from gencl.safety.scenarios import build_route, draw_scenarios
from gencl.safety.simulation import build_safety_environment, compute_trip_severities
from gencl.settings import read_yaml, validate_settings
from gencl.traffic.route import Route
from gencl.traffic.simulator import Vehicle, simulate_trips

ENVELOPE = Envelope(ranges={"speed_kmh": (0, 55)}, cruise_kmh=50, turn_speed_kmh=20)


def find_route_violations(agent, envelope, route):
    trips = simulate_trips(route, [Vehicle(agent)] * len(route.missions))
    severities = compute_trip_severities(trips, envelope).max(axis=0)
    return {
        message for message, x in zip(VIOLATION_MESSAGES.values(), severities, strict=True) if x > 1
    }


def build_faulty_agent(unguarded, **rules):
    """Return an agent without the safeguard `unguarded`, and with only the contexts in `rules`."""
    agent = build_agent(**{"signal": None, "bend": None, "queue": None} | rules)
    guards = build_default_agent(ENVELOPE).safeguards
    situations = tuple(name for name in SITUATIONS if name != unguarded)
    return replace(
        agent,
        safeguards=guards.model_copy(update={"situations": situations, "speed_ranges": {}}),
        usual_limit_kmh=50,
    )


@pytest.mark.parametrize(
    ("expected_message", "unguarded", "rules"),
    [
        ("runs a red light", "light", {}),
        ("collides with the lead vehicle", "lead", {"queue": "0.02 * (gap - 20)"}),
        ("passes a stop sign too fast", "stop", {}),
        ("takes a turn too fast", "turn", {}),
        ("stalls where it could drive", "road", {"bend": "0.1 * (turn_distance - speed)"}),
        (
            "stalls where it could drive",
            "road",
            {"signal": "-1 if abs(light_distance - 31) < 1 else 1"},
        ),
        ("brakes hard without cause", "road", {"bend": "25 - speed"}),
        ("crawls on a free road", None, {"road": "0.1 * (15 - speed)"}),
        ("goes too fast", None, {"road": "1"}),
        ("oscillates between throttle and brake", None, {"road": "2.5 if speed < 50 else -2.5"}),
    ],
)
def test_planted_fault_is_found_and_its_route_reproduces_it(expected_message, unguarded, rules):
    agent = build_faulty_agent(unguarded, **rules)
    routes = {
        example.message: example.route for example in find_counterexamples(agent, ENVELOPE, 0)
    }
    assert expected_message in find_route_violations(agent, ENVELOPE, routes[expected_message])


def test_traffic_simulator_repeats_scenarios_with_seeds_and_sensor_noise():
    agent = replace(load_guarded("sim_d").build_agent(), noise=Noise(gap=0.2, speed=0.05))
    scenarios = draw_scenarios(40, ENVELOPE, SITUATIONS, seed=1)
    environment = build_safety_environment(scenarios, ENVELOPE)
    program = agent.build_program()
    assert set(program).isdisjoint({*environment.before, *environment.after})
    traces = environment.build_engine(program).trace_variables("speed_kmh")["speed_kmh"]
    errors_kmh = [
        np.abs(
            simulate_trips(build_route(row), [Vehicle(agent)])[0].columns["speed_kmh"][1:]
            - trace[:-1]
        ).max()
        for row, trace in zip(scenarios.iter_rows(named=True), traces, strict=True)
    ]
    assert np.quantile(errors_kmh, 0.9) < 0.5


def test_queue_of_mixed_agents_names_the_vehicle_that_fails():
    safe = build_default_agent(ENVELOPE)
    assert find_queue_counterexamples([safe], [ENVELOPE], seed=0) == []
    agents = [safe, build_faulty_agent("lead")]
    counterexamples = find_queue_counterexamples(agents, [ENVELOPE] * 2, seed=0)
    (collision,) = (example for example in counterexamples if "collides" in example.message)
    assert collision.vehicle_index % 2 == 1


def test_counterexamples_go_back_into_the_fit():
    speeding, calm = (build_agent(road=f"min(2, 0.1 * ({kmh} - speed))") for kmh in (120, 50))
    speeding, calm = (replace(agent, usual_limit_kmh=50) for agent in (speeding, calm))
    seen_scenarios = []

    def refit(agent, scenarios):
        seen_scenarios.append(scenarios)
        return calm

    repaired, notes = repair_agent(speeding, speeding, ENVELOPE, refit=refit)
    assert repaired.rules == calm.rules and not notes
    environment = build_safety_environment(seen_scenarios[0], ENVELOPE)
    engine = environment.build_engine(add_safeguards(speeding, ENVELOPE).build_program())
    assert engine.compute_episode_costs().all()


def test_repair_takes_the_best_safe_rule_of_the_pareto_front_before_a_default_rule():
    texts = {2.0: "0.2 * (45 - speed)", 1.05: "0.1 * (50 - speed)", 1.04: "0.1 * (130 - speed)"}
    texts |= {1.02: "dropped_context + 1", 1.0: "min(2, 0.1 * (120 - speed))"}
    front = [Alternative(nodes=5, error=error, do=text) for error, text in texts.items()]
    speeding = replace(build_agent(road=texts[1.0]), usual_limit_kmh=50)
    repaired, notes = repair_agent(speeding, speeding, ENVELOPE, fronts={"road": front})
    assert format_rule(repaired.rules["road"]) == texts[1.05]
    assert "For road it uses a shorter rule" in notes[0]
    _, notes = repair_agent(speeding, speeding, ENVELOPE, fronts={"road": [front[0], front[-1]]})
    assert "For road it uses a default rule" in notes[0]


def test_released_agent_keeps_its_rules_and_is_told_what_it_fails(tmp_path):
    file = load_released("sim_d")
    assert file.format == 2 and file.safeguards is None and not file.has_passed
    exit_code, output = run_cli("check", RELEASED / "sim_d.yaml", "--out", tmp_path)
    assert exit_code == 1
    lines = re.findall(r"  (.+\.yaml): it (.+)", output)
    assert {"stalls where it could drive", "brakes hard without cause"} <= {
        line[1] for line in lines
    }
    for path, message in lines:
        route = validate_settings(Route, read_yaml(tmp_path / path), path)
        assert message in find_route_violations(file.build_agent(), file.training.envelope, route)
    assert falsify_file(load_guarded("sim_d")) == []


def test_export_reports_violations_of_an_edited_agent(tmp_path, capsys):
    path = tmp_path / "agent.yaml"
    file = load_guarded("sim_c").mark_passed()
    file.save(path)
    assert AgentFile.load(path).has_passed
    path.write_text(re.sub(r"safeguards:\n(  .*\n)+", "", path.read_text()))
    run_cli("export", path, "--out", tmp_path / "exported")
    assert re.search("fails the safety test: .*brakes hard", capsys.readouterr().err)
