"""Reading JSON Lines: one object a line, with a text or tokens."""

import logging
from collections.abc import Iterable, Iterator
from reprlib import repr as brief
from typing import Any

from segcrf.corpus.formats import read_record
from segcrf.corpus.jsonl import input_from_record
from segcrf.corpus.options import ReadOptions
from segcrf.corpus.records import SPAN_FIELDS, TAG_FIELDS, parse_json
from segcrf.corpus.report import Place, Report
from segcrf.errors import SegcrfError
from segcrf.records.record import Record
from segcrf.records.stream import check_decoded

logger = logging.getLogger(__name__)


def read_json_lines(lines: Iterable[str], name: str, text_field: str, first_line: int) -> Iterator[Record]:
    for number, line in enumerate(lines, first_line):
        if line and not line.isspace():
            yield _record(line, Place(name, number), text_field)


def _record(line: str, place: Place, text_field: str) -> Record:
    record = Record(place.number, {"input": line})
    try:
        fields = parse_json(line, place)
    except SegcrfError as error:
        record.error = str(error)
        return record
    try:
        check_decoded(line)
        if not isinstance(fields, dict):
            raise SegcrfError(f'a record must be an object, such as {{"text": ...}}, and not {brief(fields)}.')
        record.fields, record.has_tokens_field = fields, _gives_tokens(fields, text_field)
        field = _find_field(fields, text_field, record.has_tokens_field)
        record.document = input_from_record(fields if record.has_tokens_field else {field: fields[field]}, field)
    except SegcrfError as error:
        record.error = f"{place}: {error}"
    return record


def _gives_tokens(fields: dict[str, Any], text_field: str) -> bool:
    """Without tokens, fields such as `features` or a count named `tokens` are the user's own, and only passed on."""
    return text_field != "tokens" and isinstance(fields.get("tokens"), list)


def _find_field(fields: dict[str, Any], wanted: str, has_tokens: bool) -> str:
    """Find the text's field, in any letter case."""
    if wanted in fields:
        return wanted
    found = next((name for name in fields if name.strip().casefold() == wanted.casefold()), None)
    if found is None and not has_tokens:
        raise SegcrfError(f"the record has no {wanted!r}, only {brief(list(fields))}. Name one with --text-field.")
    return found or wanted


def with_gold(records: Iterable[Record], name: str) -> Iterator[Record]:
    """Read the records' own spans too. The first record decides whether there are any, for all rows to be as wide."""
    report, has_gold = Report(), None
    for record in records:
        if record.document is not None and has_gold is not False:
            fields = record.fields | {"text": record.document.text}
            try:
                if has_gold or any(isinstance(fields.get(field), list) for field in SPAN_FIELDS + TAG_FIELDS):
                    gold = read_record(fields, Place(name, record.line), ReadOptions(), report)
                    record.gold = () if gold is None else gold.spans
            except SegcrfError as error:
                if has_gold:
                    record.document, record.error = None, str(error)
                else:
                    logger.warning("Writing no gold tags, since they cannot be read: %s", error)
            has_gold = has_gold or record.gold is not None
        yield record
    report.log()
