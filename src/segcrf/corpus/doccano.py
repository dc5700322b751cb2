"""Doccano's JSON Lines export, whose offsets count UTF-16 units."""

from collections.abc import Iterator

from segcrf.corpus.annotations import Draft
from segcrf.corpus.context import Context, Entry
from segcrf.corpus.records import Record, Records, parse_annotations, read_drafts, span_items, text_in
from segcrf.corpus.report import Place

_FIELDS = ("label", "labels", "entities")


def is_doccano(record: Record) -> bool:
    """Whether spans are `[start, end, label]` under `label` or `labels`, or objects with `start_offset`."""
    for name in _FIELDS:
        match record.get(name):
            case [{"start_offset": _}, *_]:
                return True
            case [list(), *_] if name != "entities":
                return True
    return False


def read_doccano(records: Records, context: Context) -> Iterator[Entry]:
    def draft_of(record: Record, place: Place) -> Draft:
        items = span_items(record, _FIELDS, place, context)
        annotations = [annotation for item in items for annotation in parse_annotations(item)]
        text = text_in(record, "text", "data")
        return Draft(text, annotations, counted_in="utf16", annotated_labels=record.get("annotated_labels"))

    return read_drafts(records, context, draft_of)
