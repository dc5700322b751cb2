"""From labels as they were saved to a document's spans: repair what has only one meaning, and refuse the rest."""

import logging
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import chain, pairwise

from segcrf.document import Document, checks
from segcrf.document.document import trim_span
from segcrf.document.nesting import apart, first_crossing, outer_first, uncrossed
from segcrf.document.offsets import split_at, tokens_at
from segcrf.document.schemes import OUTSIDE, spans_from_tags
from segcrf.document.spans import LabelledRange
from segcrf.document.tags import EACH_TOKEN, TagError, read_tags
from segcrf.errors import SegcrfError, brief
from segcrf.formats.offsets import COUNTINGS, GRAPHEMES, Counting, cuts_a_word, to_code_points
from segcrf.formats.options import ReadOptions, split_names
from segcrf.formats.record import Annotation, Labels, Place, Record, located
from segcrf.formats.report import Repair, Report
from segcrf.formats.source import Reading

logger = logging.getLogger(__name__)

OFFERED_LABELS = "suggested_labels"
"""The field in which `suggest` names the labels of its model."""

MISTYPED = Repair("mistyped_tags", "Mistyped tags, read as they were meant")
TRIMMED = Repair("trimmed_spans", "Spans trimmed of white space at an edge")
DUPLICATE = Repair("duplicate_spans", "Spans given twice, and kept once")
OVERLAPPING = Repair("overlapping_spans", "Spans dropped because they overlap a longer one")
SPLIT = Repair("split_tokens", "Given tokens split where a span starts or ends inside them")
RECOUNTED = Repair(
    "recounted_offsets", "Spans moved to their quoted text, since their offsets count UTF-16 units or CRLF differently"
)
UTF16 = Repair(
    "utf16_offsets",
    "Spans moved because Doccano counts UTF-16 units; if it did not, pass --offsets codepoints or --offsets graphemes",
)
_MAY_COUNT_GRAPHEMES = Repair("", "Records whose spans fit their words only with --offsets graphemes")
_FAULTS = {
    "error": "overlap. Pass --overlaps longest to keep the longer",
    "nest": "cross. Pass --overlaps uncross to keep the longer, or --overlaps longest to drop all inner spans too",
}


