"""Word vectors, as a model stores them and looks them up. `vector_files` reads them."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from segcrf.features.keys import KeyIndex
from segcrf.features.knowledge.lexicon import Lexicon, find_entries
from segcrf.features.words import Words
from segcrf.model.contents import Arrays
from segcrf.support.jit import compiled


class VectorTable(NamedTuple):
    """`Vectors`, for compiled code. The first of the `values` and `scales` is for a word that has no vector."""

    words: KeyIndex
    values: NDArray[np.int8]
    scales: NDArray[np.float32]


class Vectors(Lexicon):
    """Word vectors, stored as one byte a number with a scale for each word."""

    def __init__(self, arrays: Arrays) -> None:
        super().__init__(arrays, "values", "scales")
        self.table = VectorTable(self._index, arrays["values"], arrays["scales"])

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


@compiled
def find_vectors(table: VectorTable, words: Words) -> NDArray[np.float32]:
    """Return [words, width], zero for a word that has no vector."""
    entries = find_entries(table.words, words)
    vectors = np.empty((len(entries), table.values.shape[1]), np.float32)
    for word, entry in enumerate(entries):
        scale = table.scales[entry]
        for dimension in range(vectors.shape[1]):
            vectors[word, dimension] = table.values[entry, dimension] * scale
    return vectors
