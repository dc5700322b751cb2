"""Doccano's JSON Lines, whose offsets count UTF-16 units."""

import json
import logging
from collections.abc import Iterator
from tempfile import SpooledTemporaryFile

from segcrf.formats import Labels, Record, WriteOptions, Writer
from segcrf.formats.json_records import LABELLING_FIELDS, SPAN_FIELDS, Fields, JsonReader, holds_spans
from segcrf.formats.json_values import dump_line
from segcrf.formats.offsets import to_utf16
from segcrf.formats.report import Repair
from segcrf.formats.rows import plain

logger = logging.getLogger(__name__)

LEFTOVER = Repair(
    "leftover_spans",
    "Records read from Doccano's own field, though another holds spans too; to read 'spans', pass --format jsonl",
)
# Its importer takes the first three for its own, and its export puts a field named `data` in place of the text.
_ASIDE = frozenset({"example_uuid", "filename", "upload_name", "data", "cats", "relations", *LABELLING_FIELDS})
_SPOOLED_IN_MEMORY = 2**26


class DoccanoReader(JsonReader):
    """Doccano returns whatever else it was given beside its own fields, so those outrank any other format's."""

    names = ("doccano",)
    title = "Doccano JSON Lines"
    priority = 80
    text_fields = ("text", "data")

    @staticmethod
    def owns(fields: Fields) -> bool:
        match fields:
            case {"label": [list(), *_]} | {"labels": [list(), *_]}:
                return True
            case {"Comments": list(), "label": list()} | {"cats": list(), "entities": list()}:
                return True
        return any(map(_are_its_objects, map(fields.get, ("entities", "annotations"))))

    def labels(self, fields: Fields, record: Record) -> Labels:
        # Projects with relations or intents keep their spans under `entities`, and version 1.0 under `annotations`.
        is_joint = "relations" in fields or "cats" in fields or _are_its_objects(fields.get("entities"))
        names = ("entities", "label", "labels") if is_joint else ("label", "labels", "annotations", "entities")
        own = next((name for name in names if fields.get(name) is not None), names[0])
        items = self.spans_in(fields, [own], record.place)
        if any(holds_spans(fields.get(name)) for name in SPAN_FIELDS if name != own):
            self.report.note(LEFTOVER, record.place)
        return self.parse_spans(items, fields, record.document, "utf16")


class DoccanoWriter(Writer):
    """Doccano imports nothing if a row lacks a key or has a null, so rows wait until all the keys are known."""

    name = "doccano"
    suffixes = (".jsonl", ".json")

    def __init__(self, options: WriteOptions) -> None:
        super().__init__(options)
        self._rows = SpooledTemporaryFile(_SPOOLED_IN_MEMORY)  # noqa: SIM115
        self._blanks: dict[str, str] = {}
        self._empty = 0

    def write(self, record: Record) -> bytes:
        text, spans = record.text, record.nested_spans
        if not text.strip():
            self._empty += 1
            return b""
        edges = iter(to_utf16(text, [edge for span in spans for edge in span[:2]]))
        label = [[next(edges), next(edges), span.label] for span in spans]
        row = plain(record.fields_with({"text": text, "label": label}, _ASIDE))
        self._blanks |= dict.fromkeys(row, "")
        self._rows.write(dump_line({name: value for name, value in row.items() if value is not None}))
        return b""

    def finish(self) -> Iterator[bytes]:
        with self._rows:
            self._rows.seek(0)
            yield from (dump_line(self._blanks | json.loads(row)) for row in self._rows)
        if self._empty:
            logger.warning("Records left out because they have no text, which Doccano refuses: %d.", self._empty)


def _are_its_objects(spans: object) -> bool:
    match spans:
        case [{"start_offset": _}, *_]:
            return True
    return False
