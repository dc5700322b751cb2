"""Finding a text's dress: the markup and typography that a reader sees through.

Each pattern stops at the next character that could begin another match, or within a fixed distance, so a text is
read in linear time.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from segcrf.document.characters import LETTER


class Dress(NamedTuple):
    """A stretch of text, one of `KINDS`, that reads as one `plain` character or as none."""

    start: int
    end: int
    kind: str
    plain: str


SIGNS = r"<&*_~`\[\]\xad\xb2-\xb4\xb9\u02bc\u034f\u061c\u180e\u200b-\u200f\u202a-\u202e\u2032\u2060-\u2079\ufeff\uff07"
"""For a character class. All dress but a hyphen at a line's end begins with one of these."""

_INLINE = "a abbr b bdi bdo big cite code del em font i ins kbd mark q s small span strike strong tt u var wbr"
_BLOCKS = (
    "address article aside blockquote body button caption center dd div dl dt figcaption footer form h1 h2 h3 h4 h5 h6 "
    "head header hr html label li main nav ol option p pre script section style table title tr ul"
)
# What a browser shows for an element's tags. Any other's only part two words.
_ELEMENTS = {
    **dict.fromkeys(_INLINE.split(), ""),
    **dict.fromkeys(_BLOCKS.split(), "\u2029"),
    "br": "\u2028",
    "td": "\t",
    "th": "\t",
}
# One attribute must have a value, or `a <b and c> d` would be a tag.
_ATTRIBUTES = r"""\s[\w\s:.-]{1,200}+=(?:"[^"<]*+"|'[^'<]*+'|[^<>]){0,2000}?"""
# The end of a Markdown link. An address has a full stop or a slash, as `items[0](x)` has not.
_TARGET = r"""\]\((?=[^\s()]{0,200}?[./#:])[^\s()\[\]]{1,2000}+(?: "[^"]{0,200}+")?\)"""
# A hyphen before these joins two words, and was not put there to break one.
_COMPOUNDS = "backed|based|born|bound|controlled|held|like|owned|related|speaking|style|wide"
_LINE_END = r"[ \t]{0,8}\r?\n[ \t]{0,80}"
# The scripts, and the emoji, in which a joiner changes what is shown.
_JOINING = r"[\u0600-\u1cff\u2190-\u2bff\ufb50-\ufefe\U0001f000-\U0001faff]"

_PATTERNS = {
    "markup": r"(?i:<(?:script|style)\b[^<]*+(?:<(?!/?script|/?style)[^<]*+){0,9999}</(?:script|style)>)"
    r"|<!--[^<>]*+(?:(?:(?<!--)>|<(?!!--))[^<>]*+){0,9999}(?<=--)>"
    r"|(?i:<(?:!doctype|\?xml)[^<>]*+>)"
    rf"|</?(?P<element>[A-Za-z][\w:-]{{0,40}}+)(?P<attributes>{_ATTRIBUTES})?\s{{0,8}}/?>",
    "link": rf"\[(?=[^\[\]]{{1,300}}+{_TARGET})|{_TARGET}",
    "entity": r"&(?:[A-Za-z]\w{1,31}|#\d{1,7}|#[Xx][\dA-Fa-f]{1,6});",
    "emphasis": r"[*_]++|~++|`++",
    "hyphen": rf"(?<={LETTER})[-\u2010\xad]{_LINE_END}(?={LETTER})",
    "invisible": rf"[\xad\u034f\u061c\u180e\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff]"
    rf"|(?<!{_JOINING})[\u200c\u200d]",
    # After a number, a variable or a unit it is a power.
    "footnote": rf"(?:(?<={LETTER}{{3}})|(?<=[A-Z]{LETTER})|(?<=[.,;:]))[\xb9\xb2\xb3\u2070\u2074-\u2079]++",
    # Only in English: other languages have U+02BC as a letter.
    "apostrophe": r"(?<=[A-Za-z.])[\u02bc\xb4\u2032\uff07](?=(?i:s|t|d|m|re|ve|ll)\b|(?<=s.)(?!\w))",
}
KINDS = frozenset(_PATTERNS)
_MAY_BEGIN = re.compile(rf"[-\u2010{SIGNS}](?<![-\u2010](?=\S))")
_LAST_HYPHEN = re.compile(f"-{_LINE_END}")
_NEXT_ITEM = re.compile(r"<([\w:-]++)[^<>]{0,2000}+>(.)")
_LONGEST_EMPHASIS = 2000


