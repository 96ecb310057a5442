"""The command that reviews drives against an agent."""

from pathlib import Path
from typing import Annotated

import typer

from gencl.cli.studies import Assignments, Recordings
from gencl.errors import escape_control_characters

app = typer.Typer()


@app.command("review")
def review_drives(
    agent: Annotated[
        Path, typer.Argument(help="An agent file, or a study with an agent for each driver.")
    ],
    files: Recordings,
    out: Annotated[Path, typer.Option(help="The directory for review.html and steps.csv.")],
    assignments: Assignments = None,
) -> None:
    """List the moments at which a driver departed from their agent."""
    from gencl.config.params import parse_assignments
    from gencl.exports.agent_sources import assign_agents
    from gencl.files import write_text
    from gencl.observer.findings import format_notes
    from gencl.observer.observe import extract_episodes
    from gencl.output_registry import protect_outputs
    from gencl.recordings.pseudonyms import apply_pseudonyms
    from gencl.recordings.read import read_recordings
    from gencl.recordings.table_file import write_table
    from gencl.report.review import render_review, summarize_review
    from gencl.validation.review import review_episodes

    params = parse_assignments(assignments or ())
    page_path, table_path = out / "review.html", out / "steps.csv"
    with protect_outputs([page_path, table_path], [agent, *files]):
        recordings = apply_pseudonyms(read_recordings(files, params), params)
        observation = extract_episodes(recordings, params.observer)
        for note in format_notes(recordings.notes, include_file_names=True):
            print(escape_control_characters(note))
        for cause, count in observation.dropped_row_counts.items():
            print(f"{count:,} dropped: {cause}.")
        agents = assign_agents(agent, observation.episodes.drivers, params.pseudonyms)
        review = review_episodes(agents, observation.episodes)
        write_text(page_path, render_review(review, agents, params))
        write_table(review.steps, table_path)
    print(summarize_review(review), f"Review: {page_path}", f"Steps: {table_path}", sep="\n")
