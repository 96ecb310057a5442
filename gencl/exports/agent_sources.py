"""An argument that names several agents: objects, files, directories, or a collection of them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from gencl.driving.agent_file import AgentFile
from gencl.driving.agent_source import AgentSource, resolve_agent
from gencl.errors import InputError
from gencl.exports.directory import list_agent_files

Source = AgentSource | Sequence[AgentSource] | Mapping[str, AgentSource]


def list_agents(source: Source) -> list[AgentFile]:
    if isinstance(source, Mapping):
        source = list(source.values())
    files: list[AgentFile] = []
    for item in [source] if isinstance(source, AgentSource) else source:
        is_path = isinstance(item, str | Path)
        files += map(resolve_agent, list_agent_files(Path(str(item))) if is_path else [item])
    return files


def assign_agents(
    source: Source, drivers: Sequence[str], has_pseudonyms: bool
) -> dict[str, AgentFile]:
    """Return the agent of each driver. A single agent or agent file applies to all `drivers`."""
    if isinstance(source, AgentFile) or (isinstance(source, str | Path) and Path(source).is_file()):
        return dict.fromkeys(drivers, resolve_agent(source))
    if not isinstance(source, Mapping):
        source = {file.driver: file for file in list_agents(source)}
    if has_pseudonyms and set(source) != set(drivers):
        raise InputError(
            "pseudonyms: they are numbered in table order, and this table has other drivers than "
            "the agents. Pass pseudonyms only to `read`."
        )
    if missing := [driver for driver in drivers if driver not in source]:
        raise InputError(f"There is no agent for driver {missing[0]!r}.")
    return {driver: resolve_agent(source[driver]) for driver in drivers}
