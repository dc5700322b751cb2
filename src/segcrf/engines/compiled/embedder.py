"""`Embedder`. Concatenating is adding each part at a column of its own."""

from typing import NamedTuple

import numpy as np

from segcrf.engines.compiled.tables import Table, add_entry, expect_entry, make_table
from segcrf.engines.compiled.weights import FIRST, NO_LIMITS, Weights
from segcrf.features.featurizer import InputSizes
from segcrf.features.keys import Indices
from segcrf.matrices import NO_DILATION, Floats, Linear, add_layer, add_row, stack
from segcrf.model.contents import Loops
from segcrf.support.jit import compiled, subroutine

# So many words' rows are on their way from memory at once.
_AHEAD = 4


class Embedder(NamedTuple):
    """A tower's tables.

    Attributes:
        vectors, flags: The projection of that input to the whole width, or no layer if there is no such input.
        width: Of the result.
        column, stride: Where the first feature goes, and how far on each next one does. Both are 0 in a sum.
        slots: A word's own features, after which come its pair and the user's features.
    """

    words: Table
    features: Table
    vectors: Linear
    flags: Linear
    width: int
    column: int
    stride: int
    slots: int


def read_embedder(weights: Weights, loops: Loops, sizes: InputSizes) -> Embedder:
    stride = loops.feature_width or 0
    word_width = (stride and sizes.vector_width) or loops.width
    width = word_width + (stride and (sizes.slots + sizes.pairs + sizes.token_features) * stride + sizes.flag_width)

    def projection(name: str, inputs: int, column: int, is_rounded: bool) -> Linear:
        if stride and inputs:
            return stack(np.eye(width, inputs, -column)[None], np.zeros((1, width)))
        names = [name] if inputs else []
        return weights.linear(*weights.read(names, inputs, width), names if is_rounded else [], inputs)

    return Embedder(
        make_table(weights.get("words.weight", sizes.words, word_width), weights.ranges is not None),
        make_table(weights.get("features.weight", sizes.features, stride or width), weights.ranges is not None),
        projection("vectors", sizes.vector_width, 0, is_rounded=True),
        # A flag that training never raised would have no range.
        projection("flags", sizes.flag_width, width - sizes.flag_width, is_rounded=False),
        width,
        stride and word_width,
        stride,
        sizes.slots,
    )


@compiled
def embed_words(sums: Floats, embedder: Embedder, word_rows: Indices, feature_rows: Indices, vectors: Floats) -> None:
    """Add to `sums` [words, width] what depends on a word alone: its rows, [words] and [slots, words], and vectors."""
    _add_word_entries(sums, embedder, word_rows, feature_rows)
    if len(vectors):
        every = np.arange(len(sums))
        add_layer(sums, every, vectors, every, embedder.vectors, FIRST, NO_DILATION, NO_LIMITS)


@subroutine
def _add_word_entries(sums: Floats, embedder: Embedder, word_rows: Indices, feature_rows: Indices) -> None:
    words, features, slots, count = embedder.words, embedder.features, len(feature_rows), len(sums)
    for word in range(-_AHEAD, count):
        if word + _AHEAD < count:
            expect_entry(words, word_rows[word + _AHEAD])
            for slot in range(slots):
                expect_entry(features, feature_rows[slot, word + _AHEAD])
        if word >= 0:
            add_entry(sums, word, 0, words, word_rows[word], 1)
            for slot in range(slots):
                add_entry(sums, word, embedder.column + slot * embedder.stride, features, feature_rows[slot, word], 1)


@compiled
def place_words(embeddings: Floats, words: Indices, mask: Floats) -> tuple[Floats, Indices]:
    """Return the states [rows, width], given the word in each row; and the rows that hold tokens."""
    states, tokens, count = np.zeros((len(words), embeddings.shape[1]), np.float32), np.empty(len(words), np.int64), 0
    for row, word in enumerate(words):
        if mask[row]:
            add_row(states, row, embeddings, word, 1)
            tokens[count] = row
            count += 1
    return states, tokens[:count]


@compiled
def add_rows(
    states: Floats,
    tokens: Indices,
    embedder: Embedder,
    pair_rows: Indices,
    token_rows: Indices,
    token_weights: Floats,
    flags: Floats,
) -> None:
    """What depends on a token's place. An input that the model lacks is empty."""
    _add_token_entries(states, tokens, embedder, pair_rows, token_rows, token_weights)
    if len(flags):
        add_layer(states, tokens, flags, tokens, embedder.flags, FIRST, NO_DILATION, NO_LIMITS)


@subroutine
def _add_token_entries(
    states: Floats, tokens: Indices, embedder: Embedder, pair_rows: Indices, token_rows: Indices, token_weights: Floats
) -> None:
    table, pair_column = embedder.features, embedder.column + embedder.slots * embedder.stride
    own_column = pair_column + embedder.stride * (len(pair_rows) > 0)
    for row in tokens:
        if len(pair_rows):
            add_entry(states, row, pair_column, table, pair_rows[row], 1)
        for slot in range(token_rows.shape[1]):
            add_entry(states, row, own_column, table, token_rows[row, slot], token_weights[row, slot])
