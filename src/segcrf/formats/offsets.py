"""Character offsets as other tools count them, and tokens as they place them."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from segcrf.document import Document
from segcrf.document.offsets import split_at
from segcrf.formats.record import Record

_ASTRAL = "[\U00010000-\U0010ffff]"
_LINE_ENDS = {"as they are": "(?!)", "lf": "\r\n", "crlf": "(?<!\r)\n"}


class Counting(NamedTuple):
    """A way to count a text: in `codepoints`, `utf16` units or `graphemes`, and with what line ends."""

    unit: str = "codepoints"
    line_ends: Literal["as they are", "lf", "crlf"] = "as they are"


GRAPHEMES = Counting("graphemes")
COUNTINGS = tuple(Counting(unit, ends) for ends in ("as they are", "lf", "crlf") for unit in ("codepoints", "utf16"))


class Ruler:
    """Converts the offsets of one text between a counting and code points."""

    def __init__(self, text: str, counting: Counting) -> None:
        # After each thing that is counted otherwise: the offset both ways, and how far the counted one has run ahead.
        self._counted, self._ends, self._ahead, self._middles = list[int](), list[int](), [0], set[int]()
        for match in () if counting == Counting() else _counted_otherwise(text, counting):
            units = 1 if counting == GRAPHEMES or match[0] == "\r\n" else 2
            self._ahead.append(self._ahead[-1] + units - len(match[0]))
            self._ends.append(match.end())
            self._counted.append(match.end() + self._ahead[-1])
            if units == 2:
                self._middles.add(self._counted[-1] - 1)

    def to_code_point(self, offset: int) -> int | None:
        """One that falls in the middle of a character has no answer."""
        return None if offset in self._middles else offset - self._ahead[bisect_right(self._counted, offset)]

    def from_code_point(self, offset: int) -> int:
        return offset + self._ahead[bisect_right(self._ends, offset)]


def to_code_points(text: str, offsets: Iterable[int], counting: Counting) -> list[int | None]:
    return list(offsets if counting == Counting() else map(Ruler(text, counting).to_code_point, offsets))


def to_utf16(text: str, offsets: Iterable[int]) -> list[int]:
    return list(map(Ruler(text, Counting("utf16")).from_code_point, offsets))


class SpacedToken(NamedTuple):
    start: int
    end: int
    has_space: bool


def spaced_tokens(record: Record) -> list[SpacedToken]:
    """Place a record's tokens as spaCy and Prodigy do: one space may follow each, and other white space is a token."""
    text = record.text
    document = Document.from_text(text) if record.error else record.document
    edges = [0, 0, *split_at(document.offsets, (span[:2] for span in record.spans)), len(text)]
    tokens: list[SpacedToken] = []
    for start, end, following in zip(edges[:-1:2], edges[1::2], edges[2::2], strict=True):
        has_space = start < end < following and text[end] == " "
        tokens += SpacedToken(start, end, has_space), SpacedToken(end + has_space, following, False)
    return [token for token in tokens if token.start < token.end]


def _counted_otherwise(text: str, counting: Counting) -> Iterable[Any]:
    if counting == GRAPHEMES:
        import regex  # Only now, since it is slow to import.

        return (match for match in regex.finditer(r"\X", text) if len(match[0]) > 1)
    return re.finditer(_LINE_ENDS[counting.line_ends] + f"|{_ASTRAL}" * (counting.unit == "utf16"), text)


def cuts_a_word(text: str, start: int, end: int) -> bool:
    # Only letters that have a case: other scripts may have no spaces, or join particles to names.
    return any(0 < edge < len(text) and text[edge - 1].isalpha() and text[edge].islower() for edge in (start, end))
