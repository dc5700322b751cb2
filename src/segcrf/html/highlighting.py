"""A text with its spans highlighted."""

from bisect import bisect_right
from collections.abc import Iterable

from markupsafe import Markup

from segcrf.document.spans import Span
from segcrf.errors import SegcrfError
from segcrf.html.markup import asset, element

_GOLDEN_ANGLE = 137.5


class Palette:
    """Gives each label a hue as far as may be from those before it."""

    def __init__(self, labels: Iterable[str] = ()) -> None:
        self._indices = {label: index for index, label in enumerate(dict.fromkeys(labels))}

    def style(self, label: str) -> str:
        index = self._indices.setdefault(label, len(self._indices))
        return f"--hue:{(210 + index * _GOLDEN_ANGLE) % 360:.0f}"


class _Fragment(str):
    """HTML that a notebook displays. It is not `Markup`, which would escape any string that a caller adds to it."""

    __slots__ = ()

    def _repr_html_(self) -> str:
        return str(self)


def highlight(text: str, spans: Iterable[Span], *, labels: Iterable[str] = ()) -> str:
    """Give an HTML fragment, styles included, that shows each span's label and probability. Jupyter displays it.

    Of spans that overlap, the likeliest is highlighted and the others are listed after it.

    Args:
        labels: All that may occur, such as `tagger.labels`, so that a label has the same colour in every text.
    """
    return _Fragment(element("style", asset("spans.css")) + marked_text(text, spans, Palette(labels)))


def marked_text(text: str, spans: Iterable[Span], palette: Palette, *, probabilities: bool = True) -> Markup:
    def label(span: Span) -> Markup:
        probability = f" {span.probability:.2f}" if probabilities else ""
        return element("small", element("bdi", span.label), probability)

    parts: list[str] = []
    position = 0
    for span, rivals in _choose(text, spans):
        parts += text[position : span.start], element("mark", span.text, label(span), style=palette.style(span.label))
        for rival in rivals:
            quoted = element("bdi", rival.text)
            parts.append(element("span", "or ", quoted, label(rival), class_="rival", style=palette.style(rival.label)))
        position = span.end
    return element("div", parts, text[position:], class_="segcrf-text", dir="auto")


def _choose(text: str, spans: Iterable[Span]) -> list[tuple[Span, list[Span]]]:
    """Pick spans that do not overlap, likeliest first. Give them in order, each with the others that it shut out."""
    taken = bytearray(len(text))
    chosen, rivals = [], []
    for span in sorted(spans, key=lambda span: -span.probability):
        if not 0 <= span.start < span.end <= len(text) or text[span.start : span.end] != span.text:
            raise SegcrfError(f"The text does not have {span.text!r} at {span.start}-{span.end}. Give its own spans.")
        if taken.find(1, span.start, span.end) < 0:
            taken[span.start : span.end] = b"\1" * len(span.text)
            chosen.append(span)
        else:
            rivals.append(span)
    groups: list[tuple[Span, list[Span]]] = [(span, []) for span in sorted(chosen)]
    for rival in rivals:
        groups[bisect_right(groups, rival.start, key=lambda group: group[0].end)][1].append(rival)
    return groups
