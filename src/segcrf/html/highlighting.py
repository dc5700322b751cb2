"""A text with its spans highlighted."""

import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from typing import TypeAlias

from markupsafe import Markup

from segcrf.document.spans import Span
from segcrf.errors import SegcrfError
from segcrf.html.markup import asset, element
from segcrf.html.palette import Palette

_SPANS_IN_A_BLOCK = 300
_LETTER_REACH = 100
_STRONG_DIRECTIONS = {"L": "ltr", "R": "rtl", "AL": "rtl"}

_Group: TypeAlias = tuple[Span, list[Span]]
"""A span that is highlighted, and the less likely ones that overlap it."""


class _Fragment(str):
    """HTML that a notebook displays. It is not `Markup`, which would escape any string that a caller adds to it."""

    __slots__ = ()

    def _repr_html_(self) -> str:
        return str(self)


def highlight(text: str, spans: Iterable[Span], *, labels: Iterable[str] = ()) -> str:
    """Give an HTML fragment, styles included, that shows each span's label and probability. Jupyter displays it.

    Of spans that overlap, the likeliest is highlighted and the others are listed after it.

    Args:
        labels: Those whose colours must be kept apart, such as `tagger.labels`. Otherwise a name alone decides.
    """
    return _Fragment(element("style", asset("spans.css")) + marked_text(text, spans, Palette(labels)))


def marked_text(
    text: str, spans: Iterable[Span], palette: Palette, *, probabilities: bool = True, excerpt: slice = slice(None)
) -> Markup:
    """Mark the spans in a text, or in an excerpt that holds them all."""

    def labelled(tag: str, span: Span, *content: str, **attributes: str) -> Markup:
        label = element("small", element("bdi", span.label), f" {span.probability:.2f}" if probabilities else "")
        return element(tag, content, label, style=palette.style(span.label), **attributes)

    def marked(start: int, end: int, groups: Iterable[_Group]) -> Iterator[str]:
        for span, rivals in groups:
            yield text[start : span.start]
            yield labelled("mark", span, span.text, data_last_letter=_last_letter(text, span.end))
            yield from (labelled("span", rival, "or ", element("bdi", rival.text), class_="rival") for rival in rivals)
            start = span.end
        yield text[start:end]

    blocks = list(_blocks(text, _choose(text, spans), *excerpt.indices(len(text))[:2]))
    if len(blocks) == 1:
        content = marked(*blocks[0])
    else:
        content = (element("div", marked(*block), **_continuation(text, block[0])) for block in blocks)
    return element("div", content, class_="segcrf-text", dir="auto", **_continuation(text, blocks[0][0]))


def _blocks(text: str, groups: Iterable[_Group], start: int, end: int) -> Iterator[tuple[int, int, list[_Group]]]:
    """Cut a range into ranges with their spans, between lines if it can.

    A browser's time to lay out a block grows faster than its spans, and it can skip a block that is out of sight.
    """
    block: list[_Group] = []
    for span, rivals in groups:
        if len(block) >= _SPANS_IN_A_BLOCK:
            line_start = text.rfind("\n", block[-1][0].end, span.start) + 1
            if line_start or len(block) >= 2 * _SPANS_IN_A_BLOCK:
                cut = line_start or span.start
                yield start, cut, block
                start, block = cut, []
        block.append((span, rivals))
    yield start, end, block


def _continuation(text: str, position: int) -> dict[str, str]:
    """Give the attribute that makes a part of a line run in the direction of the line's first letter."""
    line_start = text.rfind("\n", 0, position) + 1
    for character in text[line_start : min(line_start + _LETTER_REACH, position)]:
        if direction := _STRONG_DIRECTIONS.get(unicodedata.bidirectional(character)):
            return {"data_continues": direction}
    return {}


def _last_letter(text: str, end: int) -> str:
    """Give the letter whose direction the word or number before `end` has. Punctuation has none of its own."""
    if unicodedata.category(text[end - 1])[0] not in "LMN":
        return ""
    line = text[max(end - _LETTER_REACH, 0) : end].rpartition("\n")[2]
    return next(filter(str.isalpha, reversed(line)), "")


def _choose(text: str, spans: Iterable[Span]) -> list[_Group]:
    """Pick spans that do not overlap, likeliest first. Give them in order, each with the others that it shut out."""
    taken: set[int] = set()
    chosen, rivals = [], []
    for span in sorted(spans, key=lambda span: -span.probability):
        if not 0 <= span.start < span.end <= len(text) or text[span.start : span.end] != span.text:
            raise SegcrfError(f"The text does not have {span.text!r} at {span.start}-{span.end}. Give its own spans.")
        if taken.isdisjoint(offsets := range(span.start, span.end)):
            taken.update(offsets)
            chosen.append(span)
        else:
            rivals.append(span)
    groups: list[_Group] = [(span, []) for span in sorted(chosen)]
    for rival in rivals:
        groups[bisect_right(groups, rival.start, key=lambda group: group[0].end)][1].append(rival)
    return groups
