"""The network of the `fast` and `default` presets, in compiled loops.

Its layers are so small that ONNX Runtime spends longer between them than in them. Each function here is the module of
`segcrf.network` that it names, and training checks the two against each other before it saves a model. A gap's state is
always zero, which is all the masking that they need.
"""

from typing import Any, NamedTuple

import numpy as np

from segcrf.engines.engine import Engine
from segcrf.engines.packing import PackedTower, pack_network
from segcrf.engines.two_ends import span_scores
from segcrf.features.batch import Batch
from segcrf.features.characters import Characters
from segcrf.features.encoder_inputs import MentionGroups, group_mentions
from segcrf.features.featurizer import Featurizer
from segcrf.features.keys import Indices, KeyIndex, find_keys
from segcrf.features.knowledge.clusters import ClusterTable, find_clusters
from segcrf.features.knowledge.subword_vectors import PieceTable, add_pieces
from segcrf.features.knowledge.vectors import VectorTable, find_vectors
from segcrf.features.layout import cut_pieces, group_passes, place_rows, tokens_read
from segcrf.features.words import Words, affix_lengths, describe, number_spellings, pair_keys
from segcrf.lattice import LabelCodec, Potentials
from segcrf.lattice.matrices import NO_DILATION, NO_FLOOR, Floats, add_row, multiply, multiply_all
from segcrf.model.contents import Loops, Member
from segcrf.support.jit import compiled

# So many passes share the work on their distinct words. More would not stay in the processor's cache.
_SHARED_PASSES = 8
# The rows and weights of users' features, and gazetteers' flags, where there are none. With None, loops compile twice.
_NO_ROWS = np.empty((0, 0), np.int64), np.empty((0, 0), np.float32), np.empty((0, 0), np.float32)


class _Lookups(NamedTuple):
    """A featuriser, apart from its outside knowledge, for compiled code."""

    gap: int
    overlap: int
    affixes: Indices
    full_shape: bool
    pairs: bool
    words: KeyIndex
    features: KeyIndex


class CompiledEngine(Engine):
    """Towers of summed embeddings, residual convolutions, document context, and a low-rank or a two-ends head."""

    def __init__(self, member: Member, loops: Loops, codec: LabelCodec) -> None:
        super().__init__(member)
        featurizer = self.featurizer
        towers, self._outputs, self._bias, self._constants = pack_network(member.weights, loops, featurizer, codec)
        knowledge = featurizer.clusters, featurizer.vectors, featurizer.subword_vectors
        self._model: Any = towers, _lookups_of(featurizer), *(each and each.table for each in knowledge)
        self._has_row_inputs = featurizer.feature_names is not None or featurizer.gazetteers is not None

    def score(self, batch: Batch) -> Potentials:
        scores = np.zeros((len(batch.ranges), 1, self._outputs), np.float32)
        text = batch.characters, batch.ranges, batch.sentence_bounds, batch.document_bounds
        _score_batch(scores, *text, *(self._row_inputs(batch) if self._has_row_inputs else _NO_ROWS), *self._model)
        return Potentials(scores if self._bias is None else span_scores(scores, self._bias), *self._constants)

    def _row_inputs(self, batch: Batch) -> tuple[Any, ...]:
        """`Featurizer.row_inputs`, for the rows of all the passes, end to end."""
        featurizer = self.featurizer
        pieces = cut_pieces(batch.sentence_bounds, batch.document_bounds, featurizer.overlap)
        layout = place_rows(pieces, batch.ranges, featurizer.gap)
        inputs = featurizer.row_inputs(batch, layout, featurizer.token_features(batch))
        return tuple(map(inputs.get, ("token_rows", "token_weights", "flags"), _NO_ROWS))


def _lookups_of(featurizer: Featurizer) -> _Lookups:
    wanted = featurizer.signature.features
    spelling = affix_lengths(wanted.prefixes, wanted.suffixes), wanted.shape == "characters", wanted.pairs
    return _Lookups(featurizer.gap, featurizer.overlap, *spelling, featurizer.words.index, featurizer.features.index)


