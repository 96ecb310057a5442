"""The command that runs agents in SUMO."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from gencl.cli.agents import load_agents, parse_named_numbers, warn_of_violations
from gencl.errors import InputError

app = typer.Typer()


@app.command("sumo", context_settings={"allow_extra_args": True})
def run_sumo(
    context: typer.Context,
    config: Annotated[Path, typer.Argument(help="A .sumocfg file. SUMO's options may follow --.")],
    agents: Annotated[
        Path | None, typer.Option(help="An agent file, or a directory of them.")
    ] = None,
    share: Annotated[
        float, typer.Option(min=0, max=1, help="The share of vehicles that agents drive.")
    ] = 1,
    types: Annotated[
        list[str] | None, typer.Option("--type", help="A vType; the default is all passenger cars.")
    ] = None,
    seed: int = 0,
    varying: Annotated[
        bool, typer.Option("--varying/--typical", help="Whether each vehicle has seeded noise.")
    ] = True,
    signal: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="A custom signal's value; inf if it is absent."),
    ] = None,
    log: Annotated[Path, typer.Option(help="The table of each vehicle's agent.")] = Path(
        "vehicles.csv"
    ),
    record: Annotated[
        Path | None, typer.Option(help="Write the trips as a recording table.")
    ] = None,
    compare: Annotated[
        bool, typer.Option("--compare", help="Tabulate agents against SUMO's own drivers.")
    ] = False,
    seeds: Annotated[int, typer.Option(min=2, max=1000, help="The runs of each, to compare.")] = 5,
) -> None:
    """Run a SUMO scenario in which agents drive the vehicles."""
    from gencl.output_registry import protect_outputs
    from gencl.sumo.bridge import Bridge
    from gencl.sumo.scenario import run_to_end, start_sumo
    from gencl.sumo.statistics import format_counts

    if not agents and not record:
        raise InputError("Pass --agents to let agents drive, or --record to watch SUMO's drivers.")
    if compare and (record or not agents):
        raise InputError("--compare needs --agents, and cannot be combined with --record.")
    signals = parse_named_numbers("--signal", signal)
    files = load_agents([agents] if agents else [])
    create_bridge = partial(
        Bridge, agents=files, share=share, types=types or (), signals=signals, varying=varying
    )
    if compare:
        from gencl.report.terminal import print_table
        from gencl.sumo.comparison import build_comparison_table, compare_drivers

        warn_of_violations(files)
        runs = compare_drivers(config, context.args, create_bridge, range(seed, seed + seeds))
        print_table(build_comparison_table(*runs))
        print(f"Means of seeds {seed} to {seed + seeds - 1}, with 95 % confidence intervals.")
        return
    with protect_outputs([path for path in (record, log if agents else None) if path]):
        warn_of_violations(files)
        with start_sumo(config, context.args) as connection:
            bridge = create_bridge(connection, seed=seed, record=record is not None)
            counts = run_to_end(connection, bridge.step)
            bridge.restore_types()
        bridge.check_types()
        import polars as pl

        from gencl.recordings.table_file import write_table

        if record:
            write_table(bridge.build_recording(), record)
        if agents:
            rows = list(bridge.assigned.items())
            write_table(pl.DataFrame(rows, ["vehicle", "agent"], orient="row"), log)
            print(f"{len(rows)} vehicles had agents, as {log} lists. {bridge.tally}")
    print(format_counts(counts))
