"""Prodigy's JSON Lines export, in which only accepted answers are gold."""

from collections.abc import Iterator

from segcrf.corpus.annotations import Draft
from segcrf.corpus.context import Context, Entry
from segcrf.corpus.jsonl import add_spans, draft_without_spans
from segcrf.corpus.records import Record, Records, objects_in, read_drafts, whole_number
from segcrf.corpus.report import Place, Repair


def is_prodigy(record: Record) -> bool:
    match record:
        case {"_input_hash": _} | {"tokens": [dict(), *_]} | {"spans": [{"token_start": _}, *_]}:
            return True
    return _answer(record) in ("accept", "reject", "ignore")


def read_prodigy(records: Records, context: Context) -> Iterator[Entry]:
    # Other tools write this layout too, with no answers at all.
    answered = any("answer" in record for _, record in records)

    def draft_of(record: Record, place: Place) -> Draft | None:
        if answered and _answer(record) != "accept":
            context.report.note(Repair.UNACCEPTED_RECORDS, place)
            return None
        draft = draft_without_spans(record)
        add_spans(draft, [_with_range(span) for span in objects_in(record, "spans") if _answer(span) != "reject"])
        if draft.tokens is not None and "".join("".join(draft.tokens).split()) != "".join(draft.text.split()):
            draft.tokens = None  # Such as word pieces, which were only for display.
            context.report.note(Repair.IGNORED_TOKENS, place)
        return draft

    return read_drafts(records, context, draft_of)


def _answer(record: Record) -> str:
    return str(record.get("answer")).strip().lower()


def _with_range(span: Record) -> Record:
    """Fall back on the token indices of a span that has no offsets. `token_end` is inclusive."""
    if "start" in span or "token_start" not in span:
        return span
    first, last = (whole_number(span.get(name), name, span) for name in ("token_start", "token_end"))
    return {**span, "token_span": [first, last + 1]}