def find_dress(text: str) -> list[Dress]:
    """List the dress of a text, in order."""
    if text.isascii() and not any(map(text.__contains__, "<&*_~`]")) and not _LAST_HYPHEN.search(text):
        return []  # Several times as fast as a search for every sign.
    found, marks, scan, end = [], [], _scanner().match, 0
    for sign in _MAY_BEGIN.finditer(text):
        if sign.start() < end or not (match := scan(text, sign.start())):
            continue
        kind, end = str(match.lastgroup), match.end()
        if kind == "emphasis":
            marks.append(match)
        elif (plain := _PLAIN[kind](match) if kind in _PLAIN else "") is not None:
            keeps_hyphen = kind == "hyphen" and plain == "-"  # Then only the line's end is dress.
            found.append(Dress(match.start() + keeps_hyphen, end, kind, plain[keeps_hyphen:]))
    return sorted([*found, *_pair_emphasis(text, marks)]) if marks else found


@cache
def _scanner() -> re.Pattern[str]:
    return re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _PATTERNS.items()))


def _plain_markup(match: re.Match[str]) -> str | None:
    if not (name := match["element"]):
        return " "
    is_known = name.lower() in _ELEMENTS and (name.islower() or name.isupper())
    if is_known or name[0].islower() or match["attributes"] or "/" in match[0]:
        shown = _ELEMENTS.get(name.lower(), " ")
        return "\t" if shown in ("", " ") and _parts_items(match) else shown
    return None  # Such as `<Germany>`, or the ticker `<IBM>`.


def _parts_items(match: re.Match[str]) -> bool:
    """Whether a closing tag is followed at once by its like and a capital, as between the links of a menu."""
    after = _NEXT_ITEM.match(match.string, match.end())
    return match[0][1] == "/" and after is not None and after[1] == match["element"] and after[2].isupper()


def _plain_entity(match: re.Match[str]) -> str | None:
    from html import unescape  # Only now, for the size of its table.

    plain = unescape(match[0])
    return None if len(plain) != 1 else "" if find_dress(plain) else plain


def _plain_hyphen(match: re.Match[str]) -> str:
    """Keep the hyphen of `Saint-Denis` and `London-based`, and drop that of `Ger-many`."""
    before, after = match.string[match.start() - 1], match.string[match.end() : match.end() + 12]
    is_compound = (before.islower() and after[0].isupper()) or re.match(rf"({_COMPOUNDS})\b", after)
    return "-" if is_compound and match[0][0] != "\xad" else ""


_PLAIN: dict[str, Callable[[re.Match[str]], str | None]] = {
    "markup": _plain_markup,
    "entity": _plain_entity,
    "hyphen": _plain_hyphen,
    "apostrophe": lambda _: "'",
}


def _pair_emphasis(text: str, marks: list[re.Match[str]]) -> Iterator[Dress]:
    """Yield the runs of marks that open and close a stretch, as in Markdown. `snake_case` and `2 * 3` have none."""
    opened: dict[str, re.Match[str]] = {}
    for mark in marks:
        run, before, after = mark[0], text[mark.start() - 1 : mark.start()], text[mark.end() : mark.end() + 1]
        if len(run) > 3 or run == "~":
            continue
        is_free = run == "**"  # It may touch a word on both sides, as it must in a script without spaces.
        first = opened.pop(run[::-1], None) if before.strip() and (is_free or not after.isalnum()) else None
        if first and mark.start() - first.end() <= _LONGEST_EMPHASIS:
            yield from (Dress(*each.span(), "emphasis", "") for each in (first, mark))
        elif after.strip() and (is_free or not before.isalnum()):
            opened[run] = mark
