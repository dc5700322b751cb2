"""The other places in a text that give a hidden name away."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from segcrf.document.characters import UNSPACED, WORD, simplify
from segcrf.document.dress import find_dress

_WORDS = re.compile(rf"{re.escape(UNSPACED)}|{WORD}+")
_LONGEST_NAME = 12
# Each capitalised word of a name this probable is a name too, as `Voss` is of `Mira Voss`.
SURE = 0.5
# Within markup: all that is not the value of an attribute, a comment's or a script's text, or a link's address.
_SYNTAX = re.compile(r"""(?i:<(?:!doctype|\?xml)[^<>]*)|</?[\w:-]+|<!--|-->|[\w:.-]{1,200}=|[<>"'()\[\]]""")


class Hidden(NamedTuple):
    """A range to hide, in code points."""

    start: int
    end: int
    label: str
    probability: float


class Names:
    """What is hidden in some texts, to be found again in any."""

    def __init__(self) -> None:
        self._names: dict[tuple[str, ...], Hidden] = {}
        self._firsts: set[str] = set()
        self._parts: dict[str, Hidden] = {}

    def add(self, text: str, hidden: Iterable[Hidden]) -> None:
        for each in hidden:
            own = [word for word, _, _ in words(text[each.start : each.end])]
            if 0 < len(own) <= _LONGEST_NAME:
                self._names.setdefault(tuple(map(str.casefold, own)), each)
                self._firsts.add(own[0].casefold())
            if each.probability >= SURE:
                parts = (word for word in own if len(word) > 1 and word[0].isupper())
                self._parts |= {form: each for word in parts for form in (word, word.upper())}

    def echoes(self, text: str) -> Iterator[Hidden]:
        """Find each name's words, in any case and whatever parts them: `mira.voss` repeats `Mira Voss`.

        It yields one range for each word.
        """
        found = words(text) if self._names or self._parts else []
        folded = [word.casefold() for word, _, _ in found]
        for index, (word, start, end) in enumerate(found):
            if part := self._parts.get(word):
                yield part._replace(start=start, end=end)
            if folded[index] in self._firsts:
                for last in range(index + 1, min(index + _LONGEST_NAME, len(found)) + 1):
                    if name := self._names.get(tuple(folded[index:last])):
                        yield from (name._replace(start=start, end=end) for _, start, end in found[index:last])


def backstage(text: str) -> str:
    """What its markup holds, which a model does not read, at the same offsets. Line breaks stand for all the rest."""
    pieces, done = list[str](), 0
    for start, end, kind, _ in find_dress(text):
        if kind in ("markup", "link"):
            pieces += "\n" * (start - done), _SYNTAX.sub(lambda found: "\n" * len(found[0]), text[start:end])
            done = end
    return "".join(pieces)


def around_markup(text: str, hidden: list[Hidden]) -> Iterator[Hidden]:
    """Cut out of these, which are in order and apart, the names and punctuation of tags: `Li` must not take `<li>`."""
    dress = (piece for piece in (find_dress(text) if hidden else ()) if piece.kind in ("markup", "link"))
    edges = [edge for piece in dress for found in _SYNTAX.finditer(text, *piece[:2]) for edge in found.span()]
    for each in hidden:
        first, last = bisect_right(edges, each.start), bisect_left(edges, each.end)
        # An odd number of edges before a part puts it inside the syntax.
        for before, (start, end) in enumerate(pairwise([each.start, *edges[first:last], each.end]), first):
            if before % 2 == 0 and text[start:end].strip():
                yield each._replace(start=start, end=end)


def words(text: str) -> list[tuple[str, int, int]]:
    return [(text[slice(*found.span())], *found.span()) for found in _WORDS.finditer(simplify(text))]
