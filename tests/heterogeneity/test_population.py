"""Trait distributions: their effect on agents, their fitting, and sampling from them."""

import runpy
from dataclasses import replace

import numpy as np
import pytest
from builders import ROOT, build_agent, build_agent_file, build_exported_driver, observe_files

import gencl
from gencl.config.params import Params
from gencl.driving.agent_file import COMMON_SENSE, AgentFile
from gencl.driving.factors import Factors
from gencl.driving.hierarchy import RESPONSE_TIME
from gencl.driving.population import PopulationFile, Trait, TraitDistribution
from gencl.heterogeneity import final_agents
from gencl.heterogeneity.arrivals import Arrivals, select_free_arrivals
from gencl.heterogeneity.matching import match_distribution
from gencl.heterogeneity.population import learn_trait_distribution
from gencl.heterogeneity.sampling import sample_safe_agents
from gencl.observer.envelope import compute_envelope
from gencl.pipeline.sampling import sample_agents
from gencl.pipeline.stages import STAGES
from gencl.report.verdict import assess_population
from gencl.rules.text import format_rule
from gencl.safety.fallbacks import get_agent_envelope
from gencl.safety.falsifier import find_counterexamples
from gencl.training.results import SHARED_FIT_KEY, TrainingResult
from gencl.validation.population import compare_with_traffic, fit_population
from gencl.validation.traits import measure_traits

BASE_AGENT = gencl.load(COMMON_SENSE).build_agent()
CONFIG = STAGES["population"].build_config(Params(), "")
ENVELOPE = get_agent_envelope(build_agent_file())
TRAFFIC_ENVELOPE = ENVELOPE.model_copy(
    update={"ranges": ENVELOPE.ranges | dict.fromkeys(("lead_gap_m", "light_distance_m"), (0, 99))}
)


@pytest.fixture(scope="module")
def junction(tmp_path_factory):
    """Episodes of 40 simulated drivers, whose cruise speeds are 50 ± 4 km/h."""
    directory = tmp_path_factory.mktemp("junction")
    runpy.run_path(ROOT / "examples/tracks/make.py")["write_junction"](directory)
    site = {"stop_lines": "lines.csv", "signals": "signals.csv"}
    light_codes = {"0": "green", "1": "yellow", "2": "red", "3": "red_yellow"}
    return observe_files(directory, site=site, light_codes=light_codes).episodes


def build_distribution(**moments_by_trait):
    """Return independent traits with the given (mean, std). Other traits are almost constant."""
    means, stds = np.transpose([moments_by_trait.get(trait, (0, 0.001)) for trait in Trait])
    return TraitDistribution.from_moments(means, np.diag(stds**2))


def build_arrivals(episodes):
    return Arrivals(select_free_arrivals(episodes), warm_up_start_kmh=40)


def compute_speed_distances(episodes, **agents_by_model):
    """Return each model's Wasserstein distance from the observed speeds at the line."""
    metrics = compare_with_traffic([(build_arrivals(episodes), agents_by_model)])
    return metrics["speed_at_line_kmh"]["wasserstein"]


def write_population(directory, episodes, distribution):
    """Write the results of a study whose population is `distribution` around BASE_AGENT."""
    agent_file = final_agents.build_agent_file(BASE_AGENT, episodes, (), CONFIG)
    agent_file.save(directory / "agents/everyone.yaml")
    population = PopulationFile(spread=distribution, agent=agent_file)
    (directory / "population.yaml").write_text(population.to_yaml())


@pytest.mark.parametrize(
    ("factor", "trait"),
    [
        ("speed", "cruise_kmh"),
        ("gap", "time_gap_s"),
        ("launch", "launch_ms2"),
        ("yellow", "hardest_stop_ms2"),
    ],
)
def test_factor_scales_its_measured_trait(factor, trait):
    agent = build_agent()
    unscaled = measure_traits(agent, TRAFFIC_ENVELOPE)
    scaled = measure_traits(replace(agent, factors=Factors(**{factor: 1.3})), TRAFFIC_ENVELOPE)
    assert scaled[trait] == pytest.approx(1.3 * unscaled[trait], rel=0.07)
    if factor != "speed":
        assert scaled["cruise_kmh"] == unscaled["cruise_kmh"]


def test_reaction_offset_scales_delays_and_response_time():
    agent = build_agent(response_s=0.4, queue="delay(gap, 0.5) - smooth(speed, 3)")
    slower = Trait.reaction.apply_offset(agent, np.log(1.5))
    assert format_rule(slower.rules["queue"]) == "delay(gap, 0.75) - smooth(speed, 3)"
    assert format_rule(slower.rules[RESPONSE_TIME]) == "0.6"


def test_learned_distribution_recovers_cruise_speeds_and_speeds_at_line(junction):
    distribution = learn_trait_distribution(BASE_AGENT, junction, CONFIG, seed=0)
    agents = sample_safe_agents(BASE_AGENT, distribution, ENVELOPE, count=60, seed=0)
    cruise_speeds_kmh = [measure_traits(agent, ENVELOPE)["cruise_kmh"] for agent in agents]
    assert np.mean(cruise_speeds_kmh) == pytest.approx(50, abs=3)
    assert 1.5 < np.std(cruise_speeds_kmh) < 7

    slow_agent = build_agent(road="20 - speed")
    distances = compute_speed_distances(junction, population=agents, slow=[slow_agent])
    assert distances["population"] < 0.5 * distances["slow"]


