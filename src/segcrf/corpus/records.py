"""What the JSON formats share: finding the records of a file, and the fields of a record."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from reprlib import repr as brief
from typing import Any, TypeAlias

from segcrf.corpus.annotations import Annotation, Draft, finish
from segcrf.corpus.context import Context, Entry, located
from segcrf.corpus.report import Place, Repair
from segcrf.errors import SegcrfError

Record: TypeAlias = Mapping[str, Any]
Records: TypeAlias = list[tuple[Place, Record]]

MAX_NESTING = 100
SPAN_FIELDS = ("spans", "entities", "label", "labels")
TAG_FIELDS = ("ner_tags", "tags", "labels", "ner")

_OWN_FIELDS = ("spans", "input_spans")  # Here spans are left unread on purpose: rejected, or moved aside by `tag`.
_DECODER = json.JSONDecoder(strict=False)  # People paste tabs into strings.
_NEXT_VALUE = re.compile(r"[^\s\ufeff]")
_TOO_DEEP = f"the JSON is nested more than {MAX_NESTING} deep. Flatten it."


def parse_json(line: str, place: object) -> Any:
    """Parse one whole JSON value, within the limit on nesting."""
    value, end = _parse_value(line, len(line) - len(line.lstrip()), place)
    if line[end:].strip():
        raise SegcrfError(f"{place}: there is more after the JSON value. Write one record a line.")
    return value


def load_records(context: Context) -> Records:
    """Parse JSON Lines, or one array, or objects that each take several lines. Field names lose their case."""
    text, records = context.source.text, Records()
    line, counted, end = 1, 0, 0
    while match := _NEXT_VALUE.search(text, end):
        line += text.count("\n", counted, match.start())
        counted = match.start()
        place = Place(context.name, line)
        value, end = _parse_value(text, match.start(), place)
        if isinstance(value, list):
            for item in value:
                place = Place(context.name, len(records) + 1, "record")
                records.append((place, _as_record(item, place)))
        else:
            records.append((place, _as_record(value, place)))
    return records


def _parse_value(text: str, start: int, place: object) -> tuple[Any, int]:
    try:
        value, end = _DECODER.raw_decode(text, start)
    except RecursionError:
        raise SegcrfError(f"{place}: {_TOO_DEEP}") from None
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}" if error.lineno > 1 else f"column {error.colno}"
        raise SegcrfError(f"{place}: this is not valid JSON ({error.msg}: {where}). Correct it.") from None
    except ValueError:
        raise SegcrfError(f"{place}: a number has thousands of digits. Write it as a string.") from None
    if text.count("[", start, end) + text.count("{", start, end) > MAX_NESTING and _is_too_deep(value):
        raise SegcrfError(f"{place}: {_TOO_DEEP}")
    return value, end


def _is_too_deep(value: object) -> bool:
    level = [value] if isinstance(value, list | dict) else []
    for _ in range(MAX_NESTING):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if type(child) in (list, dict)
        ]
    return bool(level)


def _as_record(value: object, place: Place) -> Record:
    if not isinstance(value, dict):
        raise SegcrfError(f'{place}: a record must be an object, such as {{"text": ...}}, and not {brief(value)}.')
    return {name.strip().lower(): item for name, item in value.items()} | value


def read_drafts(
    records: Records, context: Context, draft_of: Callable[[Record, Place], Draft | None]
) -> Iterator[Entry]:
    """Finish the draft of each record that has one."""
    for place, record in records:
        with located(place):
            draft = draft_of(record, place)
            if draft is None:
                continue
            if not draft.annotations and any(_holds_spans(record[name]) for name in record if name not in _OWN_FIELDS):
                context.report.note(Repair.UNREAD_SPANS, place)
            draft.fields = {name: record[name] for name in ("id", "meta") if name in record}
            entry = finish(draft, place, context)
        yield entry


def _holds_spans(value: object) -> bool:
    match value:
        case [[int(), int(), str()], *_] | [{"start": _, "label": _} | {"start_offset": _}, *_]:
            return True
    return isinstance(value, dict) and any(map(_holds_spans, value.values()))


def text_in(record: Record, *names: str) -> str:
    """Take the text from the first of these fields that the record has."""
    for name in names:
        if name in record:
            if not isinstance(record[name], str):
                raise SegcrfError(f"{name!r} must be a string, and not {brief(record[name])}.")
            return str(record[name])
    raise SegcrfError(f"the record has no {names[0]!r}, only {brief(list(record))}. Rename the field with the text.")


def list_in(record: Record, name: str) -> list[Any]:
    """Take a field that is a list, or null, or missing."""
    value = record.get(name)
    if value is not None and not isinstance(value, list):
        raise SegcrfError(f"{name!r} must be a list, and not {brief(value)}.")
    return value or []


def objects_in(record: Record, name: str) -> list[Record]:
    items = list_in(record, name)
    for item in items:
        if not isinstance(item, dict):
            raise SegcrfError(f"each of {name!r} must be an object, and not {brief(item)}.")
    return items


def span_items(record: Record, names: Sequence[str], place: Place, context: Context) -> list[Any]:
    """Take the spans from the first of these fields that has any. Labels in another format's field are an error."""
    present = [name for name in names if record.get(name) is not None]
    if "spans" in present:  # Beside it, `label` may be a class for the whole text.
        return list_in(record, "spans")
    if not present:
        if other := next((name for name in (*SPAN_FIELDS, "ner_tags", "annotations") if record.get(name)), None):
            raise SegcrfError(f"the record has {other!r} and no {names[0]!r}. Keep to one format, or give --format.")
        context.report.note(Repair.MISSING_SPANS, place)
    return next(filter(None, (list_in(record, name) for name in present)), [])


def parse_annotations(item: object) -> list[Annotation]:
    """Read `[start, end, label]`, or an object with those, as one annotation for each label that it has."""
    if isinstance(item, list) and len(item) == 3:
        item = dict(zip(("start", "end", "label"), item, strict=True))
    if not isinstance(item, dict):
        raise SegcrfError(f"a span must be [start, end, label] or an object, and not {brief(item)}.")
    start, end = (whole_number(item.get(name, item.get(f"{name}_offset")), name, item) for name in ("start", "end"))
    labels = [item["label"]] if "label" in item else list_in(item, "labels")
    if not labels or not all(isinstance(label, str) and label.strip() for label in labels):
        raise SegcrfError(f"the span {brief(item)} has no label. A label is a string, and not empty.")
    quote = item.get("text")
    return [Annotation(start, end, label.strip(), quote if isinstance(quote, str) else None) for label in labels]


def whole_number(value: object, name: str, span: object) -> int:
    """Take 4, or the 4.0 or "4" that a spreadsheet makes of it."""
    if type(value) is int:
        return value
    if isinstance(value, float | str) and (match := re.fullmatch(r"\s*(\d{1,15})(\.0+)?\s*", str(value))):
        return int(match[1])
    raise SegcrfError(f"the span {brief(span)} needs a whole number as its {name!r}.")
