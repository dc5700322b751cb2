"""Sharing a set of options among commands."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

Command: TypeAlias = Callable[..., None]


def splice(command: Command, name: str, flags: Sequence[inspect.Parameter], gather: Callable[..., object]) -> Command:
    """Give a command these flags in place of its parameter `name`, which gets what `gather` makes of them."""

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        gathered = gather(**{flag.name: arguments.pop(flag.name) for flag in flags})
        command(**arguments, **{name: gathered})

    signature = inspect.signature(command, eval_str=True)
    parameters = [parameter for parameter in signature.parameters.values() if parameter.name != name] + [*flags]
    # Typer builds the flags from these two.
    wrapper.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper
