"""The one rule for every output: it destroys no input, no other output, and no file of another kind."""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal, TypeAlias

from segcrf.errors import SegcrfError
from segcrf.formats.decoding import CHECKPOINT_START, MODEL_START, STANDARD_INPUT
from segcrf.formats.detection import all_files
from segcrf.support.files import STANDARD_OUTPUT, PathLike, check_writable, descriptor_of, is_stream

Kind: TypeAlias = Literal["text", "model", "checkpoint"]

_STARTS: dict[Kind, bytes] = {"model": MODEL_START, "checkpoint": CHECKPOINT_START}
_START_BYTES = 64


def check_outputs(
    outputs: Iterable[PathLike | None], inputs: Iterable[PathLike | None] = (), kind: Kind = "text"
) -> None:
    """Refuse, before any work, an output that cannot be written or that would destroy something.

    Files are known by what they are and not by their names, so links and a shell's redirections hide nothing.

    Args:
        outputs: Paths, or `STANDARD_OUTPUT`.
        inputs: The files and folders that are read, or `-` for standard input. Any that do not exist are passed over.
        kind: What the outputs will hold. Each may replace only a file of that kind, or an empty one.
    """
    paths = [Path(path) for path in outputs if path is not None]
    read = _identities(inputs) if any(map(_identity, paths)) else set()
    written: dict[object, Path] = {}
    for path in paths:
        if path == STANDARD_INPUT:
            raise SegcrfError("This cannot go to standard output. Give a file name in place of -.")
        identity = _identity(path)
        other = written.setdefault(identity or os.path.realpath(path), path)
        if identity in read:
            raise _refusal(path, f"that would {'add to' if is_stream(path) else 'overwrite'} its input")
        if other is not path and not (is_stream(path) and is_stream(other)):
            raise _refusal(path, "the command uses it for something else")
        if identity and (found := _kind_of(path)) not in (None, kind):
            cause = f"it holds a segcrf {found}" if kind == "text" else f"it exists, and is not a segcrf {kind}"
            raise _refusal(path, cause, "Move it away, or choose another path.")
        check_writable(path)


def paths_among(*arguments: object) -> Iterator[PathLike]:
    """Pick out the inputs from arguments that may each be a path, a list of them, or data itself."""
    for argument in arguments:
        items = argument if isinstance(argument, list | tuple | set) else [argument]
        yield from (item for item in items if isinstance(item, str | os.PathLike))


def _refusal(path: Path, cause: str, remedy: str = "Choose another path.") -> SegcrfError:
    return SegcrfError(f"Cannot write {'standard output' if path == STANDARD_OUTPUT else path}: {cause}. {remedy}")


def _identities(inputs: Iterable[PathLike | None]) -> set[tuple[int, int]]:
    present = [path for path in map(Path, filter(None, inputs)) if path == STANDARD_INPUT or path.exists()]
    return set(filter(None, map(_identity, all_files(present))))


def _identity(path: Path) -> tuple[int, int] | None:
    """Tell a file from all others. Only an ordinary one can be destroyed: a terminal is both input and output."""
    descriptor = 0 if path == STANDARD_INPUT else descriptor_of(path)
    try:
        status = path.stat() if descriptor is None else os.fstat(descriptor)
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def _kind_of(path: Path) -> Kind | None:
    """Judge a file by its first bytes. An empty one has no kind."""
    try:
        if not path.stat().st_size:
            return None
        with path.open("rb") as file:
            start = file.read(_START_BYTES)
    except OSError:  # It may be open, or permitted, for writing only.
        return "text"
    return next((kind for kind, pattern in _STARTS.items() if re.match(pattern, start, re.DOTALL)), "text")
