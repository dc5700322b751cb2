"""Importing what only an extra installs."""

from importlib import import_module
from types import ModuleType

from segcrf.errors import SegcrfError


class MissingExtraError(SegcrfError, ImportError):
    """A package is not installed. The command line prints it as a user's mistake; `except ImportError` catches it."""


def require(module: str, extra: str | None) -> ModuleType:
    """Import `module`, or say which extra brings it. With no extra, it is part of the plain install."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        target = f".[{extra}]" if extra else "."
        raise MissingExtraError(
            f"This needs the package {error.name}, which is not installed. "
            f'Run pip install "{target}" in a checkout of segcrf.'
        ) from error
