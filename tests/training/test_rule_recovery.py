"""Training recovers the known rules and constants of simulated drivers."""

import os

import numpy as np
import polars as pl
import pytest
from builders import build_agent_file, build_exported_driver, load_export, observe_files, save_csv
from safety_oracle import find_violations

import gencl
from gencl.config.params import Params
from gencl.config.stage_config import build_initialization_config
from gencl.driving.completion import complete_agent
from gencl.engine.threads import set_thread_count
from gencl.rules.tree import count_nodes, find_names, find_stateful_calls, list_constants
from gencl.safety.falsifier import find_counterexamples
from gencl.training.loss import build_closed_loop
from gencl.training.replay import replay_episodes, score_replays
from gencl.training.trainer import Trainer, extract_group_agent
from gencl.validation.baselines import SPEED_ONLY_FITNESS, calibrate_model

FOLLOWING_COLUMNS = ["driver", "drive", "time_s", "speed_kmh", "lead_gap_m", "lead_speed_kmh"]
SMALL_SEARCH = {"population": 40}


def format_following_rule(gap_offset, reaction_time_s):
    law = f"0.3 * (sqrt(gap) - {gap_offset} - 0.06 * speed) - 3 * closing_speed / gap"
    return f"delay({law}, {reaction_time_s})"


def simulate_followers(rules_by_driver, seed, drive_count=16):
    """Return 20 s drives behind a lead of random speed, with noise on the acceleration."""
    rng = np.random.default_rng(seed)
    rows = []
    for name, rule in rules_by_driver.items():
        agent_file = build_agent_file(road="3", signal=None, bend=None, queue=rule)
        driver_class = load_export(agent_file)["Driver"]
        for drive in range(drive_count):
            driver = driver_class()
            lead_kmh = np.interp(np.arange(200), np.arange(0, 201, 50), rng.uniform(15, 45, 5))
            speed_kmh = lead_kmh[0]
            gap_m = rng.uniform(8, 25)
            for step in range(200):
                rows.append((name, str(drive), step / 10, speed_kmh, gap_m, lead_kmh[step]))
                acceleration_ms2 = driver.step(
                    speed_kmh, lead_gap_m=gap_m, lead_speed_kmh=lead_kmh[step]
                )
                change_kmh = 0.36 * (acceleration_ms2 + rng.normal(0, 0.1))
                next_lead_kmh = lead_kmh[min(step + 1, 199)]
                gap_m += (lead_kmh[step] + next_lead_kmh - 2 * speed_kmh - change_kmh) / 72
                speed_kmh += change_kmh
    return pl.DataFrame(rows, FOLLOWING_COLUMNS, orient="row")


def simulate_lights(agent_file, trigger_distances_m, length_m):
    """Return a trip past lights 400 m apart, each of which turns yellow at its trigger distance."""
    lights = [
        {"at_m": 400 * number, "trigger_m": trigger_m}
        for number, trigger_m in enumerate(trigger_distances_m, 1)
    ]
    return gencl.simulate(agent_file, {"length_m": length_m, "lights": lights})


def compute_reaction_time_s(agent_file):
    calls = find_stateful_calls(agent_file.build_agent().rules["following"])
    return sum(call.operands[1].value for call in calls)


def get_red_light_sentinel(agent_file):
    return agent_file.build_agent().rules["wants_red_light"]


@pytest.fixture
def restored_thread_count():
    yield
    set_thread_count(os.cpu_count() or 1)


def test_following_rule_is_recovered_without_starters_and_beats_classical_models(tmp_path):
    rules = {"Ann": format_following_rule(gap_offset=2, reaction_time_s=0.8)}
    table = simulate_followers(rules, seed=0)
    (agent_file,) = gencl.learn(table, learning={"starters": None}).values()
    agent = agent_file.build_agent()
    training = observe_files(save_csv(tmp_path, table)).episodes
    held_out = observe_files(save_csv(tmp_path, simulate_followers(rules, seed=1))).episodes

    def compute_rmse_kmh(model):
        return score_replays(held_out, replay_episodes(model, held_out))["speed_rmse_kmh"].mean()

    environment = build_closed_loop(training, SPEED_ONLY_FITNESS)
    baselines = [calibrate_model(name, environment, training, 0) for name in ("idm", "linear")]
    rmse_kmh = compute_rmse_kmh(agent)
    assert rmse_kmh < 0.25
    assert rmse_kmh < 0.5 * min(map(compute_rmse_kmh, baselines))
    assert compute_reaction_time_s(agent_file) == pytest.approx(0.8, abs=0.3)
    assert count_nodes(agent.rules["following"]) <= 31
    assert agent_file.has_passed
    front_errors = [alternative.error for alternative in agent_file.training.front["following"]]
    assert len(front_errors) > 1
    assert front_errors == sorted(set(front_errors), reverse=True)
    assert find_violations(load_export(agent_file)) == []


