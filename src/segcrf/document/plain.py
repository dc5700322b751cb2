"""Raw text as a model reads it: without its dress, and parted where its layout parts it."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from segcrf.document import breaks, dress
from segcrf.document.dress import Dress
from segcrf.document.offsets import Offsets, make_offsets
from segcrf.document.spans import LabelledRange

KINDS = dress.KINDS | breaks.KINDS

BREAK_TOKENS = {"tab": "→", "line": "↵", "paragraph": "¶"}
"""The token that stands for a break, for a model whose spans may cross it."""

_may_differ = re.compile(f"[{dress.SIGNS}{breaks.SIGNS}]").search
_PLAIN_BYTES = bytes(code for code in range(128) if not _may_differ(chr(code)))
# Fewer of a label's spans than either of these are more likely an annotator's slips.
_LEAST_SHARE, _FEWEST = 0.03, 3


@dataclass
class PlainText:
    """A text without its dress.

    Attributes:
        dress: What was taken from the `original`, in order.
        breaks: The position of each break, with the token that stands for it, or None if it ends a sentence.
    """

    original: str
    text: str
    dress: list[Dress]
    breaks: list[tuple[int, str | None]]

    def to_original(self, words: Offsets) -> tuple[Offsets, list[int]]:
        """Move tokens to the original, where dress between two is a token too. Also give each one's new index.

        The offsets are flat, so a position after an odd number of them is inside a token.
        """
        edges, places, done, shift = make_offsets(), list[int](), 0, 0
        for start, end, _, character in self.dress:
            before = bisect_right(words, start - shift, done)
            if before % 2 and words[before - 1] == start - shift and not character and before > done:
                before -= 1  # A token starts after the dress that leads it.
            if before > done:
                first = (len(edges) + 1) // 2
                places += range(first, first + (before + 1) // 2 - (done + 1) // 2)
                edges.extend([edge + shift for edge in words[done:before]])
            if not before % 2 and (length := len(self.original[start:end].rstrip())):
                edges.extend((start, start + length))
            done, shift = before, shift + end - start - len(character)
        first = (len(edges) + 1) // 2
        places += range(first, first + len(words) // 2 - (done + 1) // 2)
        edges.extend([edge + shift for edge in words[done:]])
        return edges, places

    def from_original(self, edges: Iterable[int]) -> Iterator[int]:
        """Move ascending positions of the original to this text."""
        waiting, shift = self.dress[::-1], 0
        for edge in edges:
            while waiting and waiting[-1].end <= edge:
                start, end, _, character = waiting.pop()
                shift += end - start - len(character)
            yield min(edge, waiting[-1].start + len(waiting[-1].plain) if waiting else edge) - shift

    def read(self, offsets: Offsets) -> tuple[list[str], list[float], list[int]]:
        """Spell any tokens of the original, leaving out those that are only dress or white space.

        Returns:
            The tokens; the index of each in `offsets`, which for a break's own token is half way between two; and
            the first token of each sentence.
        """
        tokens, places, starts = list[str](), list[float](), list[int]()
        edges, waiting = self.from_original(offsets), self.breaks[::-1]
        for index, (start, end) in enumerate(zip(edges, edges, strict=True)):
            if not (token := self.text[start:end].strip()):
                continue
            while waiting and waiting[-1][0] < start:
                if (sign := waiting.pop()[1]) is None:
                    starts.append(len(tokens))
                elif tokens:
                    tokens.append(sign)
                    places.append(index - 0.5)
            tokens.append(token)
            places.append(index)
        return tokens, places, starts


def undress(text: str, kept: Collection[str]) -> PlainText | None:
    """Give None for a text that is plain already. The `kept` kinds of dress stay, and spans may cross such breaks."""
    is_bare = text.isascii() and not text.encode().translate(None, _PLAIN_BYTES)  # A fifth of the search's time.
    if (is_bare or not _may_differ(text.strip())) and "    " not in text:
        return None
    found = [each for each in dress.find_dress(text) if each.kind not in kept]
    unwrapped, pieces, done = _without_wrapping(text, found), list[str](), 0
    for start, end, _, character in found:
        pieces += unwrapped[done:start], character
        done = end
    plain = "".join([*pieces, unwrapped[done:]])
    parts = [(place, BREAK_TOKENS[kind] if kind in kept else None) for place, kind in breaks.find_breaks(plain)]
    return PlainText(text, plain, found, parts)


def _without_wrapping(text: str, found: list[Dress]) -> str:
    """Between HTML's block tags, as in a browser, white space is never layout. This moves no offset."""
    blocks = [each for each in found if each.plain == "\u2029"]
    if len(blocks) < 2 or "<pre" in text.lower():
        return breaks.unwrap(breaks.tabulate(text))
    start, end = blocks[0].start, blocks[-1].start
    page = re.sub(r"[\t\r\n]", " ", text[start:end])
    return _without_wrapping(text[:start], []) + page + _without_wrapping(text[end:], [])


def kinds_in_spans(texts: Iterable[tuple[str, Sequence[LabelledRange]]]) -> frozenset[tuple[str, str]]:
    """Find what a model must see for itself, each with a label: the breaks that spans cross, and dress they lie in."""
    totals, counts = Counter[str](), Counter[tuple[str, str]]()
    for text, spans in texts:
        totals.update(label for _, _, label in spans)
        if spans and (plain := undress(text, ())):
            counts.update(_kinds_by_label(plain, spans))
    return frozenset(pair for pair, count in counts.items() if count >= max(_FEWEST, _LEAST_SHARE * totals[pair[1]]))


def _kinds_by_label(plain: PlainText, spans: Sequence[LabelledRange]) -> Iterator[tuple[str, str]]:
    hidden = [each for each in plain.dress if not each.plain.strip()]
    edges = sorted({edge for span in spans for edge in span[:2]})
    moved = dict(zip(edges, plain.from_original(edges), strict=True))
    for start, end, label in spans:
        words = plain.text[moved[start] : moved[end]].strip()
        kinds = {kind for _, kind in breaks.find_breaks(words)}
        for edge in start, end - 1:
            if (before := bisect_right(hidden, edge, key=lambda each: each.start)) and edge < hidden[before - 1].end:
                # A tag or an invisible character that was selected with a name is no part of it. `__init__` is whole.
                piece = hidden[before - 1]
                if not words or piece.kind == "emphasis" or piece.start < start or end < piece.end:
                    kinds.add(piece.kind)
        yield from ((kind, label) for kind in kinds)
