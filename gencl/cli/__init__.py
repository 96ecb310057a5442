"""The command line. Each command imports its dependencies itself, so that startup is quick."""

import io
import sys

import typer

from gencl.cli import agents, review, studies, sumo
from gencl.errors import InputError, escape_control_characters

app = typer.Typer(
    help="Learns how a person drives by watching them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(studies.app)
app.add_typer(agents.app)
app.add_typer(review.app)
app.add_typer(sumo.app)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        app()
    except InputError as error:
        sys.exit(f"gencl: {escape_control_characters(error)}")
    except OSError as error:
        sys.exit(f"gencl: {error.filename or 'a file'}: {error.strerror or error}.")
