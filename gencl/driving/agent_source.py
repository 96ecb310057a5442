"""An agent argument of the API: an agent object, or the path of its file."""

from pathlib import Path

from gencl.driving.agent_file import AgentFile
from gencl.errors import InputError

AgentSource = AgentFile | str | Path


def resolve_agent(source: AgentSource) -> AgentFile:
    if isinstance(source, AgentFile):
        return source
    if not isinstance(source, str | Path):
        raise InputError(f"Expected an agent or the path of one, not {type(source).__name__}.")
    return AgentFile.load(Path(source))
