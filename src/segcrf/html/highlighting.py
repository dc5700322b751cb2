"""A text with its spans highlighted."""

import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from markupsafe import Markup

from segcrf.document.nesting import apart, holds, outer_first, uncrossed, with_parents
from segcrf.document.spans import Span
from segcrf.errors import SegcrfError
from segcrf.html.markup import asset, element
from segcrf.html.palette import Palette

_SPANS_IN_A_BLOCK = 300
_LETTER_REACH = 100
_STRONG_DIRECTIONS = {"L": "ltr", "R": "rtl", "AL": "rtl"}
_ROUNDING = 0.001


class _Group(NamedTuple):
    """A span that is highlighted, those that are highlighted inside it, and the less likely ones that these exclude."""

    span: Span
    inner: list[Span]
    rivals: list[Span]


class _Fragment(str):
    """HTML that a notebook displays. It is not `Markup`, which would escape any string that a caller adds to it."""

    __slots__ = ()

    def _repr_html_(self) -> str:
        return str(self)


def highlight(text: str, spans: Iterable[Span], *, labels: Iterable[str] = (), nested: bool | None = None) -> str:
    """Give an HTML fragment, styles included, that shows each span's label and probability. Jupyter displays it.

    Nested spans are drawn one inside the other. Of others that overlap, the likeliest is highlighted and the rest are
    listed after it.

    Args:
        labels: Those whose colours must be kept apart, such as `tagger.labels`. Otherwise a name alone decides.
        nested: Whether a span inside another is nested, and not its alternative. By default it is, if the
            probabilities of any such pair add up to more than 1.
    """
    spans = list(spans)
    marked = marked_text(text, spans, Palette(labels), nested=_show_nesting(spans) if nested is None else nested)
    return _Fragment(element("style", asset("spans.css")) + marked)


def _show_nesting(spans: Iterable[Span]) -> bool:
    return any(
        holds(outer, span) and outer.probability + span.probability > 1 + _ROUNDING
        for span, around in with_parents(sorted(spans, key=outer_first))
        for outer in around
    )


def marked_text(
    text: str,
    spans: Iterable[Span],
    palette: Palette,
    *,
    probabilities: bool = True,
    excerpt: slice = slice(None),
    nested: bool = False,
) -> Markup:
    """Mark the spans in a text, or in an excerpt that holds them all."""

    def labelled(tag: str, span: Span, *content: str, **attributes: str) -> Markup:
        label = element("small", element("bdi", span.label), f" {span.probability:.2f}" if probabilities else "")
        return element(tag, content, label, style=palette.style(span.label), **attributes)

    def mark(spans: Sequence[Span]) -> Markup:
        """Draw the first around the others, from the inside out."""
        drawn: list[tuple[Span, Markup]] = []
        for span in reversed(spans):
            parts, start = list[str](), span.start
            while drawn and drawn[-1][0].start < span.end:
                inner, markup = drawn.pop()
                parts += text[start : inner.start], markup
                start = inner.end
            parts.append(text[start : span.end])
            drawn.append((span, labelled("mark", span, *parts, data_last_letter=_last_letter(text, span.end))))
        return drawn[0][1]

    def marked(start: int, end: int, groups: Iterable[_Group]) -> Iterator[str]:
        for span, inner, rivals in groups:
            yield text[start : span.start]
            yield mark([span, *inner])
            yield from (labelled("span", rival, "or ", element("bdi", rival.text), class_="rival") for rival in rivals)
            start = span.end
        yield text[start:end]

    blocks = list(_blocks(text, _choose(text, spans, nested), *excerpt.indices(len(text))[:2]))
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
    for group in groups:
        span = group.span
        if len(block) >= _SPANS_IN_A_BLOCK:
            line_start = text.rfind("\n", block[-1].span.end, span.start) + 1
            if line_start or len(block) >= 2 * _SPANS_IN_A_BLOCK:
                cut = line_start or span.start
                yield start, cut, block
                start, block = cut, []
        block.append(group)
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


def _choose(text: str, spans: Iterable[Span], nested: bool) -> list[_Group]:
    """Pick spans that can stand together, likeliest first. Give them in order, with the others that they shut out."""
    likeliest = sorted(spans, key=lambda span: -span.probability)
    for span in likeliest:
        if not 0 <= span.start < span.end <= len(text) or text[span.start : span.end] != span.text:
            raise SegcrfError(f"The text does not have {span.text!r} at {span.start}-{span.end}. Give its own spans.")
    chosen, groups = uncrossed(likeliest) if nested else apart(likeliest), list[_Group]()
    for span, around in with_parents(chosen):
        if around:
            groups[-1].inner.append(span)
        else:
            groups.append(_Group(span, [], []))
    drawn = set(map(id, chosen))
    for rival in (span for span in likeliest if id(span) not in drawn):
        groups[bisect_right(groups, rival.start, key=lambda group: group.span.end)].rivals.append(rival)
    return groups
