"""Checking where a command will write, before it does any work."""

import logging
from collections.abc import Iterable
from pathlib import Path

from segcrf.errors import SegcrfError
from segcrf.support.files import PathLike, check_writable

logger = logging.getLogger(__name__)

# The values of `--to` that fit each ending. `conll` keeps its input's separator, and nothing is written compressed.
_FORMATS_BY_SUFFIX = {
    ".jsonl": ("jsonl", "doccano"),
    ".json": ("jsonl", "doccano", "label-studio"),
    ".conll": ("conll",),
    ".csv": ("conll",),
    ".tsv": ("conll",),
    ".html": ("html",),
    ".gz": (),
}


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[PathLike | None]) -> None:
    """Refuse a file that cannot be written, or that would take the place of an input or of another output."""
    files = {Path(path).resolve() for path in inputs if path and Path(path).is_file()}
    written = set()
    for path in filter(None, outputs):
        if path == Path("-"):
            raise SegcrfError("This cannot go to standard output. Give a file name in place of -.")
        if path.resolve() in files:
            raise SegcrfError(f"Cannot write {path}: the command would overwrite its input. Choose another path.")
        if path.resolve() in written:
            raise SegcrfError(f"Cannot write {path}: the command uses it for something else. Choose another path.")
        check_writable(path)
        written.add(path.resolve())


def warn_of_suffix(output: Path | None, to: str) -> None:
    """Point out a file whose name promises another format than `--to` gives it."""
    if output and to not in _FORMATS_BY_SUFFIX.get(output.suffix.lower(), [to]):
        logger.warning("%s will hold plain %s, whatever its name. Only --to chooses the format.", output, to)
