"""Finding words in a list, as vectors and clusters both do."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from segcrf.features.characters import pack_strings
from segcrf.features.keys import Indices, KeyIndex, Keys, extend, find_key, find_keys, index_keys
from segcrf.features.words import LOWER_CASE, TITLE_CASE, UPPER_CASE, Words, describe_words
from segcrf.model.contents import Arrays
from segcrf.support.jit import compiled, inlined


class Lexicon:
    """Finds a word in a list: in its own case if it is there, and otherwise in title, lower or upper case."""

    def __init__(self, arrays: Arrays, *entries: str) -> None:
        """`entries` names the arrays that have a row for each word, after one for all other words."""
        if any(len(arrays[name]) != len(arrays["keys"]) + 1 for name in entries):
            raise ValueError("a lexicon's arrays differ in length")
        self.arrays = arrays
        self._index = index_keys(arrays["keys"])

    def covers(self, words: Words) -> NDArray[np.bool_]:
        return find_entries(self._index, words) > 0

    @staticmethod
    def _keys(words: Sequence[str]) -> Keys:
        return _cased_keys(describe_words(*pack_strings(words)))


@compiled
def find_entries(index: KeyIndex, words: Words) -> Indices:
    """Return [words]: each one's place in the list from 1, or 0."""
    entries = find_keys(index, _cased_keys(words))
    for case in TITLE_CASE, LOWER_CASE, UPPER_CASE:
        for word in range(len(entries)):
            if not entries[word]:
                entries[word] = find_key(index, _with_case(words.folded[word], case))
    return entries


@compiled
def _cased_keys(words: Words) -> Keys:
    keys = np.empty(len(words.folded), np.uint64)
    for word in range(len(keys)):
        keys[word] = _with_case(words.folded[word], words.cases[word])
    return keys


@inlined
def _with_case(folded: np.uint64, case: int) -> np.uint64:
    # Two keys may differ in just the bits that two cases do, unless the key is stirred first.
    return extend(extend(folded, 0), case)
