"""A `Featurizer`, for compiled code."""

from typing import NamedTuple

import numpy as np

from segcrf.features.featurizer import Featurizer
from segcrf.features.keys import Indices, KeyIndex, find_keys
from segcrf.features.knowledge.clusters import ClusterTable, find_clusters
from segcrf.features.knowledge.subword_vectors import PieceTable, add_pieces
from segcrf.features.knowledge.vectors import VectorTable, find_vectors
from segcrf.features.words import Words, affix_lengths
from segcrf.matrices import Floats
from segcrf.support.jit import compiled

_NO_KEYS = np.empty(0, np.uint64)
_NO_VALUES = np.empty((0, 0), np.int8), np.empty(0, np.float32)
_NO_CLUSTERS = ClusterTable(_NO_KEYS, np.empty(0, np.int32), np.empty((0, 0), np.uint64))


class Lookups(NamedTuple):
    """Knowledge that the model lacks is an empty table. With None, the whole network would be compiled again."""

    gap: int
    overlap: int
    affixes: Indices
    full_shape: bool
    pairs: bool
    words: KeyIndex
    features: KeyIndex
    clusters: ClusterTable
    vectors: VectorTable
    pieces: PieceTable


def lookups_of(featurizer: Featurizer) -> Lookups:
    wanted, pieces = featurizer.signature.features, featurizer.subword_vectors
    return Lookups(
        featurizer.gap,
        featurizer.overlap,
        affix_lengths(wanted.prefixes, wanted.suffixes),
        wanted.shape == "characters",
        wanted.pairs,
        featurizer.words.index,
        featurizer.features.index,
        featurizer.clusters.table if featurizer.clusters else _NO_CLUSTERS,
        featurizer.vectors.table if featurizer.vectors else VectorTable(_NO_KEYS, *_NO_VALUES),
        pieces.table if pieces else PieceTable(_NO_KEYS, np.empty(0, np.uint8), *_NO_VALUES, 0),
    )


@compiled
def look_up(words: Words, lookups: Lookups) -> tuple[Indices, Indices, Floats]:
    """The featuriser's `word_rows`, `feature_rows` and `vectors`. Without those, the last has no rows."""
    rows, vectors = find_keys(lookups.features, words.features), np.empty((0, 0), np.float32)
    if len(lookups.clusters.features):
        rows = _stacked(rows, find_keys(lookups.features, find_clusters(lookups.clusters, words)))
    if len(lookups.vectors.values):
        vectors = find_vectors(lookups.vectors, words)
    elif len(lookups.pieces.values):
        vectors = add_pieces(lookups.pieces, words)
    return find_keys(lookups.words, words.identities), rows, vectors


@compiled
def _stacked(upper: Indices, lower: Indices) -> Indices:
    """Numba takes seconds to compile `np.concatenate`."""
    rows = np.empty((len(upper) + len(lower), upper.shape[1]), np.int64)
    for row in range(len(rows)):
        for column in range(rows.shape[1]):
            rows[row, column] = upper[row, column] if row < len(upper) else lower[row - len(upper), column]
    return rows
