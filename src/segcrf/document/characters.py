"""Reducing Unicode to the few kinds of character that a tokeniser tells apart.

The standard `re` is several times as fast as the `regex` package, but knows nothing of scripts, marks or emoji.
So each such character is first replaced by one that stands for its kind, which moves no offset.
"""

from functools import cache
from typing import Any

MARK = "\u02b0"
"""Stands for whatever belongs to the character before it. It is a letter to `re`, so it stays inside a word."""
JOINER = "\u02b1"
UNSPACED = "\u25a1"
"""Stands for a character of a script without spaces: Chinese, Japanese, Thai, Lao, Khmer, Burmese."""
PICTURE = "\u263a"
HALF_FLAG = "\U0001f1e6"

# Patterns for `re`, on simplified text. Capitals are those of the Latin, Greek, Cyrillic and Armenian alphabets.
WORD = r"[^\W_]"
LETTER = r"[^\W\d_]"
CAPITAL = f"[{''.join(filter(str.isupper, map(chr, range(0x560))))}]"

_KINDS = (
    (JOINER, r"\u200d"),
    # Also skin tones, the soft hyphen, the vowels and finals of decomposed Hangul, and the Thai and Lao vowel AM.
    (MARK, r"[\p{M}\p{Grapheme_Cluster_Break=Extend}\u00ad\u2060\u1160-\u11ff\u0e33\u0eb3]"),
    (UNSPACED, r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Bopomofo}\p{Yi}\p{Line_Break=SA}\u3006\u30fc\uff70]"),
    (PICTURE, r"\p{Extended_Pictographic}"),
    (HALF_FLAG, r"\p{Regional_Indicator}"),
    ("'", r"\u2019"),
    ("-", r"[\u2010\u2011]"),
    ("h", f"[{MARK}{JOINER}]"),
    ("*", UNSPACED),
)
_CACHE_SIZE = 1 << 16


@cache
def _kind_pattern() -> Any:
    import regex  # Only now, since it is slow to import and ASCII has no need of it.

    return regex.compile("|".join(f"({pattern})" for _, pattern in _KINDS))


class _StandIns(dict[int, int]):
    """A table for `str.translate` that fills as characters are met."""

    def __missing__(self, code: int) -> int:
        match = _kind_pattern().match(chr(code))
        stand_in = ord(_KINDS[match.lastindex - 1][0]) if match and match.lastindex else code
        if len(self) >= _CACHE_SIZE:
            self.clear()
        self[code] = stand_in
        return stand_in


_STAND_INS = _StandIns()


def simplify(text: str) -> str:
    """Replace each character of a special kind by its stand-in, and typeset apostrophes and hyphens by plain ones."""
    return text if text.isascii() else text.translate(_STAND_INS)
