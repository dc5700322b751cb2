"""Word vectors and Brown clusters, which cover words that the training data lacks."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray

from segcrf.bundle.model import Arrays
from segcrf.features.characters import pack_strings
from segcrf.features.keys import Indices, KeyIndex, Keys, extend_each, key_of
from segcrf.features.words import LOWER_CASE, TITLE_CASE, UPPER_CASE, Words, describe_words


class _Lexicon:
    """Finds a word in a list: in its own case if it is there, and otherwise in title, lower or upper case."""

    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays
        self._index = KeyIndex(arrays["keys"])

    def covers(self, words: Words) -> NDArray[np.bool_]:
        return self._entries(words) > 0

    def _entries(self, words: Words) -> Indices:
        """Return [words]: each one's place in the list from 1, or 0."""
        entries = self._index.find(extend_each(words.folded, words.cases))
        for case in TITLE_CASE, LOWER_CASE, UPPER_CASE:
            missing = np.flatnonzero(entries == 0)
            if not len(missing):
                break
            entries[missing] = self._index.find(extend_each(words.folded[missing], np.full(len(missing), case)))
        return entries

    @staticmethod
    def _keys(words: Sequence[str]) -> Keys:
        described = describe_words(*pack_strings(words))
        return extend_each(described.folded, described.cases)


class Vectors(_Lexicon):
    """Word vectors, stored as one byte a number with a scale for each word."""

    @classmethod
    def build(cls, words: Sequence[str], vectors: NDArray[np.float32], deviation: float) -> Self:
        """Store `vectors` [words, width], scaled so that their numbers have that `deviation`."""
        steps = np.maximum(vectors.max(axis=1), -vectors.min(axis=1)) / 127
        values = np.zeros((len(words) + 1, vectors.shape[1]), np.int8)
        for first in range(0, len(words), 10_000):  # In blocks, to avoid a second copy of a large table.
            block = slice(first, first + 10_000)
            values[1:][block] = np.rint(vectors[block] / np.where(steps[block], steps[block], 1)[:, None])
        # Measured on the first words, which are the commonest.
        present = np.sqrt(np.mean(np.square(vectors[:10_000], dtype=np.float64))) or 1
        scales = np.concatenate([[0], steps * deviation / present]).astype(np.float32)
        return cls({"keys": cls._keys(words), "values": values, "scales": scales})

    @property
    def width(self) -> int:
        return int(self.arrays["values"].shape[1])

    def lookup(self, words: Words) -> NDArray[np.float32]:
        """Return [words, width], zero for a word that has no vector."""
        entries = self._entries(words)
        vectors: NDArray[np.float32] = self.arrays["values"][entries] * self.arrays["scales"][entries, None]
        return vectors


class Clusters(_Lexicon):
    """Brown clusters, whose features are the prefixes of each word's path."""

    @classmethod
    def build(cls, paths: Mapping[str, str], prefixes: Sequence[int]) -> Self:
        numbers = {path: number for number, path in enumerate(dict.fromkeys(["none", *paths.values()]))}
        features = [[key_of(f"cluster {length} {path[:length]}") for path in numbers] for length in prefixes]
        clusters = np.array([0, *map(numbers.get, paths.values())], np.min_scalar_type(len(numbers)))
        return cls({"keys": cls._keys(list(paths)), "clusters": clusters, "features": np.array(features, np.uint64)})

    @property
    def slots(self) -> int:
        return len(self.arrays["features"])

    def lookup(self, words: Words) -> Keys:
        """Return [slots, words]. Having no cluster is a feature too."""
        return self.arrays["features"].take(self.arrays["clusters"][self._entries(words)], axis=1)