@compiled
def _score_batch(
    scores: Floats,
    characters: Characters,
    ranges: Indices,
    sentence_bounds: Indices,
    document_bounds: Indices,
    token_rows: Indices,
    token_weights: Floats,
    flags: Floats,
    towers: tuple[PackedTower, ...],
    lookups: _Lookups,
    clusters: ClusterTable | None,
    vectors: VectorTable | None,
    subwords: PieceTable | None,
) -> None:
    """`Featurizer.passes` and `Network` in one call, since on a sentence many calls would cost more than their work."""
    pieces = cut_pieces(sentence_bounds, document_bounds, lookups.overlap)
    bounds, scored, placed = group_passes(pieces), 0, 0
    for first in range(0, len(bounds) - 1, _SHARED_PASSES):
        last = min(first + _SHARED_PASSES, len(bounds) - 1)
        start, end = tokens_read(pieces[bounds[first] : bounds[last]])
        numbers, spellings = number_spellings(characters, ranges[start:end], np.zeros(end - start, np.int64))
        words = describe(characters, spellings, lookups.affixes, lookups.full_shape)
        embeddings = _embed(words, towers, lookups, clusters, vectors, subwords)
        taps = [multiply_all(embeddings[number], tower.taps) for number, tower in enumerate(towers)]
        for index in range(first, last):
            layout = place_rows(pieces[bounds[index] : bounds[index + 1]], ranges, lookups.gap)
            in_rows = np.empty(len(layout.tokens), np.int64)
            for row, token in enumerate(layout.tokens):
                in_rows[row] = numbers[max(token - start, 0)]  # A gap gets the first word, and is masked.
            pairs = pair_keys(words.identities, in_rows, layout.pieces) if lookups.pairs else words.identities[:0]
            pair_rows = find_keys(lookups.features, pairs)
            groups = group_mentions(layout.tokens, layout.passages, in_rows, words.folded)
            rows = slice(placed, placed + len(in_rows))
            for number, tower in enumerate(towers):
                states, tokens = _place_words(embeddings[number], in_rows, layout.mask)
                if len(tower.taps):
                    _add_taps(states, tokens, in_rows, layout.mask, taps[number], tower)
                    _add_convolutions(states, tokens, tower.convolutions[1:], tower.dilations[1:])
                else:
                    _add_rows(states, tokens, tower, pair_rows, token_rows[rows], token_weights[rows], flags[rows])
                    _add_convolutions(states, tokens, tower.convolutions, tower.dilations)
                if len(tower.context):
                    _add_context(states, tokens, groups, tower.context)
                _add_scores(scores[scored:], states, layout.kept, tower.head)
            scored, placed = scored + len(layout.kept), rows.stop


