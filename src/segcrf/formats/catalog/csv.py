"""CSV with a header, and a text in each row. It holds no labels; a CSV with a token in each row is a column file."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, ClassVar

from segcrf.document import Document
from segcrf.document.offsets import MAX_CHARACTERS
from segcrf.errors import SegcrfError, brief
from segcrf.formats import Place, Reader, Record, Source
from segcrf.formats.cells import SEPARATORS, Row, is_blank
from segcrf.formats.record import located
from segcrf.formats.report import Repair
from segcrf.formats.table import Header, Table, check_width, glance

_JOINED = Repair("", "Rows between tabs that run over several lines, because a spreadsheet's quotes join them")


class CsvReader(Reader):
    """An empty file has no `header`. `is_quoted` says whether quotes join cells."""

    names: ClassVar[tuple[str, ...]] = ("csv",)
    title = "CSV"
    suffixes: ClassVar[tuple[str, ...]] = (".csv", ".tsv")
    priority = 10
    flags = ("text_field",)

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.header: Header | None = None
        self._names: list[str] = []
        if not any(map(str.strip, source.sample_until(lambda lines: any(map(str.strip, lines[:-1]))))):
            return
        header, self.is_quoted = self.find_header()
        self.header = header
        self._names = [heading or f"column_{number}" for number, heading in enumerate(header.cells, 1)]
        with located(Place(source.name, header.position + 1)):
            check_width(len(self._names))
            if repeated := [name for name, count in Counter(self._names).items() if count > 1]:
                raise SegcrfError(f"two columns are headed {brief(repeated[0])}. Rename one.")

    def find_header(self) -> tuple[Header, bool]:
        """Give the header, and whether quotes join cells."""
        source, table, wanted = self.source, Table(self.source), self.options.text_field
        if (header := table.header) is None or "text" not in header.roles:
            first = next(filter(str.strip, source.sample))
            raise SegcrfError(
                f"{source.name}: no column is headed {wanted!r}; the first line is {brief(first, 200)}. Name the "
                "text's column with --text-field, or a token's with --columns, or pass --format text to take whole "
                "lines."
            )
        self._text = wanted if wanted in header.cells else header.cells[header.roles.index("text")]
        title = ", under a title" * any(map(str.strip, source.sample[: header.position]))
        self.title = f"CSV (separated by {SEPARATORS[header.separator]}{title}), with the text in {self._text!r}"
        return header, table.quoted

    @classmethod
    def recognises(cls, source: Source) -> bool:
        """With no suffix to go by, a header must look like one and the rows must fit it, or this is prose."""
        if super().recognises(source) or source.options.text_field != "text":
            return True
        table = source.sniffed(glance)
        header = table.header
        if header is None or "text" not in header.roles or len(header.cells) < 2:
            return False
        line, above = source.sample[header.position], source.sample[header.position - 1] if header.position else ""
        words = max(len(cell.split()) for cell in header.cells)
        # Prose has a space after each comma, and runs on from the line above.
        if f"{header.separator} " in line or above.strip(header.separator + " "):
            return words == 1 and header.known > 1 and _rows_fit(source, header, table.quoted)
        return (words == 1 and header.position == 0) or (words <= 3 and _rows_fit(source, header, table.quoted))

    def read(self) -> Iterator[Record]:
        return chain.from_iterable(self.rows())

    def rows(self) -> Iterator[list[Record]]:
        """Yield the records of each row."""
        if (header := self.header) is None:
            return
        lines = islice(self.source.lines(), header.position + 1, None)
        for number, written, cells in split_rows(lines, header.separator, self.is_quoted):
            if cells is not None and len(self._names) > 1 and is_blank(cells):
                continue
            place = Place(self.source.name, number)
            self.report.note(_JOINED, place, header.separator == "\t" and "\n" in written)
            try:
                yield self.records(place, dict(zip(self._names, self._check_cells(cells), strict=False)))
            except SegcrfError as error:
                yield [Record.bad(place, written, error)]

    def records(self, place: Place, row: dict[str, str]) -> list[Record]:
        return [Record(place, Document.from_text(row[self._text]), row)]

    def _check_cells(self, cells: Row | None) -> Row:
        if cells is None:
            raise SegcrfError('a quote is not closed, or has text after it. In a quoted cell, write " as "".')
        cells, width = cells or [""], len(self._names)
        if len(cells) < width or not is_blank(cells[width:]):
            remedy = "put quotes around a text that holds the separator"
            remedy = remedy if self.is_quoted else "pass --format csv if its quotes join cells"
            raise SegcrfError(
                f"the header has {width} columns, and this row has {len(cells)}. Correct it, or {remedy}."
            )
        return cells


def _rows_fit(source: Source, header: Header, quoted: bool) -> bool:
    """Whether half of the first rows are as wide as the header."""
    rows = islice(split_rows(enumerate(source.sample[header.position + 1 :]), header.separator, quoted), 20)
    widths = [len(cells or ()) for _, _, cells in rows if cells is None or any(map(str.strip, cells))]
    return 2 * widths.count(len(header.cells)) >= len(widths)


def split_rows(lines: Iterable[tuple[int, str]], separator: str, quoted: bool) -> Iterator[tuple[int, str, Row | None]]:
    """Yield each row's first line number, its text, and its cells, which are None if its quotes are wrong."""
    taken: dict[int, str] = {}

    def remember() -> Iterator[str]:
        for number, line in lines:
            taken[number] = line
            yield line + "\n"

    # The limit is the whole process's, and 128 KiB is less than a long article.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CHARACTERS))
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader = csv.reader(remember(), delimiter=separator, skipinitialspace=True, strict=True, quoting=quoting)
    while True:
        try:
            cells: Row | None = next(reader)
        except StopIteration:
            return
        except csv.Error:
            cells = None
        yield min(taken), "\n".join(taken.values()), cells
        taken.clear()
