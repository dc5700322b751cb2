"""Prodigy's JSON Lines export, in which only accepted answers are gold."""

from segcrf.formats import Labels, Record, Source
from segcrf.formats.json_records import Fields, JsonReader, objects_in, whole_number
from segcrf.formats.report import Repair

UNACCEPTED = Repair("unaccepted_records", "Records skipped because their answer is not 'accept'")
BINARY = Repair("binary_answers", "Yes-or-no answers, merged for each text, whose other tokens are unknown and not O")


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


def _answer(fields: Fields) -> str:
    return str(fields.get("answer")).strip().lower()


def _with_range(span: Fields) -> Fields:
    """Fall back on the token indices of a span that has no offsets. `token_end` is inclusive."""
    if "start" in span or "token_start" not in span:
        return span
    first, last = (whole_number(span.get(name), name, span) for name in ("token_start", "token_end"))
    return {**span, "token_span": [first, last + 1]}
