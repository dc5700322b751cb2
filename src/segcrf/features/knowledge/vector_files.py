"""Reading word vectors: GloVe, word2vec and fastText as text, and word2vec's binary form."""

import codecs
import io
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice, takewhile
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from segcrf.errors import SegcrfError
from segcrf.formats.decoding import open_bytes
from segcrf.support.files import PathLike

logger = logging.getLogger(__name__)

Table: TypeAlias = NDArray[np.float32]
_Block: TypeAlias = tuple[list[bytes], Table]
_Lines: TypeAlias = list[tuple[int, bytes]]

MAX_WIDTH = 100_000
_BLOCK_ROWS = 1000
_HEADER = re.compile(rb"\s*(\d{1,18})[ \t]+(\d{1,18})\s*")
_OTHER_FORMATS = {
    b"\xba\x16\x4f\x2f": "this is fastText's .bin model. Give the .vec file that is published with it",
    b"PK\x03\x04": "this is a zip archive. Unpack it, and give one of its files",
    b"\x80": "this is a Python pickle, such as gensim's own format. Export it with save_word2vec_format",
    codecs.BOM_UTF16_LE: "this is UTF-16 text. Save the file as UTF-8",
}


def read_vectors(path: PathLike) -> tuple[list[str], Table]:
    """Read a file of word vectors, plain or gzipped.

    Returns:
        The words in the file's order, and their table, [words, width]. Of a word that repeats, the first counts.
    """
    if str(path).endswith(".safetensors"):
        raise SegcrfError(f"{path}: these are a model's weights alone. Give its folder, which has the tokeniser too.")
    with open_bytes(path) as file:
        first = file.readline().removeprefix(codecs.BOM_UTF8)
        for start, problem in _OTHER_FORMATS.items():
            if first.startswith(start):
                raise SegcrfError(f"{path}: {problem}.")
        if b"\r" in first.strip():
            raise SegcrfError(f"{path}: its lines end in a bare carriage return. Save it with LF or CRLF line ends.")
        header = _HEADER.fullmatch(first)
        if not header:
            return _gather(path, _text_blocks(path, enumerate(chain([first], file), 1), width=None), promised=None)
        count, width = int(header[1]), int(header[2])
        if not 0 < width <= MAX_WIDTH:
            raise SegcrfError(f"{path}, line 1: a width of {width}. The header must give the count, then the width.")
        if _is_binary(file.peek(), width):
            return _gather(path, _binary_blocks(path, file, width), count)
        return _gather(path, _text_blocks(path, enumerate(file, 2), width), count)


def _gather(path: PathLike, blocks: Iterable[_Block], promised: int | None) -> tuple[list[str], Table]:
    """Join the blocks in a buffer that grows in place, so that the table is never held twice."""
    words: dict[str, None] = {}
    values = bytearray()
    found = cut = 0
    for raw_words, table in blocks:
        found += len(raw_words)
        kept = []
        for row, raw in enumerate(raw_words):
            try:
                word = raw.decode()
            except UnicodeDecodeError:  # word2vec cuts long words at a count of bytes.
                cut += 1
                continue
            if word and word not in words:
                words[word] = None
                kept.append(row)
        values += table[kept].tobytes()
    if promised is not None and found != promised:
        raise SegcrfError(
            f"{path}, line 1: the header promises {promised:,} vectors, but the file has {found:,}. "
            "If it was cut short, download it again; if you edited it, correct the count."
        )
    if not words:
        raise SegcrfError(f"{path}: there are no vectors in it. Give a GloVe, word2vec or fastText file.")
    if cut:
        logger.warning("%s: skipped %d word(s) cut in the middle of a character, or otherwise not UTF-8.", path, cut)
    return list(words), np.frombuffer(values, np.float32).reshape(len(words), -1)


def _is_binary(sample: bytes, width: int) -> bool:
    """Whether what follows the header is neither a row of text nor text with a faulty first row."""
    if _count_numbers(sample.partition(b"\n")[0]) >= width:
        return False
    text = codecs.getincrementaldecoder("utf-8")("replace").decode(sample)
    return re.search("[\0-\x08\ufffd]", text) is not None


