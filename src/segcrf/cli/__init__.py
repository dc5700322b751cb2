"""The command line. Commands import what they need when they run, so that `--help` is quick."""

import os
import sys
from importlib import import_module
from typing import Annotated

import typer

from segcrf.cli.terminal import printable, show_logs
from segcrf.errors import SegcrfError

# In the order of `--help`.
_COMMANDS = (
    "demo",
    "train",
    "tag",
    "eval",
    "serve",
    "inspect",
    "convert",
    "score",
    "fetch",
    "clusters",
    "gazetteer",
    "ensemble",
    "neighbours",
)


def _build_app(arguments: list[str]) -> typer.Typer:
    """Set up only the command that the arguments name, if they name one."""
    app = typer.Typer(
        help="Find labelled spans in text: train a tagger, score it, and run it.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(_options)
    for name in {*arguments[:1]}.intersection(_COMMANDS) or _COMMANDS:
        app.command(name)(import_module(f"segcrf.cli.commands.{name}").command)
    return app


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"segcrf {version('segcrf')}")
        raise typer.Exit


def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    """Run one command and exit. A user's mistake is one message and status 2."""
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        with show_logs():
            try:
                _build_app(arguments)(arguments, prog_name="segcrf")
            finally:
                sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes standard output once more as it exits, which would print a second error.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (SegcrfError, OSError) as error:
        print(f"error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
