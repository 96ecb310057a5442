"""Within-driver noise: its statistics in simulation, and its fitting."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from builders import (
    ROOT,
    build_agent_file,
    find_oracle_violations,
    load_export,
    observe_files,
    save_csv,
)
from reference import run_step

import gencl
from gencl.driving.noise import NOISE_STATES, Noise, build_noise_program, build_random_state
from gencl.heterogeneity.ensemble import compute_crps
from gencl.heterogeneity.noise import PRIOR_NOISE, fit_noise
from gencl.rules.program import find_inputs


def build_noisy_agent_file(**noise_fields):
    agent_file = build_agent_file().add_default_rules()
    return agent_file.model_copy(update={"chance": Noise(**noise_fields)})


def fit_noise_to_trip(agent_file, trip, directory):
    episodes = observe_files(save_csv(directory, trip.drop("context"))).episodes
    return fit_noise(replace(agent_file.build_agent(), noise=None), episodes, seed=1)


def test_unseeded_agent_drives_like_agent_without_noise():
    route = {"length_m": 900, "lights": [{"at_m": 400}]}
    agent_file = build_noisy_agent_file(**dict(PRIOR_NOISE) | {"gap_mean": 0.3})
    unseeded = gencl.simulate([agent_file] * 2, route)
    noiseless = gencl.simulate([build_agent_file().add_default_rules()] * 2, route)
    expected_kmh = noiseless["speed_kmh"].to_numpy()
    assert unseeded["speed_kmh"].to_numpy() == pytest.approx(expected_kmh, abs=0.01)


def test_agent_with_format_2_noise_keeps_its_keys_and_accelerations():
    noise = Noise(gap=0.3, speed=0.1, yellow=0.2)
    assert list(noise.model_dump()) == ["gap", "gap_lasts_s", "speed", "speed_lasts_s", "yellow"]
    agent_file = build_agent_file().model_copy(update={"chance": noise})
    driver = load_export(agent_file)["Driver"](7)
    accelerations_ms2 = [driver.step(50, lead_gap_m=gap_m) for gap_m in [18, None] * 50]
    assert accelerations_ms2[-2:] == pytest.approx([-0.108408969, -0.221935810])


def test_python_export_and_engine_agree_on_every_noise_term():
    agent_file = build_noisy_agent_file(**dict(PRIOR_NOISE) | {"gap_mean": 0.1})
    python_driver, engine_driver = load_export(agent_file)["Driver"](5), gencl.Driver(agent_file, 5)
    for step in range(500):
        inputs = {"lead_gap_m": 18} if step % 100 < 50 else {"turn_distance_m": 90}
        expected_ms2 = python_driver.step(45, **inputs)
        assert engine_driver.step(45, **inputs) == pytest.approx(expected_ms2, abs=1e-3)


def test_day_term_is_constant_in_a_drive_and_has_configured_mean_and_std():
    driver_class = load_export(build_noisy_agent_file(gap_mean=0.2, gap_day=0.1))["Driver"]

    def measure_log_gap_factor(seed):
        driver = driver_class(seed)
        (acceleration_ms2,) = {driver.step(40, lead_gap_m=16, lead_speed_kmh=40) for _ in range(9)}
        return -np.log(1 + acceleration_ms2 / (0.3 * 16))  # The inverse of the rule `queue`.

    log_factors = [measure_log_gap_factor(seed) for seed in range(20)]
    assert np.mean(log_factors) == pytest.approx(0.2, abs=0.01)
    assert np.std(log_factors) == pytest.approx(0.1, abs=0.01)


@pytest.mark.parametrize(
    ("inputs", "expected_std_ms2"),
    [
        ({"speed_kmh": 45}, 0.2),
        ({"speed_kmh": 50, "lead_gap_m": 40, "lead_speed_kmh": 50}, 0.05 * 2.88),
        ({"speed_kmh": 50, "light": "green", "light_distance_m": 60}, 0.3),
        ({"speed_kmh": 0, "light": "red", "light_distance_m": 3, "lead_gap_m": 2}, 0),
    ],
)
def test_acceleration_noise_has_configured_std_in_each_situation(inputs, expected_std_ms2):
    agent_file = build_noisy_agent_file(
        following_ms2=0.05, approach_ms2=0.3, acceleration_ratio=0.2, acceleration_lasts_s=0.5
    )
    driver_class = load_export(agent_file)["Driver"]
    seeded, unseeded = driver_class(1), driver_class()
    noise_ms2 = [seeded.step(**inputs) - unseeded.step(**inputs) for _ in range(4000)]
    assert np.std(noise_ms2) == pytest.approx(expected_std_ms2, rel=0.1)


def test_noise_states_are_uncorrelated_at_all_short_lags():
    noise = Noise(gap_lasts_s=1, speed_lasts_s=1, approach_ms2=1, acceleration_lasts_s=1)
    program = build_noise_program(noise, {})
    variables = dict.fromkeys([*program, *find_inputs(program)], 0) | build_random_state(3)
    states = []
    for _ in range(2000):
        variables = run_step(program, variables)
        states.append([variables[name] for name in (*NOISE_STATES.values(), "_acceleration_noise")])
    innovations = np.diff(states, axis=0)
    for lag in range(8):
        correlations = np.corrcoef(innovations[lag:].T, innovations[: len(innovations) - lag].T)
        assert np.abs(correlations[:4, 4:][~np.eye(4, dtype=bool)]).max() < 0.1


def test_speed_noise_has_configured_std_and_time_constant():
    agent_file = build_noisy_agent_file(speed=0.05, speed_lasts_s=30)
    trip = gencl.simulate(agent_file, {"length_m": 1e5, "minutes": 100, "seed": 3})
    warm_up_steps = 300
    log_factors = np.log(trip["speed_kmh"].to_numpy()[warm_up_steps:] / 50)
    assert log_factors.mean() == pytest.approx(0, abs=0.012)
    assert log_factors.std() == pytest.approx(0.05, abs=0.012)

    lag_steps = 300  # One time constant.
    autocorrelation = np.corrcoef(log_factors[lag_steps:], log_factors[:-lag_steps])[0, 1]
    assert autocorrelation == pytest.approx(np.exp(-1), abs=0.15)


def test_stop_probability_at_yellow_falls_with_deceleration_and_decision_persists():
    driver_class = load_export(build_noisy_agent_file(yellow=0.2))["Driver"]

    def is_braking(required_ms2, seed):
        driver = driver_class(seed)
        distance_m = (50 / 3.6) ** 2 / (2 * required_ms2)
        decisions = {driver.step(50, "yellow", distance_m) < -1 for _ in range(30)}
        assert len(decisions) == 1
        return decisions.pop()

    stop_probabilities = [
        np.mean([is_braking(required_ms2, seed) for seed in range(40)])
        for required_ms2 in (2, 3, 3.5, 4.1, 6)
    ]
    assert stop_probabilities == pytest.approx([1, 0.78, 0.5, 0.22, 0], abs=0.12)


@pytest.mark.parametrize(("speed_std", "yellow_std"), [(0.02, 0.025), (0.08, 0.3)])
def test_fit_recovers_speed_and_yellow_noise(tmp_path, speed_std, yellow_std):
    triggers_m = np.random.default_rng(0).uniform(18, 42, 60)
    lights = [
        {"at_m": 500 * number, "trigger_m": trigger_m}
        for number, trigger_m in enumerate(triggers_m, start=1)
    ]
    route = {"length_m": 30_200, "minutes": 90, "lights": lights, "seed": 1}
    agent_file = build_noisy_agent_file(speed=speed_std, yellow=yellow_std)
    noise = fit_noise_to_trip(agent_file, gencl.simulate(agent_file, route), tmp_path)
    assert np.hypot(noise.speed, noise.speed_day) == pytest.approx(speed_std, rel=0.45)
    assert noise.yellow == pytest.approx(yellow_std, abs=0.1)
    # For the smaller value, the prior of 0.1 is also within that tolerance.
    assert abs(noise.yellow - yellow_std) < abs(PRIOR_NOISE.yellow - yellow_std)


def simulate_following(follower, minutes, seed):
    lead = build_agent_file(road="0.2 * (40 - speed)")
    trips = gencl.simulate([lead, follower], {"length_m": 1e5, "minutes": minutes, "seed": seed})
    return trips.filter(drive="simulated 2").with_columns(drive=pl.lit(f"day {seed}"))


@pytest.mark.parametrize(
    "noise_fields",
    [{"gap": 0.1, "gap_mean": 0.15}, {"gap": 0.25}, {"gap": 0.05, "following_ms2": 0.3}],
)
def test_fitted_noise_reproduces_gap_distribution(tmp_path, noise_fields):
    follower = build_noisy_agent_file(**noise_fields)
    trip = simulate_following(follower, minutes=30, seed=1)
    fitted = follower.model_copy(update={"chance": fit_noise_to_trip(follower, trip, tmp_path)})
    fitted_trips = pl.concat(simulate_following(fitted, minutes=10, seed=seed) for seed in range(8))

    expected_m = np.percentile(trip["lead_gap_m"].drop_nulls(), [5, 50, 95])
    gaps_m = fitted_trips["lead_gap_m"].drop_nulls()
    assert np.percentile(gaps_m, [5, 50, 95]) == pytest.approx(expected_m, rel=0.12)


def test_fit_separates_day_term_from_drift(tmp_path):
    def fit_days(**noise_fields):
        follower = build_noisy_agent_file(**noise_fields)
        trips = pl.concat(simulate_following(follower, minutes=3, seed=seed) for seed in range(10))
        return fit_noise_to_trip(follower, trips, tmp_path)

    day_noise, drift_noise = fit_days(gap=0.05, gap_day=0.2), fit_days(gap=0.2)
    assert day_noise.gap_day == pytest.approx(0.2, rel=0.3)
    assert day_noise.gap < 0.75 * day_noise.gap_day
    assert drift_noise.gap == pytest.approx(0.2, rel=0.3)
    assert drift_noise.gap_day < 0.1


def test_learned_agent_has_noise_and_passes_safety_oracle_with_seeds():
    recordings = gencl.read(ROOT / "data/fernlund2004").filter(driver="C")
    (agent_file,) = gencl.learn(recordings, learning={"effort": 0}).values()
    assert agent_file.chance.speed > 0
    assert agent_file.has_passed
    assert find_oracle_violations(agent_file) == []


def test_crps_of_calibrated_normal_ensemble_is_unbiased_with_four_seeds():
    rng = np.random.default_rng(0)
    forecasts = rng.normal(size=(4, 100_000))
    observations = rng.normal(size=100_000)
    assert compute_crps(forecasts - observations) == pytest.approx(1 / np.sqrt(np.pi), abs=0.005)
