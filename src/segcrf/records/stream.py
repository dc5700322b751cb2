"""From a file or a pipe to lines, a block at a time."""

import codecs
import io
import re
from collections.abc import Iterator
from pathlib import Path

from segcrf.corpus.source import BLOCK_BYTES, check_encoding, display_name, open_bytes
from segcrf.document.offsets import MAX_CHARACTERS
from segcrf.errors import SegcrfError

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


def _read_bytes(path: Path) -> Iterator[bytes]:
    with open_bytes(path) as file:
        while block := file.read1(BLOCK_BYTES):
            yield block


def _decode(blocks: Iterator[bytes], encoding: str | None, name: str) -> Iterator[str]:
    """Decode, with LF for every kind of line end."""
    codec = check_encoding(encoding or "utf-8")
    characters = codecs.getincrementaldecoder("utf-8-sig" if codec == "utf-8" else codec)("surrogateescape")
    decoder = io.IncrementalNewlineDecoder(characters, translate=True)
    try:
        first = decoder.decode(next(blocks, b""))
        if "\0" in first[:8]:
            raise SegcrfError(f"{name}: this is not text in {encoding or 'utf-8'}. {_REMEDY} Save a workbook as CSV.")
        yield first.removeprefix("\ufeff")
        yield from map(decoder.decode, blocks)
        yield decoder.decode(b"", final=True)
    except UnicodeError as error:
        raise SegcrfError(f"{name}: this is not text in {encoding} ({error}). Give another --encoding.") from error
