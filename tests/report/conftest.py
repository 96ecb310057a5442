"""A validated study and its report, from hand-written agents instead of learned ones."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import pytest
from builders import build_agent, build_approach
from studies import HOSTILE_NAMES

from gencl.config import stage_config
from gencl.config.params import parse_assignments
from gencl.driving.population import PopulationFile
from gencl.files import build_file_stems
from gencl.heterogeneity.final_agents import build_agent_file
from gencl.observer.observe import extract_episodes
from gencl.observer.settings import ObserverSettings
from gencl.pipeline.runner import InMemoryRunner
from gencl.recordings.read import read_frame
from gencl.recordings.settings import ReadingSettings
from gencl.report.report import build_report
from gencl.training.results import SHARED_FIT_KEY, FitKey, TrainingResult
from gencl.validation.incidents import Incident, serialize_incidents
from gencl.validation.validate import validate_agents

PARAMS = parse_assignments(["validation.long_run_minutes=5", "validation.endurance_hours=0.2"])
RED_RUNNER = HOSTILE_NAMES["B"]
FINDINGS = {"rows": 0, "dropped": {}, "found": {}, "notes": []}


class Study(NamedTuple):
    metrics: dict[str, Any]
    page: str
    headline: dict[str, Any]
    verdicts: str
    render_page: Callable[..., str]  # Its keywords replace entries of `metrics`.


def build_study(drives_by_driver, personal_agents, shared_agent, extra_incidents=()):
    """Return the results for recordings in which each driver's drive is repeated for validation."""
    table = pl.concat(
        drive.with_columns(driver=pl.lit(driver), drive=pl.lit(f"{use} drive"), use=pl.lit(use))
        for driver, drive in drives_by_driver.items()
        for use in ("train", "validate")
    )
    episodes = extract_episodes(read_frame(table, ReadingSettings()), ObserverSettings()).episodes
    joint = {SHARED_FIT_KEY: TrainingResult(shared_agent)}
    personal = {FitKey(name, None): TrainingResult(a) for name, a in personal_agents.items()}
    agent_config = stage_config.build_final_agent_config(PARAMS)
    agents = {}
    for driver, stem in build_file_stems(episodes.drivers).items():
        agent = personal_agents.get(driver, shared_agent)
        agent_file = build_agent_file(agent, episodes.select_training(), (), agent_config)
        agent_file = agent_file.model_copy(update={"driver": driver})
        agents[f"{stem}.yaml"] = agent_file.mark_passed().to_yaml()

    metrics, traces, probes = validate_agents(
        stage_config.build_validation_config(PARAMS),
        episodes,
        InMemoryRunner(PARAMS, episodes=episodes)["cars"],
        starter=joint,
        contexts={},
        sentinels=joint,
        joint=joint,
        personal=personal,
        agents=agents,
        population=PopulationFile().to_yaml(),
        traffic={},
        baselines={},
    )
    metrics["incidents"] += serialize_incidents(extra_incidents)
    config = stage_config.build_report_config(PARAMS)

    def build_outputs(**changes):
        return build_report(
            config, episodes, FINDINGS, {}, joint, joint, agents, metrics | changes, traces, probes
        )

    page, _, headline, verdicts = build_outputs()
    return Study(metrics, page, headline, verdicts, lambda **changes: build_outputs(**changes)[0])


@pytest.fixture(scope="session")
def faulty_study():
    """Return a study in which RED_RUNNER's agent ignores lights, and Bo has the shared agent."""
    drives = dict.fromkeys((RED_RUNNER, "Bo"), build_approach())
    careless_agent = build_agent(road="min(2, 0.2 * (36 - speed))", signal=None)
    return build_study(drives, {RED_RUNNER: careless_agent}, build_agent())


@pytest.fixture(scope="session")
def follower_study():
    """Return a study of car following only, whose default rule for lights does not brake."""
    time_s = np.arange(300) / 10
    drive = pl.DataFrame(
        {"time_s": time_s, "speed_kmh": 36.0, "lead_gap_m": 15.0, "lead_speed_kmh": 36.0}
    )
    agent = build_agent(signal="3")
    agent = replace(agent, default_contexts=frozenset(("road", "signal", "bend")))
    counterexample = Incident(
        "safety_test", "Ann", "counterexample", message="It <stalls>.", route_yaml="length_m: 600"
    )
    return build_study({"Ann": drive}, {}, agent, [counterexample])
