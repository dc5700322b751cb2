"""Writing tagged records as JSON Lines, as a page, or as pre-annotations for Doccano and Label Studio."""

import logging
from collections.abc import Iterable, Sequence
from typing import Any, Protocol

from segcrf.corpus.jsonl import dump_line, span_records
from segcrf.corpus.offsets import to_utf16
from segcrf.document.offsets import tokens_at
from segcrf.html.highlighting import Palette, marked_text
from segcrf.html.markup import element, page_frame
from segcrf.records.conll import ConllWriter
from segcrf.records.options import TagOptions
from segcrf.records.record import Record, add_fields, without_overlaps

logger = logging.getLogger(__name__)


class Writer(Protocol):
    def encode(self, records: Sequence[Record]) -> bytes:
        """Give the output for the next records."""

    def finish(self) -> bytes:
        """Give whatever follows the last record."""


def make_writer(options: TagOptions, labels: Sequence[str]) -> Writer:
    if options.to == "html":
        return HtmlWriter(labels)
    if options.to == "conll":
        return ConllWriter()
    if options.to == "doccano":
        return DoccanoWriter()
    if options.to == "label-studio":
        return LabelStudioWriter(options.from_name, options.to_name)
    return JsonLinesWriter()


class JsonLinesWriter:
    def encode(self, records: Sequence[Record]) -> bytes:
        return b"".join([dump_line(self._fields(record)) for record in _not_padding(records)])

    def finish(self) -> bytes:
        return b""

    @staticmethod
    def _fields(record: Record) -> dict[str, Any]:
        if (document := record.document) is None:
            return add_fields(record.fields, {"error": record.error})
        # Given tokens are written as they came: Prodigy's are objects. Others are not left on the document, since a
        # whole batch of them would fall out of the processor's cache before it was freed.
        tokens = record.fields["tokens"] if record.has_tokens_field else tokens_at(document.text, document.offsets)
        found = {"text": document.text, "tokens": tokens, "spans": span_records(record.spans)}
        if record.alternatives is not None:
            found["alternatives"] = [
                {"probability": probability, "spans": span_records(spans)} for probability, spans in record.alternatives
            ]
        return add_fields(record.fields, found)


class HtmlWriter:
    """One self-contained page, with each record's text highlighted."""

    def __init__(self, labels: Sequence[str]) -> None:
        self._palette = Palette(labels)
        self._unwritten, self._closing = page_frame("Tagged text")

    def encode(self, records: Sequence[Record]) -> bytes:
        parts, self._unwritten = [self._unwritten], ""
        for record in _not_padding(records):
            parts += marked_text(record.text, record.spans, self._palette), "\n"
            if record.error:
                parts.append(element("p", element("strong", "Not tagged: "), record.error))
        return "".join(parts).encode()

    def finish(self) -> bytes:
        return (self._unwritten + self._closing).encode()


class DoccanoWriter:
    """JSON Lines of `text` and `label`, in UTF-16 units. Doccano keeps any other field as metadata."""

    def __init__(self) -> None:
        self._empty = 0

    def encode(self, records: Sequence[Record]) -> bytes:
        lines = []
        for record in _not_padding(records):
            text, spans = record.text, without_overlaps(record.spans)
            if not text.strip():
                self._empty += 1
                continue
            edges = iter(to_utf16(text, [edge for span in spans for edge in (span.start, span.end)]))
            found = {"text": text, "label": [[next(edges), next(edges), span.label] for span in spans]}
            lines.append(add_fields(record.fields, found | _error_field(record)))
        return b"".join(map(dump_line, lines))

    def finish(self) -> bytes:
        if self._empty:
            logger.warning("Records left out because they have no text, which Doccano refuses: %d.", self._empty)
        return b""


class LabelStudioWriter:
    """One JSON array of tasks, with the text and other fields under `data` and the spans as a prediction."""

    def __init__(self, from_name: str, to_name: str) -> None:
        self._names = {"from_name": from_name, "to_name": to_name}
        self._started = False

    def encode(self, records: Sequence[Record]) -> bytes:
        pieces = []
        for record in _not_padding(records):
            pieces += [b",\n" if self._started else b"[\n", dump_line(self._task(record)).rstrip()]
            self._started = True
        return b"".join(pieces)

    def finish(self) -> bytes:
        return b"\n]\n" if self._started else b"[]\n"

    def _task(self, record: Record) -> dict[str, Any]:
        results = [
            {
                "id": f"span{index}",
                **self._names,
                "type": "labels",
                "value": {"start": span.start, "end": span.end, "text": span.text, "labels": [span.label]},
                "score": span.probability,
            }
            for index, span in enumerate(record.spans)
        ]
        prediction: dict[str, Any] = {"model_version": "segcrf", "result": results}
        if record.spans:  # Label Studio sorts tasks by this, so the most doubtful can be checked first.
            prediction["score"] = min(span.probability for span in record.spans)
        return {
            "data": add_fields(record.fields, {"text": record.text} | _error_field(record)),
            "predictions": [] if record.error else [prediction],
        }


def _not_padding(records: Iterable[Record]) -> list[Record]:
    """Leave out the lines after a column file's last token, which only CoNLL output keeps."""
    return [record for record in records if record.document is not None or record.error]


def _error_field(record: Record) -> dict[str, str]:
    return {"error": record.error} if record.error else {}
