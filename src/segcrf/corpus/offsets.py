"""Character offsets as other tools count them."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from typing import Literal, NamedTuple

_ASTRAL = "[\U00010000-\U0010ffff]"
_LINE_ENDS = {"as they are": "(?!)", "lf": "\r\n", "crlf": "(?<!\r)\n"}


class Counting(NamedTuple):
    """A way to count a text: in UTF-16 units or code points, and with what line ends."""

    utf16: bool = False
    line_ends: Literal["as they are", "lf", "crlf"] = "as they are"


COUNTINGS = tuple(Counting(utf16, ends) for ends in ("as they are", "lf", "crlf") for utf16 in (False, True))


def to_code_points(text: str, offsets: Iterable[int], counting: Counting) -> list[int | None]:
    """Convert counted offsets. One that falls in the middle of a character has no answer."""
    if counting == Counting():
        return list(offsets)
    # After each thing that is counted otherwise: the counted offset, and how far it has run ahead.
    marks, ahead, middles = [], [0], set()
    for match in re.finditer(_LINE_ENDS[counting.line_ends] + (f"|{_ASTRAL}" if counting.utf16 else ""), text):
        counted_twice = match.group() != "\r\n"
        ahead.append(ahead[-1] + (1 if counted_twice else -1))
        marks.append(match.end() + ahead[-1])
        if counted_twice:
            middles.add(marks[-1] - 1)
    return [None if offset in middles else offset - ahead[bisect_right(marks, offset)] for offset in offsets]


def to_utf16(text: str, offsets: Iterable[int]) -> list[int]:
    """Convert code point offsets to UTF-16 units."""
    astral = [match.start() for match in re.finditer(_ASTRAL, text)]
    return [offset + bisect_left(astral, offset) for offset in offsets]
