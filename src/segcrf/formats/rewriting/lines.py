"""Plain text, CSV and column files."""

from collections.abc import Iterator, Sequence
from functools import partial

from segcrf.formats.catalog.conll import Block, ColumnReader
from segcrf.formats.catalog.csv import CsvReader
from segcrf.formats.catalog.text import TextReader
from segcrf.formats.cells import DOCUMENT_START, looks_like_tag, split_cells
from segcrf.formats.columns import Columns
from segcrf.formats.detection import read_records
from segcrf.formats.layers import declared_names
from segcrf.formats.record import Record
from segcrf.formats.rewriting.fields import rewrite_fields
from segcrf.formats.rewriting.pages import Censor, Page
from segcrf.formats.rewriting.transcript import Transcript
from segcrf.formats.table import glance


def rewrite_text(reader: TextReader, censor: Censor) -> Iterator[bytes]:
    transcript = Transcript(reader.source, censor)
    for record in read_records(reader):
        new = censor.redact([record], partial(Page.read, text=record.text))
        yield transcript.replace_lines([(record.place.number, record.text, new)])
    yield transcript.finish()


def rewrite_csv(reader: CsvReader, censor: Censor) -> Iterator[bytes]:
    transcript = Transcript(reader.source, censor)
    if header := reader.header:
        heading = [(header.position + 1, "", "")]
        for records in reader.rows():
            row, place = records[0].fields, records[0].place
            cells = rewrite_fields(row, records, reader, censor).values()
            old = transcript.lines(place.number, 1 + sum(cell.count("\n") for cell in row.values()))
            new = replace_cells(old, [*row.values()], [*cells], header.separator if reader.is_quoted else None)
            yield transcript.replace_lines([*heading, (place.number, old, new)])
            heading = []
        yield transcript.replace_lines(heading)
    yield transcript.finish()


def rewrite_columns(reader: ColumnReader, censor: Censor) -> Iterator[bytes]:
    transcript, source = Transcript(reader.source, censor), reader.source
    has_tags = bool(reader.options.columns) or any(
        looks_like_tag(cell) for column in source.sniffed(glance).columns for cell in column
    )
    for record in read_records(reader):
        yield transcript.replace_lines(censor.redact([record], partial(_block, record, has_tags)))
    yield transcript.finish()


def _block(record: Record, has_tags: bool, page: Page) -> list[tuple[int, str, str]]:
    """`has_tags` is false if the last column may only have been taken for tags."""
    block: Block = record.original
    columns, offsets = block.columns, record.document.offsets
    ranges = dict(zip(record.lines, zip(offsets[::2], offsets[1::2], strict=True), strict=True))

    names = [f"column {at}" if name in ("_", "tag") else name for at, name in enumerate(columns.names, 1)]

    def rewritten(number: int, line: str) -> str:
        if (row := block.rows.get(number)) is None:
            return _other_line(line, columns, page)
        token = page.part(record.text, *ranges[number]) if number in ranges else ""
        own = {columns.token: token}
        own |= {at: page.label(row[at], row[columns.token], token) for at in columns.layers if has_tags}
        own |= {at: page.id(row[at]) for at in (columns.sentence, columns.document) if at is not None}
        cells = [
            own[at] if at in own else page.beside(names[at], cell, row[columns.token], token)
            for at, cell in enumerate(row)
        ]
        if columns.separator == " ":
            cells = [new if new == old else new.replace(" ", "_") for old, new in zip(row, cells, strict=True)]
        return replace_cells(line, row, cells, columns.separator if columns.quoted else None)

    return [(number, line, rewritten(number, line)) for number, line in enumerate(block.lines, block.first)]


def _other_line(line: str, columns: Columns, page: Page) -> str:
    before, mark, after = line.partition(DOCUMENT_START)
    if mark:  # Whatever is no placeholder may name the document.
        return before + mark + page.id(after)
    if line in columns.preamble and len(split_cells(line, columns.separator, columns.quoted)) >= len(columns.names):
        return page.id(line)  # A header, or a row that was taken for one.
    return line if declared_names([line]) else page.comment(line)


def replace_cells(line: str, old: Sequence[str], new: Sequence[str], quoted_between: str | None = None) -> str:
    """Change a line's cells, and leave all that is around them. `quoted_between` is the separator, if quotes count."""
    if old == new:
        return line
    pieces, done = list[str](), 0
    for before, after in zip(old, new, strict=True):
        if not before.strip():
            continue
        forms = {before: after} if quoted_between is None else _csv_forms(before, after, quoted_between)
        start, _, form = min((start, -len(form), form) for form in forms if (start := line.find(form, done)) >= 0)
        pieces += line[done:start], forms[form]
        done = start + len(form)
    return "".join([*pieces, line[done:]])


def _csv_forms(before: str, after: str, separator: str) -> dict[str, str]:
    """How a cell may have been written, and what then takes its place."""
    old, new = before.replace('"', '""'), after.replace('"', '""')
    if not before.strip(separator):
        return {f'"{old}"': f'"{new}"'}
    needs_quotes = any(mark in after and mark not in before for mark in (separator, '"'))
    return {old: new, before: f'"{new}"' if needs_quotes else after, f'"{old}"': f'"{new}"'}