def test_matching_corrects_distribution_with_low_mean_and_high_variance(junction):
    biased = build_distribution(speed=(-0.1, 0.15))
    matched = match_distribution(BASE_AGENT, biased, build_arrivals(junction), seed=0)
    assert abs(matched.mean[0]) < 0.05
    assert matched.covariance[0][0] < 0.12**2

    distances = compute_speed_distances(
        junction,
        biased=sample_safe_agents(BASE_AGENT, biased, ENVELOPE, count=60, seed=0),
        matched=sample_safe_agents(BASE_AGENT, matched, ENVELOPE, count=60, seed=0),
    )
    assert distances["matched"] < 0.6 * distances["biased"]


def test_bold_draw_is_safe_without_changing_its_speed(junction):
    envelope = compute_envelope(junction)
    # These drivers are fast and rarely stop at yellow, so their rules alone run red lights.
    distribution = build_distribution(speed=(0.1, 0.001), yellow=(-1.2, 0.001))
    unguarded = distribution.apply_offsets(BASE_AGENT, distribution.mean)
    messages = [example.message for example in find_counterexamples(unguarded, envelope, seed=0)]
    assert "runs a red light" in messages

    (draw,) = sample_safe_agents(BASE_AGENT, distribution, envelope, count=1, seed=0)
    assert not find_counterexamples(draw, envelope, seed=0)
    assert draw.factors.speed == pytest.approx(unguarded.factors.speed, abs=0.011)


def test_sampled_agents_pass_safety_test_scale_speed_limit_and_have_noise(tmp_path, junction):
    write_population(tmp_path, junction, build_distribution(speed=(0, 0.1)))
    agent_files = sample_agents(tmp_path, 4, 0, {})
    assert len(agent_files) == 4
    for agent_file in agent_files:
        agent_file.save(tmp_path / "sample.yaml")
        assert AgentFile.load(tmp_path / "sample.yaml").has_passed

        trip = gencl.simulate(agent_file, {"length_m": 900, "limits": [{"at_m": 0, "kmh": 30}]})
        assert trip["speed_kmh"][-1] == pytest.approx(30 * agent_file.factors.speed, abs=0.3)

        speed_kmh = 50 * agent_file.factors.speed  # Here the cruise rule is not saturated.
        seeded_command = build_exported_driver(agent_file, seed=1).step(speed_kmh)
        assert seeded_command != build_exported_driver(agent_file).step(speed_kmh)


def test_boldness_shifts_trait_means_in_standard_deviations(tmp_path, junction):
    write_population(tmp_path, junction, build_distribution(speed=(0, 0.05), gap=(0, 0.1)))

    def sample_log_factors(boldness):
        agent_files = sample_agents(tmp_path, 6, 0, {}, boldness)
        return np.log([(file.factors.speed, file.factors.gap) for file in agent_files])

    shift = (sample_log_factors(boldness=1) - sample_log_factors(boldness=-1)).mean(axis=0)
    assert shift == pytest.approx([0.1, -0.2], abs=0.02)


@pytest.mark.parametrize(("boldness", "expected_driver"), [(-1, "slow"), (1, "fast")])
def test_boldness_weights_mixture_of_known_drivers(tmp_path, boldness, expected_driver):
    for driver, cruise_kmh in (("slow", 45), ("fast", 55)):
        agent_file = build_agent_file(road=f"min(2, 0.2 * ({cruise_kmh} - speed))")
        agent_file.model_copy(update={"driver": driver}).save(tmp_path / f"{driver}.yaml")
    drivers = [agent_file.driver for agent_file in sample_agents(tmp_path, 100, 0, {}, boldness)]
    assert drivers.count(expected_driver) > 75


def test_stage_and_sampling_report_violations_when_no_draw_is_safe(tmp_path, junction, monkeypatch):
    too_fast = build_distribution(speed=(1, 0.001))
    monkeypatch.setattr(
        "gencl.heterogeneity.population.learn_trait_distribution", lambda *_: too_fast
    )
    monkeypatch.setattr("gencl.heterogeneity.sampling.MAX_CONSECUTIVE_REJECTIONS", 2)
    joint = {SHARED_FIT_KEY: TrainingResult(BASE_AGENT)}
    population_yaml, traffic_metrics = fit_population(CONFIG, junction, joint, personal={})
    assert "unsound: " in population_yaml
    assert "goes too fast" in assess_population({"traffic": traffic_metrics}).text

    write_population(tmp_path, junction, too_fast)
    with pytest.raises(gencl.InputError, match=r"Next to no agent.*goes too fast"):
        sample_agents(tmp_path, 1, 0, {})


def test_simulated_measures_match_those_of_the_same_agents_recording(tmp_path):
    route = {"length_m": 1000, "lights": [{"at_m": 800, "trigger_m": 90}]}
    gencl.simulate(gencl.load(COMMON_SENSE), route).write_csv(tmp_path / "trip.csv")
    arrivals = build_arrivals(observe_files(tmp_path).episodes)
    observed = arrivals.observed
    simulated = arrivals.simulate_agent(BASE_AGENT)

    assert list(observed["stopped_at_yellow"]) == list(simulated["stopped_at_yellow"]) == [1]
    assert len(observed["speed_at_line_kmh"]) == 1
    assert simulated["speed_at_line_kmh"] == pytest.approx(observed["speed_at_line_kmh"], abs=1.5)
    assert len(observed["speed_through_green_kmh"]) == 0
    assert len(observed["gap_m"]) == 0