class Labeller:
    """Parses the labels of one file. What a tag means is decided from all the tags that it has been given."""

    def __init__(self, reading: Reading) -> None:
        self._options, self._report = reading.options, reading.report
        self._wanted = frozenset(split_names(self._options.labels))
        self._renaming = self._options.renaming
        self._written: set[str] = set()  # The file's labels, as it has them.
        self._counts: Counter[str] = Counter()
        self._clean: dict[str, str] = {}

    def label(self, records: Sequence[Record]) -> list[tuple[Record, Document]]:
        """Fill in `gold` and `is_marked`, and give each record that has labels with its labelled document."""
        labelled = []
        for record in records:
            with located(record.place):
                if labels := record.labels(record) if callable(record.labels) else record.labels:
                    labels.looked_for = checks.check_labels(labels.looked_for)
                    self._written.update(labels.looked_for or (), (span.label for span in labels.annotations))
                    labelled.append((record, labels))
        counts = self._counts + Counter(
            tag for _, labels in labelled for layer in labels.layers for tag in layer if tag
        )
        if len(counts) > len(self._counts):
            self._read_tags(counts, labelled)
        self._counts = counts
        return [(record, self._apply(record, labels)) for record, labels in labelled]

    def _read_tags(self, written: Counter[str], labelled: list[tuple[Record, Labels]]) -> None:
        def place_of(tag: object) -> Place:
            for record, labels in labelled:
                for row, each in chain.from_iterable(map(enumerate, labels.layers)):
                    if tag in (each, named.get(each)):
                        return record.place_of(labels.positions[row] if labels.positions else row)
            return labelled[0][0].place

        options, file = self._options, labelled[0][0].place.file
        named: dict[str, str] = {}
        counts: Counter[str] = Counter()
        try:
            for tag in written:
                named[tag] = name_number(tag, options)
                counts[named[tag]] += written[tag]
            reading = read_tags(counts, EACH_TOKEN if options.each_token else None)
        except TagError as error:
            raise SegcrfError(f"{place_of(error.tag)}: {error}") from None
        if mistyped := [tag for tag in written if named[tag] in reading.repairs and tag not in self._clean]:
            logger.warning("%s: %s", file, reading.warning)
            self._report.note(MISTYPED, place_of(mistyped[0]), sum(map(written.__getitem__, mistyped)))
        is_expected = self._counts or self._wanted or options.label_names
        if reading.is_plain and OUTSIDE not in reading.clean.values() and not is_expected:
            logger.warning(
                "%s: no tag is O, so every token is in a span, with labels such as %s. If one of them means no span, "
                "name the others in --labels. If each token is a span of its own, pass --each-token. "
                "If they are not labels, see --columns.",
                *(file, ", ".join(brief(tag) for tag, _ in counts.most_common(4))),
            )
        self._clean = {"": OUTSIDE} | {tag: reading.clean[name] for tag, name in named.items()}
        self._written.update(tag[2:] for tag in reading.clean.values() if tag != OUTSIDE)

    def _apply(self, record: Record, labels: Labels) -> Document:
        document, place = record.document, record.place
        with located(place):
            spans = self._from_tags(document, labels) if labels.tags else self._recount(document.text, labels, place)
            self._report.labels.update(label for _, _, label in spans)
            renamed = [(start, end, self._renaming.get(label, label)) for start, end, label in spans]
            spans = checks.check_ranges(renamed, len(document.text), in_tokens=False)
            record.is_marked = bool(spans)
            looked_for = labels.looked_for
            if looked_for is None and (offered := _offered_labels(record)):  # An annotator may have added others.
                looked_for = frozenset(offered | self._written)
            looked_for = looked_for and self._rename_looked_for(looked_for)
            if self._wanted:
                spans = [span for span in spans if span[2] in self._wanted]
                looked_for = looked_for and looked_for & self._wanted
            if labels.inner_tags or not labels.tags:
                spans = self._separate(document.text, self._trim(document, spans, place), place)
            document = _with_spans(document, spans, looked_for, place, self._report)
        record.gold = document.marks
        return document

    def _rename_looked_for(self, labels: frozenset[str]) -> frozenset[str]:
        """Where several of the file's labels become one, that was looked for only if all of them were."""
        kept, unknown = ({self._renaming.get(each, each) for each in part} for part in (labels, self._written - labels))
        return frozenset(kept - unknown)

    def _from_tags(self, document: Document, labels: Labels) -> list[LabelledRange]:
        offsets, positions = document.offsets, labels.positions or range(len(labels.tags) + 1)
        return [
            (offsets[2 * positions[start]], offsets[2 * positions[end] - 1], label)
            for layer in labels.layers
            for start, end, label in spans_from_tags([self._clean[tag] for tag in layer])
            if positions[start] < positions[end]
        ]

    def _recount(self, text: str, labels: Labels, place: Place) -> list[LabelledRange]:
        """Put the spans in code points, by the expected way of counting or else the one that their quotes prove."""
        given, annotations = labels.counted_in and self._options.offsets, labels.annotations
        expected = Counting(given or labels.counted_in or "codepoints")
        spans = as_expected = _convert(text, annotations, expected)
        if None in spans and any(annotation.quote is not None for annotation in annotations):
            others = (_convert(text, annotations, counting) for counting in COUNTINGS)
            spans = next((other for other in others if None not in other), spans)
        if None in spans:
            raise SegcrfError(_explain(text, annotations[spans.index(None)], expected))
        self._report.note(RECOUNTED, place, sum(new != old for new, old in zip(spans, as_expected, strict=True)))
        if expected.unit == "utf16" and not given:
            self._report.note(UTF16, place, sum(new != old[:3] for new, old in zip(spans, annotations, strict=True)))
            if _is_ragged(text, spans) and not _is_ragged(text, _convert(text, annotations, GRAPHEMES)):
                self._report.note(_MAY_COUNT_GRAPHEMES, place)
        return [span for span in spans if span]

    def _trim(self, document: Document, spans: list[LabelledRange], place: Place) -> list[LabelledRange]:
        """Drop white space at the edges of each span, unless it is a given token."""
        text, offsets = document.text, document.offsets if document.has_tokens and spans else ()
        starts, ends = set(offsets[::2]), set(offsets[1::2])
        trimmed = [span if span[0] in starts and span[1] in ends else trim_span(text, span) for span in spans]
        self._report.note(TRIMMED, place, sum(new != old for new, old in zip(trimmed, spans, strict=True)))
        return trimmed

    def _separate(self, text: str, spans: list[LabelledRange], place: Place) -> list[LabelledRange]:
        distinct, overlaps = list(dict.fromkeys(spans)), self._options.overlaps
        self._report.note(DUPLICATE, place, len(spans) - len(distinct))
        clash = next((pair for pair in pairwise(sorted(distinct)) if pair[1][0] < pair[0][1]), None)
        if clash and overlaps == "nest":
            clash = first_crossing(sorted(distinct, key=outer_first))
        if clash is None:
            return distinct
        if overlaps in _FAULTS:
            first, second = (f"{label} {start}-{end} {brief(text[start:end])}" for start, end, label in clash)
            raise SegcrfError(f"The spans {first} and {second} {_FAULTS[overlaps]}, or choose labels with --labels.")
        longest_first = sorted(distinct, key=lambda span: (span[0] - span[1], span[0]))
        kept = apart(longest_first) if overlaps == "longest" else uncrossed(longest_first)
        self._report.note(OVERLAPPING, place, len(distinct) - len(kept))
        return kept


