"""Reading plain text."""

from collections.abc import Iterable, Iterator

from segcrf.corpus.report import Place
from segcrf.document import Document
from segcrf.document.offsets import MAX_CHARACTERS
from segcrf.errors import SegcrfError
from segcrf.records.record import Record
from segcrf.records.stream import check_decoded


def read_text(lines: Iterable[str], name: str, unit: str, first_line: int) -> Iterator[Record]:
    """Make a record of each `line`, of each `paragraph` between blank lines, or of the `file`."""
    numbered = enumerate(lines, first_line)
    for number, text in numbered if unit == "line" else _join_lines(numbered, name, unit):
        try:
            check_decoded(text)
            record = Record(number, {}, Document.from_text(text))
        except SegcrfError as error:
            record = Record(number, {"input": text}, error=f"{Place(name, number)}: {error}")
        yield record


def _join_lines(numbered: Iterable[tuple[int, str]], name: str, unit: str) -> Iterator[tuple[int, str]]:
    group: list[str] = []
    first, size = 1, 0
    for number, line in numbered:
        if unit == "file" or line.strip():
            group.append(line)
            size += len(line) + 1
            if size > MAX_CHARACTERS:
                raise SegcrfError(
                    f"{Place(name, first)}: the {unit} has over {MAX_CHARACTERS:,} characters. Use a smaller --unit."
                )
            continue
        if group:
            yield first, "\n".join(group)
        group, first, size = [], number + 1, 0
    if group or unit == "file":
        yield first, "\n".join(group)
