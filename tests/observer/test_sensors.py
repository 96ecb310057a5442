"""Held, coarse and noisy speeds, and false radar targets, on simulated drives."""

import numpy as np
import polars as pl
import pytest
from builders import read_files
from observing import observe_frame

import gencl
from gencl.observer.approaches import find_light_changes
from gencl.observer.envelope import compute_peak_accelerations_ms2

TIME_S = pl.col("time_s")
SPEED_KMH = pl.col("speed_kmh")
LEAD_COLUMNS = ("lead_gap_m", "lead_speed_kmh")


@pytest.fixture(scope="module")
def sim_c_table(city_logs):
    return read_files(city_logs, path_pattern="{driver}/{drive}.tsv").table.filter(driver="sim_c")


def add_noise(table, std_kmh=0.7):
    noise_kmh = np.random.default_rng(0).normal(0, std_kmh, len(table))
    return table.with_columns((SPEED_KMH + noise_kmh).clip(0))


def hold_columns(table, row_count, *names):
    return table.with_columns(pl.col(names).gather(pl.int_range(pl.len()) // row_count * row_count))


def insert_lead(table, is_visible, gap_m, speed_kmh):
    return table.with_columns(
        pl.when(is_visible).then(value).otherwise(name).alias(name)
        for name, value in zip(LEAD_COLUMNS, (gap_m, speed_kmh), strict=True)
    )


def build_free_drive(braking_ms2=0.0):
    """Return 60 s at 54 km/h with no lead, with `braking_ms2` from 30.5 s to 32.5 s."""
    return pl.DataFrame({"time_s": np.arange(600) / 10}).with_columns(
        speed_kmh=54 - 3.6 * braking_ms2 * (TIME_S - 30.5).clip(0, 2),
        **dict.fromkeys(LEAD_COLUMNS, pl.lit(None, pl.Float64)),
    )


def get_gaps_m(observation):
    return np.nan_to_num(observation.episodes.get_values("lead_gap_m"), nan=200)


DEGRADATIONS = {
    "1 Hz with noise": lambda table: add_noise(table.gather_every(10)),
    "10 Hz with noise": add_noise,
    "held for 1 s": lambda table: hold_columns(table, 10, "speed_kmh"),
    "held for 0.3 s": lambda table: hold_columns(table, 3, "speed_kmh"),
    "held, noisy and rounded": lambda table: hold_columns(
        add_noise(table), 10, "speed_kmh"
    ).with_columns(SPEED_KMH.round()),
}


@pytest.mark.parametrize("degradation", DEGRADATIONS)
def test_degraded_speed_inflates_neither_peaks_nor_braking_at_yellow(sim_c_table, degradation):
    table = sim_c_table.filter(drive="training")
    clean = observe_frame(table).episodes
    observation = observe_frame(DEGRADATIONS[degradation](table))
    assert observation.event_counts
    assert "gaps that split a drive" not in observation.event_counts

    peak_ratios = np.divide(
        *(compute_peak_accelerations_ms2(e, 0.998) for e in (observation.episodes, clean))
    )
    assert ((peak_ratios > 0.7) & (peak_ratios < 1.05)).all()
    braking_ms2, expected_ms2 = (
        find_light_changes(episodes).filter("to_red")["needed_braking"].mean()
        for episodes in (observation.episodes, clean)
    )
    assert braking_ms2 == pytest.approx(expected_ms2, rel=0.07)
    rest_fraction, expected_fraction = (
        (episodes.get_values("speed_kmh") < 1).mean() for episodes in (observation.episodes, clean)
    )
    assert rest_fraction == pytest.approx(expected_fraction, rel=0.07)


def test_clean_drives_need_no_repair(sim_c_table):
    assert observe_frame(sim_c_table).event_counts == {}


def test_agent_from_held_speed_has_a_note(sim_c_table):
    table = hold_columns(sim_c_table.filter(drive="training").head(1200), 10, "speed_kmh")
    (agent_file,) = gencl.learn(table, learning={"effort": 0, "soundness": False}).values()
    assert "measured only every 1 s" in " ".join(agent_file.training.notes)
    assert agent_file.training.envelope.launch_ms2 == 2


def test_held_lead_is_interpolated_but_not_across_a_cut_in():
    is_cut_in = TIME_S >= 30
    table = build_free_drive().with_columns(
        lead_gap_m=pl.when(is_cut_in).then(15).otherwise(35) + 5 * (TIME_S / 4).sin(),
        lead_speed_kmh=pl.when(is_cut_in).then(50).otherwise(54) + 4.5 * (TIME_S / 4).cos(),
    )
    observation = observe_frame(hold_columns(table, 10, *LEAD_COLUMNS))
    assert observation.event_counts == {
        "changes of lead vehicle": 1,
        "held signals interpolated": 2,
    }
    for name in LEAD_COLUMNS:
        values = observation.episodes.get_values(name)
        assert values[:590] == pytest.approx(table[name][:590].to_numpy(), abs=1.1)


def test_spike_in_held_speed_is_dropped(sim_c_table):
    table = hold_columns(sim_c_table.filter(drive="training").head(1200), 10, "speed_kmh")
    speed_kmh = pl.when(pl.int_range(pl.len()) // 10 == 20).then(250).otherwise(SPEED_KMH)
    observation = observe_frame(table.with_columns(speed_kmh=speed_kmh))
    assert observation.dropped_row_counts == {"sensor spikes": 10}


@pytest.mark.parametrize("target_speed_kmh", [0.0, SPEED_KMH, None], ids=str)
@pytest.mark.parametrize("drive", ["training", "town"])
def test_recurring_false_target_is_removed_and_counted(sim_c_table, drive, target_speed_kmh):
    table = sim_c_table.filter(drive=drive)
    is_visible = (TIME_S + 15) % 30 < 1.45
    observation = observe_frame(insert_lead(table, is_visible, 4.0, target_speed_kmh))
    assert observation.event_counts["false lead targets removed"] >= 0.9 * len(table) / 300
    expected_m = get_gaps_m(observe_frame(table))
    gaps_m = get_gaps_m(observation)
    assert len(gaps_m) == pytest.approx(len(expected_m), rel=0.005)
    assert (gaps_m == 4).mean() < 0.005
    assert (gaps_m < 200).mean() == pytest.approx((expected_m < 200).mean(), abs=0.005)


@pytest.mark.parametrize(
    ("duration_s", "braking_ms2", "lead_speed_kmh", "is_real"),
    [
        (20, 0, SPEED_KMH, True),
        (2, 3, SPEED_KMH, True),
        (2, 0, SPEED_KMH, False),
        (2, 3, 0.0, False),  # A standing object cannot keep its distance.
    ],
    ids=["long", "reaction", "no reaction", "implausible"],
)
def test_cut_in_is_kept_if_long_or_plausible_with_a_reaction(
    duration_s, braking_ms2, lead_speed_kmh, is_real
):
    is_visible = TIME_S.is_between(30, 30 + duration_s, "left")
    table = insert_lead(build_free_drive(braking_ms2), is_visible, 8.0, lead_speed_kmh)
    expected_count = 10 * duration_s if is_real else 0
    assert (get_gaps_m(observe_frame(table)) == 8).sum() == expected_count


def test_short_target_beyond_the_lead_is_replaced_by_the_lead():
    table = build_free_drive().with_columns(lead_gap_m=20.0, lead_speed_kmh=SPEED_KMH)
    observation = observe_frame(insert_lead(table, TIME_S.is_between(30, 32), 60.0, SPEED_KMH))
    assert observation.event_counts == {"false lead targets removed": 1}
    assert (get_gaps_m(observation) == 20).all()


def test_flickering_lead_is_not_a_false_target():
    observation = observe_frame(insert_lead(build_free_drive(), TIME_S % 2 < 1.45, 20.0, SPEED_KMH))
    assert "false lead targets removed" not in observation.event_counts
