"""Text as an array that compiled code can read: each character's case-folded code point and its kind."""

import unicodedata
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from segcrf.features.keys import Indices

Characters: TypeAlias = NDArray[np.uint32]
"""For each code point of a text: `folded code point << KIND_BITS | kind`."""

KIND_BITS = 3
KIND_MASK = (1 << KIND_BITS) - 1
UPPER, LOWER, CASELESS, DIGIT, MARK, SPACE, SYMBOL = range(1, 8)

_KINDS = {"Lu": UPPER, "Lt": UPPER, "Ll": LOWER, "Lo": CASELESS, "Lm": CASELESS, "Nd": DIGIT}
# Word processors swap these in as people type, and most training data has the plain ones.
_TYPOGRAPHY = dict(zip("‘’“”‐‑", "''\"\"--", strict=True))

# Filled as characters are met, because all of Unicode would take a second. Threads can only race to write one value.
_TABLE = np.zeros(0x110000, np.uint32)


def characters_of(text: str) -> Characters:
    code_points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")
    characters = _TABLE.take(code_points)
    if characters.all():
        return characters
    for code_point in set(code_points[characters == 0].tolist()):
        _TABLE[code_point] = _describe(chr(code_point))
    return _TABLE.take(code_points)


def pack_strings(strings: Sequence[str]) -> tuple[Characters, Indices]:
    """Return the strings' characters, end to end, and the range of each, [strings, 2]."""
    lengths = np.fromiter(map(len, strings), np.int64, len(strings))
    ends = lengths.cumsum()
    return characters_of("".join(strings)), np.stack([ends - lengths, ends], axis=1)


def _describe(character: str) -> int:
    category = unicodedata.category(character)
    kind = SPACE if character.isspace() else MARK if category[0] == "M" else _KINDS.get(category, SYMBOL)
    # Through the upper case, so that the two lower-case sigmas fold together.
    upper = character.upper()
    folded = (upper if len(upper) == 1 else character).lower()[0]
    return ord(_TYPOGRAPHY.get(folded, folded)) << KIND_BITS | kind
