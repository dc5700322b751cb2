"""The one detection step: which reader a file goes to."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from segcrf.corpus.brat import read_brat
from segcrf.corpus.columns import read_columns
from segcrf.corpus.context import Context, Entry
from segcrf.corpus.doccano import is_doccano, read_doccano
from segcrf.corpus.huggingface import is_huggingface, read_huggingface
from segcrf.corpus.jsonl import read_jsonl
from segcrf.corpus.label_studio import is_label_studio, read_label_studio
from segcrf.corpus.options import ReadOptions
from segcrf.corpus.prodigy import is_prodigy, read_prodigy
from segcrf.corpus.records import SPAN_FIELDS, TAG_FIELDS, Record, Records, load_records
from segcrf.corpus.report import Place, Report
from segcrf.corpus.source import Source
from segcrf.document import Document
from segcrf.errors import SegcrfError


class _JsonFormat(NamedTuple):
    title: str
    recognises: Callable[[Record], bool]
    read: Callable[[Records, Context], Iterator[Entry]]


# A file has the first format that any of its records is recognised as.
_JSON_FORMATS = {
    "label-studio": _JsonFormat("Label Studio JSON", is_label_studio, read_label_studio),
    "prodigy": _JsonFormat("Prodigy JSON Lines", is_prodigy, read_prodigy),
    "jsonl": _JsonFormat("segcrf JSON Lines", lambda record: bool(record.get("spans")), read_jsonl),
    "huggingface": _JsonFormat("Hugging Face token lists", is_huggingface, read_huggingface),
    "doccano": _JsonFormat("Doccano JSON Lines", is_doccano, read_doccano),
}
_OTHER_LISTS = ("tokens", "features", "sentence_starts", "annotated_labels")
_JSON_NAME = re.compile(r"\.(jsonl?|ndjson)(\.gz)?$", re.IGNORECASE)
# A bracket alone is not enough, since it may be the first token of a column file.
_JSON_START = re.compile(r"""\s*+(\[\s*+\]\s*+$|(\[\s*+)?\{\s*+(["'].*["']\s*:|\}))""")


def read_file(context: Context) -> Iterator[Entry]:
    """Read one file in the given format, or else in the one that it appears to have."""
    source, format = context.source, context.options.format
    if format == "brat" or (format is None and source.path.suffix == ".ann"):
        return read_brat(context)
    if format in ("conll", "csv") or not (format or _JSON_NAME.search(source.name) or _JSON_START.match(source.text)):
        return read_columns(context)
    records = load_records(context)
    chosen = _JSON_FORMATS[format or _detect_json(records)]
    context.announce(chosen.title)
    return chosen.read(records, context)


def read_record(record: Record, place: Place, options: ReadOptions, report: Report) -> Document | None:
    """Read one record of a stream, in any JSON format, with its spans. None if it has no accepted annotation."""
    if all(record.get(name) is None for name in (*SPAN_FIELDS, *TAG_FIELDS, "annotations")):
        return None
    records = [(place, record)]
    context = Context(Source(Path(place.file), "", "utf-8"), options, report)
    entry = next(_JSON_FORMATS[_detect_json(records)].read(records, context), None)
    return None if entry is None else entry.document


def _detect_json(records: Records) -> str:
    for name, format in _JSON_FORMATS.items():
        if any(format.recognises(record) for _, record in records):
            return name
    if not any(name in record for _, record in records for name in SPAN_FIELDS):
        for place, record in records:
            for name, value in record.items():
                if isinstance(value, list) and value and name not in _OTHER_LISTS:
                    raise SegcrfError(
                        f"{place}: no field is known to hold the labels. If {name!r} does, rename it to 'spans', or "
                        "to 'ner_tags' beside 'tokens'. If there are none, pass --format jsonl."
                    )
    return "jsonl"
