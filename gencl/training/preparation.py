"""The stages that produce the episodes: simulating drivers, and observing recordings."""

from typing import Any

from gencl.config.stage_config import ObservationConfig, SimulationConfig
from gencl.observer.episodes import Episodes
from gencl.observer.findings import summarize_reading
from gencl.observer.observe import check_training_data, extract_episodes
from gencl.recordings.pseudonyms import NO_PSEUDONYMS, PseudonymTables, assign_result_names
from gencl.recordings.read import read_recordings
from gencl.settings import read_yaml, validate_settings
from gencl.traffic.city.logs import generate_logs
from gencl.traffic.city.plan import Plan


def simulate_drivers(config: SimulationConfig) -> dict[str, str]:
    """Simulate the drivers of the plan file `config.plan`. Return each log's text by its path."""
    return generate_logs(validate_settings(Plan, read_yaml(config.plan), config.plan))


def observe_recordings(
    config: ObservationConfig, names: PseudonymTables = NO_PSEUDONYMS
) -> tuple[Episodes, dict[str, Any], PseudonymTables]:
    """Return the episodes, the findings, and the pseudonym tables, which extend `names`."""
    recordings = read_recordings(config.recordings, config.reading)
    recordings, names = assign_result_names(recordings, config.reading, names)
    observation = extract_episodes(recordings, config.observer)
    check_training_data(observation)
    findings = summarize_reading(recordings, observation, include_file_names=False)
    return observation.episodes, findings | {"people": observation.episodes.drivers}, names
