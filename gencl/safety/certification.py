"""The verdict of the safety test on a finished agent file."""

from collections.abc import Sequence

from gencl.driving.agent_file import AgentFile
from gencl.safety.fallbacks import MAX_REPAIR_COUNT, format_violations, get_agent_envelope
from gencl.safety.falsifier import Counterexample, find_counterexamples
from gencl.safety.lane_changes import find_lane_violations

FRESH_SEED = MAX_REPAIR_COUNT  # No fit or repair has seen the scenarios of this seed.


def falsify_file(file: AgentFile, seed: int = FRESH_SEED) -> list[Counterexample]:
    agent = file.build_agent()
    return [
        *find_counterexamples(agent, get_agent_envelope(file), seed),
        *(Counterexample(*violation) for violation in find_lane_violations(agent, seed).items()),
    ]


def certify_file(file: AgentFile) -> AgentFile:
    """Return the learned `file`, marked as passed or else with a note on its violations."""
    counterexamples = falsify_file(file)
    if not counterexamples or not file.training:
        return file.mark_passed()
    violations = format_violations(example.message for example in counterexamples)
    notes = (*file.training.notes, f"It fails the safety test: {violations}.")
    return file.model_copy(update={"training": file.training.model_copy(update={"notes": notes})})


def build_safety_warning(file: AgentFile, counterexamples: Sequence[Counterexample]) -> str:
    violations = format_violations(example.message for example in counterexamples)
    return f"The agent of {file.driver!r} fails the safety test: {violations}."
