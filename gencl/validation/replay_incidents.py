"""Logging the incidents of agents in replays of their drivers' episodes.

`shared_owner` is the name under which the incidents of a shared fit are logged.
"""

from collections.abc import Mapping
from itertools import compress

import polars as pl

from gencl.driving.agent_file import AgentFile
from gencl.observer.episodes import Episodes
from gencl.training.replay import replay_with_noise
from gencl.validation.comparison import Comparison
from gencl.validation.incidents import IncidentLog

NOISE_SEED_COUNT = 5


def log_replays(comparison: Comparison, shared_owner: str, log: IncidentLog) -> None:
    """Log the replays of each split of `comparison`, with the split as their source."""
    for split in comparison.splits:
        for fit_key, episodes, replays in comparison.list_agent_replays(split):
            log.bind(split, fit_key.driver or shared_owner).add_replays(episodes, replays)


def log_joined_replays(
    comparison: Comparison, unjoined: Episodes, shared_owner: str, log: IncidentLog
) -> None:
    """Log the held-out replays of `comparison`, except those of episodes in `unjoined`."""
    step_counts = dict(unjoined.index.select("first", "steps").iter_rows())
    for fit_key, episodes, replays in comparison.list_agent_replays("held_out"):
        spans = episodes.index.select("first", "steps").iter_rows()
        is_joined = [step_count != step_counts[first] for first, step_count in spans]
        log.bind("stretches", fit_key.driver or shared_owner).add_replays(
            episodes.filter(pl.lit(pl.Series(is_joined))), list(compress(replays, is_joined))
        )


def log_seeded_replays(
    held_out: Episodes,
    agent_files: Mapping[str, AgentFile],
    owners: Mapping[str, str],
    log: IncidentLog,
) -> None:
    """Log NOISE_SEED_COUNT replays of each driver's `held_out` episodes by their noisy agent."""
    for driver, agent_file in agent_files.items():
        agent = agent_file.build_agent()
        episodes = held_out.filter(driver=driver)
        if agent.noise and len(episodes):
            for replays in replay_with_noise(agent, episodes, NOISE_SEED_COUNT):
                log.bind("seeded", owners[driver]).add_replays(episodes, replays)
