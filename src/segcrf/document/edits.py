"""A text with some ranges replaced, and where its offsets have gone."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

MASK = "█"
"""As a stand-in, this replaces each character but white space."""
_FRAGMENT_WORDS = 3


class Edit(NamedTuple):
    """What is to stand in for a range of code points."""

    start: int
    end: int
    stand_in: str


class Edited:
    """Applies `edits`, which are in order and apart.

    Args:
        edges: Offsets that must survive, such as those of tokens. An edit is cut there, and each part has the stand-in.
    """

    def __init__(self, text: str, edits: Iterable[Edit], edges: Iterable[int] = ()) -> None:
        pieces, self._ends, self._shifts = list[str](), [0], [0]
        for start, end, stand_in in _cut(text, edits, sorted(edges)):
            written = re.sub(r"\S", MASK, text[start:end]) if stand_in == MASK else stand_in
            pieces += text[self._ends[-1] : start], written
            self._ends.append(end)
            self._shifts.append(self._shifts[-1] + len(written) - (end - start))
        self.text = "".join([*pieces, text[self._ends[-1] :]])

    def move(self, offset: int) -> int:
        """Find one of the `edges` in the new text."""
        return offset + self._shifts[bisect_right(self._ends, offset) - 1]


def is_fragment(text: str) -> bool:
    """Whether this is a few words or numbers, none of them written as a name is, such as `in progress` or a date."""
    return len(words := text.split(maxsplit=_FRAGMENT_WORDS)) <= _FRAGMENT_WORDS and not any(map(may_be_a_name, words))


def may_be_a_name(word: str) -> bool:
    return not word.islower() and any(map(str.isalpha, word)) and not any(map(str.isdigit, word))


def _cut(text: str, edits: Iterable[Edit], edges: Sequence[int]) -> Iterator[Edit]:
    for first, last, stand_in in edits:
        for start, end in pairwise([first, *edges[bisect_right(edges, first) : bisect_left(edges, last)], last]):
            if (part := text[start:end]).strip():
                yield Edit(end - len(part.lstrip()), start + len(part.rstrip()), stand_in)
