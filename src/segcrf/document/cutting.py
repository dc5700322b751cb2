"""Cutting many texts at once. Nothing else in this package needs Numba.

No token holds a space, and no tokeniser looks past one. So compiled code can settle the **runs** between spaces that no
habit changes, which are most of them, and leave only the rest to the tokeniser's pattern.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from segcrf.document.document import Document
from segcrf.document.offsets import Offsets, check_size, make_offsets
from segcrf.document.tokenizer import Tokenizer
from segcrf.support.jit import compiled

# With less text, the calls below cost more than they save. With more, their arrays leave the processor's cache.
_FEWEST_CHARACTERS, _MOST_CHARACTERS = 500, 1 << 17
_SPACE, _CODE_POINTS = ord(" "), ("utf-32-le", "surrogatepass")
_LETTER, _DIGIT, _PAUSE, _SYMBOL, _OTHER = 1, 2, 4, 8, 16


def _kind_of(character: str) -> int:
    if not "!" <= character <= "~":
        return _OTHER
    if character.isalnum():
        return _LETTER if character.isalpha() else _DIGIT
    return _PAUSE if character in ",;!?" else _SYMBOL


_KINDS = np.array([_kind_of(chr(code)) for code in range(128)], np.uint8)


def cut_all(documents: Sequence[Document], tokenizer: Tokenizer) -> list[Document]:
    """Give what `Document.cut` gives for each, without its spans."""
    raw = [document for document in documents if not document.has_tokens]
    if not raw or not tokenizer.keeps_words or sum(len(each.text) for each in raw) < _FEWEST_CHARACTERS:
        return [document.cut(tokenizer, keep_spans=False) for document in documents]
    plains = [tokenizer.undress(document.text) for document in raw]
    texts = [(plain or document).text for plain, document in zip(plains, raw, strict=True)]
    words = (each for group in _grouped(texts) for each in _offsets(group, tokenizer))
    cut = map(Document.cut_as, raw, plains, words)
    if len(raw) == len(documents):
        return list(cut)
    return [each.cut(tokenizer, keep_spans=False) if each.has_tokens else next(cut) for each in documents]


def _grouped(texts: list[str]) -> Iterator[list[str]]:
    """A long text is a group by itself, so that the tokeniser's limits count it alone."""
    first = size = 0
    for index, length in enumerate(map(len, texts)):
        if size and size + length > _MOST_CHARACTERS:
            yield texts[first:index]
            first, size = index, 0
        size += length + 1
    yield texts[first:]


def _offsets(texts: list[str], tokenizer: Tokenizer) -> list[Offsets]:
    """`Tokenizer.offsets`, for each."""
    edges, rest, origins = _cut_plain_runs(np.frombuffer(" ".join([*texts, ""]).encode(*_CODE_POINTS), np.uint32))
    others = np.frombuffer(tokenizer.offsets(str(rest[:-1].data, *_CODE_POINTS)), np.uint32)
    flat, bounds = _list_edges(edges, origins[others], np.fromiter(map(len, texts), np.int64, len(texts)))
    check_size(tokens=len(flat) // 2)
    (offsets := make_offsets()).frombytes(flat.tobytes())
    return [offsets[start:end] for start, end in pairwise(bounds.tolist())]


@compiled
def _cut_plain_runs(text: NDArray[np.uint32]) -> tuple[NDArray[np.uint8], NDArray[np.uint32], NDArray[np.uint32]]:
    """Cut each run that is one character, only letters and digits, or a word and a pause. The text ends in a space.

    Returns:
        How many tokens start or end at each place; the other runs, with their spaces; and where their characters were.
    """
    edges, rest, origins = np.zeros(len(text), np.uint8), np.empty(len(text), np.uint32), np.empty(len(text), np.uint32)
    start = count = before = last = 0
    for place in range(len(text)):
        if text[place] != _SPACE:
            before, last = before | last, _KINDS[min(text[place], np.uint32(127))]
            continue
        is_paused = before == _LETTER and last == _PAUSE
        if place > start and (is_paused or (before | last) <= _LETTER + _DIGIT or (not before and last != _OTHER)):
            edges[start] = edges[place] = 1
            edges[place - 1] += 2 * is_paused
        elif place > start:
            for other in range(start, place + 1):
                rest[count], origins[count] = text[other], other
                count += 1
        start, before, last = place + 1, 0, 0
    return edges, rest[:count], origins[:count]


@compiled
def _list_edges(
    edges: NDArray[np.uint8], others: NDArray[np.uint32], lengths: NDArray[np.int64]
) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
    """Add the `others` to the edges. Return each text's own offsets, end to end, and where each one's begin."""
    for place in others:
        edges[place] += 1
    offsets, bounds = np.empty(2 * len(edges) + 2, np.uint32), np.zeros(len(lengths) + 1, np.int64)
    first = count = 0
    for text, length in enumerate(lengths):
        for place in range(length + 1):
            offsets[count] = offsets[count + 1] = place  # Writing what may not count spares a branch.
            count += edges[first + place]
        bounds[text + 1], first = count, first + length + 1
    return offsets[:count], bounds
