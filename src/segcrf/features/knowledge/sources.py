"""The lines of a knowledge file, plain or gzipped."""

import io
import re
from collections.abc import Iterator

from segcrf.corpus.source import open_bytes
from segcrf.errors import SegcrfError
from segcrf.support.files import PathLike

# Bytes that did not decode, and the zeros of UTF-16. Looking for them line by line lets the error name the line.
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")


def numbered_lines(path: PathLike) -> Iterator[tuple[int, str]]:
    """Stream the lines of a UTF-8 file that are not blank, numbered from 1, without their line ends."""
    with open_bytes(path) as file:
        # Kept until the file is shut: a wrapper closes what it wraps when it goes, and that may be standard input.
        text = io.TextIOWrapper(file, encoding="utf-8-sig", errors="surrogateescape")
        for number, line in enumerate(text, 1):
            if _NOT_TEXT.search(line):
                raise SegcrfError(f"{path}, line {number}: this is not UTF-8 text. Save the file as UTF-8.")
            if not line.isspace():
                yield number, line.rstrip("\n")
