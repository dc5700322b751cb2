"""Reading CSV that has a header, and a text in each row."""

import csv
import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from reprlib import repr as brief
from typing import NamedTuple

from segcrf.corpus.layout import SEPARATORS, is_blank, split_cells
from segcrf.corpus.report import Place
from segcrf.document import Document
from segcrf.document.offsets import MAX_CHARACTERS
from segcrf.errors import SegcrfError
from segcrf.records.record import Record
from segcrf.records.stream import check_decoded

logger = logging.getLogger(__name__)

_MAX_TITLE_LINES = 10
_MAX_HEADER_LENGTH = 100_000


class Header(NamedTuple):
    """A table's header: the index of its line, its separator, its headings, and which of them is the text's."""

    position: int
    separator: str
    names: list[str]
    text: int

    def fits(self, lines: Sequence[str]) -> bool:
        """Whether the first row of these lines has a cell for each heading."""
        rows = (cells for _, _, cells in _split_rows(lines, self.separator) if cells is None or not is_blank(cells))
        return len(next(rows, None) or ()) == len(self.names)


def find_header(lines: Sequence[str], text_field: str) -> Header | None:
    """Find the line that names the text's column, in any letter case, below at most a few lines of title."""
    for position, line in enumerate(lines[:_MAX_TITLE_LINES]):
        for separator in ",;\t|" if len(line) <= _MAX_HEADER_LENGTH else "":
            names = [name.strip() for name in split_cells(line, separator, quoted=True)]
            folded = [name.casefold() for name in names]
            if text_field.casefold() in folded:
                text = names.index(text_field) if text_field in names else folded.index(text_field.casefold())
                return Header(position, separator, names, text)
    return None


def read_table(lines: Iterable[str], head: Sequence[str], name: str, text_field: str) -> Iterator[Record]:
    """Make a record of each row, with every cell as a field. `head` is the start of `lines`."""
    header = _check_header(head, name, text_field)
    names = [heading or f"column_{index}" for index, heading in enumerate(header.names, 1)]
    title = ", under a title" if any(map(str.strip, head[: header.position])) else ""
    logger.info(
        "Reading %s as CSV (separated by %s%s), with the text in %r.",
        *(name, SEPARATORS[header.separator], title, names[header.text]),
    )
    for offset, source, cells in _split_rows(islice(lines, header.position + 1, None), header.separator):
        number = header.position + offset + 2
        if cells is not None and len(names) > 1 and is_blank(cells):
            continue
        try:
            check_decoded(source)
            cells = _check_cells(cells, len(names))
            record = Record(number, dict(zip(names, cells, strict=False)), Document.from_text(cells[header.text]))
        except SegcrfError as error:
            record = Record(number, {"input": source}, error=f"{Place(name, number)}: {error}")
        yield record


def _check_header(head: Sequence[str], name: str, text_field: str) -> Header:
    header = find_header(head, text_field)
    if header is None:
        first = next((line for line in head if line.strip()), "")
        raise SegcrfError(
            f"{name}: no column is headed {text_field!r}; the first line is {first[:200]!r}. "
            "Name the text's column with --text-field, or pass --format text to tag whole lines."
        )
    try:
        check_decoded(head[header.position])
        for heading, count in Counter(filter(None, header.names)).items():
            if count > 1:
                raise SegcrfError(f"two columns are headed {brief(heading)}. Rename one.")
    except SegcrfError as error:
        raise SegcrfError(f"{Place(name, header.position + 1)}: {error}") from None
    return header


def _check_cells(cells: list[str] | None, width: int) -> list[str]:
    if cells is None:
        raise SegcrfError('a quote is not closed, or has text after it. In a quoted cell, write " as "".')
    cells = cells or [""]
    if len(cells) < width or not is_blank(cells[width:]):
        raise SegcrfError(
            f"the header has {width} columns, and this row has {len(cells)}. "
            "Correct the row, and put quotes around a text that holds the separator."
        )
    return cells


def _split_rows(lines: Iterable[str], separator: str) -> Iterator[tuple[int, str, list[str] | None]]:
    """Yield each row's first line index, its source, and its cells, which are None if its quotes are wrong."""
    taken: list[str] = []

    def remember() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line + "\n"

    # The limit is the whole process's, and 128 KiB is less than a long article.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CHARACTERS))
    reader = csv.reader(remember(), delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        cells: list[str] | None
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            # Tab-separated files are often written with no quoting, and a text may well open with a quotation.
            cells = taken[0].split("\t") if separator == "\t" and len(taken) == 1 else None
        yield reader.line_num - len(taken), "\n".join(taken), cells
        taken.clear()
