"""From a text and its spans, as an annotation tool saved them, to a `Document`."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from reprlib import repr as brief
from typing import Any, NamedTuple

from segcrf.corpus.context import Context, Entry
from segcrf.corpus.offsets import COUNTINGS, Counting, to_code_points
from segcrf.corpus.report import Place, Repair
from segcrf.document import Offsets, checks
from segcrf.document.document import Document, trim_span
from segcrf.document.offsets import align, split_at
from segcrf.document.spans import LabelledRange
from segcrf.errors import SegcrfError


class Annotation(NamedTuple):
    """A span as it was saved, with the text that it claims to cover if the format has that."""

    start: int
    end: int
    label: str
    quote: str | None = None


@dataclass
class Draft:
    """A record's parts, not yet checked.

    Attributes:
        counted_in: What the offsets count unless the user says otherwise, `codepoints` or `utf16`; or `tokens` if
            they were worked out from token indices, which leaves nothing to say.
    """

    text: str
    annotations: list[Annotation]
    counted_in: str = "codepoints"
    tokens: Sequence[str] | None = None
    sentence_starts: Any = ()
    features: Any = None
    annotated_labels: Any = None
    fields: Mapping[str, object] = field(default_factory=dict)


def finish(draft: Draft, place: Place, context: Context) -> Entry:
    """Repair what has only one meaning, counting each repair, and refuse the rest."""
    offsets = None if draft.tokens is None else align(draft.text, checks.check_tokens(draft.tokens))
    spans = checks.check_ranges(_recount(draft, place, context), len(draft.text), in_tokens=False)
    spans = _trim(draft.text, context.select(spans), offsets, place, context)
    spans = _separate(draft.text, spans, place, context)
    if offsets is not None and spans:
        _split_tokens(draft, offsets, spans, place, context)
    looked_for = checks.check_labels(draft.annotated_labels)
    if looked_for is not None and context.wanted_labels:
        looked_for &= context.wanted_labels
    document = Document.from_text(
        draft.text,
        spans,
        annotated_labels=looked_for,
        tokens=draft.tokens,
        sentence_starts=draft.sentence_starts,
        features=draft.features,
    )
    return Entry(document, place, bool(draft.annotations), draft.fields)


def _recount(draft: Draft, place: Place, context: Context) -> list[LabelledRange]:
    """Put the spans in code points, by the expected way of counting or else the one that their quotes prove."""
    given = None if draft.counted_in == "tokens" else context.options.offsets
    expected = Counting(utf16=(given or draft.counted_in) == "utf16")
    quoted = any(annotation.quote is not None for annotation in draft.annotations)
    for counting in (expected, *COUNTINGS) if quoted else (expected,):
        spans = _convert(draft, counting)
        if None not in spans:
            break
    else:
        raise SegcrfError(_explain(draft.text, draft.annotations[_convert(draft, expected).index(None)], expected))
    if counting != expected:
        moved = sum(new != old for new, old in zip(spans, _convert(draft, expected), strict=True))
        context.report.note(Repair.RECOUNTED_OFFSETS, place, moved)
    elif expected.utf16 and given is None:
        moved = sum(new != old[:3] for new, old in zip(spans, draft.annotations, strict=True))
        context.report.note(Repair.UTF16_OFFSETS, place, moved)
    return [span for span in spans if span]


def _convert(draft: Draft, counting: Counting) -> list[LabelledRange | None]:
    """Give each span in code points, or None if it cannot have been counted in this way."""
    edges = to_code_points(draft.text, (edge for span in draft.annotations for edge in span[:2]), counting)
    return [
        (start, end, label)
        if start is not None and end is not None and (quote is None or _agrees(draft.text[start:end], quote))
        else None
        for start, end, (_, _, label, quote) in zip(edges[::2], edges[1::2], draft.annotations, strict=True)
    ]


def _agrees(covered: str, quote: str) -> bool:
    # In a quote, brat writes a line break as a space, and Label Studio as a backslash and an n.
    return covered.split() in (quote.split(), quote.replace("\\n", "\n").split())


def _explain(text: str, annotation: Annotation, counting: Counting) -> str:
    start, end = to_code_points(text, annotation[:2], counting)
    if start is None or end is None:
        return f"The span {annotation[:3]} cuts a character in UTF-16 units. Try --offsets codepoints."
    checks.check_ranges([(start, end, annotation.label)], len(text), in_tokens=False)
    return (
        f"The span {annotation[:3]} quotes {brief(annotation.quote)}, but its offsets give {brief(text[start:end])}. "
        "Correct the offsets, or restore the text that was annotated."
    )


def _trim(
    text: str, spans: list[LabelledRange], offsets: "Offsets | None", place: Place, context: Context
) -> list[LabelledRange]:
    """Drop white space at the edges of each span, unless it is a given token."""
    starts, ends = (set(offsets[::2]), set(offsets[1::2])) if offsets and spans else ((), ())
    trimmed = []
    for start, end, label in spans:
        if (text[start].isspace() or text[end - 1].isspace()) and not (start in starts and end in ends):
            start, end, _ = trim_span(text, (start, end, label))
            context.report.note(Repair.TRIMMED_SPANS, place)
        trimmed.append((start, end, label))
    return trimmed


def _separate(text: str, spans: list[LabelledRange], place: Place, context: Context) -> list[LabelledRange]:
    distinct = list(dict.fromkeys(spans))
    context.report.note(Repair.DUPLICATE_SPANS, place, len(spans) - len(distinct))
    clash = next((pair for pair in pairwise(sorted(distinct)) if pair[1][0] < pair[0][1]), None)
    if clash is None:
        return distinct
    if context.options.overlaps == "error":
        first, second = (f"{label} {start}-{end} {brief(text[start:end])}" for start, end, label in clash)
        raise SegcrfError(
            f"The spans {first} and {second} overlap. Pass --overlaps longest to keep the longer, "
            "or choose labels with --labels."
        )
    kept, taken = [], bytearray(len(text))
    for start, end, label in sorted(distinct, key=lambda span: (span[0] - span[1], span[0])):
        if not (taken[start] or taken[end - 1]):  # No span that was kept is short enough to lie between the two.
            taken[start:end] = b"\1" * (end - start)
            kept.append((start, end, label))
    context.report.note(Repair.OVERLAPPING_SPANS, place, len(distinct) - len(kept))
    return kept


def _split_tokens(draft: Draft, offsets: Offsets, spans: list[LabelledRange], place: Place, context: Context) -> None:
    """Split the given tokens that a span's edge falls inside. Each piece has its token's features."""
    pieces = split_at(offsets, (span[:2] for span in spans))
    if len(pieces) == len(offsets):
        return
    length, token_starts = len(offsets) // 2, offsets[::2]
    parents = [bisect_right(token_starts, start) - 1 for start in pieces[::2]]
    context.report.note(Repair.SPLIT_TOKENS, place, len({a for a, b in pairwise(parents) if a == b}))
    draft.tokens = [draft.text[start:end] for start, end in zip(pieces[::2], pieces[1::2], strict=True)]
    sentence_starts = checks.check_sentence_starts(draft.sentence_starts, length, ())
    draft.sentence_starts = [bisect_right(parents, start - 1) for start in sentence_starts]
    if features := checks.check_features(draft.features, length):
        draft.features = [features[parent] for parent in parents]
