"""Tokens as offsets into their text."""

from array import array
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import TypeAlias

from segcrf.errors import SegcrfError, brief

Offsets: TypeAlias = "array[int]"
"""Flat code point offsets: the first token's start and end, then the second's, and so on."""

MAX_TOKENS = 4_000_000
MAX_CHARACTERS = 50_000_000


def make_offsets(edges: Iterable[int] = ()) -> Offsets:
    return array("I", edges)  # Python fills an array of signed numbers more slowly.


def tokens_at(text: str, offsets: Offsets) -> list[str]:
    edges = iter(offsets)
    return [text[start : next(edges)] for start in edges]


def check_size(*, tokens: int = 0, characters: int = 0) -> None:
    """Refuse a document that is too long to hold in memory as one."""
    if tokens > MAX_TOKENS or characters > MAX_CHARACTERS:
        limit = f"{MAX_TOKENS:,} tokens" if tokens > MAX_TOKENS else f"{MAX_CHARACTERS:,} characters"
        raise SegcrfError(f"A document may have {limit}, and this has more. Split it into parts.")


def offsets_of_joined(tokens: Sequence[str]) -> Offsets:
    """Locate the tokens in `" ".join(tokens)`."""
    steps = [1] * (2 * len(tokens))
    if tokens:
        steps[0] = 0
        steps[1::2] = map(len, tokens)
    return make_offsets(accumulate(steps))


def align(text: str, tokens: Iterable[str]) -> Offsets:
    """Locate the tokens in a text that has nothing else but white space between them."""
    offsets, position = make_offsets(), 0
    for index, token in enumerate(tokens):
        start = text.find(token, position)
        if start < 0 or text[position:start].strip():
            raise SegcrfError(
                f"Token {index}, {brief(token, 40)}, does not match the text at character {position}, "
                f"{brief(text[position : position + 40], 40)}. Give tokens that spell the text, or only one of the two."
            )
        position = start + len(token)
        offsets.extend((start, position))
    if rest := text[position:].strip():
        raise SegcrfError(f"The tokens end before the text does, at {brief(rest, 40)}. Give tokens for all of it.")
    return offsets


def split_at(offsets: Offsets, ranges: Iterable[tuple[int, int]]) -> Offsets:
    """Split each token that an edge of one of the `ranges` falls inside."""
    result, done = make_offsets(), 0
    for edge in sorted({edge for pair in ranges for edge in pair}):
        index = bisect_left(offsets, edge)
        result += offsets[done:index]
        done = index
        if index % 2 and offsets[index] > edge:
            result.extend((edge, edge))
    return result + offsets[done:]
