"""Prodigy's JSON Lines: its export, in which only accepted answers are gold, and tasks for its manual recipes."""

from typing import Any

from segcrf.document import Document
from segcrf.errors import SegcrfError
from segcrf.formats import Labels, Place, Record, Source, Writer
from segcrf.formats.json_records import LABELLING_FIELDS, PARTS_OF_A_TEXT, Fields, JsonReader, objects_in, whole_number
from segcrf.formats.json_values import dump_line
from segcrf.formats.offsets import spaced_tokens
from segcrf.formats.report import Repair
from segcrf.formats.rows import plain

UNACCEPTED = Repair("unaccepted_records", "Records skipped because their answer is not 'accept'")
BINARY = Repair("binary_answers", "Yes-or-no answers, merged for each text, whose other tokens are unknown and not O")
# A task with an earlier answer or hash would count as done.
_ASIDE = frozenset({*LABELLING_FIELDS, *PARTS_OF_A_TEXT, "answer", "_input_hash", "_task_hash", "_view_id"})


class ProdigyReader(JsonReader):
    names = ("prodigy",)
    title = "Prodigy JSON Lines"
    priority = 70

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        # Other tools write this layout too, with no answers at all.
        self._has_answers = any("answer" in fields for fields in self.sample)
        self._accepted: dict[str, Labels] = {}

    @staticmethod
    def owns(fields: Fields) -> bool:
        match fields:
            case {"_input_hash": _} | {"tokens": [dict(), *_]} | {"spans": [{"token_start": _}, *_]}:
                return True
        return _answer(fields) in ("accept", "reject", "ignore")

    def document(self, fields: Fields, place: Place) -> Document:
        document = super().document(fields, place)
        if document.has_tokens and document.text not in fields.values():
            starts = (token.get("start") if isinstance(token, dict) else None for token in fields["tokens"])
            if any(given not in (None, start) for given, start in zip(starts, document.offsets[::2], strict=True)):
                raise SegcrfError("the record has no 'text', which its offsets count. Restore it.")
        return document

    def labels(self, fields: Fields, record: Record) -> Labels | None:
        self._has_answers |= "answer" in fields
        if self._has_answers and _answer(fields) != "accept":
            self.report.note(UNACCEPTED, record.place)
            return None
        spans = [_with_range(span) for span in objects_in(fields, "spans") if _answer(span) != "reject"]
        labels = self.parse_spans(spans, fields, record.document)
        # The interface `ner` asks about one span. When it shows none, it asks whether the text has any.
        if fields.get("_view_id") != "ner" or len(spans) != 1:
            return labels
        self.report.note(BINARY, record.place)
        labels.looked_for = ()
        first = self._accepted.setdefault(record.text, labels) if self.source.reading.is_corpus else labels
        if first is labels:
            return labels
        first.annotations += labels.annotations
        return None


class ProdigyWriter(Writer):
    """Each task brings its tokens, since Prodigy refuses a span that does not fit those that it would cut."""

    name = "prodigy"
    suffixes = (".jsonl",)
    holds = ("tokens",)
    is_by_line = True

    def write(self, record: Record) -> bytes:
        text, document, tokens = record.text, record.document, spaced_tokens(record)
        first, last = ({token[side]: index for index, token in enumerate(tokens)} for side in (0, 1))
        task: dict[str, Any] = {"text": text}
        task["tokens"] = [
            {"text": text[start:end], "start": start, "end": end, "id": index, "ws": has_space}
            for index, (start, end, has_space) in enumerate(tokens)
        ]
        task["spans"] = [
            {"start": start, "end": end, "token_start": first[start], "token_end": last[end], "label": label}
            for start, end, label, *_ in record.nested_spans
        ]
        starts = document.offsets[::2]
        if len(document.sentence_starts) > 1:
            task["sentence_starts"] = [0, *(first[starts[index]] for index in document.sentence_starts[1:])]
        if document.features:
            features = dict(zip(starts, document.features, strict=True))
            task["features"] = [features.get(token.start, {}) for token in tokens]
        aside = _ASIDE if isinstance(record.fields.get("meta"), dict) else _ASIDE | {"meta"}
        return dump_line(plain(record.fields_with(task, aside)))


def _answer(fields: Fields) -> str:
    return str(fields.get("answer")).strip().lower()


def _with_range(span: Fields) -> Fields:
    """Fall back on the token indices of a span that has no offsets. `token_end` is inclusive."""
    if "start" in span or "token_start" not in span:
        return span
    first, last = (whole_number(span.get(name), name, span) for name in ("token_start", "token_end"))
    return {**span, "token_span": [first, last + 1]}
