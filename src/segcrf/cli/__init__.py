"""The command line. Commands import what they need when they run, so that `--help` is quick."""

import os
import sys
from importlib import import_module
from typing import Annotated

import typer

from segcrf.cli.parsing import Command
from segcrf.cli.terminal import show_logs
from segcrf.errors import SegcrfError, is_out_of_memory
from segcrf.support.terminal import printable

# In the order of `--help`.
_COMMANDS = (
    "demo",
    "train",
    "tag",
    "suggest",
    "eval",
    "audit",
    "calibrate",
    "redact",
    "serve",
    "inspect",
    "convert",
    "score",
    "fetch",
    "pretrain",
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
        app.command(name, cls=Command)(import_module(f"segcrf.cli.commands.{name}").command)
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
    _fill_closed_streams()
    try:
        with show_logs():
            try:
                _build_app(arguments)(arguments, prog_name="segcrf")
            finally:
                _flush_output()
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        sys.exit(1)
    except Exception as error:
        if is_out_of_memory(error):
            message = "There is not enough memory. Try fewer --threads, shorter documents or less data."
        elif isinstance(error, SegcrfError | OSError):
            message = printable(str(error))
        else:
            raise
        print(f"error: {message}", file=sys.stderr)
        sys.exit(2)


def _fill_closed_streams() -> None:
    """Stand in for any that were closed, as by `>&-`, or a file would be opened under that number.

    Input and output are opened the wrong way round, so that using one is an error. Messages are just dropped.
    """
    for name, mode, access in ("stdin", "r", os.O_WRONLY), ("stdout", "w", os.O_RDONLY), ("stderr", "w", os.O_WRONLY):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, access), mode))


def _flush_output() -> None:
    try:
        sys.stdout.flush()
    except OSError:
        # Python flushes once more as it exits, which would print a second error.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise
