"""Our own JSON Lines record, read and written."""

import json
from collections.abc import Iterable, Iterator
from reprlib import repr as brief
from typing import Any

from pydantic_core import to_json

from segcrf.corpus.annotations import Annotation, Draft
from segcrf.corpus.context import Context, Entry
from segcrf.corpus.records import (
    SPAN_FIELDS,
    Record,
    Records,
    parse_annotations,
    read_drafts,
    span_items,
    text_in,
    whole_number,
)
from segcrf.corpus.report import Place
from segcrf.document import Document, Offsets, checks
from segcrf.document.offsets import align, offsets_of_joined
from segcrf.document.spans import Span
from segcrf.errors import SegcrfError


def read_jsonl(records: Records, context: Context) -> Iterator[Entry]:
    def draft_of(record: Record, place: Place) -> Draft:
        draft = draft_without_spans(record)
        add_spans(draft, span_items(record, SPAN_FIELDS, place, context))
        if record.get("text") is None and draft.counted_in != "tokens":
            _refuse_token_indices(draft)
        return draft

    return read_drafts(records, context, draft_of)


def _refuse_token_indices(draft: Draft) -> None:
    """With no text to count in, `start` and `end` that cut a token and could count tokens most likely do."""
    tokens = draft.tokens or ()
    if all(span.end <= len(tokens) and span.quote is None for span in draft.annotations):
        edges = set(offsets_of_joined(tokens))
        for start, end, label, _ in draft.annotations:
            if 0 <= start < end and not edges.issuperset((start, end)):
                raise SegcrfError(
                    f"the span {(start, end, label)} counts characters, and so covers {brief(draft.text[start:end])}. "
                    f"If it counts tokens, write it as 'token_span': [{start}, {end}]. If not, add the record's 'text'."
                )


def draft_without_spans(record: Record, text_field: str = "text") -> Draft:
    """Take the text, the tokens, and what goes with them. Given tokens only, the text is those joined by spaces."""
    tokens = record.get("tokens")
    if tokens is not None:
        given = checks.as_tuple(tokens, "'tokens'")
        tokens = checks.check_tokens([token.get("text", "") if isinstance(token, dict) else token for token in given])
    text = " ".join(tokens) if tokens is not None and record.get(text_field) is None else text_in(record, text_field)
    return Draft(
        text,
        [],
        tokens=tokens,
        sentence_starts=record.get("sentence_starts") or (),
        features=record.get("features"),
        annotated_labels=record.get("annotated_labels"),
    )


def add_spans(draft: Draft, items: list[Any]) -> None:
    """Place spans by `token_span` if all of them have it and the tokens are given, or else by `start` and `end`."""
    if not items or draft.tokens is None or not all(isinstance(item, dict) and "token_span" in item for item in items):
        draft.annotations = [annotation for item in items for annotation in parse_annotations(item)]
        return
    offsets = align(draft.text, draft.tokens)
    draft.annotations = [annotation for item in items for annotation in _from_token_span(item, offsets)]
    draft.counted_in = "tokens"


def _from_token_span(item: Record, offsets: Offsets) -> list[Annotation]:
    pair = item["token_span"]
    if not isinstance(pair, list) or len(pair) != 2:
        raise SegcrfError(f"'token_span' must be [start, end], and not {brief(pair)}.")
    first, last = (whole_number(index, "token_span", item) for index in pair)
    if not 0 <= first < last <= len(offsets) // 2:
        raise SegcrfError(f"the token_span {pair} is empty, reversed or outside the {len(offsets) // 2} tokens.")
    edges = {"start": offsets[2 * first], "end": offsets[2 * last - 1]}
    if any(whole_number(item.get(name, edge), name, item) != edge for name, edge in edges.items()):
        raise SegcrfError(
            f"the token_span {pair} covers characters {edges['start']}-{edges['end']}, but the span says "
            f"{item.get('start')}-{item.get('end')}. Correct or remove one of the two."
        )
    return parse_annotations({**item, **edges})


def input_from_record(record: Record, text_field: str = "text") -> Document:
    """Make the document to tag. Any spans in the record are not looked at."""
    draft = draft_without_spans(record, text_field)
    return Document.from_text(
        draft.text, tokens=draft.tokens, sentence_starts=draft.sentence_starts, features=draft.features
    )


def record_from_document(document: Document) -> dict[str, Any]:
    """Write all that a labelled document holds. Raw text has no tokens, and so its spans no `token_span`."""
    record: dict[str, Any] = {"text": document.text}
    if document.has_tokens:
        record["tokens"] = document.tokens
    record["spans"] = span_records(document.spans, omit=("probability", *["token_span"] * (not document.has_tokens)))
    if len(document.sentence_starts) > 1:
        record["sentence_starts"] = document.sentence_starts
    if document.features is not None:
        record["features"] = document.features
    if document.annotated_labels is not None:
        record["annotated_labels"] = sorted(document.annotated_labels)
    return record


def span_records(spans: Iterable[Span], omit: Iterable[str] = ()) -> list[dict[str, Any]]:
    records: list[dict[str, Any]] = [
        {"start": start, "end": end, "token_span": tokens, "label": label, "text": text, "probability": probability}
        for start, end, label, text, tokens, probability in spans
    ]
    for name in omit:
        for record in records:
            del record[name]
    return records


def dump_line(record: Record) -> bytes:
    """Encode one line of JSON, with pydantic's encoder, which is five times as fast as the standard one."""
    try:
        line = to_json(record)
    except ValueError:  # A lone surrogate, which only the standard encoder can write, as an escape.
        line = json.dumps(record, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace")
    if not line.isascii():
        for character in "\x85\u2028\u2029":  # Some readers of lines would break at these.
            line = line.replace(character.encode(), b"\\u%04x" % ord(character))
    return line + b"\n"
