"""The search for a hazard rule, on Poisson events with a planted rate."""

import numpy as np
import pytest

from gencl.evolution.hazard import (
    Observations,
    compute_log_rates,
    refit_hazard_rule,
    search_hazard_rule,
    split_terms,
)
from gencl.rules.primitives import ValueType
from gencl.rules.program import parse_program
from gencl.rules.tree import Constant, count_nodes, find_names

SCOPE = dict.fromkeys(("level", "flow", "noise"), ValueType.NUMBER)
PLANTED_RULE = parse_program({"rule": "-2 + 2 * min(level, 0.5) - 0.7 * flow"}, SCOPE)["rule"]


def draw_observations(rule, seed=0, rate_factor=1, row_count=20_000):
    rng = np.random.default_rng(seed)
    signals = {name: rng.standard_normal(row_count) for name in SCOPE}
    data = Observations(signals, np.zeros(row_count, bool), np.full(row_count, 0.1))
    probabilities = rate_factor * data.exposure_s * np.exp(compute_log_rates(data, rule))
    return data._replace(is_event=rng.random(row_count) < probabilities)


def test_search_recovers_the_planted_rate_and_ignores_an_unrelated_signal():
    rule, _ = search_hazard_rule(draw_observations(PLANTED_RULE), (), 31, 20)
    assert find_names(rule) == {"level", "flow"}
    fresh = draw_observations(PLANTED_RULE, seed=1)
    errors = compute_log_rates(fresh, rule) - compute_log_rates(fresh, PLANTED_RULE)
    assert np.abs(errors[fresh.is_event]).mean() < 0.15


def test_rate_does_not_extrapolate_in_a_clipped_signal():
    data = draw_observations(PLANTED_RULE)
    rule, _ = search_hazard_rule(data, (), 31, 20, clipped_names=["flow"])
    signals = {"level": np.zeros(6), "flow": np.array([-100, -10, -1, 1, 10, 100])}
    log_rates = compute_log_rates(Observations(signals, np.zeros(6, bool), np.ones(6)), rule)
    assert log_rates[0] == log_rates[1] and log_rates[4] == log_rates[5]
    assert log_rates[2] - log_rates[3] == pytest.approx(1.4, abs=0.15)


def test_constant_rate_gives_a_constant_rule():
    rule, _ = search_hazard_rule(draw_observations(Constant(-2)), (), 31, 20)
    assert isinstance(rule, Constant)
    assert rule.value == pytest.approx(-2, abs=0.15)


def test_node_limit_also_applies_to_a_starter():
    rule, _ = search_hazard_rule(draw_observations(PLANTED_RULE), [PLANTED_RULE], 7, 20)
    assert count_nodes(rule) <= 7
    assert find_names(rule) == {"level"}


def test_refit_keeps_the_terms_and_matches_a_doubled_rate():
    data = draw_observations(PLANTED_RULE, rate_factor=2)
    rule = refit_hazard_rule(data, PLANTED_RULE, prior_std=0.5)
    assert split_terms(rule)[0] == split_terms(PLANTED_RULE)[0]
    expected_count = data.exposure_s @ np.exp(compute_log_rates(data, rule))
    assert expected_count == pytest.approx(data.is_event.sum(), rel=0.03)
