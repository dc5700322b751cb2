"""Where a text's layout parts it: at a blank line, a tab, or a line break that is not mere wrapping."""

import re
from collections.abc import Iterator
from itertools import groupby

from segcrf.document.characters import LETTER, UNSPACED, simplify

SIGNS = r"\t-\r\x85\u2028\u2029"
"""For a character class. Every break begins with one of these."""
KINDS = frozenset(("tab", "line", "paragraph"))

_BREAK = re.compile(rf"[{SIGNS}]\s*+")
_NEWLINES = re.compile(r"\n\s*+")  # `re` finds one character several times as fast as a class.
# The first word of a line, unless it is a list's bullet or number.
_FIRST_WORD = re.compile(rf"\s*+(?!(?:[-*+•·▪◦–]|#+|\d{{1,3}}[.)])\s)(\S[^\s{UNSPACED}]*+)")
_IS_A_LETTER = re.compile(f"{LETTER}|{UNSPACED}").match
_ENDS_A_SENTENCE = re.compile(r"""[.!?。！？]["'”’)]?\s*$""")
# In columns. Lines of the middle width or more are seldom the items of a list.
_NARROWEST, _WIDE, _WIDEST = 30, 60, 140
# In a proportional font, full lines differ in length by about this much.
_FULL = 0.8


def find_breaks(text: str) -> Iterator[tuple[int, str]]:
    """Yield the position and kind of each break in a text that has been unwrapped."""
    has_only_newlines = text.isascii() and not any(map(text.__contains__, "\t\v\f\r"))
    for match in (_NEWLINES if has_only_newlines else _BREAK).finditer(text):
        yield match.start(), "line" if match[0] == "\n" else _kind(match[0])


def _kind(space: str) -> str:
    lines = len(f"{space}.".splitlines()) - 1
    return "paragraph" if lines > 1 or "\u2029" in space else "line" if lines else "tab"


def unwrap(text: str) -> str:
    """Put spaces for the line breaks that only wrap a paragraph, which moves no offset.

    A line was wrapped if it is full: the first word of the next would not have fitted on it.
    """
    lines = text.splitlines(keepends=True)
    if len(lines) < 2:
        return text
    simple = simplify(text).splitlines()
    widths = list(map(len, map(str.rstrip, simple)))
    if not text.isascii():  # Those characters are twice as wide.
        widths = [width + line.count(UNSPACED) for width, line in zip(widths, simple, strict=True)]
    words = [match[1] if match else "" for match in map(_FIRST_WORD.match, simple[1:])]
    reaches = [width + 1 + len(word) if word else 0 for width, word in zip(widths, words, strict=False)]
    are_full = (
        0 < width <= _WIDEST and reach >= _NARROWEST and reach >= _FULL * above and reach >= _FULL * below
        for above, width, below, reach in zip([0, *widths], widths, widths[1:], reaches, strict=False)
    )
    last = 0
    for is_full, group in groupby(are_full):
        first, last = last, last + len(list(group))
        if is_full and _is_prose(widths[first:last], reaches[first:last], words[first:last], lines[last]):
            _join(lines, first, last)
    return "".join(lines)


def _is_prose(widths: list[int], reaches: list[int], words: list[str], last_line: str) -> bool:
    """Tell a run of full lines from a list or a signature whose lines happen to be about as long as each other."""
    if min(reaches) > max(_WIDE, *widths):
        return True
    if len(words) >= 3:
        return any(_IS_A_LETTER(word) and not word[0].isupper() for word in words)
    return bool(_ENDS_A_SENTENCE.search(last_line[-200:]))


def _join(lines: list[str], first: int, last: int) -> None:
    for index in range(first, last):
        line, below = lines[index], lines[index + 1]
        if "\t" not in line or "\t" not in line.strip():  # Or it is a table's row.
            lines[index] = line.rstrip().ljust(len(line))
            if below[0] == "\t":
                lines[index + 1] = below.lstrip().rjust(len(below))
