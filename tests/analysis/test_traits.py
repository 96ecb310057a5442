import numpy as np
import polars as pl
import pytest
from builders import build_agent, build_approach, save_csv

import gencl
from benchmarks import people
from gencl.analysis.conditions import compare_estimates
from gencl.analysis.estimates import Estimate, TraitEstimate, build_estimate_rows
from gencl.analysis.experiments import Experiments
from gencl.files import hash_json
from gencl.recordings.removal import remove_forgotten_rows
from gencl.recordings.settings import ReadingSettings

QUICK = {"learning": {"effort": 0.1, "soundness": False}}
PERSON = people.Person(lambda v, s, u: 0.08 * (s - 4 - 1.2 * v) + 0.5 * (u - v), 0.5, 0, 1, 0, 60)


def index_by_trait(table):
    return {row["trait"]: row for row in table.iter_rows(named=True)}


def test_intervals_hold_a_followers_traits_and_the_others_are_not_identified():
    recording = people.record_person(PERSON, 20, np.random.default_rng(0))
    rows = index_by_trait(gencl.estimate_traits(recording, **QUICK))
    for trait, true_value in people.compute_true_traits(PERSON).items():
        row = rows.pop(trait)
        assert row["lower"] < true_value < row["upper"] < row["lower"] + 0.3
    assert len(rows) == 4
    assert all(row["estimate"] is None and row["note"] for row in rows.values())


def test_intervals_hold_the_traits_of_a_driver_at_lights():
    rng = np.random.default_rng(1)
    driver = people.draw_light_driver(rng)
    table = gencl.estimate_traits(people.record_light_driver(driver, 40, rng), **QUICK)
    rows = index_by_trait(table)
    for trait, true_value in people.compute_true_light_traits(driver).items():
        assert rows[trait]["estimate"] == pytest.approx(true_value, rel=0.2)
    assert rows["time_gap_s"]["estimate"] is None


def test_slower_reaction_is_found_and_the_unchanged_time_gap_is_not():
    rng = np.random.default_rng(2)
    table = pl.concat(
        people.record_person(person, 12, rng).with_columns(condition=pl.lit(condition))
        for condition, person in (("alert", PERSON), ("phone", PERSON._replace(delay_s=0.8)))
    )
    rows = index_by_trait(gencl.compare_conditions(table, "alert", "phone", **QUICK))
    assert 0 < rows["reaction_time_s"]["lower"] < 0.3 < rows["reaction_time_s"]["upper"]
    assert rows["time_gap_s"]["lower"] < 0 < rows["time_gap_s"]["upper"]
    with pytest.raises(gencl.InputError, match=r"no drive has the condition 'Phone'.*alert, phone"):
        gencl.compare_conditions(table, "alert", "Phone")


@pytest.mark.parametrize("delay_s", [0, 0.35, 1.2])
def test_reaction_time_of_a_delayed_law_is_its_delay(delay_s):
    rule = f"delay(0.05 * (gap - 5 - 0.3 * speed) - 0.15 * closing_speed, {delay_s})"
    measures = Experiments(36).measure_agent(build_agent(queue=rule))
    assert measures["lead_reaction_s"] == pytest.approx(delay_s, abs=0.02)
    assert measures["time_gap_s"] == pytest.approx(1.58, abs=0.01)


def compare_people(values_by_condition):
    estimates = [
        TraitEstimate(driver, condition, "time_gap_s", Estimate(value, 1e-4, 20))
        for condition, values in values_by_condition.items()
        for driver, value in values.items()
    ]
    return build_estimate_rows(compare_estimates(estimates, "a", "b"))[-1]


def test_pairing_finds_a_small_effect_that_separate_groups_do_not():
    before, after = {"Ann": 1, "Bo": 1.5, "Cy": 2}, {"Ann": 1.2, "Bo": 1.71, "Cy": 2.19}
    paired = compare_people({"a": before, "b": after})
    groups = compare_people({"a": before, "b": {f"{name} 2": x for name, x in after.items()}})
    assert paired["estimate"] == groups["estimate"] == 0.2
    assert groups["lower"] < 0 < paired["lower"]
    assert compare_people({"a": {"Ann": 1}, "b": {"Bo": 2}})["estimate"] is None


def save_two_conditions(directory):
    drives = [build_approach().with_columns(condition=pl.lit(name)) for name in ("dry", "=wet")]
    drives[0][0, "driver"] = "Ann "  # Names are compared without their padding.
    return save_csv(directory, pl.concat(drives))


def test_drive_name_that_recurs_in_two_conditions_gives_two_drives(tmp_path):
    drives = gencl.read(save_two_conditions(tmp_path)).select("drive", "condition")
    assert set(drives.rows()) == {("one dry", "dry"), ("one =wet", "=wet")}


def test_forgetting_a_drive_of_one_condition_removes_its_rows(tmp_path):
    path = save_two_conditions(tmp_path)
    settings = ReadingSettings(forgotten={hash_json(["Ann", "one dry"]): "drive_01"})
    content = remove_forgotten_rows([path], settings)[path]
    assert b"dry" not in content and b"=wet" in content


def test_drives_file_gives_conditions_and_must_agree_with_the_recording(tmp_path):
    save_csv(tmp_path, build_approach())
    (tmp_path / "drives.csv").write_text("drive,condition\none,night\n")
    assert set(gencl.read(tmp_path)["condition"]) == {"night"}
    save_csv(tmp_path, build_approach().with_columns(condition=pl.lit("day")))
    with pytest.raises(gencl.InputError, match='conditions "night" and "day"'):
        gencl.read(tmp_path)
