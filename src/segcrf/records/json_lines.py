"""Reading JSON Lines: one object a line, with a text or tokens."""

import json
import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from reprlib import repr as brief
from typing import Any

from segcrf.corpus.context import Context
from segcrf.corpus.formats import read_file
from segcrf.corpus.jsonl import input_from_record
from segcrf.corpus.options import ReadOptions
from segcrf.corpus.records import SPAN_FIELDS, TAG_FIELDS, parse_json
from segcrf.corpus.report import Place, Report
from segcrf.corpus.source import Source
from segcrf.document import Document
from segcrf.errors import SegcrfError
from segcrf.records.record import Record
from segcrf.records.stream import check_decoded
from segcrf.spans import Span

logger = logging.getLogger(__name__)


def read_json_lines(lines: Iterable[str], name: str, text_field: str) -> Iterator[Record]:
    for number, line in enumerate(lines, 1):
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
        record.fields, record.has_tokens_field = fields, fields.get("tokens") is not None
        record.document = input_from_record(fields, _find_field(fields, text_field, record.has_tokens_field))
    except SegcrfError as error:
        record.error = f"{place}: {error}"
    return record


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
    has_gold = None
    for record in records:
        if record.document is not None and has_gold is not False:
            try:
                if has_gold or any(isinstance(record.fields.get(field), list) for field in SPAN_FIELDS + TAG_FIELDS):
                    record.gold = _read_gold(record.fields, record.document, Place(name, record.line))
            except SegcrfError as error:
                if has_gold:
                    record.document, record.error = None, str(error)
                else:
                    logger.warning("Writing no gold tags, since they cannot be read: %s", error)
            has_gold = has_gold or record.gold is not None
        yield record


def _read_gold(fields: dict[str, Any], document: Document, place: Place) -> Sequence[Span]:
    """Read one record as a corpus of its own, in whichever JSON format it has."""
    source = Source(Path("record.jsonl"), json.dumps(fields | {"text": document.text}), "utf-8")
    try:
        entries = list(read_file(Context(source, ReadOptions(), _SilentReport())))
    except SegcrfError as error:
        raise SegcrfError(f"{place}: {str(error).removeprefix(f'{Place(source.name, 1)}: ')}") from None
    return [span for entry in entries for span in entry.document.spans]


class _SilentReport(Report):
    def announce(self, file: str, description: str) -> None:
        """The input has been announced once already."""
