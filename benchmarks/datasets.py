"""Load or simulate the data that the benchmarks run on."""

import tempfile
from pathlib import Path

import polars as pl

from benchmarks.planted import simulate_followers, simulate_light_approaches
from gencl.files import write_files
from gencl.observer.episodes import Episodes
from gencl.observer.observe import extract_episodes
from gencl.observer.settings import ObserverSettings
from gencl.recordings.read import read_frame, read_recordings
from gencl.recordings.recordings import Recordings
from gencl.recordings.settings import ReadingSettings
from gencl.settings import read_yaml, validate_settings
from gencl.traffic.city.logs import generate_logs
from gencl.traffic.city.plan import Plan

DATA_DIRECTORY = Path(__file__).parents[1] / "data"
PLANTED_SIMULATORS = {"followers": simulate_followers, "lights": simulate_light_approaches}


def load_city_plan() -> Plan:
    return validate_settings(Plan, read_yaml(DATA_DIRECTORY / "city/city.yaml"), "city.yaml")


def simulate_recordings(plan: Plan) -> Recordings:
    with tempfile.TemporaryDirectory() as directory:
        write_files(Path(directory), generate_logs(plan))
        settings = ReadingSettings(path_pattern="{driver}/{drive}.tsv")
        return read_recordings([Path(directory)], settings)


def build_split_recordings(training: pl.DataFrame, held_out: pl.DataFrame) -> Recordings:
    """Return both tables as one set of recordings, with `held_out` marked for validation."""
    training = training.with_columns(use=pl.lit("train"))
    held_out = held_out.with_columns(drive="unseen " + pl.col("drive"), use=pl.lit("validate"))
    return read_frame(pl.concat([training, held_out]), ReadingSettings())


def load_episodes(study: str) -> Episodes:
    """Return the episodes of `study`.

    `study` is "city", a key of PLANTED_SIMULATORS, the name of a directory in data/, or a path.
    """
    if study == "city":
        recordings = simulate_recordings(load_city_plan())
    elif study in PLANTED_SIMULATORS:
        simulate_table = PLANTED_SIMULATORS[study]
        recordings = build_split_recordings(simulate_table(0), simulate_table(1))
    else:
        path = DATA_DIRECTORY / study if (DATA_DIRECTORY / study).is_dir() else Path(study)
        recordings = read_recordings([path], ReadingSettings())
    return extract_episodes(recordings, ObserverSettings()).episodes
