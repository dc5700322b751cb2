"""Plain text, which is whatever shows no evidence of another format."""

from collections.abc import Iterator
from itertools import chain

from segcrf.document import Document
from segcrf.document.offsets import MAX_CHARACTERS
from segcrf.errors import SegcrfError
from segcrf.formats import Place, Reader, Record, Source
from segcrf.formats.decoding import STANDARD_INPUT


class TextReader(Reader):
    """Makes a record of each `line`, of each `paragraph` between blank lines, or of the `file`."""

    names = ("text",)
    title = "plain text"
    priority = 0
    flags = ("unit",)

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.title = f"plain text, one record a {self.options.unit}"
        self.is_by_line = self.options.unit == "line"

    def read(self) -> Iterator[Record]:
        source, name = self.source, self.source.name
        is_named = (self.options.unit == "file" or source.reading.names_files) and source.path != STANDARD_INPUT
        read = {"line": source.lines, "paragraph": self._paragraphs, "file": self._whole}[self.options.unit]
        for number, text in read():
            try:
                yield Record(Place(name, number), Document.from_text(text), {"file": name} if is_named else {})
            except SegcrfError as error:
                yield Record.bad(Place(name, number), text, error)

    def _paragraphs(self) -> Iterator[tuple[int, str]]:
        group: list[str] = []
        first, size = 1, 0
        for number, line in chain(self.source.lines(), [(0, "")]):
            if line.strip():
                group.append(line)
                self._check_size(size := size + len(line) + 1, first)
                continue
            if group:
                yield first, "\n".join(group)
            group, first, size = [], number + 1, 0

    def _whole(self) -> Iterator[tuple[int, str]]:
        """Line ends stay as they are, so that offsets count the file's own characters."""
        text = self.source.text(MAX_CHARACTERS)
        self._check_size(len(text), 1)
        yield 1, text.removesuffix("\n").removesuffix("\r")

    def _check_size(self, size: int, line: int) -> None:
        if size > MAX_CHARACTERS:
            place, unit = Place(self.source.name, line), self.options.unit
            raise SegcrfError(f"{place}: the {unit} has over {MAX_CHARACTERS:,} characters. Use a smaller --unit.")
