"""Where a command writes its records."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO

from segcrf.formats.parts import writers
from segcrf.support.files import STANDARD_OUTPUT, atomic_write
from segcrf.support.terminal import printable_bytes

logger = logging.getLogger(__name__)


def output_or_standard(path: Path | None) -> Path:
    return STANDARD_OUTPUT if path is None or path == Path("-") else path


def written_suffixes() -> set[str]:
    return {suffix for writer in writers().values() for suffix in writer.suffixes}


@contextmanager
def open_output(path: Path, to: str) -> Iterator[Callable[[bytes], object]]:
    """Yield the function that writes to a file, which appears only once all has gone well, or to standard output."""
    if path == STANDARD_OUTPUT:
        yield show
        return
    # `conll` keeps its input's separator, and nothing is written compressed.
    if path.suffix.lower() in {".gz", *written_suffixes()}.difference(writers()[to].suffixes):
        logger.warning("%s will hold plain %s, whatever its name. Only --to chooses the format.", path, to)
    with atomic_write(path) as file:
        yield partial(_send, file)


def show(content: bytes) -> None:
    _send(sys.stdout.buffer, printable_bytes(content) if sys.stdout.isatty() else content)


def _send(file: BinaryIO, content: bytes) -> None:
    file.write(content)
    file.flush()
