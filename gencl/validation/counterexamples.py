"""The falsifier's counterexamples for a study's final agents, as incidents."""

from collections.abc import Mapping

from gencl.driving.agent_file import AgentFile
from gencl.safety.certification import FRESH_SEED, falsify_file
from gencl.safety.fallbacks import get_agent_envelope
from gencl.safety.falsifier import Counterexample, find_queue_counterexamples
from gencl.validation.incidents import IncidentLog


def log_counterexamples(
    agent_files: Mapping[str, AgentFile], owners: Mapping[str, str], log: IncidentLog
) -> None:
    """Log the violations of each agent that has not passed, and those of a queue of the others."""

    def log_counterexample(owner: str, example: Counterexample, advice: str = "") -> None:
        message = f"It {example.message}{advice}."
        log.bind("safety_test", owner).add(
            "counterexample", message=message, route_yaml=example.to_yaml()
        )

    files_by_owner = {owners[driver]: file for driver, file in agent_files.items()}
    passed = {owner: file for owner, file in files_by_owner.items() if file.has_passed}
    for owner, file in files_by_owner.items():
        if owner not in passed:
            for example in falsify_file(file):
                log_counterexample(owner, example)
    if len(passed) > 1:
        names = list(passed)
        agents = [file.build_agent() for file in passed.values()]
        envelopes = list(map(get_agent_envelope, passed.values()))
        for example in find_queue_counterexamples(agents, envelopes, FRESH_SEED):
            owner = names[example.vehicle_index % len(names)]
            log_counterexample(owner, example, " in which the passing agents take turns, by name")
