"""The commands that work on finished agents."""

import sys
from collections.abc import Iterable, Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gencl.errors import InputError, escape_control_characters

if TYPE_CHECKING:
    from gencl.driving.agent_file import AgentFile

app = typer.Typer()


class ExportTarget(StrEnum):
    python = "python"
    c = "c"
    fmu = "fmu"
    sumo = "sumo"


def load_agents(sources: Sequence[Path]) -> "list[AgentFile]":
    from gencl.driving.agent_file import AgentFile
    from gencl.exports.directory import list_agent_files

    return [AgentFile.load(path) for source in sources for path in list_agent_files(source)]


def warn_of_violations(files: "Iterable[AgentFile]") -> None:
    """Run the safety tests on agents with no record of passing: written, edited or older ones."""
    for file in files:
        if not file.has_passed:
            from gencl.safety.certification import build_safety_warning, falsify_file

            if counterexamples := falsify_file(file):
                warning = build_safety_warning(file, counterexamples)
                advice = "`gencl check` writes routes that show it."
                print(escape_control_characters(warning), advice, file=sys.stderr)


def parse_named_numbers(option: str, texts: Sequence[str] | None) -> dict[str, float]:
    numbers = {}
    for text in texts or ():
        name, _, value = text.rpartition("=")
        try:
            numbers[name] = float(value)
        except ValueError:
            raise InputError(f"{option}: expected NAME=NUMBER, not {text!r}.") from None
    return numbers


@app.command("show")
def show_agent(
    agent: Annotated[Path, typer.Argument(help="An agent file.")],
    front: Annotated[
        bool, typer.Option("--front", help="Print the Pareto front of size and error instead.")
    ] = False,
) -> None:
    """Print an agent's rules."""
    from gencl.driving.agent_file import AgentFile
    from gencl.driving.description import describe_agent, format_front

    file = AgentFile.load(agent)
    print(escape_control_characters(format_front(file) if front else describe_agent(file)))


@app.command("export")
def export_source(
    source: Annotated[Path, typer.Argument(help="An agent file or a study directory.")],
    out: Annotated[Path, typer.Option(help="The output directory.")],
    to: ExportTarget = ExportTarget.python,
) -> None:
    """Write agents for another simulator: as code, as an FMU, or as SUMO's vehicle types."""
    from gencl.exports.directory import export_agents, load_agents_by_stem

    if to == ExportTarget.sumo:
        from gencl.pipeline.sampling import load_population_by_stem
        from gencl.sumo.vehicle_types import TYPES_FILE_NAME, export_types

        summary = export_types(load_population_by_stem(source), out)
        print(*summary, out / TYPES_FILE_NAME, sep="\n")
    else:
        files = load_agents_by_stem(source)
        print(*export_agents(files, to, out), sep="\n")
        warn_of_violations(files.values())


@app.command("check")
def check_agents(
    source: Annotated[Path, typer.Argument(help="An agent file, a directory of them, or a study.")],
    out: Annotated[
        Path | None, typer.Option(help="A directory for a route or a trace of each violation.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Selects the random scenarios.")] = 100,
) -> None:
    """Search for traffic in which agents are unsafe. The exit code is 1 if there is any."""
    from gencl.exports.directory import load_agents_by_stem
    from gencl.files import write_text
    from gencl.safety.certification import build_safety_warning, falsify_file
    from gencl.traffic.route import Route

    has_failed = False
    for stem, file in load_agents_by_stem(source).items():
        counterexamples = falsify_file(file, seed)
        verdict = f"The agent of {file.driver!r} passes the safety test."
        if counterexamples:
            has_failed = True
            verdict = build_safety_warning(file, counterexamples)
        print(escape_control_characters(verdict))
        for number, example in enumerate(counterexamples if out else (), 1):
            kind = "route" if isinstance(example.route, Route) else "lanes"
            path = Path(out or "", f"{stem}_{kind}_{number}.yaml")
            write_text(path, example.to_yaml())
            print(f"  {path}: it {example.message}")
    if has_failed:
        raise typer.Exit(1)


@app.command("sample")
def sample_population(
    source: Annotated[Path, typer.Argument(help="A study directory, or a directory of agents.")],
    n: Annotated[int, typer.Option(min=1, max=100_000, help="The number of agents.")],
    out: Annotated[Path, typer.Option(help="A new or empty directory.")],
    seed: Annotated[int, typer.Option(min=0)] = 0,
    weight: Annotated[
        list[str] | None,
        typer.Option(metavar="DRIVER=W", help="A known driver's weight; the default is 1."),
    ] = None,
    boldness: Annotated[
        float, typer.Option(help="A shift in standard deviations; -1 is cautious, 1 bold.")
    ] = 0,
) -> None:
    """Sample agent files from a study's population."""
    from gencl.pipeline.sampling import sample_agents

    if out.exists() and any(out.iterdir()):
        raise InputError(f"{out} is not empty. Choose another --out.")
    weights = parse_named_numbers("--weight", weight)
    for number, file in enumerate(sample_agents(source, n, seed, weights, boldness), 1):
        file.save(out / f"sample_{number:0{len(str(n))}}.yaml")
    print(f"{n} agents are in {out}.")


@app.command("card")
def print_card(
    source: Annotated[Path, typer.Argument(help="An agent file, a directory of them, or a study.")],
    beside: Annotated[
        Path | None, typer.Option(help="A study whose recordings and IDM to compare with.")
    ] = None,
    limit: Annotated[
        int | None,
        typer.Option(
            metavar="KMH",
            help="The speed limit, from 30 to 200. Default: 50, or the agents' usual one above 70.",
        ),
    ] = None,
) -> None:
    """Measure agents as a traffic engineer would."""
    from gencl.pipeline.cards import build_cards
    from gencl.report.card import build_card_table
    from gencl.report.terminal import print_table

    cards, notes = build_cards(source, beside, limit)
    print_table(build_card_table(cards))
    print(*notes, sep="\n")


@app.command("simulate")
def simulate_route(
    agents: Annotated[
        list[Path], typer.Argument(help="Agent files or directories; the first agent leads.")
    ],
    route: Annotated[Path, typer.Option(help="A route file.")],
    out: Annotated[Path, typer.Option(help="The recording table to write.")] = Path("trip.csv"),
) -> None:
    """Let agents drive a route in the traffic simulator."""
    from gencl.output_registry import protect_outputs
    from gencl.recordings.table_file import write_table
    from gencl.settings import read_yaml, validate_settings
    from gencl.traffic.route import Route
    from gencl.traffic.simulator import Vehicle, build_trip_table, simulate_trips
    from gencl.validation.reliability import summarize_trip

    files = load_agents(agents)
    with protect_outputs([out]):
        warn_of_violations(files)
        road = validate_settings(Route, read_yaml(route), route)
        trips = simulate_trips(road, [Vehicle.from_file(file) for file in files])
        write_table(build_trip_table(trips), out)
    for number, trip in enumerate(trips, 1):
        metrics = ", ".join(f"{name} {value}" for name, value in summarize_trip(trip).items())
        print(escape_control_characters(f"simulated {number}, {trip.vehicle.name}: {metrics}"))
