"""An update changes only what the new episodes show, and its notes name what changed."""

import polars as pl
import pytest
from builders import build_agent_file

import gencl
from gencl.driving.agent_file import TrainingMetadata
from gencl.driving.envelope import Envelope
from gencl.driving.envelope_merge import merge_envelopes
from gencl.driving.noise import Noise
from gencl.pipeline.storage import RESULT_ADAPTER
from gencl.training.results import TrainingResult

PRIOR_ENVELOPE = Envelope(
    ranges={"speed_kmh": (0, 55), "light_distance_m": (-30, 100), "lead_gap_m": (3, 40)},
    cruise_kmh=50,
    limit_kmh=50,
    turn_speed_kmh=24,
    launch_ms2=2.6,
    hardest_ms2=4.2,
)


@pytest.fixture(scope="module")
def prior_file():
    training = TrainingMetadata(
        study="town", simulated=True, seed=1, episodes=90, minutes=30, envelope=PRIOR_ENVELOPE
    )
    changes = {"training": training, "chance": Noise(gap=0.5, speed=0.033, yellow=0.07)}
    return build_agent_file().model_copy(update=changes).add_default_rules()


def simulate_following(follower_file):
    """Return 5 minutes of following, with no light, turn, stop sign or free driving."""
    driver = gencl.Driver(follower_file)
    table = pl.DataFrame({"time_s": pl.int_range(3000, eager=True) / 10})
    table = table.with_columns(lead_speed_kmh=30 + 12 * (pl.col("time_s") / 6).sin())
    speed_kmh, gap_m, rows = 30.0, 15.0, []
    for lead_speed_kmh in table["lead_speed_kmh"]:
        rows.append({"speed_kmh": speed_kmh, "lead_gap_m": gap_m})
        speed_kmh += 0.36 * driver.step(speed_kmh, lead_gap_m=gap_m, lead_speed_kmh=lead_speed_kmh)
        gap_m += (lead_speed_kmh - speed_kmh) / 36
    return table.hstack(pl.DataFrame(rows))


def update_prior(prior_file, table, directory):
    prior_file.save(directory / "prior.yaml")
    prior = {"agent": str(directory / "prior.yaml"), "constants_only": ["queue"]}
    return gencl.learn(table, prior=prior, learning={"effort": 0.05, "sample_minutes": 4})


@pytest.mark.parametrize("drivers", [["Ann"], ["Ann", "Bo"]], ids=["shared", "personal"])
def test_update_on_following_alone_changes_only_following(prior_file, tmp_path, drivers):
    action = "min(2, 0.3 * (gap - 4 - 0.5 * speed)) + 1.5 * reach(lead_speed, gap - 2)"
    trip = simulate_following(build_agent_file(queue=action))
    table = pl.concat(trip.with_columns(driver=pl.lit(driver)) for driver in drivers)
    updated = update_prior(prior_file, table, tmp_path)["Ann"]

    changed = [
        name for name, rules in prior_file.contexts.items() if updated.contexts[name] != rules
    ]
    assert changed == ["queue"]
    assert updated.training.notes[0].startswith("The update changed the rules of queue;")
    assert "changed the noise in gap" in updated.training.notes[0]
    assert (updated.chance.speed, updated.chance.yellow) == (0.033, 0.07)
    assert updated.usual_limit_kmh == prior_file.usual_limit_kmh
    assert updated.training.simulated
    for name in PRIOR_ENVELOPE.model_fields_set:
        assert getattr(updated.training.envelope, name) == getattr(PRIOR_ENVELOPE, name)


def test_merged_envelope_covers_both_and_takes_cruising_only_if_shown():
    new = Envelope(
        ranges={"speed_kmh": (20, 90), "given_rain": (0, 1)},
        cruise_kmh=80,
        launch_ms2=2,
        hardest_ms2=5,
        queue_gap_m=2,
    )
    merged = merge_envelopes(PRIOR_ENVELOPE, new, shows_cruising=False)
    assert merged.ranges == PRIOR_ENVELOPE.ranges | {"speed_kmh": (0, 90), "given_rain": (0, 1)}
    assert (merged.launch_ms2, merged.hardest_ms2) == (2.6, 5)
    assert (merged.turn_speed_kmh, merged.queue_gap_m, merged.cruise_kmh) == (24, 2, 50)
    assert merge_envelopes(PRIOR_ENVELOPE, new, shows_cruising=True).cruise_kmh == 80


def test_prior_file_is_stored_with_a_result(prior_file):
    result = TrainingResult(prior_file.build_agent(), prior_file=prior_file)
    assert RESULT_ADAPTER.validate_json(RESULT_ADAPTER.dump_json(result)).prior_file == prior_file


def test_update_learns_the_situations_that_only_safeguards_handled(tmp_path):
    follower_file = build_agent_file(format=2, signal=None, bend=None, road={"learned": False})
    follower_file.save(tmp_path / "prior.yaml")
    driver_file = build_agent_file(road="min(1.5, 0.2 * (40 - speed))")
    lights = [{"at_m": 300 * number, "trigger_m": 40 + 5 * number} for number in range(1, 9)]
    trip = gencl.simulate(driver_file, {"length_m": 2700, "lights": lights})
    settings = {"prior": {"agent": str(tmp_path / "prior.yaml")}, "learning": {"effort": 0.05}}
    (updated,) = gencl.learn(trip, **settings).values()
    assert updated.contexts["road"].learned is None and "red_light" in updated.contexts
    assert updated.contexts["queue"].do == follower_file.contexts["queue"].do
    assert gencl.evaluate(updated, trip)["speed_rmse_kmh"].mean() < 3
