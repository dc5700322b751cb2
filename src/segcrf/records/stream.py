"""From a file or a pipe to lines, a block at a time."""

import codecs
import gzip
import io
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO, cast

from segcrf.corpus.source import STANDARD_INPUT, display_name
from segcrf.errors import SegcrfError
from segcrf.text.offsets import MAX_CHARACTERS

_BLOCK_BYTES = 1 << 17
_FIRST_BLOCK_LINES = 20
_NOT_DECODED = re.compile("[\udc80-\udcff]")
_REMEDY = "Give its --encoding, such as cp1252 or utf-16."


def read_blocks(path: Path, encoding: str | None) -> Iterator[list[str]]:
    """Yield the whole lines that have arrived, without their ends, before waiting for more.

    A byte that does not decode is left in its line, for `check_decoded` to refuse that record alone.
    """
    name = display_name(path)
    whole: list[str] = []
    unfinished: list[str] = []
    size = count = 0
    for text in _decode(_read_bytes(path), encoding, name):
        first, *rest = text.split("\n")
        size += len(first)
        if size > MAX_CHARACTERS:
            number = count + len(whole) + 1
            raise SegcrfError(f"{name}, line {number}: it has over {MAX_CHARACTERS:,} characters. Split the line.")
        unfinished.append(first)
        if rest:
            whole += ["".join(unfinished), *rest[:-1]]
            unfinished, size = rest[-1:], len(rest[-1])
        # The format is told from the first block, so a short one waits for a last line that may have no end.
        if whole and (count or not size or len(whole) >= _FIRST_BLOCK_LINES):
            yield whole
            whole, count = [], count + len(whole)
    if size:
        yield [*whole, "".join(unfinished)]


def check_decoded(text: str) -> None:
    if not text.isascii() and (match := _NOT_DECODED.search(text)):
        raise SegcrfError(f"the byte {ord(match[0]) & 0xFF:#x} does not decode. {_REMEDY}")


class _Rewound:
    """A stream from its start again, though its first block has been read."""

    def __init__(self, first: bytes, read_more: Callable[[int], bytes]) -> None:
        self._first, self._read_more = io.BytesIO(first), read_more

    def read(self, size: int) -> bytes:
        data = self._first.read(size)
        while len(data) < size and (more := self._read_more(size - len(data))):
            data += more
        return data


def _read_bytes(path: Path) -> Iterator[bytes]:
    name = display_name(path)
    try:
        with ExitStack() as files:
            file = sys.stdin.buffer if path == STANDARD_INPUT else files.enter_context(path.open("rb"))
            read = cast(io.BufferedIOBase, file).read1
            # Not `peek`, after which the first block would be only as long as the file's small buffer.
            block = read(_BLOCK_BYTES)
            if block.startswith(b"\x1f"):
                read = files.enter_context(gzip.open(cast(BinaryIO, _Rewound(block, read)))).read
                block = read(_BLOCK_BYTES)
            while block:
                yield block
                block = read(_BLOCK_BYTES)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise SegcrfError(f"{name}: the gzip data is damaged ({error}). Get the file again.") from error
    except OSError as error:
        raise SegcrfError(f"{name}: cannot be read: {error.strerror}. Give a file, or - for standard input.") from error


def _decode(blocks: Iterator[bytes], encoding: str | None, name: str) -> Iterator[str]:
    """Decode, with LF for every kind of line end."""
    try:
        b"\0\0\0\0".decode(encoding or "utf-8")  # Refuses codecs that are not for text, too.
        is_utf8 = codecs.lookup(encoding or "utf-8").name == "utf-8"
    except (LookupError, UnicodeError) as error:
        raise SegcrfError(f"--encoding {encoding} is unknown. Try one such as utf-8, cp1252 or gb18030.") from error
    characters = codecs.getincrementaldecoder("utf-8-sig" if is_utf8 else str(encoding))("surrogateescape")
    decoder = io.IncrementalNewlineDecoder(characters, translate=True)
    try:
        first = decoder.decode(next(blocks, b""))
        if "\0" in first[:8]:
            raise SegcrfError(f"{name}: this is not text in {encoding or 'utf-8'}. {_REMEDY} Save a workbook as CSV.")
        yield first
        yield from map(decoder.decode, blocks)
        yield decoder.decode(b"", final=True)
    except UnicodeError as error:
        raise SegcrfError(f"{name}: this is not text in {encoding} ({error}). Give another --encoding.") from error
