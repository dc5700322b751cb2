"""One self-contained page, with each record's text highlighted. It is only written."""

from collections.abc import Iterable

from segcrf.formats import Record, WriteOptions, Writer
from segcrf.html.highlighting import marked_text
from segcrf.html.markup import element, page_frame
from segcrf.html.palette import Palette


class HtmlWriter(Writer):
    name = "html"
    suffixes = (".html",)
    holds = ("overlaps",)

    def __init__(self, options: WriteOptions) -> None:
        super().__init__(options)
        self._unwritten, self._closing = page_frame("Tagged text")

    def write(self, record: Record) -> bytes:
        opening, self._unwritten = self._unwritten, ""
        is_tagged = record.predicted is not None
        text = marked_text(record.text, record.spans, Palette(), probabilities=is_tagged, nested=record.is_nested)
        note = element("p", element("strong", "Not tagged: "), record.error) if record.error else ""
        return f"{opening}{text}\n{note}".encode()

    def finish(self) -> Iterable[bytes]:
        return [f"{self._unwritten}{self._closing}".encode()]