def name_number(tag: str, options: ReadOptions) -> str:
    """Look a tag or a label up in `--label-names`, if it is a number and they are given."""
    names = split_names(options.label_names)
    if not names or not tag.removeprefix("-").isdecimal():
        return tag
    if len(tag) > 9 or not 0 <= int(tag) < len(names):
        raise TagError(tag, f"it is not among the {len(names)} --label-names, which count from 0. Name all, in order")
    return names[int(tag)]


def _convert(text: str, annotations: list[Annotation], counting: Counting) -> list[LabelledRange | None]:
    """Give each span in code points, or None if it cannot have been counted in this way."""
    edges = to_code_points(text, (edge for span in annotations for edge in span[:2]), counting)
    return [
        (start, end, label)
        if start is not None and end is not None and (quote is None or is_quoted(text[start:end], quote))
        else None
        for start, end, (_, _, label, quote) in zip(edges[::2], edges[1::2], annotations, strict=True)
    ]


def is_quoted(covered: str, quote: str) -> bool:
    # In a quote, brat writes a line break as a space, and Label Studio as a backslash and an n.
    return covered.split() in (quote.split(), quote.replace("\\n", "\n").split())


def _is_ragged(text: str, spans: list[LabelledRange | None]) -> bool:
    return any(
        span is None or span[1] > len(text) or cuts_a_word(text, *span[:2]) or text[span[0] : span[0] + 1].isspace()
        for span in spans
    )


def _explain(text: str, annotation: Annotation, counting: Counting) -> str:
    start, end = to_code_points(text, annotation[:2], counting)
    if start is None or end is None:
        return f"The span {annotation[:3]} cuts a character in UTF-16 units. Try --offsets codepoints or graphemes."
    checks.check_ranges([(start, end, annotation.label)], len(text), in_tokens=False)
    return (
        f"The span {annotation[:3]} quotes {brief(annotation.quote)}, but its offsets give {brief(text[start:end])}. "
        "Correct the offsets, or restore the text that was annotated. For an LLM's JSON, pass --format quotes."
    )


def _offered_labels(record: Record) -> set[str]:
    """Those that `suggest` marked in it, so that a label whose spans were all deleted is known to be absent."""
    own = data if isinstance(data := record.fields.get("data"), dict) else record.fields  # Label Studio's place.
    return set(split_names(names)) - {""} if isinstance(names := own.get(OFFERED_LABELS), str) else set()


def _with_spans(
    document: Document, spans: list[LabelledRange], looked_for: frozenset[str] | None, place: Place, report: Report
) -> Document:
    """Given tokens are split where a span's edge falls inside one. Each piece has its token's features."""
    text = document.text
    if not document.has_tokens:
        return Document.from_text(text, spans, annotated_labels=looked_for)
    starts, features = document.sentence_starts, document.features
    pieces = split_at(document.offsets, (span[:2] for span in spans))
    if len(pieces) > len(document.offsets):
        token_starts = document.offsets[::2]
        parents = [bisect_right(token_starts, start) - 1 for start in pieces[::2]]
        report.note(SPLIT, place, len({first for first, second in pairwise(parents) if first == second}))
        starts = tuple(bisect_right(parents, start - 1) for start in starts)
        features = features and tuple(features[parent] for parent in parents)
    tokens = tokens_at(text, pieces)
    return Document.from_text(
        text, spans, annotated_labels=looked_for, tokens=tokens, sentence_starts=starts, features=features
    )
