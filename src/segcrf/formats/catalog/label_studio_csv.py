"""Label Studio's CSV export: a row for each annotation of a task, with its spans as JSON in one cell."""

import json
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any, TypeAlias, cast

from segcrf.errors import SegcrfError, brief
from segcrf.formats import Labels, Place, Record, Source
from segcrf.formats.catalog.csv import CsvReader, split_rows
from segcrf.formats.catalog.label_studio import EXTRA, LabelStudioReader
from segcrf.formats.labelling import is_quoted
from segcrf.formats.paragraphs import labelled_if
from segcrf.formats.table import Header

# The columns that the tool adds to a task's own.
_OF_AN_ANNOTATION = frozenset(
    {"id", "annotation_id", "annotator", "created_at", "updated_at", "lead_time", "agreement", "history"}
)
_SPANS = re.compile(r'\s*+\[\s*+\{(?=.*"start")(?=.*labels")', re.DOTALL)
_SAMPLE_ROWS = 1000

_Table: TypeAlias = tuple[Header, list[list[str]]]


class LabelStudioCsvReader(CsvReader):
    """Each row is made into the task that the JSON export would have held."""

    names = ("label-studio", "csv")
    title = "Label Studio CSV"
    suffixes = ()
    priority = LabelStudioReader.priority + 1

    def __init__(self, source: Source) -> None:
        self._header_found, rows = cast(_Table, source.sniffed(_find_table))
        super().__init__(source)
        self._tasks = LabelStudioReader(source)
        self._span_columns: set[str] = set()
        self._seen: set[tuple[str, ...]] = set()
        # The first rows show which columns hold spans and texts, which a row with no span cannot.
        for cells in rows:
            self._make_records(Place(source.name), dict(zip(self._names, cells, strict=False)))

    @classmethod
    def recognises(cls, source: Source) -> bool:
        return not source.options.columns and source.sniffed(_find_table) is not None

    def find_header(self) -> tuple[Header, bool]:
        return self._header_found, True

    def read(self) -> Iterator[Record]:
        return labelled_if(lambda: self._span_columns, super().read(), self.source)

    def records(self, place: Place, row: dict[str, str]) -> list[Record]:
        records = self._make_records(place, row)
        key = (row.get("id", ""), *(record.text for record in records))
        if key[0] and self.source.reading.is_corpus:
            if key in self._seen:
                self.report.note(EXTRA, place)
                return []
            self._seen.add(key)
        return records

    def _make_records(self, place: Place, row: dict[str, str]) -> list[Record]:
        self._span_columns.update(name for name in row if _SPANS.match(row[name]) and name not in _OF_AN_ANNOTATION)
        texts = {name: row[name] for name in row if name not in self._span_columns | _OF_AN_ANNOTATION}
        fault, results = None, []
        try:
            values = [value for name in sorted(self._span_columns) for value in _parse(row[name], name)]
            results = [{"value": value, "to_name": _field_of(value, texts)} for value in values]
        except SegcrfError as error:
            fault = error
        if (wanted := self.options.text_field) != "text":
            if wanted not in texts:
                return [
                    Record.bad(place, "", f"no text is headed {wanted!r}. Give --text-field one of {brief([*texts])}.")
                ]
            results = [result for result in results if result["to_name"] in (None, wanted)]
            texts = {wanted: texts[wanted]}
        is_annotated = results or row.get("annotation_id", "unknown").strip()
        task = {"data": texts, "annotations": [{"result": results}] if is_annotated else []}
        try:
            records = list(self._tasks.records(place, task))
        except SegcrfError as error:
            return [Record.bad(place, json.dumps(row, ensure_ascii=False), error)]
        for record in records:
            record.fields, record.labels = row, partial(_refuse, fault) if fault else record.labels
        return records


def _refuse(fault: SegcrfError, record: Record) -> Labels:
    raise fault


def _parse(cell: str, name: str) -> list[dict[str, Any]]:
    try:
        values = json.loads(cell.strip() or "[]", strict=False)
    except (ValueError, RecursionError):
        values = None
    if not isinstance(values, list) or not all(isinstance(value, dict) for value in values):
        raise SegcrfError(
            f"the cell {brief(cell)} under {name!r} is not a JSON list of spans. A spreadsheet may have cut it short. "
            "Correct it, or export the project as JSON."
        )
    return values


def _field_of(value: dict[str, Any], texts: dict[str, str]) -> str | None:
    """The export does not say which text a span is in, but its quote is at its offsets in only one, as a rule."""
    match value:
        case {"start": int(start), "end": int(end), "text": str(quote)}:
            fitting = [name for name, text in texts.items() if is_quoted(text[start:end], quote)]
            return fitting[0] if len(fitting) == 1 else None
    return None


def _find_table(source: Source) -> _Table | None:
    """Give the header and the first rows, if the tool's own columns or a cell of spans shows what they are."""
    start = next(filter(str.strip, source.sample), "").lstrip()
    if start.startswith(("{", "[")) or not any('labels"' in line or "annotation_id" in line for line in source.sample):
        return None
    for separator in ",\t;":
        split = islice(split_rows(enumerate(source.sample), separator, quoted=True), _SAMPLE_ROWS)
        rows = [(position, [cell.strip() for cell in cells]) for position, _, cells in split if cells]
        width = next((len(cells) for _, cells in rows if any(map(_SPANS.match, cells))), 0)
        for at, (position, cells) in enumerate(rows[:10]):
            # A title leaves most of its row empty, and pandas leaves its index without a heading.
            is_above_spans = len(cells) == width and sum(map(bool, cells)) >= max(2, width - 1)
            if {"annotation_id", "lead_time"} <= {cell.lower() for cell in cells} or is_above_spans:
                body = [row for _, row in rows[at + 1 :] if len(row) == len(cells)]
                header = Header(position, separator, cells, [""] * len(cells))
                return None if any(map(_SPANS.match, cells)) else (header, body)
    return None
