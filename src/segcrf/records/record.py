"""One unit of input, on its way from a reader to a writer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from segcrf.corpus.layout import Layout, Row
from segcrf.document import Document
from segcrf.document.spans import Span


class ColumnLines(NamedTuple):
    """The lines of a column file that a record came from.

    Attributes:
        lines: All since the record before, with blank lines and comments.
        rows: For each token, its cells.
        places: For each token, the index of its line in `lines`.
    """

    layout: Layout
    lines: list[str]
    rows: list[Row]
    places: list[int]


@dataclass(slots=True)
class Record:
    """What was read, and then what was found in it.

    Attributes:
        line: The number of its first line.
        fields: The input's own fields, to be kept.
        document: What to tag. None if there is an `error`, or for the lines after a column file's last token.
        error: Why it cannot be tagged, with its place.
        has_tokens_field: Whether the document's tokens came from the field `tokens`.
        gold: The input's own spans, where they were asked for and it has them.
    """

    line: int
    fields: dict[str, Any]
    document: Document | None = None
    error: str = ""
    columns: ColumnLines | None = None
    has_tokens_field: bool = False
    gold: Sequence[Span] | None = None
    spans: Sequence[Span] = ()
    alternatives: Sequence[tuple[float, Sequence[Span]]] | None = None

    @property
    def text(self) -> str:
        """The document's text; for a bad record, whatever best shows a person what it was."""
        if self.document is not None:
            return self.document.text
        texts = (self.fields.get(name) for name in ("text", "input"))
        return next((text for text in texts if isinstance(text, str) and text.strip()), self.error)


def without_overlaps(spans: Sequence[Span]) -> list[Span]:
    """Of sorted spans, drop any that overlaps an earlier one. At a threshold of 0.5, two may tie."""
    kept: list[Span] = []
    for span in spans:
        if not kept or kept[-1].end <= span.start:
            kept.append(span)
    return kept


def add_fields(kept: dict[str, Any], added: dict[str, Any]) -> dict[str, Any]:
    """Merge two sets of fields. A kept one that would be lost, such as gold `spans`, moves to `input_spans`."""
    if not kept:
        return added
    merged = kept | added
    for name in added:
        if name in kept and kept[name] != added[name]:
            spare = f"input_{name}"
            while spare in merged:
                spare = f"input_{spare}"
            merged[spare] = kept[name]
    return merged
