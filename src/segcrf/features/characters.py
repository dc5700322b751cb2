"""Text as an array that compiled code can read: each character's case-folded code point and its kind."""

import unicodedata
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from segcrf.features.keys import Indices
from segcrf.support.jit import compiled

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


def code_points_of(text: str) -> NDArray[np.uint32]:
    # Not "utf-32-le", which Python has to look up. This has the machine's byte order, after a mark.
    return np.frombuffer(text.encode("utf-32", "surrogatepass"), np.uint32, offset=4)


def characters_of(text: str) -> Characters:
    code_points = code_points_of(text)
    characters = np.empty(len(text), np.uint32)
    while not _look_up(code_points, _TABLE, characters):
        for code_point in set(code_points[characters == 0].tolist()):
            _TABLE[code_point] = _describe(chr(code_point))
    return characters


def pack_strings(strings: Sequence[str]) -> tuple[Characters, Indices]:
    """Return the strings' characters, end to end, and the range of each, [strings, 2]."""
    lengths = np.fromiter(map(len, strings), np.int64, len(strings))
    ends = lengths.cumsum()
    return characters_of("".join(strings)), np.stack([ends - lengths, ends], axis=1)


@compiled
def _look_up(code_points: NDArray[np.uint32], table: Characters, characters: Characters) -> bool:
    """Return whether the table had them all."""
    complete = True
    for place, code_point in enumerate(code_points):
        characters[place] = table[code_point]
        complete &= characters[place] != 0
    return complete


def _describe(character: str) -> int:
    category = unicodedata.category(character)
    kind = SPACE if character.isspace() else MARK if category[0] == "M" else _KINDS.get(category, SYMBOL)
    # Through the upper case, so that the two lower-case sigmas fold together.
    upper = character.upper()
    folded = (upper if len(upper) == 1 else character).lower()[0]
    return ord(_TYPOGRAPHY.get(folded, folded)) << KIND_BITS | kind
