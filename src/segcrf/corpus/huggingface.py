"""Hugging Face token lists: `tokens`, and one tag for each."""

from collections import Counter
from collections.abc import Iterator
from reprlib import repr as brief

from segcrf.corpus.annotations import Annotation, Draft
from segcrf.corpus.context import Context, Entry, located
from segcrf.corpus.jsonl import draft_without_spans
from segcrf.corpus.records import TAG_FIELDS, Record, Records, list_in, read_drafts
from segcrf.corpus.report import Place
from segcrf.document.offsets import offsets_of_joined
from segcrf.document.schemes import spans_from_tags
from segcrf.errors import SegcrfError


def is_huggingface(record: Record) -> bool:
    return "tokens" in record and any(isinstance(tag, str | int) for tag in _first_tags(record))


def _first_tags(record: Record) -> list[object]:
    return [record[name][0] for name in TAG_FIELDS if isinstance(record.get(name), list) and record[name]]


def read_huggingface(records: Records, context: Context) -> Iterator[Entry]:
    tags: dict[int, list[str]] = {}
    for place, record in records:
        with located(place):
            tags[id(record)] = _tags(record, named=context.options.label_names is not None)
    clean = context.clean_tags(
        Counter(tag for written in tags.values() for tag in written),
        lambda tag: next(place for place, record in records if tag in tags[id(record)]),
    )

    def draft_of(record: Record, place: Place) -> Draft:
        draft = draft_without_spans({**record, "text": None, "tokens": list_in(record, "tokens")})
        offsets, draft.counted_in = offsets_of_joined(draft.tokens or ()), "tokens"
        for start, end, label in spans_from_tags([clean[tag] for tag in tags[id(record)]]):
            draft.annotations.append(Annotation(offsets[2 * start], offsets[2 * end - 1], label))
        return draft

    return read_drafts(records, context, draft_of)


def _tags(record: Record, named: bool) -> list[str]:
    name = next((name for name in TAG_FIELDS if name in record), None)
    if name is None or "tokens" not in record:
        raise SegcrfError(f"the record needs 'tokens' and 'ner_tags', and has {brief(list(record))}.")
    tags, tokens = list_in(record, name), list_in(record, "tokens")
    if len(tags) != len(tokens):
        raise SegcrfError(f"there are {len(tags)} {name} for {len(tokens)} tokens. Give one tag a token.")
    for tag in tags:
        if type(tag) is int and not named:
            raise SegcrfError("the tags are integers. Give their names in order, as in --label-names O,B-PER,I-PER.")
        if type(tag) not in (int, str):
            raise SegcrfError(f"a tag must be a string or an integer, and not {brief(tag)}.")
    return list(map(str, tags))
