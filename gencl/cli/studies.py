"""The commands that work on recordings and study directories."""

import os
from pathlib import Path
from typing import Annotated

import typer

from gencl.errors import InputError, escape_control_characters

app = typer.Typer()
Recordings = Annotated[list[Path], typer.Argument(help="Recordings: files or directories.")]
StudyPath = Annotated[Path, typer.Argument(help="A study directory.")]
Cores = Annotated[int | None, typer.Option(min=1, help="The number of cores.", show_default="all")]
Assignments = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="Any parameter, as in evolution.generations=50."
    ),
]


@app.command("learn")
def learn_agents(
    files: Recordings,
    out: Annotated[Path, typer.Option(help="The study directory. An existing study resumes.")],
    cores: Cores = None,
    seed: Annotated[int | None, typer.Option(min=0)] = None,
    assignments: Assignments = None,
    prior: Annotated[
        Path | None, typer.Option("--from", help="An agent file to start from.")
    ] = None,
    validation: Annotated[
        bool | None,
        typer.Option(
            help="Cross-validate and compare with baselines, in this run.",
            show_default="as in params.yaml",
        ),
    ] = None,
) -> None:
    """Learn an agent for each driver in the recordings."""
    from gencl.config.params import parse_assignment
    from gencl.observer.findings import format_notes
    from gencl.observer.observe import check_training_data, extract_episodes
    from gencl.pipeline.launch import run_workflow
    from gencl.pipeline.study_directory import StudyDirectory
    from gencl.pipeline.study_layout import record_in_dvc
    from gencl.pipeline.summary import format_summary
    from gencl.recordings.read import read_recordings
    from gencl.recordings.sources import list_skipped_files

    changes = dict(map(parse_assignment, assignments or ()))
    if seed is not None:
        changes["seed",] = seed
    overrides = {} if validation is None else {"validation.enabled": validation}
    directory = StudyDirectory(out, files, changes, prior)
    recordings = read_recordings(directory.files, directory.params)
    observation = extract_episodes(recordings, directory.params.observer)
    check_training_data(observation)
    for note in format_notes(
        {**recordings.notes, **list_skipped_files(files)}, include_file_names=True
    ):
        print(escape_control_characters(note))
    for cause, count in observation.dropped_row_counts.items():
        print(f"{count:,} dropped: {cause}.")
    del recordings, observation
    with directory.write() as lock:
        run_workflow(out, lock, cores, overrides)
        if error := record_in_dvc(out, directory.study, overrides):
            print(escape_control_characters(error))
    print(format_summary(out, directory.study))


@app.command("run")
def run_studies(directory: StudyPath = Path(), cores: Cores = None) -> None:
    """Bring a directory's studies up to date, like snakemake but with brief output."""
    from gencl.config.params import PARAMS_FILE, read_studies
    from gencl.pipeline.launch import run_workflow
    from gencl.pipeline.locks import lock_study_directory
    from gencl.pipeline.study_layout import DATA_POINTER, ensure_git_history
    from gencl.pipeline.summary import format_summary
    from gencl.pipeline.upgrade import upgrade_study_directory

    studies = read_studies(directory / PARAMS_FILE)
    with lock_study_directory(directory) as lock:
        upgrade_study_directory(directory)
        if (directory / DATA_POINTER).exists():  # `gencl learn` created it
            ensure_git_history(directory)
        run_workflow(directory, lock, cores, {})
    for study in studies:
        print(format_summary(directory, study))


@app.command("inspect")
def inspect_recordings(
    files: Recordings,
    table: Annotated[
        Path | None, typer.Option(help="Write the recording table to this CSV file.")
    ] = None,
    site: Annotated[Path, typer.Option(help="The image of the site, for tracks.")] = Path(
        "site.png"
    ),
    assignments: Assignments = None,
) -> None:
    """Summarize the recordings, and report the gaps in their coverage."""
    from gencl.config.params import parse_assignments
    from gencl.observer.findings import summarize_episodes, summarize_reading
    from gencl.observer.observe import extract_episodes
    from gencl.output_registry import protect_outputs
    from gencl.recordings.pseudonyms import apply_pseudonyms
    from gencl.recordings.read import read_recordings
    from gencl.recordings.sources import list_recording_files
    from gencl.recordings.table_file import write_table
    from gencl.report.terminal import print_findings

    params = parse_assignments(assignments or ())
    recordings = apply_pseudonyms(read_recordings(files, params), params)
    observation = extract_episodes(recordings, params.observer)
    findings = summarize_reading(recordings, observation, include_file_names=True)
    findings |= summarize_episodes(observation.episodes, params.conditions)
    print_findings(recordings.columns, findings)
    outputs = [path for path in (site if recordings.site_map else None, table) if path]
    with protect_outputs(outputs, inputs=list_recording_files(files)):
        if recordings.site_map:
            from gencl.report.site_plot import draw_site

            draw_site(recordings.site_map, site)
            print(f"The site is drawn in {site}.")
        if table:
            write_table(recordings.table, table)


@app.command("discover")
def discover_contexts(
    files: Recordings,
    out: Annotated[Path, typer.Option(help="The file for the proposed hierarchy.")] = Path(
        "contexts.yaml"
    ),
    assignments: Assignments = None,
) -> None:
    """Propose a hierarchy of contexts for params.yaml, by splitting and dropping contexts."""
    from gencl.config.params import parse_assignments
    from gencl.files import write_text
    from gencl.observer.observe import check_training_data, extract_episodes
    from gencl.recordings.read import read_recordings
    from gencl.settings import dump_yaml
    from gencl.training.discovery import Discovery

    if out.exists():
        raise InputError(f"{out} exists. Choose another --out.")
    params = parse_assignments(assignments or ())
    observation = extract_episodes(read_recordings(files, params), params.observer)
    check_training_data(observation)
    contexts = Discovery(observation.episodes, params, print).run()
    write_text(out, dump_yaml({"contexts": {name: c.model_dump() for name, c in contexts.items()}}))
    print(f"Replace the contexts in params.yaml with those in {out}.")


@app.command("forget")
def forget_driver(
    name: Annotated[str, typer.Argument(help="DRIVER, DRIVE or DRIVER/DRIVE; or a pseudonym.")],
    directory: StudyPath = Path(),
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask for confirmation.")] = False,
) -> None:
    """Erase a person from a study's recordings, results and history, and learn again."""
    from gencl.config.params import PARAMS_FILE, read_studies
    from gencl.pipeline.forgetting.steps import forget_person
    from gencl.pipeline.launch import run_workflow
    from gencl.pipeline.locks import lock_study_directory
    from gencl.pipeline.study_layout import record_in_dvc

    studies = read_studies(directory / PARAMS_FILE)
    warning = "This erases their recordings here, and the MLflow runs and DVC versions with them."
    if not yes:
        typer.confirm(f"{warning} Continue?", abort=True)
    os.chdir(directory)
    with lock_study_directory() as lock:
        locations = map(escape_control_characters, forget_person(name))
        print("They may still be in:", *locations, sep="\n  - ", flush=True)
        run_workflow(Path(), lock, None, {})
        for error in filter(None, [record_in_dvc(Path(), study, {}) for study in studies]):
            print(escape_control_characters(error))
        print("The other drivers were learned again.")


@app.command("ui")
def serve_mlflow(
    directory: StudyPath = Path(), port: Annotated[int, typer.Option(min=1, max=65535)] = 5000
) -> None:
    """Serve MLflow's UI on localhost, with its telemetry off."""
    from gencl.pipeline.ui import serve_ui

    serve_ui(directory, port)
