"""Word vectors and Brown clusters, which cover words that the training data lacks."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from segcrf.features.characters import pack_strings
from segcrf.features.keys import Indices, KeyIndex, Keys, extend, find_keys, find_slot, key_of
from segcrf.features.words import LOWER_CASE, TITLE_CASE, UPPER_CASE, Words, describe_words
from segcrf.model.contents import Arrays
from segcrf.support.jit import compiled, inlined


class VectorTable(NamedTuple):
    """`Vectors`, for compiled code. The first of the `values` and `scales` is for a word that has no vector."""

    slots: NDArray[np.int32]
    keys: Keys
    values: NDArray[np.int8]
    scales: NDArray[np.float32]


class ClusterTable(NamedTuple):
    """`Clusters`, for compiled code: each word's cluster, and the `features` of each cluster, [slots, clusters]."""

    slots: NDArray[np.int32]
    keys: Keys
    clusters: NDArray[np.int32]
    features: Keys


class _Lexicon:
    """Finds a word in a list: in its own case if it is there, and otherwise in title, lower or upper case."""

    def __init__(self, arrays: Arrays, *entries: str) -> None:
        """`entries` names the arrays that have a row for each word, after one for all other words."""
        if any(len(arrays[name]) != len(arrays["keys"]) + 1 for name in entries):
            raise ValueError("a lexicon's arrays differ in length")
        self.arrays = arrays
        self._index = KeyIndex(arrays["keys"])

    def covers(self, words: Words) -> NDArray[np.bool_]:
        return _find_entries(self._index.slots, self._index.keys, words) > 0

    @staticmethod
    def _keys(words: Sequence[str]) -> Keys:
        return _cased_keys(describe_words(*pack_strings(words)))


class Vectors(_Lexicon):
    """Word vectors, stored as one byte a number with a scale for each word."""

    def __init__(self, arrays: Arrays) -> None:
        super().__init__(arrays, "values", "scales")
        self.table = VectorTable(self._index.slots, self._index.keys, arrays["values"], arrays["scales"])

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
        return find_vectors(self.table, words)


class Clusters(_Lexicon):
    """Brown clusters, whose features are the prefixes of each word's path."""

    def __init__(self, arrays: Arrays) -> None:
        super().__init__(arrays, "clusters")
        clusters, features = arrays["clusters"].astype(np.int32), arrays["features"]
        if not 0 <= clusters.min() <= clusters.max() < features.shape[1]:
            raise ValueError("a word's cluster has no features")
        self.table = ClusterTable(self._index.slots, self._index.keys, clusters, features)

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
        return find_clusters(self.table, words)


@compiled
def find_vectors(table: VectorTable, words: Words) -> NDArray[np.float32]:
    """Return [words, width], zero for a word that has no vector."""
    entries = _find_entries(table.slots, table.keys, words)
    vectors = np.empty((len(entries), table.values.shape[1]), np.float32)
    for word, entry in enumerate(entries):
        scale = table.scales[entry]
        for dimension in range(vectors.shape[1]):
            vectors[word, dimension] = table.values[entry, dimension] * scale
    return vectors


@compiled
def find_clusters(table: ClusterTable, words: Words) -> Keys:
    """Return [slots, words]. Having no cluster is a feature too."""
    entries = _find_entries(table.slots, table.keys, words)
    features = np.empty((len(table.features), len(entries)), np.uint64)
    for slot in range(len(features)):
        for word, entry in enumerate(entries):
            features[slot, word] = table.features[slot, table.clusters[entry]]
    return features


@compiled
def _find_entries(slots: NDArray[np.int32], keys: Keys, words: Words) -> Indices:
    """Return [words]: each one's place in the list from 1, or 0."""
    entries = find_keys(slots, keys, _cased_keys(words))
    for case in TITLE_CASE, LOWER_CASE, UPPER_CASE:
        for word in range(len(entries)):
            if not entries[word]:
                entries[word] = slots[find_slot(slots, keys, _with_case(words.folded[word], case))]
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
