"""The terminal output of `gencl inspect` and `gencl card`."""

from collections.abc import Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from gencl.errors import escape_control_characters


def print_findings(
    column_origins: Mapping[str, Mapping[str, str]], findings: Mapping[str, Any]
) -> None:
    """Print how the recordings were read, each driver's event counts, and the data coverage.

    `column_origins` maps each source file to the origin of each quantity that was read from it.
    """
    console = _create_console()
    _print_column_origins(console, column_origins)
    _print_section(console, "Notes", findings["notes"])

    counts = [f"{count:,} rows dropped: {cause}" for cause, count in findings["dropped"].items()]
    counts += [f"{count:,} {label}" for label, count in findings["found"].items()]
    _print_section(console, f"{findings['rows']:,} rows", counts or ["none dropped"])

    if findings["drivers"]:
        _print_driver_table(console, findings["drivers"], findings["driver_count"])
    else:
        _print_section(console, "No episodes", ["Nothing here can be learned from."])

    coverage = [f"- {entry['text']}\n    {entry['advice']}" for entry in findings["richness"]]
    _print_section(console, "What these drives cannot teach", coverage)


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """Print `rows` as a table whose first row is the header and whose first column has labels."""
    header, *body = rows
    table = Table(header[0], box=box.SIMPLE_HEAD, pad_edge=False)
    for title in header[1:]:
        table.add_column(title, justify="right")
    for row in body:
        table.add_row(*row)
    _create_console().print(table)


def _create_console() -> Console:
    # Names come from the user's files, so rich must not interpret them.
    return Console(markup=False, highlight=False, emoji=False)


def _print_section(console: Console, title: str, lines: Sequence[str]) -> None:
    if not lines:
        return
    console.print(f"\n{title}", style="bold")
    body = "\n".join(f"  {escape_control_characters(line)}" for line in lines)
    console.print(body, soft_wrap=True)


def _print_column_origins(
    console: Console, column_origins: Mapping[str, Mapping[str, str]]
) -> None:
    """Print one section for each group of source files that have the same layout."""
    sources_by_layout: dict[tuple[tuple[str, str], ...], list[str]] = {}
    for source, origins in column_origins.items():
        sources_by_layout.setdefault(tuple(origins.items()), []).append(source)
    for layout, sources in sources_by_layout.items():
        title = f"Read from {escape_control_characters(sources[0])}"
        if len(sources) > 1:
            title += f" and {len(sources) - 1} more like it"
        _print_section(console, title, [f"{quantity:15} {origin}" for quantity, origin in layout])


def _print_driver_table(
    console: Console, rows: Sequence[Mapping[str, str]], driver_count: int
) -> None:
    headings = [heading.replace(" ", "\n") for heading in rows[0]]
    table = Table(*headings, box=box.SIMPLE_HEAD, collapse_padding=True, pad_edge=False, padding=0)
    for row in rows:
        cells = [Text(escape_control_characters(cell), overflow="fold") for cell in row.values()]
        table.add_row(*cells)
    console.print(table)
    if driver_count > len(rows):
        console.print(f"  and {driver_count - len(rows):,} more drivers")
