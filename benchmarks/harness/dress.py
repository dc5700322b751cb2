"""Dressing a text as it arrives from web pages, chat and PDFs. It shares no rule with segcrf's tokeniser."""

import re
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate

from segcrf import Document

Change = tuple[int, int, str]
"""A range of the text, and what is put in its place."""

_LONG_WORD = re.compile(r"[^\W\d_]{7,}")
_NAMES_A_TEXT = 5


def apply(document: Document, changes: Iterable[Change]) -> Document:
    """Change a text, and move its spans. What is put in at a span's edge stays outside it."""
    text, changes = document.text, sorted(changes)
    spans = [
        (
            start + sum(len(new) - (last - first) for first, last, new in changes if last <= start),
            end + sum(len(new) - (last - first) for first, last, new in changes if first < end),
            label,
        )
        for start, end, label, *_ in document.spans
    ]
    for first, last, new in reversed(changes):
        text = text[:first] + new + text[last:]
    return Document.from_text(text, spans)


def around_names(before: str, after: str) -> Callable[[Document], Iterator[Change]]:
    def changes(document: Document) -> Iterator[Change]:
        for span in document.spans:
            yield from ((span.start, span.start, before), (span.end, span.end, after))

    return changes


def inside_long_words(new: str) -> Callable[[Document], Iterator[Change]]:
    def changes(document: Document) -> Iterator[Change]:
        middles = ((match.start() + match.end()) // 2 for match in _LONG_WORD.finditer(document.text))
        return ((middle, middle, new) for middle in middles)

    return changes


def replaced(pattern: str, new: Callable[[str], str]) -> Callable[[Document], Iterator[Change]]:
    return lambda document: ((*match.span(), new(match[0])) for match in re.finditer(pattern, document.text))


def wrapped(document: Document) -> Iterator[Change]:
    lines = textwrap.wrap(document.text, 72, break_long_words=False, break_on_hyphens=False)
    return ((end - 1, end, "\n") for end in accumulate(len(line) + 1 for line in lines[:-1]))


def run_on_after_names(document: Document) -> Iterator[Change]:
    stops = (span.end for span in document.spans if document.text.startswith(". ", span.end))
    return ((stop + 1, stop + 2, "") for stop in stops)


DRESSES = {
    "Wrapped at 72 columns": wrapped,
    "Names in `<b>`": around_names("<b>", "</b>"),
    "Names in `**`": around_names("**", "**"),
    "Names in Markdown links": around_names("[", "](https://example.org/a_b)"),
    "Names in `_`": around_names("_", "_"),
    "`&`, `'` and `\"` as HTML entities": replaced("[&'\"]", {"&": "&amp;", "'": "&#39;", '"': "&quot;"}.__getitem__),
    "U+200C after names": around_names("", "\u200c"),
    "U+200B inside long words": inside_long_words("\u200b"),
    "A soft hyphen inside long words": inside_long_words("\xad"),
    "A hyphen and a line break inside long words": inside_long_words("-\n"),
    "No space after a full stop that follows a name": run_on_after_names,
    "U+02BC in `'s`": replaced(r"'(?=s\b)", lambda _: "\u02bc"),
    "`¹` after names": around_names("", "¹"),
}
SEPARATORS = {"commas": ", ", "lines": "\n", "blank lines": "\n\n", "tabs": "\t"}


def lists_of_names(documents: Sequence[Document], separator: str) -> Iterator[Document]:
    """Make texts of nothing but five names, in the corpus's order."""
    names = [span for document in documents for span in document.spans]
    for first in range(0, len(names), _NAMES_A_TEXT):
        group = names[first : first + _NAMES_A_TEXT]
        starts = accumulate((len(name.text) + len(separator) for name in group), initial=0)
        spans = [(start, start + len(name.text), name.label) for start, name in zip(starts, group, strict=False)]
        yield Document.from_text(separator.join(name.text for name in group), spans)
