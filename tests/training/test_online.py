import numpy as np
import polars as pl
import pytest

import gencl
from benchmarks.online import compute_error_kmh
from benchmarks.people import Person, record_person
from gencl.pipeline import online

PERSON = Person(lambda v, s, u: 0.08 * (s - 4 - 1.1 * v) + 0.5 * (u - v), 0.5, 0, 1, 0, 60)
CAREFUL = PERSON._replace(law=lambda v, s, u: 0.08 * (s - 4 - 2 * v) + 0.5 * (u - v))
QUICK = {"learning": {"effort": 0, "soundness": False}}


def record(person, minutes, seed):
    table = record_person(person, minutes, np.random.default_rng(seed))
    return table.with_columns(drive=pl.format(f"{seed} {{}}", "drive"))


def test_piece_size_and_a_restart_change_nothing(tmp_path):
    table = record(PERSON, 3, seed=0)
    whole, pieces = gencl.OnlineLearner(**QUICK), gencl.OnlineLearner(**QUICK)
    whole.add_rows(table)
    for rows in table.head(1001).iter_slices(7):
        pieces.add_rows(rows)
    assert pieces.get_agents() == {}  # No candidate has been tested yet.
    pieces.save(tmp_path / "state.zip")
    pieces = gencl.OnlineLearner.load(tmp_path / "state.zip")
    pieces.add_rows(table.slice(1001))
    assert pieces.get_agents()["everyone"].to_yaml() == whole.get_agents()["everyone"].to_yaml()


def test_agent_follows_a_change_of_habit_with_a_bounded_sample(monkeypatch, tmp_path):
    monkeypatch.setattr(online, "MAX_SAMPLE_MINUTES", 5)
    learner, held_out = gencl.OnlineLearner(**QUICK), record(CAREFUL, 5, seed=1)
    errors_kmh, sizes = [], []
    for table in (record(PERSON, 6, seed=2), record(CAREFUL, 5, seed=3)):
        learner.add_rows(table)
        errors_kmh.append(compute_error_kmh(learner.get_agents()["everyone"], held_out))
        learner.save(tmp_path / "state.zip")
        sizes.append((tmp_path / "state.zip").stat().st_size)
    assert errors_kmh[1] < 0.5 * errors_kmh[0]
    assert sizes[1] < 1.2 * sizes[0]


def test_candidate_that_fails_the_safety_test_is_not_used(monkeypatch):
    monkeypatch.setattr("gencl.heterogeneity.final_agents.certify_file", lambda file: file)
    learner = gencl.OnlineLearner(learning={"effort": 0})
    learner.add_rows(record(PERSON, 2, seed=0))
    assert learner.get_agents() == {}
    monkeypatch.undo()
    learner.add_rows(record(PERSON, 1, seed=1))
    assert learner.get_agents()["everyone"].has_passed


def test_standing_rows_are_skipped_and_invalid_input_is_named(tmp_path):
    learner = gencl.OnlineLearner(**QUICK)
    learner.add_rows(pl.DataFrame({"time_s": np.arange(1300) / 10, "speed_kmh": 0.0}))
    assert learner.get_agents() == {}
    with pytest.raises(gencl.InputError, match="time_s"):
        learner.add_rows(pl.DataFrame({"speed_kmh": [1.0]}))
    (tmp_path / "state.zip").write_text("text")
    with pytest.raises(gencl.InputError, match="state of an OnlineLearner"):
        gencl.OnlineLearner.load(tmp_path / "state.zip")
