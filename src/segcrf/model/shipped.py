"""The models inside the package. Each is a base for one preset, and `default`'s is also the tagger of that name."""

import os
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path

from segcrf.support.files import PathLike

ENGLISH = "english"


def is_shipped(name: PathLike) -> bool:
    """A user's own file of that name wins."""
    return os.fspath(name) == ENGLISH and not Path(name).is_file()


def shipped_file(preset: str) -> Traversable:
    return files("segcrf") / "bases" / preset / f"{ENGLISH}.segcrf"


def locate(name: PathLike, preset: str = "default") -> Traversable:
    return shipped_file(preset) if is_shipped(name) else Path(name)
