"""Writing tagged records as columns, with the IOB2 prediction last and any gold tag just before it."""

import json
import logging
from collections.abc import Iterator, Sequence
from itertools import pairwise

from segcrf.corpus.layout import DOCUMENT_START, Layout, is_blank, split_cells, starts_document
from segcrf.corpus.writing import safe_cell
from segcrf.document import Document
from segcrf.document.offsets import split_at
from segcrf.document.schemes import OUTSIDE, spans_from_tags, tags_from_spans
from segcrf.document.tags import TagError, read_tags
from segcrf.records.record import ColumnLines, Record, without_overlaps

logger = logging.getLogger(__name__)


class ConllWriter:
    def __init__(self) -> None:
        self._marks_documents = False
        self._told_of_gold = False

    def encode(self, records: Sequence[Record]) -> bytes:
        lines = [line for record in records for line in self._lines(record)]
        return "\n".join([*lines, ""]).encode("utf-8", "backslashreplace")

    def finish(self) -> bytes:
        return b""

    def _lines(self, record: Record) -> Iterator[str]:
        if record.error:
            yield f"# error = {safe_cell(record.error)}"
        if record.columns is not None:
            yield from record.columns.lines if record.error else self._extended_lines(record, record.columns)
        elif record.document is None:
            yield from (f"# input = {json.dumps(record.fields, ensure_ascii=False)}", "")
        else:
            yield from self._new_lines(record, record.document)

    def _extended_lines(self, record: Record, columns: ColumnLines) -> list[str]:
        layout, lines, rows, places = columns
        separator = layout.separator
        # A scorer cannot see sentence ids, so beside them only IOB2 keeps two sentences' spans apart.
        repeats_gold = layout.tag is not None and (layout.names[-1] != "tag" or "sentence" in layout.names)
        if repeats_gold and not self._told_of_gold:
            logger.info("Repeating the gold tag before the prediction, where `segcrf score` looks for it.")
            self._told_of_gold = True
        ranges = [(*span.token_span, span.label.replace(separator, "_")) for span in without_overlaps(record.spans)]
        added = tags_from_spans(ranges, len(rows))
        if repeats_gold and record.document is not None:
            gold = _gold_as_iob2(columns, record.document.sentence_starts)
            added = list(map(separator.join, zip(gold, added, strict=True)))
        result = list(lines)
        for place, cells in zip(places, added, strict=True):
            result[place] = _without_padding(lines[place], layout) + separator + cells
        for place in set(range(len(lines))).difference(places):
            result[place] = _extend_other(lines[place], layout, repeats_gold)
        return result

    def _new_lines(self, record: Record, document: Document) -> Iterator[str]:
        layers = [[span[:3] for span in without_overlaps(record.spans)]]
        if record.gold is not None:
            layers.insert(0, [span[:3] for span in record.gold])
            if not self._told_of_gold:
                logger.info("Writing the input's own spans as gold tags, before the prediction.")
                self._told_of_gold = True
        # A gold span may start or end inside one of the model's tokens, which then takes two rows.
        offsets = split_at(document.offsets, (span[:2] for span in layers[0]))
        first = {start: index for index, start in enumerate(offsets[::2])}
        last = {end: index + 1 for index, end in enumerate(offsets[1::2])}
        tokens = [_cell(document.text[start:end]) for start, end in zip(first, last, strict=True)]
        tags = [
            tags_from_spans([(first[start], last[end], _cell(label)) for start, end, label in layer], len(tokens))
            for layer in layers
        ]
        rows = list(map("\t".join, zip(tokens, *tags, strict=True)))
        starts = [first[document.offsets[2 * start]] for start in document.sentence_starts] or [0]
        self._marks_documents |= len(starts) > 1
        if self._marks_documents:
            yield from ("\t".join([DOCUMENT_START, *[OUTSIDE] * len(layers)]), "")
        for start, end in pairwise([*starts, len(rows)]):
            yield from (*rows[start:end], "")


def _gold_as_iob2(columns: ColumnLines, sentence_starts: Sequence[int]) -> list[str]:
    column = columns.layout.names.index("tag")
    written = [row[column] for row in columns.rows]
    try:
        clean = read_tags([*written, *columns.layout.plain_tags]).clean
    except TagError:  # Tagging does not need them, and a scorer will name the fault.
        return written
    sentences = (written[start:end] for start, end in pairwise((*sentence_starts, len(written))))
    return [
        tag for tags in sentences for tag in tags_from_spans(spans_from_tags([clean[tag] for tag in tags]), len(tags))
    ]


def _cell(text: str) -> str:
    return text if text.isalnum() else safe_cell(text).strip() or "_"


def _without_padding(line: str, layout: Layout) -> str:
    """Drop the spaces and empty cells after a row's last column."""
    if layout.separator == " ":
        return line.rstrip(" \t")
    spare = len(split_cells(line, layout.separator, layout.quoted)) - len(layout.names)
    return line.rsplit(layout.separator, spare)[0] if spare > 0 else line


def _extend_other(line: str, layout: Layout, repeats_gold: bool) -> str:
    """Keep a document's first line and a table's header as wide as the rows."""
    cells = split_cells(line, layout.separator, layout.quoted)
    if starts_document(cells):
        return layout.separator.join([_without_padding(line, layout), *[OUTSIDE] * (1 + repeats_gold)])
    if line in layout.preamble and layout.quoted and len(cells) == len(layout.names) and not is_blank(cells[1:]):
        return layout.separator.join([line, *["gold"] * repeats_gold, "prediction"])
    return line
