"""Opening a knowledge file, plain or gzipped."""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import cast

from segcrf.errors import SegcrfError
from segcrf.files import PathLike

# Bytes that did not decode, and the zeros of UTF-16. Looking for them line by line lets the error name the line.
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")


@contextmanager
def open_bytes(path: PathLike) -> Iterator[io.BufferedReader]:
    """Open a file, or `-` for standard input, and unpack it if it begins as gzip does. A pipe will do."""
    try:
        with cast(io.BufferedReader, sys.stdin.buffer) if str(path) == "-" else Path(path).open("rb") as file:
            if file.peek(2).startswith(b"\x1f\x8b"):
                yield io.BufferedReader(cast(io.RawIOBase, gzip.GzipFile(fileobj=file)), 1 << 16)
            else:
                yield file
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise SegcrfError(f"{path}: the gzip file is cut short or damaged. Copy or download it again.") from error
    except OSError as error:
        raise SegcrfError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def numbered_lines(path: PathLike) -> Iterator[tuple[int, str]]:
    """Stream the lines of a UTF-8 file that are not blank, numbered from 1, without their line ends."""
    with open_bytes(path) as file, io.TextIOWrapper(file, encoding="utf-8-sig", errors="surrogateescape") as text:
        for number, line in enumerate(text, 1):
            if _NOT_TEXT.search(line):
                raise SegcrfError(f"{path}, line {number}: this is not UTF-8 text. Save the file as UTF-8.")
            if not line.isspace():
                yield number, line.rstrip("\n")
