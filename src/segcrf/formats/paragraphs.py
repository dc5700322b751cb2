"""Reading the formats whose records are runs of lines."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import TypeAlias

from segcrf.document.offsets import MAX_CHARACTERS
from segcrf.errors import SegcrfError
from segcrf.formats.cells import split_cells
from segcrf.formats.record import Place, Record
from segcrf.formats.source import Source
from segcrf.formats.table import has_quoted_cells

Lines: TypeAlias = list[tuple[int, str]]
"""Each with its number."""


class LineError(SegcrfError):
    """A fault in one line of a record."""

    def __init__(self, number: int, cause: str) -> None:
        super().__init__(cause)
        self.number = number


def first_lines(source: Source) -> list[str]:
    """The sample, as `paragraphs` would give its lines."""
    is_quoted = source.sniffed(_is_quoted)
    return [_as_exported(line, is_quoted) for line in source.sample]


def paragraphs(source: Source) -> Iterator[Lines]:
    """Yield the lines between blank ones."""
    is_quoted = source.sniffed(_is_quoted)
    lines: Lines = []
    size = 0
    for number, written in chain(source.lines(), [(0, "")]):
        if (line := _as_exported(written, is_quoted)).strip():
            lines.append((number, line))
            if (size := size + len(line)) > MAX_CHARACTERS:
                place = Place(source.name, lines[0][0])
                raise SegcrfError(f"{place}: no blank line follows in {MAX_CHARACTERS:,} characters. Split the record.")
        elif lines:
            yield lines
            lines, size = [], 0


def parse_record(source: Source, lines: Lines, parse: Callable[[Place], Record]) -> Record:
    """Give what `parse` makes of a record at its place, or else a bad one that names the line at fault."""
    place = Place(source.name, lines[0][0])
    try:
        return replace(parse(place), written=[] if source.reading.is_corpus else lines)
    except SegcrfError as error:
        place = Place(source.name, error.number) if isinstance(error, LineError) else place
        return Record.bad(place, "\n".join(line for _, line in lines), error)


def labelled_if(has_spans: Callable[[], object], records: Iterable[Record], source: Source) -> Iterator[Record]:
    """Take a file with no span at all for mere text. A corpus is read to its end first, since one may come late."""
    for record in list(records) if source.reading.is_corpus else records:
        if not has_spans():
            record.labels = None
        yield record


def _is_quoted(source: Source) -> bool:
    rows = [line for line in source.sample if "\t" in line]
    return any('"' in row for row in rows) and has_quoted_cells(rows, is_named_csv=False)


def _as_exported(line: str, is_quoted: bool) -> str:
    """Take off a spreadsheet's quotes and padding, and the byte-order mark that a joined file keeps."""
    line = line.removeprefix("\ufeff")
    return ("\t".join(split_cells(line, "\t", quoted=True)) if is_quoted and '"' in line else line).rstrip("\t")
