"""The flags that every command that reads a corpus shares."""

import functools
import inspect
import logging
from collections.abc import Callable
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from segcrf.corpus.options import FORMATS, ReadOptions

if TYPE_CHECKING:
    from segcrf.tagging import Tagger

logger = logging.getLogger(__name__)

# For each field of `ReadOptions`, what stands for its value in the help, and the help.
_FLAGS = {
    "format": ("NAME", f"The corpus format, if not the detected one: {', '.join(FORMATS)}."),
    "encoding": ("NAME", "The text encoding, if not UTF-8, UTF-16 or Windows-1252."),
    "columns": ("A,B", "What each column holds, such as token,pos,_,tag. Extra names become token features."),
    "label_names": ("A,B", "The tags that the integers 0, 1, ... stand for."),
    "labels": ("A,B", "Keep only these labels."),
    "overlaps": ("error|longest", "Refuse overlapping spans, or keep the longest."),
    "offsets": ("codepoints|utf16", "What character offsets count, if not what the format's own tool does."),
    "empty": ("keep|skip", "What to do with records that have no span."),
}


def with_read_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command one flag for each field of `ReadOptions`, in place of its parameter `reading`.

    `read(path, **vars(reading))` passes them on.
    """

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        reading = ReadOptions(**{name: arguments.pop(name) for name in _FLAGS})
        command(**arguments, reading=reading)

    signature = inspect.signature(command, eval_str=True)
    parameters = [parameter for parameter in signature.parameters.values() if parameter.name != "reading"]
    for field in fields(ReadOptions):
        metavar, help_text = _FLAGS[field.name]
        option = typer.Option(f"--{field.name.replace('_', '-')}", metavar=metavar, help=help_text)
        parameters.append(
            inspect.Parameter(
                field.name,
                inspect.Parameter.KEYWORD_ONLY,
                default=field.default,
                annotation=Annotated[str | None, option],
            )
        )
    # Typer builds the flags from these two.
    wrapper.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper


def with_columns_of(tagger: "Tagger", reading: ReadOptions) -> ReadOptions:
    """Give a model that needs token features the `--columns` of its training, unless the user has named others."""
    from segcrf.tagging import runtime_of

    runtime = runtime_of(tagger)
    if not (runtime.feature_names and runtime.columns and reading.columns is None):
        return reading
    logger.info("Column files are read as in training, with --columns %s.", runtime.columns)
    return replace(reading, columns=runtime.columns)
