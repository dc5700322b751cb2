"""Where a text's layout parts it: at a blank line, a tab or wide gap, or a line break that is not mere wrapping."""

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
_GAP = re.compile(r"(?<=\S) (?= {3,}+\S)")
# A tab after a paragraph's number makes no table.
_NUMBER = re.compile(r"^\S{0,4}[.)•]\t")
# In columns. Lines of the middle width or more are seldom the items of a list.
_NARROWEST, _WIDE, _WIDEST = 30, 60, 140
# In a proportional font, full lines differ in length by about this much.
_FULL = 0.8
_SAMPLE_LINES = 8


def find_breaks(text: str) -> Iterator[tuple[int, str]]:
    """Yield the position and kind of each break in a text that has been unwrapped."""
    has_only_newlines = text.isascii() and not any(map(text.__contains__, "\t\v\f\r"))
    for match in (_NEWLINES if has_only_newlines else _BREAK).finditer(text):
        yield match.start(), "line" if match[0] == "\n" else _kind(match[0])


def _kind(space: str) -> str:
    lines = len(f"{space}.".splitlines()) - 1
    return "paragraph" if lines > 1 or "\u2029" in space else "line" if lines else "tab"


def tabulate(text: str) -> str:
    """Begin each gap of four spaces or more with a tab, since it aligns columns as one does."""
    return _GAP.sub("\t", text) if "    " in text else text


def unwrap(text: str) -> str:
    """Put spaces for the line breaks that only wrap a paragraph, which moves no offset.

    A line was wrapped if it is full: the first word of the next would not have fitted on it.
    """
    lines = text.splitlines(keepends=True)
    if len(lines) < 2:
        return text
    simple = simplify(text).splitlines()
    widths = list(map(len, map(str.rstrip, simple)))
    if not text.isascii():  # A character of a script without spaces is twice as wide.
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
        if is_full and _is_prose(widths[first:last], reaches[first:last], simple[first : last + 1]):
            _join(lines, first, last)
    return "".join(lines)


def _is_prose(widths: list[int], reaches: list[int], lines: list[str]) -> bool:
    """Tell a run of full lines, and the one after, from a list or a signature whose lines happen to be as long."""
    lower_starts = sum(_is_lower(line.lstrip()) for line in lines[1:])
    if not lower_starts and _are_parallel(lines):
        return False
    if min(reaches) > max(_WIDE, *widths) or (lower_starts >= 2 and len(widths) >= 3):
        return True
    # Names have capitals, and terms have few of the short words that hold a sentence together.
    words = " ".join(lines[:_SAMPLE_LINES])[: _SAMPLE_LINES * _WIDEST].split()
    lower = list(filter(_is_lower, words))
    if _ENDS_A_SENTENCE.search(lines[-1][-200:]):
        return 4 * len(lower) >= len(words)
    return 5 * len(lower) >= 2 * len(words) and 6 * sum(len(word) <= 3 for word in lower) >= len(words)


def _is_lower(word: str) -> bool:
    """In a script without capitals, every word is."""
    return bool(_IS_A_LETTER(word)) and not word[0].isupper()


def _are_parallel(lines: list[str]) -> bool:
    """Whether they have the same number of commas, as the rows of a roster do, and too many for chance."""
    commas = lines[0].count(",")
    return commas * len(lines) >= 3 and all(line.count(",") == commas for line in lines)


def _join(lines: list[str], first: int, last: int) -> None:
    for index in range(first, last):
        line, below = lines[index], lines[index + 1]
        if "\t" not in line or "\t" not in _NUMBER.sub("", line.strip()):  # Or it is a table's row.
            lines[index] = line.rstrip().ljust(len(line))
            if below[0] == "\t":
                lines[index + 1] = below.lstrip().rjust(len(below))