@compiled
def _add_taps(
    states: Floats, tokens: Indices, words: Indices, mask: Floats, products: Floats, tower: PackedTower
) -> None:
    """The first `ResidualLayer`, given the word in each row, and the `products` of each word with the tower's taps."""
    count = (tower.convolutions.shape[2] - 1) // states.shape[1]
    products = products.reshape(len(products) * count, products.shape[1] // count)
    total = np.empty((1, states.shape[1]), np.float32)
    for row in tokens:
        for column in range(total.shape[1]):
            total[0, column] = 0
        for tap in range(count):
            other = row + (tap - count // 2) * tower.dilations[0]
            if mask[other]:
                add_row(total, 0, products, words[other] * count + tap, 1, NO_FLOOR)
        add_row(states, row, total, 0, 1, 0)


@compiled
def _embed(
    words: Words,
    towers: tuple[PackedTower, ...],
    lookups: _Lookups,
    clusters: ClusterTable | None,
    vectors: VectorTable | None,
    subwords: PieceTable | None,
) -> Floats:
    """`Embedder`, for the distinct words: [towers, words, width]."""
    sums = np.zeros((len(towers), len(words.identities), towers[0].words.shape[1]), np.float32)
    word_rows = find_keys(lookups.words, words.identities.reshape(1, -1))
    feature_rows = find_keys(lookups.features, words.features)
    if clusters is not None:
        cluster_rows = find_keys(lookups.features, find_clusters(clusters, words))
    if vectors is not None:
        pretrained = find_vectors(vectors, words)
    if subwords is not None:
        pretrained = add_pieces(subwords, words)
    for number, tower in enumerate(towers):
        _add_features(sums[number], tower.words, word_rows)
        _add_features(sums[number], tower.features, feature_rows)
        if clusters is not None:
            _add_features(sums[number], tower.features, cluster_rows)
        if vectors is not None or subwords is not None:
            _add_product(sums[number], pretrained, tower.vectors[0])
    return sums


@compiled
def _add_features(sums: Floats, table: Floats, rows: Indices) -> None:
    """Add the table's `rows` [slots, words] to `sums` [words, width]."""
    for slot in range(len(rows)):  # In this order no word waits for another's row to come from memory.
        for word in range(len(sums)):
            add_row(sums, word, table, rows[slot, word], 1, NO_FLOOR)


@compiled
def _add_product(target: Floats, source: Floats, panels: Floats) -> None:
    product = multiply_all(source, panels)
    for row in range(len(target)):
        add_row(target, row, product, row, 1, NO_FLOOR)


@compiled
def _place_words(vectors: Floats, words: Indices, mask: Floats) -> tuple[Floats, Indices]:
    """Return the states [rows, width], and the rows that hold tokens."""
    states, tokens, count = np.zeros((len(words), vectors.shape[1]), np.float32), np.empty(len(words), np.int64), 0
    for row, word in enumerate(words):
        if mask[row]:
            add_row(states, row, vectors, word, 1, NO_FLOOR)
            tokens[count] = row
            count += 1
    return states, tokens[:count]


@compiled
def _add_rows(
    states: Floats,
    tokens: Indices,
    tower: PackedTower,
    pair_rows: Indices,
    token_rows: Indices,
    token_weights: Floats,
    flags: Floats,
) -> None:
    """The rest of `Embedder`: what depends on a token's place. An input that the model lacks is empty."""
    table = tower.features
    for row in tokens:
        if len(pair_rows):
            add_row(states, row, table, pair_rows[row], 1, NO_FLOOR)
        for slot in range(token_rows.shape[1]):
            add_row(states, row, table, token_rows[row, slot], token_weights[row, slot], NO_FLOOR)
    if len(flags):
        _add_product(states, flags, tower.flags[0])


@compiled
def _add_convolutions(states: Floats, tokens: Indices, panels: Floats, dilations: Indices) -> None:
    """Each `ResidualLayer`."""
    for layer, dilation in enumerate(dilations):
        product = multiply(states, tokens, panels[layer], dilation)
        for token, row in enumerate(tokens):
            add_row(states, row, product, token, 1, 0)


@compiled
def _add_context(states: Floats, tokens: Indices, groups: MentionGroups, panels: Floats) -> None:
    """`ContextLayer`."""
    mentions, mention_sizes, mention_passages, passage_sizes = groups
    mention_means = np.zeros((len(mention_sizes), states.shape[1]), np.float32)
    passage_means = np.zeros((len(passage_sizes), states.shape[1]), np.float32)
    for row in tokens:
        add_row(mention_means, mentions[row], states, row, 1 / mention_sizes[mentions[row]], NO_FLOOR)
    for mention, passage in enumerate(mention_passages):
        share = mention_sizes[mention] / passage_sizes[passage]
        add_row(passage_means, passage, mention_means, mention, share, NO_FLOOR)
    context, by_passage = multiply_all(mention_means, panels[0]), multiply_all(passage_means, panels[1])
    for mention, passage in enumerate(mention_passages):
        add_row(context, mention, by_passage, passage, 1, NO_FLOOR)
    for row in tokens:
        add_row(states, row, context, mentions[row], 1, 0)


@compiled
def _add_scores(scores: Floats, states: Floats, kept: Indices, panels: Floats) -> None:
    """The head's linear layers, added to the first rows of `scores` [rows, 1, states]."""
    product = multiply(states, kept, panels, NO_DILATION)
    for token in range(len(kept)):
        for state in range(scores.shape[2]):
            scores[token, 0, state] += product[token, state]
