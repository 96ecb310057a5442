from functools import partial

import pytest
from guarded_agents import load_guarded
from studies import run_cli
from sumo_networks import NETWORK_KINDS, write_random_scenario

from gencl.sumo.bridge import Bridge
from gencl.sumo.comparison import METRIC_LABELS, build_comparison_table, measure_run


@pytest.mark.parametrize("seed", range(2 * len(NETWORK_KINDS)))
def test_agents_have_no_more_incidents_than_sumo_drivers(tmp_path, seed):
    config_path = write_random_scenario(tmp_path, seed, duration_s=120)
    create_bridge = partial(Bridge, agents=list(map(load_guarded, ("sim_a", "sim_d"))))
    baseline, agents = (
        measure_run(config_path, ["--end", "600"], factory, seed)
        for factory in (None, create_bridge)
    )
    for name in ("collisions", "teleports", "stuck", "unfinished"):
        assert agents[name] <= baseline[name], name
    assert agents["trip_s"] < 1.6 * baseline["trip_s"]


def test_comparison_table_has_paired_t_intervals():
    sumo_runs, agent_runs = (
        [dict.fromkeys(METRIC_LABELS, value) for value in values]
        for values in ((10, 20, 30), (12, 22, 32))
    )
    _, first_row, *_ = build_comparison_table(sumo_runs, agent_runs)
    assert first_row[1:] == ["20.0 ± 24.8", "22.0 ± 24.8", "2.0 ± 0.0"]


def test_compare_prints_one_table_and_keeps_the_outputs_of_each_run(tmp_path):
    config_path = write_random_scenario(tmp_path, seed=5, duration_s=20)
    load_guarded("sim_a").mark_passed().save(tmp_path / "a.yaml")
    arguments = ["sumo", config_path, "--agents", "a.yaml", "--compare", "--seeds", "2", "--"]
    error, output = run_cli(*arguments, "--tripinfo-output", tmp_path / "trips.xml", cwd=tmp_path)
    assert error is None
    assert all(label in output for label in METRIC_LABELS.values())
    assert len(list(tmp_path.glob("*_trips.xml"))) == 4
    error, _ = run_cli(*arguments, "--seed=3", cwd=tmp_path)
    assert "--compare sets SUMO's --seed" in error
