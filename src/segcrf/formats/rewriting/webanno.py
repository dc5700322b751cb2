"""WebAnno TSV 3."""

import re
from collections.abc import Callable, Collection, Iterator
from functools import partial

from segcrf.formats.catalog.webanno import TEXT, Text, Unit, WebAnnoReader, unescape
from segcrf.formats.detection import read_records
from segcrf.formats.offsets import Counting, Ruler
from segcrf.formats.record import Record
from segcrf.formats.rewriting.pages import Censor, Page
from segcrf.formats.rewriting.transcript import Transcript

_IN_TEXT = str.maketrans({"\\": r"\\", "\t": r"\t", "\r": r"\r", "\f": r"\f", "\b": r"\b"})
_RESERVED = re.compile(r"[\[\]|_;*]|->")
_VALUE = re.compile(r"((?:\\.|[^\\|[])++)(\[[\d_]*\])?")
_NO_VALUE = "*"


def rewrite_webanno(reader: WebAnnoReader, censor: Censor) -> Iterator[bytes]:
    transcript = Transcript(reader.source, censor)
    for record in read_records(reader):
        yield transcript.replace_lines(censor.redact([record], partial(_lines, record, reader)))
    yield transcript.finish()


def _lines(record: Record, reader: WebAnnoReader, page: Page) -> list[tuple[int, str, str]]:
    text, parsed, labels = record.text, Text.of(record.written), reader.label_columns(record.written)
    units, ruler = {unit.line: unit for unit in parsed.units}, Ruler(page.read(text), Counting("utf16"))
    changes, start = [], 0
    for number, line in record.written:
        if unit := units.get(number):
            edges = (ruler.from_code_point(page.move(text, edge)) for edge in (unit.start, unit.end))
            cells = [unit.cells[0], "-".join(map(str, edges)), *_cells(unit, text, labels, page)]
            new = line if cells == unit.cells else "\t".join(cells)
        elif line.startswith(TEXT) and (at := text.find(old := unescape(line.removeprefix(TEXT)), start)) >= 0:
            start, part = at + len(old), page.part(text, at, at + len(old))
            new = line if part == old else TEXT + part.translate(_IN_TEXT)
        else:
            new = line if line.startswith(("#FORMAT=", "#T_")) else page.comment(line)
        changes.append((number, line, new))
    return changes


def _cells(unit: Unit, text: str, labels: Collection[int], page: Page) -> Iterator[str]:
    old, new = text[unit.start : unit.end], page.part(text, unit.start, unit.end)

    def value(rewrite: Callable[[str, str, str], str], match: re.Match[str]) -> str:
        after = rewrite(before := unescape(match[1]), old, new)
        return match[0] if after == before else (_NO_VALUE if after == new else _escape(after)) + (match[2] or "")

    yield unit.cells[2] if old == new else _escape(new)
    for at, cell in enumerate(unit.cells[3:], 3):
        yield _VALUE.sub(partial(value, page.label if at in labels else partial(page.beside, f"column {at + 1}")), cell)


def _escape(value: str) -> str:
    return _RESERVED.sub(r"\\\g<0>", value.translate(_IN_TEXT)).replace("\n", r"\n")
