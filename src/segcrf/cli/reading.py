"""The flags that the commands that read files share."""

import inspect
from collections.abc import Callable
from dataclasses import fields
from typing import Annotated, Any

import typer

from segcrf.cli.splicing import Command, splice
from segcrf.formats import ReadOptions
from segcrf.formats.parts import format_names

# For each field of `ReadOptions`, what stands for its value in the help, and the help.
_FLAGS = {
    "format": ("NAME", f"The input's format, if not the detected one: {', '.join(format_names())}."),
    "encoding": ("NAME", "The input's encoding, if not UTF-8 or UTF-16, such as cp1252."),
    "columns": ("A,B", "What each column holds, such as token,pos,_,tag. Extra names become token features."),
    "text_field": ("NAME", "The JSON field or CSV column that holds the text."),
    "unit": ("line|paragraph|file", "One record of plain text."),
    "label_names": ("A,B", "The tags or labels that the integers 0, 1, ... stand for."),
    "each_token": (None, "Make every token a span of its own tag, as parts of speech need."),
    "map": ("OLD=NEW", "Rename a label as it is read. Repeat it for each label."),
    "labels": ("A,B", "Keep only these labels, by their names after --map."),
    "overlaps": (
        "nest|uncross|longest|error",
        "Keep inner spans; also drop those that cross; keep only the longest; or refuse any overlap.",
    ),
    "offsets": ("codepoints|utf16|graphemes", "What character offsets count, if not what the format's own tool does."),
    "empty": ("keep|skip", "What to do with records that have no span."),
}
_REPEATED: dict[str, Callable[[list[str]], object]] = {"map": tuple, "labels": ",".join}
TEXT_FLAGS = ("format", "encoding", "columns", "text_field")
"""Those that bear on a text, whatever its labels."""
CORPUS_FLAGS = tuple(name for name in _FLAGS if name != "unit")


def with_read_options(*names: str) -> Callable[[Command], Command]:
    """Give a command a flag for each of these fields of `ReadOptions`, in place of its parameter `reading`."""

    def gather(**arguments: Any) -> ReadOptions:
        for name in _REPEATED.keys() & arguments:
            arguments[name] = _REPEATED[name](arguments[name]) if arguments[name] else None
        return ReadOptions(**arguments)

    flags = [_flag(field.name, field.default) for field in fields(ReadOptions) if field.name in names]
    return lambda command: splice(command, "reading", flags, gather)


def _flag(name: str, default: object) -> inspect.Parameter:
    metavar, help_text = _FLAGS[name]
    option = typer.Option(f"--{name.replace('_', '-')}", metavar=metavar, help=help_text)
    kind = list[str] | None if name in _REPEATED else str | None if metavar else bool
    annotation: Any = Annotated[kind, option]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
