"""Plain text, which is whatever shows no evidence of another format."""

from collections.abc import Iterator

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
        for number, text in source.lines() if self.is_by_line else self._join_lines(self.options.unit):
            try:
                yield Record(Place(name, number), Document.from_text(text), {"file": name} if is_named else {})
            except SegcrfError as error:
                yield Record.bad(Place(name, number), text, error)

    def _join_lines(self, unit: str) -> Iterator[tuple[int, str]]:
        group: list[str] = []
        first, size = 1, 0
        for number, line in self.source.lines():
            if unit == "file" or line.strip():
                group.append(line)
                if (size := size + len(line) + 1) > MAX_CHARACTERS:
                    place = Place(self.source.name, first)
                    raise SegcrfError(
                        f"{place}: the {unit} has over {MAX_CHARACTERS:,} characters. Use a smaller --unit."
                    )
                continue
            if group:
                yield first, "\n".join(group)
            group, first, size = [], number + 1, 0
        if group or unit == "file":
            yield first, "\n".join(group)
