"""Where a command writes, checked before it does any work."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from segcrf.cli.terminal import printable
from segcrf.errors import SegcrfError
from segcrf.formats.detection import all_files
from segcrf.formats.parts import writers
from segcrf.support.files import PathLike, atomic_write, check_writable

logger = logging.getLogger(__name__)


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[PathLike | None]) -> None:
    """Refuse a file that cannot be written, or that would take the place of an input or of another output."""
    paths, written = list(filter(None, outputs)), set()
    present = [path for path in inputs if paths and path and Path(path).exists()]
    files = {path.resolve() for path in all_files(present) if path.is_file()}
    for path in paths:
        if path == Path("-"):
            raise SegcrfError("This cannot go to standard output. Give a file name in place of -.")
        if path.resolve() in files:
            raise SegcrfError(f"Cannot write {path}: the command would overwrite its input. Choose another path.")
        if path.resolve() in written:
            raise SegcrfError(f"Cannot write {path}: the command uses it for something else. Choose another path.")
        check_writable(path)
        written.add(path.resolve())


@contextmanager
def open_output(path: Path | None, to: str) -> Iterator[Callable[[bytes], object]]:
    """Yield the function that writes to a file, which appears only once all has gone well, or to standard output."""
    if path is None:
        yield _show
        return
    # `conll` keeps its input's separator, and nothing is written compressed.
    promised = {".gz", *(suffix for writer in writers().values() for suffix in writer.suffixes)}
    if path.suffix.lower() in promised.difference(writers()[to].suffixes):
        logger.warning("%s will hold plain %s, whatever its name. Only --to chooses the format.", path, to)
    with atomic_write(path) as file:
        yield file.write


def _show(data: bytes) -> None:
    sys.stdout.buffer.write(printable(data.decode()).encode() if sys.stdout.isatty() else data)
    sys.stdout.buffer.flush()
