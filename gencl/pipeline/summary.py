"""The summary that a run prints at its end."""

import textwrap
from pathlib import Path

from gencl.errors import escape_control_characters
from gencl.pipeline.stages import PRODUCERS, STAGES


def format_summary(directory: Path, study: str) -> str:
    """Return the verdicts of a study's report, and the paths of its results."""
    verdicts_path, page, agents = (
        directory / STAGES[PRODUCERS[name]].outputs[name].path.format(study=study)
        for name in ("verdicts", "page", "agents")
    )
    title, *verdicts = verdicts_path.read_text("utf-8").splitlines()
    lines = ["", title, *map(_format_list_item, verdicts), f"Report: {page}", f"Agents: {agents}"]
    return escape_control_characters("\n".join(lines))


def _format_list_item(line: str) -> str:
    """Return `line` as a wrapped list item, at the level of its indentation."""
    text = line.lstrip(" ")
    indent = line.removesuffix(text)
    return textwrap.fill(
        text,
        98,
        initial_indent=f"{indent}- ",
        subsequent_indent=f"{indent}  ",
        break_on_hyphens=False,
    )
