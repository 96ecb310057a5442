"""`review_drive` and `gencl review`, on simulated drives."""

import numpy as np
import polars as pl
import pytest
from builders import ROOT, build_agent_file, build_approach, build_exported_driver, save_csv
from typer.testing import CliRunner

import gencl
from gencl.cli import app
from gencl.driving.noise import Noise
from gencl.recordings.table_file import read_table

FOLLOWER = build_agent_file(
    queue="delay(0.06 * (gap - 5 - 0.4 * speed) - 0.15 * closing_speed, 0.8)",
    road="0.2 * (80 - speed)",
)
NOISY_FOLLOWER = FOLLOWER.model_copy(update={"chance": Noise(gap=0.1, following_ms2=0.1)})


def simulate_following(lapse_s=None, lapse_ms2=0.0, agent=FOLLOWER):
    """Return 90 s behind a lead that brakes at 59 s. A lapse holds `lapse_ms2` for 2 s."""
    driver, speed_kmh, gap_m, rows = build_exported_driver(agent), 50.0, 25.0, []
    for time_s in np.arange(900) / 10:
        lead_kmh = np.interp(time_s, [59, 61, 66, 76], [50, 30, 30, 50])
        inputs = {"speed_kmh": speed_kmh, "lead_gap_m": gap_m, "lead_speed_kmh": lead_kmh}
        rows.append({"driver": "Ann", "drive": "one", "time_s": time_s, **inputs})
        acceleration = driver.step(**inputs)
        if lapse_s is not None and 0 <= time_s - lapse_s < 2:
            acceleration = lapse_ms2
        speed_kmh += 0.36 * acceleration
        gap_m += (lead_kmh - speed_kmh) / 36
    return pl.DataFrame(rows)


def run_review(directory, table, *options):
    FOLLOWER.save(agent_path := directory / "agent.yaml")
    arguments = ["review", agent_path, save_csv(directory, table), "--out", directory / "out"]
    return CliRunner().invoke(app, [*map(str, arguments), *options], catch_exceptions=False)


@pytest.mark.parametrize(
    ("agent", "lapse_s", "lapse_ms2"),
    [(FOLLOWER, 1, -3), (NOISY_FOLLOWER, 29, -3), (NOISY_FOLLOWER, 59.8, 0), (FOLLOWER, 88, -3)],
    ids=["drive start", "episode boundary", "no reaction", "drive end"],
)
def test_lapse_is_the_only_moment_and_starts_when_it_happened(agent, lapse_s, lapse_ms2):
    steps = gencl.review_drive(agent, simulate_following(lapse_s, lapse_ms2))
    moment = steps.filter(moment_rank=1)
    assert len(steps) == 900 and steps["moment_rank"].max() == 1
    assert lapse_s <= moment["time_s"][0] < lapse_s + 1.5
    assert (moment["deviation_kmh"][0] < 0) == (lapse_ms2 < 0)


def test_drive_by_the_agent_itself_matches_despite_its_delay():
    steps = gencl.review_drive(FOLLOWER, simulate_following())
    assert steps["deviation_kmh"].abs().max() < 0.5
    assert steps["moment_rank"].count() == 0 and "queue" in steps["context"]


def test_moments_of_several_drivers_are_ranked_together():
    tables = [
        simulate_following(20, -2.5),
        simulate_following().with_columns(drive=pl.lit("two")),
        simulate_following(40, -5).with_columns(driver=pl.lit("Bob")),
    ]
    steps = gencl.review_drive({"Ann": FOLLOWER, "Bob": FOLLOWER}, pl.concat(tables))
    moments = steps.drop_nulls("moment_rank").select("moment_rank", "driver", "drive").unique()
    assert sorted(moments.rows()) == [(1, "Bob", "one"), (2, "Ann", "one")]


def test_custom_signal_explains_a_slowdown_and_must_be_declared():
    agent = build_agent_file(own_inputs=["given_rain"], road="-3 if rain > 0 else 0")
    time_s = np.arange(200) / 10
    speed_kmh = np.interp(time_s, [10, 12], [50, 28.4])
    table = pl.DataFrame({"time_s": time_s, "speed_kmh": speed_kmh})
    for rain, moment_count in (((time_s >= 10) & (time_s < 12), None), (0 * time_s, 1)):
        steps = gencl.review_drive(agent, table.with_columns(rain=1.0 * rain), signals=["rain"])
        assert steps["moment_rank"].max() == moment_count
    with pytest.raises(gencl.InputError, match="custom signal 'rain'"):
        gencl.review_drive(agent, table)


def test_page_describes_the_lapse_and_keeps_names_as_text(tmp_path):
    name = "=<script>alert(1)</script>"
    run_review(tmp_path, simulate_following(29, -3).with_columns(driver=pl.lit(name)))
    page = (tmp_path / "out/review.html").read_text()
    assert "1. Slower than usual at 29." in page and "the driver slowed from 50 to" in page
    assert "gap to the lead" in page and "<script" not in page and "&lt;script" in page
    assert f"'{name}" in (tmp_path / "out/steps.csv").read_text()
    assert read_table(tmp_path / "out/steps.csv")["driver"][0] == name


def test_command_reports_no_moment_and_overwrites_only_its_own_files(tmp_path):
    table = simulate_following()
    run_review(tmp_path, table)
    assert "Nothing beyond chance" in run_review(tmp_path, table, "--set", "pseudonyms=true").output
    assert "Ann" not in (tmp_path / "out/review.html").read_text()
    (tmp_path / "out/steps.csv").write_text("notes")
    with pytest.raises(gencl.InputError, match="gencl did not write it"):
        run_review(tmp_path, table)
    assert (tmp_path / "out/steps.csv").read_text() == "notes"


def test_api_takes_a_path_or_an_agent_alike(tmp_path):
    build_agent_file().save(path := tmp_path / "agent.yaml")
    agent, table = gencl.load(path), build_approach()
    assert gencl.load(agent) is agent
    for function in (gencl.evaluate, gencl.review_drive):
        assert function({"Ann": str(path)}, table).equals(function(agent, table))
    route = ROOT / "examples/route/ring.yaml"
    assert gencl.simulate(tmp_path, route).equals(gencl.simulate(agent, route))
    assert gencl.sample([path], 2) == gencl.sample(agent, 2)
    assert gencl.Driver(path).step(40) == gencl.Driver([agent, str(path)]).step(40)[1] > 0


def test_prior_agent_may_be_an_object(tmp_path):
    build_agent_file().save(path := tmp_path / "agent.yaml")
    hashes = {
        gencl.learn(
            build_approach(),
            prior={"agent": prior, "frozen": list(build_agent_file().contexts)},
            learning={"effort": 0},
        )["Ann"].hash
        for prior in (path, gencl.load(path))
    }
    assert len(hashes) == 1
