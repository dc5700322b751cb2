"""Copying a text file as it is read, with its own encoding and line ends."""

import codecs
import io
import re
from collections import deque
from collections.abc import Iterable

from segcrf.formats.record import Place
from segcrf.formats.rewriting.pages import Censor
from segcrf.formats.source import Source

_LINE_END = re.compile(r"\r\n?|\n")
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


class Transcript:
    """Holds what has been read of a source and not yet written. Its texts end their lines with LF, as a reader's do."""

    def __init__(self, source: Source, censor: Censor) -> None:
        self._source, self._censor = source, censor
        self._whole_ends = io.IncrementalNewlineDecoder(None, translate=False)
        self._arrived: list[str] = []
        self._ends: deque[str] = deque()
        self._text, self._at, self._line = "", 0, 1
        self._encoder: codecs.IncrementalEncoder | None = None
        source.listener = self._listen

    def lines(self, first: int, count: int) -> str:
        """Look at lines that are yet to be written."""
        start = self._after(first - self._line, self._gather())
        return self._text[start : self._after(count, start)].removesuffix("\n")

    def replace_lines(self, changes: Iterable[tuple[int, str, str]]) -> bytes:
        """Write as far as the last of these, each a line's number, and the old and new text of the lines from there.

        What lies between them is in no record, and is redacted as prose.
        """
        pieces = []
        for number, old, new in changes:
            pieces.append(self._between(self._after(number - self._line, self._gather())))
            written = self._take(self._after(len(_LINE_END.findall(old)) + 1, self._at))
            pieces.append(written if old == new else _LINE_END.sub("\n", new) + "\n" * written.endswith("\n"))
        return self._encode("".join(pieces))

    def replace_next(self, old: str, new: str) -> bytes:
        """Write as far as the next place that has this text."""
        start = self._gather()
        between = self._between(self._text.index(old, start))
        self._take(self._at + len(old))
        return self._encode(between + new)

    def rest(self) -> str:
        """Look at all that is left, once the source has been read to its end."""
        self._listen("", is_last=True)
        start = self._gather()
        return self._text[start:]

    def finish(self) -> bytes:
        length = len(self.rest())
        return self._encode(self._between(self._at + length))

    def _listen(self, piece: str, is_last: bool = False) -> None:
        piece = self._whole_ends.decode(piece, is_last)
        self._ends.extend(_LINE_END.findall(piece))
        self._arrived.append(_LINE_END.sub("\n", piece))

    def _gather(self) -> int:
        """Take in what has arrived, and give the place of the first character that is yet to be written."""
        if self._arrived:
            self._text, self._at, self._arrived = "".join([self._text[self._at :], *self._arrived]), 0, []
        return self._at

    def _after(self, lines: int, start: int) -> int:
        for _ in range(lines):
            start = self._text.find("\n", start) + 1 or len(self._text)
        return start

    def _take(self, end: int) -> str:
        taken, self._at = self._text[self._at : end], end
        self._line += taken.count("\n")
        return taken

    def _between(self, end: int) -> str:
        place, text = Place(self._source.name, self._line), self._take(end)
        return self._censor.redact_text(text, place) if any(map(str.isalnum, text)) else text

    def _encode(self, text: str) -> bytes:
        text = re.sub("\n", lambda _: self._ends.popleft() if self._ends else "\n", text)
        if self._encoder is None:
            self._encoder = codecs.getincrementalencoder(self._source.encoding)("replace")
            text = "\ufeff" * self._source.start.startswith(_MARKS) + text
        return self._encoder.encode(text)