def _binary_blocks(path: PathLike, file: io.BufferedReader, width: int) -> Iterator[_Block]:
    """Read records of a word, a space and `width` little-endian floats, with or without a newline after each."""
    record = re.compile(rb"\n?([^ \n]{0,4096}) (.{%d})" % (4 * width), re.DOTALL)
    pending = b""
    while chunk := file.read(1 << 20):
        pending += chunk
        words, rows, end = [], [], 0
        while match := record.match(pending, end):
            words.append(match[1])
            rows.append(match[2])
            end = match.end()
        if not words:
            break
        table = np.frombuffer(b"".join(rows), "<f4").reshape(-1, width).astype(np.float32)
        if not (finite := np.isfinite(table).all(axis=1)).all():
            word = words[finite.argmin()].decode(errors="replace")
            raise SegcrfError(f"{path}: the vector of {word!r} holds NaN or infinity. Export the vectors again.")
        yield words, table
        pending = pending[end:]
    if pending.strip():
        raise SegcrfError(f"{path}: this word2vec binary file is cut short or damaged. Copy or download it again.")


def _text_blocks(path: PathLike, numbered: Iterable[tuple[int, bytes]], width: int | None) -> Iterator[_Block]:
    rows = ((number, line) for number, line in numbered if line.strip())
    while lines := list(islice(rows, _BLOCK_ROWS)):
        width = width or _usual_width(path, lines)
        if len(lines) > 1 and all(_count_numbers(line) > width for _, line in lines):
            raise SegcrfError(
                f"{path}, line {lines[0][0]}: more than {width} numbers, here and below. Check the header."
            )
        yield _parse_plain(lines, width) or _parse_each(path, lines, width)


def _usual_width(path: PathLike, lines: _Lines) -> int:
    """Find the width of a file with no header. One line cannot tell, since a word may end in a number."""
    [(width, _)] = Counter(_count_numbers(line) for _, line in lines[:100]).most_common(1)
    if not width:
        raise SegcrfError(
            f"{path}, line {lines[0][0]}: expected a word and then its numbers, with spaces between them and "
            "points for decimals. Give a GloVe, word2vec or fastText file."
        )
    if width > MAX_WIDTH:
        raise SegcrfError(f"{path}, line {lines[0][0]}: a vector of {width:,} numbers, and the limit is {MAX_WIDTH:,}.")
    return width


def _parse_plain(lines: _Lines, width: int) -> _Block | None:
    """Parse a block in one call, or give None if any line is more than a word, a space and `width` numbers."""
    words, _, numbers = zip(*(line.rstrip().partition(b" ") for _, line in lines), strict=True)
    if not all(numbers):
        return None
    try:
        table = np.loadtxt(numbers, np.float32, comments=None, ndmin=2)
    except ValueError:
        return None
    return (list(words), table) if table.shape == (len(lines), width) and np.isfinite(table).all() else None


def _parse_each(path: PathLike, lines: _Lines, width: int) -> _Block:
    words, table = [], np.empty((len(lines), width), np.float32)
    for row, (number, line) in enumerate(lines):
        # Some tokenisers leave a word that is only white space, which no text will ask for.
        fields = line.rsplit(None, width)
        word = b"" if len(fields) == width and line[:1].isspace() else fields.pop(0).strip()
        try:
            with np.errstate(over="ignore"):
                vector = np.array([float(field) for field in fields], np.float32)
        except ValueError:
            vector = np.empty(0, np.float32)
        if len(vector) != width or not np.isfinite(vector).all():
            raise SegcrfError(
                f"{path}, line {number}: expected a word and {width} finite numbers. Mend or remove the line."
            )
        if re.search(rb"\s-?\d*\.\d{3,}$", word):
            raise SegcrfError(f"{path}, line {number}: more than {width} numbers. Mend or remove the line.")
        words.append(word)
        table[row] = vector
    return words, table


def _count_numbers(line: bytes) -> int:
    """Count the numbers that end a line, leaving at least one field for its word."""
    return sum(1 for _ in takewhile(_is_number, reversed(line.split()[1:])))


def _is_number(field: bytes) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True