@pytest.mark.usefixtures("restored_thread_count")
def test_drivers_get_separate_constants_and_the_same_agents_on_any_thread_count():
    rules = {
        "quick": format_following_rule(gap_offset=1.5, reaction_time_s=0.3),
        "slow": format_following_rule(gap_offset=2.5, reaction_time_s=1.1),
    }
    table = simulate_followers(rules, seed=2, drive_count=12)
    results = []
    for thread_count in (1, 3):
        set_thread_count(thread_count)
        results.append(gencl.learn(table, learning={"effort": 0.1}, evolution=SMALL_SEARCH))
    agents, threaded_agents = results
    assert agents == threaded_agents
    assert compute_reaction_time_s(agents["slow"]) > compute_reaction_time_s(agents["quick"]) + 0.4


def test_yellow_threshold_is_midway_between_the_stops_and_the_passes():
    # At 50 km/h, a stop from these distances takes 1.6, 2.1, 4.9 and 6.5 m/s².
    trip = simulate_lights(build_agent_file(), (60, 46, 20, 15) * 3, length_m=5000)
    (agent_file,) = gencl.learn(trip, learning={"effort": 0}).values()
    threshold_ms2 = list_constants(get_red_light_sentinel(agent_file))[0]
    assert threshold_ms2 == pytest.approx((2.1 + 4.9) / 2, abs=0.35)


def test_yellow_threshold_is_just_below_the_passes_if_no_stop_was_observed():
    driver = build_agent_file(
        signal={"when": "light_ahead and not green and braking_at_yellow < 1"}
    )
    # At 50 km/h, a stop from these distances takes 2.8 and 3.9 m/s².
    trip = simulate_lights(driver, (35, 25) * 5, length_m=4500)
    (agent_file,) = gencl.learn(trip, learning={"effort": 0}).values()
    assert 2.3 < list_constants(get_red_light_sentinel(agent_file))[0] < 2.85


def test_sentinel_recovers_leaving_on_red_yellow_and_the_reaction_time():
    driver = build_agent_file(
        signal={"when": "delay((red or yellow) and braking_at_yellow < 3, 0.9)"}
    )
    trip = simulate_lights(driver, (60, 46, 70, 15) * 3, length_m=5000)
    (agent_file,) = gencl.learn(trip, learning={"effort": 0.1}).values()
    sentinel = get_red_light_sentinel(agent_file)
    assert find_names(sentinel) == {"red", "yellow", "braking_at_yellow"}
    assert list_constants(sentinel)[-1] == pytest.approx(0.9, abs=0.3)


def test_response_time_and_reaction_time_are_recovered_separately():
    signal = {"when": "delay((red or yellow) and braking_at_yellow < 3, 0.7)"}
    driver = build_agent_file(response_s=0.6, signal=signal)
    drives = []
    for trigger_m in (80, 70, 60, 50, 45, 40, 20, 15):
        route = {"length_m": 200, "lights": [{"at_m": 170, "trigger_m": trigger_m}]}
        trip = gencl.simulate(driver, route).filter(pl.col("time_s") < 28)
        drives.append(trip.with_columns(drive=pl.lit(str(trigger_m))))
    table = pl.concat(drives)
    (agent_file,) = gencl.learn(table, learning={"effort": 0.15}).values()
    assert agent_file.response_s == pytest.approx(0.6, abs=0.2)
    assert list_constants(get_red_light_sentinel(agent_file))[-1] == pytest.approx(0.7, abs=0.3)


def test_constant_at_a_safety_constraint_does_not_block_fitting_the_others(tmp_path):
    def build_turning_agent_file(min_acceleration_ms2, turn_rule):
        road_rule = f"max({min_acceleration_ms2}, min(2, 0.2 * (50 - speed)))"
        return build_agent_file(road=road_rule, bend=turn_rule, signal=None, queue=None)

    # This driver hardly decelerates from a high speed, which the safety test forbids.
    driver = build_exported_driver(
        build_turning_agent_file(-0.02, "0.1 * (15 + 0.4 * abs(turn_distance) - speed)")
    )
    rows = []
    for drive, speed_kmh in enumerate((45, 55, 60, 65)):
        step = 0
        turn_distance_m = 250.0
        while turn_distance_m > -30:
            rows.append((str(drive), step / 10, speed_kmh, turn_distance_m))
            speed_kmh += 0.36 * driver.step(speed_kmh, turn_distance_m=turn_distance_m)
            turn_distance_m -= speed_kmh / 36
            step += 1
    table = pl.DataFrame(rows, ["drive", "time_s", "speed_kmh", "turn_distance_m"], orient="row")
    episodes = observe_files(save_csv(tmp_path, table)).episodes
    trainer = Trainer.from_episodes(episodes, build_initialization_config(Params()))
    initial_file = build_turning_agent_file(-1, "0.4 * (20 + 0.6 * abs(turn_distance) - speed)")
    agent = initial_file.build_agent()
    fitted = extract_group_agent(trainer.fit_parameters(agent, trainer.build_task(agent), 1))
    assert list_constants(fitted.rules["bend"]) == pytest.approx([0.1, 15, 0.4], rel=0.02)
    assert not find_counterexamples(
        complete_agent(trainer.add_safeguards(fitted), None), trainer.envelope, seed=0
    )
